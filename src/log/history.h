/* history.h: when each version was committed, and by what. A version's time is its in-commit
 * timestamp, or else its file's, raised where need be so that times only grow.
 *
 * Each function looks at the log up to the version of `latest`. Results live in `mem`. */
#pragma once

#include "log/log.h"

typedef struct {
    int64_t version, timestamp_ms;
    commit_info info; /* zeroed if the commit has none, or if it was not asked for */
} history_entry;
typedef VEC(history_entry) history_entries;

/* The newest `limit` commits that the log still holds, newest first, with `info`. */
MUST_CHECK silt_status history_read(const snapshot *latest, size_t limit, arena *mem,
                                    history_entries *out, silt_error *err);
/* The times of the commits from `first` to `last` that the log still holds, oldest first. */
MUST_CHECK silt_status history_times(const snapshot *latest, int64_t first, int64_t last,
                                     arena *mem, history_entries *out, silt_error *err);

/* The version that was current at an instant, and the first one committed at or after it.
 * SILT_NOT_FOUND, with the range that exists, if there is none. */
MUST_CHECK silt_status history_version_at(const snapshot *latest, int64_t timestamp_ms,
                                          int64_t *out, silt_error *err);
MUST_CHECK silt_status history_version_from(const snapshot *latest, int64_t timestamp_ms,
                                            int64_t *out, silt_error *err);
