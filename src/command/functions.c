/* silt's table functions, as DuckDB is told of them. Also the two that bind.c writes. */
#include "command/functions.h"

#include "command/bind.h"
#include "command/commands.h"
#include "command/definition/stored.h"
#include "command/load/loaded_files.h"
#include "session/lifecycle.h"

static table_function function_subquery;

static const struct {
    const char *name;
    table_function *run;
    const char *options[7];
} functions[] = {
    {"delta_scan",
     function_delta_scan,
     {"version", "timestamp", "filename", "file_row_number", "pushdown_filters",
      "pushdown_partition_info"}},
    {"delta_tables", function_delta_tables, {0}},
    {"delta_list_files", function_list_files, {"version", "timestamp", "delete_count"}},
    {"delta_domain_metadata", function_domain_metadata, {"version", "timestamp"}},
    {"delta_get_transaction_version", function_get_transaction_version, {0}},
    {"delta_loaded_files", function_loaded_files, {"version", "timestamp"}},
    {"table_changes", function_table_changes, {0}},
    {"table_changes_by_path", function_table_changes_by_path, {0}},
    {"new_changes", function_new_changes, {"target"}},
    {FUNCTION_AS_OF, function_as_of, {"version", "timestamp"}},
    {FUNCTION_SUBQUERY, function_subquery, {0}},
};

/* A report, or a query that is bound only now. Either way a view over it stays current. */
static silt_status function_subquery(command *c, const engine_call *call, silt_error *err) {
    sql_statement *statement = NULL;
    if (call->count == 1 && call->arguments[0].text.ptr)
        TRY(sql_parse(c->mem, call->arguments[0].text, &statement, err));
    if (statement && statement->kind == SQL_OTHER)
        return command_bind(c, statement->text, &c->answer, err);
    if (statement && sql_is_report(statement)) return command_run(c, statement, err);
    return error_set(err, SILT_INVALID, NULL, FUNCTION_SUBQUERY " is internal to silt");
}

static silt_status answer(void *context, const engine_call *call, str *sql, silt_error *err) {
    command c = command_new(context);
    size_t at = 0;
    while (!str_is(call->name, functions[at].name)) at++;
    TRY(functions[at].run(&c, call, err));
    *sql = c.answer;
    return SILT_OK;
}

silt_status functions_install(session *s, silt_error *err) {
    catalogs_serve_definitions(session_engine(s), &stored_lookups);
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        TRY(catalogs_add_function(session_engine(s), functions[i].name, functions[i].options,
                                  answer, err));
    return SILT_OK;
}
