/* call.h: reading the arguments of a call of one of silt's table functions. */
#pragma once

#include "command/command.h"
#include "session/tables.h"

/* The named argument; NULL if it was not given. */
const engine_argument *call_option(const engine_call *call, const char *name);
/* False unless it was given. */
MUST_CHECK silt_status call_flag(const engine_call *call, const char *name, bool *out,
                                 silt_error *err);
/* What its "version" or "timestamp" asks for. */
MUST_CHECK silt_status call_moment(const engine_call *call, table_moment *out, silt_error *err);
/* Opens, at that moment, the table whose name or path is the first argument. */
MUST_CHECK silt_status call_read_table(command *c, const engine_call *call, session_table *out,
                                       silt_error *err);
