/* runs.h: packed rows in blocks, which spill to disk when memory is short. A run is some rows of a
 * block; a list of runs may pass from thread to thread. */
#pragma once

#include "engine/write/output.h"
#include "engine/write/sink/packed.h"

typedef struct block block;
typedef struct run run;
typedef struct {
    run *first, *last;
    int64_t rows;
    size_t bytes;
} run_list;

/* Copies packed rows. The caller holds the block until block_release; so does each run. */
MUST_CHECK silt_status block_new(const outputs *o, str bytes, block **out, silt_error *err);
void block_release(block *b);

void runs_add(run_list *runs, block *from, size_t offset, size_t size, int64_t rows);
void runs_join(run_list *runs, run_list *more); /* empties `more` */
void runs_free(run_list *runs);
/* Fills `out` with the first few runs, and drops those. */
MUST_CHECK silt_status runs_fetch(const outputs *o, run_list *runs, parquet_buffer *out,
                                  silt_error *err);

/* Makes runs of rows that stay in their order. */
typedef struct {
    run_list runs;
    parquet_buffer packed; /* rows that are in no run yet */
    int64_t packed_rows;
} run_maker;

/* Takes a row as pack_row does. */
MUST_CHECK silt_status runs_pack(const outputs *o, run_maker *maker, const packed_column *columns,
                                 const column_vector *vectors, size_t count, size_t row,
                                 silt_error *err);
/* Puts the last rows in a run too. */
MUST_CHECK silt_status runs_seal(const outputs *o, run_maker *maker, silt_error *err);
