/* postponed.h: the statements' side of session/postponed.h. */
#pragma once

#include "command/command.h"
#include "session/postponed.h"

/* CREATE TABLE. In the place of a table whose DROP is waiting, it replaces that table. */
command_function command_create_or_remake;
/* Makes a change that waited for a commit. */
MUST_CHECK silt_status command_catch_up(command *c, const postponed_change *change,
                                        silt_error *err);
