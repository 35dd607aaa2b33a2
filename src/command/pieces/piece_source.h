/* piece_source.h: a MERGE's source, which many pieces read and all must find the same. So it is
 * files: those of a Delta table, or else ones that it is first *staged* in. Staged files lie in the
 * target's folder, where its credentials reach and VACUUM finds them, and no log ever names them.
 */
#pragma once

#include "command/pieces/piece.h"
#include "command/rows/row_share.h"

/* Leaves `out->snapshot` NULL unless the source is a Delta table and nothing more. */
MUST_CHECK silt_status piece_source_table(command *c, const sql_merge *merge, session_table *out,
                                          silt_error *err);
/* Any other source, as it will be staged at `location`: its columns, and no files yet. */
MUST_CHECK silt_status piece_source_describe(command *c, const sql_merge *merge, str location,
                                             piece_source *out, silt_error *err);
/* Writes what this session finds in the source of a PIECE_STAGE. */
MUST_CHECK silt_status piece_source_stage(writing *w, const piece *p, silt_error *err);
/* Gives a share its source. */
MUST_CHECK silt_status piece_source_open(command *c, const piece_source *source, row_share *share,
                                         silt_error *err);
/* For the commit to `target`. Staged files are deleted when the statement ends. */
MUST_CHECK silt_status piece_source_finish(command *c, const sql_statement *statement,
                                           const session_table *target, const piece_source *source,
                                           silt_error *err);
