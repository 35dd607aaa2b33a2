/* ERASE: takes rows out of the table, and then deletes all of its past. The past goes whole, since
 * an earlier state of a row need not meet the condition, and a log cannot have gaps. */
#include "command/upkeep/erase.h"

#include "base/uri.h"
#include "command/commands.h"
#include "log/erased_history.h"
#include "log/files/vectors.h"
#include "protocol/property.h"
#include "sql/expression_text.h"
#include "store/cache/cache.h"

/* Each attempt searches the table again. */
enum { MOST_ATTEMPTS = 50 };

static silt_status check_allowed(const erasure *e, silt_error *err) {
    const session_table *table = &e->table;
    TRY(session_check_upkeep(table, UPKEEP_VACUUM | UPKEEP_CLEAN_LOG, "ERASE", err));
    if (!property_bool(snapshot_metadata(table->snapshot), PROPERTY_EXPIRED_LOG_CLEANUP))
        return error_set(err, SILT_DENIED, "UNSET the property first.",
                         "ERASE must delete the log of %.*s, which its property %s forbids",
                         STR_ARG(table->name), property_key(PROPERTY_EXPIRED_LOG_CLEANUP));
    if (e->statement->erase.dry_run || !session_settings(e->c->session)->retention_check)
        return SILT_OK;
    return error_set(err, SILT_INVALID,
                     "DRY RUN shows what would go. If no other engine is writing the table, SET "
                     "delta_retention_check = false first.",
                     "ERASE deletes every earlier version of %.*s, whatever its retention says: "
                     "running readers and writers would fail, and another engine's commit might be "
                     "lost",
                     STR_ARG(table->name));
}

/* --- The two commits --- */

/* The files that have a marked row or a deletion vector, each with the rows to leave behind. */
static silt_status files_to_rewrite(const erasure *e, row_sets *out, silt_error *err) {
    arena *mem = e->c->mem;
    *out = (row_sets){0};
    VEC(const dv_descriptor *) vectors = {0};
    for (size_t i = 0; i < file_list_count(e->edit.files); i++) {
        roaring64_bitmap_t *marked = e->edit.marks[i].rows[MARK_DELETED];
        if (!marked && !file_list_vector(e->edit.files, i)) continue;
        VEC_PUSH(mem, &out->files, file_list_get(e->edit.files, i, mem));
        VEC_PUSH(mem, &out->rows, marked ? marked : dv_new_bitmap(mem));
        VEC_PUSH(mem, &vectors, file_list_vector(e->edit.files, i));
    }
    roaring64_bitmap_t **hidden = NEW_ARRAY(mem, roaring64_bitmap_t *, vectors.count);
    TRY(log_load_vectors(e->table.log, vectors.items, vectors.count, mem, hidden, err));
    for (size_t i = 0; i < vectors.count; i++)
        if (hidden[i]) roaring64_bitmap_or_inplace(out->rows.items[i], hidden[i]);
    return SILT_OK;
}

/* Through SQL, so that no dictionary, filter or bound is copied from the old files. */
static silt_status rewrite_files(erasure *e, const row_sets *files, silt_error *err) {
    if (files->files.count == 0) return SILT_OK;
    for (size_t i = 0; i < files->files.count; i++)
        writing_remove(&e->writing, &files->files.items[i], true);
    scan_options options = {.files = files->files.items,
                            .file_count = files->files.count,
                            .rows = files->rows.items,
                            .with_row_tracking = e->edit.tracks_rows};
    scan *rows = NULL;
    TRY(scan_add(e->c->engine, e->table.snapshot, &options, &rows, err));
    return writing_put(&e->writing, str_format(e->c->mem, "FROM %s", scan_sql(rows)),
                       &(put_options){.row_tracking = e->edit.tracks_rows}, err);
}

static silt_status add_mark(const erasure *e, txn_change *change, silt_error *err) {
    app_txn mark;
    TRY(erasure_mark(e->table.snapshot, &mark, err));
    VEC_PUSH(e->c->mem, &change->apps, mark);
    return SILT_OK;
}

static silt_status survey(erasure *e, erase_outcome *out, row_sets *files, silt_error *err) {
    TRY(check_allowed(e, err));
    TRY(erase_find_rows(e, err));
    *out = (erase_outcome){.found = "the latest version", .rows = e->edit.deleted};
    if (out->rows == 0 || e->statement->erase.dry_run)
        TRY(erasure_plan_make(e->table.snapshot, e->c->mem, &out->plan, err));
    if (out->rows == 0) TRY(erase_find_traces(e, &out->plan, &out->found, err));
    for (size_t i = 0; i < file_list_count(e->edit.files); i++) {
        str location =
            location_resolve(e->c->mem, e->table.location, file_list_path(e->edit.files, i));
        out->outside_files += !location_within(e->table.location, location, NULL);
    }
    if (!out->found) return SILT_OK;
    TRY(files_to_rewrite(e, files, err));
    out->rewritten_files = (int64_t)files->files.count;
    return SILT_OK;
}

/* It logs no predicate and no change data. */
static silt_status commit_rows(erasure *e, erase_outcome *out, silt_error *err) {
    arena *mem = e->c->mem;
    row_sets files;
    TRY(survey(e, out, &files, err));
    if (!out->found) return SILT_OK;
    TRY(rewrite_files(e, &files, err));
    txn_change *change = &e->writing.change;
    change->operation = ERASE_OPERATION;
    TRY(add_mark(e, change, err));
    txn_change_metric(mem, change, "numDeletedRows", out->rows);
    txn_change_metric(mem, change, "numCopiedRows", e->writing.rows);
    txn_change_metric(mem, change, "numAddedFiles", (int64_t)change->adds.count);
    txn_change_metric(mem, change, "numRemovedFiles", out->rewritten_files);
    session_count_rows(e->c->session, &e->table, out->rows);
    TRY(writing_stage(&e->writing, err));
    return session_commit_now(e->c->session, &e->table, err);
}

/* The first commit names the files that it removed, so the log will start at this one. It restates
 * the metadata, which stops every writer that began before it: the plan may hold their files. */
static silt_status commit_end(erasure *e, erase_outcome *out, silt_error *err) {
    TRY(erasure_plan_make(e->table.snapshot, e->c->mem, &out->plan, err));
    txn_change end = {.operation = ERASE_OPERATION " END",
                      .metadata = snapshot_metadata(e->table.snapshot)};
    TRY(add_mark(e, &end, err));
    txn_change_metric(e->c->mem, &end, "numFilesToDelete", (int64_t)out->plan.data.files.count);
    TRY(txn_stage(e->table.txn, &end, err));
    return session_commit_now(e->c->session, &e->table, err);
}

static silt_status until_it_lands(erasure *e, erase_outcome *out,
                                  silt_status (*step)(erasure *, erase_outcome *, silt_error *),
                                  silt_error *err) {
    int retries = session_settings(e->c->session)->commit_retries;
    for (int attempt = 0;; attempt++) {
        silt_status status = step(e, out, err);
        if (status != SILT_CONFLICT || attempt >= retries || attempt + 1 == MOST_ATTEMPTS)
            return status;
    }
}

/* --- Deleting --- */

static silt_status find_clones(const erasure *e, erase_outcome *out, silt_error *err) {
    borrower_list all;
    TRY(borrowers_find(e->c, (borrower_search){true, e->statement->erase.dry_run}, &all, err));
    out->clones = borrowers_of(e->c, &all, e->table.location);
    return SILT_OK;
}

static silt_status renew_manifest(const erasure *e, silt_error *err) {
    silt_status status = command_generate(e->c, e->statement, err);
    if (status != SILT_UNSUPPORTED && status != SILT_DENIED) return status;
    monitor_warn(e->c->watch, "the manifest of %.*s is deleted: %s", STR_ARG(e->table.name),
                 err->message);
    return store_remove_tree(
        e->c->files, location_join(e->c->mem, e->table.location, STR(MANIFEST_FOLDER)), err);
}

static silt_status clear_cache(const erasure *e, const erase_outcome *o, silt_error *err) {
    if (location_is_local(e->table.location) && o->outside_files == 0) return SILT_OK;
    return cache_clear(store_cache(e->c->files), err);
}

static silt_status delete_past(erasure *e, erase_outcome *out, silt_error *err) {
    command *c = e->c;
    TRY(until_it_lands(e, out, commit_end, err));
    TRY(find_clones(e, out, err));
    for (size_t i = 0; i < out->clones.count; i++)
        TRY(borrower_take_copies(c, &out->clones.items[i], e->table.location, &out->plan.data.files,
                                 err));
    if (out->plan.has_manifest) TRY(renew_manifest(e, err));
    TRY(clear_cache(e, out, err));
    out->first_version = snapshot_version(e->table.snapshot);
    return erasure_run(e->table.snapshot, &out->plan, &out->deleted, err);
}

static silt_status run(erasure *e, erase_outcome *out, silt_error *err) {
    TRY(until_it_lands(e, out, commit_rows, err));
    if (!out->found) {
        TRY(erasure_delete_folders(e->table.log, &out->plan, err));
        TRY(clear_cache(e, out, err));
        return find_clones(e, out, err);
    }
    silt_status status = delete_past(e, out, err);
    if (status == SILT_OK) return status;
    /* The rows have gone, so this is neither a refusal nor a conflict that changed nothing. */
    return error_set(err, status == SILT_INTERRUPTED ? status : SILT_IO, "Run the ERASE again.",
                     "the rows are out of %.*s, but traces of them are left: %s",
                     STR_ARG(e->table.name), err->message);
}

static silt_status dry_run(erasure *e, erase_outcome *out, silt_error *err) {
    row_sets files;
    history_entries versions;
    TRY(survey(e, out, &files, err));
    TRY(find_clones(e, out, err));
    if (!out->found) return SILT_OK;
    TRY(history_times(e->table.snapshot, 0, INT64_MAX, e->c->mem, &versions, err));
    out->first_version = snapshot_version(e->table.snapshot) + 2;
    out->deleted = (erasure_counts){out->plan.data.files.count + files.files.count,
                                    out->plan.log_files, versions.count};
    return SILT_OK;
}

silt_status command_erase(command *c, const sql_statement *statement, silt_error *err) {
    erasure e = {.c = c, .statement = statement, .label = sql_table_label(&statement->target)};
    erase_outcome o;
    TRY(session_check_no_transaction(c->session, "ERASE", err));
    TRY((statement->erase.dry_run ? command_read_table : command_write_table)(c, &statement->target,
                                                                              &e.table, err));
    TRY(command_bind(c, sql_shorten_qualifiers(c->mem, statement->erase.where, &statement->target),
                     &e.condition, err));
    TRY((statement->erase.dry_run ? dry_run : run)(&e, &o, err));
    return erase_report(&e, &o, err);
}
