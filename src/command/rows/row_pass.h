/* row_pass.h: one pass over candidate rows, in which each row takes the first clause whose
 * condition it meets. The choices and new values go to a scratch table, which can spill, so every
 * expression is evaluated once for a row, whatever reads the result afterwards. */
#pragma once

#include "command/rows/row_target.h"
#include "sql/dml.h"

/* Numbers the rows of a MERGE's source. */
#define SOURCE_ROW "_silt_source_row"

typedef struct {
    str condition; /* bound; absent for every row */
    sql_merge_action action;
    str *values;  /* UPDATE and INSERT: see row_values.h */
    str message;  /* ERROR: bound, or absent */
    size_t group; /* the first clause whose new rows share columns with its own: clause_groups.h */
    int64_t rows; /* a result: how many it changed */
} row_clause;

typedef struct {
    str from; /* the candidates: what follows FROM, through any WHERE clause */
    bool has_target, has_source;
    VEC(row_clause) clauses;
    /* A result: every candidate, with SCAN_FILE and SCAN_ROW or SOURCE_ROW as it has them.
     * Absent under a dry EXPLAIN and in a survey. */
    str table;
    bool repeatable; /* a result: its SQL would give the same rows again */
} row_pass;

/* Marks the rows that go, and hands the queries for the new ones to the target's edit. */
MUST_CHECK silt_status row_pass_run(const row_target *target, row_pass *pass, silt_error *err);
/* UPDATE and DELETE: a pass with one clause, over the rows that meet `condition` (bound; it may be
 * absent) together with the spans' FROM. Declares the read. */
MUST_CHECK silt_status row_pass_where(row_edit *edit, const statement_spans *spans, str label,
                                      str condition, row_clause clause, silt_error *err);
