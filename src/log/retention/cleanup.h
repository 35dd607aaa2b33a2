/* cleanup.h: deleting the expired part of a log. One planner decides, for the deleting and for the
 * reports alike, so that they cannot disagree.
 *
 * Ownership: a plan lives in the arena passed in. */
#pragma once

#include "log/commit.h"
#include "log/replay/segment.h"

typedef enum {
    /* Keeps the version that was current when the window began, and checkpoints it if need be. */
    RULE_WINDOW,
    /* Spark's: deletes only up to a checkpoint that exists, and counts whole days. */
    RULE_SPARK
} cleanup_rule;

typedef struct {
    cleanup_rule rule;
    int64_t now_ms;
    bool unchecked; /* as in upkeep_options */
} cleanup_request;

typedef enum {
    CLEANUP_ALLOWED,
    CLEANUP_DISABLED, /* by delta.enableExpiredLogCleanup */
    CLEANUP_PROTECTED /* by delta.requireCheckpointProtectionBeforeVersion */
} cleanup_obstacle;

typedef struct {
    int64_t cutoff_ms;
    int64_t boundary;   /* the oldest version that stays; what is below it goes */
    int64_t checkpoint; /* the version that must have a sound checkpoint first */
    bool has_checkpoint;
    cleanup_obstacle obstacle;
    log_files doomed; /* in the order of deleting; empty if there is an obstacle */
} cleanup_plan;

/* The table's log retention as `request` takes it. */
MUST_CHECK silt_status cleanup_retention(const snapshot *latest, const cleanup_request *request,
                                         int64_t *ms, silt_error *err);
/* The rule that follows this table's writes. */
cleanup_rule cleanup_rule_for(const snapshot *latest, cleanup_schedule schedule);
/* `listing` is of the whole log. */
MUST_CHECK silt_status cleanup_plan_make(const snapshot *latest, const log_listing *listing,
                                         const cleanup_request *request, arena *mem,
                                         cleanup_plan *out, silt_error *err);
/* The same under RULE_WINDOW, with a retention other than the table's. */
MUST_CHECK silt_status cleanup_plan_truncation(const snapshot *latest, const log_listing *listing,
                                               int64_t retention_ms, arena *mem, cleanup_plan *out,
                                               silt_error *err);
/* The last instant at which no clean-up under `request` can take `version`. */
int64_t cleanup_safe_until(const snapshot *latest, const log_listing *listing,
                           const cleanup_request *request, int64_t retention_ms, int64_t version,
                           int64_t superseded_ms);

/* Carries out a plan. Wherever it stops, each commit left in the log can be rebuilt. */
MUST_CHECK silt_status cleanup_run(snapshot *latest, const cleanup_plan *plan, silt_error *err);
/* Whatever is due after the commit that made `latest`; the one before was made at `previous_ms`. */
MUST_CHECK silt_status cleanup_after_commit(snapshot *latest, int64_t previous_ms,
                                            bool checkpointed, const upkeep_options *options,
                                            silt_error *err);
