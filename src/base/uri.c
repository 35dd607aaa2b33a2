#include "base/uri.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_alphanumeric(char c) {
    return is_letter(c) || (c >= '0' && c <= '9');
}

static bool is_one_of(char c, const char *set) {
    return c && set && strchr(set, c);
}

void uri_encode(strbuf *out, str text, const char *keep) {
    for (size_t i = 0; text.ptr && i < text.len; i++) {
        char c = text.ptr[i];
        if (is_alphanumeric(c) || is_one_of(c, "-._~") || is_one_of(c, keep)) strbuf_char(out, c);
        else strbuf_format(out, "%%%02X", (unsigned char)c);
    }
}

static int hex_value(char c) {
    if (c >= '0' && c <= '9') return c - '0';
    c |= 0x20;
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

str uri_decode(arena *mem, str text) {
    char *out = arena_bytes(mem, text.len + 1);
    size_t length = 0;
    for (size_t i = 0; i < text.len; i++) {
        int high = text.ptr[i] == '%' && i + 2 < text.len ? hex_value(text.ptr[i + 1]) : -1;
        int low = high >= 0 ? hex_value(text.ptr[i + 2]) : -1;
        out[length++] = (char)(low >= 0 ? high * 16 + low : text.ptr[i]);
        if (low >= 0) i += 2;
    }
    out[length] = '\0';
    return (str){out, length};
}

str uri_scheme(str text) {
    if (!text.len || !is_letter(text.ptr[0])) return STR_NULL;
    size_t end = 1;
    while (end < text.len && (is_alphanumeric(text.ptr[end]) || is_one_of(text.ptr[end], "+-.")))
        end++;
    return str_has_prefix(str_skip(text, end), STR(":/")) ? str_slice(text, 0, end) : STR_NULL;
}

/* Appends `path` to `out` without its empty, "." and ".." segments. The first `floor` bytes of
 * `out` are never climbed out of. */
static str add_segments(strbuf *out, size_t floor, str path) {
    while (path.len) {
        str segment;
        str_cut(path, '/', &segment, &path);
        if (str_is(segment, "..")) {
            while (out->len > floor && out->ptr[--out->len] != '/') {
            }
        } else if (segment.len && !str_is(segment, ".")) {
            strbuf_char(out, '/');
            strbuf_add(out, segment);
        }
    }
    if (!out->len) strbuf_char(out, '/');
    return strbuf_str(out);
}

/* The length of "scheme://authority"; 0 for a local path. */
static size_t origin_length(str location) {
    str scheme = uri_scheme(location);
    if (!scheme.ptr) return 0;
    size_t end = scheme.len + 2;
    if (end < location.len && location.ptr[end] == '/') end++;
    while (end < location.len && location.ptr[end] != '/') end++;
    return end;
}

/* From an absolute path or a URL, neither of them encoded. */
static str normalize(arena *mem, str text) {
    str scheme = uri_scheme(text);
    strbuf out = {.mem = mem};
    size_t origin = origin_length(text);
    if (str_is_nocase(scheme, "file")) {
        str rest = str_skip(text, scheme.len + 1);
        if (str_has_prefix_nocase(rest, STR("//localhost/"))) rest = str_skip(text, origin);
        return add_segments(&out, 0, rest);
    }
    if (scheme.ptr) {
        strbuf_add(&out, str_lower(mem, scheme));
        strbuf_add(&out, str_slice(text, scheme.len, origin));
    }
    return add_segments(&out, origin, str_skip(text, origin));
}

silt_status location_parse(arena *mem, str text, str *out, silt_error *err) {
    str scheme = uri_scheme(text);
    if (str_is_nocase(scheme, "file")) text = uri_decode(mem, text);
    if (!text.len || memchr(text.ptr, '\0', text.len))
        return error_set(err, SILT_INVALID, "Give a folder or a URL.",
                         "a path cannot be empty or hold a NUL character");
    const char *home = getenv("HOME");
    if (home && (str_is(text, "~") || str_has_prefix(text, STR("~/")))) {
        text = str_format(mem, "%s%.*s", home, STR_ARG(str_skip(text, 1)));
    } else if (!scheme.ptr && text.ptr[0] != '/') {
        char folder[PATH_MAX];
        if (!getcwd(folder, sizeof folder))
            return error_set(err, SILT_IO, "Use an absolute path.",
                             "could not find the working folder for \"%.*s\": %s", STR_ARG(text),
                             strerror(errno));
        text = str_format(mem, "%s/%.*s", folder, STR_ARG(text));
    }
    *out = normalize(mem, text);
    return SILT_OK;
}

str location_resolve(arena *mem, str root, str uri) {
    str path = uri_decode(mem, uri);
    if (uri_scheme(uri).ptr) return normalize(mem, path);
    size_t origin = origin_length(root);
    bool absolute = str_has_prefix(uri, STR("/"));
    strbuf out = {.mem = mem};
    if (!str_is(root, "/")) strbuf_add(&out, absolute ? str_slice(root, 0, origin) : root);
    return add_segments(&out, origin, path);
}

str location_to_uri(arena *mem, str location) {
    size_t origin = origin_length(location);
    strbuf out = {.mem = mem};
    uri_encode(&out, origin ? str_slice(location, 0, origin) : STR("file://"), ":/@[]+");
    uri_encode(&out, str_skip(location, origin), "/=");
    return strbuf_str(&out);
}

str location_join(arena *mem, str location, str relative) {
    const str parts[] = {str_is(location, "/") ? STR("") : location, relative};
    return relative.len ? str_join(mem, parts, COUNT_OF(parts), "/") : str_copy(mem, location);
}

str location_real(arena *mem, str location) {
    char *real = location_is_local(location) ? realpath(str_cstr(mem, location), NULL) : NULL;
    if (real) location = str_copy(mem, str_from(real));
    free(real);
    return location;
}

bool location_is_local(str location) {
    return str_has_prefix(location, STR("/"));
}

str location_parent(str location) {
    ptrdiff_t slash = str_find_last(location, '/');
    if (slash < (ptrdiff_t)origin_length(location)) return location;
    return str_slice(location, 0, slash ? (size_t)slash : 1);
}

str location_name(str location) {
    return str_skip(location, (size_t)(str_find_last(location, '/') + 1));
}

bool location_within(str root, str location, str *relative) {
    if (str_is(root, "/")) root.len = 0;
    if (location.len <= root.len + 1 || !str_has_prefix(location, root) ||
        location.ptr[root.len] != '/')
        return false;
    if (relative) *relative = str_skip(location, root.len + 1);
    return true;
}
