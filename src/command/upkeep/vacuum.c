/* VACUUM, of a table's data files or of its log. */
#include "command/upkeep/vacuum.h"

#include "base/clock.h"
#include "command/commands.h"
#include "command/upkeep/upkeep.h"
#include "engine/results/report.h"
#include "log/retention/retention.h"
#include "protocol/feature.h"
#include "protocol/property.h"
#include "sql/statement.h"
#include "txn/txn.h"

#include <inttypes.h>

static const report_column dry_run_columns[] = {{"path", "VARCHAR"}};

static void explain_short_cleanup(command *c, const session_table *table,
                                  const cleanup_request *request, const cleanup_plan *plan) {
    int64_t asked;
    silt_error ignored;
    if (plan->obstacle != CLEANUP_ALLOWED)
        monitor_warn(c->watch, "the log of %.*s is left as it is, because of its property %s",
                     STR_ARG(table->name),
                     property_key(plan->obstacle == CLEANUP_DISABLED
                                      ? PROPERTY_EXPIRED_LOG_CLEANUP
                                      : PROPERTY_CHECKPOINT_PROTECTION_VERSION));
    else if (property_duration(snapshot_metadata(table->snapshot), PROPERTY_LOG_RETENTION, &asked,
                               &ignored) == SILT_OK &&
             plan->cutoff_ms < request->now_ms - asked)
        monitor_warn(
            c->watch,
            "the log of %.*s is kept for 1 day rather than %s, in case a writer has stalled; "
            "SET delta_retention_check = false to go lower",
            STR_ARG(table->name), duration_text(asked, c->mem).ptr);
}

silt_status vacuum_plan_log(command *c, const session_table *table, cleanup_request *request,
                            log_listing *listing, cleanup_plan *out, silt_error *err) {
    *request = (cleanup_request){RULE_WINDOW, clock_now_ms(),
                                 !session_settings(c->session)->retention_check};
    silt_status status = SILT_NOT_FOUND;
    for (int attempt = 0; status == SILT_NOT_FOUND && attempt < LISTING_ATTEMPTS; attempt++) {
        TRY(listing_read(table->log, 0, c->mem, listing, err));
        status = cleanup_plan_make(table->snapshot, listing, request, c->mem, out, err);
    }
    return status;
}

static silt_status vacuum_log(command *c, const session_table *table, const sql_vacuum *options,
                              silt_error *err) {
    if (options->has_retain)
        return error_set(err, SILT_INVALID,
                         "Set delta.logRetentionDuration with ALTER TABLE ... SET TBLPROPERTIES.",
                         "RETAIN is for data files, and cannot go with VACUUM ... LOG");
    cleanup_request request;
    log_listing listing;
    cleanup_plan plan;
    TRY(vacuum_plan_log(c, table, &request, &listing, &plan, err));
    explain_short_cleanup(c, table, &request, &plan);
    if (!options->dry_run) return cleanup_run(table->snapshot, &plan, err);
    report *r = report_new(c->engine, dry_run_columns, COUNT_OF(dry_run_columns));
    for (size_t i = plan.doomed.count; i-- > 0;) report_text(r, plan.doomed.items[i].location);
    c->answer = report_sql(r);
    return SILT_OK;
}

static silt_status commit_mark(command *c, session_table *table, txn_change *mark,
                               silt_error *err) {
    mark->even_if_empty = true;
    TRY(txn_stage(table->txn, mark, err));
    return session_commit_now(c->session, table, err);
}

static silt_status commit_start(command *c, session_table *table, const sql_vacuum *options,
                                const vacuum_plan *plan, silt_error *err) {
    int64_t table_retention_ms;
    TRY(property_duration(snapshot_metadata(table->snapshot), PROPERTY_FILE_RETENTION,
                          &table_retention_ms, err));
    txn_change start = {.operation = "VACUUM START"};
    str_pairs_set(c->mem, &start.parameters, STR("retentionCheckEnabled"),
                  str_from(session_settings(c->session)->retention_check ? "true" : "false"));
    str_pairs_set(c->mem, &start.parameters, STR("defaultRetentionMillis"),
                  str_format(c->mem, "%" PRId64, table_retention_ms));
    if (options->has_retain)
        str_pairs_set(c->mem, &start.parameters, STR("specifiedRetentionMillis"),
                      str_format(c->mem, "%" PRId64, upkeep_retain_ms(options)));
    txn_change_metric(c->mem, &start, "numFilesToDelete", (int64_t)plan->files.count);
    txn_change_metric(c->mem, &start, "sizeOfDataToDelete", plan->bytes);
    return commit_mark(c, table, &start, err);
}

static silt_status newest_tail(void *t, arena *mem, const log_tail **out, silt_error *err) {
    return txn_newest_tail(t, mem, out, err);
}

static silt_status delete_and_record(command *c, session_table *table, snapshot *planned,
                                     vacuum_plan *plan, silt_error *err) {
    size_t deleted;
    plan->newest_tail = newest_tail;
    plan->context = table->txn;
    silt_status status = vacuum_run(planned, plan, &deleted, err);
    if (status == SILT_INTERRUPTED) return status;
    txn_change end = {.operation = "VACUUM END"};
    str_pairs_set(c->mem, &end.parameters, STR("status"),
                  str_from(status == SILT_OK ? "COMPLETED" : "FAILED"));
    txn_change_metric(c->mem, &end, "numDeletedFiles", (int64_t)deleted);
    txn_change_metric(c->mem, &end, "numVacuumedDirectories", (int64_t)plan->folders_seen);
    silt_error second;
    silt_status recorded = commit_mark(c, table, &end, status == SILT_OK ? err : &second);
    return status == SILT_OK ? recorded
                             : error_prefix(err, status, "VACUUM of %.*s stopped part of the way",
                                            STR_ARG(table->name));
}

silt_status vacuum_plan_files(command *c, const session_table *table, const sql_vacuum *options,
                              const borrower_list *borrowers, vacuum_plan *out, silt_error *err) {
    snapshot *planned = table->snapshot;
    int64_t table_retention_ms;
    TRY(property_duration(snapshot_metadata(planned), PROPERTY_FILE_RETENTION, &table_retention_ms,
                          err));
    vacuum_request request = {clock_now_ms(),
                              options->has_retain ? upkeep_retain_ms(options) : table_retention_ms,
                              options->lite};
    if (request.retention_ms < table_retention_ms && session_settings(c->session)->retention_check)
        return error_set(err, SILT_INVALID,
                         "If nothing else is reading or writing the table, SET "
                         "delta_retention_check = false first.",
                         "RETAIN %g HOURS is below the %s for which %.*s keeps removed files (%s): "
                         "old versions would be "
                         "lost, and so might files that a running writer has not committed yet",
                         options->retain_hours, duration_text(table_retention_ms, c->mem).ptr,
                         STR_ARG(table->name), property_key(PROPERTY_FILE_RETENTION));
    TRY(vacuum_plan_make(planned, &request, c->mem, out, err));
    if (out->files.count == 0) return SILT_OK;
    borrower_list found;
    if (!borrowers)
        TRY(borrowers_find(c, (borrower_search){.is_dry = options->dry_run}, &found, err));
    size_t spared = borrowers_spare(c, borrowers ? borrowers : &found, table->location, out);
    if (spared > 0 && !borrowers)
        monitor_warn(c->watch, "%zu old files of %.*s stay, since a shallow clone reads them",
                     spared, STR_ARG(table->name));
    return SILT_OK;
}

static silt_status vacuum_files(command *c, session_table *table, const sql_vacuum *options,
                                const borrower_list *borrowers, silt_error *err) {
    snapshot *planned = table->snapshot;
    vacuum_plan plan;
    TRY(vacuum_plan_files(c, table, options, borrowers, &plan, err));
    if (options->lite && !plan.log_is_whole)
        monitor_warn(
            c->watch,
            "the log of %.*s no longer names every file that was removed, so VACUUM LITE may miss "
            "some; VACUUM FULL finds them all",
            STR_ARG(table->name));
    if (!options->dry_run) {
        TRY(commit_start(c, table, options, &plan, err));
        return delete_and_record(c, table, planned, &plan, err);
    }
    report *r = report_new(c->engine, dry_run_columns, COUNT_OF(dry_run_columns));
    for (size_t i = 0; i < plan.files.count; i++) report_text(r, plan.files.items[i].name);
    c->answer = report_sql(r);
    return SILT_OK;
}

silt_status vacuum_table(command *c, const sql_statement *statement, const borrower_list *borrowers,
                         silt_error *err) {
    const sql_vacuum *options = &statement->vacuum;
    session_table table;
    TRY(upkeep_open(c, statement, "VACUUM", !options->dry_run, &table, err));
    TRY(session_check_upkeep(&table, options->log ? UPKEEP_CLEAN_LOG : UPKEEP_VACUUM,
                             options->log ? "VACUUM ... LOG" : "VACUUM", err));
    /* A writer feature that we do not know might name files that we would take for waste. */
    silt_status status = protocol_check_writable(snapshot_protocol(table.snapshot),
                                                 snapshot_metadata(table.snapshot), err);
    if (status != SILT_OK)
        return error_prefix(err, status, "cannot vacuum %.*s", STR_ARG(table.name));
    return options->log ? vacuum_log(c, &table, options, err)
                        : vacuum_files(c, &table, options, borrowers, err);
}

silt_status command_vacuum(command *c, const sql_statement *statement, silt_error *err) {
    return vacuum_table(c, statement, NULL, err);
}
