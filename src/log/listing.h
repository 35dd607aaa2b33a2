/* listing.h: what a table's _delta_log folder holds, sorted out by kind and version.
 *
 * Ownership: a listing lives in the arena passed in. */
#pragma once

#include "log/log.h"

#define LAST_CHECKPOINT "_last_checkpoint"
#define SIDECAR_FOLDER "_sidecars"
#define STAGED_FOLDER "_staged_commits"

/* A file may go between our listing it and reading it; the work then starts again. Clean-up removes
 * old ones, and MinIO takes a new one back if its writer dies before the answer. */
enum { LISTING_ATTEMPTS = 50 };

typedef struct {
    int64_t version;
    int64_t last_version; /* the end of a compaction's range; otherwise `version` */
    int64_t part, parts;  /* of a multi-part checkpoint; otherwise 1 of 1 */
    str location;
    int64_t size, modified_ms;
    uint64_t tag; /* the store's; 0 for a commit that only its catalog has told of */
} log_file;
typedef VEC(log_file) log_files;

/* A checkpoint with all its parts, none of them empty. */
typedef struct {
    int64_t version;
    const log_file *parts;
    size_t part_count;
} log_checkpoint;

/* Each list is in version order. */
typedef struct {
    log_files commits, checksums, compactions;
    log_files checkpoint_files; /* those of incomplete checkpoints too */
    VEC(log_checkpoint) checkpoints;
} log_listing;

/* Lists the versions from `first` on. The catalog's commits stand in for unpublished ones, and
 * whatever is newer than its latest version is left out. */
MUST_CHECK silt_status listing_read(const delta_log *log, int64_t first, arena *mem,
                                    log_listing *out, silt_error *err);
/* The commits, checksums and classic checkpoints from `first` to `last` of a local log, asked for
 * by name, since listing its folder takes as long as its history is. */
MUST_CHECK silt_status listing_probe(const delta_log *log, int64_t first, int64_t last, arena *mem,
                                     log_listing *out, silt_error *err);
/* listing_read, for the oldest `limit` files of the log. */
MUST_CHECK silt_status listing_read_oldest(const delta_log *log, size_t limit, arena *mem,
                                           log_listing *out, silt_error *err);
/* The version that _last_checkpoint names; -1 if it is missing or makes no sense. */
MUST_CHECK silt_status listing_read_hint(const delta_log *log, int64_t *out, silt_error *err);
/* One commit file, by asking for it; SILT_NOT_FOUND if it is not in the log. */
MUST_CHECK silt_status listing_stat_commit(const delta_log *log, int64_t version, arena *mem,
                                           log_file *out, silt_error *err);

/* The newest version with a commit or a checkpoint; -1 if there is none. */
int64_t listing_latest(const log_listing *listing);
/* The index of the first file at or after `version`; the count if there is none. */
size_t log_files_from(const log_files *files, int64_t version);
const log_file *log_files_find(const log_files *files, int64_t version); /* or NULL */

/* "<root>/_delta_log/<name>", and the same for "<version in 20 digits><suffix>". */
str log_path(const delta_log *log, const char *name, arena *mem);
str log_version_path(const delta_log *log, int64_t version, const char *suffix, arena *mem);
/* Reads the 20 digits that start a name in the log, and the dot after them. */
MUST_CHECK bool log_name_version(str name, int64_t *version, str *rest);
