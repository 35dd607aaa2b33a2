/* DESCRIBE VERSIONS: which versions can be read, and for how long. */
#include "base/clock.h"
#include "command/commands.h"
#include "command/upkeep/upkeep.h"
#include "engine/results/report.h"
#include "log/retention/retention.h"
#include "sql/statement.h"

static const report_column columns[] = {
    {"version", "BIGINT"}, {"committed_at", "TIMESTAMPTZ"}, {"status", "VARCHAR"},
    {"reason", "VARCHAR"}, {"safe_until", "TIMESTAMPTZ"},
};

static void add_time(report *r, int64_t ms) {
    const int64_t far_future_ms =
        INT64_MAX / 2000; /* as good as never, and past what a timestamp holds */
    if (ms != 0 && ms < far_future_ms) report_time(r, ms);
    else report_null(r);
}

silt_status command_describe_versions(command *c, const sql_statement *statement, silt_error *err) {
    session_table table;
    retention_survey survey;
    TRY(upkeep_open(c, statement, "DESCRIBE VERSIONS", false, &table, err));
    upkeep_options options = session_upkeep(c->session, table.forbidden);
    TRY(retention_survey_make(table.snapshot, &options, clock_now_ms(), c->mem, &survey, err));
    report *r = report_new(c->engine, columns, COUNT_OF(columns));
    int64_t left = statement->limit;
    for (size_t i = survey.versions.count; i-- > 0 && left-- != 0;) {
        report_int(r, survey.versions.items[i].version);
        add_time(r, survey.versions.items[i].committed_ms);
        report_text(r, str_from(version_status_name(survey.verdicts[i].status)));
        report_text(r, survey.verdicts[i].reason);
        add_time(r, survey.verdicts[i].safe_until_ms);
    }
    c->answer = report_sql(r);
    return SILT_OK;
}
