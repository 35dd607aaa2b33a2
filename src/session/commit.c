/* Committing a transaction's tables, and telling their catalogs. */
#include "base/random.h"
#include "catalog/atomic/catalog.h"
#include "session/state.h"
#include "txn/txn.h"

#include <inttypes.h>

/* What lands in one step: an atomic schema's share of the transaction, or one other table. */
typedef struct {
    atomic_schema *schema;
    VEC(open_table *) tables;
    VEC(txn *) txns;
    txn_outcome *outcomes;
} commit_unit;
typedef VEC(commit_unit) commit_units;

static silt_status load_committed(session *s, const named_table *name, const txn_outcome *outcome,
                                  snapshot **out, silt_error *err) {
    *out = name->opened->base;
    if (!outcome->committed) return SILT_OK;
    /* Only version 0 of a managed table gets here, and that one is never staged. */
    const log_tail first = {.latest_version = outcome->version};
    bool managed = name->access.committer || name->access.tail;
    TRY(log_at_version(name->opened->log, managed ? &first : NULL, outcome->version, out, err));
    snapshot_keep(*out, s->work.mem);
    return SILT_OK;
}

static silt_status register_name(session *s, named_table *name, const txn_outcome *outcome,
                                 silt_error *err) {
    catalog *c = name->in->catalog;
    if (!outcome->committed && !name->opened->base) return SILT_OK;
    snapshot *created = NULL;
    silt_status status =
        c->ops->table_committed ? load_committed(s, name, outcome, &created, err) : SILT_OK;
    if (status == SILT_OK) status = c->ops->register_table(c, &name->entry, created, err);
    if (status == SILT_OK) name->standing = NAME_LISTED;
    if (status == SILT_OK || !outcome->committed) return status;
    return error_prefix(err, status, "the table was written at \"%.*s\", but not named \"%.*s\"",
                        STR_ARG(name->entry.location), STR_ARG(name->label));
}

static void keep_catalog_in_step(session *s, const named_table *name, const txn_outcome *outcome) {
    catalog *c = name->in->catalog;
    if (!outcome->committed || !c->ops->table_committed || name->access.committer) return;
    snapshot *after;
    silt_error failure;
    if (load_committed(s, name, outcome, &after, &failure) != SILT_OK ||
        c->ops->table_committed(c, &name->entry, name->opened->base, after, &failure) != SILT_OK)
        monitor_warn(&s->watch,
                     "the commit to \"%.*s\" stands, but its catalog was not updated: %s",
                     STR_ARG(name->label), failure.message);
}

static silt_status follow_commit(session *s, open_table *table, const txn_outcome *outcome,
                                 silt_error *err) {
    /* It is too late to cancel, and stopping now would report a landed commit as failed. */
    if (outcome->committed) work_defer_interrupt(s);
    for (size_t i = 0; i < s->work.named.count; i++) {
        named_table *name = s->work.named.items[i];
        if (name->opened != table || !name->in) continue;
        if (name->standing == NAME_CREATED) TRY(register_name(s, name, outcome, err));
        else if (name == table->writer) keep_catalog_in_step(s, name, outcome);
    }
    if (outcome->committed) session_announce(s, table, outcome);
    if (outcome->written.count && table->writer->standing != NAME_ABANDONED)
        VEC_PUSH(s->work.mem, &s->work.writes,
                 (finished_write){table->writer->label, table->writer->access.forbidden, *outcome,
                                  table->writer});
    if (outcome->files_left && !s->work.in_aftermath)
        monitor_warn(
            &s->watch,
            "%s left %zu of the files of table \"%.*s\" as they were, because other writers "
            "changed some of those meanwhile",
            outcome->operation, outcome->files_left, STR_ARG(table->writer->label));
    return SILT_OK;
}

static bool has_changes(const open_table *table) {
    return table->writer && txn_has_changes(table->txn);
}

static void add_table(session *s, commit_unit *unit, open_table *table) {
    if (!table->txn) work_begin_txn(s, table, &table->member->access);
    for (size_t i = 0; i < table->reads.count; i++) txn_read(table->txn, table->reads.items[i]);
    table->reads.count = 0;
    VEC_PUSH(s->work.mem, &unit->tables, table);
    VEC_PUSH(s->work.mem, &unit->txns, table->txn);
}

/* With the tables that were only read, since what was read there must still hold. Of those opened
 * for writing it takes `only`, unless that is NULL. */
static commit_unit atomic_unit(session *s, atomic_schema *schema, const open_table *only) {
    commit_unit unit = {.schema = schema};
    for (size_t i = 0; i < s->work.tables.count; i++) {
        open_table *table = s->work.tables.items[i];
        if (!table->member || table->member->entry.atomic != schema ||
            (only && table->writer && table != only))
            continue;
        if (has_changes(table) || table->reads.count || (table->txn && txn_has_reads(table->txn)))
            add_table(s, &unit, table);
    }
    for (size_t i = 0; unit.txns.count > 1 && i < unit.txns.count; i++)
        txn_guard_reads(unit.txns.items[i]);
    if (unit.txns.count == 1 && atomic_schema_has_changes(schema))
        txn_guard_reads(unit.txns.items[0]);
    return unit;
}

static commit_unit table_unit(session *s, open_table *table) {
    commit_unit unit = {0};
    add_table(s, &unit, table);
    return unit;
}

static bool unit_has_changes(const commit_unit *unit) {
    for (size_t i = 0; i < unit->tables.count; i++)
        if (has_changes(unit->tables.items[i])) return true;
    return unit->schema && atomic_schema_has_changes(unit->schema);
}

static silt_status prepare_unit(session *s, const commit_unit *unit, silt_error *err) {
    for (size_t i = 0; i < unit->txns.count; i++) TRY(txn_prepare(unit->txns.items[i], err));
    return monitor_check(&s->watch, err);
}

static silt_status commit_unit_as(session *s, commit_unit *unit, str id, silt_error *err) {
    unit->outcomes = NEW_ARRAY(s->work.mem, txn_outcome, unit->txns.count);
    if (unit->schema && !unit_has_changes(unit)) return SILT_OK;
    txn_signature signature = {id, unit->schema ? work_author(s, NULL) : STR_NULL};
    TRY(txn_commit_together(unit->schema ? &unit->schema->joint : NULL, unit->txns.items,
                            unit->txns.count, signature, unit->outcomes, err));
    if (unit->schema) work_defer_interrupt(s);
    for (size_t i = 0; i < unit->tables.count; i++)
        if (unit->tables.items[i]->writer)
            TRY(follow_commit(s, unit->tables.items[i], &unit->outcomes[i], err));
    return SILT_OK;
}

void work_unload(open_table *table) {
    *table = (open_table){.log = table->log, .member = table->member, .rows = -1};
}

/* The statement may go on to try again, and must then read them anew. */
static silt_status unload_readers(session *s, const commit_unit *unit, bool lost, silt_error *err) {
    for (size_t i = 0; i < unit->tables.count; i++) {
        open_table *table = unit->tables.items[i];
        if (table->writer) continue;
        work_unload(table);
        catalog_access *access = &table->member->access;
        if (lost) TRY(access->committer->tail(access->committer, s->work.mem, &access->tail, err));
    }
    return SILT_OK;
}

silt_status work_commit_table(session *s, open_table *table, silt_error *err) {
    if (table->member) work_record_reads(s);
    commit_unit unit =
        table->member ? atomic_unit(s, table->member->entry.atomic, table) : table_unit(s, table);
    TRY(prepare_unit(s, &unit, err));
    silt_status status = commit_unit_as(s, &unit, uuid_new(s->work.mem), err);
    TRY(unload_readers(s, &unit, status == SILT_CONFLICT, err));
    return status;
}

silt_status session_reopen(session *s, const finished_write *write, session_table *out,
                           silt_error *err) {
    named_table *name = write->handle;
    work_unload(name->opened);
    committer *ratifier = name->access.committer;
    if (ratifier) TRY(ratifier->tail(ratifier, s->work.mem, &name->access.tail, err));
    return tables_write(s, name, false, out, err);
}

/* Atomic schemas first: txn_check cannot tell whether their names still hold. */
static commit_units gather_units(session *s) {
    commit_units units = {0};
    size_t count;
    atomic_schema *const *schemas = atomic_catalog_in_use(s->attachments.items[0]->catalog, &count);
    for (size_t i = 0; i < count; i++) {
        bool is_written = atomic_schema_has_changes(schemas[i]);
        for (size_t k = 0; k < s->work.tables.count && !is_written; k++) {
            const open_table *table = s->work.tables.items[k];
            is_written =
                has_changes(table) && table->member && table->member->entry.atomic == schemas[i];
        }
        if (is_written) VEC_PUSH(s->work.mem, &units, atomic_unit(s, schemas[i], NULL));
    }
    for (size_t i = 0; i < s->work.tables.count; i++) {
        open_table *table = s->work.tables.items[i];
        if (table->writer && !table->member) VEC_PUSH(s->work.mem, &units, table_unit(s, table));
    }
    return units;
}

/* The first is checked by its own commit, before which nothing has landed. */
static silt_status check_units(const commit_units *units, silt_error *err) {
    bool is_first = true;
    for (const commit_unit *unit = units->items; unit < units->items + units->count; unit++) {
        if (!unit_has_changes(unit)) continue;
        for (size_t i = 0; !is_first && i < unit->txns.count; i++)
            TRY(txn_check(unit->txns.items[i], err));
        is_first = false;
    }
    return SILT_OK;
}

static void add_name(strbuf *list, const commit_unit *unit) {
    str name = unit->schema ? unit->schema->name : unit->tables.items[0]->writer->label;
    strbuf_format(list, "%s%s\"%.*s\"", list->len ? ", " : "", unit->schema ? "schema " : "",
                  STR_ARG(name));
}

/* Running the transaction again would repeat what landed, so a conflict is no longer one. */
static silt_status partly_committed(session *s, const commit_units *units, size_t failed,
                                    const strbuf *landed, silt_status status, silt_error *err) {
    strbuf lost = {.mem = s->work.mem};
    for (size_t i = failed + (status == SILT_OUTCOME_UNKNOWN); i < units->count; i++)
        if (units->items[i].schema || unit_has_changes(&units->items[i]))
            add_name(&lost, &units->items[i]);
    return error_set(err, status == SILT_OUTCOME_UNKNOWN ? status : SILT_PARTIAL_COMMIT,
                     "Repeat only the changes to the tables that were not committed. The tables of "
                     "one atomic schema commit together.",
                     "the transaction landed in part. Committed: %s. Not committed: %s. Cause: %s",
                     strbuf_str(landed).ptr, lost.len ? strbuf_str(&lost).ptr : "none for certain",
                     err->message);
}

silt_status work_commit(session *s, silt_error *err) {
    commit_units units = gather_units(s);
    for (size_t i = 0; i < units.count; i++) TRY(prepare_unit(s, &units.items[i], err));
    if (units.count > 1) TRY(check_units(&units, err));
    str id = units.count ? uuid_new(s->work.mem) : STR_NULL;
    strbuf landed = {.mem = s->work.mem};
    for (size_t i = 0; i < units.count; i++) {
        commit_unit *unit = &units.items[i];
        silt_status status = commit_unit_as(s, unit, id, err);
        if (status != SILT_OK)
            return landed.len ? partly_committed(s, &units, i, &landed, status, err) : status;
        if (!unit->schema && !unit->outcomes[0].committed) continue;
        add_name(&landed, unit);
        strbuf_format(&landed, " (version %" PRId64 ")",
                      unit->schema ? unit->schema->log->state.version : unit->outcomes[0].version);
    }
    silt_status status = engine_finish(s->engine, true, err);
    if (status == SILT_OK || !landed.len) return status;
    return error_prefix(err, SILT_PARTIAL_COMMIT, "%s committed, but DuckDB's own tables did not",
                        strbuf_str(&landed).ptr);
}
