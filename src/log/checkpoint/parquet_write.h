/* parquet_write.h: one Parquet file of a checkpoint, encoded on all cores and streamed to the
 * store.
 */
#pragma once

#include "log/checkpoint/columns.h"
#include "log/log.h"

typedef struct {
    checkpoint_form form;
    size_t count;
    size_t other_count; /* the rows that are not files, which come first */
    /* Called once for each index, on several threads. It may use `scratch`. */
    action (*row)(const void *context, size_t index, arena *scratch);
    const void *context;
} checkpoint_rows;

/* The file appears whole or not at all. SILT_EXISTS if another has taken the name. */
MUST_CHECK silt_status checkpoint_write_parquet(const delta_log *log, str location,
                                                const checkpoint_rows *rows, int64_t *bytes,
                                                silt_error *err);
