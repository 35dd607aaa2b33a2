#include "command/rows/row_share.h"

#include "command/query/explain.h"

silt_status row_statement_run(command *c, const sql_statement *statement, row_statement *change,
                              silt_error *err) {
    session_table table;
    writing w;
    TRY(command_write_table(c, &statement->target, &table, err));
    TRY(change(c, statement, &table, NULL, &w, err));
    return explain_is_dry(c) ? SILT_OK : writing_stage(&w, err);
}
