/* row_target.h: the table that UPDATE, DELETE or MERGE looks for rows in, and the account of that
 * search which the transaction needs to judge other writers' commits.
 *
 * Ownership: all of it lives until the statement ends. */
#pragma once

#include "command/rows/row_edit.h"
#include "command/rows/row_spans.h"
#include "engine/scan.h"

typedef struct {
    row_edit *edit;
    const statement_spans *spans;
    str label;
    scan *scan;
} row_target;

/* `filter` rules files out beside what the queries show, and may be NULL. */
MUST_CHECK silt_status row_target_open(row_edit *edit, const statement_spans *spans, str label,
                                       const predicate *filter, row_target *out, silt_error *err);
/* The target with its label and hidden columns, and then `rest`: joins and a WHERE clause. */
str row_target_from(const row_target *target, str rest);

/* The `rest` of UPDATE and DELETE, from the spans' FROM and this condition. */
str row_target_where(const row_target *target, str condition);
/* The target's names and types under `label`, as a scope for engine/expression.h. */
str row_target_scope(const writing *w, str label);

/* Once the search has run: the outcome depends on the rows that `rest` selects, which must mean the
 * same at commit time. If it is absent, statistics alone decide what conflicts with it. */
void row_target_declare(const row_target *target, str rest);
/* The same for row_target_where. `repeatable` is what the search's pass found. */
MUST_CHECK silt_status row_target_declare_where(const row_target *target, str condition,
                                                bool repeatable, silt_error *err);
