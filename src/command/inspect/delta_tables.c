/* delta_tables(): a row for each table of the warehouse, with the upkeep that it needs. */
#include "command/commands.h"
#include "command/upkeep/needs.h"
#include "engine/results/report.h"

static const report_column columns[] = {{"schema", "VARCHAR"},        {"name", "VARCHAR"},
                                        {"version", "BIGINT"},        {"numFiles", "BIGINT"},
                                        {"sizeInBytes", "BIGINT"},    {"numSmallFiles", "BIGINT"},
                                        {"numDeletedRows", "BIGINT"}, {"bytesToVacuum", "BIGINT"},
                                        {"needs", "VARCHAR[]"},       {"error", "VARCHAR"}};

/* A table that can be read but not looked after has its sizes, and a `failure`. */
static void add_row(report *r, const sql_table_ref *ref, const table_needs *found,
                    const char *failure) {
    const int64_t numbers[] = {found->version, found->files, found->bytes, found->small_files,
                               found->deleted_rows};
    report_text(r, ref->parts[1]);
    report_text(r, ref->parts[2]);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (found->version >= 0) report_int(r, numbers[i]);
        else report_null(r);
    }
    if (failure) {
        report_null(r);
        report_null(r);
        report_text(r, str_from(failure));
        return;
    }
    str names[NEED_COUNT];
    size_t count = 0;
    for (need n = 0; n < NEED_COUNT; n++)
        if (found->work[n].files > 0) names[count++] = str_from(need_name(n));
    report_int(r, found->work[NEED_VACUUM].bytes);
    report_list(r, names, count);
    report_null(r);
}

silt_status function_delta_tables(command *c, const engine_call *call, silt_error *err) {
    if (call->count > 0)
        return error_set(err, SILT_INVALID, "Choose tables with WHERE.",
                         "delta_tables takes no arguments");
    table_refs tables;
    borrower_list borrowers;
    str_pairs unlisted;
    TRY(warehouse_tables(c, &tables, &unlisted, err));
    TRY(borrowers_find(c, (borrower_search){.in_every_table = true, .is_dry = true}, &borrowers,
                       err));
    report *r = report_new(c->engine, columns, COUNT_OF(columns));
    for (size_t i = 0; i < tables.count; i++) {
        table_needs found;
        silt_status status =
            needs_find(c, &tables.items[i], &borrowers, NEED_OPTIMIZE, &found, err);
        if (status == SILT_INTERRUPTED) return status;
        add_row(r, &tables.items[i], &found, status == SILT_OK ? NULL : err->message);
    }
    for (size_t i = 0; i < unlisted.count; i++)
        add_row(r, &(sql_table_ref){.parts[1] = unlisted.items[i].key},
                &(table_needs){.version = -1}, unlisted.items[i].value.ptr);
    c->answer = report_sql(r);
    return SILT_OK;
}
