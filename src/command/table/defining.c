#include "command/table/defining.h"

#include "base/uri.h"
#include "command/table/borrowers.h"
#include "engine/data_file.h"
#include "protocol/clustering.h"
#include "protocol/feature_drop.h"
#include "protocol/property.h"

#include <inttypes.h>

enum { FILES_TO_LOOK_AT = 1000 };

/* What a writer of ours leaves if it is killed, or has written while it races us to version 0. */
static bool is_leftover(str name) {
    str file = str_skip(name, (size_t)(str_find_last(name, '/') + 1));
    return str_has_prefix(file, STR(".")) || str_has_prefix(file, STR("deletion_vector_")) ||
           str_has_prefix(name, STR("_delta_log/")) || str_has_prefix(name, STR("_change_data/")) ||
           data_file_is_ours(file);
}

/* A file in the table's folder that is someone else's; or absent. */
static silt_status find_stranger(command *c, const session_table *table, str *out,
                                 silt_error *err) {
    store_entries entries = {0};
    store_listing how = {.recursive = true, .limit = FILES_TO_LOOK_AT};
    TRY(store_list(c->files, table->location, &how, c->mem, &entries, err));
    *out = STR_NULL;
    for (size_t i = 0; i < entries.count && !out->ptr; i++) {
        const store_entry *entry = &entries.items[i];
        if (!entry->is_folder && entry->size > 0 && !is_leftover(entry->name)) *out = entry->name;
    }
    return SILT_OK;
}

static silt_status check_folder_is_free(command *c, const session_table *table, silt_error *err) {
    str stranger;
    TRY(find_stranger(c, table, &stranger, err));
    if (!stranger.ptr) return SILT_OK;
    return error_set(err, SILT_EXISTS,
                     "Choose an empty folder. For Parquet files, use CONVERT TO DELTA.",
                     "could not create table \"%.*s\": \"%.*s\" is not empty and is not a Delta "
                     "table (it holds \"%.*s\")",
                     STR_ARG(table->name), STR_ARG(table->location), STR_ARG(stranger));
}

silt_status defining_warn_of_strangers(command *c, const session_table *table, silt_error *err) {
    str stranger;
    TRY(find_stranger(c, table, &stranger, err));
    if (stranger.ptr)
        monitor_warn(c->watch,
                     "\"%.*s\" already holds other files, such as \"%.*s\". Move them out: "
                     "VACUUM deletes whatever the table does not use",
                     STR_ARG(table->location), STR_ARG(stranger));
    return SILT_OK;
}

silt_status defining_open(command *c, const sql_statement *s, session_table *table, bool *skip,
                          silt_error *err) {
    const sql_create_table *create = &s->create;
    TRY(sql_deferred_error(s, err));
    TRY(command_create_table(c, &s->target, create->location, table, err));
    *skip = table->registered && create->if_not_exists;
    if (*skip) return SILT_OK;
    if (table->registered && !create->replace)
        return error_set(err, SILT_EXISTS, "Use CREATE OR REPLACE TABLE, or IF NOT EXISTS.",
                         "table \"%.*s\" already exists", STR_ARG(table->name));
    str location = table->location;
    if (create->location.ptr) TRY(location_parse(c->mem, create->location, &location, err));
    if (table->registered && !str_eq(location, table->location))
        return error_set(err, SILT_INVALID, "Leave LOCATION out, or DROP the table first.",
                         "cannot replace table \"%.*s\" at \"%.*s\": it is at \"%.*s\"",
                         STR_ARG(table->name), STR_ARG(location), STR_ARG(table->location));
    if (!table->registered && !create->create)
        return error_set(err, SILT_NOT_FOUND, "Use CREATE OR REPLACE TABLE.",
                         "cannot replace table \"%.*s\": it does not exist", STR_ARG(table->name));
    bool has_source = create->query.ptr || create->clone != SQL_CLONE_NONE || create->like;
    if (table->snapshot && has_source && !create->replace)
        return error_set(
            err, SILT_EXISTS,
            "Use CREATE OR REPLACE TABLE to replace it, or name only its LOCATION.",
            "could not create table \"%.*s\": a Delta table already exists at \"%.*s\"",
            STR_ARG(table->name), STR_ARG(table->location));
    if (!table->snapshot) TRY(check_folder_is_free(c, table, err));
    return borrowers_expect(c, s, table, err);
}

table_definition defining_start(command *c, const session_table *table) {
    if (!table->snapshot) return definition_new(c->mem);
    return definition_replace(c->mem, snapshot_metadata(table->snapshot),
                              snapshot_protocol(table->snapshot));
}

table_definition defining_start_as(command *c, const session_table *table, const snapshot *source) {
    arena *mem = c->mem;
    const table_metadata *metadata = snapshot_metadata(source);
    table_definition definition = defining_start(c, table);
    table_protocol *protocol = protocol_copy(mem, snapshot_protocol(source));
    protocol_unlist(protocol, FEATURE_CATALOG_MANAGED);
    protocol_merge(mem, protocol, definition.protocol);
    definition.protocol = protocol;
    definition.schema = schema_copy(mem, snapshot_schema(source));
    for (size_t i = 0; i < metadata->configuration.count; i++) {
        str_pair property = metadata->configuration.items[i];
        if (!property_is_internal(property.key))
            property_set_named(mem, definition.metadata, property.key, property.value);
    }
    metadata_keep_column_ids(mem, definition.metadata, metadata);
    return definition;
}

silt_status defining_set_properties(command *c, table_definition *definition,
                                    const str_pairs *properties, silt_error *err) {
    const char *log_key = property_key(PROPERTY_LOG_RETENTION);
    const char *file_key = property_key(PROPERTY_FILE_RETENTION);
    bool sets_retention = false;
    for (size_t i = 0; i < properties->count; i++) {
        str_pair property = properties->items[i];
        if (str_is(property.key, COMMENT_PROPERTY))
            definition->metadata->description = property.value;
        else TRY(definition_set_property(c->mem, definition, property.key, property.value, err));
        sets_retention |=
            str_is_nocase(property.key, log_key) || str_is_nocase(property.key, file_key);
    }
    if (!sets_retention) return SILT_OK;
    int64_t log_ms = 0;
    int64_t file_ms = 0;
    TRY(property_duration(definition->metadata, PROPERTY_LOG_RETENTION, &log_ms, err));
    TRY(property_duration(definition->metadata, PROPERTY_FILE_RETENTION, &file_ms, err));
    if (log_ms < file_ms)
        monitor_warn(c->watch,
                     "%s (%.*s) is shorter than %s (%.*s): a version will leave the history while "
                     "its data files are still kept",
                     log_key, STR_ARG(property_text(definition->metadata, PROPERTY_LOG_RETENTION)),
                     file_key,
                     STR_ARG(property_text(definition->metadata, PROPERTY_FILE_RETENTION)));
    return SILT_OK;
}

static silt_status find_awkward_name(void *context, const field_list *fields, silt_error *err) {
    (void)err;
    for (size_t i = 0; i < fields->count; i++) {
        if (!name_needs_mapping(fields->items[i].name)) continue;
        *(str *)context = fields->items[i].name;
        return SILT_EXISTS;
    }
    return SILT_OK;
}

void defining_allow_names(command *c, const session_table *table, table_definition *definition) {
    str name = STR_NULL;
    bool is_supported = protocol_supports(definition->protocol, FEATURE_COLUMN_MAPPING);
    /* A table that others read already is not moved to a higher protocol unasked. */
    if (property_is_set(definition->metadata, PROPERTY_COLUMN_MAPPING_MODE) ||
        (table->snapshot && !is_supported) ||
        fields_walk(&definition->schema->fields, find_awkward_name, &name, NULL) == SILT_OK)
        return;
    property_set(c->mem, definition->metadata, PROPERTY_COLUMN_MAPPING_MODE, STR("name"));
    if (!is_supported)
        monitor_warn(c->watch,
                     "table \"%.*s\" gets column mapping, which some older readers lack, because "
                     "the column name \"%.*s\" needs it",
                     STR_ARG(table->name), STR_ARG(name));
}

silt_status defining_finish(command *c, const session_table *table, table_definition *definition,
                            silt_error *err) {
    for (size_t i = 0; i < table->required_properties.count; i++) {
        str_pair property = table->required_properties.items[i];
        str given = str_pairs_get(&definition->metadata->configuration, property.key);
        if (given.ptr && !str_eq_nocase(given, property.value))
            monitor_warn(c->watch, "table \"%.*s\" gets %.*s = '%.*s', as its catalog requires",
                         STR_ARG(table->name), STR_ARG(property.key), STR_ARG(property.value));
        property_set_named(c->mem, definition->metadata, property.key, property.value);
    }
    if (definition->schema->partition_columns.count > 0 &&
        protocol_supports(definition->protocol, FEATURE_CLUSTERING))
        return error_set(err, SILT_INVALID, "Drop the table, and create it again.",
                         "a clustered table cannot become a partitioned one");
    return definition_finish(c->mem, definition, err);
}

silt_status defining_cluster(writing *w, const column_list *columns, silt_error *err) {
    if (!protocol_supports(w->target.protocol, FEATURE_CLUSTERING)) return SILT_OK;
    arena *mem = w->command->mem;
    str configuration = clustering_format(mem, columns);
    VEC_PUSH(mem, &w->change.domains,
             (domain_metadata){.domain = STR(CLUSTERING_DOMAIN), .configuration = configuration});
    return writing_cluster_by(w, configuration, err);
}

bool property_is_internal(str key) {
    static const table_property internal[] = {PROPERTY_MAX_COLUMN_ID,
                                              PROPERTY_ROW_ID_COLUMN,
                                              PROPERTY_ROW_COMMIT_VERSION_COLUMN,
                                              PROPERTY_ICT_ENABLEMENT_VERSION,
                                              PROPERTY_ICT_ENABLEMENT_TIMESTAMP,
                                              PROPERTY_CHECKPOINT_PROTECTION_VERSION,
                                              PROPERTY_CATALOG_TABLE_ID};
    for (size_t i = 0; i < COUNT_OF(internal); i++)
        if (str_is_nocase(key, property_key(internal[i]))) return true;
    return false;
}

void metadata_keep_column_ids(arena *mem, table_metadata *metadata, const table_metadata *other) {
    int64_t highest = property_int(other, PROPERTY_MAX_COLUMN_ID);
    if (highest > property_int(metadata, PROPERTY_MAX_COLUMN_ID))
        property_set(mem, metadata, PROPERTY_MAX_COLUMN_ID, str_format(mem, "%" PRId64, highest));
}

void change_set_map(arena *mem, txn_change *change, const char *name, const str_pairs *pairs) {
    strbuf json = {.mem = mem};
    json_quote_pairs(&json, pairs);
    str_pairs_set(mem, &change->parameters, str_from(name), strbuf_str(&json));
}

void change_removal_metrics(arena *mem, txn_change *change) {
    int64_t bytes = 0;
    for (size_t i = 0; i < change->removes.count; i++) bytes += change->removes.items[i].file.size;
    txn_change_metric(mem, change, "numRemovedFiles", (int64_t)change->removes.count);
    txn_change_metric(mem, change, "removedFilesSize", bytes);
}
