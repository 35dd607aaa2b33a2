/* group.h: a row group that is ready for a file. Nothing in it depends on where it will lie. */
#pragma once

#include "parquet/buffer.h"
#include "parquet/write/bounds.h"

/* What the footer and the page index say of a column chunk. */
typedef struct {
    parquet_codec codec;
    uint32_t encodings; /* a bit for each */
    int64_t value_count, null_count, uncompressed_size;
    int64_t dictionary_size;  /* of the page that comes first; 0 if there is none */
    page_locations locations; /* from the end of that page; empty for no page index */
    str column_index;         /* as Thrift; may be absent */
} chunk_facts;

typedef struct {
    chunk_facts facts;
    value_bounds bounds;
    parquet_buffer first, rest; /* the pages, one part after the other */
    parquet_buffer bloom_filter;
} encoded_chunk;

struct encoded_group {
    arena *mem; /* holds all but the buffers */
    int64_t row_count;
    encoded_chunk *chunks; /* one for each leaf */
    size_t chunk_count;
};

encoded_group *encoded_group_new(const parquet_layout *layout, const parquet_memory *memory);
