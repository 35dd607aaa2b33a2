/* vacuum.h: finding and deleting the files of a table that no retained version needs.
 *
 * Ownership: a plan lives in the arena passed in. */
#pragma once

#include "log/log.h"

typedef struct {
    int64_t now_ms, retention_ms;
    bool lite; /* only files that the log names, found without listing the table */
} vacuum_request;

typedef struct {
    int64_t cutoff_ms;
    store_entries files;  /* each `name` is a location */
    store_entries listed; /* all that is below the root, by relative names; none in a lite plan */
    str_list folders;     /* empty ones */
    size_t folders_seen;  /* by the listing, the root included */
    int64_t bytes;
    size_t waiting_files; /* not live, but not old enough yet; not counted by a lite plan */
    int64_t waiting_bytes;
    /* Optional, for vacuum_run: what the table's catalog says of it now. */
    silt_status (*newest_tail)(void *context, arena *mem, const log_tail **out, silt_error *err);
    void *context;
    bool log_is_whole; /* it still starts at version 0, so a lite plan misses nothing committed */
} vacuum_plan;

MUST_CHECK silt_status vacuum_plan_make(snapshot *latest, const vacuum_request *request, arena *mem,
                                        vacuum_plan *out, silt_error *err);
/* Deletes the plan's files, but for any that a commit after `planned` has brought back. `*deleted`
 * counts them, on failure too. */
MUST_CHECK silt_status vacuum_run(snapshot *planned, const vacuum_plan *plan, size_t *deleted,
                                  silt_error *err);
