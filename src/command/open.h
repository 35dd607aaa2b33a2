/* open.h: the steps of opening a table, for the commands that deal in names. */
#pragma once

#include "command/command.h"
#include "session/tables.h"

/* Fails unless the name is a Delta table's. */
MUST_CHECK silt_status command_find_table(command *c, const sql_table_ref *ref,
                                          lookup_purpose purpose, named_table **out,
                                          silt_error *err);
/* Looks a name up where a new table would go. Only NAME_DELTA and NAME_FREE come back. */
MUST_CHECK silt_status command_find_place(command *c, const sql_table_ref *ref, name_meaning *out,
                                          silt_error *err);
/* As command_read_table, where a path may end in a version or a time (command_split_path). */
MUST_CHECK silt_status command_read_source(command *c, const sql_table_ref *ref, session_table *out,
                                           silt_error *err);
/* As command_read_table, at a moment that is known already. */
MUST_CHECK silt_status command_read_table_at(command *c, const sql_table_ref *ref, table_moment at,
                                             session_table *out, silt_error *err);
