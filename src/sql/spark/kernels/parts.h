/* parts.h: what the files of kernels share. */
#pragma once

#include "sql/spark/kernels/kernel.h"

#define MICROS_PER_SECOND INT64_C(1000000)
/* A text that a kernel is asked to make longer than this is refused. */
#define KERNEL_MOST_BYTES ((size_t)256 << 20)

/* Each list ends in a row with no name. */
extern const spark_kernel number_kernels[], decimal_kernels[], text_kernels[], encoding_kernels[],
    time_kernels[], time_pattern_kernels[], json_kernels[], json_schema_kernels[];

static inline silt_status give_null(kernel_call *k) {
    k->result.is_null = true;
    return SILT_OK;
}
static inline silt_status give_text(kernel_call *k, str text) {
    k->result.bytes = text.ptr ? text : STR("");
    return SILT_OK;
}
static inline silt_status give_long(kernel_call *k, int64_t value) {
    k->result.integer = value;
    return SILT_OK;
}
static inline silt_status give_real(kernel_call *k, double value) {
    k->result.real = value;
    return SILT_OK;
}
static inline silt_status give_wide(kernel_call *k, int128 value) {
    k->result.decimal = value;
    return SILT_OK;
}
/* "the value <first argument> cannot be cast to <type>" */
MUST_CHECK silt_status kernel_cannot_cast(kernel_call *k, const char *type);

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
str kernel_trim(str text);                 /* of spaces and control characters */
bool kernel_accept(str *rest, char c);     /* takes it off the front, if it is there */
int kernel_digit_value(char c);            /* in any base up to 36; 36 if it is no digit */
uint32_t kernel_take_character(str *rest); /* of UTF-8 */

/* digits.c: a number as its decimal digits, which is how Java rounds and prints it. */
typedef struct {
    bool is_negative;
    char *digits; /* with no zero at either end */
    size_t count;
    int64_t point; /* how many of them stand before the point */
} decimal_digits;

MUST_CHECK bool digits_parse(arena *mem, str text, decimal_digits *out);
MUST_CHECK bool digits_of(arena *mem, const scalar *number, decimal_digits *out); /* if finite */
void digits_round(decimal_digits *d, int64_t places, bool half_to_even);
/* With `places` after the point, to which it has been rounded. */
str digits_plain(arena *mem, const decimal_digits *d, int64_t places, bool with_commas);
str digits_scientific(arena *mem, const decimal_digits *d);
double digits_real(arena *mem, const decimal_digits *d, type_kind kind);
MUST_CHECK bool digits_unscaled(const decimal_digits *d, int64_t precision, int64_t scale,
                                int128 *out);

/* times.c. A moment is what the phrase of that name in expression/template.c takes. */
MUST_CHECK silt_status give_moment(kernel_call *k, int64_t days, int64_t micros, const int *offset);
MUST_CHECK bool days_of(int64_t year, int64_t month, int64_t day, int64_t *out); /* if it exists */
bool spark_time_has_zone(str text);

/* json.c */
struct yyjson_val;
/* `*out` is NULL for text that is no JSON. */
MUST_CHECK silt_status spark_json_read(arena *mem, str json, bool takes_nan,
                                       struct yyjson_val **out, silt_error *err);
void spark_json_write(strbuf *out, struct yyjson_val *value);
void spark_json_quote(strbuf *out, str text, bool escapes_surrogates);
