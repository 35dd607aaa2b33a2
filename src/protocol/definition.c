#include "protocol/definition.h"

#include "base/clock.h"
#include "base/random.h"
#include "protocol/definition_schema.h"
#include "protocol/property.h"
#include "protocol/stats.h"

table_definition definition_new(arena *mem) {
    table_definition definition = {.metadata = NEW(mem, table_metadata),
                                   .protocol = NEW(mem, table_protocol),
                                   .schema = NEW(mem, table_schema),
                                   .is_first = true};
    definition.metadata->id = uuid_new(mem);
    definition.metadata->created_time = clock_now_ms();
    *definition.protocol = (table_protocol){.min_reader_version = 1, .min_writer_version = 2};
    return definition;
}

static void carry_over(arena *mem, const table_metadata *from, const table_property *properties,
                       size_t count, table_metadata *to) {
    for (size_t i = 0; i < count; i++)
        if (property_is_set(from, properties[i]))
            property_set(mem, to, properties[i], str_copy(mem, property_text(from, properties[i])));
}

table_definition definition_replace(arena *mem, const table_metadata *metadata,
                                    const table_protocol *protocol) {
    /* These describe the table's history, which a REPLACE continues. */
    static const table_property of_history[] = {
        PROPERTY_MAX_COLUMN_ID, PROPERTY_IN_COMMIT_TIMESTAMPS, PROPERTY_ICT_ENABLEMENT_VERSION,
        PROPERTY_ICT_ENABLEMENT_TIMESTAMP, PROPERTY_CHECKPOINT_PROTECTION_VERSION};
    static const table_property of_catalog[] = {
        PROPERTY_CATALOG_TABLE_ID, PROPERTY_CHECKPOINT_POLICY, PROPERTY_DELETION_VECTORS,
        PROPERTY_STATS_AS_JSON, PROPERTY_STATS_AS_STRUCT};
    table_definition definition = definition_new(mem);
    definition.is_first = false;
    definition.metadata->id = str_copy(mem, metadata->id);
    definition.protocol = protocol_copy(mem, protocol);
    carry_over(mem, metadata, of_history, COUNT_OF(of_history), definition.metadata);
    if (protocol_supports(protocol, FEATURE_CATALOG_MANAGED))
        carry_over(mem, metadata, of_catalog, COUNT_OF(of_catalog), definition.metadata);
    return definition;
}

table_definition definition_edit(arena *mem, const table_metadata *metadata,
                                 const table_protocol *protocol, const table_schema *schema) {
    return (table_definition){metadata_copy(mem, metadata),
                              protocol_copy(mem, protocol),
                              schema_copy(mem, schema),
                              metadata,
                              schema,
                              false};
}

silt_status definition_set_property(arena *mem, table_definition *definition, str key, str value,
                                    silt_error *err) {
    str_pair property = {key, value};
    TRY(property_check(&property, err));
    if (definition->previous && str_has_prefix_nocase(key, STR(PROPERTY_CONSTRAINT_PREFIX)))
        return error_set(err, SILT_INVALID, "Use ALTER TABLE ... ADD CONSTRAINT name CHECK (...).",
                         "a constraint set as a property would not be checked against the rows");
    property_set_named(mem, definition->metadata, str_copy(mem, property.key),
                       str_copy(mem, property.value));
    return SILT_OK;
}

static silt_status stop_at_not_null(void *context, const field_list *fields, silt_error *err) {
    (void)context, (void)err;
    for (size_t i = 0; i < fields->count; i++)
        if (!fields->items[i].nullable) return SILT_EXISTS;
    return SILT_OK;
}

static bool is_used(arena *mem, const table_definition *definition, table_feature feature) {
    const table_schema *schema = definition->schema;
    const data_type row = {.kind = TYPE_STRUCT, .fields = schema->fields};
    switch (feature) {
    case FEATURE_INVARIANTS:
        return schema_has_metadata(schema, FIELD_INVARIANTS) ||
               fields_walk(&schema->fields, stop_at_not_null, NULL, NULL) == SILT_EXISTS;
    case FEATURE_CHECK_CONSTRAINTS:
        return property_constraints(mem, definition->metadata).count > 0;
    case FEATURE_GENERATED_COLUMNS: return schema_has_metadata(schema, FIELD_GENERATED);
    case FEATURE_IDENTITY_COLUMNS: return schema_has_metadata(schema, FIELD_IDENTITY_START);
    case FEATURE_COLUMN_DEFAULTS: return schema_has_metadata(schema, FIELD_DEFAULT);
    case FEATURE_TYPE_WIDENING: return schema_has_metadata(schema, FIELD_TYPE_CHANGES);
    case FEATURE_TIMESTAMP_NTZ: return type_contains(&row, TYPE_TIMESTAMP_NTZ);
    case FEATURE_VARIANT: return type_contains(&row, TYPE_VARIANT);
    case FEATURE_MATERIALIZE_PARTITION_COLUMNS:
        return property_bool(definition->metadata, PROPERTY_MATERIALIZE_PARTITION_COLUMNS);
    default: return false;
    }
}

/* delta.feature.* asks for protocol, and is not itself stored. */
static void take_feature_properties(table_metadata *metadata, bool needed[FEATURE_COUNT]) {
    const str prefix = STR(PROPERTY_FEATURE_PREFIX);
    str_pairs *properties = &metadata->configuration;
    size_t kept = 0;
    for (size_t i = 0; i < properties->count; i++) {
        str key = properties->items[i].key;
        table_feature feature;
        if (str_has_prefix_nocase(key, prefix) &&
            feature_from_name(str_skip(key, prefix.len), &feature))
            needed[feature] = true;
        else properties->items[kept++] = properties->items[i];
    }
    properties->count = kept;
}

static void raise_protocol(arena *mem, table_definition *definition) {
    table_metadata *metadata = definition->metadata;
    table_protocol asked = {
        .min_reader_version = (int32_t)property_int(metadata, PROPERTY_MIN_READER_VERSION),
        .min_writer_version = (int32_t)property_int(metadata, PROPERTY_MIN_WRITER_VERSION)};
    property_set(mem, metadata, PROPERTY_MIN_READER_VERSION, STR_NULL);
    property_set(mem, metadata, PROPERTY_MIN_WRITER_VERSION, STR_NULL);
    /* The one default that silt has is writer version 2. */
    if (property_bool(metadata, PROPERTY_IGNORE_PROTOCOL_DEFAULTS) && definition->is_first &&
        definition->protocol->min_writer_version == 2)
        definition->protocol->min_writer_version = 1;
    property_set(mem, metadata, PROPERTY_IGNORE_PROTOCOL_DEFAULTS, STR_NULL);
    protocol_merge(mem, definition->protocol, &asked);

    bool needed[FEATURE_COUNT] = {false};
    take_feature_properties(metadata, needed);
    for (table_feature feature = 0; feature < FEATURE_COUNT; feature++)
        needed[feature] |=
            feature_is_requested(metadata, feature) || is_used(mem, definition, feature);
    /* Listed features first: a legacy version raised before them would add all that it implies. */
    for (int legacy = 0; legacy <= 1; legacy++)
        for (table_feature feature = 0; feature < FEATURE_COUNT; feature++)
            if (needed[feature] && feature_is_legacy(feature) == legacy)
                protocol_add_feature(mem, definition->protocol, feature);
}

static void name_hidden_column(arena *mem, table_metadata *metadata, table_property property,
                               const char *prefix) {
    if (!property_is_set(metadata, property))
        property_set(mem, metadata, property, str_format(mem, "%s%s", prefix, uuid_new(mem).ptr));
}

static silt_status complete_properties(arena *mem, table_definition *definition, silt_error *err) {
    table_metadata *metadata = definition->metadata;
    if (protocol_supports(definition->protocol, FEATURE_ROW_TRACKING)) {
        name_hidden_column(mem, metadata, PROPERTY_ROW_ID_COLUMN, "_row-id-col-");
        name_hidden_column(mem, metadata, PROPERTY_ROW_COMMIT_VERSION_COLUMN,
                           "_row-commit-version-col-");
    }
    if (property_bool(metadata, PROPERTY_ROW_TRACKING) &&
        property_bool(metadata, PROPERTY_ROW_TRACKING_SUSPENDED))
        return error_set(err, SILT_INVALID, NULL, "row tracking cannot be enabled while suspended");
    if (!protocol_supports(definition->protocol, FEATURE_CATALOG_MANAGED)) return SILT_OK;
    if (!property_is_set(metadata, PROPERTY_IN_COMMIT_TIMESTAMPS))
        property_set(mem, metadata, PROPERTY_IN_COMMIT_TIMESTAMPS, STR("true"));
    if (property_bool(metadata, PROPERTY_IN_COMMIT_TIMESTAMPS)) return SILT_OK;
    return error_set(err, SILT_INVALID, NULL, "a catalog-managed table needs %s to be true",
                     property_key(PROPERTY_IN_COMMIT_TIMESTAMPS));
}

static silt_status check_listed_columns(arena *mem, const table_definition *definition,
                                        table_property property, silt_error *err) {
    const char *key = property_key(property);
    str text = property_text(definition->metadata, property);
    if (definition->previous && str_eq(text, property_text(definition->previous, property)))
        return SILT_OK;
    column_paths paths;
    if (!column_paths_parse(mem, text, &paths))
        return error_set(err, SILT_INVALID, NULL, "%s is not a list of column names", key);
    for (size_t i = 0; i < paths.count; i++) {
        const str_list *path = &paths.items[i];
        column_ref column;
        bool exists =
            schema_find_column(mem, definition->schema, path->items, path->count, &column);
        if (!exists || column.is_partition)
            return error_set(err, SILT_INVALID, NULL, "%s names \"%s\", which is %s", key,
                             str_join(mem, path->items, path->count, ".").ptr,
                             exists ? "a partition column" : "not a column of the table");
    }
    return SILT_OK;
}

/* Reads back what will be committed, so the schema is the one that every later reader derives. */
static silt_status store_schema(arena *mem, table_definition *definition, silt_error *err) {
    table_metadata *metadata = definition->metadata;
    metadata->schema_string = schema_to_json(mem, definition->schema);
    metadata->partition_columns = definition->schema->partition_columns;
    table_schema *stored;
    silt_status status = schema_from_metadata(mem, metadata, definition->protocol, &stored, err);
    if (status != SILT_OK) return status == SILT_CORRUPT ? SILT_INVALID : status;
    if (stored->fields.count > 0 && stored->partition_columns.count == stored->fields.count)
        return error_set(err, SILT_INVALID, NULL,
                         "a table cannot be partitioned by all its columns");
    *definition->schema = *stored;
    metadata->partition_columns = names_copy(mem, &stored->partition_columns);
    return SILT_OK;
}

silt_status definition_finish(arena *mem, table_definition *definition, silt_error *err) {
    TRY(metadata_column_mapping(definition->metadata, &definition->schema->mapping, err));
    TRY(definition_check_columns(mem, definition, err));
    TRY(definition_record_changes(mem, definition, err));
    TRY(definition_map_columns(mem, definition, err));
    raise_protocol(mem, definition);
    TRY(complete_properties(mem, definition, err));
    TRY(store_schema(mem, definition, err));
    TRY(check_listed_columns(mem, definition, PROPERTY_BLOOM_FILTER_COLUMNS, err));
    TRY(check_listed_columns(mem, definition, PROPERTY_STATS_COLUMNS, err));
    return protocol_check_writable(definition->protocol, definition->metadata, err);
}
