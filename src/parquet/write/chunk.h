/* chunk.h: one leaf's levels and values, as the pages of a column chunk. */
#pragma once

#include "parquet/write/dictionary.h"
#include "parquet/write/encodings.h"
#include "parquet/write/group.h"
#include "parquet/write/thrift.h"

/* Small pages let a reader fetch and decode little more than the rows that it wants. */
enum { PAGE_ROWS = 4 * VECTOR_ROWS, PAGE_BYTES = 256 << 10 };

/* What one thread's chunks share. */
typedef struct {
    const parquet_options *options;
    compressor compressor;
    parquet_buffer body, compressed;
    thrift_writer thrift;
    staging staged, entries;
} chunk_tools;

typedef struct {
    const layout_leaf *leaf;
    chunk_tools *tools;

    /* The page in progress. Levels and indexes are uint16_t; booleans lie among the indexes. */
    parquet_buffer definitions; /* empty for as long as no value is missing */
    parquet_buffer repetitions, indexes, plain;
    size_t page_rows, page_levels, page_values;
    size_t page_plain_bytes; /* what its indexes stand for */
    value_bounds page_bounds;

    /* The chunk. */
    bool uses_dictionary; /* for the page in progress */
    value_dictionary dictionary;
    parquet_buffer counted; /* a byte for each entry: whether the page's bounds have it */
    parquet_buffer pages, summaries, hashes;
    snappy_habit habit; /* of its plain pages; it lasts from chunk to chunk */
    size_t last_size;   /* of the previous chunk's pages */
    int64_t rows;       /* in finished pages */
    chunk_facts facts;
    value_bounds bounds;
} chunk_encoder;

void chunk_init(chunk_encoder *c, const layout_leaf *leaf, chunk_tools *tools,
                const parquet_memory *memory);
void chunk_free(chunk_encoder *c);
size_t chunk_bytes(const chunk_encoder *c);

/* Whole rows are added in three steps. Without `definitions`, no value is missing. */
MUST_CHECK silt_status chunk_add_levels(chunk_encoder *c, const uint16_t *definitions,
                                        const uint16_t *repetitions, size_t count, silt_error *err);
/* Staged values, at most VECTOR_ROWS in a call. */
MUST_CHECK silt_status chunk_add_values(chunk_encoder *c, const void *values, size_t count,
                                        silt_error *err);
MUST_CHECK silt_status chunk_end_rows(chunk_encoder *c, size_t rows, silt_error *err);

/* Moves the chunk to `out`, whose lists live in `mem`, and starts the next. */
MUST_CHECK silt_status chunk_finish(chunk_encoder *c, arena *mem, encoded_chunk *out,
                                    silt_error *err);
