/* stored.h: the expressions that a table stores (constraints, invariants, generated columns and
 * defaults). They are Spark SQL in the log, and DuckDB's SQL when they run.
 *
 * Only known operators and functions that mean the same in both are translated; any other is
 * refused by name with SILT_UNSUPPORTED. So a stored expression can read nothing but its row. */
#pragma once

#include "protocol/schema.h"
#include "sql/syntax.h"

typedef struct {
    str spark;  /* as the log stores it */
    str duckdb; /* in brackets; columns are quoted logical names, with no table before them */
    sql_paths columns;     /* the columns and fields that it reads, spelled as in the schema */
    bool varies;           /* it reads more than the row, as a generated column may not */
    const data_type *type; /* of its value, as Spark works it out */
} sql_stored;

/* `schema` is NULL for a default, which can read no column. */

/* Reads an expression from the log. */
MUST_CHECK silt_status sql_stored_from_spark(arena *mem, str text, const table_schema *schema,
                                             sql_stored *out, silt_error *err);
/* Reads what a user typed: DuckDB's SQL, in which Spark's function names are known too. */
MUST_CHECK silt_status sql_stored_from_user(arena *mem, str text, const table_schema *schema,
                                            sql_stored *out, silt_error *err);
/* The same for a generated column, which is stored in only those terms that Spark allows one. */
MUST_CHECK silt_status sql_stored_generation(arena *mem, str text, const table_schema *schema,
                                             sql_stored *out, silt_error *err);
/* Makes the expression give `type`, as Spark demands of a generated column's. */
MUST_CHECK silt_status sql_stored_cast(arena *mem, const table_schema *schema,
                                       const data_type *type, sql_stored *stored, silt_error *err);

/* How a user would write a stored expression: as it is stored, where that means the same. */
str sql_stored_as_typed(arena *mem, str spark, const table_schema *schema);
/* Whether it reads the column at `path`, a part of it or what holds it. For an expression that
 * cannot be translated, whether it might. */
bool sql_stored_reads(arena *mem, str spark, const table_schema *schema, const str_list *path);

/* Names joined by dots, as Spark prints them: in backticks only where that is needed. */
str sql_spark_path(arena *mem, const str *names, size_t count);
