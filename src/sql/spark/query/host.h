/* host.h: what the translation of a statement asks of the session. All SQL here is in the default
 * dialect, and all that comes back lives until the statement ends. */
#pragma once

#include "protocol/schema.h"
#include "sql/syntax.h"

typedef struct {
    sql_table_ref name; /* in full */
    bool is_delta, is_view, is_temporary;
    field_list fields;  /* a type that Spark lacks is NULL */
    str_list sql_types; /* as DuckDB has them; none for a Delta table */
    /* Of a Delta table. */
    str_list partition_columns;
    bool may_widen;
} spark_table;

typedef struct {
    void *context;
    /* Makes silt's name of Spark's name for a table, or for a schema: `default` is `main`. */
    silt_status (*rename)(void *context, sql_table_ref *name, bool is_schema, silt_error *err);
    /* SILT_NOT_FOUND if there is no such table or view. */
    silt_status (*table)(void *context, const sql_table_ref *name, spark_table *out,
                         silt_error *err);
    /* Fills the columns of a query, which is not run. */
    silt_status (*describe)(void *context, str query, spark_table *out, silt_error *err);
    /* Runs any statement. `cells` gets its rows' values as text, and may be NULL. */
    silt_status (*run)(void *context, str statement, str_list *cells, silt_error *err);
} spark_host;
