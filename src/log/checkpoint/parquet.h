/* parquet.h: the seam through which the log reads and writes Parquet checkpoints. It deals in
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

/* Where the actions of a checkpoint go. What either function is given dies with the call. */
typedef struct {
    action_visitor visit; /* called on the reading thread */
    /* A large checkpoint's adds come here instead, in batches, from several threads at once and in
     * any order. `position` grows along the checkpoint. */
    silt_status (*take_adds)(void *context, uint64_t position, const add_file *files, size_t count,
                             silt_error *err);
    void *context;
    bool with_files; /* or else adds and removes are not wanted */
} checkpoint_sink;

struct log_parquet {
    /* `bytes` is the size of all the files. Statistics that are stored only as a struct come as
     * JSON. A file that makes no sense is SILT_CORRUPT. */
    silt_status (*read)(log_parquet *p, const str *paths, size_t count, int64_t bytes,
                        const checkpoint_sink *sink, silt_error *err);
    silt_status (*write)(log_parquet *p, str path, const checkpoint_rows *rows, silt_error *err);
};
