/* convert.h: from values as they are stored (decode/values.h) to a table's type (vector.h). A value
 * that the type cannot hold is an error; only nanoseconds are cut. Order is always kept. */
#pragma once

#include "parquet/calendar.h"
#include "parquet/format/metadata.h"
#include "protocol/scalar.h"

typedef enum {
    CONVERT_NOTHING,
    CONVERT_INTEGER, /* decimals, dates and timestamps too */
    CONVERT_REAL,
    CONVERT_FIXED_TO_TEXT
} conversion_kind;

typedef struct {
    conversion_kind kind;
    const parquet_node *node;
    const data_type *type;
    size_t size; /* of a converted value */

    /* INTEGER: the stored number times `factor`, over `divisor`, must lie within the limits. */
    int128 factor, divisor, least, most;
    bool fits_64_bits;                /* before and after, with the factor and the divisor */
    const parquet_calendar *calendar; /* if values must be rebased */
} conversion;

/* False if `type` cannot stand for what the node stores. All three are borrowed. */
MUST_CHECK bool conversion_plan(const parquet_node *node, const data_type *type,
                                const parquet_calendar *calendar, conversion *out);
/* `stored` need not be aligned. It is not `out`, unless there is nothing to convert. */
MUST_CHECK silt_status convert_values(const conversion *how, const void *stored, size_t count,
                                      void *out, silt_error *err);

/* The bytes that a vector has for each value of this type. */
size_t value_size(const data_type *type);

static inline bool type_is_text(const data_type *type) {
    return type->kind == TYPE_STRING || type->kind == TYPE_BINARY;
}
