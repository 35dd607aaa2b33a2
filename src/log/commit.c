#include "log/commit.h"

#include "base/clock.h"
#include "base/uri.h"
#include "log/replay/cache.h"
#include "log/snapshot_state.h"

#include <inttypes.h>

enum { CLOCK_SKEW_MS = 2000, FETCHED_AT_ONCE = 32, SMALL_COMMIT_BYTES = 1 << 20 };

typedef struct {
    arena *mem;
    action_list *out;
} commit_reader;

static silt_status take_actions(void *context, size_t index, size_t worker, str text,
                                silt_error *err) {
    (void)index, (void)worker;
    const commit_reader *reader = context;
    return actions_parse(reader->mem, text, reader->out, err);
}

static str find_commit(const delta_log *log, int64_t version, arena *mem) {
    for (size_t i = 0; log->tail && i < log->tail->commits.count; i++)
        if (log->tail->commits.items[i].version == version)
            return log->tail->commits.items[i].location;
    return log_commit_location(log, version, mem);
}

silt_status log_read_commit(const snapshot *latest, int64_t version, arena *mem, action_list *out,
                            silt_error *err) {
    const delta_log *log = latest->log;
    log_file file = {.version = version, .location = find_commit(log, version, mem)};
    *out = (action_list){0};
    const str *kept = fetched_find(log->fetched, file.location);
    if (kept) return actions_parse(mem, *kept, out, err);
    silt_status status =
        log_visit_files(log, &file, 1, take_actions, &(commit_reader){mem, out}, err);
    if (status != SILT_NOT_FOUND) return status;
    return error_set(err, status, "DESCRIBE VERSIONS lists the versions that are left.",
                     "commit %" PRId64 " of table \"%.*s\" is no longer in its log", version,
                     STR_ARG(log->root));
}

static silt_status ignore_text(void *context, size_t index, size_t worker, str text,
                               silt_error *err) {
    (void)context, (void)index, (void)worker, (void)text, (void)err;
    return SILT_OK;
}

void log_keep_commits(delta_log *log, arena *mem) {
    if (!location_is_local(log->root)) fetched_keep(log->fetched, mem);
}

void log_fetch_commits(const snapshot *latest, int64_t first, arena *mem) {
    const delta_log *log = latest->log;
    int64_t last = latest->version;
    silt_error ignored;
    while (first <= last && fetched_has_room(log->fetched)) {
        log_file files[FETCHED_AT_ONCE];
        size_t count = 0;
        for (; first <= last && count < FETCHED_AT_ONCE; first++) {
            str location = find_commit(log, first, mem);
            if (!fetched_find(log->fetched, location))
                files[count++] = (log_file){.version = first, .location = location};
        }
        if (log_visit_files(log, files, count, ignore_text, NULL, &ignored) != SILT_OK) return;
    }
}

/* Whether the file that made `base` is still there, and no checkpoint is past the version after it.
 * If so the table has not been made again, and clean-up cannot have removed that version. */
static silt_status base_stands(const snapshot *base, arena *mem, bool *out, silt_error *err) {
    const delta_log *log = base->log;
    int64_t checkpoint = -1;
    *out = false;
    if (location_is_local(log->root)) { /* where a listing costs as much as the history is long */
        store_entry entry;
        TRY(listing_read_hint(log, &checkpoint, err));
        silt_status status = store_stat(log->files, base->anchor.location, &entry, err);
        if (status != SILT_OK) return status == SILT_NOT_FOUND ? SILT_OK : status;
        *out = entry.tag == base->anchor.tag && checkpoint <= base->version + 1;
        return SILT_OK;
    }
    log_listing listing;
    TRY(listing_read(log, base->version, mem, &listing, err));
    if (listing.checkpoints.count > 0)
        checkpoint = listing.checkpoints.items[listing.checkpoints.count - 1].version;
    *out = snapshot_find_anchor(base, &listing) && checkpoint <= base->version + 1;
    return SILT_OK;
}

/* For a base that may not stand: SILT_OK if it is the latest version after all. */
static silt_status check_base_again(const snapshot *base, silt_error *err) {
    delta_log *log = base->log;
    snapshot *latest = NULL;
    silt_status status = log_latest(log, NULL, &latest, err);
    if (status != SILT_NOT_FOUND) TRY(status);
    bool same = latest && latest->version >= base->version &&
                str_eq(latest->head.metadata->id, base->head.metadata->id);
    bool overtaken = latest && latest->version > base->version;
    snapshot_release(latest);
    if (!same)
        return error_set(err, SILT_CONFLICT, "Run the statement again.",
                         "table \"%.*s\" was deleted or made again while this statement ran",
                         STR_ARG(log->root));
    if (!overtaken) return SILT_OK;
    return error_set(err, SILT_EXISTS, NULL,
                     "version %" PRId64 " of table \"%.*s\" has been committed by another writer",
                     base->version + 1, STR_ARG(log->root));
}

typedef enum { COMMIT_STANDS, COMMIT_IS_STRAY, COMMIT_IN_DOUBT } commit_fate;

/* `later` is the first commit after ours. If it is the older of the two, its writer never saw ours.
 * Writers' clocks differ a little, so while nothing is missing only a clear difference counts. */
static commit_fate fate_by_order(const log_file *ours, const log_file *later, bool base_is_there) {
    int64_t lead = later->modified_ms - ours->modified_ms;
    if (later->version > ours->version + 1) return lead < 0 ? COMMIT_IS_STRAY : COMMIT_IN_DOUBT;
    if (lead < -CLOCK_SKEW_MS) return COMMIT_IS_STRAY;
    return base_is_there || lead > 0 ? COMMIT_STANDS : COMMIT_IN_DOUBT;
}

/* A commit landed, but its base may not stand. Either other writers and clean-up followed it
 * closely, or its writer stalled, and has just taken a version number that clean-up had freed. */
static silt_status find_fate(const snapshot *base, int64_t version, arena *mem, commit_fate *out,
                             silt_error *err) {
    log_listing listing;
    TRY(listing_read(base->log, base->version, mem, &listing, err));
    const log_files *commits = &listing.commits;
    const log_file *ours = log_files_find(commits, version);
    bool base_is_there = snapshot_find_anchor(base, &listing) != NULL;
    *out = COMMIT_IN_DOUBT;
    if (!ours) return SILT_OK;
    bool checkpoint_past =
        log_files_from(&listing.checkpoint_files, version + 1) < listing.checkpoint_files.count;
    if (checkpoint_past) {
        if (ours + 1 < commits->items + commits->count)
            *out = fate_by_order(ours, ours + 1, base_is_there);
        return SILT_OK;
    }
    snapshot *latest = NULL;
    silt_status status = base_is_there ? SILT_OK : log_latest(base->log, NULL, &latest, err);
    bool same =
        base_is_there || (latest && str_eq(latest->head.metadata->id, base->head.metadata->id));
    snapshot_release(latest);
    if (same) *out = COMMIT_STANDS;
    /* It went into another table, or into an empty folder, and nobody has built on it there. */
    else if (listing_latest(&listing) == version &&
             (latest || (status == SILT_CORRUPT && !log_files_find(commits, base->version))))
        *out = COMMIT_IS_STRAY;
    return *out == COMMIT_IN_DOUBT ? status : SILT_OK;
}

/* The same for version 0, which has no base: the table may have been made by another writer since.
 */
static silt_status find_first_fate(const delta_log *log, arena *mem, commit_fate *out,
                                   silt_error *err) {
    log_listing listing;
    TRY(listing_read(log, 0, mem, &listing, err));
    const log_file *ours = log_files_find(&listing.commits, 0);
    if (log_files_from(&listing.checkpoint_files, 1) == listing.checkpoint_files.count)
        *out = COMMIT_STANDS;
    else if (ours && listing.commits.count > 1) *out = fate_by_order(ours, ours + 1, true);
    return SILT_OK;
}

static silt_status confirm_commit(delta_log *log, const snapshot *base, const log_file *written,
                                  arena *mem, silt_error *err) {
    bool stands = false;
    commit_fate fate = COMMIT_IN_DOUBT;
    silt_status status =
        base ? base_stands(base, mem, &stands, err) : find_first_fate(log, mem, &fate, err);
    if (base && status == SILT_OK && !stands)
        status = find_fate(base, written->version, mem, &fate, err);
    if (stands || fate == COMMIT_STANDS) return SILT_OK;
    if (fate == COMMIT_IS_STRAY)
        status = store_delete(log->files, log->root, &written->location, 1, err);
    if (fate == COMMIT_IS_STRAY && status == SILT_OK)
        return error_set(
            err, SILT_CONFLICT, "Run the statement again.",
            "table \"%.*s\" was made again, or its log cleaned up past version %" PRId64
            ", while this statement ran",
            STR_ARG(log->root), written->version);
    return error_set(
        err, SILT_OUTCOME_UNKNOWN, "Look at the table before running the statement again.",
        "version %" PRId64 " of table \"%.*s\" was written, but could not be confirmed: %s",
        written->version, STR_ARG(log->root),
        status == SILT_OK ? "log clean-up overtook it" : err->message);
}

static silt_status check_before(delta_log *log, const snapshot *base, arena *mem, silt_error *err) {
    if (base) {
        bool stands;
        TRY(base_stands(base, mem, &stands, err));
        return stands ? SILT_OK : check_base_again(base, err);
    }
    log_listing listing;
    TRY(listing_read(log, 0, mem, &listing, err));
    if (listing_latest(&listing) < 0) return SILT_OK;
    return error_set(err, SILT_EXISTS, NULL, "table \"%.*s\" has been created by another writer",
                     STR_ARG(log->root));
}

/* On an object store each check is a request. None is needed for a base that this statement has
 * only just seen to be the latest: a version after it is too young for any clean-up. */
static bool needs_check(const delta_log *log, const snapshot *base) {
    return location_is_local(log->root) || (base && snapshot_log_is_short_lived(base)) ||
           !log->newest_seen.is_fresh || log->newest_seen.version != (base ? base->version : -1) ||
           log->newest_seen.tag != (base ? base->anchor.tag : 0) ||
           clock_steady_ms() - log->newest_seen.steady_ms > LOG_TRUSTED_MS;
}

/* Goes by the commits that the session has read anyway or, if it needed none, by the newest. */
static void warn_of_careless_writer(delta_log *log, const snapshot *base, arena *mem) {
    fetched_commits *seen = log->fetched;
    if (!base || seen->has_warned || !str_has_prefix(uri_scheme(log->root), STR("s3"))) return;
    action_list unused;
    silt_error ignored;
    if (!seen->any && !log->has_committed && base->anchor.size <= SMALL_COMMIT_BYTES &&
        log_read_commit(base, base->version, mem, &unused, &ignored) != SILT_OK)
        seen->any = true; /* once is enough */
    if (!seen->careless_writer[0]) return;
    seen->has_warned = true;
    monitor_warn(
        log->watch,
        "table \"%.*s\" is also written by %s, which may commit to S3 without a conditional "
        "put; if it does so while silt is writing, one of the two commits can be lost",
        STR_ARG(log->root), seen->careless_writer);
}

static silt_status put_commit(delta_log *log, const snapshot *base, str lines, arena *mem,
                              silt_error *err) {
    warn_of_careless_writer(log, base, mem);
    if (needs_check(log, base)) TRY(check_before(log, base, mem, err));

    int64_t version = base ? base->version + 1 : 0;
    str location = log_commit_location(log, version, mem);
    store_entry entry;
    TRY(store_put_new(log->files, location, lines, &entry, err));
    log_file written = {version, version, 1, 1, location, entry.size, entry.modified_ms, entry.tag};
    if (needs_check(log, base)) TRY(confirm_commit(log, base, &written, mem, err));
    log->written = written;
    log->written.location = STR_NULL;
    return SILT_OK;
}

silt_status log_put_commit(delta_log *log, const snapshot *base, str lines, silt_error *err) {
    arena *mem = arena_new();
    log->written = (log_file){0};
    silt_status status = put_commit(log, base, lines, mem, err);
    arena_free(mem);
    return status;
}
