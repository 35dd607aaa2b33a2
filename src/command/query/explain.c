/* EXPLAIN: DuckDB's plan, and then the files that each Delta table contributes to it. */
#include "command/commands.h"
#include "engine/results/report.h"
#include "engine/scan.h"
#include "sql/statement.h"

static const report_column columns[] = {{"explain_key", "VARCHAR"}, {"explain_value", "VARCHAR"}};

static silt_status bind_explained(command *c, const sql_statement *inner, str *sql,
                                  silt_error *err) {
    if (inner->kind == SQL_EXECUTE) {
        sql_statement *prepared;
        TRY(command_expand_execute(c, inner, &prepared, err));
        inner = prepared;
    }
    bool for_duckdb;
    TRY(command_is_for_duckdb(c, inner, &for_duckdb, err));
    if (!for_duckdb)
        return error_set(err, SILT_UNSUPPORTED,
                         "Explain its query instead, or a SELECT with the same WHERE clause.",
                         "EXPLAIN cannot show a statement that changes or manages a Delta table");
    /* With ANALYZE it does run, so it gets the same checks, and its place in the transaction. */
    TRY(command_duckdb(c, inner, err));
    *sql = c->answer;
    return SILT_OK;
}

silt_status command_explain(command *c, const sql_statement *statement, silt_error *err) {
    const sql_explain *explain = &statement->explain;
    str sql;
    TRY(bind_explained(c, explain->inner, &sql, err));
    engine_rows plan;
    TRY(engine_query(c->engine,
                     str_format(c->mem, "%.*s %.*s", STR_ARG(explain->prefix), STR_ARG(sql)),
                     c->mem, &plan, err));

    report *r = report_new(c->engine, columns, COUNT_OF(columns));
    for (size_t row = 0; row < plan.row_count; row++) {
        report_text(r, engine_cell(&plan, row, 0));
        report_text(r, engine_cell(&plan, row, plan.column_count - 1));
    }
    str_list tables = scan_summary(c->engine, c->mem);
    if (tables.count) {
        report_text(r, STR("delta_files"));
        report_text(r, str_join(c->mem, tables.items, tables.count, "\n"));
    }
    c->answer = report_sql(r);
    c->answer_is_text = true;
    return SILT_OK;
}
