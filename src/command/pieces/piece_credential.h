/* piece_credential.h: lends a table's credential to the session that runs a piece, which has
 * neither the planner's secrets nor its catalogs. Those from the environment are not lent: each
 * machine has its own. */
#pragma once

#include "command/command.h"

/* Leaves `out` empty if there is nothing to lend. */
MUST_CHECK silt_status piece_credential_lend(command *c, str location, str_pairs *out,
                                             silt_error *err);
/* Uses a lent credential for `location` until the statement ends. */
void piece_credential_borrow(command *c, str location, const str_pairs *lent);
