/* table_argument.h: the table that a table function's first argument names. */
#pragma once

#include "command/command.h"

/* `argument` is a bare name, or a constant expression whose text is a name or a path. */
MUST_CHECK silt_status table_argument_open(command *c, str argument, session_table *out,
                                           silt_error *err);
