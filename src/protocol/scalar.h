/* scalar.h: one value of a primitive type. Text is borrowed. */
#pragma once

#include "protocol/schema.h"

__extension__ typedef __int128 int128;

typedef struct {
    type_kind kind;
    bool is_null;
    interval_fields interval;
    int scale; /* DECIMAL */
    union {
        bool boolean;
        int64_t integer; /* BYTE to LONG; DATE in days; both TIMESTAMPs in microseconds */
        double real;     /* DOUBLE, and FLOAT exactly */
        int128 decimal;  /* unscaled */
        str bytes;       /* STRING, BINARY */
    };
} scalar;

scalar scalar_null(const data_type *type);
scalar scalar_copy(arena *mem, const scalar *value);
/* Orders two values of one kind, neither NULL. As in SQL, NaN equals itself and is above all else,
 * and -0.0 equals 0.0. Decimals must have one scale. */
int scalar_compare(const scalar *a, const scalar *b);
bool scalar_is_nan(const scalar *value);

/* Reads plain text: true, -12, 1.5e3, NaN, inf, 2031-03-04, or a timestamp as timestamp_parse takes
 * it. STRING and BINARY borrow the bytes as they are. False if the text is not exactly a value of
 * `type`: out of range, or a decimal that would need rounding. */
MUST_CHECK bool scalar_parse(const data_type *type, str text, scalar *out);
/* The inverse. NULL is absent; floats are short but exact, or NaN, Infinity and -Infinity; decimals
 * have their full scale; TIMESTAMP is "2031-03-04T01:02:03.000000Z", and NTZ has a space and no Z.
 */
str scalar_format(arena *mem, const scalar *value);

/* A number's text as an unscaled decimal of up to 38 digits. Places past `scale` are dropped, and
 * `was_cut` tells whether any was not zero. */
MUST_CHECK bool decimal_parse(str text, int scale, int128 *out, bool *was_cut);
