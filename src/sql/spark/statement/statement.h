/* statement.h: one statement in the Spark dialect, made into one of silt's own.
 *
 * Ownership: all of it lives in the arena, and borrows the text. */
#pragma once

#include "sql/spark/query/host.h"
#include "sql/statement.h"

typedef struct {
    str text;
    const silt_param *params;
    size_t param_count;
} spark_text;

typedef struct {
    /* Its spans are in the default dialect, but for the expressions that a table is to store. NULL
     * if all has been done through the host. */
    sql_statement *statement;
    bool may_collate; /* it reads text that may have a collation of its own */
} spark_outcome;

MUST_CHECK silt_status spark_statement(arena *mem, const spark_host *host, spark_text given,
                                       spark_outcome *out, silt_error *err);
/* One query, as SQL for a view. */
MUST_CHECK silt_status spark_view_query(arena *mem, const spark_host *host, str text, str *sql,
                                        silt_error *err);

/* As in text.h, with Spark's strings. */
size_t spark_statement_length(str script);
bool spark_next_statement(str *script, str *statement);
