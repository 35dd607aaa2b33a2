/* committer.h: the seam through which a commit becomes a version. Without one, the file system
 * decides: the first writer to create the commit file wins. A catalog that ratifies commits
 * implements this instead.
 *
 * Ownership: a committer is the first member of its catalog's own struct, and outlives the
 * transactions that use it. An attempt is borrowed for the call. */
#pragma once

#include "log/commit.h"

/* What the history calls a commit of statements that differ. */
#define MIXED_OPERATION "TRANSACTION"

typedef struct committer committer;
typedef struct joint_committer joint_committer;

typedef struct {
    committer *committer; /* the table's; NULL for the file system */
    delta_log *log;
    const snapshot *previous; /* the version before; NULL for version 0 */
    int64_t version;
    int64_t timestamp_ms; /* the in-commit timestamp, where the table has them */
    str txn_id;           /* as in the commitInfo: unique, and the same for every attempt */
    str lines;            /* the commit file, commitInfo first */
    const char *operation;
    str_pairs metrics; /* as in the commitInfo */
    /* What the commit changes, for a catalog to keep in step: NULL or empty if nothing. */
    const table_metadata *metadata;
    const table_protocol *protocol;
    domain_list domains; /* the row id high-water mark included */
} commit_attempt;

struct committer {
    /* SILT_OK: it is the version, whatever failed after that. SILT_EXISTS: another writer's commit
     * is, for certain. SILT_OUTCOME_UNKNOWN: it may have landed, or may yet. After any other
     * failure it did not land. `upkeep` comes as the session wants it; narrow it to what the
     * catalog permits, and say there if the commit is not published yet. */
    silt_status (*commit)(committer *c, const commit_attempt *attempt, upkeep_options *upkeep,
                          silt_error *err);
    /* After a lost race: what the catalog says of the table now, in `mem`; NULL if the log alone
     * tells. */
    silt_status (*tail)(committer *c, arena *mem, const log_tail **out, silt_error *err);
    /* If set, it commits in place of `commit`, and the table is in an atomic schema. */
    joint_committer *joint;
};

/* The next versions of several tables. One that was only read has no `lines`, and must have no such
 * version. There may be no table at all, since the catalog has changes of its own. */
typedef struct {
    str txn_id, user_name;
    const commit_attempt *tables;
    upkeep_options *upkeep; /* one for each */
    size_t count;
} joint_attempt;

struct joint_committer {
    /* All of them or none, with the outcomes of a committer's `commit`. */
    silt_status (*commit)(joint_committer *c, const joint_attempt *attempt, silt_error *err);
};
