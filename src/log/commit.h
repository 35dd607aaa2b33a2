/* commit.h: single commits: reading one, writing the next, and the upkeep that follows it.
 *
 * Ownership: results live in the arena passed in. */
#pragma once

#include "log/log.h"

/* All the actions of one version, which is at most `latest`'s. `latest` says where the commit is:
 * in the log, or still with the catalog. SILT_NOT_FOUND if clean-up has removed it. */
MUST_CHECK silt_status log_read_commit(const snapshot *latest, int64_t version, arena *mem,
                                       action_list *out, silt_error *err);

/* Until `mem` is reset or freed, log_read_commit makes no request for a commit that has come from
 * an object store since this call, as it does while a snapshot is loaded. */
void log_keep_commits(delta_log *log, arena *mem);
/* Fetches, side by side, the commits from `first` on that are not kept yet. A failure shows when
 * they are read. */
void log_fetch_commits(const snapshot *latest, int64_t first, arena *mem);

/* Writes `lines` as the commit after `base`, or as version 0 if that is NULL. The outcomes are
 * store_put_new's, and SILT_CONFLICT if the table was deleted or made again since `base` was read.
 * SILT_EXISTS, a lost race, also covers a version that clean-up has since removed: it is not made
 * again. */
MUST_CHECK silt_status log_put_commit(delta_log *log, const snapshot *base, str lines,
                                      silt_error *err);

typedef enum {
    CLEANUP_NEVER,      /* a catalog has not given leave */
    CLEANUP_CHECKPOINT, /* Spark's schedule, for every table */
    CLEANUP_PROMPT      /* after any write, where the table sets its own log retention */
} cleanup_schedule;

typedef struct {
    cleanup_schedule schedule;
    bool unchecked;   /* delta_retention_check is off: a log retention under a day is taken as is */
    bool checkpoint;  /* whatever the interval says, as after RESTORE, CLONE and CONVERT */
    bool unpublished; /* the commit is only with its catalog so far, so it gets no checkpoint */
    store_entry published; /* the commit's file, from a catalog that knows it; else all zero */
} upkeep_options;

/* Call once `lines` is the commit after `base` (NULL for version 0), whoever wrote it.
 * Moves the cache on without reading, then writes the checksum and
 * any checkpoint that is due, and cleans the log. The commit stands whatever happens here, so
 * failures are warnings. The caller releases the new snapshot, which may be NULL after one. */
snapshot *log_after_commit(delta_log *log, snapshot *base, str lines,
                           const upkeep_options *options);
