/* Letting go of what a long session no longer needs. All of it can be made again on demand. */
#include "engine/scan.h"
#include "session/mirror.h"
#include "session/state.h"
#include "sql/lexer.h"

enum { COMMITS_BETWEEN_FLUSHES = 256 };

/* The user's views and macros, as statements that would make them. */
static silt_status list_definitions(session *s, arena *mem, str_list *out, silt_error *err) {
    strbuf sql = {.mem = mem};
    strbuf_text(&sql, "SELECT sql FROM duckdb_views() WHERE NOT internal AND " MIRROR_IS_NOT);
    if (scan_has_macros(s->engine)) /* listing functions is slow */
        strbuf_text(&sql,
                    " UNION ALL SELECT format('CREATE MACRO \"{}\"() AS {}', "
                    "replace(function_name, '\"', '\"\"'), macro_definition) "
                    "FROM duckdb_functions() WHERE NOT internal AND macro_definition NOTNULL");
    engine_rows rows;
    TRY(engine_query(s->engine, strbuf_str(&sql), mem, &rows, err));
    *out = (str_list){rows.cells, rows.row_count, 0};
    return SILT_OK;
}

/* Adds the names in `sql`, in lower case. False if it may name more, in text that it runs. */
static bool collect_names(map *names, str sql) {
    str previous = STR_NULL;
    for (sql_token token; (token = sql_next_token(&sql)).kind != TOKEN_END;) {
        str ahead = sql;
        if (sql_token_is(token, "(") &&
            (str_is(previous, "query") || str_is(previous, "query_table")) &&
            !sql_token_is(sql_next_token(&ahead), "SILT_SCAN_SQL"))
            return false;
        previous = str_lower(names->mem, sql_token_value(names->mem, token));
        map_put(names, previous, names);
    }
    return true;
}

static silt_status sweep_definitions(session *s, silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    str_list definitions;
    TRY(list_definitions(s, mem, &definitions, err));
    map names = {.mem = mem};
    bool all_known = true;
    for (size_t i = 0; i < definitions.count && all_known; i++)
        all_known = collect_names(&names, definitions.items[i]);
    if (all_known) TRY(mirror_keep_only(s, &names, err));
    mirror_list_definitions(s, mem, &definitions);
    scan_renew_definitions(s->engine, &definitions);
    return SILT_OK;
}

/* DuckDB caches the files that it reads up to its memory_limit, also those that commits have since
 * replaced or DROP has deleted. Turning the cache off is the only way to empty it. */
static silt_status flush_file_cache(session *s, silt_error *err) {
    int64_t is_on = 0;
    s->commits_since_flush = 0;
    TRY(engine_query_int(
        s->engine, STR("SELECT current_setting('enable_external_file_cache')::INT"), &is_on, err));
    if (!is_on) return SILT_OK;
    return engine_exec(s->engine,
                       STR("SET enable_external_file_cache = false; "
                           "SET enable_external_file_cache = true"),
                       err);
}

void session_sweep(session *s) {
    arena *mem = engine_statement_memory(s->engine);
    VEC(delta_log *) held = {0};
    for (size_t i = 0; i < s->attachments.count; i++)
        if (s->attachments.items[i]->fixed)
            VEC_PUSH(mem, &held, snapshot_log(s->attachments.items[i]->fixed));
    log_cache_trim(s->logs, held.items, held.count);

    silt_error ignored; /* a failure costs only memory, until the next try */
    if (s->commits_since_flush >= COMMITS_BETWEEN_FLUSHES) (void)flush_file_cache(s, &ignored);
    if (scan_definitions_are_stale(s->engine)) (void)sweep_definitions(s, &ignored);
    (void)!engine_end_statement(s->engine, true, &ignored);
}
