#include "engine/write/vectors.h"

#include "engine/write/state.h"
#include "sql/quote.h"

const char *vectors_sql(arena *mem, const schema_field *field) {
    return value_stored(mem, field->type, sql_name(mem, field->name));
}

static data_type *with_encoded_variants(arena *mem, data_type *type) {
    if (!type || !type_contains(type, TYPE_VARIANT)) return type;
    data_type *changed = NEW(mem, data_type);
    *changed = *type;
    changed->key = with_encoded_variants(mem, type->key);
    changed->element = with_encoded_variants(mem, type->element);
    changed->fields = vectors_fields(mem, &type->fields);
    if (type->kind != TYPE_VARIANT) return changed;
    data_type *bytes = type_new(mem, TYPE_BINARY);
    changed->kind = TYPE_STRUCT;
    VEC_PUSH(mem, &changed->fields, (schema_field){.name = STR("metadata"), .type = bytes});
    VEC_PUSH(mem, &changed->fields, (schema_field){.name = STR("value"), .type = bytes});
    return changed;
}

field_list vectors_fields(arena *mem, const field_list *fields) {
    field_list changed = {0};
    for (size_t i = 0; i < fields->count; i++) {
        schema_field field = fields->items[i];
        field.type = with_encoded_variants(mem, field.type);
        VEC_PUSH(mem, &changed, field);
    }
    return changed;
}

static column_vector vector_new(arena *mem, const data_type *type) {
    if (type->kind == TYPE_STRUCT)
        return (column_vector){.children = vectors_new(mem, &type->fields)};
    if (!type_is_nested(type)) return (column_vector){0};
    column_vector *children = NEW_ARRAY(mem, column_vector, 2);
    if (type->kind == TYPE_MAP) children[0] = vector_new(mem, type->key);
    children[type->kind == TYPE_MAP] = vector_new(mem, type->element);
    return (column_vector){.children = children};
}

column_vector *vectors_new(arena *mem, const field_list *fields) {
    column_vector *vectors = NEW_ARRAY(mem, column_vector, fields->count);
    for (size_t i = 0; i < fields->count; i++) vectors[i] = vector_new(mem, fields->items[i].type);
    return vectors;
}

static void point_at(duckdb_vector from, size_t count, const data_type *type, column_vector *out) {
    column_vector *children = (column_vector *)out->children;
    out->count = count;
    out->validity = duckdb_vector_get_validity(from);
    out->values = type->kind == TYPE_STRUCT ? NULL : duckdb_vector_get_data(from);
    for (size_t i = 0; i < type->fields.count; i++)
        point_at(duckdb_struct_vector_get_child(from, i), count, type->fields.items[i].type,
                 &children[i]);
    if (type->kind != TYPE_ARRAY && type->kind != TYPE_MAP) return;
    duckdb_vector elements = duckdb_list_vector_get_child(from);
    count = duckdb_list_vector_get_size(from);
    if (type->kind == TYPE_MAP) {
        point_at(duckdb_struct_vector_get_child(elements, 0), count, type->key, children++);
        elements = duckdb_struct_vector_get_child(elements, 1);
    }
    point_at(elements, count, type->element, children);
}

void vectors_point_at(duckdb_data_chunk chunk, const field_list *fields, column_vector *vectors) {
    for (size_t i = 0; i < fields->count; i++)
        point_at(duckdb_data_chunk_get_vector(chunk, i), duckdb_data_chunk_get_size(chunk),
                 fields->items[i].type, &vectors[i]);
}
