/* Preparing and committing: try the next version, and after a lost race check and try again. */
#include "base/clock.h"
#include "base/random.h"
#include "base/uri.h"
#include "protocol/feature.h"
#include "txn/attempt.h"
#include "txn/conflict.h"

#include <assert.h>

enum { LONGEST_BACKOFF_MS = 2000, MOST_DOUBLINGS = 4 };

static silt_status finish_feed(txn *t, silt_error *err) {
    if (!t->feed.write || t->change_files.count == 0) return SILT_OK;
    size_t writers = 0;
    for (size_t i = 0; i < t->steps.count; i++) {
        const txn_change *change = &t->steps.items[i].change;
        writers += change->adds.count || change->removes.count;
    }
    if (writers < 2) return SILT_OK;
    cdc_list files = {0};
    TRY(t->feed.write(t->feed.context, t, t->steps.items, t->steps.count, &files, err));
    t->change_files = (cdc_list){0};
    for (size_t i = 0; i < files.count; i++)
        VEC_PUSH(t->mem, &t->change_files, cdc_file_copy(t->mem, &files.items[i]));
    return SILT_OK;
}

silt_status txn_prepare(txn *t, silt_error *err) {
    if (t->prepared || !txn_has_changes(t)) return SILT_OK;
    if (!t->options.committer && protocol_supports(txn_protocol(t), FEATURE_CATALOG_MANAGED))
        return error_set(err, SILT_DENIED,
                         "Use an attached Unity Catalog, and give a new table no LOCATION.",
                         "table \"%.*s\" cannot be catalog-managed, since no catalog manages it",
                         STR_ARG(log_root(t->log)));
    txn_discard_statement(t);
    TRY(finish_feed(t, err));
    str_list needed = {0}, unused = {0};
    TRY(txn_sort_files(t, t->mem, &needed, &unused, err));
    silt_status status =
        store_sync(log_store(t->log), log_root(t->log), needed.items, needed.count, err);
    if (status == SILT_NOT_FOUND)
        return error_set(
            err, status, "Was the table dropped, renamed or vacuumed meanwhile?",
            "nothing was committed to table \"%.*s\", since a new file of it is gone: %s",
            STR_ARG(log_root(t->log)), err->message);
    TRY(status);
    t->prepared = true;
    return SILT_OK;
}

static void delete_unused_files(const txn *t, arena *mem) {
    str_list needed = {0}, unused = {0};
    silt_error ignored;
    if (txn_sort_files(t, mem, &needed, &unused, &ignored) == SILT_OK)
        txn_delete_files(t, unused.items, unused.count);
}

/* SILT_EXISTS if another writer has the version after `previous`. */
static silt_status try_version(txn *t, snapshot *previous, str txn_id, arena *mem,
                               silt_error *err) {
    TRY(monitor_check(log_monitor(t->log), err));
    commit_attempt attempt;
    TRY(attempt_make(t, previous, txn_id, mem, &attempt, err));
    committer *catalog = t->options.committer;
    upkeep_options upkeep = t->options.upkeep;
    silt_status status = catalog ? catalog->commit(catalog, &attempt, &upkeep, err)
                                 : log_put_commit(t->log, previous, attempt.lines, err);
    t->keeps_files = status == SILT_OK || status == SILT_OUTCOME_UNKNOWN;
    TRY(status);
    delete_unused_files(t, mem);
    log_after_commit(t->log, previous, attempt.lines, &upkeep);
    return SILT_OK;
}

static silt_status load_latest(txn *t, arena *mem, snapshot **out, silt_error *err) {
    committer *catalog = t->options.committer;
    const log_tail *tail = NULL;
    if (catalog) TRY(catalog->tail(catalog, mem, &tail, err));
    return log_latest(t->log, tail, out, err);
}

static silt_status check_winners(txn *t, const snapshot *previous, const snapshot *latest,
                                 bool is_last_try, silt_error *err) {
    int64_t first = previous ? snapshot_version(previous) + 1 : 0;
    if (previous && !str_eq(snapshot_metadata(previous)->id, snapshot_metadata(latest)->id))
        return error_set(err, SILT_CONFLICT, "Run the statement or transaction again.",
                         "commit conflict: another writer replaced table \"%.*s\" with a new one, "
                         "so nothing was committed",
                         STR_ARG(log_root(t->log)));
    for (int64_t version = first; version <= snapshot_version(latest); version++)
        TRY(conflict_check(t, latest, version, is_last_try, err));
    if (is_last_try) /* a catalog may refuse a version before it shows the winner */
        return conflict_report(t, &(winner){.version = first}, "ConcurrentWrite",
                               "delta_commit_retries allows no further try", err);
    return SILT_OK;
}

/* Moves `*previous` on to the newest version, if the transaction can follow it. */
static silt_status catch_up(txn *t, snapshot **previous, bool is_last_try, arena *mem,
                            silt_error *err) {
    snapshot *latest = NULL;
    TRY(load_latest(t, mem, &latest, err));
    snapshot_keep(latest, mem);
    TRY(check_winners(t, *previous, latest, is_last_try, err));
    if (*previous && snapshot_version(latest) <= snapshot_version(*previous)) return SILT_OK;
    snapshot_release(*previous);
    *previous = snapshot_retain(latest);
    return SILT_OK;
}

/* On a local disk a look costs far less than a try, which syncs a file before it learns its fate.
 */
static bool is_overtaken(const txn *t, const snapshot *previous, arena *mem) {
    if (!previous || t->options.committer || !location_is_local(log_root(t->log))) return false;
    store_entry entry;
    silt_error ignored;
    str next = log_commit_location(t->log, snapshot_version(previous) + 1, mem);
    return store_stat(log_store(t->log), next, &entry, &ignored) == SILT_OK;
}

/* Waits are measured in tries, which suits a local disk and an object store alike. */
typedef struct {
    int doublings;    /* one for each lost try but the first, which costs no wait */
    int64_t first_ms; /* the quickest try so far: a slow one may have been held up by chance */
} backoff;

static silt_status back_off(const txn *t, backoff *b, int64_t try_ms, silt_error *err) {
    if (try_ms < b->first_ms) b->first_ms = try_ms + 1;
    int doublings = b->doublings;
    if (doublings < MOST_DOUBLINGS) b->doublings++;
    if (doublings < 0) return SILT_OK;
    return monitor_sleep(log_monitor(t->log),
                         clock_backoff_ms(doublings, b->first_ms, LONGEST_BACKOFF_MS), err);
}

static silt_status race(txn *t, snapshot **previous, arena *scratch, silt_error *err) {
    str txn_id = uuid_new(t->mem);
    backoff waits = {.doublings = -1, .first_ms = LONGEST_BACKOFF_MS};
    for (int64_t losses = 0;; losses++) {
        arena_reset(scratch);
        if (!is_overtaken(t, *previous, scratch)) {
            int64_t started = clock_steady_ms();
            silt_status status = try_version(t, *previous, txn_id, scratch, err);
            if (status != SILT_EXISTS) return status;
            TRY(back_off(t, &waits, clock_steady_ms() - started, err));
        }
        TRY(catch_up(t, previous, losses >= t->options.retries, scratch, err));
    }
}

silt_status txn_commit(txn *t, txn_outcome *out, silt_error *err) {
    assert(!t->finished);
    t->finished = true;
    *out = (txn_outcome){.version = t->base ? snapshot_version(t->base) : -1};
    if (!txn_has_changes(t)) return SILT_OK;
    TRY(txn_prepare(t, err));

    snapshot *previous = snapshot_retain(t->base);
    arena *scratch = arena_new();
    silt_status status = race(t, &previous, scratch, err);
    if (status == SILT_OK)
        *out = (txn_outcome){.committed = true,
                             .version = previous ? snapshot_version(previous) + 1 : 0,
                             .operation = txn_operation(t)};
    arena_free(scratch);
    snapshot_release(previous);
    return status;
}
