/* metadata.c: from a table's metadata to the schema that readers and writers work with. */
#include "base/bounds.h"
#include "base/map.h"
#include "protocol/feature.h"
#include "protocol/property.h"

typedef struct {
    arena *mem;
    column_mapping mapping;
} resolver;

table_metadata *metadata_copy(arena *mem, const table_metadata *metadata) {
    table_metadata *copy = NEW(mem, table_metadata);
    *copy = (table_metadata){
        .id = str_copy(mem, metadata->id),
        .name = str_copy(mem, metadata->name),
        .description = str_copy(mem, metadata->description),
        .format_options = str_pairs_copy(mem, &metadata->format_options),
        .schema_string = str_copy(mem, metadata->schema_string),
        .partition_columns = names_copy(mem, &metadata->partition_columns),
        .configuration = str_pairs_copy(mem, &metadata->configuration),
        .created_time = metadata->created_time,
        .unknown = str_copy(mem, metadata->unknown),
    };
    return copy;
}

silt_status metadata_column_mapping(const table_metadata *metadata, column_mapping *out,
                                    silt_error *err) {
    str mode = property_text(metadata, PROPERTY_COLUMN_MAPPING_MODE);
    if (str_is_nocase(mode, "none")) *out = MAPPING_NONE;
    else if (str_is_nocase(mode, "name")) *out = MAPPING_NAME;
    else if (str_is_nocase(mode, "id")) *out = MAPPING_ID;
    else
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "silt does not support the column mapping mode \"%.*s\"", STR_ARG(mode));
    return SILT_OK;
}

static silt_status resolve_physical(const resolver *r, schema_field *field, silt_error *err) {
    field->physical_name = field->name;
    if (r->mapping == MAPPING_NONE) return SILT_OK;
    int64_t id = 0;
    bool has_id = field_get_int(field, FIELD_ID, &id) && id >= 0 && id <= INT32_MAX;
    field->id = has_id ? (int32_t)id : 0;
    field->physical_name = field_get_text(r->mem, field, FIELD_PHYSICAL_NAME);
    if (field->physical_name.ptr && (has_id || r->mapping == MAPPING_NAME)) return SILT_OK;
    return error_set(err, SILT_CORRUPT, NULL, "the table maps its columns, but \"%.*s\" has no %s",
                     STR_ARG(field->name), field->physical_name.ptr ? "id" : "physical name");
}

/* Early writers took any decimal that holds the integer, where the protocol now asks for more. */
static bool is_early_widening(const data_type *from, const data_type *to) {
    static const int digits[] = {
        [TYPE_BYTE] = 3, [TYPE_SHORT] = 5, [TYPE_INTEGER] = 10, [TYPE_LONG] = 19};
    return from->kind >= TYPE_BYTE && from->kind <= TYPE_LONG && to->kind == TYPE_DECIMAL &&
           to->precision - to->scale >= digits[from->kind];
}

static silt_status check_type_changes(arena *mem, const schema_field *field, silt_error *err) {
    str text = str_pairs_get(&field->metadata, STR(FIELD_TYPE_CHANGES));
    if (!text.ptr || type_find_lacking(field->type)) return SILT_OK;
    yyjson_val *changes;
    TRY(json_parse(mem, text, 0, &changes, err));
    yyjson_arr_iter items = yyjson_arr_iter_with(changes);
    for (yyjson_val *change; (change = yyjson_arr_iter_next(&items));) {
        str old_name = json_get_str(change, "fromType"), new_name = json_get_str(change, "toType");
        data_type from, to;
        if (type_from_log_name(old_name, &from) && type_from_log_name(new_name, &to) &&
            (from.kind == TYPE_VOID || type_equal(&from, &to) || type_can_widen(&from, &to) ||
             is_early_widening(&from, &to)))
            continue;
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "column \"%.*s\" was changed from %.*s to %.*s, which typeWidening does "
                         "not allow",
                         STR_ARG(field->name), STR_ARG(old_name), STR_ARG(new_name));
    }
    return SILT_OK;
}

static silt_status resolve_fields(void *context, const field_list *fields, silt_error *err) {
    const resolver *r = context;
    map by_physical_name = {.mem = r->mem};
    for (size_t i = 0; i < fields->count; i++) {
        schema_field *field = &fields->items[i];
        TRY(resolve_physical(r, field, err));
        TRY(check_type_changes(r->mem, field, err));
        if (map_get(&by_physical_name, field->physical_name))
            return error_set(err, SILT_CORRUPT, NULL, "two columns are stored as \"%.*s\"",
                             STR_ARG(field->physical_name));
        map_put(&by_physical_name, field->physical_name, field);
    }
    return SILT_OK;
}

/* SQL and statistics repeat a struct's name for each field in it. */
static size_t path_bytes(const data_type *type, size_t above) {
    size_t total = type->key ? path_bytes(type->key, above) : 0;
    if (type->element) total += path_bytes(type->element, above);
    for (size_t i = 0; i < type->fields.count; i++) {
        const schema_field *field = &type->fields.items[i];
        size_t name = field->name.len, stored = field->physical_name.len;
        size_t path = above + (name > stored ? name : stored);
        total += path + path_bytes(field->type, path);
    }
    return total;
}

static silt_status mark_partitions(arena *mem, const str_list *names, table_schema *schema,
                                   silt_error *err) {
    map by_name = names->count ? fields_by_name(mem, &schema->fields) : (map){.mem = mem};
    for (size_t i = 0; i < names->count; i++) {
        schema_field *field = map_get(&by_name, str_lower(mem, names->items[i]));
        const char *fault = NULL;
        if (!field) fault = "is not a column of the table";
        else if (field->is_partition) fault = "is named twice";
        else if (type_is_nested(field->type) || field->type->kind == TYPE_VARIANT)
            fault = "does not have a primitive type";
        if (fault)
            return error_set(err, SILT_CORRUPT, NULL, "partition column \"%.*s\" %s",
                             STR_ARG(names->items[i]), fault);
        field->is_partition = true;
        VEC_PUSH(mem, &schema->partition_columns, field->name);
    }
    return SILT_OK;
}

silt_status schema_from_metadata(arena *mem, const table_metadata *metadata,
                                 const table_protocol *protocol, table_schema **out,
                                 silt_error *err) {
    /* Spark can create a table before it knows the columns. */
    table_schema *schema = NEW(mem, table_schema);
    if (metadata->schema_string.len) TRY(schema_parse(mem, metadata->schema_string, &schema, err));
    if (protocol_supports(protocol, FEATURE_COLUMN_MAPPING))
        TRY(metadata_column_mapping(metadata, &schema->mapping, err));
    resolver r = {mem, schema->mapping};
    TRY(fields_walk(&schema->fields, resolve_fields, &r, err));
    if (path_bytes(&(data_type){.fields = schema->fields}, 0) > LIMIT_COLUMN_PATH_BYTES)
        return error_set(err, SILT_LIMIT, NULL,
                         "the full names of the table's fields are longer than the limit of %zu MB",
                         LIMIT_COLUMN_PATH_BYTES >> 20);
    TRY(mark_partitions(mem, &metadata->partition_columns, schema, err));
    *out = schema;
    return SILT_OK;
}
