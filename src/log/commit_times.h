/* commit_times.h: the time of each commit in a listing. For src/log only; see history.h.
 *
 * Ownership: lives in the arena passed in, and borrows the snapshot. */
#pragma once

#include "log/replay/segment.h"

typedef struct {
    const delta_log *log;
    log_files commits; /* up to the snapshot's version */
    int64_t *times;    /* one for each; from `first_in_commit` on, 0 until read */
    size_t first_in_commit;
    int64_t in_commit_since_ms; /* earlier instants are found by file times alone */
} commit_times;

/* `by_file_times` ignores in-commit timestamps, as Spark's clean-up does. */
commit_times commit_times_new(const snapshot *latest, const log_listing *listing,
                              bool by_file_times, arena *mem);
/* Makes sure of the times from index `from` up to, but not including, `to`. */
MUST_CHECK silt_status commit_times_read(commit_times *times, size_t from, size_t to,
                                         silt_error *err);
/* How many commits were made at or before an instant. Reads the few times that it takes. */
MUST_CHECK silt_status commit_times_count_until(commit_times *times, int64_t timestamp_ms,
                                                size_t *out, silt_error *err);
/* Whether this time was raised to follow the one before, and so would change without it. */
bool commit_time_is_adjusted(const commit_times *times, size_t index);
/* The commitInfo of a commit file; zeroed if it has none. */
MUST_CHECK silt_status commit_info_find(str text, arena *mem, commit_info *out, silt_error *err);
