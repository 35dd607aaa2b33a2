/* ranges.h: the least and greatest of some integers, with the processor's vector instructions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t low, high;
} value_range;

/* `count` is above 0. Negative values are first XORed with `flip`, which puts floats in order. */
typedef struct {
    value_range (*narrow)(const int32_t *values, size_t count, int32_t flip);
    value_range (*wide)(const int64_t *values, size_t count, int64_t flip);
} range_kernels;

extern const range_kernels RANGES_SCALAR;
const range_kernels *range_kernels_best(void);
