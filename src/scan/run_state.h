/* run_state.h: what a run shares with its workers. */
#pragma once

#include "base/errand.h"
#include "parquet/reader.h"
#include "scan/run.h"
#include "scan/state.h"

#include <pthread.h>

/* A column that is asked for, or a field of _metadata. */
typedef struct {
    const scan_column *column; /* NULL for SCAN_NO_COLUMN */
    size_t stored;             /* its place among the columns read from files, or NOT_STORED */
    size_t first_field;        /* among the run's sources */
} column_source;
#define NOT_STORED SIZE_MAX

/* A file that the run has got to. */
typedef struct {
    arena *mem;
    scan_run *run;
    size_t claimed;        /* of the allowance, if it was opened ahead */
    size_t position;       /* in the scan */
    parquet_file *parquet; /* NULL if the log has all that is needed */
    const parquet_column **columns;
    scalar *logged; /* for each source */
    const roaring64_bitmap_t *deleted, *only;
    bool has_no_nan;
    size_t *groups; /* in the order in which to read them */
    size_t group_count, next_group;
    atomic_size_t users;
    _Atomic int64_t bytes_counted;
} open_file;

/* Files are opened in order, but some ahead while another thread waits for an earlier one. */
enum { RUN_WINDOW = 64 };
typedef struct {
    bool is_ready;
    open_file *file; /* NULL if it was ruled out, or `opening` failed */
    /* For a file that an errand opens. */
    errand opening;
    scan_run *run;
    size_t index, claimed;
} window_slot;

/* A part that was shared out ahead of its worker. */
typedef struct early_part early_part;

struct scan_run {
    arena *mem;
    scan *scan;
    const scan_use *use;
    scan_request request;
    const predicate *condition;
    VEC(column_source) sources; /* the request's columns first */
    VEC(const schema_field *) stored;
    bool needs_rows; /* something differs between the rows of a file */
    position_list files;
    roaring64_bitmap_t **deleted, **only; /* for each of `files`; either may be NULL */
    store *store;                         /* which, unlike the scan, outlives the run */
    bool is_remote;
    atomic_size_t bytes_ahead, bytes_used;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t changed;
    size_t workers;
    window_slot window[RUN_WINDOW];
    size_t head; /* the first of `files` that has row groups left */
    size_t next_to_open;
    uint64_t parts;
    bool wants_more; /* than a LIMIT is likely to */
    early_part *early, *last_early;
    size_t early_count, requests_ahead;
    silt_status failure_status;
    silt_error failure;
};

typedef struct {
    open_file *file; /* NULL at the end; the taker releases it */
    size_t group;
    uint64_t number;
    early_part *early; /* NULL, or for the taker to adopt */
} run_part;

/* run.c. `condition` is the run's, or a tighter one. */
MUST_CHECK silt_status run_take_part(scan_run *run, const predicate *condition, arena *scratch,
                                     run_part *out, silt_error *err);
const predicate *run_condition_now(const scan_run *run, arena *mem);
bool run_wants_file(const scan_run *run, size_t index, const predicate *condition, arena *scratch);
/* Leaves the reader alone if no rows of the part's row group are wanted. */
MUST_CHECK silt_status run_start_part(scan_run *run, const run_part *part,
                                      const predicate *condition, parquet_reader *reader,
                                      arena *mem, parquet_row_list *ranges, silt_error *err);
void run_add_worker(scan_run *run);
/* The last one waits for the errands, since the scan may end as soon as it has gone. */
void run_remove_worker(scan_run *run);
/* The query has come back for more rows. */
void run_want_more(scan_run *run, arena *scratch);
/* These two need the lock. The first gives the file of the next part, if that is open. */
open_file *run_head_file(scan_run *run);
run_part run_next_part(scan_run *run, open_file *head);

/* run_ahead.c. The first two need the lock. */
void run_look_ahead(scan_run *run, const predicate *condition, arena *scratch);
run_part run_take_early(scan_run *run, const predicate *condition, arena *scratch);
/* Frees `early`. If it was started, `*reader` and `ranges` are then as after run_start_part. */
MUST_CHECK silt_status early_part_adopt(early_part *early, parquet_reader **reader, arena *mem,
                                        parquet_row_list *ranges, bool *is_started,
                                        silt_error *err);
void run_drop_early(scan_run *run);
void run_release_ahead(scan_run *run, size_t bytes);
void run_use_ahead(scan_run *run, size_t bytes); /* releases bytes that served the query */

/* open_file.c. `index` is among the run's files. A file that `is_ahead` has passed check_access,
 * and its bytes count against the memory limit. */
bool run_opens_file(const scan_run *run, size_t position);
MUST_CHECK silt_status open_file_new(scan_run *run, size_t index, bool is_ahead, open_file **out,
                                     silt_error *err);
void open_file_release(open_file *file); /* accepts NULL */
void open_file_count_bytes(open_file *file, scan *s);
/* NULL unless the run reads that column. */
const parquet_column *open_file_column(const scan_run *run, const open_file *file,
                                       const column_ref *column);

/* order.c: sorts `items` so that those whose bounds reach furthest in the use's order come first.
 */
typedef column_stats bounds_source(const void *context, size_t item, const column_ref *column,
                                   arena *scratch);
void order_by_bounds(const scan_use *use, size_t *items, size_t count, bounds_source *source,
                     const void *context);

/* row_ranges.c: the rows of a part that may meet `condition`, and that its file's `only` has. */
MUST_CHECK silt_status select_row_ranges(const scan_run *run, const run_part *part,
                                         const predicate *condition, arena *mem,
                                         parquet_row_list *out, silt_error *err);
