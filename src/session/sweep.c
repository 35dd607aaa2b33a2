/* Letting go of what a long session no longer needs. All of it can be made again on demand. */
#include "session/state.h"

enum { COMMITS_BETWEEN_FLUSHES = 256 };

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
    (void)!engine_end_statement(s->engine, true, &ignored);
}
