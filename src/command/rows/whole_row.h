/* whole_row.h: a table's label used as a value, as in to_json(t), in UPDATE, DELETE and MERGE.
 * DuckDB would put our hidden columns in that struct. It prefers a column of the same name, though,
 * so the table gets one that holds only its own columns. */
#pragma once

#include "command/rows/row_spans.h"

/* Whether any of the expressions has `label` standing alone. */
bool whole_row_is_named(arena *mem, const statement_spans *spans, str label);
/* `rows`, which can follow FROM, with one more column: `columns` as a struct called `label`. */
const char *whole_row_added(arena *mem, const char *rows, const str_list *columns, str label);
/* Refuses COLUMNS(*), which would count the hidden columns in. */
MUST_CHECK silt_status whole_row_check_stars(const statement_spans *spans, silt_error *err);
