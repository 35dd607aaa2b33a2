/* checkpoint_cell.h: one value of a checkpoint's column, as an action.
 *
 * Ownership: an action borrows from the attached chunk, and from the arena passed in. */
#pragma once

#include "engine/checkpoint_column.h"
#include "protocol/action.h"

/* The fields of the `add` column; any may be NULL. */
typedef struct {
    const checkpoint_column *add, *path, *partition_values, *size, *time, *stats, *stats_parsed;
    const checkpoint_column *base_row_id, *commit_version, *vector, *tags, *clustering;
} add_columns;

add_columns add_columns_of(const checkpoint_column *add);
/* `column` is named after its kind of action, and has a value in this row. */
MUST_CHECK silt_status checkpoint_cell_read(const checkpoint_column *column,
                                            const add_columns *adds, size_t row, arena *mem,
                                            action *out, silt_error *err);
