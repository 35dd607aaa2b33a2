/* MAINTAIN: meets the needs of every table. Each step ends as a statement of its own would, so that
 * a failure takes nothing else with it, and memory does not grow with the warehouse. */
#include "command/commands.h"
#include "command/upkeep/auto_compact.h"
#include "command/upkeep/needs.h"
#include "command/upkeep/vacuum.h"
#include "engine/results/report.h"
#include "session/lifecycle.h"
#include "session/tables.h"

typedef struct {
    const sql_table_ref *table;
    const char *action, *status; /* no action, if the table could not be looked at */
    int64_t files, bytes;
    str error;
} step;

typedef struct {
    command *c;
    arena *mem; /* outlasts the steps */
    bool dry_run;
    borrower_list borrowers;
    VEC(step) steps, failures;
} maintenance;

static silt_status meet(const maintenance *m, const sql_table_ref *table, need which,
                        silt_error *err) {
    sql_statement statement = {.target = *table};
    if (which == NEED_OPTIMIZE) return command_optimize(m->c, &statement, err);
    if (which == NEED_CHECKPOINT) return command_checkpoint(m->c, &statement, err);
    statement.vacuum = (sql_vacuum){.log = which == NEED_VACUUM_LOG};
    return vacuum_table(m->c, &statement, &m->borrowers, err);
}

static void note_failure(maintenance *m, step line, const char *reason) {
    line.status = "failed";
    line.error = str_copy(m->mem, str_from(reason));
    monitor_warn(m->c->watch, "MAINTAIN goes on after a failure in %s: %s", line.table->text.ptr,
                 reason);
    VEC_PUSH(m->mem, &m->steps, line);
    VEC_PUSH(m->mem, &m->failures, line);
}

/* Gives the final outcome of a step, as a line of the report. */
static silt_status end_step(maintenance *m, step line, silt_status status, silt_error *err) {
    status = session_end_statement(m->c->session, status, auto_compact, NULL, err);
    if (status == SILT_INTERRUPTED) return status;
    /* Such a table is another engine's to look after, and would fail every run. */
    if (status == SILT_UNSUPPORTED && !line.action) {
        line.status = "skipped";
        line.error = str_copy(m->mem, str_from(err->message));
    } else if (status != SILT_OK) {
        note_failure(m, line, err->message);
        line.status = NULL;
    }
    if (line.status) VEC_PUSH(m->mem, &m->steps, line);
    return monitor_check(m->c->watch, err);
}

static silt_status maintain_table(maintenance *m, const sql_table_ref *table, silt_error *err) {
    table_needs found = {0};
    bool is_stale = true;
    for (need n = 0; n < NEED_COUNT; n++) {
        if (is_stale) { /* one step may make the next due, or needless */
            silt_status status = needs_find(m->c, table, &m->borrowers, n, &found, err);
            TRY(end_step(m, (step){.table = table}, status, err));
            if (status != SILT_OK) return SILT_OK;
        }
        is_stale = found.work[n].files > 0 && !m->dry_run;
        if (found.work[n].files == 0) continue;
        step line = {table,
                     need_name(n),
                     m->dry_run ? "needed" : "done",
                     found.work[n].files,
                     found.work[n].bytes,
                     STR_NULL};
        TRY(end_step(m, line, m->dry_run ? SILT_OK : meet(m, table, n, err), err));
    }
    return SILT_OK;
}

static silt_status find_tables(command *c, const sql_statement *statement, table_refs *out,
                               str_pairs *unlisted, silt_error *err) {
    schema_name place = {.in = names_attachment(c->session, STR(WAREHOUSE_ALIAS))};
    bool is_schema = statement->target.part_count > 0;
    if (statement->target.path.ptr)
        return error_set(err, SILT_INVALID, NULL, "MAINTAIN SCHEMA takes a name, not a path");
    if (is_schema) TRY(names_schema(c->session, &statement->target, &place, err));
    if (!place.in || place.in->is_table)
        return error_set(err, SILT_INVALID, "Name the warehouse: " WAREHOUSE_ALIAS ".<schema>.",
                         "\"%.*s\" has no schemas of Delta tables", STR_ARG(place.database));
    if (!statement->dry_run)
        TRY(tables_check_changeable(c->session, place.in,
                                    is_schema ? place.schema : place.in->alias, err));
    place.database = place.in->alias;
    place.schema = str_copy(c->mem, place.schema);
    return is_schema ? schema_tables(c, &place, out, err) : warehouse_tables(c, out, unlisted, err);
}

static void answer(const maintenance *m) {
    static const report_column columns[] = {{"schema", "VARCHAR"},  {"name", "VARCHAR"},
                                            {"action", "VARCHAR"},  {"status", "VARCHAR"},
                                            {"numFiles", "BIGINT"}, {"numBytes", "BIGINT"},
                                            {"error", "VARCHAR"}};
    report *r = report_new(m->c->engine, columns, COUNT_OF(columns));
    for (size_t i = 0; i < m->steps.count; i++) {
        const step *line = &m->steps.items[i];
        report_text(r, line->table->parts[1]);
        report_text(r, line->table->parts[2]);
        report_text(r, str_from(line->action));
        report_text(r, str_from(line->status));
        report_int(r, line->files);
        report_int(r, line->bytes);
        report_text(r, line->error);
    }
    m->c->answer = report_sql(r);
}

static silt_status maintain(maintenance *m, const sql_statement *statement, silt_error *err) {
    table_refs tables;
    command lasting = *m->c;
    lasting.mem = m->mem;
    str_pairs unlisted = {0};
    TRY(find_tables(&lasting, statement, &tables, &unlisted, err));
    borrower_search how = {.in_every_table = statement->target.part_count == 0,
                           .is_dry = m->dry_run};
    TRY(borrowers_find(&lasting, how, &m->borrowers, err));
    for (size_t i = 0; i < tables.count; i++) TRY(maintain_table(m, &tables.items[i], err));
    for (size_t i = 0; i < unlisted.count; i++) {
        sql_table_ref *schema = NEW(m->mem, sql_table_ref);
        schema->text = schema->parts[1] = str_copy(m->mem, unlisted.items[i].key);
        note_failure(m, (step){.table = schema}, unlisted.items[i].value.ptr);
    }
    if (m->failures.count > 0 && !m->dry_run) /* so that a scheduler learns of it */
        return error_set(
            err, SILT_ERROR, "Each failure has a warning, and DRY RUN shows what is left.",
            "%zu of MAINTAIN's %zu steps failed, and the others are done. The first was "
            "in %s: %s",
            m->failures.count, m->steps.count, m->failures.items->table->text.ptr,
            m->failures.items->error.ptr);
    answer(m);
    return SILT_OK;
}

silt_status command_maintain(command *c, const sql_statement *statement, silt_error *err) {
    TRY(session_check_no_transaction(c->session, "MAINTAIN", err));
    maintenance m = {.c = c, .mem = arena_new(), .dry_run = statement->dry_run};
    silt_status status = maintain(&m, statement, err); /* after which `statement` is gone */
    arena_free(m.mem);
    return status;
}
