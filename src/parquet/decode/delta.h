/* delta.h: DELTA_BINARY_PACKED. Each function is false if the bytes are damaged or end too soon. */
#pragma once

#include "parquet/decode/bytes.h"

typedef struct {
    byte_cursor in;
    size_t miniblocks, miniblock_length; /* of every block */
    size_t left;                         /* in all */
    bool at_first;
    uint64_t last;

    uint64_t step;      /* this block's least delta */
    byte_cursor widths; /* of its miniblocks to come */
    const uint8_t *packed;
    unsigned width;
    size_t position; /* in this miniblock */
} delta_decoder;

MUST_CHECK bool delta_open(byte_cursor in, delta_decoder *out);
/* Integers of `size` bytes: 4 or 8. */
MUST_CHECK bool delta_read(delta_decoder *deltas, size_t count, size_t size, void *out);
/* The bytes that follow the numbers of a decoder that has just been opened. */
MUST_CHECK bool delta_rest(const delta_decoder *deltas, byte_cursor *out);
