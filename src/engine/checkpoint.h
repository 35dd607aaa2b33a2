/* checkpoint.h: the log's Parquet seam, on DuckDB.
 *
 * Ownership: the seam lives as long as the engine. */
#pragma once

#include "engine/engine.h"
#include "log/checkpoint/parquet.h"

log_parquet *checkpoint_parquet_new(engine *e);
