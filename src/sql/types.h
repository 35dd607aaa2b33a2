/* types.h: type names in SQL, as DuckDB and Spark spell them, to Delta's types and back. */
#pragma once

#include "protocol/schema.h"

/* The dialects differ in what a bare TIMESTAMP, DECIMAL or CHAR means. Each knows the other's
 * names. */
typedef enum { SQL_DUCKDB, SQL_SPARK } sql_dialect;

/* Also reads what DuckDB prints for a column's type. Its extra types map to one that holds every
 * value (UUID and ENUM to string, UINTEGER to long...), or are refused with SILT_UNSUPPORTED.
 * A name that is not built in gives SILT_NOT_FOUND. */
MUST_CHECK silt_status sql_parse_type(arena *mem, str text, sql_dialect dialect, data_type **out,
                                      silt_error *err);
/* The same for a type at the front of `*rest`, which is taken off it. */
MUST_CHECK silt_status sql_take_type(arena *mem, str *rest, sql_dialect dialect, data_type **out,
                                     silt_error *err);
/* For a value that goes into an existing column: DuckDB's type, which may hold INTERVALs, all taken
 * for DAY TO SECOND. NULL if it cannot be read. */
data_type *sql_type_with_intervals(arena *mem, str text);
/* The type as a column's definition gives it, with lengths, and fields' NOT NULL and comments.
 * sql_parse_type reads it back. */
void sql_declare_type(strbuf *out, const data_type *type, sql_dialect dialect);
