/* change.h: CREATE, DROP, RENAME and COMMENT ON for stored views and macros. */
#pragma once

#include "command/command.h"

/* Looks at a statement that is on its way to DuckDB, and carries it out if it is one of those. */
MUST_CHECK silt_status definition_change(command *c, const sql_statement *statement, bool *done,
                                         silt_error *err);
/* Only tells whether it is. */
MUST_CHECK silt_status definition_would_change(command *c, const sql_statement *statement,
                                               bool *out, silt_error *err);
