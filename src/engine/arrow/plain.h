/* plain.h: Arrow data laid out in the plainest way, which is the only one that DuckDB reads
 * right. It applies offsets wrongly below structs and lists, takes a list view to have no gaps, and
 * overruns a buffer on a long dictionary array with nulls. So here nothing that has children has an
 * offset, and dictionaries and runs are decoded.
 *
 * Ownership: results live in `mem` and borrow from the input. Releasing them frees nothing. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* The type of what arrow_plain_rows makes from arrays of `type`. */
struct ArrowSchema *arrow_plain_type(arena *mem, const struct ArrowSchema *type);

/* `count` rows of `array` from `first` on. Values are copied only where they must be. */
MUST_CHECK silt_status arrow_plain_rows(arena *mem, const struct ArrowSchema *type,
                                        const struct ArrowArray *array, int64_t first,
                                        int64_t count, struct ArrowArray *out, silt_error *err);
