/* txn.h: an optimistic transaction on one table. Statements say what they read and stage what they
 * change; all of it becomes one version, unless another writer's commit makes that wrong.
 *
 *     txn *t = txn_begin(log, base, &options);
 *     for each statement: txn_snapshot, txn_read..., txn_own_file..., txn_stage
 *     txn_prepare, txn_commit
 *     txn_free                       without a commit, this is the rollback
 *
 * Ownership: a transaction copies all that it is given, and retains `base`. It borrows the log and
 * the committer. One thread at a time uses it. */
#pragma once

#include "protocol/deletion_vector.h"
#include "protocol/predicate.h"
#include "txn/committer.h"

typedef struct txn txn;

enum { TXN_DEFAULT_RETRIES = 1000 };

typedef struct {
    committer *committer;         /* NULL for the file system */
    int64_t retries;              /* after lost races; with 0, any newer commit is a conflict */
    str user_metadata, user_name; /* may be absent */
    upkeep_options upkeep;
    /* Only then does a change's protocol say whether the table is in an atomic schema. Otherwise
     * the committer does. */
    bool switches_atomic;
} txn_options;

/* A NULL `base` creates the table: the first change then has metadata and a protocol. No I/O. */
txn *txn_begin(delta_log *log, snapshot *base, const txn_options *options);
/* Deletes the files that it owns, unless it committed or may have. Accepts NULL. */
void txn_free(txn *t);

snapshot *txn_base(const txn *t); /* borrowed; NULL when creating */
/* What its catalog says of the table now, in `mem`; NULL if the log alone tells. */
MUST_CHECK silt_status txn_newest_tail(const txn *t, arena *mem, const log_tail **out,
                                       silt_error *err);
/* Freed with the transaction, for what its callbacks need. */
arena *txn_arena(txn *t);
/* The table with what is staged so far; NULL while it does not exist. Borrowed until txn_free. New
 * files have no row ids yet. */
MUST_CHECK silt_status txn_snapshot(txn *t, snapshot **out, silt_error *err);
/* Whether silt can write this table; with `removes_rows`, also that it is not append-only. Staging
 * checks the same: this is for refusing before the work is done. */
MUST_CHECK silt_status txn_check_writable(txn *t, bool removes_rows, silt_error *err);

/* The read set. A transaction that reads nothing and only adds files is a blind append. Files that
 * it removes or adds again need not be declared, and neither need the metadata. */

/* Sets `rows[i]` to the numbers of the rows in `files[i]` that a statement would have read, or
 * leaves it NULL. The files are ones that another writer added or removed. */
typedef struct {
    silt_status (*find)(void *context, const add_list *files, arena *mem, roaring64_bitmap_t **rows,
                        silt_error *err);
    void *context;
} row_finder;

/* The outcome depends on the rows that may meet `condition`; NULL is the whole table. */
void txn_read(txn *t, const predicate *condition);
/* The same, but where statistics leave doubt, `finder` settles it row by row. */
void txn_read_rows(txn *t, const predicate *condition, row_finder finder);
void txn_read_app(txn *t, str app_id);
bool txn_has_reads(const txn *t);
/* What it read has gone into changes elsewhere, so it counts even if this table does not change. */
void txn_guard_reads(txn *t);

/* Changes. */

/* A part of a change that can be left out alone: the next so many removes, whose rows are in the
 * next so many adds. With `keeps_order` that is one file, with the rows of one after another. */
typedef struct {
    size_t removes, adds;
    bool keeps_order;
} txn_rewrite;

/* One statement's work, on top of txn_snapshot. Zero means none. The caller sets `data_change` in
 * its actions, and leaves row ids unset in new files. A file gains a deletion vector by a remove
 * and an add of one path. Adds with no `data_change` and no removes beside them restate live files.
 */
typedef struct {
    const char *operation; /* Spark's name: "WRITE", "MERGE", ... */
    str_pairs parameters, metrics;
    add_list adds;
    remove_list removes;
    cdc_list change_files;
    const table_metadata *metadata;
    const table_protocol *protocol;
    app_txn_list apps; /* these count as read, too */
    domain_list domains;
    /* For a transaction's only change, if that changes no row. Without them, a winner that touches
     * any of its files stops all of it. */
    VEC(txn_rewrite) rewrites;
    bool even_if_empty; /* makes a version though it has no action, as VACUUM START does */
    bool exclusive;     /* any newer commit is a conflict, as for RESTORE, CLONE and CONVERT */
    bool drops;         /* leaves an atomic schema's table so that no engine reads it */
    bool checkpoint;    /* writes a checkpoint after the commit, whatever the interval */
} txn_change;

/* Sets a metric, or a parameter that is a JSON list of texts. */
void txn_change_metric(arena *mem, txn_change *change, const char *name, int64_t value);
void txn_change_list(arena *mem, txn_change *change, const char *name, const str *items,
                     size_t count);
/* Sets the metrics of OPTIMIZE, from the adds and removes. */
void txn_change_rewrite_metrics(arena *mem, txn_change *change);

/* A new file below the table's root (base/uri.h), which need not exist yet. It is synced before the
 * commit, and deleted if there is none, or if a later statement leaves it unused. */
void txn_own_file(txn *t, str location);
/* Stores a file of deletion vectors, and owns it. */
MUST_CHECK silt_status txn_put_vectors(txn *t, const dv_file *vectors, silt_error *err);
/* After a statement failed: deletes the files owned since the last txn_stage. */
void txn_discard_statement(txn *t);
/* Takes all of the change or, on failure, none of it. One with no action is ignored. */
MUST_CHECK silt_status txn_stage(txn *t, const txn_change *change, silt_error *err);
bool txn_has_changes(const txn *t);

/* Readers of the change feed take a version's change files alone if it has any, so once one
 * statement has written some, the rows of the others need them too. */
typedef struct {
    snapshot *before; /* what the statement ran on; NULL if it made the table */
    txn_change change;
} txn_step;

/* Gives the whole version's change files, listed in txn_arena, and has the new ones owned. */
typedef struct {
    silt_status (*write)(void *context, txn *t, const txn_step *steps, size_t count, cdc_list *out,
                         silt_error *err);
    void *context;
} feed_writer;

/* Whoever stages change files sets this. txn_prepare calls it if several statements changed rows.
 */
void txn_set_feed_writer(txn *t, feed_writer writer);

/* Committing. */

typedef struct {
    bool committed; /* false if there was nothing to commit */
    int64_t version;
    size_t files_left; /* by rewrites that were given up */
    bool had_rivals;   /* other commits came between the base and this one */
    /* These live until txn_free. */
    const char *operation;
    str_pairs metrics; /* as in the commit */
    snapshot *after;   /* the new version; NULL if it could not be had without reading */
    add_list written;  /* the files of new or changed rows */
} txn_outcome;

/* All that can be done before the commit point: finishes the change feed and makes the files
 * durable. Nothing more can be staged after it. */
MUST_CHECK silt_status txn_prepare(txn *t, silt_error *err);
/* Fails as the commit would, if a version that has landed so far conflicts with this one. */
MUST_CHECK silt_status txn_check(txn *t, silt_error *err);
/* Prepares if need be, then commits, once. After a lost race it checks the winners and tries the
 * next version; SILT_CONFLICT says which version won and why that matters. After any failure but
 * SILT_OUTCOME_UNKNOWN, nothing was committed. */
MUST_CHECK silt_status txn_commit(txn *t, txn_outcome *out, silt_error *err);

typedef struct {
    str id;        /* unique; it becomes the txnId of each commit */
    str user_name; /* for a joint committer's own record */
} txn_signature;

/* The same for transactions whose committers share `joint`: all land or none, and those without
 * changes are checked too. With no `joint` there is just one. `out` has room for each. */
MUST_CHECK silt_status txn_commit_together(joint_committer *joint, txn *const *txns, size_t count,
                                           txn_signature signature, txn_outcome *out,
                                           silt_error *err);
