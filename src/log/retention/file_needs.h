/* file_needs.h: until when the log needs each data file, deletion vector and change file. VACUUM
 * deletes by this, and DESCRIBE VERSIONS promises by it.
 *
 * Ownership: lives in the arena passed in. */
#pragma once

#include "base/map.h"
#include "log/listing.h"

#define NEEDED_NOW INT64_MAX
#define NEVER_NEEDED INT64_MIN

typedef struct {
    arena *mem;
    str root;
    map by_path; /* relative to the root, for paths that plainly lead there */
    /* Any other path might still lead into the table, through a link or another spelling of the
     * root, so it stands for every file of its name. */
    map by_name;
} file_needs;

file_needs file_needs_new(str root, arena *mem);
/* The live files and the tombstones of a snapshot. */
MUST_CHECK silt_status file_needs_add_snapshot(file_needs *needs, snapshot *snap, silt_error *err);
/* What these commits removed, and their change files. A checkpoint forgets both. */
MUST_CHECK silt_status file_needs_add_commits(file_needs *needs, const delta_log *log,
                                              const log_file *commits, size_t count,
                                              silt_error *err);
void file_needs_add(file_needs *needs, str location, int64_t until_ms);

/* When the file left the table; NEEDED_NOW if it has not, and NEVER_NEEDED if the log does not name
 * it. */
int64_t file_needs_until(const file_needs *needs, str location);
