/* kernels.h: the inner loops of decoding, in plain C and in each processor's vector instructions.
 * No pointer to bytes need be aligned. This folder needs nothing but the C library. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { UNPACK_GROUP = 8, UNPACK_OVERREAD = 32 };

typedef struct {
    const char *name;
    /* Groups of eight numbers of 0 to 32 bits each, lowest bit first. Reads up to UNPACK_OVERREAD
     * bytes past them. */
    void (*unpack)(const uint8_t *packed, unsigned width, size_t groups, uint32_t *out);
    uint32_t (*greatest)(const uint32_t *numbers, size_t count);
    void (*gather32)(const uint32_t *table, const uint32_t *indexes, size_t count, uint32_t *out);
    void (*gather64)(const uint64_t *table, const uint32_t *indexes, size_t count, uint64_t *out);
    /* Counts the levels that reach `least`, and sets a bit for each, unless `bits` is NULL. */
    size_t (*mark_levels)(const uint8_t *levels, size_t count, uint8_t least, uint64_t *bits);
    /* Byte b of value i is streams[b * stride + i]. */
    void (*join_streams)(const uint8_t *streams, size_t stride, size_t width, size_t count,
                         uint8_t *out);
    /* Each result is the one before it, plus `step` and its delta. They return the last. */
    uint32_t (*sum32)(const uint32_t *deltas, size_t count, uint32_t step, uint32_t last,
                      uint32_t *out);
    uint64_t (*sum64)(const uint32_t *deltas, size_t count, uint64_t step, uint64_t last,
                      uint64_t *out);
    size_t (*ascii_prefix)(const uint8_t *bytes, size_t count);
} kernel_set;

extern const kernel_set kernels_scalar;
/* NULL where this processor lacks the instructions. */
const kernel_set *kernels_avx2(void);
const kernel_set *kernels_neon(void);

/* The best that this processor runs. */
extern const kernel_set *kernels;
