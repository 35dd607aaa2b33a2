/* Committing a transaction's tables, and telling their catalogs. */
#include "session/state.h"
#include "txn/txn.h"

#include <inttypes.h>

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

static silt_status prepare_table(session *s, open_table *table, silt_error *err) {
    for (size_t i = 0; i < table->reads.count; i++) txn_read(table->txn, table->reads.items[i]);
    TRY(txn_prepare(table->txn, err));
    return monitor_check(&s->watch, err);
}

static silt_status commit_table(session *s, open_table *table, txn_outcome *outcome,
                                silt_error *err) {
    TRY(txn_commit(table->txn, outcome, err));
    /* It is too late to cancel, and stopping now would report a landed commit as failed. */
    if (outcome->committed) work_defer_interrupt(s);
    for (size_t i = 0; i < s->work.named.count; i++) {
        named_table *name = s->work.named.items[i];
        if (name->opened != table || !name->in) continue;
        if (name->standing == NAME_CREATED) TRY(register_name(s, name, outcome, err));
        else if (name == table->writer) keep_catalog_in_step(s, name, outcome);
    }
    if (outcome->committed) session_announce(s, table, outcome);
    if (outcome->written.count)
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

silt_status work_commit_table(session *s, open_table *table, silt_error *err) {
    txn_outcome outcome = {0};
    TRY(prepare_table(s, table, err));
    return commit_table(s, table, &outcome, err);
}

silt_status session_reopen(session *s, const finished_write *write, session_table *out,
                           silt_error *err) {
    named_table *name = write->handle;
    *name->opened = (open_table){.log = name->opened->log, .rows = -1};
    committer *ratifier = name->access.committer;
    if (ratifier) TRY(ratifier->tail(ratifier, s->work.mem, &name->access.tail, err));
    return tables_write(s, name, false, out, err);
}

static void add_name(strbuf *list, const open_table *table) {
    strbuf_format(list, "%s\"%.*s\"", list->len ? ", " : "", STR_ARG(table->writer->label));
}

/* Running the transaction again would repeat what landed, so a conflict is no longer one. */
static silt_status partly_committed(session *s, size_t failed, const strbuf *landed,
                                    silt_status status, silt_error *err) {
    strbuf lost = {.mem = s->work.mem};
    for (size_t i = failed + (status == SILT_OUTCOME_UNKNOWN); i < s->work.tables.count; i++) {
        const open_table *table = s->work.tables.items[i];
        if (table->writer && txn_has_changes(table->txn)) add_name(&lost, table);
    }
    return error_set(err, status == SILT_OUTCOME_UNKNOWN ? status : SILT_ERROR,
                     "Repeat only the changes to the tables that were not committed.",
                     "the transaction landed in part. Committed: %s. Not committed: %s. Cause: %s",
                     strbuf_str(landed).ptr, lost.len ? strbuf_str(&lost).ptr : "none for certain",
                     err->message);
}

silt_status work_commit(session *s, silt_error *err) {
    work *w = &s->work;
    for (size_t i = 0; i < w->tables.count; i++) {
        open_table *table = w->tables.items[i];
        if (!table->writer) continue;
        TRY(prepare_table(s, table, err));
    }
    strbuf landed = {.mem = w->mem};
    for (size_t i = 0; i < w->tables.count; i++) {
        open_table *table = w->tables.items[i];
        if (!table->writer) continue;
        txn_outcome outcome = {0};
        silt_status status = commit_table(s, table, &outcome, err);
        if (status != SILT_OK)
            return landed.len ? partly_committed(s, i, &landed, status, err) : status;
        if (!outcome.committed) continue;
        add_name(&landed, table);
        strbuf_format(&landed, " (version %" PRId64 ")", outcome.version);
    }
    silt_status status = engine_finish(s->engine, true, err);
    if (status == SILT_OK || !landed.len) return status;
    return error_prefix(err, SILT_ERROR, "%s committed, but DuckDB's own tables did not",
                        strbuf_str(&landed).ptr);
}
