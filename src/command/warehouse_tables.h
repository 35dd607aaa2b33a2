/* warehouse_tables.h: the names of all tables in a schema or in the warehouse, for the statements
 * that go through them. Results live until the statement ends. */
#pragma once

#include "command/command.h"
#include "session/names.h"

typedef VEC(sql_table_ref) table_refs; /* each as database, schema and name */

/* Sorted. A NULL `place` is every schema of the warehouse. */
MUST_CHECK silt_status warehouse_tables(command *c, const schema_name *place, table_refs *out,
                                        silt_error *err);
