/* statement.h: running SQL so that it is bound once. DuckDB's C API streams only what it has
 * prepared, and binds that again; but binding can empty a pipe or draw from a sequence. */
#pragma once

#include "engine/adapter/host.h"
#include "engine/guard.h"

/* The engine provides these. */
bool duck_is_interrupted(const engine *e);
/* As duckdb_query, for SQL that no interrupt may stop, such as COMMIT or a clean-up. */
bool duck_run_regardless(engine *e, duckdb_connection on, const char *sql, duckdb_result *out);

MUST_CHECK silt_status statement_install(engine *e, silt_error *err);

/* Runs the statements in `sql`. The caller destroys `*out`, which starts zeroed. */
MUST_CHECK silt_status statement_run(engine *e, duckdb_connection on, str sql, bool streaming,
                                     duckdb_result *out, silt_error *err);
/* As duckdb_fetch_chunk, which can lose the cause of a stream's failure. */
MUST_CHECK silt_status statement_fetch(engine *e, duckdb_result *result, duckdb_data_chunk *out,
                                       silt_error *err);

/* One call of DuckDB's CSV or JSON reader, and what it guessed where the user did not say. */
typedef struct {
    str_list paths;    /* without those that a filter rules out */
    str_pairs options; /* the user's, with their values as SQL */
    bool is_json;
    int64_t row_limit; /* -1 if all the rows are read */
    int64_t skipped_lines;
    char comment;          /* starts the lines that are passed over; 0 if none */
    str_list names, types; /* of the columns that are read, with a guessed type; TIME as text */
    bool *is_used;         /* for each: a wanted column, or the choice of rows, may depend on it */
} sniffed_files;

/* What the caller will do with a query's columns. */
typedef struct {
    str wanted; /* SQL that names those that it uses; all, if it is absent */
    /* May be NULL. Asked of each column that comes straight from a CSV file, with a guessed type:
     * whether it is to be the file's text instead. */
    bool (*takes_text)(const void *context, size_t place, size_t count, str name, str guess);
    const void *context;
} query_use;

typedef struct {
    str_list names, types; /* of its columns, as DESCRIBE prints them */
    str_list texts;        /* among the arguments of its table functions, where paths are */
    str_list new_types;    /* the same with VARCHAR where there is only NULL, and not INTEGER */
    VEC(sniffed_files) sniffed;
    bool is_volatile; /* it calls a volatile function, if only while it is bound */
    bool reads_arrow;
    int64_t number;
} bound_query;

/* Binds a query, and runs what must come before it, as for a PIVOT. Until `mem` is freed, the plan
 * waits for one `silt_source(number)` in the same transaction. */
MUST_CHECK silt_status statement_bind(engine *e, duckdb_connection on, str sql,
                                      const query_use *use, arena *mem, bound_query *out,
                                      silt_error *err);
/* Until `mem` is freed, `silt_argument(*number)` is a constant: the first value of `result`. */
MUST_CHECK silt_status statement_keep_value(engine *e, duckdb_connection on, duckdb_result *result,
                                            arena *mem, int64_t *number, silt_error *err);
/* Until `mem` is freed, `judge` is asked about each statement (guard.cpp). */
MUST_CHECK silt_status statement_set_judge(engine *e, duckdb_connection on, effect_judge judge,
                                           void *context, arena *mem, silt_error *err);
