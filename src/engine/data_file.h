/* data_file.h: opening a table's data file outside a scan. */
#pragma once

#include "engine/engine.h"
#include "parquet/reader.h"

/* As parquet_open, if the statement goes on and the session's settings let the user at the file. */
MUST_CHECK silt_status data_file_open(engine *e, store *files, str location, int64_t size,
                                      arena *mem, parquet_file **out, silt_error *err);
