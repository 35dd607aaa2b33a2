/* DROP FEATURE: taking each feature out of use. It is switched off first, so that a writer which
 * began before conflicts with that commit, and one which begins later leaves the feature alone. */
#include "command/table/drop_feature.h"
#include "command/upkeep/stored_fields.h"

#include "base/parallel.h"
#include "base/uri.h"
#include "command/commands.h"
#include "engine/data_file.h"
#include "engine/scan.h"
#include "log/retention/feature_traces.h"
#include "parquet/reader.h"
#include "protocol/feature_drop.h"
#include "protocol/partition.h"
#include "protocol/property.h"

typedef silt_status cleanup_step(feature_drop *d, silt_error *err);

silt_status drop_commit(feature_drop *d, const txn_change *change, silt_error *err) {
    TRY(txn_stage(d->table.txn, change, err));
    return session_commit_now(d->c->session, &d->table, err);
}

silt_status drop_check(feature_drop *d, silt_error *err) {
    const sql_alter_table *asked = &d->statement->alter;
    return feature_check_droppable(d->c->mem, snapshot_protocol(d->table.snapshot), asked->feature,
                                   asked->truncate_history, &d->feature, err);
}

static bool definition_is_clean(const feature_drop *d) {
    const snapshot *snap = d->table.snapshot;
    return feature_is_gone_from(d->c->mem, snapshot_metadata(snap), snapshot_schema(snap),
                                d->feature);
}

static bool has_row_ids(const add_file *file) {
    return file->has_base_row_id || file->has_default_row_commit_version;
}

silt_status drop_is_clean(const feature_drop *d, bool *out, silt_error *err) {
    size_t domains = 0;
    if (d->feature == FEATURE_DOMAIN_METADATA) snapshot_domains(d->table.snapshot, &domains);
    *out = domains == 0 && definition_is_clean(d);
    if (d->feature != FEATURE_DELETION_VECTORS && d->feature != FEATURE_ROW_TRACKING)
        return SILT_OK;
    const file_list *files;
    TRY(snapshot_files(d->table.snapshot, &files, err));
    arena *scratch = arena_new();
    for (size_t i = 0; *out && i < file_list_count(files); i++) {
        add_file file = file_list_get(files, i, scratch);
        *out = d->feature == FEATURE_ROW_TRACKING ? !has_row_ids(&file) : !file.deletion_vector;
        arena_reset(scratch);
    }
    arena_free(scratch);
    return SILT_OK;
}

/* Switches. */

static str_pair setting(table_property property, const char *value) {
    return (str_pair){str_from(property_key(property)), str_from(value)};
}

/* Sets or unsets properties, unless they are so already. */
static silt_status change_properties(feature_drop *d, str_pair *wanted, size_t count,
                                     silt_error *err) {
    arena *mem = d->c->mem;
    const table_metadata *before = snapshot_metadata(d->table.snapshot);
    table_metadata *metadata = metadata_copy(mem, before);
    str_list keys = {0};
    for (size_t i = 0; i < count; i++) {
        property_set_named(mem, metadata, wanted[i].key, wanted[i].value);
        if (metadata->configuration.count != before->configuration.count ||
            !str_eq(str_pairs_get(&before->configuration, wanted[i].key), wanted[i].value))
            VEC_PUSH(mem, &keys, wanted[i].key);
    }
    if (keys.count == 0) return SILT_OK;
    txn_change change = {.metadata = metadata};
    if (wanted[0].value.ptr) {
        change.operation = "SET TBLPROPERTIES";
        change_set_map(mem, &change, "properties", &(str_pairs){wanted, count, count});
    } else {
        change.operation = "UNSET TBLPROPERTIES";
        txn_change_list(mem, &change, "properties", keys.items, keys.count);
        str_pairs_set(mem, &change.parameters, STR("ifExists"), STR("true"));
    }
    return drop_commit(d, &change, err);
}

static silt_status change_property(feature_drop *d, table_property property, const char *value,
                                   silt_error *err) {
    str_pair wanted = setting(property, value);
    return change_properties(d, &wanted, 1, err);
}

static silt_status refuse_constraints(feature_drop *d, silt_error *err) {
    str_pairs constraints = property_constraints(d->c->mem, snapshot_metadata(d->table.snapshot));
    if (constraints.count == 0) return SILT_OK;
    return error_set(err, SILT_INVALID, "Drop each with ALTER TABLE ... DROP CONSTRAINT first.",
                     "the table still has CHECK constraints, such as \"%.*s\"",
                     STR_ARG(constraints.items[0].key));
}

static silt_status refuse_geospatial_columns(feature_drop *d, silt_error *err) {
    if (definition_is_clean(d)) return SILT_OK;
    return error_set(err, SILT_INVALID, "Drop them with ALTER TABLE ... DROP COLUMN first.",
                     "the table still has geospatial columns");
}

static silt_status stop_v2_checkpoints(feature_drop *d, silt_error *err) {
    if (definition_is_clean(d)) return SILT_OK;
    return change_property(d, PROPERTY_CHECKPOINT_POLICY, "classic", err);
}

static silt_status stop_timestamps(feature_drop *d, silt_error *err) {
    if (definition_is_clean(d)) return SILT_OK;
    str_pair wanted[] = {setting(PROPERTY_ICT_ENABLEMENT_TIMESTAMP, NULL),
                         setting(PROPERTY_ICT_ENABLEMENT_VERSION, NULL),
                         setting(PROPERTY_IN_COMMIT_TIMESTAMPS, "false")};
    return change_properties(d, wanted, COUNT_OF(wanted), err);
}

static silt_status remove_domains(feature_drop *d, silt_error *err) {
    arena *mem = d->c->mem;
    size_t count = 0;
    const domain_metadata *domains = snapshot_domains(d->table.snapshot, &count);
    txn_change change = {.operation = "DOMAIN METADATA CLEANUP"};
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(mem, &change.domains,
                 (domain_metadata){domains[i].domain, domains[i].configuration, .removed = true});
    change.exclusive = true; /* a winner may add a feature that needs one of them */
    str_pairs_set(mem, &change.parameters, STR("domainMetadataRemovedCount"),
                  str_format(mem, "%zu", count));
    return drop_commit(d, &change, err);
}

/* Deletion vectors. */

static silt_status remove_vectors(feature_drop *d, silt_error *err) {
    command *c = d->c;
    bool clean = false;
    TRY(drop_is_clean(d, &clean, err));
    if (!clean) {
        const sql_statement reorg = {.kind = SQL_REORG, .target = d->statement->target};
        TRY(change_property(d, PROPERTY_DELETION_VECTORS, NULL, err));
        TRY(command_reorg(c, &reorg, err));
        TRY(command_write_table(c, &reorg.target, &d->table, err));
        TRY(session_commit_now(c->session, &d->table, err));
    }
    txn_change change = {.operation = "Deletion Vector Tombstones"};
    TRY(traces_vector_tombstones(d->table.snapshot, c->mem, &change.removes, err));
    return drop_commit(d, &change, err);
}

/* Row tracking. */

static silt_status remove_row_ids(feature_drop *d, silt_error *err) {
    arena *mem = d->c->mem;
    str_pair wanted[] = {setting(PROPERTY_ROW_TRACKING, "false"),
                         setting(PROPERTY_ROW_TRACKING_SUSPENDED, "true")};
    TRY(change_properties(d, wanted, COUNT_OF(wanted), err));
    if (!definition_is_clean(d)) return SILT_OK; /* another writer has switched it on again */
    const file_list *files;
    TRY(snapshot_files(d->table.snapshot, &files, err));
    txn_change change = {.operation = "ROW TRACKING UNBACKFILL"};
    str_pairs_set(mem, &change.parameters, STR("batchId"), STR("0"));
    for (size_t i = 0; i < file_list_count(files); i++) {
        add_file file = file_list_get(files, i, mem);
        if (!has_row_ids(&file)) continue;
        file.has_base_row_id = file.has_default_row_commit_version = file.data_change = false;
        VEC_PUSH(mem, &change.adds, file);
    }
    return drop_commit(d, &change, err);
}

/* Rewriting files. The new definition goes in the same commit, so no version has only one of them.
 */

static silt_status rewrite_and_commit(feature_drop *d, writing *w, const add_list *files,
                                      silt_error *err) {
    bool row_ids = feature_enabled(w->target.protocol, w->target.metadata, FEATURE_ROW_TRACKING);
    if (files->count > 0) {
        scan_options chosen = {
            .files = files->items, .file_count = files->count, .with_row_tracking = row_ids};
        scan *rows = NULL;
        TRY(scan_add(d->c->engine, d->table.snapshot, &chosen, &rows, err));
        TRY(writing_put(w, str_format(d->c->mem, "FROM %s", scan_sql(rows)),
                        &(put_options){.row_tracking = row_ids}, err));
    }
    for (size_t i = 0; i < files->count; i++) writing_remove(w, &files->items[i], false);
    for (size_t i = 0; i < w->change.adds.count; i++) w->change.adds.items[i].data_change = false;
    writing_output_metrics(w);
    writing_removal_metrics(w);
    return drop_commit(d, &w->change, err);
}

static table_definition edit_definition(const feature_drop *d) {
    const snapshot *snap = d->table.snapshot;
    return definition_edit(d->c->mem, snapshot_metadata(snap), snapshot_protocol(snap),
                           snapshot_schema(snap));
}

static silt_status list_all_files(const feature_drop *d, add_list *out, silt_error *err) {
    const file_list *files;
    TRY(snapshot_files(d->table.snapshot, &files, err));
    for (size_t i = 0; i < file_list_count(files); i++)
        VEC_PUSH(d->c->mem, out, file_list_get(files, i, d->c->mem));
    return SILT_OK;
}

/* Type widening. */

typedef struct {
    const feature_drop *drop;
    add_list files;
    bool *is_narrow;
} survey;

static silt_status survey_file(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    const survey *s = context;
    const command *c = s->drop->c;
    const session_table *table = &s->drop->table;
    const add_file *file = &s->files.items[item];
    arena *mem = arena_new();
    parquet_file *opened;
    field_list stored;
    silt_status status =
        data_file_open(c->engine, c->files, location_resolve(mem, table->location, file->path),
                       file->size, mem, &opened, err);
    if (status == SILT_OK) status = parquet_known_fields(opened, mem, &stored, err);
    if (status == SILT_OK)
        s->is_narrow[item] =
            !stored_fields_match(SAME_TYPES, &stored, &snapshot_schema(table->snapshot)->fields);
    arena_free(mem);
    return status;
}

/* The log spells a partition value as it was written: a date, say, in a column of timestamps. */
static silt_status has_narrow_partition(const feature_drop *d, const add_file *file, bool *out,
                                        silt_error *err) {
    const field_list *fields = &snapshot_schema(d->table.snapshot)->fields;
    for (const schema_field *f = fields->items; f < fields->items + fields->count; f++) {
        if (!f->is_partition || !field_has(f, FIELD_TYPE_CHANGES)) continue;
        str logged = partition_text(&file->partition_values, f->physical_name), wide;
        scalar value;
        TRY(partition_parse(f->type, logged, &value, err));
        TRY(partition_format(d->c->mem, &value, &wide, err));
        *out |= !str_eq(logged, wide);
    }
    return SILT_OK;
}

static silt_status find_narrow_files(const feature_drop *d, add_list *out, silt_error *err) {
    survey s = {.drop = d};
    TRY(list_all_files(d, &s.files, err));
    s.is_narrow = NEW_ARRAY(d->c->mem, bool, s.files.count);
    size_t workers = data_file_opens_at_once(d->table.location);
    TRY(parallel_for(s.files.count, workers, survey_file, &s, err));
    for (size_t i = 0; i < s.files.count; i++) {
        TRY(has_narrow_partition(d, &s.files.items[i], &s.is_narrow[i], err));
        if (s.is_narrow[i]) VEC_PUSH(d->c->mem, out, s.files.items[i]);
    }
    return SILT_OK;
}

static silt_status forget_type_changes(void *context, const field_list *fields, silt_error *err) {
    (void)context, (void)err;
    for (size_t i = 0; i < fields->count; i++)
        str_pairs_remove(&fields->items[i].metadata, STR(FIELD_TYPE_CHANGES));
    return SILT_OK;
}

static silt_status remove_widening(feature_drop *d, silt_error *err) {
    if (definition_is_clean(d)) return SILT_OK;
    TRY(change_property(d, PROPERTY_TYPE_WIDENING, NULL, err));
    if (!schema_has_metadata(snapshot_schema(d->table.snapshot), FIELD_TYPE_CHANGES))
        return SILT_OK;
    table_definition definition = edit_definition(d);
    add_list narrow = {0};
    writing w;
    TRY(fields_walk(&definition.schema->fields, forget_type_changes, NULL, err));
    TRY(definition_finish(d->c->mem, &definition, err));
    TRY(find_narrow_files(d, &narrow, err));
    TRY(writing_begin(d->c, &d->table, &definition, &w, err));
    w.change.operation = "REORG";
    return rewrite_and_commit(d, &w, &narrow, err);
}

/* Column mapping. */

static silt_status forget_mapping(void *context, const field_list *fields, silt_error *err) {
    (void)context;
    for (size_t i = 0; i < fields->count; i++) {
        schema_field *field = &fields->items[i];
        if (name_needs_mapping(field->name))
            return error_set(err, SILT_INVALID,
                             "Rename it first, with ALTER TABLE ... RENAME COLUMN.",
                             "the column name \"%.*s\" needs column mapping", STR_ARG(field->name));
        str_pairs_remove(&field->metadata, STR("delta.columnMapping.nested.ids"));
    }
    return SILT_OK;
}

/* The clustering domain names its columns as the files do. */
static silt_status cluster_as_before(const feature_drop *d, writing *w, silt_error *err) {
    column_list before, after;
    sql_paths paths = {0};
    TRY(clustering_of(d->c->mem, d->table.snapshot, &before, err));
    for (size_t i = 0; i < before.count; i++)
        VEC_PUSH(d->c->mem, &paths,
                 (str_list){.items = (str *)before.items[i].names, .count = before.items[i].depth});
    TRY(clustering_resolve(d->c, w->target.schema, &paths, &after, err));
    return defining_cluster(w, &after, err);
}

static silt_status remove_mapping(feature_drop *d, silt_error *err) {
    if (definition_is_clean(d)) return SILT_OK;
    arena *mem = d->c->mem;
    table_definition definition = edit_definition(d);
    definition.previous = NULL; /* no file stays that the new definition would have to fit */
    definition.previous_schema = NULL;
    property_set(mem, definition.metadata, PROPERTY_COLUMN_MAPPING_MODE, STR_NULL);
    property_set(mem, definition.metadata, PROPERTY_MAX_COLUMN_ID, STR_NULL);
    TRY(fields_walk(&definition.schema->fields, forget_mapping, NULL, err));
    TRY(definition_finish(mem, &definition, err));
    add_list files = {0};
    writing w;
    TRY(list_all_files(d, &files, err));
    TRY(writing_begin(d->c, &d->table, &definition, &w, err));
    TRY(cluster_as_before(d, &w, err));
    w.change.operation = "REMOVE COLUMN MAPPING";
    w.change.exclusive = true; /* a file added meanwhile would be read as all NULL */
    return rewrite_and_commit(d, &w, &files, err);
}

silt_status drop_clean_up(feature_drop *d, silt_error *err) {
    /* A lost race can cost a rewrite, so this is not left to delta_commit_retries. */
    enum { MOST_TRIES = 3 };
    static cleanup_step *const steps[FEATURE_COUNT] = {
        [FEATURE_CHECK_CONSTRAINTS] = refuse_constraints,
        [FEATURE_GEOSPATIAL] = refuse_geospatial_columns,
        [FEATURE_COLUMN_MAPPING] = remove_mapping,
        [FEATURE_DELETION_VECTORS] = remove_vectors,
        [FEATURE_ROW_TRACKING] = remove_row_ids,
        [FEATURE_DOMAIN_METADATA] = remove_domains,
        [FEATURE_V2_CHECKPOINT] = stop_v2_checkpoints,
        [FEATURE_IN_COMMIT_TIMESTAMP] = stop_timestamps,
        [FEATURE_TYPE_WIDENING] = remove_widening};
    if (!steps[d->feature]) return SILT_OK;
    for (int tries = 1;; tries++) {
        silt_status status = steps[d->feature](d, err);
        if (status != SILT_CONFLICT || tries == MOST_TRIES ||
            session_settings(d->c->session)->commit_retries == 0)
            return status;
        TRY(command_write_table(d->c, &d->statement->target, &d->table, err));
        TRY(drop_check(d, err));
    }
}
