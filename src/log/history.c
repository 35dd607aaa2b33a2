#include "log/history.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "log/commit_times.h"
#include "log/replay/replay.h"
#include "log/retention/unavailable.h"

#include <inttypes.h>

static silt_status read_times(const snapshot *latest, arena *mem, log_listing *listing,
                              commit_times *out, silt_error *err) {
    TRY(listing_read(snapshot_log(latest), 0, mem, listing, err));
    *out = commit_times_new(latest, listing, false, mem);
    return SILT_OK;
}

typedef struct {
    arena **mem; /* one for each worker */
    history_entry *newest_first;
    size_t count;
} history_job;

static silt_status take_info(void *context, size_t index, size_t worker, str text,
                             silt_error *err) {
    const history_job *job = context;
    return commit_info_find(text, job->mem[worker], &job->newest_first[job->count - 1 - index].info,
                            err);
}

static silt_status read_history(const snapshot *latest, size_t limit, arena *mem,
                                history_entries *out, silt_error *err) {
    log_listing listing;
    commit_times times;
    TRY(read_times(latest, mem, &listing, &times, err));
    size_t total = times.commits.count, count = limit < total ? limit : total;
    history_job job = {NEW_ARRAY(mem, arena *, parallel_cores()),
                       NEW_ARRAY(mem, history_entry, count), count};
    for (size_t i = 0; i < parallel_cores(); i++) job.mem[i] = arena_child(mem);
    TRY(log_visit_files(times.log, times.commits.items + (total - count), count, take_info, &job,
                        err));
    for (size_t i = 0; i < count; i++) {
        history_entry *entry = &job.newest_first[i];
        size_t index = total - 1 - i;
        entry->version = times.commits.items[index].version;
        if (index >= times.first_in_commit) times.times[index] = entry->info.in_commit_timestamp;
        TRY(commit_times_read(&times, index, index + 1, err));
        entry->timestamp_ms = times.times[index];
    }
    *out = (history_entries){job.newest_first, count, count};
    return SILT_OK;
}

silt_status history_read(const snapshot *latest, size_t limit, arena *mem, history_entries *out,
                         silt_error *err) {

    silt_status status = SILT_NOT_FOUND;
    for (int attempt = 0; status == SILT_NOT_FOUND && attempt < LISTING_ATTEMPTS; attempt++)
        status = read_history(latest, limit, mem, out, err);
    return status;
}

silt_status history_times(const snapshot *latest, int64_t first, int64_t last, arena *mem,
                          history_entries *out, silt_error *err) {
    log_listing listing;
    commit_times times;
    TRY(read_times(latest, mem, &listing, &times, err));
    size_t from = log_files_from(&times.commits, first);
    size_t to = last < INT64_MAX ? log_files_from(&times.commits, last + 1) : times.commits.count;
    TRY(commit_times_read(&times, from, to, err));
    *out = (history_entries){0};
    for (size_t i = from; i < to; i++)
        VEC_PUSH(mem, out,
                 (history_entry){.version = times.commits.items[i].version,
                                 .timestamp_ms = times.times[i]});
    return SILT_OK;
}

static const char *instant(int64_t ms, arena *mem) {
    const int64_t most = INT64_MAX / 1000;
    if (ms > most || ms < -most) ms = ms > 0 ? most : -most;
    return str_format(mem, "%s UTC", timestamp_format(mem, ms * 1000, ' ', 3).ptr).ptr;
}

/* Names the commit at `index` as the nearest to an instant that has no version. */
static silt_status refuse(commit_times *times, int64_t timestamp_ms, const char *reason,
                          size_t index, arena *mem, silt_error *err) {
    str root = log_root(times->log);
    if (index >= times->commits.count)
        return error_set(
            err, SILT_NOT_FOUND, "Ask for a version by its number.",
            "table \"%.*s\" has no version for %s: its log has no commit to tell the time by",
            STR_ARG(root), instant(timestamp_ms, mem));
    TRY(commit_times_read(times, index, index + 1, err));
    int64_t version = times->commits.items[index].version;
    return error_set(err, SILT_NOT_FOUND, "DESCRIBE VERSIONS lists each version and its time.",
                     "table \"%.*s\" has no version for %s: %s; the nearest is version %" PRId64
                     ", committed at %s",
                     STR_ARG(root), instant(timestamp_ms, mem), reason, version,
                     instant(times->times[index], mem));
}

static silt_status version_at(const snapshot *latest, int64_t timestamp_ms, arena *mem,
                              int64_t *out, silt_error *err) {
    log_listing listing;
    commit_times times;
    size_t count;
    TRY(read_times(latest, mem, &listing, &times, err));
    TRY(commit_times_count_until(&times, timestamp_ms, &count, err));
    version_ranges ranges = listing_rebuildable(&listing, mem);
    size_t oldest = log_files_from(&times.commits, ranges.count ? ranges.items->first : INT64_MAX);
    if (count <= oldest) {
        const char *reason = count > 0
                                 ? "the version of that time is history only: " REASON_NO_CHECKPOINT
                             : log_files_find(&times.commits, 0)
                                 ? "that is before the table was created"
                                 : "that is before the earliest commit that log clean-up has left "
                                   "(see delta.logRetentionDuration)";
        return refuse(&times, timestamp_ms, reason, oldest, mem, err);
    }
    TRY(commit_times_read(&times, count - 1, count, err));
    const log_file *found = &times.commits.items[count - 1];
    if (count < times.commits.count && found[1].version > found->version + 1 &&
        timestamp_ms > times.times[count - 1])
        return refuse(&times, timestamp_ms, "the commits around that time are missing from its log",
                      count, mem, err);
    if (count == times.commits.count && timestamp_ms > times.times[count - 1] &&
        timestamp_ms > clock_now_ms())
        return refuse(&times, timestamp_ms, "that is in the future, after the latest commit",
                      count - 1, mem, err);
    *out = times.commits.items[count - 1].version;
    return SILT_OK;
}

static silt_status version_from(const snapshot *latest, int64_t timestamp_ms, arena *mem,
                                int64_t *out, silt_error *err) {
    log_listing listing;
    commit_times times;
    size_t count = 0;
    TRY(read_times(latest, mem, &listing, &times, err));
    if (timestamp_ms > INT64_MIN)
        TRY(commit_times_count_until(&times, timestamp_ms - 1, &count, err));
    if (count == times.commits.count)
        return refuse(&times, timestamp_ms, "that is after the latest commit", count - 1, mem, err);
    *out = times.commits.items[count].version;
    return SILT_OK;
}

silt_status history_version_at(const snapshot *latest, int64_t timestamp_ms, int64_t *out,
                               silt_error *err) {
    arena *mem = arena_new();
    silt_status status = version_at(latest, timestamp_ms, mem, out, err);
    arena_free(mem);
    return status;
}

silt_status history_version_from(const snapshot *latest, int64_t timestamp_ms, int64_t *out,
                                 silt_error *err) {
    arena *mem = arena_new();
    silt_status status = version_from(latest, timestamp_ms, mem, out, err);
    arena_free(mem);
    return status;
}
