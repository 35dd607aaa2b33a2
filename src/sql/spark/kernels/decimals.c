/* Decimal arithmetic whose steps need more than 38 digits. Each kernel takes the precision and the
 * scale of its result last, rounds a half away from zero, and gives the unscaled value. */
#include "sql/spark/kernels/parts.h"

#include <math.h>

__extension__ typedef unsigned __int128 uint128;

static uint128 ten_to(int64_t exponent) {
    uint128 power = 1;
    for (; exponent >= 9; exponent -= 9) power *= 1000000000;
    while (exponent-- > 0) power *= 10;
    return power;
}

static uint128 magnitude(int128 value) {
    return value < 0 ? -(uint128)value : (uint128)value;
}

static int64_t at_most_38(int64_t digits) {
    return digits < DECIMAL_MAX_PRECISION ? digits : DECIMAL_MAX_PRECISION;
}

/* a * b / divisor and its remainder, each of the three below 2^127. False if it does not fit. */
static bool multiply_divide(uint128 a, uint128 b, uint128 divisor, uint128 *quotient,
                            uint128 *rest) {
    uint128 product, low = a % divisor, part = 0;
    if (!__builtin_mul_overflow(a, b, &product)) {
        *quotient = product / divisor;
        *rest = product % divisor;
        return true;
    }
    *rest = 0;
    for (int bit = 127; bit >= 0; bit--) {
        part *= 2;
        *rest *= 2;
        for (int step = 0; step < 2; step++) {
            if (step == 1 && (b >> bit & 1)) *rest += low;
            if (*rest < divisor) continue;
            *rest -= divisor;
            part++;
        }
    }
    return !__builtin_mul_overflow(a / divisor, b, quotient) &&
           !__builtin_add_overflow(*quotient, part, quotient);
}

typedef struct {
    int128 a, b;
    int a_scale, b_scale, scale;
} operands;

static silt_status take_operands(kernel_call *k, operands *out) {
    const scalar *args = k->args;
    if (args[0].kind != TYPE_DECIMAL || args[1].kind != TYPE_DECIMAL || args[3].integer < 0 ||
        args[3].integer > DECIMAL_MAX_PRECISION)
        return error_set(k->err, SILT_ERROR, NULL, "decimal arithmetic takes decimals");
    *out = (operands){args[0].decimal, args[1].decimal, args[0].scale, args[1].scale,
                      (int)args[3].integer};
    return SILT_OK;
}

static silt_status give(kernel_call *k, bool fits, uint128 size, bool is_negative) {
    int64_t precision = at_most_38(k->args[k->count - 2].integer);
    if (fits && size < ten_to(precision))
        return give_wide(k, is_negative ? -(int128)size : (int128)size);
    return error_set(k->err, SILT_INVALID, NULL, "a value is out of the range of DECIMAL(%d,%d)",
                     (int)precision, (int)k->args[k->count - 1].integer);
}

static silt_status multiply(kernel_call *k) {
    operands o;
    TRY(take_operands(k, &o));
    int64_t cut = o.a_scale + o.b_scale - o.scale;
    uint128 divisor = ten_to(at_most_38(cut)), size = 0, rest = 0;
    bool fits = multiply_divide(magnitude(o.a), magnitude(o.b), divisor, &size, &rest);
    if (cut > DECIMAL_MAX_PRECISION) {
        divisor = ten_to(cut - DECIMAL_MAX_PRECISION);
        rest = size % divisor;
        size /= divisor;
    }
    return give(k, fits && size + 1 > size, size + (rest * 2 >= divisor), (o.a < 0) != (o.b < 0));
}

static silt_status divide(kernel_call *k) {
    operands o;
    TRY(take_operands(k, &o));
    if (o.b == 0)
        return error_set(k->err, SILT_INVALID, NULL,
                         "division by zero. Use try_divide to get NULL instead.");
    uint128 divisor = magnitude(o.b), size = magnitude(o.a) / divisor,
            rest = magnitude(o.a) % divisor;
    int64_t shift = o.scale + o.b_scale - o.a_scale;
    bool fits = true;
    for (; fits && shift > 0; shift -= at_most_38(shift)) {
        uint128 power = ten_to(at_most_38(shift)), more = 0;
        fits = multiply_divide(rest, power, divisor, &more, &rest) &&
               !__builtin_mul_overflow(size, power, &size) &&
               !__builtin_add_overflow(size, more, &size);
    }
    if (shift < 0) {
        divisor = ten_to(-shift);
        rest = size % divisor;
        size /= divisor;
    }
    return give(k, fits && size + 1 > size, size + (rest * 2 >= divisor), (o.a < 0) != (o.b < 0));
}

/* Adds the part of a value that the result keeps to `whole`, and the rest to `fraction`. */
static bool split(int128 value, int scale, const operands *o, int finest, int128 *whole,
                  int128 *fraction) {
    int128 kept = 0;
    if (scale > o->scale) {
        int128 power = (int128)ten_to(scale - o->scale);
        kept = value / power;
        *fraction += value % power * (int128)ten_to(finest - scale);
    } else if (__builtin_mul_overflow(value, (int128)ten_to(o->scale - scale), &kept)) {
        return false;
    }
    return !__builtin_add_overflow(*whole, kept, whole);
}

static silt_status add(kernel_call *k) {
    operands o;
    TRY(take_operands(k, &o));
    int finest = o.a_scale > o.b_scale ? o.a_scale : o.b_scale;
    if (finest - o.scale >= DECIMAL_MAX_PRECISION) return give(k, false, 0, false);
    int128 whole = 0, fraction = 0, one = (int128)ten_to(finest - o.scale);
    if (!split(o.a, o.a_scale, &o, finest, &whole, &fraction) ||
        !split(o.b, o.b_scale, &o, finest, &whole, &fraction) ||
        __builtin_add_overflow(whole, fraction / one, &whole))
        return give(k, false, 0, false);
    fraction %= one;
    bool is_negative = whole < 0 || (whole == 0 && fraction < 0);
    uint128 size = magnitude(whole);
    if (is_negative) fraction = -fraction;
    return give(k, true, size + (fraction * 2 >= one) - (fraction * 2 < -one), is_negative);
}

/* The remainder has the finer of the two scales, and the sign of the first. */
static silt_status remainder_of(kernel_call *k) {
    operands o;
    TRY(take_operands(k, &o));
    if (o.b == 0)
        return error_set(k->err, SILT_INVALID, NULL,
                         "division by zero. Use try_mod to get NULL instead.");
    uint128 rest = magnitude(o.a), divisor = magnitude(o.b), unused;
    if (o.a_scale < o.b_scale)
        (void)multiply_divide(rest % divisor, ten_to(o.b_scale - o.a_scale), divisor, &unused,
                              &rest);
    else if (!__builtin_mul_overflow(divisor, ten_to(o.a_scale - o.b_scale), &divisor))
        rest %= divisor;
    return give(k, true, rest, o.a < 0);
}

static silt_status give_digits(kernel_call *k, const decimal_digits *d) {
    int128 unscaled = 0;
    int64_t scale = k->args[k->count - 1].integer;
    bool fits =
        scale >= 0 && digits_unscaled(d, DECIMAL_MAX_PRECISION, at_most_38(scale), &unscaled);
    return give(k, fits, magnitude(unscaled), unscaled < 0);
}

static silt_status to_decimal(kernel_call *k) {
    scalar value = k->args[0];
    decimal_digits d;
    if (value.kind == TYPE_FLOAT) value.kind = TYPE_DOUBLE;
    if (value.kind == TYPE_DOUBLE && !isfinite(value.real)) return give_null(k);
    if (value.kind == TYPE_STRING ? !digits_parse(k->mem, kernel_trim(value.bytes), &d)
                                  : !digits_of(k->mem, &value, &d))
        return kernel_cannot_cast(k, "DECIMAL");
    digits_round(&d, at_most_38(k->args[2].integer < 0 ? 0 : k->args[2].integer), false);
    return give_digits(k, &d);
}

/* A number, the places to keep, and how: 0 for a half up, 1 for a half to even, 2 down and 3 up. */
static silt_status round_exact(kernel_call *k) {
    decimal_digits d;
    int64_t places = (int32_t)k->args[1].integer, how = k->args[2].integer;
    if (!digits_of(k->mem, &k->args[0], &d)) return give_null(k);
    int64_t kept = d.point + places;
    if (how >= 2 && d.count && kept < (int64_t)d.count) {
        if (kept < 0) d.point = -places;
        d.digits[kept < 0 ? 0 : kept] = d.is_negative == (how == 2) ? '9' : '1';
    }
    digits_round(&d, places, how == 1);
    return give_digits(k, &d);
}

const spark_kernel decimal_kernels[] = {{"decimal_add", "nnll", KERNEL_WIDE, add},
                                        {"decimal_multiply", "nnll", KERNEL_WIDE, multiply},
                                        {"decimal_divide", "nnll", KERNEL_WIDE, divide},
                                        {"decimal_remainder", "nnll", KERNEL_WIDE, remainder_of},
                                        {"to_decimal", "*ll", KERNEL_WIDE, to_decimal},
                                        {"round_exact", "nllll", KERNEL_WIDE, round_exact},
                                        {0}};
