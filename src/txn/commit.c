/* Preparing and committing: try the next version, and after a lost race check and try again. */
#include "base/clock.h"
#include "base/random.h"
#include "base/uri.h"
#include "protocol/feature.h"
#include "txn/attempt.h"
#include "txn/rewrites.h"

#include <assert.h>

/* A transaction on its way to a version. */
typedef struct {
    txn *txn;
    str id;
    snapshot *previous; /* the newest version that it is known to be able to follow; retained */
    snapshot *after;
    str_pairs metrics;
    turn place;
    arena *scratch;
} race;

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

static int64_t next_version(const race *r) {
    return r->previous ? snapshot_version(r->previous) + 1 : 0;
}

/* SILT_EXISTS if another writer has the next version. */
static silt_status try_version(race *r, silt_error *err) {
    txn *t = r->txn;
    TRY(monitor_check(log_monitor(t->log), err));
    TRY(rewrites_settle(t, r->scratch, err));
    commit_attempt attempt;
    TRY(attempt_make(t, r->previous, r->id, r->scratch, &attempt, err));
    committer *catalog = t->options.committer;
    upkeep_options upkeep = t->options.upkeep;
    int64_t started = clock_steady_ms();
    silt_status status = catalog ? catalog->commit(catalog, &attempt, &upkeep, err)
                                 : log_put_commit(t->log, r->previous, attempt.lines, err);
    turn_note_try(&r->place, clock_steady_ms() - started);
    t->keeps_files = status == SILT_OK || status == SILT_OUTCOME_UNKNOWN;
    TRY(status);
    r->metrics = str_pairs_copy(t->mem, &attempt.metrics);
    delete_unused_files(t, r->scratch);
    r->after = snapshot_keep(log_after_commit(t->log, r->previous, attempt.lines, &upkeep), t->mem);
    return SILT_OK;
}

static silt_status check_winners(race *r, const snapshot *latest, bool is_last_try,
                                 silt_error *err) {
    txn *t = r->txn;
    if (r->previous && !str_eq(snapshot_metadata(r->previous)->id, snapshot_metadata(latest)->id))
        return error_set(err, SILT_CONFLICT, "Run the statement or transaction again.",
                         "commit conflict: another writer replaced table \"%.*s\" with a new one, "
                         "so nothing was committed",
                         STR_ARG(log_root(t->log)));
    for (int64_t version = next_version(r); version <= snapshot_version(latest); version++)
        TRY(conflict_check(t, latest, version, is_last_try, &r->place, err));
    if (is_last_try) /* a catalog may refuse a version before it shows the winner */
        return conflict_report(t, &(winner){.version = next_version(r)}, "ConcurrentWrite",
                               "delta_commit_retries allows no further try", err);
    return SILT_OK;
}

/* Moves on to the newest version, if the transaction can follow it. */
static silt_status catch_up(race *r, bool is_last_try, bool *moved, silt_error *err) {
    committer *catalog = r->txn->options.committer;
    const log_tail *tail = NULL;
    if (catalog) TRY(catalog->tail(catalog, r->scratch, &tail, err));
    snapshot *latest = NULL;
    TRY(log_latest(r->txn->log, tail, &latest, err));
    snapshot_keep(latest, r->scratch);
    log_fetch_commits(latest, next_version(r), r->scratch);
    TRY(check_winners(r, latest, is_last_try, err));
    *moved = snapshot_version(latest) >= next_version(r);
    if (!*moved) return SILT_OK;
    snapshot_release(r->previous);
    r->previous = snapshot_retain(latest);
    return SILT_OK;
}

/* On a local disk a look costs far less than a try, which syncs a file before it learns its fate.
 */
static bool is_overtaken(const race *r) {
    const txn *t = r->txn;
    if (!r->previous || t->options.committer || !location_is_local(log_root(t->log))) return false;
    store_entry entry;
    silt_error ignored;
    str next = log_commit_location(t->log, next_version(r), r->scratch);
    return store_stat(log_store(t->log), next, &entry, &ignored) == SILT_OK;
}

/* Each request between seeing the newest version and trying the next is a chance for others, so
 * the winners are fetched once, for the snapshot and the check alike. */
static void begin_round(race *r) {
    arena_reset(r->scratch);
    log_keep_commits(r->txn->log, r->scratch);
}

/* After a loss. A pause in which nobody commits shows that nobody is ahead after all. */
static silt_status await_turn(race *r, bool is_last_try, silt_error *err) {
    const monitor *watch = log_monitor(r->txn->log);
    bool moved = false;
    TRY(catch_up(r, is_last_try, &moved, err));
    if (!moved) return monitor_sleep(watch, turn_refused_ms(&r->place), err);
    for (int64_t pause; moved && (pause = turn_pause_ms(&r->place, next_version(r))) > 0;) {
        TRY(monitor_sleep(watch, pause, err));
        begin_round(r);
        TRY(catch_up(r, false, &moved, err));
    }
    return SILT_OK;
}

static silt_status run_race(race *r, silt_error *err) {
    for (int64_t losses = 0;; losses++) {
        begin_round(r);
        silt_status status = is_overtaken(r) ? SILT_EXISTS : try_version(r, err);
        if (status != SILT_EXISTS) return status;
        TRY(await_turn(r, losses >= r->txn->options.retries, err));
    }
}

/* RESTORE, CLONE and CONVERT, which are exclusive, add files that they did not write. */
static add_list written_files(txn *t) {
    add_list files = {0};
    for (size_t i = 0; !t->exclusive && i < t->files.count; i++) {
        const file_entry *entry = t->files.items[i];
        if (entry->add && entry->add->data_change && !entry->remove)
            VEC_PUSH(t->mem, &files, *entry->add);
    }
    return files;
}

silt_status txn_commit(txn *t, txn_outcome *out, silt_error *err) {
    assert(!t->finished);
    t->finished = true;
    int64_t read_version = t->base ? snapshot_version(t->base) : -1;
    *out = (txn_outcome){.version = read_version};
    if (!txn_has_changes(t)) return SILT_OK;
    TRY(txn_prepare(t, err));

    add_list written = written_files(t);
    race r = {.txn = t,
              .id = uuid_new(t->mem),
              .previous = snapshot_retain(t->base),
              .place.read_version = read_version,
              .scratch = arena_new()};
    silt_status status = run_race(&r, err);
    if (status == SILT_OK)
        *out = (txn_outcome){.committed = true,
                             .version = next_version(&r),
                             .files_left = t->files_left,
                             .had_rivals = next_version(&r) > read_version + 1,
                             .operation = txn_operation(t),
                             .metrics = r.metrics,
                             .after = r.after,
                             .written = written};
    arena_free(r.scratch);
    snapshot_release(r.previous);
    return status;
}
