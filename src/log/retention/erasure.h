/* erasure.h: deleting all that a table's folder holds of its past, for ERASE.
 *
 * Ownership: a plan lives in the arena passed in. */
#pragma once

#include "base/map.h"
#include "log/retention/vacuum.h"

#define MANIFEST_FOLDER "_symlink_format_manifest"

typedef struct {
    vacuum_plan data;  /* every file that is not live, with Hadoop's checksum of it */
    str_list folders;  /* those with nothing live below them, the deepest first */
    map temporary;     /* locations in the log, of files that a writer has not finished */
    str_list unknown;  /* names below the root that are not the table's, and stay */
    bool has_manifest; /* which is the caller's to make again */
    size_t log_files;  /* how many would go */
} erasure_plan;

/* Any file that it lists may be a running writer's. So before the plan is run, a commit must follow
 * that no such writer survives. */
MUST_CHECK silt_status erasure_plan_make(snapshot *latest, arena *mem, erasure_plan *out,
                                         silt_error *err);
/* The mark (erased_history.h) for a commit that follows `latest`. */
MUST_CHECK silt_status erasure_mark(snapshot *latest, app_txn *out, silt_error *err);
/* Whether an ERASE has committed, and left files of the log that it meant to delete. */
MUST_CHECK silt_status erasure_is_unfinished(const snapshot *latest, arena *mem, bool *out,
                                             silt_error *err);

/* Those that are empty. It harms no version and no writer, so it needs no commit. */
MUST_CHECK silt_status erasure_delete_folders(const delta_log *log, const erasure_plan *plan,
                                              silt_error *err);

typedef struct {
    size_t data_files, log_files, versions;
} erasure_counts;

/* `kept` is that commit's version, and becomes the oldest. The oldest file of the log goes last, so
 * that a run which is cut short is known to be unfinished. */
MUST_CHECK silt_status erasure_run(snapshot *kept, const erasure_plan *plan, erasure_counts *out,
                                   silt_error *err);
