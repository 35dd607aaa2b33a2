/* The versions that applications record in a table, to write each batch exactly once. */
#include "base/clock.h"
#include "command/commands.h"
#include "command/insert/insert_mode.h"
#include "engine/results/report.h"
#include "protocol/property.h"

#include <inttypes.h>

silt_status app_version_find(const snapshot *snap, str app_id, const app_txn **out,
                             silt_error *err) {
    *out = snapshot_app_txn(snap, app_id);
    if (!*out) return SILT_OK;
    int64_t retention = 0;
    TRY(property_duration(snapshot_metadata(snap), PROPERTY_TXN_RETENTION, &retention, err));
    if (retention != INT64_MAX && (*out)->last_updated <= clock_now_ms() - retention) *out = NULL;
    return SILT_OK;
}

/* Both functions start with a table and an application's id. */
static silt_status read_subject(command *c, str table, str app_id, sql_table_ref *ref,
                                silt_error *err) {
    if (table.len == 0 || app_id.len == 0)
        return error_set(err, SILT_INVALID, NULL,
                         "the table and the application's id cannot be NULL or empty");
    return command_parse_table(c, table, ref, err);
}

silt_status function_get_transaction_version(command *c, const engine_call *call, silt_error *err) {
    static const report_column COLUMNS[] = {{"version", "UBIGINT"}};
    if (call->count != 2)
        return error_set(err, SILT_INVALID, NULL,
                         "delta_get_transaction_version takes a table and an application's id");
    sql_table_ref ref;
    str id = call->arguments[1].text;
    session_table table;
    const app_txn *last = NULL;
    TRY(read_subject(c, call->arguments[0].text, id, &ref, err));
    TRY(command_read_table(c, &ref, &table, err));
    TRY(app_version_find(table.snapshot, id, &last, err));
    report *answer = report_new(c->engine, COLUMNS, COUNT_OF(COLUMNS));
    if (last) report_int(answer, last->version);
    else report_null(answer);
    c->answer = report_sql(answer);
    return SILT_OK;
}

/* `*out` is -1 for NULL. */
static silt_status read_version(command *c, str expression, int64_t *out, silt_error *err) {
    str text;
    *out = -1;
    TRY(command_evaluate(c, expression, "BIGINT", &text, err));
    if (!text.ptr || (str_to_int64(text, out) && *out >= 0)) return SILT_OK;
    return error_set(err, SILT_INVALID, NULL, "a transaction version cannot be negative");
}

static const char *version_text(arena *mem, int64_t version) {
    return version < 0 ? "NULL" : str_format(mem, "%" PRId64, version).ptr;
}

silt_status command_set_transaction_version(command *c, const sql_statement *statement,
                                            silt_error *err) {
    enum { TABLE, APP_ID, NEW_VERSION, EXPECTED_VERSION, ARGUMENT_COUNT };
    const sql_argument *arguments = statement->arguments.items;
    if (statement->arguments.count != ARGUMENT_COUNT)
        return error_set(err, SILT_INVALID, NULL,
                         "delta_set_transaction_version takes a table, an application's id, the "
                         "new version, and the version expected now (NULL for none)");
    sql_table_ref ref;
    app_txn app = {.last_updated = clock_now_ms()};
    int64_t expected = -1;
    str name;
    TRY(command_evaluate(c, arguments[TABLE].expression, "VARCHAR", &name, err));
    TRY(command_evaluate(c, arguments[APP_ID].expression, "VARCHAR", &app.app_id, err));
    TRY(read_subject(c, name, app.app_id, &ref, err));
    TRY(read_version(c, arguments[NEW_VERSION].expression, &app.version, err));
    TRY(read_version(c, arguments[EXPECTED_VERSION].expression, &expected, err));
    if (app.version < 0)
        return error_set(err, SILT_INVALID, NULL, "the new version cannot be NULL");

    session_table table;
    const app_txn *last = NULL;
    TRY(command_write_table(c, &ref, &table, err));
    TRY(app_version_find(table.snapshot, app.app_id, &last, err));
    int64_t found = last ? last->version : -1;
    if (found != expected)
        return error_set(err, SILT_CONFLICT, "Read it again with delta_get_transaction_version.",
                         "application \"%.*s\" is at version %s in table \"%.*s\", not the "
                         "expected version %s",
                         STR_ARG(app.app_id), version_text(c->mem, found), STR_ARG(table.name),
                         version_text(c->mem, expected));
    txn_change change = {.operation = "WRITE"};
    str_pairs_set(c->mem, &change.parameters, STR("mode"), STR("Append"));
    VEC_PUSH(c->mem, &change.apps, app);
    return txn_stage(table.txn, &change, err);
}
