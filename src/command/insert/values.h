/* values.h: the VALUES list of an INSERT, as a source of rows. On its own, such a list gives each
 * column one type, and knows no DEFAULT; in an INSERT each value is cast for its column alone. */
#pragma once

#include "command/command.h"
#include "engine/write/write.h"
#include "sql/statement.h"

/* `mapping` says where the values go, and may be changed. A value may come cast for its
 * column, except with `keeps_types`, which is for schema evolution. */
MUST_CHECK silt_status values_source(command *c, const sql_statement *statement,
                                     const table_schema *schema, bool keeps_types,
                                     row_mapping *mapping, row_source *out, silt_error *err);
