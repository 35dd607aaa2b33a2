/* bind.h: what bind.c has beyond command_bind and command_evaluate, which command.h declares. */
#pragma once

#include "command/command.h"
#include "session/tables.h"

/* Table functions that only bound SQL calls: a table at a moment that a macro's parameter gives,
 * and a report or query that is worked out each time it is bound. */
#define FUNCTION_AS_OF "silt_as_of"
#define FUNCTION_SUBQUERY "silt_subquery"

/* As command_bind, for the argument of a table function or of time travel. These can nest. The
 * result is not marked as the user's. */
MUST_CHECK silt_status command_bind_argument(command *c, str text, str *sql, silt_error *err);
/* Reads the @v3 or @yyyyMMddHHmmssSSS at the end of a path as time travel, unless the folder of
 * that very name holds a table. Leaves any other `ref` as it is. */
MUST_CHECK silt_status command_split_path(command *c, sql_table_ref *ref, silt_error *err);
MUST_CHECK silt_status command_moment(command *c, const sql_as_of *as_of, table_moment *out,
                                      silt_error *err);
