/* duck.h: what the files of src/engine share: the instance itself, and DuckDB's handles tied to
 * arenas. Nothing outside this folder includes it. */
#pragma once

#include "engine/adapter/host.h"
#include "engine/engine.h"

#include <pthread.h>
#include <stdatomic.h>

/* The adapter fits this release and no other. */
#define DUCK_RELEASE "v1.5.6"

struct engine {
    arena *own;       /* holds this struct, and is freed after the database has closed */
    arena *mem;       /* lives as long as the engine; freed before the database closes */
    arena *statement; /* see engine_statement_memory */
    store *files;
    monitor *watch;
    duckdb_database database;
    duckdb_connection main; /* the user's statements, temporary tables and settings */
    duckdb_connection side; /* see duck_side */

    /* Each is its module's own, and starts NULL. */
    struct scan_state *scan;
    struct write_hooks *write_hooks;
    struct feeds *feeds;
    struct plain_changes *plain_changes;
    struct catalogs_state *catalogs;
    struct report_state *reports;
    struct convert_state *convert;
    struct arrow_state *arrow;

    int answering; /* how many of DuckDB's calls to the catalogs are under way */
    enum { TRANSACTION_NONE, TRANSACTION_STATEMENT, TRANSACTION_USER } transaction;
    atomic_bool interrupts_held; /* by duck_run_regardless, or by one who is interrupting */
    unsigned scratch_tables;
    char side_time_zone[64];
    duckdb_arrow_options plain_arrow; /* as they were before any SET */

    pthread_mutex_t failure_lock;
    silt_status failure_status;
    silt_error failure;
};

/* Each sets its module up, with any SQL functions; engine_open calls them. */
MUST_CHECK silt_status scan_install(engine *e, silt_error *err);
MUST_CHECK silt_status buckets_install(engine *e, silt_error *err);
MUST_CHECK silt_status write_install(engine *e, silt_error *err);
MUST_CHECK silt_status report_install(engine *e, silt_error *err);
MUST_CHECK silt_status convert_install(engine *e, silt_error *err);
MUST_CHECK silt_status arrow_source_install(engine *e, silt_error *err);
void cursor_install(engine *e);

/* Tables have filename, file_row_number and _metadata only in a statement that cannot be bound
 * without them, so that they never take the place of an alias or of another table's column. True if
 * this failure calls for them: bind the query again. */
bool scan_offer_origin(engine *e, silt_status status, const silt_error *err);
/* Rewords a failure that a missing data file caused. */
MUST_CHECK silt_status scan_explain_failure(engine *e, silt_status status, silt_error *err);

/* Publishes or drops what a query wrote to object stores, as its `status` says. */
MUST_CHECK silt_status buckets_end_query(engine *e, silt_status status, silt_error *err);
/* What an attached catalog said of the table that DuckDB's message finds missing; else NULL. */
const char *catalogs_why_missing(engine *e, str message);
/* As duck_error, for calls that return error data, which this destroys. */
MUST_CHECK silt_status duck_check(engine *e, duckdb_error_data failure, silt_error *err);

/* A second connection, in the user's time zone but outside their transaction. It works while the
 * main one is binding or streaming, but does not see temporary tables. */
duckdb_connection duck_side(engine *e);

/* Both results are destroyed with `mem`. A stream ends when its connection runs anything else. */
MUST_CHECK silt_status duck_query(engine *e, duckdb_connection on, str sql, arena *mem,
                                  duckdb_result **out, silt_error *err);
MUST_CHECK silt_status duck_stream(engine *e, duckdb_connection on, str sql, arena *mem,
                                   duckdb_result **out, silt_error *err);
/* What both of those begin with: fails after an interrupt, or for a text that DuckDB would cut. */
MUST_CHECK silt_status duck_check_text(engine *e, str sql, silt_error *err);
/* The next chunk, for the caller to destroy; NULL at the end. */
MUST_CHECK silt_status duck_fetch(engine *e, duckdb_result *result, duckdb_data_chunk *out,
                                  silt_error *err);

/* Destroyed with `mem`. Each returns its handle. */
duckdb_logical_type duck_own_type(arena *mem, duckdb_logical_type type);
duckdb_value duck_own_value(arena *mem, duckdb_value value);
duckdb_data_chunk duck_own_chunk(arena *mem, duckdb_data_chunk chunk);
duckdb_prepared_statement duck_own_prepared(arena *mem, duckdb_prepared_statement prepared);
/* Copies text that DuckDB allocated, and frees it. */
str duck_take_text(arena *mem, char *text);
/* Read without a query, so a stream may be open; absent if there is no such setting. */
str duck_setting(arena *mem, duckdb_connection on, const char *name);
/* A type in SQL's spelling. */
str duck_type_name(arena *mem, duckdb_logical_type type);
/* The same with JSON in the place of each VARIANT, which few of DuckDB's exits take. */
str duck_portable_type_name(arena *mem, duckdb_logical_type type);

static inline bool duck_is_valid(duckdb_vector vector, size_t row) {
    const uint64_t *validity = duckdb_vector_get_validity(vector);
    return !validity || (validity[row / 64] >> (row % 64) & 1);
}
/* A VARCHAR or BLOB value, borrowed from the vector; absent for NULL. */
static inline str duck_text_at(duckdb_vector vector, size_t row) {
    if (!duck_is_valid(vector, row)) return STR_NULL;
    const duckdb_string_t *text = (duckdb_string_t *)duckdb_vector_get_data(vector) + row;
    size_t length = text->value.inlined.length;
    bool inlined = length <= sizeof text->value.inlined.inlined;
    return (str){inlined ? text->value.inlined.inlined : text->value.pointer.ptr, length};
}
