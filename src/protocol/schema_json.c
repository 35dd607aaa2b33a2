/* schema_json.c: a schema to and from the log's `schemaString`. */
#include "protocol/schema.h"

#include "base/bounds.h"
#include "base/json.h"

/* The log calls CHAR(n) and VARCHAR(n) "string". Spark spells the column's true type here. */
#define DECLARED_TYPE_KEY "__CHAR_VARCHAR_TYPE_STRING"
/* The collations of a field's strings, by paths such as "name.element.key". */
#define COLLATIONS_KEY "__COLLATIONS"

typedef struct {
    arena *mem;
    size_t field_count;
    silt_error *err;
} parser;

/* Reading lengths out of a declared type, in step with the type that the log gave. */

static bool skip_past(str *text, char c) {
    bool in_backticks = false;
    for (size_t i = 0; i < text->len; i++) {
        if (text->ptr[i] == '`') in_backticks = !in_backticks;
        if (text->ptr[i] != c || in_backticks) continue;
        *text = str_skip(*text, i + 1);
        return true;
    }
    return false;
}

static str take_primitive_name(str *text) {
    size_t end = 0;
    for (bool in_brackets = false; end < text->len; end++) {
        char c = text->ptr[end];
        if (c == '(' || c == ')') in_brackets = c == '(';
        if (!in_brackets && (c == ',' || c == '>')) break;
    }
    str name = str_slice(*text, 0, end);
    *text = str_skip(*text, end);
    return str_trim(name);
}

static bool apply_lengths(data_type *type, str *text) {
    if (!type_is_nested(type)) {
        data_type declared;
        if (type_from_log_name(take_primitive_name(text), &declared) &&
            declared.kind == TYPE_STRING && type->kind == TYPE_STRING)
            *type = declared;
        return true;
    }
    if (!skip_past(text, '<')) return false;
    for (size_t i = 0; i < type->fields.count; i++)
        if (!skip_past(text, ':') || !apply_lengths(type->fields.items[i].type, text)) return false;
    if (type->key && !(apply_lengths(type->key, text) && skip_past(text, ','))) return false;
    return (!type->element || apply_lengths(type->element, text)) && skip_past(text, '>');
}

/* The string that `path` leads to from `type`, through arrays and maps; or NULL. */
static data_type *string_at(data_type *type, str path) {
    while (type && path.len > 0) {
        str step = STR(".key");
        bool is_key = str_has_prefix(path, step);
        if (!is_key) step = type->kind == TYPE_MAP ? STR(".value") : STR(".element");
        if (!str_has_prefix(path, step)) return NULL;
        path = str_skip(path, step.len);
        type = is_key ? type->key : type->element;
    }
    return type && type->kind == TYPE_STRING ? type : NULL;
}

/* Moves them from the metadata to the types, so that they follow a field that is renamed. */
static void take_collations(yyjson_val *metadata, schema_field *field) {
    yyjson_obj_iter entries = yyjson_obj_iter_with(yyjson_obj_get(metadata, COLLATIONS_KEY));
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&entries));) {
        str path = json_str(key), collation = json_str(yyjson_obj_iter_get_val(key));
        data_type *type = NULL;
        if (str_has_prefix_nocase(path, field->name))
            type = string_at(field->type, str_skip(path, field->name.len));
        /* A writer that knows no collations leaves the old name when it renames a column. */
        for (size_t at = 1; !type && at <= path.len; at++)
            if (at == path.len || path.ptr[at] == '.')
                type = string_at(field->type, str_skip(path, at));
        if (type && !str_is_nocase(collation, "spark.UTF8_BINARY")) type->collation = collation;
    }
    str_pairs_remove(&field->metadata, STR(COLLATIONS_KEY));
}

static silt_status parse_type(parser *p, yyjson_val *json, int depth, data_type **out);

static silt_status parse_field(parser *p, yyjson_val *json, int depth, schema_field *out) {
    *out = (schema_field){.name = json_get_str(json, "name"),
                          .nullable = json_get_bool(json, "nullable", true)};
    if (!out->name.ptr) return error_set(p->err, SILT_CORRUPT, NULL, "a column has no name");
    if (++p->field_count > LIMIT_COLUMNS)
        return error_set(p->err, SILT_LIMIT, NULL, "it has more than %d columns", LIMIT_COLUMNS);
    silt_status status = parse_type(p, yyjson_obj_get(json, "type"), depth, &out->type);
    if (status != SILT_OK)
        return depth > 0 ? status
                         : error_prefix(p->err, status, "column \"%.*s\"", STR_ARG(out->name));

    yyjson_obj_iter members = yyjson_obj_iter_with(yyjson_obj_get(json, "metadata"));
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        yyjson_val *value = yyjson_obj_iter_get_val(key);
        str declared = json_str(value);
        if (yyjson_equals_str(key, DECLARED_TYPE_KEY)) apply_lengths(out->type, &declared);
        else VEC_PUSH(p->mem, &out->metadata, (str_pair){json_str(key), json_write(p->mem, value)});
    }
    take_collations(yyjson_obj_get(json, "metadata"), out);
    return SILT_OK;
}

static silt_status parse_fields(parser *p, yyjson_val *json, int depth, field_list *out) {
    yyjson_val *fields = yyjson_obj_get(json, "fields");
    if (!yyjson_is_arr(fields))
        return error_set(p->err, SILT_CORRUPT, NULL, "a struct has no list of fields");
    yyjson_arr_iter items = yyjson_arr_iter_with(fields);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        schema_field field;
        TRY(parse_field(p, item, depth, &field));
        VEC_PUSH(p->mem, out, field);
    }
    return SILT_OK;
}

static silt_status parse_type(parser *p, yyjson_val *json, int depth, data_type **out) {
    if (depth > LIMIT_TYPE_DEPTH)
        return error_set(p->err, SILT_LIMIT, NULL, "its type nests more than %d deep",
                         LIMIT_TYPE_DEPTH);
    str name = yyjson_is_obj(json) ? json_get_str(json, "type") : json_str(json);
    if (!name.ptr) return error_set(p->err, SILT_CORRUPT, NULL, "its type is missing");
    if (str_is(name, "udt")) return parse_type(p, yyjson_obj_get(json, "sqlType"), depth + 1, out);

    data_type *type = *out = type_new(p->mem, TYPE_STRUCT);
    if (str_is(name, "struct")) return parse_fields(p, json, depth + 1, &type->fields);
    if (str_is(name, "array")) {
        type->kind = TYPE_ARRAY;
        type->contains_null = json_get_bool(json, "containsNull", true);
        return parse_type(p, yyjson_obj_get(json, "elementType"), depth + 1, &type->element);
    }
    if (str_is(name, "map")) {
        type->kind = TYPE_MAP;
        type->contains_null = json_get_bool(json, "valueContainsNull", true);
        TRY(parse_type(p, yyjson_obj_get(json, "keyType"), depth + 1, &type->key));
        return parse_type(p, yyjson_obj_get(json, "valueType"), depth + 1, &type->element);
    }
    if (type_from_log_name(name, type)) return SILT_OK;
    /* A name is all that is kept of such a type. The protocol has a misspelled interval refused. */
    if (yyjson_is_str(json) && name.len > 0 && !str_has_prefix_nocase(name, STR("interval "))) {
        *type = (data_type){TYPE_BINARY, .lacking = name};
        return SILT_OK;
    }
    return error_set(p->err, SILT_UNSUPPORTED, NULL, "silt does not support the type \"%.*s\"",
                     STR_ARG(str_clip(name, 100)));
}

silt_status schema_parse(arena *mem, str json, table_schema **out, silt_error *err) {
    parser p = {.mem = mem, .err = err};
    table_schema *schema = NEW(mem, table_schema);
    yyjson_val *root;
    silt_status status = json_parse(mem, json, YYJSON_READ_BIGNUM_AS_RAW, &root, err);
    if (status == SILT_OK) status = parse_fields(&p, root, 0, &schema->fields);
    if (status != SILT_OK) return error_prefix(err, status, "could not read the schema");
    *out = schema;
    return SILT_OK;
}

/* Writing. */

static bool has_lengths(const data_type *type) {
    for (size_t i = 0; i < type->fields.count; i++)
        if (has_lengths(type->fields.items[i].type)) return true;
    return type->max_length > 0 || (type->key && has_lengths(type->key)) ||
           (type->element && has_lengths(type->element));
}

static const char *bool_text(bool value) {
    return value ? "true" : "false";
}

static void list_collations(strbuf *out, str path, const data_type *type) {
    if (type->collation.ptr) {
        if (out->len) strbuf_char(out, ',');
        json_quote(out, path);
        strbuf_char(out, ':');
        json_quote(out, type->collation);
    }
    if (type->key) list_collations(out, str_format(out->mem, "%.*s.key", STR_ARG(path)), type->key);
    if (type->element)
        list_collations(
            out, str_format(out->mem, "%.*s.%s", STR_ARG(path), type->key ? "value" : "element"),
            type->element);
}

static void write_type(strbuf *out, const data_type *type);

static void write_field(strbuf *out, const schema_field *field, bool is_column) {
    strbuf_text(out, "{\"name\":");
    json_quote(out, field->name);
    strbuf_text(out, ",\"type\":");
    write_type(out, field->type);
    strbuf_format(out, ",\"nullable\":%s,\"metadata\":{", bool_text(field->nullable));
    for (size_t i = 0; i < field->metadata.count; i++) {
        if (i) strbuf_char(out, ',');
        json_quote(out, field->metadata.items[i].key);
        strbuf_char(out, ':');
        strbuf_add(out, field->metadata.items[i].value);
    }
    const char *comma = field->metadata.count ? "," : "";
    strbuf collations = {.mem = out->mem};
    list_collations(&collations, field->name, field->type);
    if (collations.len) {
        strbuf_format(out, "%s\"" COLLATIONS_KEY "\":{%s}", comma, strbuf_str(&collations).ptr);
        comma = ",";
    }
    if (is_column && has_lengths(field->type)) {
        strbuf_format(out, "%s\"" DECLARED_TYPE_KEY "\":", comma);
        json_quote(out, type_name(out->mem, field->type));
    }
    strbuf_text(out, "}}");
}

static void write_struct(strbuf *out, const field_list *fields, bool is_root) {
    strbuf_text(out, "{\"type\":\"struct\",\"fields\":[");
    for (size_t i = 0; i < fields->count; i++) {
        if (i) strbuf_char(out, ',');
        write_field(out, &fields->items[i], is_root);
    }
    strbuf_text(out, "]}");
}

static void write_type(strbuf *out, const data_type *type) {
    switch (type->kind) {
    case TYPE_STRUCT: write_struct(out, &type->fields, false); break;
    case TYPE_ARRAY:
        strbuf_text(out, "{\"type\":\"array\",\"elementType\":");
        write_type(out, type->element);
        strbuf_format(out, ",\"containsNull\":%s}", bool_text(type->contains_null));
        break;
    case TYPE_MAP:
        strbuf_text(out, "{\"type\":\"map\",\"keyType\":");
        write_type(out, type->key);
        strbuf_text(out, ",\"valueType\":");
        write_type(out, type->element);
        strbuf_format(out, ",\"valueContainsNull\":%s}", bool_text(type->contains_null));
        break;
    default: json_quote(out, type_log_name(out->mem, type));
    }
}

str schema_to_json(arena *mem, const table_schema *schema) {
    strbuf out = {.mem = mem};
    write_struct(&out, &schema->fields, true);
    return strbuf_str(&out);
}

str field_to_json(arena *mem, const schema_field *field) {
    strbuf out = {.mem = mem};
    write_field(&out, field, true);
    return strbuf_str(&out);
}
