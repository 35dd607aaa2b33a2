/* runs.h: small numbers in repeated and bit-packed runs: levels, dictionary indexes and booleans.
 * A read is false if the bytes are damaged or end too soon. */
#pragma once

#include "parquet/decode/bytes.h"

typedef enum { RUN_REPEATED, RUN_PACKED, RUN_PACKED_HIGH_BIT_FIRST } run_kind;

typedef struct {
    byte_cursor in;
    unsigned width; /* in bits, at most 32 */
    run_kind kind;
    size_t left; /* in this run */
    uint32_t repeated;
    const uint8_t *packed;
    size_t position; /* among the packed numbers */
} run_decoder;

/* The encoding that Parquet calls RLE. */
run_decoder runs_open(byte_cursor in, unsigned width);
/* One packed run with no header: PLAIN booleans, and BIT_PACKED levels. `width` is not 0. */
run_decoder runs_open_packed(byte_cursor in, unsigned width, run_kind kind);

MUST_CHECK bool runs_read(run_decoder *runs, size_t count, uint32_t *out);
MUST_CHECK bool runs_read_bytes(run_decoder *runs, size_t count, uint8_t *out); /* up to 8 bits */
MUST_CHECK bool runs_skip(run_decoder *runs, size_t count);

/* Packed numbers from the one at `first` on. */
void unpack_from(const uint8_t *packed, unsigned width, size_t first, size_t count, uint32_t *out);
