/* schema.c: fields, their metadata, and finding columns. */
#include "protocol/schema.h"

#include "base/json.h"

#include <inttypes.h>

schema_field *fields_find(const field_list *fields, str name) {
    for (size_t i = 0; i < fields->count; i++)
        if (str_eq_nocase(fields->items[i].name, name)) return &fields->items[i];
    return NULL;
}

static str field_get_json(const schema_field *field, const char *key) {
    return str_pairs_get(&field->metadata, str_from(key));
}

bool field_has(const schema_field *field, const char *key) {
    return field_get_json(field, key).ptr != NULL;
}

str field_get_text(arena *mem, const schema_field *field, const char *key) {
    str json = field_get_json(field, key);
    yyjson_val *value;
    silt_error ignored;
    if (!json.ptr || json_parse(mem, json, 0, &value, &ignored) != SILT_OK) return STR_NULL;
    return json_str(value);
}

bool field_get_int(const schema_field *field, const char *key, int64_t *out) {
    str json = field_get_json(field, key);
    return json.ptr && str_to_int64(json, out);
}

bool field_get_bool(const schema_field *field, const char *key) {
    return str_is(field_get_json(field, key), "true");
}

void field_set_text(arena *mem, schema_field *field, const char *key, str text) {
    if (!text.ptr) {
        str_pairs_remove(&field->metadata, str_from(key));
        return;
    }
    strbuf json = {.mem = mem};
    json_quote(&json, text);
    str_pairs_set(mem, &field->metadata, str_from(key), strbuf_str(&json));
}

void field_set_int(arena *mem, schema_field *field, const char *key, int64_t value) {
    str_pairs_set(mem, &field->metadata, str_from(key), str_format(mem, "%" PRId64, value));
}

void field_set_bool(arena *mem, schema_field *field, const char *key, bool value) {
    str_pairs_set(mem, &field->metadata, str_from(key), value ? STR("true") : STR("false"));
}

silt_status field_invariant(arena *mem, const schema_field *field, str *out, silt_error *err) {
    *out = STR_NULL;
    if (!field_has(field, FIELD_INVARIANTS)) return SILT_OK;
    str text = field_get_text(mem, field, FIELD_INVARIANTS);
    yyjson_val *rule;
    if (text.ptr && json_parse(mem, text, 0, &rule, err) == SILT_OK)
        *out = json_get_str(yyjson_obj_get(rule, "expression"), "expression");
    if (out->ptr) return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED, NULL,
                     "the invariant of column \"%.*s\" is not a SQL expression",
                     STR_ARG(field->name));
}

table_schema *schema_copy(arena *mem, const table_schema *schema) {
    table_schema *copy = NEW(mem, table_schema);
    copy->mapping = schema->mapping;
    for (size_t i = 0; i < schema->fields.count; i++)
        VEC_PUSH(mem, &copy->fields, field_copy(mem, &schema->fields.items[i]));
    copy->partition_columns = names_copy(mem, &schema->partition_columns);
    return copy;
}

bool name_needs_mapping(str name) {
    for (size_t i = 0; i < name.len; i++)
        if (strchr(" ,;{}()\n\t=", name.ptr[i])) return true;
    return false;
}

str_list names_copy(arena *mem, const str_list *names) {
    str_list copy = {0};
    for (size_t i = 0; i < names->count; i++) VEC_PUSH(mem, &copy, str_copy(mem, names->items[i]));
    return copy;
}

static silt_status walk_type(const data_type *type, fields_visitor visit, void *context,
                             silt_error *err) {
    if (type->kind == TYPE_STRUCT) return fields_walk(&type->fields, visit, context, err);
    if (type->key) TRY(walk_type(type->key, visit, context, err));
    return type->element ? walk_type(type->element, visit, context, err) : SILT_OK;
}

silt_status fields_walk(const field_list *fields, fields_visitor visit, void *context,
                        silt_error *err) {
    TRY(visit(context, fields, err));
    for (size_t i = 0; i < fields->count; i++)
        TRY(walk_type(fields->items[i].type, visit, context, err));
    return SILT_OK;
}

static silt_status stop_at_key(void *context, const field_list *fields, silt_error *err) {
    (void)err;
    const char *const *key = context;
    for (size_t i = 0; i < fields->count; i++)
        if (field_has(&fields->items[i], *key)) return SILT_EXISTS;
    return SILT_OK;
}

bool schema_has_metadata(const table_schema *schema, const char *key) {
    return fields_walk(&schema->fields, stop_at_key, (void *)&key, NULL) == SILT_EXISTS;
}

static const str *path_append(arena *mem, const str *path, size_t depth, str name) {
    str *longer = NEW_ARRAY(mem, str, depth + 1);
    for (size_t i = 0; i < depth; i++) longer[i] = path[i];
    longer[depth] = name;
    return longer;
}

static column_ref column_child(arena *mem, const column_ref *parent, const schema_field *field) {
    str physical_name = field->physical_name.ptr ? field->physical_name : field->name;
    return (column_ref){
        .names = path_append(mem, parent->names, parent->depth, field->name),
        .physical_names = path_append(mem, parent->physical_names, parent->depth, physical_name),
        .depth = parent->depth + 1,
        .type = field->type,
        .is_partition = field->is_partition,
        .was_widened = field_has(field, FIELD_TYPE_CHANGES),
    };
}

bool schema_find_column(arena *mem, const table_schema *schema, const str *names, size_t depth,
                        column_ref *out) {
    column_ref column = {0};
    const field_list *fields = &schema->fields;
    for (size_t i = 0; i < depth; i++) {
        const schema_field *field = fields_find(fields, names[i]);
        if (!field) return false;
        column = column_child(mem, &column, field);
        fields = &field->type->fields;
    }
    *out = column;
    return depth > 0;
}

static void collect_leaves(arena *mem, const column_ref *parent, const field_list *fields,
                           column_list *out) {
    for (size_t i = 0; i < fields->count; i++) {
        column_ref column = column_child(mem, parent, &fields->items[i]);
        if (column.type->kind == TYPE_STRUCT)
            collect_leaves(mem, &column, &column.type->fields, out);
        else VEC_PUSH(mem, out, column);
    }
}

column_list schema_leaves(arena *mem, const table_schema *schema) {
    column_list leaves = {0};
    collect_leaves(mem, &(column_ref){0}, &schema->fields, &leaves);
    return leaves;
}

static const str *path_copy(arena *mem, const str *path, size_t depth) {
    str *copy = NEW_ARRAY(mem, str, depth);
    for (size_t i = 0; i < depth; i++) copy[i] = str_copy(mem, path[i]);
    return copy;
}

column_ref column_copy(arena *mem, const column_ref *column) {
    column_ref copy = *column;
    copy.names = path_copy(mem, column->names, column->depth);
    copy.physical_names = path_copy(mem, column->physical_names, column->depth);
    copy.type = type_copy(mem, column->type);
    return copy;
}

map fields_by_name(arena *mem, const field_list *fields) {
    map by_name = {.mem = mem};
    for (size_t i = 0; i < fields->count; i++)
        map_put(&by_name, str_lower(mem, fields->items[i].name), &fields->items[i]);
    return by_name;
}
