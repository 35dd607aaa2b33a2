/* describe.h: DESCRIBE of a Delta table. */
#pragma once

#include "command/command.h"

/* DuckDB knows nothing of partition, identity and generated columns. If the statement describes
 * one Delta table, this replaces its bound `c->answer` by one that shows them. */
MUST_CHECK silt_status describe_add_extras(command *c, const sql_statement *statement,
                                           silt_error *err);
