/* file_cells.h: adds and removes, which are nearly every row of a large checkpoint, packed straight
 * from their columns. */
#pragma once

#include "log/checkpoint/cell.h"
#include "log/files/file_record.h"

typedef struct {
    action_kind kind; /* ACTION_ADD or ACTION_REMOVE */
    cells actions;
    cells parsed_stats; /* the same rows of add.stats_parsed, for adds that have no JSON */
} file_cells;

/* Appends a record for each row that has an action. `out` grows in `mem`. */
MUST_CHECK silt_status file_cells_pack(const file_cells *files, record_packer *packer,
                                       arena *scratch, arena *mem, record_list *out,
                                       silt_error *err);
