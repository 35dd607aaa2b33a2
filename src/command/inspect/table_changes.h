/* table_changes.h: the rows of a set of changes, as a query. */
#pragma once

#include "command/command.h"
#include "command/inspect/change_files.h"

/* A committed version of the table, until the statement ends. */
MUST_CHECK silt_status table_changes_load(command *c, const session_table *table, int64_t version,
                                          snapshot **out, silt_error *err);
/* Sets `c->answer`. `if_missing` is the hint for a file that turns out to be gone. */
MUST_CHECK silt_status table_changes_answer(command *c, snapshot *last, const change_set *changes,
                                            const char *if_missing, silt_error *err);
