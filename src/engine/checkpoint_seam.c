#include "engine/checkpoint_seam.h"

log_parquet *checkpoint_parquet_new(engine *e) {
    checkpoint_seam *seam = NEW(e->mem, checkpoint_seam);
    *seam =
        (checkpoint_seam){.seam = {checkpoint_parquet_write}, .engine = e};
    return &seam->seam;
}

static void disconnect(void *connection) {
    duckdb_disconnect(connection);
}

silt_status checkpoint_connect(checkpoint_seam *seam, silt_error *err) {
    if (seam->connection) return SILT_OK;
    if (duckdb_connect(seam->engine->database, &seam->connection) != DuckDBSuccess)
        return error_set(err, SILT_ERROR, NULL,
                         "could not open a DuckDB connection for a checkpoint");
    arena_defer(seam->engine->mem, disconnect, (void *)&seam->connection);
    return SILT_OK;
}
