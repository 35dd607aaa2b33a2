/* describe.h: DESCRIBE of a Delta table. */
#pragma once

#include "command/command.h"

/* DuckDB describes a mirror as a view, which has no NOT NULL and no defaults. If the statement
 * describes one Delta table, this adds them to `c->answer`. */
MUST_CHECK silt_status describe_add_constraints(command *c, const sql_statement *statement,
                                                silt_error *err);
