/* resolve.h: keys for what is not a table. A key holds all that is needed to work the answer out
 * again, so a user's view over a report or a table function stays current. */
#pragma once

#include "command/command.h"

table_function *resolve_function(str name); /* NULL unless it is one of ours */
str resolve_call_key(arena *mem, const function_call *call);
str resolve_report_key(arena *mem, const sql_statement *report);
