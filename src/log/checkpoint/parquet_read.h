/* parquet_read.h: the actions in the Parquet files of a checkpoint, read straight from the store
 * and on all cores. Only the columns and row groups that hold something wanted are fetched. */
#pragma once

#include "log/checkpoint/read.h"

/* Adds to `out`, in the files' order; adds and removes only if it `has_files`. Errors are as for
 * checkpoint_read. */
MUST_CHECK silt_status checkpoint_read_parquet(const delta_log *log, const log_file *files,
                                               size_t count, arena *mem, checkpoint_content *out,
                                               silt_error *err);
