/* explain.h: EXPLAIN of a statement that changes rows. Its own code runs, and sends the queries
 * that hold the user's text through here. Without ANALYZE they give no rows, and the statement
 * returns before it writes, stages or declares anything. */
#pragma once

#include "command/command.h"

/* Whether the statement is to be explained and not run. */
bool explain_is_dry(const command *c);
/* Puts the rows of `query` in a new scratch table, which can spill, and adds its plan to any
 * EXPLAIN. `*table` is absent if that is dry. */
MUST_CHECK silt_status explain_keep_rows(command *c, str query, str *table, silt_error *err);
/* For a step that runs no query: `files` of `table` are removed unopened. */
void explain_removal(command *c, const session_table *table, const add_list *files,
                     const file_list *all);
