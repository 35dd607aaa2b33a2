/* run.h: reading the rows of a use, on any number of threads.
 *
 * A run hands out row groups in the order of the files. Each thread has a worker, which goes
 * through them in batches, and decodes a column of a batch only when asked. Conditions rule out
 * files, row groups and pages, but never single rows: the caller still filters.
 *
 * Ownership: a run and its workers have memory of their own. Free the workers first. */
#pragma once

#include "parquet/memory.h"
#include "parquet/vector.h"
#include "scan/choice.h"

typedef struct scan_run scan_run;
typedef struct scan_worker scan_worker;

typedef struct {
    const size_t *columns; /* each is the scan's, or SCAN_NO_COLUMN */
    size_t column_count;
    /* What every wanted row meets, now that the query runs. Any thread may call it. */
    const term *(*condition)(void *context, arena *mem);
    /* Refuses a file that the session may not read. Likewise. */
    silt_status (*check_access)(void *context, str location, silt_error *err);
    void *context;
    bool tightens; /* the condition may rule out more as rows are given */
    parquet_memory memory;
} scan_request;

/* The use has been planned. */
MUST_CHECK silt_status scan_run_start(const scan_use *use, const scan_request *request,
                                      scan_run **out, silt_error *err);
void scan_run_free(scan_run *run);
/* How many threads can be kept busy. */
size_t scan_run_width(const scan_run *run);
double scan_run_progress(scan_run *run); /* from 0 to 1 */

scan_worker *scan_worker_new(scan_run *run);
void scan_worker_free(scan_worker *worker);

typedef struct {
    size_t rows; /* at most VECTOR_ROWS; 0 at the end */
    /* Those that count, ascending and at least one; NULL if all do. The others were deleted. */
    const uint32_t *live;
    size_t live_count;
    uint64_t part; /* rises with the rows' order, and is no other worker's */
} scan_batch;

/* With `same_part`, the end of the last batch's part counts as an end. */
MUST_CHECK silt_status scan_next(scan_worker *worker, bool same_part, scan_batch *out,
                                 silt_error *err);

/* One of these is set. */
typedef struct scan_values scan_values;
struct scan_values {
    const scalar *constant; /* for the whole part */
    const column_vector *vector;
    const scan_values *fields; /* of a struct that is never NULL */
};

/* The batch's values of the request's column at `position`. They hold until the next batch. */
MUST_CHECK silt_status scan_get_values(scan_worker *worker, size_t position, scan_values *out,
                                       silt_error *err);
