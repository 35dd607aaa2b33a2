/* piece_change.h: DELETE, UPDATE and MERGE as pieces. The plan and the commit each survey the
 * statement, and the pieces are its shares: see rows/row_share.h. */
#pragma once

#include "command/pieces/piece.h"
#include "command/rows/row_share.h"

bool piece_is_change(const sql_statement *statement);
/* Whether the statement has any work for shares of this role. */
bool piece_has_role(const sql_statement *statement, share_role role);
/* Refuses what would not mean the same in another session, or needs all rows in one place. */
MUST_CHECK silt_status piece_check_change(command *c, const sql_statement *statement,
                                          silt_error *err);
/* Runs a share that has its role, with the clock and the source of `p`. */
MUST_CHECK silt_status piece_change(command *c, const sql_statement *statement, const piece *p,
                                    session_table *table, row_share *share, writing *out,
                                    silt_error *err);
