/* Snapshots from the cache: checking that a cached one still stands, and moving on from it. */
#include "base/clock.h"
#include "base/uri.h"
#include "log/history.h"
#include "log/replay/cache.h"
#include "log/replay/load.h"
#include "log/retention/availability.h"
#include "protocol/feature.h"

#include <inttypes.h>

/* Past this many new commits, it is worth looking for a checkpoint among them. */
enum { FEW_COMMITS = 100 };

/* Listing a local folder reads all of it, however long the history, so the commits after a cached
 * version are asked for by name. Sets `*done` unless it takes a listing after all. */
static silt_status probe_commits(const snapshot *cached, int64_t version, arena *mem,
                                 log_listing *out, bool *done, silt_error *err) {
    const delta_log *log = cached->log;
    log_file file = cached->anchor;
    *out = (log_listing){0};
    VEC_PUSH(mem, &out->commits, file);
    silt_status status = SILT_OK;
    while (status == SILT_OK && file.version < version) {
        if (out->commits.count > FEW_COMMITS) return SILT_OK;
        status = listing_stat_commit(log, file.version + 1, mem, &file, err);
        if (status == SILT_OK) VEC_PUSH(mem, &out->commits, file);
    }
    if (status == SILT_NOT_FOUND) { /* the end of the log, unless it is a gap */
        status = listing_stat_commit(log, file.version + 2, mem, &file, err);
        if (status == SILT_OK) return SILT_OK;
    }
    if (status != SILT_NOT_FOUND) TRY(status);
    /* A missing commit may also have been cleaned up. Clean-up stays below the hint, and other
     * engines delete the oldest first, so these two come last. */
    int64_t hint = -1, newest = out->commits.items[out->commits.count - 1].version;
    if (newest < version) TRY(listing_read_hint(log, &hint, err));
    if (hint > newest) return SILT_OK;
    status = listing_stat_commit(log, cached->version, mem, &out->commits.items[0], err);
    *done = status == SILT_OK;
    return status == SILT_NOT_FOUND ? SILT_OK : status;
}

static silt_status list_since(const snapshot *cached, int64_t version, arena *mem, log_listing *out,
                              silt_error *err) {
    const delta_log *log = cached->log;
    bool done = false;
    bool is_published = !log->tail || log->tail->latest_tag != 0;
    if (location_is_local(log->root) && is_published && !cached->anchor_is_checkpoint)
        TRY(probe_commits(cached, version, mem, out, &done, err));
    return done ? SILT_OK : listing_read(log, cached->version, mem, out, err);
}

static bool checkpoint_is_cheaper(const log_listing *listing, const log_files *commits,
                                  int64_t version) {
    for (size_t i = listing->checkpoints.count; i-- > 0;) {
        const log_checkpoint *checkpoint = &listing->checkpoints.items[i];
        if (checkpoint->version > version) continue;
        size_t saved = log_files_from(commits, checkpoint->version + 1);
        return saved > FEW_COMMITS && log_files_bytes(checkpoint->parts, checkpoint->part_count) <
                                          log_files_bytes(commits->items, saved);
    }
    return false;
}

/* Leaves `*out` NULL if the version has to be loaded from scratch. */
static silt_status catch_up(snapshot *cached, int64_t version, arena *mem, snapshot **out,
                            silt_error *err) {
    delta_log *log = cached->log;
    if (log->tail && log->tail->latest_tag != 0 && log->tail->latest_tag == cached->anchor.tag &&
        log->tail->latest_version == cached->version) {
        *out = snapshot_retain(cached);
        return SILT_OK;
    }
    log_listing listing;
    TRY(list_since(cached, version, mem, &listing, err));
    const log_file *anchor = snapshot_find_anchor(cached, &listing);
    if (!anchor) {
        cache_forget(log, cached);
        return SILT_OK;
    }
    snapshot_set_anchor(cached, anchor, cached->anchor_is_checkpoint);
    log->was_reused = true;
    if (version == LATEST_VERSION) version = listing_latest(&listing);
    if (version <= cached->version) {
        *out = snapshot_retain(cached);
        return SILT_OK;
    }
    log_files commits;
    if (segment_find_commits(&listing, cached->version + 1, version, false, mem, &commits) >= 0 ||
        checkpoint_is_cheaper(&listing, &commits, version))
        return SILT_OK;
    log_replay replay;
    silt_status status = replay_commits(log, &commits, mem, &replay, err);
    if (status == SILT_NOT_FOUND || status == SILT_CORRUPT)
        return SILT_OK; /* a checkpoint may do */
    TRY(status);
    /* Below a checkpoint, a commit may be that of a stalled writer, in a place that was freed. */
    int64_t hint = -1;
    if (snapshot_log_is_short_lived(cached)) TRY(listing_read_hint(log, &hint, err));
    if (hint > cached->version + 1 && hint <= version) return SILT_OK;
    TRY(snapshot_advance(log, cached, version, &replay, out, err));
    snapshot_set_anchor(*out, &commits.items[commits.count - 1], false);
    monitor_trace(log->watch,
                  "Applied versions %" PRId64 " to %" PRId64 " to the cached snapshot of %.*s",
                  cached->version + 1, version, STR_ARG(log->root));
    return SILT_OK;
}

static silt_status check_catalog(const snapshot *snap, silt_error *err) {
    if (snap->log->tail || !protocol_supports(snap->head.protocol, FEATURE_CATALOG_MANAGED))
        return SILT_OK;
    return error_set(
        err, SILT_DENIED, "Attach its catalog, and use the table's name there.",
        "table \"%.*s\" is managed by a catalog (catalogManaged), so it cannot be opened by "
        "its path: only the catalog knows its latest commits",
        STR_ARG(snap->log->root));
}

static silt_status find_snapshot(delta_log *log, const log_tail *tail, int64_t version,
                                 bool with_files, snapshot **out, silt_error *err) {
    cache_set_tail(log, tail);
    int64_t wanted = tail && version == LATEST_VERSION ? tail->latest_version : version;
    arena *mem = arena_new();
    snapshot *cached = tail && wanted > tail->latest_version ? NULL : cache_find(log, wanted),
             *snap = NULL;
    silt_status status = SILT_OK;
    if (cached)
        status = catch_up(snapshot_keep(snapshot_retain(cached), mem), wanted, mem, &snap, err);
    arena_free(mem);
    if (status == SILT_OK && !snap) status = load_snapshot(log, version, with_files, &snap, err);
    TRY(status);
    const file_list *files;
    status = check_catalog(snap, err);
    if (status == SILT_OK && with_files) status = snapshot_files(snap, &files, err);
    if (status != SILT_OK) {
        snapshot_release(snap);
        return status;
    }
    cache_remember(log, snap);
    *out = snap;
    return SILT_OK;
}

silt_status log_latest(delta_log *log, const log_tail *tail, snapshot **out, silt_error *err) {
    int64_t asked_ms = clock_steady_ms();
    log->newest_seen.is_fresh = false;
    silt_status status = find_snapshot(log, tail, LATEST_VERSION, false, out, err);
    if (status != SILT_OK && status != SILT_NOT_FOUND) return status;
    log->newest_seen.version = status == SILT_OK ? (*out)->version : -1;
    log->newest_seen.tag = status == SILT_OK ? (*out)->anchor.tag : 0;
    log->newest_seen.steady_ms = asked_ms;
    log->newest_seen.is_fresh = true;
    cache_mark_warm(log);
    return status;
}

/* An old version is wanted for its rows, and its log may be cleaned up while it is in use, so its
 * files are read at once. */
silt_status log_at_version(delta_log *log, const log_tail *tail, int64_t version, snapshot **out,
                           silt_error *err) {
    if (version == LATEST_VERSION) version--;
    silt_status status = find_snapshot(log, tail, version, true, out, err);
    if (status != SILT_NOT_FOUND && status != SILT_CORRUPT) return status;
    int64_t nearest = log_nearest_readable(log, version < 0 ? 0 : version);
    if (nearest < 0) return status;
    return error_set(err, status, err->hint, "%s; the nearest version that works is %" PRId64,
                     err->message, nearest);
}

silt_status log_at_timestamp(delta_log *log, const log_tail *tail, int64_t timestamp_ms,
                             snapshot **out, silt_error *err) {
    snapshot *latest;
    TRY(log_latest(log, tail, &latest, err));
    int64_t version = 0;
    silt_status status = history_version_at(latest, timestamp_ms, &version, err);
    snapshot_release(latest);
    TRY(status);
    return log_at_version(log, tail, version, out, err);
}
