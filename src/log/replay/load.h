/* load.h: building a snapshot from storage alone, with no help from the cache. */
#pragma once

#include "log/snapshot_state.h"

#define LATEST_VERSION INT64_MAX

/* Starts from the newest checkpoint that works. Unless `with_files`, it may leave the files unread.
 * The errors are log_at_version's, and log_latest's for LATEST_VERSION. */
MUST_CHECK silt_status load_snapshot(delta_log *log, int64_t version, bool with_files,
                                     snapshot **out, silt_error *err);
/* Reads the files of a committed snapshot that was loaded without them. */
MUST_CHECK silt_status load_files(snapshot *snap, silt_error *err);
