/* options.h: reading the options in brackets that a statement was given. */
#pragma once

#include "command/command.h"

/* Refuses an option that is not among `known`, a list with spaces between the names. */
MUST_CHECK silt_status options_check(const sql_arguments *options, const char *known,
                                     silt_error *err);
/* An option's value, which may be any constant expression, as text; absent if it is not given. */
MUST_CHECK silt_status option_text(command *c, const sql_arguments *options, const char *name,
                                   str *out, silt_error *err);
/* pushdown_filters, of DuckDB's delta extension. It changes no answer, so it is only checked. */
MUST_CHECK silt_status option_check_pushdown(str mode, silt_error *err);
