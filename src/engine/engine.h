/* engine.h: a session's DuckDB instance, for the layers that do not include duckdb.h.
 *
 * SQL given here is DuckDB's own: users' text has been through command_bind, and names and values
 * through sql/quote.h. Failures carry DuckDB's message with a fitting status, or the status and
 * words of our own callback if that was the cause. The store and monitor are borrowed. */
#pragma once

#include "base/monitor.h"
#include "base/str.h"

typedef struct engine engine;
typedef struct snapshot snapshot;
typedef struct store store;

MUST_CHECK silt_status engine_open(store *files, monitor *watch, engine **out, silt_error *err);
void engine_close(engine *e); /* accepts NULL */

/* --- The current statement --- */

/* Memory that lives until the user's statement ends. Its deferred calls run after DuckDB's
 * transaction has ended, and may run SQL (to drop a temporary table, say). */
arena *engine_statement_memory(engine *e);
/* Makes the rest of the statement one DuckDB transaction, so that now() stands still. Harmless if
 * there is one already. From here on, any failed query fails all later ones. */
MUST_CHECK silt_status engine_hold(engine *e, silt_error *err);
/* Ends that transaction, and frees the statement's memory. The session calls this. */
MUST_CHECK silt_status engine_end_statement(engine *e, bool succeeded, silt_error *err);

/* A DuckDB transaction that outlasts statements, for the user's writes to DuckDB's own tables. */
MUST_CHECK silt_status engine_begin(engine *e, silt_error *err); /* harmless if begun */
MUST_CHECK silt_status engine_finish(engine *e, bool commit, silt_error *err); /* or if not */
bool engine_in_transaction(const engine *e);

/* --- Queries. While DuckDB waits for an answer (catalogs.h) they run on a second connection. ---
 */

MUST_CHECK silt_status engine_exec(engine *e, str sql, silt_error *err);

/* A small result, whole, with each value as a cast to VARCHAR prints it (a BLOB as its bytes). */
typedef struct {
    size_t row_count, column_count;
    str *names, *types;
    str *cells; /* row by row; absent for NULL */
} engine_rows;
MUST_CHECK silt_status engine_query(engine *e, str sql, arena *mem, engine_rows *out,
                                    silt_error *err);
static inline str engine_cell(const engine_rows *rows, size_t row, size_t column) {
    return rows->cells[row * rows->column_count + column];
}
/* The first value of a query's first row. The integer form gives 0 for NULL or no row. */
MUST_CHECK silt_status engine_query_text(engine *e, str sql, arena *mem, str *out, silt_error *err);
MUST_CHECK silt_status engine_query_int(engine *e, str sql, int64_t *out, silt_error *err);

/* Evaluates an expression once. Gives a constant of the same type and value, which holds until the
 * statement ends; absent if there is not just one value. */
MUST_CHECK silt_status engine_constant(engine *e, str expression, str *out, silt_error *err);

/* Streams a query whose columns are all BIGINT and never NULL: `columns[c][r]`, a batch at a time.
 * The visitor runs no SQL. */
typedef silt_status (*engine_int_visitor)(void *context, const int64_t *const *columns,
                                          size_t row_count, silt_error *err);
MUST_CHECK silt_status engine_each_int(engine *e, str sql, engine_int_visitor visit, void *context,
                                       silt_error *err);

/* The error for a value that only a user's macro, in the place of a function of ours, can give. */
MUST_CHECK silt_status engine_foreign_value(silt_error *err);

/* A quoted name for a temporary table that the caller then creates. It is dropped when the
 * statement ends. */
str engine_scratch_table(engine *e);

/* Both may be called from any thread. */
void engine_interrupt(engine *e);
double engine_progress(engine *e);
