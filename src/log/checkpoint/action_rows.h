/* action_rows.h: actions as the rows of a checkpoint's columns.
 *
 * Ownership: the rows live in their arena, and borrow the text of the actions until cleared. */
#pragma once

#include "parquet/vector.h"
#include "protocol/action.h"

typedef struct action_rows action_rows;

action_rows *action_rows_new(arena *mem, const data_type *row_type); /* see columns.h */
/* Text that is made on the way lives in `scratch`. */
MUST_CHECK silt_status action_rows_add(action_rows *rows, const action *entry, arena *scratch,
                                       silt_error *err);
/* One for each column. They hold until the rows next change. */
const column_vector *action_rows_vectors(action_rows *rows);
void action_rows_clear(action_rows *rows);
