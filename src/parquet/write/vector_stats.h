/* vector_stats.h: exact statistics, taken from values.
 *
 * The bounds are values of the column, and leave NaN out; -0.0 is below 0.0. Only types for which
 * stats_has_bounds holds have them. `has_no_nan` speaks of floats at any depth. */
#pragma once

#include "parquet/vector.h"
#include "protocol/stats.h"

#define STATS_OF_NO_ROWS ((column_stats){.has_null_count = true, .has_no_nan = true})

/* Counts the rows of `vector` in. For a field of a struct, pass that child. Text that becomes a
 * bound is copied to `mem`: only its first STATS_TEXT_BYTES, which is more than the log keeps. */
void vector_stats_add(arena *mem, const data_type *type, const column_vector *vector,
                      column_stats *stats);
/* Counts in other rows of the same column, on the same terms. */
void vector_stats_merge(arena *mem, const column_stats *other, column_stats *stats);
/* As stats_write, but drops from `values` each maximum that a NaN is above. */
str vector_stats_json(arena *mem, int64_t rows, const column_list *columns, column_stats *values);

enum { STATS_TEXT_BYTES = 256 };
