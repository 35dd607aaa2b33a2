/* Finding plain files by their names. */
#include "store/plain/plain.h"

#include "base/uri.h"
#include "store/remote/object.h"

#include <fnmatch.h>

bool plain_is_in_object_store(str path) {
    str scheme = uri_scheme(path);
    return object_is_known_scheme(scheme) && str_has_prefix(str_skip(path, scheme.len), STR("://"));
}

static plain_file file_at(str location, const store_entry *entry) {
    return (plain_file){location, entry->size, entry->modified_ms, entry->tag};
}

silt_status plain_stat(store *s, str location, plain_file *out, silt_error *err) {
    store_entry entry;
    TRY(store_stat(s, location, &entry, err));
    if (entry.is_folder)
        return error_set(err, SILT_NOT_FOUND, "Add a pattern, such as /*.parquet.",
                         "\"%.*s\" is a folder, not a file", STR_ARG(location));
    *out = file_at(location, &entry);
    return SILT_OK;
}

static str without_end_slash(str folder) {
    while (str_has_suffix(folder, STR("/"))) folder.len--;
    return folder;
}

static silt_status list_files(store *s, str folder, const store_listing *how, arena *mem,
                              plain_files *out, silt_error *err) {
    store_entries found = {0};
    TRY(store_list(s, without_end_slash(folder), how, mem, &found, err));
    *out = (plain_files){0};
    for (size_t i = 0; i < found.count; i++)
        if (!found.items[i].is_folder)
            VEC_PUSH(mem, out, file_at(found.items[i].name, &found.items[i]));
    return SILT_OK;
}

silt_status plain_list(store *s, str folder, arena *mem, plain_files *out, silt_error *err) {
    return list_files(s, folder, &(store_listing){.recursive = true}, mem, out, err);
}

static str_list segments_of(arena *mem, str path) {
    str_list segments = {0};
    for (bool more = true; more;) {
        str segment;
        more = str_cut(path, '/', &segment, &path);
        VEC_PUSH(mem, &segments, str_copy(mem, segment));
    }
    return segments;
}

/* After a mismatch the latest "**" takes one more segment; earlier ones need never be revisited. */
static bool segments_match(const str_list *pattern, const str_list *name) {
    size_t p = 0, n = 0, retry_p = 0, retry_n = 0;
    while (n < name->count) {
        if (p < pattern->count && str_is(pattern->items[p], "**")) {
            retry_p = ++p;
            retry_n = n;
        } else if (p < pattern->count &&
                   fnmatch(pattern->items[p].ptr, name->items[n].ptr, 0) == 0) {
            p++;
            n++;
        } else if (retry_p) {
            p = retry_p;
            n = ++retry_n;
        } else {
            return false;
        }
    }
    return p == pattern->count;
}

static bool is_wildcard(char c) {
    return c == '*' || c == '?' || c == '[';
}

silt_status plain_match(store *s, str pattern, arena *mem, plain_files *out, silt_error *err) {
    *out = (plain_files){0};
    size_t fixed = 0;
    while (fixed < pattern.len && !is_wildcard(pattern.ptr[fixed])) fixed++;
    if (fixed == pattern.len) {
        if (!str_has_suffix(pattern, STR("/")))
            VEC_PUSH(mem, out, (plain_file){.location = pattern});
        return SILT_OK;
    }
    object_name checked; /* a wildcard cannot be part of the bucket's name */
    TRY(object_name_parse(pattern, &checked, err));
    size_t slash = (size_t)str_find_last(str_slice(pattern, 0, fixed), '/');
    str folder = str_slice(pattern, 0, slash), rest = str_skip(pattern, slash + 1), ignored;
    str_list wanted = segments_of(mem, rest);
    store_listing how = {.recursive = wanted.count > 1 || str_is(rest, "**")};
    str_cut(str_slice(pattern, slash + 1, fixed), '\\', &how.prefix, &ignored);
    TRY(list_files(s, folder, &how, mem, out, err));

    arena *scratch = arena_new();
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++) {
        plain_file file = out->items[i];
        arena_reset(scratch);
        str_list name = segments_of(scratch, file.location);
        if (!segments_match(&wanted, &name)) continue;
        file.location = location_join(mem, without_end_slash(folder), file.location);
        out->items[kept++] = file;
    }
    out->count = kept;
    arena_free(scratch);
    return SILT_OK;
}

str plain_escape(arena *mem, str location) {
    /* In a local pattern a backslash separates folders, and cannot be escaped. But one that matches
     * nothing is then tried as a plain name. */
    if (location_is_local(location) && str_find(location, STR("\\")) >= 0)
        return str_copy(mem, location);
    strbuf pattern = {.mem = mem};
    for (size_t i = 0; i < location.len; i++) {
        if (is_wildcard(location.ptr[i])) strbuf_format(&pattern, "[%c]", location.ptr[i]);
        else strbuf_char(&pattern, location.ptr[i]);
    }
    return strbuf_str(&pattern);
}
