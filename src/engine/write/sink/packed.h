/* packed.h: rows as plain bytes, one after another, for those that must wait for their turn. */
#pragma once

#include "parquet/buffer.h"
#include "parquet/vector.h"

/* One thread's view of a column: its vector, and buffers to unpack into. */
typedef struct packed_column packed_column;
struct packed_column {
    enum { SHAPE_FIXED, SHAPE_TEXT, SHAPE_STRUCT, SHAPE_LIST } shape;
    size_t width; /* of one of its `values` */
    packed_column *children;
    size_t child_count;
    column_vector *child_vectors;
    parquet_buffer values, validity;
    size_t count;
    bool has_nulls;
};

/* A VARIANT has two BINARY children. The buffers are freed with `mem`. */
packed_column *packed_columns_new(arena *mem, const field_list *fields,
                                  const parquet_memory *memory);

/* Appends one row of flat vectors. */
MUST_CHECK silt_status pack_row(const packed_column *columns, const column_vector *vectors,
                                size_t count, size_t row, parquet_buffer *out, silt_error *err);
/* Takes up to VECTOR_ROWS rows off the start of `bytes`, which lie in a parquet_buffer. The vectors
 * borrow from both. */
MUST_CHECK silt_status unpack_rows(packed_column *columns, size_t count, str *bytes,
                                   column_vector *out, silt_error *err);
