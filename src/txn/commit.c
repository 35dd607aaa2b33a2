/* Committing: try the next version, and after a lost race check and try again. */
#include "base/clock.h"
#include "base/random.h"
#include "base/uri.h"
#include "txn/attempt.h"
#include "txn/rewrites.h"

#include <assert.h>

/* Transactions on their way to a version each: one, or those that a joint committer takes. */
typedef struct {
    txn *const *txns;
    txn_outcome *outcomes;
    size_t count;
    joint_committer *joint;
    txn_signature signature;
    arena *scratch;
} race;

static void delete_unused_files(const txn *t, arena *mem) {
    str_list needed = {0}, unused = {0};
    silt_error ignored;
    if (txn_sort_files(t, mem, &needed, &unused, &ignored) == SILT_OK)
        txn_delete_files(t, unused.items, unused.count);
}

static int64_t next_version(const txn *t) {
    return t->previous ? snapshot_version(t->previous) + 1 : 0;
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

static void after_commit(txn *t, const commit_attempt *attempt, const upkeep_options *upkeep,
                         arena *scratch, txn_outcome *out) {
    delete_unused_files(t, scratch);
    snapshot *after = log_after_commit(t->log, t->previous, attempt->lines, upkeep);
    *out = (txn_outcome){.committed = true,
                         .version = attempt->version,
                         .files_left = t->files_left,
                         .had_rivals = t->previous != t->base,
                         .operation = txn_operation(t),
                         .metrics = str_pairs_copy(t->mem, &attempt->metrics),
                         .after = snapshot_keep(after, t->mem),
                         .written = out->written};
}

static silt_status make_attempt(const race *r, txn *t, commit_attempt *out, silt_error *err) {
    TRY(monitor_check(log_monitor(t->log), err));
    *out = (commit_attempt){.log = t->log, .previous = t->previous, .version = next_version(t)};
    if (t->prepared) {
        TRY(rewrites_settle(t, r->scratch, err));
        TRY(attempt_make(t, t->previous, r->signature.id, r->scratch, out, err));
        out->operation = txn_operation(t);
    }
    out->committer = t->options.committer;
    return SILT_OK;
}

static silt_status submit(const race *r, const commit_attempt *attempts, upkeep_options *upkeep,
                          silt_error *err) {
    if (r->joint)
        return r->joint->commit(
            r->joint,
            &(joint_attempt){r->signature.id, r->signature.user_name, attempts, upkeep, r->count},
            err);
    committer *catalog = attempts->committer;
    return catalog ? catalog->commit(catalog, attempts, upkeep, err)
                   : log_put_commit(attempts->log, attempts->previous, attempts->lines, err);
}

/* SILT_EXISTS if another writer has a next version. */
static silt_status try_versions(race *r, silt_error *err) {
    commit_attempt *attempts = NEW_ARRAY(r->scratch, commit_attempt, r->count);
    upkeep_options *upkeep = NEW_ARRAY(r->scratch, upkeep_options, r->count);
    for (size_t i = 0; i < r->count; i++) {
        TRY(make_attempt(r, r->txns[i], &attempts[i], err));
        upkeep[i] = r->txns[i]->options.upkeep;
    }
    int64_t started = clock_steady_ms();
    silt_status status = submit(r, attempts, upkeep, err);
    int64_t took_ms = clock_steady_ms() - started;
    for (size_t i = 0; i < r->count; i++) {
        txn *t = r->txns[i];
        turn_note_try(&t->place, took_ms);
        t->keeps_files = t->prepared && (status == SILT_OK || status == SILT_OUTCOME_UNKNOWN);
        if (status == SILT_OK && t->prepared)
            after_commit(t, &attempts[i], &upkeep[i], r->scratch, &r->outcomes[i]);
    }
    return status;
}

static silt_status check_winners(txn *t, const snapshot *latest, bool is_last_try,
                                 silt_error *err) {
    if (t->previous && !str_eq(snapshot_metadata(t->previous)->id, snapshot_metadata(latest)->id))
        return error_set(err, SILT_CONFLICT, "Run the statement or transaction again.",
                         "commit conflict: another writer replaced table \"%.*s\" with a new one, "
                         "so nothing was committed",
                         STR_ARG(log_root(t->log)));
    for (int64_t version = next_version(t); version <= snapshot_version(latest); version++)
        TRY(conflict_check(t, latest, version, is_last_try, &t->place, err));
    return SILT_OK;
}

/* Moves on to the newest version, if the transaction can follow it. Each request between seeing
 * that version and trying the next is a chance for others, so the winners are fetched once, for the
 * snapshot and the check alike. */
static silt_status catch_up(txn *t, bool is_last_try, arena *scratch, bool *moved,
                            silt_error *err) {
    const log_tail *tail;
    *moved = false;
    TRY(txn_newest_tail(t, scratch, &tail, err));
    snapshot *latest = NULL;
    silt_status status = log_latest(t->log, tail, &latest, err);
    if (status == SILT_NOT_FOUND && !t->base) return SILT_OK;
    TRY(status);
    snapshot_keep(latest, scratch);
    log_fetch_commits(latest, next_version(t), scratch);
    TRY(check_winners(t, latest, is_last_try, err));
    *moved = snapshot_version(latest) >= next_version(t);
    if (!*moved) return SILT_OK;
    snapshot_release(t->previous);
    t->previous = snapshot_retain(latest);
    return SILT_OK;
}

silt_status txn_check(txn *t, silt_error *err) {
    arena *scratch = arena_new();
    bool moved;
    log_keep_commits(t->log, scratch);
    silt_status status = catch_up(t, t->options.retries == 0, scratch, &moved, err);
    arena_free(scratch);
    return status;
}

/* On a local disk a look costs far less than a try, which syncs a file before it learns its fate.
 */
static bool is_overtaken(const race *r) {
    if (r->joint) return false;
    const txn *t = r->txns[0];
    if (!t->previous || t->options.committer || !location_is_local(log_root(t->log))) return false;
    store_entry entry;
    silt_error ignored;
    str next = log_commit_location(t->log, next_version(t), r->scratch);
    return store_stat(log_store(t->log), next, &entry, &ignored) == SILT_OK;
}

static void begin_round(race *r) {
    arena_reset(r->scratch);
    for (size_t i = 0; i < r->count; i++) log_keep_commits(r->txns[i]->log, r->scratch);
}

/* `*crowded` is one whose table has moved on; NULL if none has. */
static silt_status catch_all_up(race *r, bool is_last_try, txn **crowded, silt_error *err) {
    *crowded = NULL;
    for (size_t i = 0; i < r->count; i++) {
        bool moved;
        TRY(catch_up(r->txns[i], is_last_try, r->scratch, &moved, err));
        if (moved && !*crowded) *crowded = r->txns[i];
    }
    return SILT_OK;
}

/* After a loss. A pause in which nobody commits shows that nobody is ahead after all. */
static silt_status await_turn(race *r, bool is_last_try, silt_error *err) {
    txn *first = r->txns[0], *t;
    const monitor *watch = log_monitor(first->log);
    TRY(catch_all_up(r, is_last_try, &t, err));
    if (is_last_try) /* a catalog may refuse a version before it shows the winner */
        return conflict_report(first, &(winner){.version = next_version(first)}, "ConcurrentWrite",
                               "delta_commit_retries allows no further try", err);
    if (!t) return monitor_sleep(watch, turn_refused_ms(&first->place), err);
    for (int64_t pause; t && (pause = turn_pause_ms(&t->place, next_version(t))) > 0;) {
        TRY(monitor_sleep(watch, pause, err));
        begin_round(r);
        TRY(catch_all_up(r, false, &t, err));
    }
    return SILT_OK;
}

static silt_status run_race(race *r, silt_error *err) {
    for (int64_t losses = 0;; losses++) {
        begin_round(r);
        silt_status status = is_overtaken(r) ? SILT_EXISTS : try_versions(r, err);
        if (status != SILT_EXISTS || r->count == 0) return status;
        TRY(await_turn(r, losses >= r->txns[0]->options.retries, err));
    }
}

silt_status txn_commit_together(joint_committer *joint, txn *const *txns, size_t count,
                                txn_signature signature, txn_outcome *out, silt_error *err) {
    assert(joint || count == 1);
    for (size_t i = 0; i < count; i++) {
        txn *t = txns[i];
        assert(!t->finished);
        t->finished = true;
        out[i] = (txn_outcome){.version = t->place.read_version};
        TRY(txn_prepare(t, err));
        out[i].written = written_files(t);
    }
    if (!joint && !txns[0]->prepared) return SILT_OK;
    race r = {txns, out, count, joint, signature, arena_new()};
    silt_status status = run_race(&r, err);
    arena_free(r.scratch);
    return status;
}

silt_status txn_commit(txn *t, txn_outcome *out, silt_error *err) {
    return txn_commit_together(NULL, &t, 1, (txn_signature){.id = uuid_new(t->mem)}, out, err);
}
