/* segment.h: the files that rebuild one version: a checkpoint, and an unbroken run of commits.
 *
 * Ownership: a segment borrows from its listing, unless made by segment_copy. */
#pragma once

#include "log/listing.h"

typedef struct {
    int64_t version;
    log_checkpoint checkpoint; /* no parts if the run starts at version 0 */
    log_files commits;         /* compaction files may stand in for some */
} log_segment;

/* Collects the commits from `first` to `last`. Returns the first version that is missing, or -1. */
int64_t segment_find_commits(const log_listing *listing, int64_t first, int64_t last,
                             bool use_compactions, arena *mem, log_files *out);
log_segment segment_copy(const log_segment *segment, arena *mem);
int64_t log_files_bytes(const log_file *files, size_t count);

/* Runs of versions that can be rebuilt, going by the listing of a whole log; oldest first. */
typedef struct {
    int64_t first, last;
} version_range;
typedef VEC(version_range) version_ranges;
version_ranges listing_rebuildable(const log_listing *listing, arena *mem);
bool version_ranges_hold(const version_ranges *ranges, int64_t version);
