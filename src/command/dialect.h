/* dialect.h: a user's statement, read in the session's dialect. */
#pragma once

#include "command/command.h"
#include "sql/spark/statement/statement.h"

/* `*out` is NULL if that did all there was to do. */
MUST_CHECK silt_status dialect_read_spark(command *c, spark_text given, sql_statement **out,
                                          silt_error *err);
/* A query of Spark's, in the default dialect. */
MUST_CHECK silt_status dialect_translate_query(command *c, str text, str *sql, silt_error *err);
