/* DELETE and TRUNCATE. */
#include "command/rows/delete.h"

#include "base/clock.h"
#include "command/commands.h"
#include "command/query/explain.h"
#include "command/rows/row_pass.h"
#include "sql/statement.h"

/* Sets `*done` if the condition selects whole files, which then go unopened. */
static silt_status drop_partitions(row_edit *edit, str label, str condition, bool *done,
                                   silt_error *err) {
    const writing *w = edit->writing;
    scan_read selected;
    TRY(scan_match_partitions(w->command->engine, w->table->snapshot, label, condition, done,
                              &selected, err));
    if (!*done) return SILT_OK;
    if (w->table->txn && !explain_is_dry(w->command)) txn_read(w->table->txn, selected.condition);
    for (size_t i = 0; i < selected.file_count; i++) {
        if (share_is(edit->share, SHARE_SURVEY)) edit->share->reached[selected.files[i]] = true;
        else row_edit_drop_file(edit, selected.files[i]);
    }
    explain_removal(w->command, w->table, &edit->dropped, edit->files);
    return SILT_OK;
}

static silt_status delete_where(writing *w, row_share *share, const statement_spans *spans,
                                str label, str condition, row_edit *edit, silt_error *err) {
    TRY(row_edit_begin(w, share, edit, err));
    TRY(row_edit_check_removable(edit, err));
    bool done = false;
    if (!spans->from.ptr) TRY(drop_partitions(edit, label, condition, &done, err));
    if (!done)
        TRY(row_pass_where(edit, spans, label, condition, (row_clause){.action = SQL_MERGE_DELETE},
                           err));
    return row_edit_apply(edit, err);
}

silt_status delete_rows(writing *w, str label, str condition, delete_counts *out, silt_error *err) {
    row_edit edit;
    statement_spans spans = {0};
    VEC_PUSH(w->command->mem, &spans.expressions, &condition);
    TRY(delete_where(w, NULL, &spans, label, condition, &edit, err));
    *out = (delete_counts){.deleted = edit.deleted, .copied = edit.copied};
    return SILT_OK;
}

silt_status delete_change(command *c, const sql_statement *statement, session_table *table,
                          row_share *share, writing *w, silt_error *err) {
    str written = statement->change.where, condition = written;
    statement_spans spans = {
        .target = &statement->target, .with = statement->with, .from = statement->change.from};
    VEC_PUSH(c->mem, &spans.expressions, &condition);
    TRY(spans_bind(c, &spans, err));

    row_edit edit;
    TRY(writing_begin(c, table, NULL, w, err));
    TRY(returning_begin(c, statement, w->target.schema, &w->returned, err));
    TRY(delete_where(w, share, &spans, sql_table_label(&statement->target), condition, &edit, err));
    if (explain_is_dry(c)) return SILT_OK;
    TRY(row_edit_return(&edit, err));
    w->change.operation = "DELETE";
    txn_change_list(c->mem, &w->change, "predicate", &written, written.ptr ? 1 : 0);
    if (!edit.miscounts) txn_change_metric(c->mem, &w->change, "numDeletedRows", edit.deleted);
    row_edit_metrics(&edit, false);
    return SILT_OK;
}

silt_status command_delete(command *c, const sql_statement *statement, silt_error *err) {
    return row_statement_run(c, statement, delete_change, err);
}

silt_status command_truncate(command *c, const sql_statement *statement, silt_error *err) {
    session_table table;
    writing w;
    row_edit edit;
    TRY(command_write_table(c, &statement->target, &table, err));
    TRY(writing_begin(c, &table, NULL, &w, err));
    TRY(delete_where(&w, NULL, &(statement_spans){0}, sql_table_label(&statement->target), STR_NULL,
                     &edit, err));
    if (explain_is_dry(c)) return SILT_OK;
    w.change.operation = "TRUNCATE";
    txn_change_metric(c->mem, &w.change, "numRemovedFiles", edit.files_removed);
    txn_change_metric(c->mem, &w.change, "executionTimeMs", clock_steady_ms() - edit.started_ms);
    session_count_rows(c->session, &table, edit.deleted);
    return writing_stage(&w, err);
}
