#include "command/upkeep/needs.h"

#include "command/upkeep/rewrite.h"
#include "command/upkeep/vacuum.h"
#include "protocol/feature.h"
#include "protocol/property.h"

const char *need_name(need which) {
    static const char *const names[NEED_COUNT] = {"OPTIMIZE", "VACUUM", "CHECKPOINT", "VACUUM LOG"};
    return names[which];
}

static silt_status measure(const session_table *table, table_needs *out, silt_error *err) {
    const file_list *files;
    TRY(snapshot_files(table->snapshot, &files, err));
    *out = (table_needs){.version = snapshot_version(table->snapshot),
                         .files = (int64_t)file_list_count(files),
                         .bytes = file_list_bytes(files)};
    int64_t small_bytes = rewrite_file_bytes(snapshot_metadata(table->snapshot)) / 2;
    for (size_t i = 0; i < file_list_count(files); i++) {
        const dv_descriptor *vector = file_list_vector(files, i);
        out->small_files += file_list_size(files, i) < small_bytes;
        if (vector &&
            __builtin_add_overflow(out->deleted_rows, vector->cardinality, &out->deleted_rows))
            out->deleted_rows = INT64_MAX;
    }
    return SILT_OK;
}

static void add_work(table_needs *needs, need which, int64_t bytes) {
    needs->work[which].files++;
    if (__builtin_add_overflow(needs->work[which].bytes, bytes, &needs->work[which].bytes))
        needs->work[which].bytes = INT64_MAX;
}

static silt_status plan_optimize(command *c, const session_table *table, table_needs *out,
                                 silt_error *err) {
    if (out->files == 0 || (table->forbidden & UPKEEP_REORGANIZE) ||
        !rewrite_is_possible(snapshot_schema(table->snapshot)))
        return SILT_OK;
    rewrite r = {.table = *table};
    TRY(optimize_plan_plain(c, &r, err));
    for (size_t t = 0; t < r.tasks.count; t++)
        for (size_t i = 0; i < r.tasks.items[t].files.count; i++)
            add_work(out, NEED_OPTIMIZE, file_list_size(r.files, r.tasks.items[t].files.items[i]));
    return SILT_OK;
}

static silt_status plan_vacuum(command *c, const session_table *table,
                               const borrower_list *borrowers, table_needs *out, silt_error *err) {
    if (table->forbidden & UPKEEP_VACUUM) return SILT_OK;
    vacuum_plan plan;
    TRY(vacuum_plan_files(c, table, &(sql_vacuum){0}, borrowers, &plan, err));
    out->work[NEED_VACUUM].files = (int64_t)plan.files.count;
    out->work[NEED_VACUUM].bytes = plan.bytes;
    return SILT_OK;
}

/* A checkpoint is due where the commits since the last one are more than its writers should leave.
 */
static silt_status plan_log(command *c, const session_table *table, table_needs *out,
                            silt_error *err) {
    cleanup_request request;
    log_listing listing;
    cleanup_plan plan;
    TRY(vacuum_plan_log(c, table, &request, &listing, &plan, err));
    for (size_t i = 0; !(table->forbidden & UPKEEP_CLEAN_LOG) && i < plan.doomed.count; i++)
        add_work(out, NEED_VACUUM_LOG, plan.doomed.items[i].size);
    size_t checkpoints = listing.checkpoints.count;
    int64_t last = checkpoints ? listing.checkpoints.items[checkpoints - 1].version : 0;
    int64_t interval =
        property_int(snapshot_metadata(table->snapshot), PROPERTY_CHECKPOINT_INTERVAL);
    if (interval <= 0 || out->version - last < interval) return SILT_OK;
    for (size_t i = log_files_from(&listing.commits, last + 1); i < listing.commits.count; i++)
        add_work(out, NEED_CHECKPOINT, listing.commits.items[i].size);
    return SILT_OK;
}

silt_status needs_find(command *c, const sql_table_ref *ref, const borrower_list *borrowers,
                       need first, table_needs *out, silt_error *err) {
    session_table table;
    *out = (table_needs){.version = -1};
    TRY(command_read_table(c, ref, &table, err));
    TRY(measure(&table, out, err));
    TRY(protocol_check_writable(snapshot_protocol(table.snapshot),
                                snapshot_metadata(table.snapshot), err));
    /* What a transaction has staged cannot be planned for. */
    if (snapshot_committed(table.snapshot) != table.snapshot) return SILT_OK;
    if (first <= NEED_OPTIMIZE) TRY(plan_optimize(c, &table, out, err));
    if (first <= NEED_VACUUM) TRY(plan_vacuum(c, &table, borrowers, out, err));
    return plan_log(c, &table, out, err);
}
