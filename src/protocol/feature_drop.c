#include "protocol/feature_drop.h"

#include "protocol/property.h"

#include <assert.h>

/* Those that Spark can drop. */
static const bool droppable[FEATURE_COUNT] = {
    [FEATURE_CHECK_CONSTRAINTS] = true,
    [FEATURE_COLUMN_MAPPING] = true,
    [FEATURE_DELETION_VECTORS] = true,
    [FEATURE_ROW_TRACKING] = true,
    [FEATURE_DOMAIN_METADATA] = true,
    [FEATURE_V2_CHECKPOINT] = true,
    [FEATURE_VACUUM_PROTOCOL_CHECK] = true,
    [FEATURE_IN_COMMIT_TIMESTAMP] = true,
    [FEATURE_TYPE_WIDENING] = true,
    [FEATURE_CHECKPOINT_PROTECTION] = true,
    [FEATURE_MATERIALIZE_PARTITION_COLUMNS] = true,
    [FEATURE_GEOSPATIAL] = true,
};

static table_protocol lowest_with(arena *mem, table_feature feature) {
    table_protocol protocol = {.min_reader_version = 1, .min_writer_version = 1};
    protocol_add_feature(mem, &protocol, feature);
    return protocol;
}

bool feature_shuts_out_readers(arena *mem, table_feature feature) {
    return lowest_with(mem, feature).min_reader_version > 1;
}

static bool depends_on(arena *mem, table_feature dependent, table_feature feature) {
    if (dependent == feature || feature_is_legacy(dependent)) return false;
    table_protocol needed = lowest_with(mem, dependent);
    return protocol_supports(&needed, feature);
}

silt_status feature_check_droppable(arena *mem, const table_protocol *protocol, str name,
                                    bool truncates_history, table_feature *out, silt_error *err) {
    const char *listed = "DESCRIBE DETAIL lists its features, under tableFeatures.";
    if (str_has_prefix_nocase(name, STR("delta.")))
        return error_set(err, SILT_INVALID, listed, "that is a property, not a feature");
    if (!feature_from_name(name, out) || !protocol_supports(protocol, *out))
        return error_set(err, SILT_INVALID, listed, "the table has no such feature");
    if (!droppable[*out])
        return error_set(err, SILT_UNSUPPORTED, "Copy the table with CREATE TABLE ... AS.",
                         "a table cannot lose this feature");
    bool is_protection = *out == FEATURE_CHECKPOINT_PROTECTION;
    if (is_protection && !truncates_history)
        return error_set(err, SILT_INVALID, "Add TRUNCATE HISTORY.",
                         "it can go only with the history that it protects");
    if (truncates_history && !is_protection && !feature_shuts_out_readers(mem, *out))
        return error_set(err, SILT_INVALID, "Leave out TRUNCATE HISTORY.",
                         "it binds only writers, so the history can stay");
    for (table_feature other = 0; other < FEATURE_COUNT; other++)
        if (protocol_supports(protocol, other) && depends_on(mem, other, *out))
            return error_set(err, SILT_INVALID, droppable[other] ? "Drop that one first." : NULL,
                             "the feature %s depends on it", feature_name(other));
    return SILT_OK;
}

bool feature_is_gone_from(arena *mem, const table_metadata *metadata, const table_schema *schema,
                          table_feature feature) {
    switch (feature) {
    case FEATURE_MATERIALIZE_PARTITION_COLUMNS: return true;
    case FEATURE_GEOSPATIAL:
        return !type_find_lacking(&(data_type){.kind = TYPE_STRUCT, .fields = schema->fields});
    case FEATURE_CHECK_CONSTRAINTS: return property_constraints(mem, metadata).count == 0;
    case FEATURE_CHECKPOINT_PROTECTION:
        return !property_is_set(metadata, PROPERTY_CHECKPOINT_PROTECTION_VERSION);
    case FEATURE_COLUMN_MAPPING:
        if (schema_has_metadata(schema, FIELD_PHYSICAL_NAME) ||
            schema_has_metadata(schema, FIELD_ID))
            return false;
        break;
    case FEATURE_TYPE_WIDENING:
        if (schema_has_metadata(schema, FIELD_TYPE_CHANGES)) return false;
        break;
    case FEATURE_ROW_TRACKING:
        if (!property_bool(metadata, PROPERTY_ROW_TRACKING_SUSPENDED)) return false;
        break;
    case FEATURE_IN_COMMIT_TIMESTAMP:
        if (property_is_set(metadata, PROPERTY_ICT_ENABLEMENT_VERSION) ||
            property_is_set(metadata, PROPERTY_ICT_ENABLEMENT_TIMESTAMP))
            return false;
        break;
    default: break;
    }
    return !feature_is_requested(metadata, feature);
}

bool action_needs_feature(const action *entry, table_feature feature) {
    bool of_vectors = feature == FEATURE_DELETION_VECTORS;
    if (entry->kind == ACTION_ADD) return of_vectors && entry->add.deletion_vector;
    if (entry->kind == ACTION_REMOVE) return of_vectors && entry->remove.file.deletion_vector;
    if (entry->kind != ACTION_METADATA) return false;
    str schema = entry->metadata.schema_string;
    if (feature == FEATURE_GEOSPATIAL)
        return str_find(schema, STR("\"geometry(")) >= 0 ||
               str_find(schema, STR("\"geography(")) >= 0;
    if (feature != FEATURE_TYPE_WIDENING) return feature_is_requested(&entry->metadata, feature);
    return str_find(schema, STR("\"" FIELD_TYPE_CHANGES "\"")) >= 0;
}

static void remove_name(str_list *names, table_feature unwanted) {
    size_t kept = 0;
    for (size_t i = 0; i < names->count; i++) {
        table_feature feature = FEATURE_COUNT;
        if (!feature_from_name(names->items[i], &feature) || feature != unwanted)
            names->items[kept++] = names->items[i];
    }
    names->count = kept;
}

void protocol_unlist(table_protocol *protocol, table_feature feature) {
    remove_name(&protocol->reader_features, feature);
    remove_name(&protocol->writer_features, feature);
}

table_protocol *protocol_without(arena *mem, const table_protocol *protocol, table_feature feature,
                                 bool protects) {
    table_protocol listed = {.min_reader_version = 1,
                             .min_writer_version = WRITER_WITH_FEATURES,
                             .writer_features = protocol_feature_names(mem, protocol)};
    protocol_unlist(&listed, feature);
    if (protects) protocol_add_feature(mem, &listed, FEATURE_CHECKPOINT_PROTECTION);

    table_protocol legacy = {.min_reader_version = 1, .min_writer_version = 1};
    bool all_legacy = true;
    for (size_t i = 0; i < listed.writer_features.count; i++) {
        str name = listed.writer_features.items[i];
        table_feature kept = FEATURE_COUNT;
        bool is_known = feature_from_name(name, &kept);
        assert(is_known); /* or the table could not be written */
        all_legacy &= feature_is_legacy(kept);
        if (feature_is_legacy(kept)) protocol_add_feature(mem, &legacy, kept);
        int32_t reader = lowest_with(mem, kept).min_reader_version;
        if (reader > 1) VEC_PUSH(mem, &listed.reader_features, name);
        if (reader > listed.min_reader_version) listed.min_reader_version = reader;
    }
    if (listed.min_reader_version < READER_WITH_FEATURES) listed.reader_features = (str_list){0};
    /* An old version will do only if it implies no feature beyond those that are left. */
    bool fits_legacy =
        all_legacy && protocol_feature_names(mem, &legacy).count == listed.writer_features.count;
    return protocol_copy(mem, fits_legacy ? &legacy : &listed);
}

void metadata_forget_feature(arena *mem, table_metadata *metadata, table_feature feature) {
    static const table_property of_row_tracking[] = {
        PROPERTY_ROW_TRACKING, PROPERTY_ROW_TRACKING_SUSPENDED, PROPERTY_ROW_ID_COLUMN,
        PROPERTY_ROW_COMMIT_VERSION_COLUMN};
    for (size_t i = 0; feature == FEATURE_ROW_TRACKING && i < COUNT_OF(of_row_tracking); i++)
        property_set(mem, metadata, of_row_tracking[i], STR_NULL);
    if (feature == FEATURE_MATERIALIZE_PARTITION_COLUMNS)
        property_set(mem, metadata, PROPERTY_MATERIALIZE_PARTITION_COLUMNS, STR_NULL);
}
