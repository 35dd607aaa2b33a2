/* Maps and structs. */
#include "sql/spark/functions/function.h"

static silt_status set_map_type(spark_call *c, const data_type *key, const data_type *value) {
    c->type = spark_without_lengths(c->scope->mem, spark_map_of(c->scope->mem, key, value));
    return type_can_be_ordered(key) ? SILT_OK : spark_refuse_types(c);
}

static silt_status make_map(spark_call *c) {
    if (c->count % 2) return spark_refuse(c, "a key that has no value");
    size_t count = c->count / 2;
    spark_value *parts = NEW_ARRAY(c->scope->mem, spark_value, count + 1), arrays[2];
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < count; i++) parts[i] = c->args[(2 * i) + side];
        TRY(spark_apply(c->scope, c->at, "array", parts, count, &arrays[side]));
    }
    return spark_become_call(c, "map_from_arrays", arrays, 2);
}

static silt_status from_arrays(spark_call *c) {
    return set_map_type(c, c->args[0].type->element, c->args[1].type->element);
}

static silt_status from_entries(spark_call *c) {
    const field_list *fields = &c->args[0].type->element->fields;
    if (fields->count != 2) return spark_refuse_types(c);
    return set_map_type(c, fields->items[0].type, fields->items[1].type);
}

static silt_status entries(spark_call *c) {
    data_type *entry = type_new(c->scope->mem, TYPE_STRUCT);
    spark_add_field(c->scope->mem, entry, STR("key"), c->args[0].type->key);
    spark_add_field(c->scope->mem, entry, STR("value"), c->args[0].type->element);
    c->type = spark_array_of(c->scope->mem, entry);
    return SILT_OK;
}

/* By way of their entries, so that a key that comes twice fails. */
static silt_status concatenate(spark_call *c) {
    for (size_t i = 0; i < c->count; i++)
        c->args[i] = SPARK_FILL(c->scope, c->type, "map_entries($1)", c->args[i]);
    return SILT_OK;
}

static silt_status pack(spark_call *c, const str *names, const spark_value *values, size_t count) {
    arena *mem = c->scope->mem;
    data_type *type = type_new(mem, TYPE_STRUCT);
    for (size_t i = 0; i < count; i++)
        spark_add_field(mem, type, names[i], spark_without_lengths(mem, values[i].type));
    for (size_t i = 0; i < count; i++)
        if (names[i].len == 0 || memchr(names[i].ptr, 0, names[i].len))
            return spark_refuse(c, "a field that has no name");
    if (fields_by_name(mem, &type->fields).count < count)
        return spark_refuse(c, "two fields of one name");
    spark_become(c, spark_pack(c->scope, type, values));
    return SILT_OK;
}

static silt_status make_struct(spark_call *c) {
    str *names = NEW_ARRAY(c->scope->mem, str, c->count);
    for (size_t i = 0; i < c->count; i++) {
        const spark_node *node = c->nodes[i];
        spark_node_kind kind = node ? node->kind : SPARK_COLUMN;
        if (kind == SPARK_ALIAS || kind == SPARK_FIELD) names[i] = node->text;
        else if (kind == SPARK_COLUMN && node) names[i] = node->path.items[node->path.count - 1];
        else if (kind == SPARK_COLUMN || kind == SPARK_STAR) names[i] = c->names[i];
        else if (kind == SPARK_SUBSCRIPT && node->args.items[1]->kind == SPARK_LITERAL &&
                 node->args.items[1]->type->kind == TYPE_STRING)
            names[i] = node->args.items[1]->text;
        else names[i] = str_format(c->scope->mem, "col%zu", i + 1);
    }
    for (size_t i = 0; str_is(c->name, "()") && i < c->count; i++)
        c->names[i] =
            str_format(c->scope->mem, "%.*s, %.*s", STR_ARG(names[i]), STR_ARG(c->names[i]));
    return pack(c, names, c->args, c->count);
}

static silt_status make_named_struct(spark_call *c) {
    size_t count = c->count / 2;
    str *names = NEW_ARRAY(c->scope->mem, str, count);
    spark_value *values = NEW_ARRAY(c->scope->mem, spark_value, count);
    for (size_t i = 0; i < count; i++) {
        if (c->count % 2 || c->args[2 * i].type->kind != TYPE_STRING || !c->args[2 * i].literal.ptr)
            return spark_refuse(c, "a name that is not written out, or has no value,");
        names[i] = c->args[2 * i].literal;
        values[i] = c->args[(2 * i) + 1];
    }
    return pack(c, names, values, count);
}

/* A subscript is cut to the map's type of key, where element_at would widen that. */
static silt_status cast_key(spark_call *c) {
    return spark_cast_argument(c, 1, c->args[0].type->key);
}

static silt_status take_field(spark_call *c) {
    TRY(spark_field(c->scope, c->at, c->args[1].literal, &c->args[0]));
    spark_become(c, c->args[0]);
    return SILT_OK;
}

static const spark_function rows[] = {
    {"map", "|*+", "-", NULL, make_map, .traits = SPARK_NEVER_NULL},
    {"map_from_arrays", "aa", "-", "map($1, $2)", from_arrays},
    {"map_from_entries", "a", "-",
     "CASE WHEN len(list_filter($1, lambda #x: #x IS NULL)) = 0 THEN map_from_entries($1) END",
     from_entries},
    {"map_concat", "M+", "1", "map_from_entries($|)", concatenate},
    {"[]", "m*", "e", "map_extract_value($1, $2)", cast_key, .shown = "$1[$2]"},
    {"element_at try_element_at", "my", "e", "map_extract_value($1, $2)"},
    {"map_contains_key", "my", "?", "map_contains($1, $2)"},
    {"size cardinality", "m", "i", "CAST(cardinality($1) AS INTEGER)"},
    {"map_keys", "m", "[y", "map_keys($1)"},
    {"map_values", "m", "[e", "map_values($1)"},
    {"map_entries", "m", "-", "map_entries($1)", entries},
    {"struct", "*+", "-", NULL, make_struct, .traits = SPARK_NEVER_NULL},
    {"()", "*+", "-", NULL, make_struct, .shown = "named_struct($*)", .traits = SPARK_NEVER_NULL},
    {"named_struct", "k*+", "-", NULL, make_named_struct, .traits = SPARK_NEVER_NULL},
    {"[]", "*k", "-", NULL, take_field, .shown = "$1.$2"},
};
SPARK_FAMILY(spark_maps, rows);
