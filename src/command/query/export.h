/* export.h: keeps DuckDB's COPY, EXPORT, IMPORT and ATTACH, which know nothing of Delta tables,
 * from harming one. */
#pragma once

#include "command/command.h"

/* Call it before a user's statement goes to DuckDB whole. */
MUST_CHECK silt_status export_guard(command *c, const sql_statement *statement, silt_error *err);
