/* row_share.h: DELETE, UPDATE and MERGE as work that several processes share.
 *
 * Each row of the target is decided by itself, so any group of its files can be changed apart from
 * the others, given all of a MERGE's source. Likewise any group of the source's files can insert
 * its unmatched rows, given all of the target. Neither needs to hear what the other found.
 *
 * Ownership: all of it lives until the statement ends. */
#pragma once

#include "command/insert/new_rows.h"
#include "engine/scan.h"

typedef enum {
    SHARE_SURVEY, /* the whole table: declares what the statement reads, and changes no row */
    SHARE_TARGET, /* some of the target's files: all but the WHEN NOT MATCHED clauses */
    SHARE_SOURCE  /* some of the source's files: just those clauses */
} share_role;

typedef struct {
    share_role role;
    /* Stands in for a MERGE's source: a scan with its positions, and a select list over it. */
    const scan *source;
    str source_columns;
    bool others_may_mark; /* then even inserted rows need change files */

    /* Results. */
    bool *reached;       /* a survey's: for each of the table's files, whether it may matter */
    int64_t source_rows; /* MERGE */
    int64_t rows;        /* how many were changed */
} row_share;

/* Each does a statement's work on `table` and fills `out->change`, but stages nothing. A NULL
 * `share` is all of the work. Only that and a survey need the table to have a transaction. */
typedef silt_status row_statement(command *c, const sql_statement *statement, session_table *table,
                                  row_share *share, writing *out, silt_error *err);
MUST_CHECK row_statement delete_change, update_change, merge_change;

/* The whole statement, in this process. */
MUST_CHECK silt_status row_statement_run(command *c, const sql_statement *statement,
                                         row_statement *change, silt_error *err);

static inline bool share_is(const row_share *share, share_role role) {
    return share && share->role == role;
}
