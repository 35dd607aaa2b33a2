/* upkeep.h: opening a table for the statements that look after its log and its files. */
#pragma once

#include "command/command.h"
#include "log/commit.h"

/* The statement's target at its latest committed version, whatever a transaction or an attachment
 * has pinned. A statement that `changes` storage needs a table that it may write, and no open
 * transaction; `name` is for that message. */
MUST_CHECK silt_status upkeep_open(command *c, const sql_statement *statement, const char *name,
                                   bool changes, session_table *out, silt_error *err);
/* What RETAIN n HOURS says, rounded up so that nothing goes sooner. */
int64_t upkeep_retain_ms(const sql_vacuum *options);
