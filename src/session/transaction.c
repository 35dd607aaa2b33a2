/* The end of each statement, and BEGIN, COMMIT and ROLLBACK. */
#include "catalog/atomic/catalog.h"
#include "engine/scan.h"
#include "session/postponed.h"
#include "session/state.h"
#include "txn/txn.h"

void work_reset(work *w) {
    arena_reset(w->mem);
    *w = (work){.mem = w->mem, .names.mem = w->mem, .logs.mem = w->mem, .definitions.mem = w->mem};
}

void work_defer_interrupt(session *s) {
    s->interrupt_deferred |= atomic_exchange(&s->watch.interrupted, false);
}

bool session_in_transaction(const session *s) {
    return s->work.mode != WORK_IMPLICIT;
}

bool session_is_writing(const session *s) {
    for (size_t i = 0; i < s->work.tables.count; i++)
        if (s->work.tables.items[i]->writer) return true;
    return false;
}

silt_status session_check_no_transaction(const session *s, const char *statement, silt_error *err) {
    if (!session_in_transaction(s)) return SILT_OK;
    postponed_note_refusal(s);
    return error_set(err, SILT_INVALID, "COMMIT or ROLLBACK first.",
                     "%s cannot run inside a transaction, since it could not be rolled back",
                     statement);
}

silt_status session_check_alive(const session *s, silt_error *err) {
    if (s->work.mode != WORK_ABORTED) return SILT_OK;
    return error_set(err, SILT_INVALID, "Run ROLLBACK.",
                     "the current transaction is aborted, because one of its statements failed");
}

silt_status session_join_duckdb(session *s, silt_error *err) {
    return session_in_transaction(s) ? engine_begin(s->engine, err) : SILT_OK;
}

silt_status session_begin(session *s, bool read_only, silt_error *err) {
    if (session_in_transaction(s))
        return error_set(err, SILT_INVALID, "COMMIT or ROLLBACK first.",
                         "cannot start a transaction within a transaction");
    s->work.mode = WORK_EXPLICIT;
    s->work.read_only = read_only;
    return SILT_OK;
}

/* Both leave the work to session_end_statement, as for a statement outside a transaction. */

silt_status session_commit(session *s, silt_error *err) {
    if (!session_in_transaction(s))
        return error_set(err, SILT_INVALID, NULL, "cannot commit: no transaction is active");
    bool aborted = s->work.mode == WORK_ABORTED;
    s->work.mode = WORK_IMPLICIT;
    if (!aborted) return SILT_OK;
    return error_set(err, SILT_ERROR, NULL,
                     "the transaction was rolled back, because one of its statements failed");
}

silt_status session_rollback(session *s, silt_error *err) {
    if (!session_in_transaction(s))
        return error_set(err, SILT_INVALID, NULL, "cannot roll back: no transaction is active");
    s->work.mode = WORK_IMPLICIT;
    s->work.rolled_back = true;
    return SILT_OK;
}

static bool is_current(const open_table *table, const snapshot *read) {
    if (table->log != snapshot_log(read)) return false;
    /* An older version cannot change, and a newer one is the transaction's own. */
    return !table->base || snapshot_version(read) >= snapshot_version(table->base);
}

/* What was read of a table by name decides which of other writers' commits conflict with ours. */
void work_record_reads(session *s) {
    size_t count;
    const scan_read *reads = scan_reads(s->engine, &count);
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < s->work.tables.count && reads[i].by_name; k++) {
            open_table *table = s->work.tables.items[k];
            if (!table->loaded || !is_current(table, reads[i].snap)) continue;
            VEC_PUSH(s->work.mem, &table->reads, predicate_copy(s->work.mem, reads[i].condition));
        }
    }
}

/* As in DuckDB, a statement that was refused before it ran leaves the transaction as it was. */
static bool was_refused(silt_status status) {
    return status == SILT_INVALID || status == SILT_NOT_FOUND || status == SILT_EXISTS ||
           status == SILT_UNSUPPORTED || status == SILT_DENIED;
}

static void discard_statement(session *s, silt_status status) {
    for (size_t i = 0; i < s->work.tables.count; i++)
        if (s->work.tables.items[i]->txn) txn_discard_statement(s->work.tables.items[i]->txn);
    if (!session_in_transaction(s)) return;
    silt_error ignored;
    bool duckdb_aborted = engine_in_transaction(s->engine) &&
                          engine_exec(s->engine, STR("SELECT 1"), &ignored) != SILT_OK;
    if (!was_refused(status) || duckdb_aborted) s->work.mode = WORK_ABORTED;
}

static silt_status settle(session *s, silt_status status, silt_error *err) {
    for (size_t i = 0; i < s->work.named.count; i++) {
        named_table *name = s->work.named.items[i];
        if (name->standing != NAME_RESERVED) continue;
        name->standing = status == SILT_OK ? NAME_CREATED : NAME_ABANDONED;
        if (status != SILT_OK || !name->entry.atomic) continue;
        status = name->in->catalog->ops->register_table(name->in->catalog, &name->entry, NULL, err);
        name->standing = NAME_LISTED;
    }
    if (status != SILT_OK) {
        discard_statement(s, status);
        return status;
    }
    if (session_in_transaction(s) || session_is_writing(s)) work_record_reads(s);
    return session_in_transaction(s) || s->work.rolled_back ? SILT_OK : work_commit(s, err);
}

/* Between transactions, only tables that are attached at a fixed version need their logs. */
static void trim_logs(session *s) {
    arena *mem = arena_new();
    VEC(delta_log *) held = {0};
    for (size_t i = 0; i < s->attachments.count; i++)
        if (s->attachments.items[i]->fixed)
            VEC_PUSH(mem, &held, snapshot_log(s->attachments.items[i]->fixed));
    log_cache_trim(s->logs, held.items, held.count);
    arena_free(mem);
}

static void follow_writes(session *s, write_hook *after_write) {
    s->work.in_aftermath = true;
    for (size_t i = 0, count = s->work.writes.count; i < count; i++) {
        work_defer_interrupt(s);
        if (s->interrupt_deferred) return;
        finished_write write = s->work.writes.items[i];
        after_write(s, &write);
    }
}

silt_status session_end_statement(session *s, silt_status status, write_hook *after_write,
                                  int64_t *rows_changed, silt_error *err) {
    status = settle(s, status, err);
    if (status == SILT_OK && rows_changed && s->rows_changed >= 0) *rows_changed = s->rows_changed;
    if (status == SILT_OK && !session_in_transaction(s)) follow_writes(s, after_write);
    s->rows_changed = -1;

    silt_error failure;
    bool is_over = !session_in_transaction(s);
    silt_status ended = is_over ? engine_finish(s->engine, false, &failure) : SILT_OK;
    if (status == SILT_OK) trace_flush(s);
    if (ended == SILT_OK) ended = engine_end_statement(s->engine, status == SILT_OK, &failure);
    /* Deleting the files of a rolled-back write must not itself be cancelled. */
    work_defer_interrupt(s);
    if (is_over) {
        if (status != SILT_OK || ended != SILT_OK || s->work.rolled_back) postponed_forget(s);
        work_reset(&s->work);
        for (size_t i = 0; i < s->attachments.count; i++)
            atomic_catalog_end_transaction(s->attachments.items[i]->catalog);
        trim_logs(s);
    }
    log_cache_end_statement(s->logs);
    if (s->interrupt_deferred) atomic_store(&s->watch.interrupted, true);
    s->interrupt_deferred = false;
    if (status != SILT_OK || ended == SILT_OK) return status;
    *err = failure;
    return ended;
}
