/* A table's rows from a function: delta_scan(path), and time travel by a macro's parameter. */
#include "command/call.h"
#include "command/commands.h"
#include "command/open.h"
#include "command/options.h"
#include "engine/scan.h"
#include "sql/quote.h"

static silt_status select_from(command *c, const session_table *table, const char *extra_columns,
                               silt_error *err) {
    scan *rows;
    TRY(scan_named(c->engine, table->snapshot, table->name, &rows, err));
    c->answer = str_format(c->mem, "SELECT *%s FROM %s", extra_columns, scan_sql(rows));
    return SILT_OK;
}

/* Shows the scan's hidden column `option`. As for read_parquet, that is a switch, or a new name. */
static silt_status add_column(command *c, const engine_call *call, const char *option,
                              const session_table *table, strbuf *columns, silt_error *err) {
    bool wanted;
    str name = str_from(option);
    if (call_flag(call, option, &wanted, err) != SILT_OK) name = call_option(call, option)->text;
    else if (!wanted) return SILT_OK;
    if (!name.len) return SILT_INVALID;
    const field_list *fields = &snapshot_schema(table->snapshot)->fields;
    const schema_field *taken = fields_find(fields, name);
    if (!taken) taken = fields_find(fields, str_from(option));
    if (taken)
        return error_set(err, SILT_INVALID, NULL, "\"%.*s\" has a column named \"%.*s\" already",
                         STR_ARG(table->name), STR_ARG(taken->name));
    strbuf_format(columns, ", %s AS %s", option, sql_name(c->mem, name));
    return SILT_OK;
}

silt_status function_delta_scan(command *c, const engine_call *call, silt_error *err) {
    if (call->positional != 1 || !call->arguments[0].text.ptr)
        return error_set(err, SILT_INVALID,
                         "Write delta_scan('dir' [, version => n | timestamp => t]).",
                         "delta_scan needs a table's folder");
    const engine_argument *mode = call_option(call, "pushdown_filters");
    bool unused;
    if (mode) TRY(option_check_pushdown(mode->text, err));
    TRY(call_flag(call, "pushdown_partition_info", &unused, err));

    str path = call->arguments[0].text;
    table_moment at;
    session_table table;
    strbuf extra = {.mem = c->mem};
    TRY(call_moment(call, &at, err));
    TRY(command_read_table_at(c, &(sql_table_ref){.path = path, .text = path}, at, &table, err));
    TRY(add_column(c, call, "filename", &table, &extra, err));
    TRY(add_column(c, call, "file_row_number", &table, &extra, err));
    return select_from(c, &table, strbuf_str(&extra).ptr, err);
}

silt_status function_as_of(command *c, const engine_call *call, silt_error *err) {
    session_table table;
    TRY(call_read_table(c, call, &table, err));
    return select_from(c, &table, "", err);
}
