/* clause_groups.h: lets the clauses of a pass share the columns that hold their new rows, so that a
 * MERGE costs in proportion to its clauses. A column has one type, so shared values are cast for
 * the table's column where they are computed. */
#pragma once

#include "command/rows/row_pass.h"

/* Sets each clause's `group`, and may change its `values`. `scope` has the names that they see, as
 * in engine/expression.h. */
MUST_CHECK silt_status clauses_group(const writing *w, str scope, row_pass *pass, silt_error *err);
