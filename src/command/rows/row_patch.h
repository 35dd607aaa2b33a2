/* row_patch.h: updating rows where they are. A file that would be written again whole gets new
 * values in the columns that change, and its other column chunks are copied as they are.
 *
 * Ownership: all of it lives until the statement ends. */
#pragma once

#include "command/rows/row_edit.h"

typedef enum { UPDATES_ALL_ROWS, UPDATES_SOME_ROWS, UPDATES_AND_DELETES } update_extent;

/* Call it once `edit->assigned` is complete, before any pass. May set `edit->patch`. */
void patch_plan(row_edit *edit, update_extent extent);
/* The writer that fits updated rows to the table, and whether those rows need a column. */
writer *patch_writer(const row_edit *edit);
bool patch_needs_column(const row_edit *edit, size_t column);

/* Writes the files that can be patched, and adds them to `patched`; none if there is no
 * `edit->patch`. Leaves in `edit->unwritten_updates` the whole rows of the other files. */
MUST_CHECK silt_status patch_files(row_edit *edit, row_sets *patched, silt_error *err);
