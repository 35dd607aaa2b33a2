/* export.h: guards on DuckDB's COPY, EXPORT, IMPORT and ATTACH, which know nothing of Delta tables.
 */
#pragma once

#include "command/command.h"

bool export_copies_database(const sql_statement *statement); /* COPY FROM DATABASE */
MUST_CHECK silt_status export_check(command *c, const sql_statement *statement, silt_error *err);
/* Attaching a file of DuckDB's own creates it. */
MUST_CHECK silt_status export_check_database_file(command *c, str path, silt_error *err);
