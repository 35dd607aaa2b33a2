/* VACUUM SCHEMA: an atomic schema's dropped tables, and the old part of its log. */
#include "catalog/atomic/past.h"
#include "command/commands.h"
#include "command/schema/atomic.h"
#include "command/upkeep/upkeep.h"
#include "engine/results/report.h"

#define DROPPED_RETENTION_MS (7 * MS_PER_DAY)

static const report_column dry_run_columns[] = {{"path", "VARCHAR"}};

silt_status atomic_count_expired(command *c, const sql_table_ref *ref, int64_t *out,
                                 silt_error *err) {
    schema_name place;
    atomic_schema *a;
    *out = 0;
    silt_status status = atomic_open(c, ref, false, &place, &a, err);
    if (status != SILT_OK) return status == SILT_INVALID ? SILT_OK : status;
    atomic_job job = atomic_job_for(c, &place, a, "VACUUM SCHEMA");
    *out = (int64_t)atomic_expired(&job, clock_now_ms() - DROPPED_RETENTION_MS).tables.count;
    return SILT_OK;
}

silt_status command_vacuum_schema(command *c, const sql_statement *statement, silt_error *err) {
    const sql_vacuum *options = &statement->vacuum;
    schema_name place;
    atomic_schema *a;
    TRY(atomic_open(c, &statement->target, false, &place, &a, err));
    int64_t now = clock_now_ms();
    int64_t tables_ms = options->has_retain ? upkeep_retain_ms(options) : DROPPED_RETENTION_MS;
    int64_t log_ms = options->has_retain ? tables_ms : ATOMIC_LOG_RETENTION_MS;
    if (tables_ms < DROPPED_RETENTION_MS && session_settings(c->session)->retention_check)
        return error_set(err, SILT_INVALID, "SET delta_retention_check = false first.",
                         "RETAIN %g HOURS is below the 7 days for which schema \"%s\" can be "
                         "restored",
                         options->retain_hours, a->name.ptr);
    atomic_job job = atomic_job_for(c, &place, a, "VACUUM SCHEMA");
    if (options->dry_run) {
        atomic_entry expired = atomic_expired(&job, now - tables_ms);
        report *r = report_new(c->engine, dry_run_columns, COUNT_OF(dry_run_columns));
        for (size_t i = 0; i < expired.tables.count; i++)
            report_text(r, atomic_schema_location(a, expired.tables.items[i].folder, c->mem));
        c->answer = report_sql(r);
        return SILT_OK;
    }
    TRY(tables_check_changeable(c->session, place.in, place.schema, err));
    TRY(session_check_no_transaction(c->session, "VACUUM SCHEMA", err));
    TRY(atomic_schema_check_open(a, err));
    TRY(atomic_tidy(&job, now - tables_ms, err));
    /* An entry's time may run a little ahead of the clock. */
    return atomic_clean(&a->log->place, log_ms == 0 ? INT64_MAX : now - log_ms, err);
}
