/* warehouse_tables.h: the names of all tables in a schema or in the warehouse, for the statements
 * that go through them. Results live until the statement ends. */
#pragma once

#include "command/command.h"
#include "session/names.h"

typedef VEC(sql_table_ref) table_refs; /* each as database, schema and name */

sql_table_ref table_ref_of(arena *mem, str database, str schema, str name);
/* All three are sorted. The last goes on past a schema that cannot be listed, and gives its name
 * and the reason in `unlisted`. */
MUST_CHECK silt_status warehouse_schemas(command *c, str_list *out, silt_error *err);
MUST_CHECK silt_status schema_tables(command *c, const schema_name *place, table_refs *out,
                                     silt_error *err);
MUST_CHECK silt_status warehouse_tables(command *c, table_refs *out, str_pairs *unlisted,
                                        silt_error *err);
