/* cast.h: seeing through the cast of a column that is compared with a constant. */
#pragma once

#include "protocol/scalar.h"

/* A value of the column that casts to the constant or above is at least `low`, and one that casts
 * to it or below is at most `high`. */
typedef struct {
    scalar low, high;
    bool is_exact; /* both are the one value that casts to it, and the cast keeps values apart */
} cast_origin;

/* False if the cast from `type` to the type of `constant` is not known to keep the order. */
MUST_CHECK bool cast_undo(const data_type *type, const scalar *constant, cast_origin *out);
