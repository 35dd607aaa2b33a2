#include "command/insert/insert_mode.h"

#include "base/clock.h"
#include "command/options.h"
#include "command/query/explain.h"
#include "sql/marks.h"

#include <inttypes.h>

/* Options. */

/* An application's id and its version, which go together. */
static silt_status read_batch(command *c, const sql_arguments *options, const char *id_name,
                              const char *version_name, insertion *how, silt_error *err) {
    str id, version;
    TRY(option_text(c, options, id_name, &id, err));
    TRY(option_text(c, options, version_name, &version, err));
    if (!id.ptr && !version.ptr) return SILT_OK;
    if (id.len == 0 || !version.ptr)
        return error_set(err, SILT_INVALID, NULL, "options %s and %s must be given together",
                         id_name, version_name);
    if (how->app_id.ptr)
        return error_set(err, SILT_INVALID, NULL, "give either queryId or txnAppId, not both");
    if (!str_to_int64(version, &how->app_version) || how->app_version < 0)
        return error_set(err, SILT_INVALID, NULL,
                         "option %s must be a whole number from 0 up, not \"%.*s\"", version_name,
                         STR_ARG(version));
    how->app_id = id;
    return SILT_OK;
}

static silt_status read_overwrite_mode(command *c, const sql_arguments *options, insertion *how,
                                       silt_error *err) {
    str mode;
    TRY(option_text(c, options, "partitionOverwriteMode", &mode, err));
    if (!mode.ptr) return SILT_OK;
    how->dynamic = str_is_nocase(mode, "dynamic");
    if (!how->dynamic && !str_is_nocase(mode, "static"))
        return error_set(err, SILT_INVALID, NULL,
                         "partitionOverwriteMode is 'static' or 'dynamic', not \"%.*s\"",
                         STR_ARG(mode));
    if (!how->overwrite || how->replace_where.ptr)
        return error_set(err, SILT_INVALID, NULL,
                         "partitionOverwriteMode is only for an overwrite with no REPLACE WHERE");
    return SILT_OK;
}

silt_status insertion_options(command *c, const sql_arguments *options, const char *also,
                              insertion *how, silt_error *err) {
    if (options->count == 0) return SILT_OK;
    if (sql_argument_find(options, "overwriteSchema"))
        return error_set(err, SILT_UNSUPPORTED, "Use CREATE OR REPLACE TABLE ... AS.",
                         "option overwriteSchema is not supported");
    str known = str_format(
        c->mem, "mergeSchema partitionOverwriteMode txnAppId txnVersion queryId epochId %s", also);
    TRY(options_check(options, known.ptr, err));
    TRY(sql_argument_flag(options, "mergeSchema", &how->merge_schema, err));
    TRY(read_overwrite_mode(c, options, how, err));
    TRY(read_batch(c, options, "queryId", "epochId", how, err));
    how->streaming = how->app_id.ptr != NULL;
    return read_batch(c, options, "txnAppId", "txnVersion", how, err);
}

silt_status insertion_is_replay(const session_table *table, const insertion *how, bool *out,
                                silt_error *err) {
    const app_txn *last = NULL;
    if (how->app_id.ptr && table->snapshot)
        TRY(app_version_find(table->snapshot, how->app_id, &last, err));
    *out = last && last->version >= how->app_version;
    return SILT_OK;
}

/* Schema evolution. */

/* By position, the first columns are the table's, and any more are new under their own names. */
static str_list target_names(arena *mem, const table_schema *schema, const row_source *source,
                             const row_mapping *mapping) {
    if (mapping->columns.count > 0) return mapping->columns;
    str_list names = {0};
    if (!mapping->by_name) names = columns_by_position(mem, schema, source->columns.count);
    for (size_t i = names.count; i < source->columns.count; i++)
        VEC_PUSH(mem, &names, source->columns.items[i].name);
    return names;
}

static silt_status evolve(command *c, const session_table *table, const row_source *source,
                          row_mapping *mapping, table_definition **out, silt_error *err) {
    str_list names = target_names(c->mem, snapshot_schema(table->snapshot), source, mapping);
    if (names.count != source->columns.count) return SILT_OK; /* writer_rows says what is wrong */
    row_source renamed = {0};
    for (size_t i = 0; i < names.count; i++) {
        source_column column = source->columns.items[i];
        column.name = names.items[i];
        VEC_PUSH(c->mem, &renamed.columns, column);
    }
    mapping->by_name = false;
    mapping->columns = names;
    return writing_merge_schema(c, table, &renamed, out, err);
}

silt_status insertion_begin(command *c, session_table *table, const insertion *how,
                            const row_source *source, row_mapping *mapping, writing *out,
                            silt_error *err) {
    TRY(txn_check_writable(table->txn, how->overwrite, err));
    table_definition *definition = NULL;
    if (how->merge_schema) TRY(evolve(c, table, source, mapping, &definition, err));
    return writing_begin(c, table, definition, out, err);
}

/* The history. */

static void set_parameter(writing *w, const char *name, str value) {
    str_pairs_set(w->command->mem, &w->change.parameters, str_from(name), value);
}

static void describe_batch(writing *w, const insertion *how) {
    arena *mem = w->command->mem;
    txn_change *change = &w->change;
    change->operation = "STREAMING UPDATE";
    set_parameter(w, "outputMode", how->overwrite ? STR("Complete") : STR("Append"));
    set_parameter(w, "queryId", how->app_id);
    set_parameter(w, "epochId", str_format(mem, "%" PRId64, how->app_version));
    txn_change_metric(mem, change, "numAddedFiles", (int64_t)change->adds.count);
    txn_change_metric(mem, change, "numRemovedFiles", (int64_t)change->removes.count);
    txn_change_metric(mem, change, "numOutputRows", w->rows);
    txn_change_metric(mem, change, "numOutputBytes", w->bytes);
}

static void describe_write(writing *w, const insertion *how) {
    const str_list *partitions = &w->target.schema->partition_columns;
    w->change.operation = "WRITE";
    set_parameter(w, "mode", how->overwrite ? STR("Overwrite") : STR("Append"));
    txn_change_list(w->command->mem, &w->change, "partitionBy", partitions->items,
                    partitions->count);
    if (how->replace_where.ptr)
        set_parameter(w, "predicate", sql_unmarked(w->command->mem, how->replace_where, NULL));
    if (how->dynamic) set_parameter(w, "isDynamicPartitionOverwrite", STR("true"));
    if (how->merge_schema) set_parameter(w, "canMergeSchema", STR("true"));
    writing_output_metrics(w);
    if (how->overwrite) writing_removal_metrics(w);
}

silt_status insertion_write(writing *w, const insertion *how, const row_source *source,
                            const row_mapping *mapping, silt_error *err) {
    row_mapping checked = *mapping;
    checked.label = how->label;
    if (how->replace_where.ptr)
        TRY(command_bind(w->command, how->replace_where, &checked.condition, err));
    TRY(writing_insert(w, source, &checked, err));
    if (!explain_is_dry(w->command)) return insertion_finish(w, how, checked.condition, err);
    return checked.condition.ptr ? overwrite_where(w, how->label, checked.condition, err) : SILT_OK;
}

silt_status insertion_finish(writing *w, const insertion *how, str condition, silt_error *err) {
    session_count_rows(w->command->session, w->table, w->rows); /* before any are copied */
    bool partitioned = w->target.schema->partition_columns.count > 0;
    if (condition.ptr) TRY(overwrite_where(w, how->label, condition, err));
    else if (how->dynamic && partitioned) TRY(overwrite_partitions(w, err));
    else if (how->overwrite) TRY(writing_remove_all(w, err));

    if (how->app_id.ptr)
        VEC_PUSH(w->command->mem, &w->change.apps,
                 (app_txn){how->app_id, how->app_version, .last_updated = clock_now_ms()});
    if (how->streaming) describe_batch(w, how);
    else describe_write(w, how);
    return SILT_OK;
}

silt_status insertion_stage(writing *w, const insertion *how, silt_error *err) {
    session *s = w->command->session;
    TRY(writing_stage(w, err));
    if (!how->app_id.ptr || session_in_transaction(s)) return SILT_OK;
    silt_status status = session_commit_last(s, w->table, err);
    bool is_replay = false;
    if (status == SILT_CONFLICT) TRY(insertion_is_replay(w->table, how, &is_replay, err));
    if (!is_replay) return status;
    w->returned.parts.count = 0; /* the other writer's rows landed, and not these */
    return returning_answer(w->command, &w->returned, err);
}
