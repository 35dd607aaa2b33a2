/* checkpoint_seam.h: what the checkpoint_*.c files share. */
#pragma once

#include "engine/checkpoint.h"
#include "engine/duck.h"

typedef struct {
    log_parquet seam;
    engine *engine;
    /* Its own, since a snapshot may be loaded while both of the engine's are in a query. */
    duckdb_connection connection;
    bool can_write;                         /* the table function that feeds COPY is registered */
    const checkpoint_rows *rows;            /* being written */
    size_t next_row;
} checkpoint_seam;

MUST_CHECK silt_status checkpoint_connect(checkpoint_seam *seam, silt_error *err);
MUST_CHECK silt_status checkpoint_parquet_write(log_parquet *p, str path,
                                                const checkpoint_rows *rows, silt_error *err);
