/* parquet.h: the seam through which the log writes Parquet checkpoints. It deals in
 * local files only: the log moves them to and from storage. */
#pragma once

#include "protocol/action.h"

typedef struct log_parquet log_parquet;

/* What a checkpoint file is to hold. */
typedef struct {
    const table_schema *schema;
    bool has_others; /* columns for actions that are not files */
    bool is_v2;      /* ...those of a V2 checkpoint among them */
    bool stats_as_json, stats_as_struct;
    size_t count;
    /* Called once for each index, in order. It may use `scratch`. */
    action (*row)(const void *context, size_t index, arena *scratch);
    const void *context;
} checkpoint_rows;

struct log_parquet {
    silt_status (*write)(log_parquet *p, str path, const checkpoint_rows *rows, silt_error *err);
};
