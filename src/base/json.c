#include "base/json.h"

#include "base/bounds.h"

static void *allocate(void *mem, size_t size) {
    return arena_try_alloc(mem, size);
}

static void *reallocate(void *mem, void *old, size_t old_size, size_t size) {
    void *grown = arena_try_alloc(mem, size);
    return grown ? memcpy(grown, old, old_size < size ? old_size : size) : NULL;
}

static void keep(void *mem, void *block) {
    (void)mem, (void)block;
}

static yyjson_alc allocator(arena *mem) {
    return (yyjson_alc){.malloc = allocate, .realloc = reallocate, .free = keep, .ctx = mem};
}

static bool is_deeper_than(yyjson_val *value, int depth) {
    if (!yyjson_is_ctn(value)) return false;
    if (depth == 0) return true;
    size_t i, count;
    yyjson_val *key, *child;
    yyjson_arr_foreach(value, i, count, child) if (is_deeper_than(child, depth - 1)) return true;
    yyjson_obj_foreach(value, i, count, key, child) {
        if (is_deeper_than(child, depth - 1)) return true;
    }
    return false;
}

silt_status json_parse(arena *mem, str text, yyjson_read_flag flags, yyjson_val **out,
                       silt_error *err) {
    yyjson_alc alc = allocator(mem);
    yyjson_read_err failure;
    yyjson_doc *doc = yyjson_read_opts((char *)text.ptr, text.len, flags, &alc, &failure);
    if (!doc && failure.code == YYJSON_READ_ERROR_MEMORY_ALLOCATION)
        return error_set(err, SILT_LIMIT, NULL, "not enough memory for %zu bytes of JSON",
                         text.len);
    if (!doc)
        return error_set(err, SILT_CORRUPT, NULL, "invalid JSON at byte %zu: %s", failure.pos,
                         text.len ? failure.msg : "it is empty");
    yyjson_val *root = yyjson_doc_get_root(doc);
    if (yyjson_doc_get_val_count(doc) > LIMIT_JSON_DEPTH && is_deeper_than(root, LIMIT_JSON_DEPTH))
        return error_set(err, SILT_LIMIT, NULL, "JSON is nested more than %d levels deep",
                         LIMIT_JSON_DEPTH);
    *out = root;
    return SILT_OK;
}

str json_str(yyjson_val *value) {
    return yyjson_is_str(value) ? (str){yyjson_get_str(value), yyjson_get_len(value)} : STR_NULL;
}

str json_get_str(yyjson_val *object, const char *key) {
    return json_str(yyjson_obj_get(object, key));
}

int64_t json_get_int(yyjson_val *object, const char *key, int64_t fallback) {
    yyjson_val *value = yyjson_obj_get(object, key);
    int64_t parsed;
    if (yyjson_is_raw(value))
        return str_to_int64((str){yyjson_get_raw(value), yyjson_get_len(value)}, &parsed)
                   ? parsed
                   : fallback;
    bool fits = yyjson_is_sint(value) ||
                (yyjson_is_uint(value) && yyjson_get_uint(value) <= (uint64_t)INT64_MAX);
    return fits ? yyjson_get_sint(value) : fallback;
}

bool json_get_bool(yyjson_val *object, const char *key, bool fallback) {
    yyjson_val *value = yyjson_obj_get(object, key);
    return yyjson_is_bool(value) ? yyjson_get_bool(value) : fallback;
}

str_pairs json_pairs(arena *mem, yyjson_val *object) {
    str_pairs pairs = {0};
    if (!yyjson_is_obj(object)) return pairs;
    size_t i, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach(object, i, count, key, value) {
        bool is_text = yyjson_is_str(value) || yyjson_is_null(value);
        str text = is_text ? json_str(value) : json_write(mem, value);
        VEC_PUSH(mem, &pairs, (str_pair){json_str(key), text});
    }
    return pairs;
}

str json_write(arena *mem, yyjson_val *value) {
    yyjson_alc alc = allocator(mem);
    str text = {0};
    text.ptr =
        yyjson_val_write_opts(value, YYJSON_WRITE_ALLOW_INVALID_UNICODE, &alc, &text.len, NULL);
    return text;
}

static str json_write_mut(arena *mem, yyjson_mut_val *value) {
    yyjson_alc alc = allocator(mem);
    str text = {0};
    text.ptr =
        yyjson_mut_val_write_opts(value, YYJSON_WRITE_ALLOW_INVALID_UNICODE, &alc, &text.len, NULL);
    return text;
}

void json_quote(strbuf *out, str text) {
    yyjson_mut_val value = {0};
    if (text.ptr) yyjson_mut_set_strn(&value, text.ptr, text.len);
    else yyjson_mut_set_null(&value);
    arena *scratch = arena_new();
    strbuf_add(out, json_write_mut(scratch, &value));
    arena_free(scratch);
}

void json_quote_pairs(strbuf *out, const str_pairs *pairs) {
    strbuf_char(out, '{');
    for (size_t i = 0; i < pairs->count; i++) {
        if (i) strbuf_char(out, ',');
        json_quote(out, pairs->items[i].key);
        strbuf_char(out, ':');
        json_quote(out, pairs->items[i].value);
    }
    strbuf_char(out, '}');
}

void json_quote_list(strbuf *out, const str *items, size_t count) {
    strbuf_char(out, '[');
    for (size_t i = 0; i < count; i++) {
        if (i) strbuf_char(out, ',');
        json_quote(out, items[i]);
    }
    strbuf_char(out, ']');
}
