/* EXPLAIN: DuckDB's plans, and then the files that each Delta table contributes to them. */
#include "command/query/explain.h"

#include "command/commands.h"
#include "command/definition/change.h"
#include "engine/results/report.h"
#include "engine/scan.h"

#include <inttypes.h>

static const report_column columns[] = {{"explain_key", "VARCHAR"}, {"explain_value", "VARCHAR"}};

struct explanation {
    const sql_explain *asked;
    report *rows;
    str_list scanned; /* as of the last plan: later scans only copy rows */
    str_list removed;
};

static silt_status add_plan(command *c, struct explanation *so_far, str sql, silt_error *err) {
    engine_rows plan;
    TRY(engine_query(c->engine,
                     str_format(c->mem, "%.*s %.*s", STR_ARG(so_far->asked->prefix), STR_ARG(sql)),
                     c->mem, &plan, err));
    for (size_t row = 0; row < plan.row_count; row++) {
        report_text(so_far->rows, engine_cell(&plan, row, 0));
        report_text(so_far->rows, engine_cell(&plan, row, plan.column_count - 1));
    }
    so_far->scanned = scan_summary(c->engine, c->mem);
    return SILT_OK;
}

bool explain_is_dry(const command *c) {
    return c->explanation && !c->explanation->asked->analyze;
}

silt_status explain_keep_rows(command *c, str query, str *table, silt_error *err) {
    *table = STR_NULL;
    if (!explain_is_dry(c)) {
        *table = engine_scratch_table(c->engine);
        query = str_format(c->mem, "CREATE TEMP TABLE %s AS %.*s", table->ptr, STR_ARG(query));
    }
    return c->explanation ? add_plan(c, c->explanation, query, err)
                          : engine_exec(c->engine, query, err);
}

void explain_removal(command *c, const session_table *table, const add_list *files,
                     const file_list *all) {
    if (!c->explanation) return;
    int64_t bytes = 0;
    for (size_t i = 0; i < files->count; i++) bytes += files->items[i].size;
    VEC_PUSH(
        c->mem, &c->explanation->removed,
        str_format(
            c->mem, "%.*s: kept %zu of %zu files, %" PRId64 " of %" PRId64 " bytes; removed whole",
            STR_ARG(table->name), files->count, file_list_count(all), bytes, file_list_bytes(all)));
}

static bool changes_rows(sql_kind kind) {
    return kind == SQL_INSERT || kind == SQL_UPDATE || kind == SQL_DELETE || kind == SQL_TRUNCATE ||
           kind == SQL_MERGE;
}

static silt_status explain(command *c, const sql_statement *inner, struct explanation *so_far,
                           silt_error *err) {
    if (inner->kind == SQL_EXECUTE) {
        sql_statement *prepared;
        TRY(command_expand_execute(c, inner, &prepared, err));
        inner = prepared;
    }
    bool for_duckdb, changes_definition;
    TRY(definition_would_change(c, inner, &changes_definition, err));
    if (changes_definition)
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "EXPLAIN cannot show a change to a stored view or macro");
    TRY(command_is_for_duckdb(c, inner, &for_duckdb, err));
    if (for_duckdb) {
        /* With ANALYZE it does run, so it gets the same checks, and its place in the transaction.
         */
        TRY(command_duckdb(c, inner, err));
        return add_plan(c, so_far, c->answer, err);
    }
    if (!changes_rows(inner->kind))
        return error_set(err, SILT_UNSUPPORTED,
                         "It takes queries, INSERT, UPDATE, DELETE, TRUNCATE and MERGE.",
                         "EXPLAIN cannot show a statement that manages a Delta table");
    c->explanation = so_far;
    c->answer_writes = true;
    return command_run(c, inner, err);
}

silt_status command_explain(command *c, const sql_statement *statement, silt_error *err) {
    struct explanation *so_far = NEW(c->mem, struct explanation);
    so_far->asked = &statement->explain;
    so_far->rows = report_new(c->engine, columns, COUNT_OF(columns));
    TRY(explain(c, statement->explain.inner, so_far, err));

    str_list tables = so_far->scanned;
    for (size_t i = 0; i < so_far->removed.count; i++)
        VEC_PUSH(c->mem, &tables, so_far->removed.items[i]);
    if (tables.count) {
        report_text(so_far->rows, STR("delta_files"));
        report_text(so_far->rows, str_join(c->mem, tables.items, tables.count, "\n"));
    }
    c->answer = report_sql(so_far->rows);
    c->answer_is_text = true;
    return SILT_OK;
}
