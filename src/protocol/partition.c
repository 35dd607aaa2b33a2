#include "protocol/partition.h"

#include "base/uri.h"

#define NULL_FOLDER "__HIVE_DEFAULT_PARTITION__"

/* File systems allow 255 bytes in a name; a column's name may take up to half. */
enum { FOLDER_NAME_BYTES = 240 };

str partition_text(const str_pairs *values, str physical_name) {
    str text = STR_NULL;
    for (size_t i = 0; i < values->count; i++) {
        if (!str_eq_nocase(values->items[i].key, physical_name)) continue;
        text = values->items[i].value;
        if (str_eq(values->items[i].key, physical_name)) break;
    }
    return text.len ? text : STR_NULL;
}

silt_status partition_parse(const data_type *type, str text, scalar *out, silt_error *err) {
    *out = scalar_null(type);
    if (text.len == 0 || type->kind == TYPE_VOID || scalar_parse(type, text, out)) return SILT_OK;
    arena *mem = arena_new();
    error_format(err, NULL, "the partition value '%.*s' is not of type %.*s",
                 STR_ARG(str_clip(text, 100)), STR_ARG(type_name(mem, type)));
    arena_free(mem);
    return SILT_CORRUPT;
}

silt_status partition_format(arena *mem, const scalar *value, str *out, silt_error *err) {
    str text = scalar_format(mem, value);
    if (!str_is_utf8(text))
        return error_set(err, SILT_CONSTRAINT, "Partition by its hex() instead.",
                         "a partition value must be valid UTF-8, since the log stores it as text");
    /* Infinite dates and timestamps print as numbers that nothing reads back. */
    bool is_time = value->kind >= TYPE_DATE && value->kind <= TYPE_TIMESTAMP_NTZ;
    int64_t infinity = value->kind == TYPE_DATE ? INT32_MAX : INT64_MAX;
    if (is_time && !value->is_null && (value->integer >= infinity || value->integer <= -infinity))
        return error_set(err, SILT_CONSTRAINT, NULL, "a partition value cannot be infinite");
    *out = text.len ? text : STR_NULL;
    return SILT_OK;
}

static void add_escaped(strbuf *out, str text, size_t room) {
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        bool is_special = c < 0x20 || c == 0x7F || strchr("\"#%'*/:=?\\{[]^", c);
        bool continues_character = (c & 0xC0) == 0x80;
        if (out->len + 4 > room && !continues_character) return;
        if (is_special) strbuf_format(out, "%%%02X", c);
        else strbuf_char(out, (char)c);
    }
}

str partition_folder(arena *mem, const str_pairs *values) {
    strbuf out = {.mem = mem};
    for (size_t i = 0; i < values->count; i++) {
        if (i) strbuf_char(&out, '/');
        size_t start = out.len;
        str value = values->items[i].value;
        add_escaped(&out, values->items[i].key, start + FOLDER_NAME_BYTES / 2);
        strbuf_char(&out, '=');
        add_escaped(&out, value.len ? value : STR(NULL_FOLDER), start + FOLDER_NAME_BYTES);
    }
    return strbuf_str(&out);
}

bool partition_folder_parse(arena *mem, str folder, str_pair *out) {
    str name, value;
    if (!str_cut(folder, '=', &name, &value) || name.len == 0) return false;
    bool is_null = value.len == 0 || str_is(value, NULL_FOLDER);
    *out = (str_pair){uri_decode(mem, name), is_null ? STR_NULL : uri_decode(mem, value)};
    return true;
}
