/* values.h: the values of a page, as they are stored: a byte for a BOOLEAN, a vector_text for a
 * BYTE_ARRAY, and the plain bytes of any other type. A dictionary's indexes are left to runs.h. */
#pragma once

#include "parquet/decode/delta.h"
#include "parquet/decode/runs.h"
#include "parquet/decode/text.h"
#include "parquet/format/metadata.h"

/* The caller sets the first three members, and frees `previous`. */
typedef struct {
    const parquet_node *node;
    bool is_text;            /* a BYTE_ARRAY must be UTF-8 */
    parquet_buffer previous; /* DELTA_BYTE_ARRAY: the value that the next one starts like */

    parquet_encoding encoding;
    byte_cursor in;
    size_t stride, position; /* BYTE_STREAM_SPLIT */
    run_decoder booleans;
    delta_decoder numbers, prefixes; /* `numbers` are the values, or their lengths */
} value_decoder;

size_t stored_size(const parquet_node *node);

MUST_CHECK silt_status values_open(value_decoder *values, parquet_encoding encoding, byte_cursor in,
                                   silt_error *err);
/* At most VECTOR_ROWS values. `*out` points into the page, into `heap` or at `room`, which must
 * have space for them unless they are FIXED_BYTES. Text points into the page or `heap`. */
MUST_CHECK silt_status values_read(value_decoder *values, size_t count, void *room, text_heap *heap,
                                   const void **out, silt_error *err);
MUST_CHECK silt_status values_skip(value_decoder *values, size_t count, silt_error *err);
