/* load_values.h: a file's value as text that DuckDB casts to its column's type without changing it.
 * A value that would change is refused, with SILT_CONSTRAINT and the cause. */
#pragma once

#include "base/tidy.h"
#include "protocol/schema.h"

typedef struct {
    const data_type *type;
    str column;      /* for messages */
    bool is_json;    /* the value is JSON text */
    unsigned habits; /* of text, and of JSON's strings */
    bool has_format; /* strptime will read it */
    bool keeps_rest; /* a bad part of a nested value becomes NULL */
} value_reading;

/* Nested JSON and variants come as JSON, to be cast to value_shape first. */
MUST_CHECK silt_status value_read(const value_reading *how, arena *mem, str text, str *out,
                                  silt_error *err);
/* In SQL's spelling: the type with text in the place of each primitive, and JSON for a variant. */
const char *value_shape(arena *mem, const data_type *type);
tidy_kind value_tidy_kind(const data_type *type);
