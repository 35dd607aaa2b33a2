#include "log/commit_times.h"

#include "log/replay/replay.h"
#include "protocol/feature.h"
#include "protocol/property.h"

commit_times commit_times_new(const snapshot *latest, const log_listing *listing,
                              bool by_file_times, arena *mem) {
    commit_times times = {.log = snapshot_log(latest), .commits = listing->commits};
    const snapshot *committed = snapshot_committed(latest);
    int64_t last = committed ? snapshot_version(committed) : -1;
    times.commits.count = log_files_from(&listing->commits, last + 1);
    times.times = NEW_ARRAY(mem, int64_t, times.commits.count);
    times.first_in_commit = times.commits.count;
    times.in_commit_since_ms = INT64_MAX;
    const table_metadata *metadata = snapshot_metadata(latest);
    if (!by_file_times &&
        feature_enabled(snapshot_protocol(latest), metadata, FEATURE_IN_COMMIT_TIMESTAMP)) {
        times.first_in_commit =
            log_files_from(&times.commits, property_int(metadata, PROPERTY_ICT_ENABLEMENT_VERSION));
        times.in_commit_since_ms = property_int(metadata, PROPERTY_ICT_ENABLEMENT_TIMESTAMP);
    }
    for (size_t i = 0; i < times.first_in_commit; i++) {
        int64_t written = times.commits.items[i].modified_ms;
        times.times[i] = i > 0 && written <= times.times[i - 1] ? times.times[i - 1] + 1 : written;
    }
    return times;
}

bool commit_time_is_adjusted(const commit_times *times, size_t index) {
    return index < times->first_in_commit &&
           times->times[index] != times->commits.items[index].modified_ms;
}

silt_status commit_info_find(str text, arena *mem, commit_info *out, silt_error *err) {
    *out = (commit_info){0};
    for (ptrdiff_t at; (at = str_find(text, STR("\"commitInfo\""))) >= 0;) {
        size_t start = (size_t)(str_find_last(str_slice(text, 0, (size_t)at), '\n') + 1);
        str line;
        if (!str_cut(str_skip(text, start), '\n', &line, &text)) text = STR("");
        action_list actions = {0};
        TRY(actions_parse(mem, line, &actions, err));
        for (size_t i = 0; i < actions.count; i++) {
            if (actions.items[i].kind != ACTION_COMMIT_INFO) continue;
            *out = actions.items[i].commit_info;
            return SILT_OK;
        }
    }
    return SILT_OK;
}

static silt_status take_time(void *context, size_t index, size_t worker, str text,
                             silt_error *err) {
    (void)worker;
    int64_t *times = context;
    arena *mem = arena_new();
    commit_info info;
    silt_status status = commit_info_find(text, mem, &info, err);
    arena_free(mem);
    TRY(status);
    if (!info.has_in_commit_timestamp)
        return error_set(err, SILT_CORRUPT, NULL,
                         "it has no inCommitTimestamp, though the table has them enabled");
    times[index] = info.in_commit_timestamp;
    return SILT_OK;
}

silt_status commit_times_read(commit_times *times, size_t from, size_t to, silt_error *err) {
    while (from < to && (from < times->first_in_commit || times->times[from] != 0)) from++;
    if (from >= to) return SILT_OK;
    return log_visit_files(times->log, times->commits.items + from, to - from, take_time,
                           times->times + from, err);
}

silt_status commit_times_count_until(commit_times *times, int64_t timestamp_ms, size_t *out,
                                     silt_error *err) {
    size_t low = 0, high = times->first_in_commit;
    if (timestamp_ms >= times->in_commit_since_ms) {
        low = times->first_in_commit;
        high = times->commits.count;
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        TRY(commit_times_read(times, middle, middle + 1, err));
        if (times->times[middle] <= timestamp_ms) low = middle + 1;
        else high = middle;
    }
    *out = low;
    return SILT_OK;
}
