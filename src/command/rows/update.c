/* UPDATE. */
#include "command/commands.h"
#include "command/query/explain.h"
#include "command/rows/row_pass.h"
#include "command/rows/row_patch.h"
#include "command/rows/row_values.h"
#include "sql/statement.h"

static silt_status update_rows(row_edit *edit, const statement_spans *spans, str label,
                               const sql_change *change, silt_error *err) {
    str *values = NULL;
    TRY(values_of_update(edit->writing, label, &change->assignments, edit->assigned, &values, err));
    patch_plan(edit, change->where.ptr || change->from.ptr ? UPDATES_SOME_ROWS : UPDATES_ALL_ROWS);
    row_clause clause = {.action = SQL_MERGE_UPDATE, .values = values};
    TRY(row_pass_where(edit, spans, label, change->where, clause, err));
    return row_edit_apply(edit, err);
}

silt_status update_change(command *c, const sql_statement *statement, session_table *table,
                          row_share *share, writing *w, silt_error *err) {
    if (table->txn) TRY(txn_check_writable(table->txn, true, err));
    sql_change bound = statement->change;
    statement_spans spans = {
        .target = &statement->target, .with = statement->with, .from = bound.from};
    VEC_PUSH(c->mem, &spans.expressions, &bound.where);
    spans_add_assignments(c->mem, &spans, &bound.assignments);
    TRY(spans_bind(c, &spans, err));

    row_edit edit;
    TRY(writing_begin(c, table, NULL, w, err));
    TRY(returning_begin(c, statement, w->target.schema, &w->returned, err));
    TRY(row_edit_begin(w, share, &edit, err));
    TRY(update_rows(&edit, &spans, sql_table_label(&statement->target), &bound, err));
    if (explain_is_dry(c)) return SILT_OK;
    TRY(row_edit_return(&edit, err));
    w->change.operation = "UPDATE";
    const str *written = &statement->change.where;
    txn_change_list(c->mem, &w->change, "predicate", written, written->ptr ? 1 : 0);
    txn_change_metric(c->mem, &w->change, "numUpdatedRows", edit.updated);
    row_edit_metrics(&edit, false);
    return SILT_OK;
}

silt_status command_update(command *c, const sql_statement *statement, silt_error *err) {
    return row_statement_run(c, statement, update_change, err);
}
