/* lifecycle.h: opening a session, and the beginning and end of its statements and transactions. */
#pragma once

#include "session/aftermath.h"

MUST_CHECK silt_status session_open(str warehouse, bool read_only, session **out, silt_error *err);
void session_close(session *s); /* rolls back; accepts NULL */

engine *session_engine(session *s);
store *session_store(session *s);
monitor *session_monitor(session *s);
void session_on_notice(session *s, silt_notice_handler handler, void *context);

/* Fails if an earlier error has aborted the transaction. */
MUST_CHECK silt_status session_check_alive(const session *s, silt_error *err);
/* Takes the statement's outcome, and gives the final one: outside BEGIN ... COMMIT this commits or
 * rolls back. `rows_changed` may be NULL, and is left alone if no rows were counted.
 * Once all is committed, `after_write` is called for each table that gained files. */
MUST_CHECK silt_status session_end_statement(session *s, silt_status status,
                                             write_hook *after_write, int64_t *rows_changed,
                                             silt_error *err);
/* Whether the current statement or transaction has opened a table for writing. */
bool session_is_writing(const session *s);

/* How many arguments, one inside the other, are being evaluated. */
int *session_argument_depth(session *s);
/* Where commands keep what the running statement has taken from new_changes. */
struct consumption **session_consumption(session *s);

MUST_CHECK silt_status session_begin(session *s, bool read_only, silt_error *err);
MUST_CHECK silt_status session_commit(session *s, silt_error *err);
MUST_CHECK silt_status session_rollback(session *s, silt_error *err);
/* Call before DuckDB writes to its own tables, which then take part in an open transaction. */
MUST_CHECK silt_status session_join_duckdb(session *s, silt_error *err);
