/* parquet.h: the seam through which the log reads and writes Parquet checkpoints. It deals in
 * local files only: the log moves them to and from storage. */
#pragma once

#include "protocol/action.h"

typedef struct log_parquet log_parquet;

/* Takes the file actions of a checkpoint. What it is given lives only for the call. */
typedef struct {
    silt_status (*add)(void *context, const add_file *file, silt_error *err);
    silt_status (*remove)(void *context, const remove_file *file, silt_error *err);
    void *context;
} file_sink;

/* What a checkpoint file is to hold. Rows are fetched by index, into a scratch arena. */
typedef struct {
    const table_schema *schema;
    bool stats_as_json, stats_as_struct;
    str other_lines; /* the actions that are not files, as JSON lines */
    bool v2;         /* with columns for checkpointMetadata and sidecars */
    size_t add_count, remove_count;
    add_file (*add)(const void *context, size_t index, arena *mem);
    remove_file (*remove)(const void *context, size_t index, arena *mem);
    const void *context;
} checkpoint_rows;

/* A file that is not what it should be is SILT_CORRUPT. */
struct log_parquet {
    /* Every action that is not a file, as JSON lines. */
    silt_status (*read_others)(log_parquet *p, const str *paths, size_t count, arena *mem,
                               str *lines, silt_error *err);
    /* Statistics that are stored only as a struct come as JSON. */
    silt_status (*read_files)(log_parquet *p, const str *paths, size_t count, const file_sink *sink,
                              silt_error *err);
    silt_status (*write)(log_parquet *p, str path, const checkpoint_rows *rows, silt_error *err);
};
