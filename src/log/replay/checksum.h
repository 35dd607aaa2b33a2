/* checksum.h: the .crc file of a version. It holds the table's head and the totals of its files, so
 * a writer can start from it without reading a checkpoint. */
#pragma once

#include "log/snapshot_state.h"

typedef struct {
    action_list head_actions;
    bool is_whole; /* it has every application version and domain */
    file_totals totals;
    int64_t in_commit_timestamp;
    int64_t version; /* these two only where the file's name does not tell the version */
    uint64_t commit_tag;
} version_checksum;

/* One that is missing or damaged leaves `out` zeroed: the log itself has the same facts. */
MUST_CHECK silt_status checksum_read(const delta_log *log, const log_listing *listing,
                                     int64_t version, arena *mem, version_checksum *out,
                                     silt_error *err);
/* Does nothing if the totals could only be had by reading the log. */
MUST_CHECK silt_status checksum_write(snapshot *snap, silt_error *err);
