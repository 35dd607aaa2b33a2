#include "command/load/load_values.h"

#include "command/load/json_records.h"
#include "command/load/type_guess.h"
#include "sql/quote.h"

#include <float.h>

enum { SHOWN_BYTES = 80, JSON_HABITS = HABIT_DECIMAL_POINT | HABIT_EXACT };

tidy_kind value_tidy_kind(const data_type *type) {
    if (type->interval.first) return TIDY_OTHER;
    if (type->kind >= TYPE_BYTE && type->kind <= TYPE_LONG) return TIDY_INTEGER;
    if (type->kind >= TYPE_FLOAT && type->kind <= TYPE_DECIMAL) return TIDY_NUMBER;
    if (type->kind == TYPE_TIMESTAMP) return TIDY_TIMESTAMP;
    if (type->kind == TYPE_TIMESTAMP_NTZ) return TIDY_WALL_CLOCK;
    return type->kind == TYPE_DATE ? TIDY_DATE : TIDY_OTHER;
}

static silt_status too_many_digits(str number, const char *type, silt_error *err) {
    return error_set(err, SILT_CONSTRAINT, "Make the column a DECIMAL or a STRING.",
                     "the value \"%.*s\" has more digits than a %s keeps",
                     STR_ARG(str_clip(number, SHOWN_BYTES)), type);
}

/* A fraction is taken as the nearest float, but the whole part must stay as it is. */
static silt_status read_primitive(const value_reading *how, arena *mem, const data_type *type,
                                  unsigned habits, str text, str *out, silt_error *err) {
    *out = text;
    if (!text.ptr || type->kind == TYPE_STRING) return SILT_OK;
    TRY(tidy_value(mem, how->has_format ? TIDY_OTHER : value_tidy_kind(type), habits, text, out,
                   err));
    if (!out->ptr || (type->kind != TYPE_FLOAT && type->kind != TYPE_DOUBLE)) return SILT_OK;
    bool is_float = type->kind == TYPE_FLOAT;
    size_t sure_digits = is_float ? FLT_DIG + 1 : DBL_DIG;
    if (out->len <= sure_digits || number_whole_digits(*out) <= (int64_t)sure_digits ||
        real_keeps(type->kind, *out))
        return SILT_OK;
    return too_many_digits(text, is_float ? "FLOAT" : "DOUBLE", err);
}

/* DuckDB makes a variant's number a 64-bit integer or a double. */
static silt_status check_variant(arena *mem, yyjson_val *value, silt_error *err) {
    size_t i, count;
    yyjson_val *key, *part;
    yyjson_arr_foreach(value, i, count, part) TRY(check_variant(mem, part, err));
    yyjson_obj_foreach(value, i, count, key, part) TRY(check_variant(mem, part, err));
    if (!yyjson_is_raw(value)) return SILT_OK;
    str number = json_plain_text(mem, value);
    int64_t unused = 0;
    if (str_to_int64(number, &unused) || real_keeps(TYPE_DOUBLE, number)) return SILT_OK;
    return too_many_digits(number, "VARIANT from JSON", err);
}

typedef struct {
    const value_reading *how;
    arena *mem;
    strbuf json;
    silt_error *err;
} rewriting;

static silt_status rewrite_part(rewriting *r, const data_type *type, yyjson_val *value);

static silt_status rewrite_struct(rewriting *r, const data_type *type, yyjson_val *object) {
    const field_list *fields = &type->fields;
    yyjson_val **values = NEW_ARRAY(r->mem, yyjson_val *, fields->count);
    size_t i, count;
    yyjson_val *key, *part;
    yyjson_obj_foreach(object, i, count, key, part) {
        str name = json_str(key);
        bool in_order = i < fields->count && str_eq(fields->items[i].name, name);
        const schema_field *field = in_order ? &fields->items[i] : fields_find(fields, name);
        if (field && !values[field - fields->items]) values[field - fields->items] = part;
        else if (r->how->keeps_rest || (!field && yyjson_is_null(part))) continue;
        else if (field)
            return error_set(r->err, SILT_CONSTRAINT, NULL,
                             "field \"%.*s\" is given more than once",
                             STR_ARG(str_clip(name, SHOWN_BYTES)));
        else
            return error_set(r->err, SILT_INVALID,
                             "Add it with COPY_OPTIONS ('mergeSchema' = 'true').",
                             "it has no field \"%.*s\"", STR_ARG(str_clip(name, SHOWN_BYTES)));
    }
    for (i = 0; i < fields->count; i++) {
        if (i) strbuf_char(&r->json, ',');
        json_quote(&r->json, fields->items[i].name);
        strbuf_char(&r->json, ':');
        TRY(rewrite_part(r, fields->items[i].type, values[i]));
    }
    return SILT_OK;
}

static silt_status rewrite_items(rewriting *r, const data_type *type, yyjson_val *value) {
    size_t i, count;
    yyjson_val *key, *part;
    yyjson_arr_foreach(value, i, count, part) {
        if (i) strbuf_char(&r->json, ',');
        TRY(rewrite_part(r, type->element, part));
    }
    yyjson_obj_foreach(value, i, count, key, part) {
        str name;
        TRY(read_primitive(r->how, r->mem, type->key, r->how->habits, json_str(key), &name,
                           r->err));
        if (i) strbuf_char(&r->json, ',');
        json_quote(&r->json, name.ptr ? name : json_str(key));
        strbuf_char(&r->json, ':');
        TRY(rewrite_part(r, type->element, part));
    }
    return SILT_OK;
}

static silt_status rewrite(rewriting *r, const data_type *type, yyjson_val *value) {
    if (value && type->kind == TYPE_VARIANT) {
        TRY(check_variant(r->mem, value, r->err));
        strbuf_add(&r->json, json_write(r->mem, value));
        return SILT_OK;
    }
    if (!value || yyjson_is_null(value) || !type_is_nested(type)) {
        str text;
        TRY(read_primitive(r->how, r->mem, type,
                           yyjson_is_str(value) ? r->how->habits : JSON_HABITS,
                           json_plain_text(r->mem, value), &text, r->err));
        json_quote(&r->json, text);
        return SILT_OK;
    }
    bool is_array = type->kind == TYPE_ARRAY;
    if (is_array ? !yyjson_is_arr(value) : !yyjson_is_obj(value))
        return error_set(r->err, SILT_CONSTRAINT, NULL, "the value %.*s is not an %s",
                         STR_ARG(str_clip(json_write(r->mem, value), SHOWN_BYTES)),
                         is_array ? "array" : "object");
    strbuf_char(&r->json, is_array ? '[' : '{');
    TRY((type->kind == TYPE_STRUCT ? rewrite_struct : rewrite_items)(r, type, value));
    strbuf_char(&r->json, is_array ? ']' : '}');
    return SILT_OK;
}

static silt_status rewrite_part(rewriting *r, const data_type *type, yyjson_val *value) {
    size_t before = r->json.len;
    silt_status status = rewrite(r, type, value);
    if (status == SILT_OK || !r->how->keeps_rest) return status;
    r->json.len = before;
    strbuf_text(&r->json, "null");
    return SILT_OK;
}

static silt_status read_value(const value_reading *how, arena *mem, str text, str *out,
                              silt_error *err) {
    const data_type *type = how->type;
    if (!how->is_json) return read_primitive(how, mem, type, how->habits, text, out, err);
    bool is_primitive = !type_is_nested(type) && type->kind != TYPE_VARIANT;
    if (is_primitive && !str_has_prefix(text, STR("\"")))
        return read_primitive(how, mem, type, JSON_HABITS, text, out, err);
    if (is_primitive && text.len >= 2 && !memchr(text.ptr, '\\', text.len))
        return read_primitive(how, mem, type, how->habits, str_slice(text, 1, text.len - 1), out,
                              err);
    yyjson_val *value = NULL;
    TRY(json_parse_exactly(mem, text, &value, err));
    if (is_primitive) return read_primitive(how, mem, type, how->habits, json_str(value), out, err);
    rewriting r = {how, mem, {.mem = mem}, err};
    TRY(rewrite(&r, type, value));
    *out = strbuf_str(&r.json);
    return SILT_OK;
}

silt_status value_read(const value_reading *how, arena *mem, str text, str *out, silt_error *err) {
    silt_status status = read_value(how, mem, text, out, err);
    if (status == SILT_OK) return SILT_OK;
    *out = STR_NULL;
    return error_prefix(err, status, "column \"%.*s\"", STR_ARG(how->column));
}

const char *value_shape(arena *mem, const data_type *type) {
    if (!type_is_nested(type)) return type->kind == TYPE_VARIANT ? "JSON" : "VARCHAR";
    if (type->kind != TYPE_STRUCT)
        return str_format(mem, type->key ? "MAP(VARCHAR, %s)" : "%s[]",
                          value_shape(mem, type->element))
            .ptr;
    strbuf sql = {.mem = mem};
    for (size_t i = 0; i < type->fields.count; i++)
        strbuf_format(&sql, "%s%s %s", i ? ", " : "STRUCT(",
                      sql_name(mem, type->fields.items[i].name),
                      value_shape(mem, type->fields.items[i].type));
    strbuf_char(&sql, ')');
    return strbuf_str(&sql).ptr;
}
