/* output.h: the data files of one call: what they hold, where they go, and their add actions.
 *
 * Ownership: `outputs` lives until the statement ends. Threads may share it, but a series serves
 * one at a time. */
#pragma once

#include "base/errand.h"
#include "engine/adapter/sink.h"
#include "engine/write/state.h"
#include "parquet/write/writer.h"
#include "store/store.h"

typedef struct file_series file_series;
typedef struct closing_file closing_file;

typedef struct {
    const writer *writer;
    put_options options;
    field_list fields; /* as the files have them, without any VOID fields */
    const parquet_layout *layout;
    const char *codec;
    sink_means means;
    int64_t file_bytes, group_rows; /* the sizes to aim for */
    size_t group_bytes;
    bool is_remote;

    pthread_mutex_t lock; /* over the rest */
    arena *mem;
    VEC(file_series *) series;
    atomic_size_t open_files;
    closing_file *closing, *last_closing; /* on their way to an object store, the oldest first */
    atomic_size_t closing_count;
} outputs;

/* Files that follow each other, in one partition. */
struct file_series {
    outputs *all;
    str_pairs partition;
    str path; /* of the open file, from the table's root */
    store_upload *upload;
    parquet_writer *file;
    add_list done;
    int64_t rows;
};

outputs *outputs_begin(const writer *w, const put_options *options);
/* `partition` is borrowed, and may be NULL. */
file_series *outputs_add_series(outputs *o, const str_pairs *partition);
/* Opens a file if need be, and closes it when it is full. `group` may be NULL. */
MUST_CHECK silt_status series_append(file_series *series, const encoded_group *group,
                                     silt_error *err);
/* To an object store the file goes in the background, so a later call may be the one that fails. */
MUST_CHECK silt_status series_close(file_series *series, silt_error *err);
/* Waits for the files that are on their way. Gives `status`, or else an upload's failure. */
MUST_CHECK silt_status outputs_await(outputs *o, silt_status status, silt_error *err);
/* After that: appends the files, which are all closed, to `out`; or after a failure, removes them.
 * Gives `status`. */
MUST_CHECK silt_status outputs_end(outputs *o, silt_status status, written_files *out);

/* Whether data files hold this column of the table. */
bool writer_stores(const writer *w, const schema_field *field);
