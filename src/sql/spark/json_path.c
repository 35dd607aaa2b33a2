#include "sql/spark/json_path.h"

#include "base/json.h"
#include "protocol/scalar.h"

#include <math.h>

/* Paths. */

typedef struct {
    str name; /* absent for a position */
    int64_t position;
} path_step;

static bool take_step(str *path, path_step *out) {
    *out = (path_step){0};
    if (!path->ptr) return false;
    str inside;
    if (str_has_prefix(*path, STR("."))) {
        size_t end = 1;
        while (end < path->len && path->ptr[end] != '.' && path->ptr[end] != '[') end++;
        out->name = str_slice(*path, 1, end);
        *path = str_skip(*path, end);
    } else if (str_has_prefix(*path, STR("['"))) {
        if (!str_cut(str_skip(*path, 2), '\'', &out->name, &inside) ||
            !str_has_prefix(inside, STR("]")) || str_find(out->name, STR("?")) >= 0)
            return false;
        *path = str_skip(inside, 1);
    } else {
        return str_has_prefix(*path, STR("[")) && str_cut(str_skip(*path, 1), ']', &inside, path) &&
               inside.len > 0 && inside.ptr[0] >= '0' && str_to_int64(inside, &out->position);
    }
    /* Spark passes over spaces before a name. */
    return out->name.len > 0 && (unsigned char)out->name.ptr[0] > ' ' && out->name.ptr[0] != '*';
}

bool spark_json_path_is_plain(str path) {
    if (!str_has_prefix(path, STR("$"))) return false;
    path_step step;
    for (path = str_skip(path, 1); path.len > 0;)
        if (!take_step(&path, &step)) return false;
    return true;
}

/* Of members with one name, the first that gives something counts. A null member gives nothing. */
static yyjson_val *follow(yyjson_val *value, str path) {
    path_step step;
    if (!value || path.len == 0) return value;
    if (!take_step(&path, &step)) return NULL;
    if (!step.name.ptr) return follow(yyjson_arr_get(value, (size_t)step.position), path);
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        yyjson_val *member = yyjson_obj_iter_get_val(key);
        if (!str_eq(json_str(key), step.name) || yyjson_is_null(member)) continue;
        yyjson_val *found = follow(member, path);
        if (found) return found;
    }
    return NULL;
}

/* Reading. Spark also takes 'single quotes', and control characters inside strings. */

static str as_strict_json(arena *mem, str text) {
    strbuf out = {.mem = mem};
    char quote = 0;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (quote && c == '\\' && i + 1 < text.len) {
            if (text.ptr[++i] != '\'') strbuf_char(&out, '\\');
            strbuf_char(&out, text.ptr[i]);
        } else if (quote ? c == quote : c == '"' || c == '\'') {
            quote = (char)(quote ? 0 : c);
            strbuf_char(&out, '"');
        } else if (quote && (c == '"' || (unsigned char)c < ' ')) {
            strbuf_format(&out, "\\u%04X", c);
        } else {
            strbuf_char(&out, c);
        }
    }
    return strbuf_str(&out);
}

/* Writing, as Spark's JSON library does. */

static void write_string(strbuf *out, str text) {
    static const char named[] = "\"\\\b\t\n\f\r", letters[] = "\"\\btnfr";
    const unsigned char *bytes = (const unsigned char *)text.ptr;
    strbuf_char(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        const char *escape = bytes[i] ? strchr(named, bytes[i]) : NULL;
        if (escape) {
            strbuf_format(out, "\\%c", letters[escape - named]);
        } else if (bytes[i] < ' ') {
            strbuf_format(out, "\\u%04X", bytes[i]);
        } else if (bytes[i] < 0xF0) {
            strbuf_char(out, text.ptr[i]);
        } else { /* four bytes of UTF-8 become a pair of surrogates */
            unsigned point = bytes[i] & 0x07;
            for (int more = 0; more < 3; more++) point = point << 6 | (bytes[++i] & 0x3F);
            point -= 0x10000;
            strbuf_format(out, "\\u%04X\\u%04X", 0xD800 | point >> 10, 0xDC00 | (point & 0x3FF));
        }
    }
    strbuf_char(out, '"');
}

/* Java prints 0.001 up to ten million plainly, as we do, and all else like 1.5E7. */
static void write_double(strbuf *out, scalar value) {
    double size = fabs(value.real);
    str text = scalar_format(out->mem, &value), mantissa = text, after;
    if (size == 0 || (size >= 1e-3 && size < 1e7)) {
        strbuf_add(out, text);
        return;
    }
    int64_t exponent = 0;
    if (!str_cut(text, 'e', &mantissa, &after) || !str_to_int64(after, &exponent)) mantissa = text;
    strbuf digits = {.mem = out->mem};
    bool is_whole = true;
    for (size_t i = value.real < 0; i < mantissa.len; i++) {
        char c = mantissa.ptr[i];
        if (c == '.') is_whole = false;
        else if (c != '0' || digits.len) strbuf_char(&digits, c);
        if (c != '.') exponent += (int)is_whole - (digits.len == 0);
    }
    str kept = strbuf_str(&digits);
    while (kept.len > 1 && kept.ptr[kept.len - 1] == '0') kept.len--;
    str fraction = kept.len > 1 ? str_skip(kept, 1) : STR("0");
    strbuf_format(out, "%s%c.%.*sE%d", value.real < 0 ? "-" : "", kept.ptr[0], STR_ARG(fraction),
                  (int)exponent - 1);
}

static void write_number(strbuf *out, str text) {
    scalar value;
    if (!strpbrk(str_cstr(out->mem, text), ".eE"))
        strbuf_add(out, str_is(text, "-0") ? STR("0") : text);
    else if (scalar_parse(&(data_type){.kind = TYPE_DOUBLE}, text, &value))
        write_double(out, value);
    else strbuf_text(out, text.ptr[0] == '-' ? "\"-Infinity\"" : "\"Infinity\"");
}

static void write_value(strbuf *out, yyjson_val *value) {
    if (yyjson_is_str(value)) write_string(out, json_str(value));
    else if (yyjson_is_raw(value))
        write_number(out, (str){yyjson_get_raw(value), yyjson_get_len(value)});
    else if (!yyjson_is_ctn(value)) strbuf_add(out, json_write(out->mem, value));
    if (!yyjson_is_ctn(value)) return;
    bool is_array = yyjson_is_arr(value);
    yyjson_arr_iter items = yyjson_arr_iter_with(value);
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    strbuf_char(out, is_array ? '[' : '{');
    for (size_t i = 0; i < yyjson_get_len(value); i++) {
        if (i) strbuf_char(out, ',');
        yyjson_val *item = is_array ? yyjson_arr_iter_next(&items) : yyjson_obj_iter_next(&members);
        if (!is_array) {
            write_string(out, json_str(item));
            strbuf_char(out, ':');
            item = yyjson_obj_iter_get_val(item);
        }
        write_value(out, item);
    }
    strbuf_char(out, is_array ? ']' : '}');
}

silt_status spark_json_get(arena *mem, str json, str path, str *out, silt_error *err) {
    *out = STR_NULL;
    json = str_trim(as_strict_json(mem, json));
    /* What follows the value is never looked at, if it stands apart from a number or a word. */
    bool is_word = json.len > 0 && !strchr("{[\"", json.ptr[0]);
    for (size_t i = 0; is_word && i < json.len; i++)
        if ((unsigned char)json.ptr[i] <= ' ') json.len = i;
    yyjson_val *root = NULL;
    yyjson_read_flag flags = YYJSON_READ_NUMBER_AS_RAW | (is_word ? 0 : YYJSON_READ_STOP_WHEN_DONE);
    silt_status status = json_parse(mem, json, flags, &root, err);
    /* Spark's parser goes deeper than ours, and takes half of a surrogate pair. */
    if (status == SILT_CORRUPT && !strstr(err->message, "surrogate")) return SILT_OK;
    if (status != SILT_OK)
        return error_prefix(err, status, "get_json_object cannot give Spark's value");
    yyjson_val *found = follow(root, str_skip(path, 1));
    strbuf text = {.mem = mem};
    if (!found) return SILT_OK;
    if (yyjson_is_str(found)) strbuf_add(&text, json_str(found));
    else write_value(&text, found);
    *out = text.len ? strbuf_str(&text) : STR("");
    return SILT_OK;
}
