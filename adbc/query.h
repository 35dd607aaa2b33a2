/* query.h: a statement's SQL, run once for each set of its parameters. Several sets are one
 * transaction, unless the connection is in one anyway. */
#pragma once

#include "adbc/parameters.h"

/* `out` is NULL if no rows are wanted. The rows of several sets follow each other. */
AdbcStatusCode query_run(connection *owner, const char *sql, const parameters *sets,
                         struct ArrowArrayStream *out, int64_t *changed, struct AdbcError *error);
/* The columns that the query would give. It is not run. */
AdbcStatusCode query_describe(connection *owner, const char *sql, const parameters *sets,
                              struct ArrowSchema *out, struct AdbcError *error);
