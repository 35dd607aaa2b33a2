/* export.h: guards on DuckDB's COPY, EXPORT and IMPORT, which know nothing of Delta tables. */
#pragma once

#include "command/command.h"

bool export_copies_database(const sql_statement *statement); /* COPY FROM DATABASE */
MUST_CHECK silt_status export_check(command *c, const sql_statement *statement, silt_error *err);
