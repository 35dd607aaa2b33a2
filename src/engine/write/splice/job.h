/* job.h: what the parts of a splice share.
 *
 *   plan.c     cuts the sources into tasks, a few files at a time, and runs those in parallel
 *   task.c     makes one task's row groups, and appends them in its turn
 *   ahead.c    fetches the tasks' parts from an object store before their turn
 *   changes.c  the new values of a patch */
#pragma once

#include "engine/write/sink/runs.h"
#include "engine/write/splice.h"
#include "parquet/write/copy.h"

/* A group with this share of the usual rows or bytes is as good to read as any. */
enum { HEALTHY_SHARE = 8 };

typedef struct {
    parquet_file *file;
    const parquet_column **columns; /* for each field of the new files */
} open_source;

typedef struct {
    file_series *files;
    size_t task_count; /* planned so far */
    size_t turn;       /* of the task that may append; under the job's lock */
} new_file;

/* A row group of a file that is open, or all of a small file that is not. */
typedef struct {
    const splice_source *source;
    const open_source *opened;
    size_t group;
} splice_part;

typedef struct {
    new_file *target;
    size_t turn;
    VEC(splice_part) parts;
    int64_t rows, bytes; /* estimates */
    size_t first_part;   /* the number of parts in the tasks before it */
    bool keeps_group;    /* it has one part, which stays a row group with the same rows */
    bool is_last;        /* of its file */
    run_list changes;    /* for a patch, whose tasks have one part each */
} splice_task;

typedef struct splice_worker splice_worker;
typedef struct part_fetches part_fetches;
typedef struct patch_input patch_input;

typedef struct {
    outputs *outputs;
    /* For a patch. */
    patch_input *input;
    field_list changed; /* as the query gives them */
    size_t *change_of;  /* for each field, its place in `changed` or SIZE_MAX */

    VEC(splice_task) tasks;
    part_fetches *ahead; /* of those tasks; NULL on the local disk */
    splice_worker **workers;
    pthread_mutex_t lock;
    pthread_cond_t turn_changed;
    bool has_failed;
} splice_job;

/* task.c */

/* The bytes of a file that `is_ahead` count against the memory limit, and its groups can be held.
 */
MUST_CHECK silt_status source_open(const outputs *o, const splice_source *source, bool is_ahead,
                                   arena *mem, open_source *out, silt_error *err);
/* A parallel_job, on a splice_job. */
MUST_CHECK silt_status task_run(void *context, size_t item, size_t worker, silt_error *err);
void worker_free(splice_worker *worker); /* accepts NULL */

/* ahead.c. Parts are numbered through all of the tasks. */

/* For the job's tasks, which it numbers. It ends with `mem`, before the files opened there. */
part_fetches *fetches_new(splice_job *job, arena *mem);
/* Starts on the parts that follow, and waits for this one. `*opened` is its small file, if that was
 * opened ahead, and otherwise NULL. */
MUST_CHECK silt_status fetches_take(part_fetches *all, size_t number, const open_source **opened,
                                    silt_error *err);
/* Frees what was fetched for a part that was taken. No reader may be in it. */
void fetches_release(part_fetches *all, size_t number);

/* changes.c */

/* Starts the query. It ends with `mem`. */
MUST_CHECK silt_status changes_open(splice_job *job, const str_list *columns, str query, arena *mem,
                                    silt_error *err);
/* Takes the query's next rows, which must be the source's within `rows`. */
MUST_CHECK silt_status changes_take(splice_job *job, const splice_source *source, parquet_rows rows,
                                    run_list *out, silt_error *err);
MUST_CHECK silt_status changes_check_end(splice_job *job, silt_error *err);

/* One thread's way through a task's new values. */
typedef struct change_reader change_reader;
change_reader *change_reader_new(const splice_job *job, arena *mem);
/* Makes sure that some are at hand, and gives how many. The task must have some left. */
MUST_CHECK silt_status changes_at_hand(change_reader *reader, run_list *runs, size_t *count,
                                       silt_error *err);
/* Encodes `old`, with the next values at hand in `rows`, which rise. */
MUST_CHECK silt_status changes_encode(change_reader *reader, parquet_encoder *encoder,
                                      size_t position, const column_vector *old,
                                      const uint32_t *rows, size_t count, silt_error *err);
void changes_skip(change_reader *reader, size_t count);
