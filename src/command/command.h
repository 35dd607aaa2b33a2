/* command.h: what a statement's code is given, and how it reaches tables. */
#pragma once

#include "engine/catalogs.h"
#include "engine/results/cursor.h"
#include "session/session.h"
#include "sql/statement.h"

typedef struct {
    session *session;
    engine *engine;
    store *files;
    monitor *watch;
    arena *mem; /* the statement's */
    /* The statement is a translation, whose stored expressions are still Spark's. */
    bool is_spark;
    bool is_sealed; /* its spans are silt's own SQL, and not the user's (sql/marks.h) */

    /* A statement that shows rows sets this to a query, usually from report_sql. Reports also run
     * as subqueries and under views, so they must not depend on being the whole statement. */
    str answer;
    bool answer_is_text; /* lines to print as they are, in the last column */
    bool answer_writes;  /* it is a statement that DuckDB runs to its end at once */
    /* Or it has computed them already. Whoever ran the command frees their memory. */
    cursor *computed;
    arena *computed_memory;
    struct explanation *explanation; /* see query/explain.h */
} command;

typedef silt_status command_function(command *c, const sql_statement *statement, silt_error *err);

/* For the session's current statement. */
command command_new(session *s);
/* Finds the statement's code and runs it, or leaves it to DuckDB. */
MUST_CHECK silt_status command_run(command *c, const sql_statement *statement, silt_error *err);
MUST_CHECK silt_status command_is_for_duckdb(command *c, const sql_statement *statement, bool *out,
                                             silt_error *err);
/* The prepared statement that an EXECUTE runs, with its arguments in place. */
MUST_CHECK silt_status command_expand_execute(command *c, const sql_statement *statement,
                                              sql_statement **out, silt_error *err);

/* Makes a user's query or expression fit for DuckDB: replaces time travel, paths, reports and the
 * rest of Spark's spellings. */
MUST_CHECK silt_status command_bind(command *c, str text, str *sql, silt_error *err);
/* The value of a constant expression, cast to SQL type `type`, as text; absent for NULL. */
MUST_CHECK silt_status command_evaluate(command *c, str expression, const char *type, str *out,
                                        silt_error *err);
/* The same for an instant, in the session's time zone unless it has its own. NULL is an error. */
MUST_CHECK silt_status command_evaluate_time(command *c, str expression, int64_t *epoch_ms,
                                             silt_error *err);

/* Opens a table at the version that `ref` asks for. SILT_NOT_FOUND if there is no such table. */
MUST_CHECK silt_status command_read_table(command *c, const sql_table_ref *ref, session_table *out,
                                          silt_error *err);
/* The same for a table function's argument: text that is a table's name or a path. */
MUST_CHECK silt_status command_parse_table(command *c, str name_or_path, sql_table_ref *out,
                                           silt_error *err);
/* Opens a table with its `txn`. Refuses read-only sessions and attachments, fixed versions, and
 * features that we cannot write. */
MUST_CHECK silt_status command_write_table(command *c, const sql_table_ref *ref, session_table *out,
                                           silt_error *err);
/* The same for a table that need not exist. `location` is the user's LOCATION as typed, or absent.
 * `out->registered` tells whether the name is taken and `out->snapshot` whether the location holds
 * a table; the caller decides what that means. If the command succeeds, the name is registered
 * when the transaction commits, also when nothing was staged. */
MUST_CHECK silt_status command_create_table(command *c, const sql_table_ref *ref, str location,
                                            session_table *out, silt_error *err);

/* One of our table functions, called while DuckDB binds. It sets `c->answer`. */
typedef silt_status table_function(command *c, const engine_call *call, silt_error *err);
