#include "parquet/write/ranges.h"

#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_SCALAR(name, type)                                                                  \
    static value_range name(const type *values, size_t count, type flip) {                         \
        value_range range = {INT64_MAX, INT64_MIN};                                                \
        for (size_t i = 0; i < count; i++) {                                                       \
            type value = values[i] < 0 ? values[i] ^ flip : values[i];                             \
            range.low = value < range.low ? value : range.low;                                     \
            range.high = value > range.high ? value : range.high;                                  \
        }                                                                                          \
        return range;                                                                              \
    }
DEFINE_SCALAR(narrow_scalar, int32_t)
DEFINE_SCALAR(wide_scalar, int64_t)

const range_kernels RANGES_SCALAR = {narrow_scalar, wide_scalar};

#if defined(__x86_64__)
#define LANE_BYTES 32
#define TARGET __attribute__((target("avx2")))
#define IS_SUPPORTED __builtin_cpu_supports("avx2")
#else
#define LANE_BYTES 16 /* NEON's */
#define TARGET
#define IS_SUPPORTED 1
#endif

/* The last step overlaps the one before it, which does a range no harm. */
#define DEFINE_VECTOR(name, type, scalar)                                                          \
    TARGET static value_range name(const type *values, size_t count, type flip) {                  \
        typedef type lanes __attribute__((vector_size(LANE_BYTES)));                               \
        enum { WIDTH = LANE_BYTES / sizeof(type) };                                                \
        if (count < WIDTH) return scalar(values, count, flip);                                     \
        lanes low, next;                                                                           \
        memcpy(&low, values + count - WIDTH, sizeof low);                                          \
        low ^= (low < 0) & flip;                                                                   \
        lanes high = low;                                                                          \
        for (size_t i = 0; i + WIDTH <= count; i += WIDTH) {                                       \
            memcpy(&next, values + i, sizeof next);                                                \
            next ^= (next < 0) & flip;                                                             \
            low ^= (low ^ next) & (next < low);                                                    \
            high ^= (high ^ next) & (next > high);                                                 \
        }                                                                                          \
        type ends[2 * WIDTH];                                                                      \
        memcpy(ends, &low, sizeof low);                                                            \
        memcpy(ends + WIDTH, &high, sizeof high);                                                  \
        return scalar(ends, sizeof ends / sizeof *ends, 0);                                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
DEFINE_VECTOR(narrow_vector, int32_t, narrow_scalar)
DEFINE_VECTOR(wide_vector, int64_t, wide_scalar)

const range_kernels *range_kernels_best(void) {
    static const range_kernels VECTOR = {narrow_vector, wide_vector};
    return IS_SUPPORTED ? &VECTOR : &RANGES_SCALAR;
}
