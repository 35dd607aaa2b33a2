#include "sql/spark/kernels/parts.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static void drop_zeros(decimal_digits *d) {
    while (d->count && d->digits[d->count - 1] == '0') d->count--;
    if (d->count == 0) d->point = 0;
}

bool digits_parse(arena *mem, str text, decimal_digits *out) {
    *out = (decimal_digits){.digits = arena_bytes(mem, text.len + 1)};
    out->is_negative = !kernel_accept(&text, '+') && kernel_accept(&text, '-');
    bool has_point = false, has_digit = false;
    for (; text.len; text = str_skip(text, 1)) {
        char c = text.ptr[0];
        if (c == '.' && !has_point) {
            has_point = true;
            continue;
        }
        if (!is_digit(c)) break;
        has_digit = true;
        if (c != '0' || out->count) out->digits[out->count++] = c;
        out->point += (int)!has_point - (out->count == 0);
    }
    int64_t exponent = 0;
    if (text.len && ((text.ptr[0] | 0x20) != 'e' || !str_to_int64(str_skip(text, 1), &exponent) ||
                     exponent > INT32_MAX || exponent < INT32_MIN))
        return false;
    out->point += exponent;
    drop_zeros(out);
    return has_digit;
}

bool digits_of(arena *mem, const scalar *number, decimal_digits *out) {
    if (!digits_parse(mem, scalar_format(mem, number), out)) return false;
    bool is_tiny = (number->kind == TYPE_DOUBLE && fabs(number->real) < DBL_MIN) ||
                   (number->kind == TYPE_FLOAT && fabs(number->real) < FLT_MIN);
    /* So few bits are left in these that fewer digits may do. Java keeps at least two. */
    for (size_t count = 2; is_tiny && count < out->count; count++) {
        decimal_digits shorter = *out;
        shorter.digits = memcpy(arena_bytes(mem, out->count), out->digits, out->count);
        digits_round(&shorter, (int64_t)count - out->point, true);
        if (digits_real(mem, &shorter, number->kind) == number->real) *out = shorter;
    }
    return true;
}

void digits_round(decimal_digits *d, int64_t places, bool half_to_even) {
    int64_t kept = d->point + places;
    if (kept >= (int64_t)d->count) return;
    bool is_up = kept >= 0 && d->digits[kept] >= '5';
    if (is_up && half_to_even && d->digits[kept] == '5' && (size_t)kept + 1 == d->count)
        is_up = kept > 0 && (d->digits[kept - 1] & 1);
    d->count = kept < 0 ? 0 : (size_t)kept;
    while (is_up && d->count && d->digits[d->count - 1] == '9') d->count--;
    if (is_up && d->count) {
        d->digits[d->count - 1]++;
    } else if (is_up) {
        d->digits[d->count++] = '1';
        d->point++;
    }
    drop_zeros(d);
}

static char digit_at(const decimal_digits *d, int64_t index) {
    return (char)(index >= 0 && index < (int64_t)d->count ? d->digits[index] : '0');
}

str digits_plain(arena *mem, const decimal_digits *d, int64_t places, bool with_commas) {
    strbuf out = {.mem = mem};
    if (d->is_negative) strbuf_char(&out, '-');
    if (d->point <= 0) strbuf_char(&out, '0');
    for (int64_t i = 0; i < d->point; i++) {
        if (with_commas && i > 0 && (d->point - i) % 3 == 0) strbuf_char(&out, ',');
        strbuf_char(&out, digit_at(d, i));
    }
    if (places > 0) strbuf_char(&out, '.');
    for (int64_t i = 0; i < places; i++) strbuf_char(&out, digit_at(d, d->point + i));
    return strbuf_str(&out);
}

str digits_scientific(arena *mem, const decimal_digits *d) {
    str fraction = d->count > 1 ? (str){d->digits + 1, d->count - 1} : STR("0");
    return str_format(mem, "%s%c.%.*sE%" PRId64, d->is_negative ? "-" : "", digit_at(d, 0),
                      STR_ARG(fraction), d->point - 1);
}

double digits_real(arena *mem, const decimal_digits *d, type_kind kind) {
    scalar value;
    if (scalar_parse(&(data_type){.kind = kind}, digits_scientific(mem, d), &value))
        return value.real;
    return copysign(d->point > 0 ? INFINITY : 0, d->is_negative ? -1 : 1);
}

bool digits_unscaled(const decimal_digits *d, int64_t precision, int64_t scale, int128 *out) {
    *out = 0;
    if (d->count == 0) return true;
    if (precision > DECIMAL_MAX_PRECISION || d->point + scale > precision) return false;
    for (int64_t i = 0; i < d->point + scale; i++) *out = (*out * 10) + (digit_at(d, i) - '0');
    if (d->is_negative) *out = -*out;
    return true;
}
