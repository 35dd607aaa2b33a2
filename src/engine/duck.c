/* Running SQL on a connection, and DuckDB's handles tied to arenas. */
#include "engine/duck.h"

#include "engine/cloud.h"
#include "sql/lexer.h"

/* DuckDB's destructors take the address of a handle, so the arena keeps one. */
#define DEFINE_OWN(name, handle_type, destroy)                                                     \
    static void release_##name(void *handle) {                                                     \
        handle_type owned = handle;                                                                \
        destroy(&owned);                                                                           \
    }                                                                                              \
    handle_type duck_own_##name(arena *mem, handle_type name) {                                    \
        arena_defer(mem, release_##name, name);                                                    \
        return name;                                                                               \
    }
DEFINE_OWN(type, duckdb_logical_type, duckdb_destroy_logical_type)
DEFINE_OWN(value, duckdb_value, duckdb_destroy_value)
DEFINE_OWN(chunk, duckdb_data_chunk, duckdb_destroy_data_chunk)
DEFINE_OWN(prepared, duckdb_prepared_statement, duckdb_destroy_prepare)

str duck_take_text(arena *mem, char *text) {
    str copy = str_copy(mem, str_from(text));
    duckdb_free(text);
    return copy;
}

str duck_setting(arena *mem, duckdb_connection on, const char *name) {
    duckdb_client_context context;
    duckdb_connection_get_client_context(on, &context);
    duckdb_value value = duckdb_client_context_get_config_option(context, name, NULL);
    duckdb_destroy_client_context(&context);
    return value ? duck_take_text(mem, duckdb_get_varchar(duck_own_value(mem, value))) : STR_NULL;
}

static void release_result(void *result) {
    duckdb_destroy_result(result);
}

static duckdb_result *new_result(arena *mem) {
    duckdb_result *result = NEW(mem, duckdb_result);
    arena_defer(mem, release_result, result);
    return result;
}

static silt_status execute_whole(engine *e, duckdb_connection on, const char *sql, arena *mem,
                                 duckdb_result **out, silt_error *err) {
    *out = new_result(mem);
    if (duckdb_query(on, sql, *out) == DuckDBSuccess) return SILT_OK;
    return duck_error(e, duckdb_result_error(*out), err);
}

static void release_extracted(void *handle) {
    duckdb_extracted_statements extracted = handle;
    duckdb_destroy_extracted(&extracted);
}

/* One statement of the user's can be several of DuckDB's, as a PIVOT is. The last is streamed. */
static silt_status execute_streaming(engine *e, duckdb_connection on, const char *sql, arena *mem,
                                     duckdb_result **out, silt_error *err) {
    duckdb_extracted_statements extracted = NULL;
    idx_t count = duckdb_extract_statements(on, sql, &extracted);
    arena_defer(mem, release_extracted, extracted);
    if (count == 0) return duck_error(e, duckdb_extract_statements_error(extracted), err);
    for (idx_t i = 0; i < count; i++) {
        duckdb_prepared_statement prepared = NULL;
        if (on == e->main) scan_set_preparing(e, true);
        duckdb_state state = duckdb_prepare_extracted_statement(on, extracted, i, &prepared);
        if (on == e->main) scan_set_preparing(e, false);
        duck_own_prepared(mem, prepared);
        if (state != DuckDBSuccess) return duck_error(e, duckdb_prepare_error(prepared), err);
        if (on == e->main) TRY(cloud_catch_up(e, err));
        TRY(monitor_check(e->watch, err)); /* starting to execute forgets an interrupt */
        *out = new_result(mem);
        state = i + 1 < count ? duckdb_execute_prepared(prepared, *out)
                              : duckdb_execute_prepared_streaming(prepared, *out);
        if (state != DuckDBSuccess) return duck_error(e, duckdb_result_error(*out), err);
    }
    return SILT_OK;
}

/* DuckDB binds a prepared statement again when it runs, if it reads files. As a parameter, the
 * query is not bound before then. */
static silt_status execute_streaming_once(engine *e, duckdb_connection on, const char *sql,
                                          arena *mem, duckdb_result **out, silt_error *err) {
    duckdb_extracted_statements extracted = NULL;
    idx_t count = duckdb_extract_statements(on, sql, &extracted);
    duckdb_destroy_extracted(&extracted);
    str text = str_from(sql);
    if (count != 1 || !sql_token_in(sql_next_token(&text), "SELECT FROM WITH ("))
        return execute_whole(e, on, sql, mem, out, err);
    duckdb_prepared_statement prepared = NULL;
    duckdb_state state = duckdb_prepare(on, "FROM query($1)", &prepared);
    duck_own_prepared(mem, prepared);
    if (state != DuckDBSuccess || duckdb_bind_varchar(prepared, 1, sql) != DuckDBSuccess)
        return duck_error(e, duckdb_prepare_error(prepared), err);
    *out = new_result(mem);
    if (duckdb_execute_prepared_streaming(prepared, *out) == DuckDBSuccess) return SILT_OK;
    return duck_error(e, duckdb_result_error(*out), err);
}

typedef silt_status executor(engine *e, duckdb_connection on, const char *sql, arena *mem,
                             duckdb_result **out, silt_error *err);

static silt_status run(engine *e, duckdb_connection on, str sql, executor *execute, arena *mem,
                       duckdb_result **out, silt_error *err) {
    TRY(monitor_check(e->watch, err));
    if (sql.len && memchr(sql.ptr, '\0', sql.len))
        return error_set(err, SILT_INVALID, "Write chr(0) instead.",
                         "a statement cannot hold a NUL character");
    bool on_main = on == e->main;
    if (on_main) TRY(cloud_catch_up(e, err));
    if (on_main) scan_set_running(e, sql);
    silt_status status = execute(e, on, str_cstr(mem, sql), mem, out, err);
    if (on_main) scan_set_running(e, STR_NULL);
    return on_main && status != SILT_OK ? scan_explain_failure(e, status, err) : status;
}

silt_status duck_query(engine *e, duckdb_connection on, str sql, arena *mem, duckdb_result **out,
                       silt_error *err) {
    return run(e, on, sql, execute_whole, mem, out, err);
}

silt_status duck_stream(engine *e, duckdb_connection on, str sql, arena *mem, duckdb_result **out,
                        silt_error *err) {
    return run(e, on, sql, execute_streaming, mem, out, err);
}

silt_status duck_stream_once(engine *e, duckdb_connection on, str sql, arena *mem,
                             duckdb_result **out, silt_error *err) {
    return run(e, on, sql, execute_streaming_once, mem, out, err);
}

silt_status duck_fetch(engine *e, duckdb_result *result, duckdb_data_chunk *out, silt_error *err) {
    TRY(monitor_check(e->watch, err));
    *out = duckdb_fetch_chunk(*result);
    const char *failure = *out ? NULL : duckdb_result_error(result);
    if (!failure) return SILT_OK;
    silt_status status = duck_error(e, failure, err);
    /* A worker that fails interrupts the others, and DuckDB 1.5 may report that in its place. */
    if (status == SILT_INTERRUPTED && !atomic_load(&e->watch->interrupted))
        return error_set(err, SILT_ERROR, "To see the cause, run it again after SET threads = 1.",
                         "the query failed part-way through its rows, and DuckDB lost the cause");
    return scan_explain_failure(e, status, err);
}
