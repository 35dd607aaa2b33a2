/* Running SQL on a connection, and DuckDB's handles tied to arenas. */
#include "engine/duck.h"

#include "engine/adapter/statement.h"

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

bool duck_is_interrupted(const engine *e) {
    return atomic_load(&e->watch->interrupted);
}

silt_status duck_check_text(engine *e, str sql, silt_error *err) {
    TRY(monitor_check(e->watch, err));
    if (!sql.len || !memchr(sql.ptr, '\0', sql.len)) return SILT_OK;
    return error_set(err, SILT_INVALID, "Write chr(0) instead.",
                     "a statement cannot hold a NUL character");
}

static silt_status run(engine *e, duckdb_connection on, str sql, bool streaming, arena *mem,
                       duckdb_result **out, silt_error *err) {
    TRY(duck_check_text(e, sql, err));
    *out = new_result(mem);
    bool on_main = on == e->main;
    silt_status status = statement_run(e, on, sql, streaming, *out, err);
    if (scan_offer_origin(e, status, err)) status = statement_run(e, on, sql, streaming, *out, err);
    if (on_main) status = buckets_end_query(e, status, err);
    return on_main && status != SILT_OK ? scan_explain_failure(e, status, err) : status;
}

silt_status duck_query(engine *e, duckdb_connection on, str sql, arena *mem, duckdb_result **out,
                       silt_error *err) {
    return run(e, on, sql, false, mem, out, err);
}

silt_status duck_stream(engine *e, duckdb_connection on, str sql, arena *mem, duckdb_result **out,
                        silt_error *err) {
    return run(e, on, sql, true, mem, out, err);
}

silt_status engine_guard(engine *e, effect_judge judge, void *context, silt_error *err) {
    return statement_set_judge(e, e->main, judge, context, e->statement, err);
}

silt_status duck_fetch(engine *e, duckdb_result *result, duckdb_data_chunk *out, silt_error *err) {
    TRY(monitor_check(e->watch, err));
    silt_status status = statement_fetch(e, result, out, err);
    if (status == SILT_OK) return SILT_OK;
    /* A worker can still fail in the instant between the wait for a chunk and its taking. */
    if (status == SILT_INTERRUPTED && !duck_is_interrupted(e))
        return error_set(err, SILT_ERROR, "To see the cause, run it again after SET threads = 1.",
                         "the query failed part-way through its rows, and DuckDB lost the cause");
    return scan_explain_failure(e, status, err);
}
