#include "engine/adapter/expression.h"

#include "engine/duck.h"

static silt_status match_chunks(engine *e, const frozen_condition *condition, str query,
                                frozen_match *visit, void *context, arena *mem, silt_error *err) {
    duckdb_result *result;
    TRY(duck_stream(e, duck_current(e), query, mem, &result, err));
    for (;;) {
        duckdb_data_chunk chunk;
        TRY(duck_fetch(e, result, &chunk, err));
        if (!chunk) return SILT_OK;
        silt_status status = frozen_match_chunk(e, condition, chunk, visit, context, err);
        duckdb_destroy_data_chunk(&chunk);
        TRY(status);
    }
}

silt_status frozen_each_match(engine *e, const frozen_condition *condition, str query,
                              frozen_match *visit, void *context, silt_error *err) {
    arena *mem = arena_new();
    silt_status status = match_chunks(e, condition, query, visit, context, mem, err);
    arena_free(mem);
    return status;
}
