/* MAINTAIN: meets the needs of every table. Each step ends as a statement of its own would, so that
 * a failure takes nothing else with it, and memory does not grow with the warehouse. */
#include "command/commands.h"
#include "command/schema/atomic.h"
#include "command/upkeep/auto_compact.h"
#include "command/upkeep/needs.h"
#include "command/upkeep/vacuum.h"
#include "engine/results/report.h"
#include "session/lifecycle.h"
#include "session/tables.h"

typedef struct {
    const sql_table_ref *table;  /* or a schema */
    const char *action, *status; /* no action, if the table could not be looked at */
    int64_t files, bytes;
    str error;
} step;

typedef struct {
    command *c;
    command lasting; /* the same, with memory that outlasts the steps */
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
    line.error = str_copy(m->lasting.mem, str_from(reason));
    monitor_warn(m->c->watch, "MAINTAIN goes on after a failure in %s: %s", line.table->text.ptr,
                 reason);
    VEC_PUSH(m->lasting.mem, &m->steps, line);
    VEC_PUSH(m->lasting.mem, &m->failures, line);
}

/* Gives the final outcome of a step, as a line of the report. */
static silt_status end_step(maintenance *m, step line, silt_status status, silt_error *err) {
    status = session_end_statement(m->c->session, status, auto_compact, NULL, err);
    if (status == SILT_INTERRUPTED) return status;
    /* Such a table is another engine's to look after, and would fail every run. */
    if (status == SILT_UNSUPPORTED && !line.action) {
        line.status = "skipped";
        line.error = str_copy(m->lasting.mem, str_from(err->message));
    } else if (status != SILT_OK) {
        note_failure(m, line, err->message);
        line.status = NULL;
    }
    if (line.status) VEC_PUSH(m->lasting.mem, &m->steps, line);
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

/* An atomic schema keeps its dropped tables for a time. */
static silt_status vacuum_schema(maintenance *m, const sql_table_ref *schema, silt_error *err) {
    int64_t expired;
    silt_status status = atomic_count_expired(m->c, schema, &expired, err);
    step line = {.table = schema, .action = "VACUUM SCHEMA"};
    if (expired > 0) line.status = m->dry_run ? "needed" : "done";
    if (expired > 0 && !m->dry_run)
        status = command_vacuum_schema(m->c, &(sql_statement){.target = *schema}, err);
    return end_step(m, line, status, err);
}

static silt_status maintain_schema(maintenance *m, const schema_name *place, silt_error *err) {
    table_refs tables;
    sql_table_ref *schema = NEW(m->lasting.mem, sql_table_ref);
    *schema = (sql_table_ref){
        .parts = {place->database, place->schema}, .part_count = 2, .text = place->schema};
    silt_status status = schema_tables(&m->lasting, place, &tables, err);
    if (status != SILT_OK) return end_step(m, (step){.table = schema}, status, err);
    for (size_t i = 0; i < tables.count; i++) TRY(maintain_table(m, &tables.items[i], err));
    return vacuum_schema(m, schema, err);
}

/* Sets the catalog in `place`. */
static silt_status find_schemas(command *c, const sql_statement *statement, schema_name *place,
                                str_list *out, silt_error *err) {
    *place = (schema_name){.in = names_attachment(c->session, STR(WAREHOUSE_ALIAS))};
    bool is_schema = statement->target.part_count > 0;
    if (statement->target.path.ptr)
        return error_set(err, SILT_INVALID, NULL, "MAINTAIN SCHEMA takes a name, not a path");
    if (is_schema) TRY(names_schema(c->session, &statement->target, place, err));
    if (!place->in || place->in->is_table)
        return error_set(err, SILT_INVALID, "Name the warehouse: " WAREHOUSE_ALIAS ".<schema>.",
                         "\"%.*s\" has no schemas of Delta tables", STR_ARG(place->database));
    place->database = place->in->alias;
    if (!statement->dry_run)
        TRY(tables_check_changeable(c->session, place->in,
                                    is_schema ? place->schema : place->database, err));
    if (!is_schema) return warehouse_schemas(c, out, err);
    catalog *owner = place->in->catalog;
    TRY(owner->ops->find_schema(owner, place->schema, c->mem, &place->schema, err));
    VEC_PUSH(c->mem, out, str_copy(c->mem, place->schema));
    return SILT_OK;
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
        if (line->files > 0) {
            report_int(r, line->files);
            report_int(r, line->bytes);
        } else {
            report_null(r);
            report_null(r);
        }
        report_text(r, line->error);
    }
    m->c->answer = report_sql(r);
}

static silt_status maintain(maintenance *m, const sql_statement *statement, silt_error *err) {
    schema_name place;
    str_list schemas = {0};
    TRY(find_schemas(&m->lasting, statement, &place, &schemas, err));
    borrower_search how = {.in_every_table = statement->target.part_count == 0,
                           .is_dry = m->dry_run};
    TRY(borrowers_find(&m->lasting, how, &m->borrowers, err));
    for (size_t i = 0; i < schemas.count; i++) {
        place.schema = schemas.items[i];
        TRY(maintain_schema(m, &place, err));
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
    maintenance m = {.c = c, .lasting = *c, .dry_run = statement->dry_run};
    m.lasting.mem = arena_new();
    silt_status status = maintain(&m, statement, err); /* after which `statement` is gone */
    arena_free(m.lasting.mem);
    return status;
}
