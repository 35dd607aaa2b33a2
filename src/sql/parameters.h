/* parameters.h: puts values in the place of `?`, `$1` and `$name`, token by token. */
#pragma once

#include "sql/syntax.h"

/* Each parameter as an argument whose expression is a literal. */
MUST_CHECK silt_status sql_parameter_arguments(arena *mem, const silt_param *params, size_t count,
                                               sql_arguments *out, silt_error *err);
/* Fails if a parameter has no argument, or an argument no parameter. */
MUST_CHECK silt_status sql_bind_parameters(arena *mem, str text, const sql_arguments *arguments,
                                           str *out, silt_error *err);

bool sql_can_be_prepared(str statement);
/* Whether it is a string, a number, NULL, TRUE or FALSE. */
bool sql_argument_is_literal(const sql_argument *argument);
