#include "log/retention/cleanup.h"

#include "base/clock.h"
#include "base/uri.h"
#include "log/checkpoint/write.h"
#include "log/commit_times.h"
#include "log/replay/cache.h"
#include "protocol/feature.h"
#include "protocol/property.h"

/* A table that is written more often than this is cleaned once in this time, not after each write.
 */
#define BUSY_MS (60 * MS_PER_SECOND)

/* An object store deletes a batch in no fixed order, and one request a file is slow. So the order
 * is kept exactly for a routine clean-up, and from batch to batch for a backlog. */
enum { MOST_DELETED_SINGLY = 64, BATCH_FILES = 256 };

static silt_status delete_in_order(const delta_log *log, const log_files *doomed, silt_error *err) {
    size_t step =
        location_is_local(log->root) || doomed->count > MOST_DELETED_SINGLY ? BATCH_FILES : 1;
    for (size_t done = 0; done < doomed->count;) {
        str batch[BATCH_FILES];
        size_t count = 0;
        while (count < step && done < doomed->count)
            batch[count++] = doomed->items[done++].location;
        TRY(monitor_check(log->watch, err));
        TRY(store_delete(log->files, log->root, batch, count, err));
    }
    return SILT_OK;
}

silt_status cleanup_run(snapshot *latest, const cleanup_plan *plan, silt_error *err) {
    if (plan->doomed.count == 0) return SILT_OK;
    delta_log *log = snapshot_log(latest);
    snapshot *kept;
    silt_status status = log_at_version(log, log->tail, plan->checkpoint, &kept, err);
    if (status == SILT_NOT_FOUND) return SILT_OK; /* another clean-up has gone further */
    TRY(status);
    status = checkpoint_write(kept, err);
    if (status == SILT_OK && protocol_supports(snapshot_protocol(kept), FEATURE_V2_CHECKPOINT))
        status = checkpoint_write_classic_twin(kept, err);
    snapshot_release(kept);
    if (status == SILT_NOT_FOUND) return SILT_OK;
    TRY(status);
    log->next_to_expire.tag = 0;
    return delete_in_order(log, &plan->doomed, err);
}

/* On a local disk, where it costs nothing, a file whose time was changed by hand is noticed too. */
static silt_status remembers_next_to_expire(const delta_log *log, cleanup_rule rule, arena *mem,
                                            bool *out, silt_error *err) {
    *out = log->next_to_expire.tag != 0 && log->next_to_expire.by_file_time == (rule == RULE_SPARK);
    if (!*out || !location_is_local(log->root)) return SILT_OK;
    log_file file;
    silt_status status = listing_stat_commit(log, log->next_to_expire.version, mem, &file, err);
    *out = status == SILT_OK && file.tag == log->next_to_expire.tag;
    return status == SILT_NOT_FOUND ? SILT_OK : status;
}

/* False if nothing can be due yet. Looks only at the start of the log, and as a rule not even at
 * that. The window keeps one expired commit; Spark's rule need not. */
static silt_status may_be_due(const snapshot *latest, cleanup_rule rule, int64_t cutoff_ms,
                              arena *mem, bool *out, silt_error *err) {
    enum { OLDEST_FILES = 32 };
    delta_log *log = snapshot_log(latest);
    bool known;
    TRY(remembers_next_to_expire(log, rule, mem, &known, err));
    if (!known) {
        log_listing listing;
        TRY(listing_read_oldest(log, OLDEST_FILES, mem, &listing, err));
        commit_times times = commit_times_new(latest, &listing, rule == RULE_SPARK, mem);
        size_t index = rule == RULE_SPARK ? 0 : 1;
        *out = true; /* other files may have filled the listing; the plan will tell */
        if (times.commits.count <= index) return SILT_OK;
        TRY(commit_times_read(&times, index, index + 1, err));
        const log_file *commit = &times.commits.items[index];
        log->next_to_expire =
            (expiry_watch){commit->version, times.times[index], commit->tag, rule == RULE_SPARK};
    }
    *out = log->next_to_expire.timestamp_ms <= cutoff_ms;
    return SILT_OK;
}

static silt_status clean_if_due(snapshot *latest, int64_t previous_ms,
                                const cleanup_request *request, arena *mem, silt_error *err) {
    int64_t retention_ms;
    TRY(cleanup_retention(latest, request, &retention_ms, err));
    bool busy = request->rule == RULE_WINDOW && retention_ms >= MS_PER_HOUR &&
                request->now_ms - previous_ms < BUSY_MS;
    bool due;
    TRY(may_be_due(latest, request->rule, request->now_ms - retention_ms - (busy ? BUSY_MS : 0),
                   mem, &due, err));
    if (!due) return SILT_OK;
    log_listing listing;
    cleanup_plan plan;
    TRY(listing_read(snapshot_log(latest), 0, mem, &listing, err));
    TRY(cleanup_plan_make(latest, &listing, request, mem, &plan, err));
    return cleanup_run(latest, &plan, err);
}

silt_status cleanup_after_commit(snapshot *latest, int64_t previous_ms, bool checkpointed,
                                 const upkeep_options *options, silt_error *err) {
    cleanup_request request = {cleanup_rule_for(latest, options->schedule), clock_now_ms(),
                               options->unchecked};
    if (options->schedule == CLEANUP_NEVER || (request.rule == RULE_SPARK && !checkpointed) ||
        !property_bool(snapshot_metadata(latest), PROPERTY_EXPIRED_LOG_CLEANUP))
        return SILT_OK;
    arena *mem = arena_new();
    silt_status status = clean_if_due(latest, previous_ms, &request, mem, err);
    arena_free(mem);
    return status == SILT_NOT_FOUND ? SILT_OK : status; /* another clean-up took what was listed */
}
