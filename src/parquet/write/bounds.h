/* bounds.h: a leaf's values, gathered from a vector, and the least and greatest of them. */
#pragma once

#include "parquet/write/layout.h"
#include "parquet/write/vector_stats.h"

/* Room for VECTOR_ROWS values of any staged_kind. */
typedef union {
    uint8_t booleans[VECTOR_ROWS];
    int32_t narrow[VECTOR_ROWS];
    int64_t wide[VECTOR_ROWS];
    int128 widest[VECTOR_ROWS];
    vector_text texts[VECTOR_ROWS];
} staging;

/* At most VECTOR_ROWS values that are not NULL: those at `rows`, or without those, the ones from
 * `from` on. They are given where they lie if that will do, and otherwise in `room`. */
const void *stage_values(const data_type *type, const column_vector *vector, const uint32_t *rows,
                         size_t from, size_t count, staging *room);

static inline bool vector_has_value(const column_vector *vector, size_t row) {
    if (vector->dictionary) return vector->indexes[row] + 1 < vector->dictionary->count;
    return vector_is_valid(vector, row);
}

typedef struct {
    int128 number; /* an integer, or a float's bits in an order that is the float's */
    size_t length; /* text of STATS_TEXT_BYTES may have been cut */
    char text[STATS_TEXT_BYTES];
} bound;

typedef struct {
    bool has_values; /* other than NaN */
    bool has_nan;
    bound low, high;
} value_bounds;

static inline void bounds_clear(value_bounds *bounds) {
    bounds->has_values = bounds->has_nan = false;
}
void bounds_add(value_bounds *bounds, staged_kind kind, const void *values, size_t count);
/* Gives the number of NULLs. The type is a primitive one. */
size_t bounds_add_vector(value_bounds *bounds, const data_type *type, const column_vector *vector,
                         staging *room);
void bounds_merge(value_bounds *bounds, staged_kind kind, const value_bounds *other);
/* The text is borrowed from `bounds`. */
column_stats bounds_stats(const value_bounds *bounds, const data_type *type, int64_t null_count);

/* A bound as a footer holds it, in at most `room` bytes, which is 16 or more. */
typedef struct {
    str bytes; /* absent if there is none that short */
    bool is_exact;
} stored_bound;
stored_bound bound_store(const layout_leaf *leaf, const value_bounds *bounds, bool is_high,
                         char *out, size_t room);
/* The inverse, for both. False if they are not of this leaf's size. */
MUST_CHECK bool bounds_load(const layout_leaf *leaf, str low, str high, value_bounds *out);

/* Big-endian, in `width` bytes. */
static inline void store_fixed(int128 value, size_t width, uint8_t *out) {
    uint64_t halves[2] = {__builtin_bswap64((uint64_t)(value >> 64)),
                          __builtin_bswap64((uint64_t)value)};
    memcpy(out, (uint8_t *)halves + sizeof halves - width, width);
}
