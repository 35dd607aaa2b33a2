/* erase.h: what the parts of ERASE share. All of it lives until the statement ends. */
#pragma once

#include "command/rows/row_target.h"
#include "command/table/borrowers.h"
#include "log/retention/erasure.h"

typedef struct {
    command *c;
    const sql_statement *statement;
    session_table table;
    str label, condition; /* the second is bound */

    /* From the search of the latest version: */
    writing writing;
    row_edit edit;              /* with the rows marked */
    const predicate *may_match; /* what statistics can tell of the condition */
} erasure;

typedef struct {
    const char *found; /* where; NULL if nowhere, and then nothing is done */
    int64_t rows, rewritten_files, outside_files, first_version;
    erasure_counts deleted;
    erasure_plan plan;
    borrower_list clones;
} erase_outcome;

/* Marks the rows of the latest version that meet the condition, and declares the read. */
MUST_CHECK silt_status erase_find_rows(erasure *e, silt_error *err);
/* For when it found none: says where else the table holds such rows or their values, or may hold
 * them; NULL if it holds them nowhere. */
MUST_CHECK silt_status erase_find_traces(const erasure *e, const erasure_plan *plan,
                                         const char **where, silt_error *err);

/* Makes the statement's answer. */
MUST_CHECK silt_status erase_report(const erasure *e, const erase_outcome *o, silt_error *err);
