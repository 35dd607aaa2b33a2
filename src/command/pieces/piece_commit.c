/* Stages the outcomes of pieces as one change. No state is kept from the plan: what the outcomes
 * assume of the table is checked against the table as this session sees it now. */
#include "command/pieces/piece_change.h"
#include "command/pieces/piece_outcomes.h"
#include "command/pieces/piece_source.h"
#include "command/rows/change_feed.h"
#include "command/upkeep/rewrite.h"

#include <stdio.h>

static silt_status conflict(const writing *w, const char *what, silt_error *err) {
    return error_set(err, SILT_CONFLICT, "Nothing was committed. Run the job again.",
                     "another writer changed %s of table \"%.*s\" while the pieces ran", what,
                     STR_ARG(w->table->name));
}

static silt_status take_adds(writing *w, const gathered *all, silt_error *err) {
    command *c = w->command;
    /* Rows were checked and laid out by the definition that the pieces had. */
    if (!str_eq(w->table->location, all->first.location) ||
        !str_eq(piece_definition(c->mem, w->table->snapshot), all->first.definition))
        return conflict(w, "the definition", err);

    /* The transaction does not own these files, or a failed commit would delete them: the same
     * outcomes may be passed again, or be in the table already. VACUUM takes those that are not. */
    for (size_t i = 0; i < all->adds.count; i++) w->bytes += all->adds.items[i].size;
    w->change.adds = all->adds;
    w->rows = all->rows;

    /* A worker that wrote to a disk of its own would leave the table with files that are missing.
     */
    silt_status status = piece_sync_files(w, err);
    if (status == SILT_NOT_FOUND)
        snprintf(err->hint, sizeof err->hint,
                 "Every worker must see the table's folder at the same path.");
    return status;
}

static silt_status commit_insert(command *c, const sql_statement *statement, const gathered *all,
                                 silt_error *err) {
    insertion how;
    session_table table;
    writing w;
    bool is_replay = false;
    TRY(piece_insertion(c, statement, &how, err));
    TRY(command_write_table(c, &statement->target, &table, err));
    TRY(insertion_is_replay(&table, &how, &is_replay, err));
    if (is_replay) return SILT_OK;
    TRY(writing_begin(c, &table, NULL, &w, err));
    TRY(take_adds(&w, all, err));
    TRY(insertion_finish(&w, &how, STR_NULL, err));
    return writing_stage(&w, err);
}

static silt_status commit_optimize(command *c, const sql_statement *statement, const gathered *all,
                                   silt_error *err) {
    rewrite r;
    TRY(rewrite_begin(c, statement, "OPTIMIZE", &r, err));
    r.writing.change.parameters = all->first.parameters;
    for (size_t i = 0; i < file_list_count(r.files); i++) {
        const add_file *read = map_get(&all->removes, file_list_path(r.files, i));
        if (!read || !dv_equal(read->deletion_vector, file_list_vector(r.files, i))) continue;
        add_file live = file_list_get(r.files, i, c->mem);
        writing_remove(&r.writing, &live, false);
    }
    if (r.writing.change.removes.count != all->removes.count)
        return conflict(&r.writing, "a rewritten file", err);
    TRY(take_adds(&r.writing, all, err));
    return rewrite_finish(&r, err);
}

/* Each piece decided its rows by the table as the plan saw it, and the read set guards only what
 * happens after the transaction's start. So the two must be one state. */
static silt_status check_same_rows(command *c, const session_table *table, const piece *plan,
                                   silt_error *err) {
    const snapshot *base = txn_base(table->txn);
    const file_list *files = NULL;
    TRY(snapshot_files(table->snapshot, &files, err));
    if ((base ? snapshot_version(base) : -1) == plan->base_version &&
        piece_files_digest(c->mem, files) == plan->files_digest)
        return SILT_OK;
    return error_set(
        err, SILT_CONFLICT, "Nothing was committed. Plan and commit within one transaction.",
        "table \"%.*s\" is not as it was when the pieces were planned", STR_ARG(table->name));
}

static void take_change(writing *w, const gathered *all, const row_share *survey, bool is_merge) {
    arena *mem = w->command->mem;
    txn_change *change = &w->change;
    change->removes = all->removals;
    change->metrics = all->metrics;
    /* Inserts alone need no change files: the new data files say it all. */
    if (all->removals.count) change->change_files = all->change_files;
    if (change->change_files.count) change_feed_watch(w);
    if (!is_merge) return;
    txn_change_metric(mem, change, "numSourceRows", survey->source_rows);
    txn_change_metric(mem, change, "numTargetChangeFilesAdded",
                      (int64_t)change->change_files.count);
}

static silt_status commit_change(command *c, const sql_statement *statement, const gathered *all,
                                 silt_error *err) {
    session_table table;
    row_share survey = {.role = SHARE_SURVEY};
    writing w;
    TRY(command_write_table(c, &statement->target, &table, err));
    TRY(check_same_rows(c, &table, &all->first, err));
    TRY(piece_source_finish(c, statement, &table, &all->first.source, err));
    TRY(piece_change(c, statement, &all->first, &table, &survey, &w, err));
    take_change(&w, all, &survey, statement->kind == SQL_MERGE);
    TRY(take_adds(&w, all, err));
    session_count_rows(c->session, &table, all->rows);
    return writing_stage(&w, err);
}

silt_status pieces_commit(command *c, const char *const *outcomes, size_t count, silt_error *err) {
    if (count == 0) return SILT_OK;
    gathered all;
    sql_statement *statement = NULL;
    TRY(outcomes_gather(c->mem, outcomes, count, &all, err));
    if (all.first.kind == PIECE_STAGED)
        return error_set(err, SILT_INVALID, "Plan the next pieces with them.",
                         "these outcomes are only the source of a MERGE");
    TRY(sql_parse(c->mem, all.first.statement, &statement, err));
    if (piece_is_change(statement)) return commit_change(c, statement, &all, err);
    if (statement->kind == SQL_INSERT) return commit_insert(c, statement, &all, err);
    if (statement->kind == SQL_OPTIMIZE) return commit_optimize(c, statement, &all, err);
    return error_set(err, SILT_INVALID, NULL,
                     "these are not the outcomes of a statement that writes");
}
