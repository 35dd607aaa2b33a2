/* cell.h: the values in a checkpoint's columns, whatever fields their writer gave them, as the JSON
 * that a commit would have held. */
#pragma once

#include "parquet/vector.h"
#include "protocol/action.h"

/* Rows of a column or of a field inside one. `type` is NULL if the file has no such thing. */
typedef struct {
    const data_type *type;
    const column_vector *vector;
} cells;

cells cells_field(cells parent, const char *name);

static inline bool cell_is_set(cells column, size_t row) {
    return column.type && vector_is_valid(column.vector, row);
}

/* Leaves out fields that are NULL or that JSON cannot hold. Returns false, having written nothing,
 * if that goes for the value itself. */
bool cell_json(cells column, size_t row, strbuf *out);
/* By way of JSON, so that it meets the same checks as a line of a commit. A struct of NULLs, with
 * which some writers fill the columns of other actions, is ACTION_UNKNOWN. */
MUST_CHECK silt_status cell_action(cells column, size_t row, action_kind kind, arena *mem,
                                   action *out, silt_error *err);
