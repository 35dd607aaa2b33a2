/* connection.h: an AdbcConnection, which is one session, and how the other files run SQL in it. */
#pragma once

#include "adbc/errors.h"
#include "frontend/rows.h"

#include <stdatomic.h>

typedef struct {
    silt_session *session; /* NULL until AdbcConnectionInit */
    rows *streaming;       /* the result that may still be reading from the session */
    bool manual_commit, read_only;
    char *catalog, *schema;     /* asked for before there was a session */
    _Atomic(const void *) user; /* the statement that ran last, if a statement did */
    atomic_bool cancelled;      /* since the call began, which may run several statements */
} connection;

/* Begins a call on behalf of statement `user`, or of the connection itself if that is NULL. */
AdbcStatusCode connection_enter(connection *self, const void *user, struct AdbcError *error);
/* Opens a transaction if the connection is to be in one. */
AdbcStatusCode connection_begin(connection *self, struct AdbcError *error);
void connection_cancel(connection *self);
AdbcStatusCode connection_check_cancel(connection *self, struct AdbcError *error);

AdbcStatusCode connection_run(connection *self, const char *sql, const silt_param *params,
                              size_t count, silt_result **out, struct AdbcError *error);
/* Takes `result`, and gives its rows; there are no columns if it has none. */
AdbcStatusCode connection_stream(connection *self, silt_result *result,
                                 struct ArrowArrayStream *out, struct AdbcError *error);
/* The two together. */
AdbcStatusCode connection_query(connection *self, const char *sql, const silt_param *params,
                                size_t count, struct ArrowArrayStream *out,
                                struct AdbcError *error);
/* The one value of a query, which the caller frees. */
AdbcStatusCode connection_read_text(connection *self, const char *sql, char **out,
                                    struct AdbcError *error);
/* The columns of `source`, which is SQL that can follow FROM. No row is read. `opening` is
 * SILT_DUCKDB_SQL or empty. */
AdbcStatusCode connection_describe(connection *self, const char *opening, const char *source,
                                   const silt_param *params, size_t count, struct ArrowSchema *out,
                                   struct AdbcError *error);

/* Takes `rows`, and makes them readable as BOUND_ROWS until connection_unbind. */
#define BOUND_NAME "silt_bound_rows"
#define BOUND_ROWS "temp.main." BOUND_NAME
AdbcStatusCode connection_bind(connection *self, struct ArrowArrayStream *rows,
                               struct AdbcError *error);
void connection_unbind(connection *self);

/* "a"."b"."c" of the parts that are neither NULL nor empty. The caller frees it. */
char *qualified_name(const char *catalog, const char *schema, const char *table);

void adbc_install_connection(struct AdbcDriver *driver);
