/* What follows a commit: the cache, the checksum, a checkpoint, clean-up. */
#include "base/clock.h"
#include "base/uri.h"
#include "log/checkpoint/write.h"
#include "log/replay/cache.h"
#include "log/replay/checksum.h"
#include "log/retention/cleanup.h"
#include "protocol/property.h"

#include <inttypes.h>

static silt_status advance_cache(delta_log *log, snapshot *base, str lines, arena *mem,
                                 snapshot **out, silt_error *err) {
    int64_t version = base ? base->version + 1 : 0;
    log_replay replay;
    TRY(replay_lines(log, lines, mem, &replay, err));
    TRY(snapshot_advance(log, base, version, &replay, out, err));
    snapshot_keep(*out, mem);
    log_file file = log->written;
    if (file.tag == 0 || file.version != version)
        file = (log_file){version, version, 1, 1, STR_NULL, (int64_t)lines.len, clock_now_ms(), 0};
    file.location = log_commit_location(log, version, mem);
    log->written = (log_file){0};
    snapshot_set_anchor(*out, &file, false);
    cache_forget(log, base); /* a run of commits would push out the versions that were asked for */
    cache_remember(log, *out);
    return SILT_OK;
}

static bool succeeded(const delta_log *log, int64_t version, const char *step, silt_status status,
                      const silt_error *err) {
    if (status != SILT_OK)
        monitor_warn(log->watch,
                     "version %" PRId64 " of table \"%.*s\" is committed, but %s failed: %s",
                     version, STR_ARG(log->root), step, err->message);
    return status == SILT_OK;
}

/* A session's first commit to an object store also pays for testing the store's conditional puts.
 * If it is an append to a table that the session had open, the optional checksum makes way for
 * that. */
static bool spares_checksum(const snapshot *snap) {
    const delta_log *log = snap->log;
    return !location_is_local(log->root) && log->was_reused && !log->has_committed &&
           snap->totals.known;
}

static void keep_up(snapshot *snap, const snapshot *base, const upkeep_options *options) {
    const delta_log *log = snap->log;
    silt_error err;
    int64_t interval = property_int(snap->head.metadata, PROPERTY_CHECKPOINT_INTERVAL);
    bool due =
        options->checkpoint || (snap->version > 0 && interval > 0 && snap->version % interval == 0);
    bool checkpointed = due && !options->unpublished &&
                        succeeded(log, snap->version, "writing its checkpoint",
                                  checkpoint_write_first(snap, &err), &err);
    if (due || !base || !spares_checksum(snap))
        succeeded(log, snap->version, "writing its checksum", checksum_write(snap, &err), &err);
    if (base && !options->unpublished)
        succeeded(log, snap->version, "cleaning its log",
                  cleanup_after_commit(snap, snapshot_timestamp(base), checkpointed, options, &err),
                  &err);
}

snapshot *log_after_commit(delta_log *log, snapshot *base, str lines,
                           const upkeep_options *options) {
    arena *mem = arena_new();
    snapshot *snap = NULL;
    silt_error err;
    int64_t version = base ? base->version + 1 : 0;
    const store_entry *file = &options->published;
    if (file->tag != 0) {
        log->written =
            (log_file){version, version, 1, 1, STR_NULL, file->size, file->modified_ms, file->tag};
        cache_set_tail(log, &(log_tail){.latest_version = version, .latest_tag = file->tag});
    }
    if (succeeded(log, version, "reading it back",
                  advance_cache(log, base, lines, mem, &snap, &err), &err))
        keep_up(snap, base, options);
    log->has_committed = true;
    snapshot_retain(snap);
    arena_free(mem);
    return snap;
}
