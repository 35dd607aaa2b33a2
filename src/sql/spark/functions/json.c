/* JSON and variants. */
#include "sql/spark/functions/function.h"

#include "base/bounds.h"
#include "base/json.h"
#include "sql/spark/kernels/kernel.h"

#include <stdlib.h>

enum { MOST_INFERRED_FIELDS = 1000 };

static silt_status check_path(spark_call *c) {
    str path = c->args[1].literal;
    return !path.ptr || spark_json_path_is_known(path) ? SILT_OK : spark_refuse(c, "this path");
}

/* Variants. */

static silt_status follow_path(spark_call *c) {
    str path = c->args[1].literal;
    spark_value *value = &c->args[0];
    if (!str_has_prefix(path, STR("$"))) return spark_refuse(c, "this path");
    for (path = str_skip(path, 1); path.len;) {
        spark_json_step step;
        if (!spark_json_take_step(&path, &step) || step.position >= INT32_MAX)
            return spark_refuse(c, "this path");
        if (step.name.ptr)
            *value = SPARK_FILL(c->scope, value->type, "variant_extract($1, $2)", *value,
                                spark_text(c->scope, step.name));
        else
            *value = SPARK_FILL(c->scope, value->type, "variant_extract($1, CAST($2 AS UINTEGER))",
                                *value, spark_integer(c->scope, step.position + 1));
        TRY(spark_check_size(c->scope));
    }
    return SILT_OK;
}

/* Its column is named after the last step. */
static silt_status take_path(spark_call *c) {
    spark_json_step step;
    /* Only Databricks has it, and any Spark must be able to read what a table stores. */
    if (c->scope->is_stored && c->type->kind == TYPE_STRING) return spark_refuse_types(c);

    for (str path = str_skip(c->args[1].literal, 1); path.len;) {
        if (!spark_json_take_step(&path, &step)) return spark_refuse(c, "this path");
        if (step.name.ptr) c->label = step.name;
    }
    return c->type->kind == TYPE_VARIANT ? follow_path(c) : SILT_OK;
}

/* A type, or the fields of a struct without STRUCT<>. */
static silt_status parse_schema(spark_call *c, str text, data_type **out) {
    arena *mem = c->scope->mem;
    str spellings[] = {text, str_format(mem, "STRUCT<%.*s>", STR_ARG(text))};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        parser p = parser_start_spark(mem, spellings[i], c->scope->err);
        if (spark_parse_type(&p, out) != SILT_OK || p.token.kind != TOKEN_END) continue;
        c->type = spark_without_lengths(mem, *out);
        return SILT_OK;
    }
    return spark_refuse(c, str_format(mem, "the type '%.*s'", STR_ARG(str_clip(text, 200))).ptr);
}

static silt_status variant_get(spark_call *c) {
    data_type *type = NULL;
    TRY(follow_path(c));
    if (c->count == 2) return SILT_OK;
    TRY(parse_schema(c, c->args[2].literal, &type));
    return spark_cast(c->scope, c->at, c->type,
                      str_is(c->name, "variant_get") ? SPARK_CAST_EXPLICIT : SPARK_CAST_TRY,
                      &c->args[0]);
}

/* from_json. Its kernel leaves strings where the schema has any other value that is not nested. */

static bool with_strings(data_type *type) {
    if (type->kind == TYPE_MAP && type->key->kind != TYPE_STRING) return false;
    if (type->element) return with_strings(type->element);
    for (size_t i = 0; i < type->fields.count; i++)
        if (!with_strings(type->fields.items[i].type)) return false;
    if (type->kind == TYPE_STRUCT) return true;
    bool is_known = type->kind != TYPE_VOID && type->kind != TYPE_BINARY &&
                    type->kind != TYPE_VARIANT && !type_is_interval(type);
    *type = *spark_type(TYPE_STRING);
    return is_known;
}

static silt_status from_json(spark_call *c) {
    data_type *type = NULL;
    TRY(parse_schema(c, c->args[1].literal, &type));
    data_type *strings = type_copy(c->scope->mem, c->type);
    if (!type_is_nested(type) || !with_strings(strings) ||
        fields_find(&type->fields, STR("_corrupt_record")))
        return spark_refuse(c, "this schema");
    strbuf schema = {.mem = c->scope->mem};
    sql_declare_type(&schema, c->type, SQL_SPARK);
    c->args[0] = SPARK_FILL(c->scope, strings, "CAST(CAST(@json_conform($1, $2) AS JSON) AS $T)",
                            c->args[0], spark_text(c->scope, strbuf_str(&schema)));
    if (type->kind == TYPE_MAP) c->shown = "entries";
    return spark_cast(c->scope, c->at, c->type, SPARK_CAST_TRY, &c->args[0]);
}

/* schema_of_json. What is only ever null stays VOID, and is spelled STRING. */

static int field_order(const void *a, const void *b) {
    return str_compare(((const schema_field *)a)->name, ((const schema_field *)b)->name);
}

static type_kind kind_of(yyjson_val *value) {
    int64_t whole = 0;
    if (yyjson_is_ctn(value)) return yyjson_is_arr(value) ? TYPE_ARRAY : TYPE_STRUCT;
    if (!yyjson_is_raw(value))
        return yyjson_is_bool(value)   ? TYPE_BOOLEAN
               : yyjson_get_len(value) ? TYPE_STRING
                                       : TYPE_VOID;
    str digits = {yyjson_get_raw(value), yyjson_get_len(value)};
    if (str_to_int64(digits, &whole)) return TYPE_LONG;
    return str_find(digits, STR(".")) >= 0 ? TYPE_DOUBLE : TYPE_DECIMAL;
}

/* Widens `type` to hold the value too. False for what Spark has rules of its own. */
static bool infer(arena *mem, yyjson_val *value, data_type *type, int depth) {
    type_kind kind = kind_of(value);
    if (kind == TYPE_VOID) return true;
    if (kind == TYPE_DECIMAL || depth == LIMIT_TYPE_DEPTH ||
        yyjson_obj_size(value) > MOST_INFERRED_FIELDS)
        return false;
    if (type->kind == TYPE_VOID) type->kind = kind;
    if (type->kind != kind) {
        *type = *spark_type(type_is_number(type) && type_is_number(spark_type(kind)) ? TYPE_DOUBLE
                                                                                     : TYPE_STRING);
        return true;
    }
    if (kind == TYPE_ARRAY && !type->element) type->element = type_new(mem, TYPE_VOID);
    yyjson_arr_iter items = yyjson_arr_iter_with(value);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));)
        if (!infer(mem, item, type->element, depth + 1)) return false;
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        if (!fields_find(&type->fields, json_str(key)))
            spark_add_field(mem, type, json_str(key), type_new(mem, TYPE_VOID));
        schema_field *field = fields_find(&type->fields, json_str(key));
        if (!str_eq(field->name, json_str(key)) ||
            !infer(mem, yyjson_obj_iter_get_val(key), field->type, depth + 1))
            return false;
    }
    if (type->fields.count)
        qsort(type->fields.items, type->fields.count, sizeof(schema_field), field_order);
    return kind != TYPE_STRUCT ||
           (type->fields.count > 0 && type->fields.count <= MOST_INFERRED_FIELDS);
}

static void spell_schema(strbuf *out, const data_type *type) {
    if (!type_is_nested(type)) {
        strbuf_add(out, type->kind == TYPE_VOID ? STR("STRING")
                                                : spark_upper(out->mem, type_name(out->mem, type)));
        return;
    }
    strbuf_text(out, type->element ? "ARRAY<" : "STRUCT<");
    if (type->element) spell_schema(out, type->element);
    for (size_t i = 0; i < type->fields.count; i++) {
        if (i) strbuf_text(out, ", ");
        name_quote_if_needed(out, type->fields.items[i].name);
        strbuf_text(out, ": ");
        spell_schema(out, type->fields.items[i].type);
    }
    strbuf_char(out, '>');
}

static silt_status schema_of_json(spark_call *c) {
    strbuf schema = {.mem = c->scope->mem};
    data_type *type = type_new(schema.mem, TYPE_VOID);
    yyjson_val *root = NULL;
    if (json_parse(schema.mem, c->args[0].literal, YYJSON_READ_NUMBER_AS_RAW, &root,
                   c->scope->err) != SILT_OK ||
        !infer(schema.mem, root, type, 0))
        return spark_refuse(c, "this JSON");
    spell_schema(&schema, type);
    spark_become(c, spark_text(c->scope, strbuf_str(&schema)));
    return SILT_OK;
}

/* to_json. Each of these turns a value into its JSON, which is NULL for NULL. */

static silt_status write_json(spark_call *c, spark_value *value);

static silt_status write_struct(spark_call *c, spark_value *value) {
    spark_value held = spark_hold(*value);
    size_t count = value->type->fields.count;
    spark_value *members = NEW_ARRAY(c->scope->mem, spark_value, count);
    for (size_t i = 0; i < count; i++) {
        spark_value field = spark_field_at(c->scope, held, i),
                    name = spark_text(c->scope, field.name);
        TRY(write_json(c, &field));
        members[i] = SPARK_FILL(c->scope, c->type, "(@json_scalar($1) || ':' || $2)", name, field);
    }
    spark_value inside = spark_fill(&(spark_template){.scope = c->scope,
                                                      .sql = "concat_ws(',', $*)",
                                                      .type = c->type,
                                                      .args = members,
                                                      .count = count});
    *value = spark_release(c->scope, *value,
                           SPARK_FILL(c->scope, c->type,
                                      "CASE WHEN $1 IS NOT NULL THEN '{' || $2 || '}' END", held,
                                      inside));
    return SILT_OK;
}

static silt_status write_items(spark_call *c, spark_value *value) {
    const data_type *type = value->type;
    bool is_map = type->kind == TYPE_MAP;
    spark_value item =
        is_map ? spark_entry_part(c->scope, type, false) : spark_element(type->element);
    spark_value key = is_map ? spark_entry_part(c->scope, type, true) : item;
    if (is_map && type->key->kind > TYPE_STRING) return spark_refuse(c, "a map that has such keys");
    if (is_map) TRY(spark_cast(c->scope, c->at, c->type, SPARK_CAST_EXPLICIT, &key));
    TRY(write_json(c, &item));
    item.has_column = key.has_column = false;
    *value = SPARK_FILL(
        c->scope, c->type,
        is_map ? "('{' || @join(list_transform(map_entries($1), lambda #x: @json_scalar(&3) || ':' "
                 "|| coalesce(&2, 'null')), ',') || '}')"
               : "('[' || @join(list_transform($1, lambda #x: coalesce(&2, 'null')), ',') || ']')",
        *value, item, key);
    return SILT_OK;
}

static silt_status write_json(spark_call *c, spark_value *value) {
    const data_type *type = value->type;
    TRY(spark_check_size(c->scope));
    if (type->kind == TYPE_STRUCT) return write_struct(c, value);
    if (type_is_nested(type)) return write_items(c, value);
    if (type_is_interval(type))
        TRY(spark_cast(c->scope, c->at, c->type, SPARK_CAST_EXPLICIT, value));
    const char *sql = "@json_scalar($1)";
    if (type->kind == TYPE_BINARY) sql = "@json_scalar(base64($1))";
    if (type->kind == TYPE_TIMESTAMP)
        sql = "@json_scalar(@format_time(@local($1), $1, 'yyyy-MM-dd''T''HH:mm:ss.SSSXXX'))";
    if (type->kind == TYPE_TIMESTAMP_NTZ)
        sql = "@json_scalar(@format_time($1, $1, 'yyyy-MM-dd''T''HH:mm:ss.SSS'))";
    if (type->kind == TYPE_VARIANT) sql = spark_variant_text(c->scope->mem, TYPE_VARIANT);
    *value = SPARK_FILL(c->scope, c->type, sql, *value);
    return SILT_OK;
}

static silt_status to_json(spark_call *c) {
    return type_is_atomic(c->args[0].type) ? spark_refuse_types(c) : write_json(c, &c->args[0]);
}

#define PARSED "CAST(CAST(@variant_json($1) AS JSON) AS VARIANT)"

static const spark_function rows[] = {
    {"get_json_object", "ss", "s", "@json_get($1, $2, 0)", check_path},
    {"json_array_length", "s", "i", "CAST(@json_length($1) AS INTEGER)"},
    {"json_object_keys", "s", "[s", "CAST(CAST(@json_keys($1) AS JSON) AS $T)"},
    {"from_json", "sk", "-", "$1", from_json, .shown = "from_json($1)"},
    {"schema_of_json", "k", "s", NULL, schema_of_json},
    {"to_json", "*", "s", "$1", to_json},
    {"parse_json", "s", "v", PARSED},
    {"try_parse_json", "s", "v", PARSED, .traits = SPARK_LENIENT},
    {"variant_get try_variant_get", "vk|k", "v", "$1", variant_get, .shown = "$0($1, $2)"},
    {":", "vk", "v", "$1", take_path, .shown = "$1:$2", .traits = SPARK_EXACT},
    {":", "sk", "s", "@json_get($1, $2, 1)", take_path, .shown = "$1:$2", .traits = SPARK_EXACT},
};
SPARK_FAMILY(spark_json, rows);
