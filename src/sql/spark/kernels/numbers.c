/* Numbers to and from text, and arithmetic as Java does it. */
#include "sql/spark/kernels/parts.h"

#include "base/clock.h"
#include "sql/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum { MOST_PLACES = 1000 };

static bool is_real(const scalar *value) {
    return value->kind == TYPE_FLOAT || value->kind == TYPE_DOUBLE;
}

static str show_timestamp(arena *mem, int64_t micros) {
    str text = timestamp_format(mem, micros, ' ', 6);
    while (text.ptr[text.len - 1] == '0') text.len--;
    text.len -= text.ptr[text.len - 1] == '.';
    return str_copy(mem, text);
}

str spark_show(arena *mem, const scalar *value) {
    decimal_digits d;
    if (value->kind == TYPE_TIMESTAMP_NTZ) return show_timestamp(mem, value->integer);
    if (!is_real(value) || !digits_of(mem, value, &d)) return scalar_format(mem, value);
    /* Java prints 0.001 up to ten million plainly, and all else like 1.5E7. */
    if (d.point < -2 || d.point > 7) return digits_scientific(mem, &d);
    int64_t places = (int64_t)d.count - d.point;
    return digits_plain(mem, &d, places > 1 ? places : 1, false);
}

/* Java writes a decimal below 0.000001 like 1.50E-7, with all of its digits. */
str spark_java_text(arena *mem, const scalar *value) {
    if (value->kind != TYPE_DECIMAL) return spark_show(mem, value);
    str digits = scalar_format(mem, &(scalar){.kind = TYPE_DECIMAL, .decimal = value->decimal});
    const char *sign = kernel_accept(&digits, '-') ? "-" : "";
    int exponent = (int)digits.len - 1 - value->scale;
    if (exponent >= -6) return scalar_format(mem, value);
    return str_format(mem, "%s%c%s%sE%d", sign, digits.ptr[0], digits.len > 1 ? "." : "",
                      digits.ptr + 1, exponent);
}

static silt_status show(kernel_call *k) {
    return give_text(k, spark_show(k->mem, &k->args[0]));
}

static silt_status fail(kernel_call *k) {
    return error_set(k->err, SILT_ERROR, NULL, "%.*s", STR_ARG(str_clip(k->args[0].bytes, 400)));
}

/* Reading. */

static silt_status read_integer(kernel_call *k) {
    int64_t number = 0;
    if (str_to_int64(kernel_trim(k->args[0].bytes), &number)) return give_long(k, number);
    return kernel_cannot_cast(k, "an integer");
}

static silt_status read_boolean(kernel_call *k) {
    str word = kernel_trim(k->args[0].bytes);
    if (sql_word_in(word, "t true y yes 1")) return give_long(k, 1);
    return sql_word_in(word, "f false n no 0") ? give_long(k, 0) : kernel_cannot_cast(k, "BOOLEAN");
}

static silt_status read_real(kernel_call *k, type_kind kind) {
    str text = kernel_trim(k->args[0].bytes);
    if (sql_word_in(text, "inf +inf infinity +infinity")) return give_real(k, INFINITY);
    if (sql_word_in(text, "-inf -infinity")) return give_real(k, -INFINITY);
    if (str_is_nocase(text, "nan") || str_is(text, "-NaN") || str_is(text, "+NaN"))
        return give_real(k, NAN);
    if (text.len > 1 &&
        ((text.ptr[text.len - 1] | 0x20) == 'd' || (text.ptr[text.len - 1] | 0x20) == 'f'))
        text.len--;
    decimal_digits d;
    if (digits_parse(k->mem, text, &d)) return give_real(k, digits_real(k->mem, &d, kind));
    text = str_lower(k->mem, text);
    if (str_find(str_clip(text, 3), STR("0x")) >= 0 && str_find(text, STR("p")) >= 0)
        return error_set(k->err, SILT_UNSUPPORTED, NULL, "a hexadecimal fraction cannot be cast");
    return kernel_cannot_cast(k, kind == TYPE_FLOAT ? "FLOAT" : "DOUBLE");
}

static silt_status read_double(kernel_call *k) {
    return read_real(k, TYPE_DOUBLE);
}

static silt_status read_float(kernel_call *k) {
    return read_real(k, TYPE_FLOAT);
}

/* Narrowing. */

static double real_of(arena *mem, const scalar *number) {
    decimal_digits d;
    if (is_real(number)) return number->real;
    return digits_of(mem, number, &d) ? digits_real(mem, &d, TYPE_DOUBLE) : NAN;
}

static int64_t saturated(double value) {
    if (isnan(value)) return 0;
    if (value >= 0x1p63) return INT64_MAX;
    return value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

static silt_status whole_part(kernel_call *k) {
    double value = real_of(k->mem, &k->args[0]);
    return fabs(value) <= 0x1p63 ? give_long(k, saturated(value))
                                 : kernel_cannot_cast(k, "an integer");
}

static silt_status saturate(kernel_call *k) {
    return give_long(k, saturated(real_of(k->mem, &k->args[0])));
}

static silt_status to_float(kernel_call *k) {
    double value = real_of(k->mem, &k->args[0]);
    if (fabs(value) >= 0x1.ffffffp127) return give_real(k, copysign(INFINITY, value));
    return give_real(k, fabs(value) > FLT_MAX ? copysign(FLT_MAX, value) : (double)(float)value);
}

static silt_status seconds_to_micros(kernel_call *k) {
    const scalar *seconds = &k->args[0];
    decimal_digits d;
    int128 micros = 0;
    if (is_real(seconds) && fabs(seconds->real) < 9e12)
        return give_long(k, (int64_t)(seconds->real * (double)MICROS_PER_SECOND));
    if (!is_real(seconds) && digits_of(k->mem, seconds, &d) &&
        digits_unscaled(&d, DECIMAL_MAX_PRECISION, 6, &micros) && micros == (int64_t)micros)
        return give_long(k, (int64_t)micros);
    return error_set(
        k->err, is_real(seconds) && !isfinite(seconds->real) ? SILT_INVALID : SILT_UNSUPPORTED,
        NULL, "%s seconds are out of the range of a TIMESTAMP", spark_show(k->mem, seconds).ptr);
}

/* Rounding. Java rounds the digits that it would print, so 1.005 goes up. */

static silt_status round_real(kernel_call *k) {
    static const double powers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10};
    scalar value = {.kind = TYPE_DOUBLE, .real = real_of(k->mem, &k->args[0])};
    int64_t places = (int32_t)k->args[1].integer;
    if (k->args[0].kind == TYPE_DOUBLE && places >= 0 && places < (int64_t)COUNT_OF(powers)) {
        double scaled = value.real * powers[places], whole = round(scaled);
        if (fabs(scaled) < 1e12 && fabs(scaled - whole) < 0.49) /* far from a tie */
            return give_real(k, whole == 0 ? 0 : whole / powers[places]);
    }
    decimal_digits d;
    if (!digits_of(k->mem, &value, &d)) return give_real(k, value.real);
    digits_round(&d, places, k->args[2].integer);
    d.is_negative &= d.count > 0;
    return give_real(
        k, digits_real(k->mem, &d, k->args[0].kind == TYPE_FLOAT ? TYPE_FLOAT : TYPE_DOUBLE));
}

/* Unlike round(), it goes by a double's exact value, and a half goes to the even digit. */
static silt_status format_number(kernel_call *k) {
    scalar value = k->args[0];
    int64_t places = k->args[1].integer;
    decimal_digits d, exact;
    if (places < 0) return give_null(k);
    if (places > DECIMAL_MAX_PRECISION)
        return error_set(k->err, SILT_UNSUPPORTED, NULL, "format_number takes at most 38 places");
    if (value.kind == TYPE_FLOAT) value.kind = TYPE_DOUBLE;
    if (!digits_of(k->mem, &value, &d))
        return give_text(k, isnan(value.real) ? STR("NaN") : value.real < 0 ? STR("-∞") : STR("∞"));
    if (is_real(&value) && d.point + places + 1 == (int64_t)d.count) {
        str text = str_format(k->mem, "%.80e", fabs(value.real)); /* whose point is the locale's */
        const char *after = text.ptr + 1 + strcspn(text.ptr + 1, "0123456789");
        text = str_format(k->mem, "%s%c.%s", d.is_negative ? "-" : "", text.ptr[0], after);
        if (d.digits[d.count - 1] == '5' && digits_parse(k->mem, text, &exact)) d = exact;
    }
    digits_round(&d, places, true);
    return give_text(k, digits_plain(k->mem, &d, places, true));
}

/* format_string, for the conversions s, d, f and x. */

typedef struct {
    bool is_left, has_zeros, has_commas, has_plus;
    int64_t width, places;
    char letter;
} conversion;

static int64_t take_number(str *rest) {
    int64_t number = 0;
    for (; rest->len && is_digit(rest->ptr[0]) && number <= MOST_PLACES; *rest = str_skip(*rest, 1))
        number = (number * 10) + (rest->ptr[0] - '0');
    return number;
}

static conversion take_conversion(str *rest, size_t *argument) {
    conversion c = {.places = -1};
    str ahead = *rest;
    int64_t position = take_number(&ahead);
    if (kernel_accept(&ahead, '$')) {
        *argument = (size_t)position;
        *rest = ahead;
    }
    for (; rest->len && rest->ptr[0] && strchr("-0,+", rest->ptr[0]); *rest = str_skip(*rest, 1)) {
        c.is_left |= rest->ptr[0] == '-';
        c.has_zeros |= rest->ptr[0] == '0';
        c.has_commas |= rest->ptr[0] == ',';
        c.has_plus |= rest->ptr[0] == '+';
    }
    c.width = take_number(rest);
    if (kernel_accept(rest, '.')) c.places = take_number(rest);
    if (rest->len) c.letter = (char)(kernel_take_character(rest) & 0xFF);
    return c;
}

/* Absent if it is not one that we can do. */
static str convert(arena *mem, const conversion *c, scalar value) {
    bool is_integer = value.kind >= TYPE_BYTE && value.kind <= TYPE_LONG;
    decimal_digits d;
    if (value.is_null)
        return c->places < 0 && !c->has_zeros && c->letter && strchr("sdfx", c->letter)
                   ? STR("null")
                   : STR_NULL;
    if (c->letter == 's' && c->places < 0 && value.kind <= TYPE_STRING)
        return spark_java_text(mem, &value);
    if ((c->letter | 0x20) == 'x' && is_integer && value.integer >= 0)
        return str_format(mem, c->letter == 'x' ? "%" PRIx64 : "%" PRIX64, (uint64_t)value.integer);
    bool is_fraction = c->letter == 'f' && is_real(&value);
    if (is_fraction) value.kind = TYPE_DOUBLE;
    if (!(is_fraction || (c->letter == 'd' && is_integer)) || !digits_of(mem, &value, &d))
        return STR_NULL;
    int64_t places = c->places < 0 ? 6 : c->places;
    digits_round(&d, places, false);
    str text = digits_plain(mem, &d, is_fraction ? places : 0, c->has_commas);
    return c->has_plus && !d.is_negative ? str_format(mem, "+%s", text.ptr) : text;
}

static void add_padded(strbuf *out, const conversion *c, str text) {
    int64_t missing = c->width;
    for (size_t i = 0; i < text.len; i++)
        missing -= (text.ptr[i] & 0xC0) != 0x80 ? 1 + ((unsigned char)text.ptr[i] >= 0xF0) : 0;
    size_t before = c->is_left ? text.len
                               : (size_t)(c->has_zeros && text.len && !is_digit(text.ptr[0]) &&
                                          c->letter != 'x' && c->letter != 'X');
    strbuf_add(out, str_slice(text, 0, before));
    for (; missing > 0; missing--) strbuf_char(out, c->has_zeros ? '0' : ' ');
    strbuf_add(out, str_skip(text, before));
}

static silt_status format_string(kernel_call *k) {
    strbuf out = {.mem = k->mem};
    size_t next = 1;
    str before, rest = k->args[0].bytes;
    while (str_cut(rest, '%', &before, &rest) && out.len < KERNEL_MOST_BYTES) {
        strbuf_add(&out, before);
        str start = rest;
        size_t argument = SIZE_MAX;
        conversion c = take_conversion(&rest, &argument);
        str text = c.letter == '%' ? STR("%") : c.letter == 'n' ? STR("\n") : STR_NULL;
        if (!text.ptr && argument == SIZE_MAX) argument = next++;
        if (!text.ptr && argument > 0 && argument < k->count)
            text = convert(k->mem, &c, k->args[argument]);
        if (!text.ptr)
            return error_set(k->err, SILT_UNSUPPORTED, NULL,
                             "format_string cannot do %%%.*s with the value that it was given",
                             STR_ARG(str_clip(start, start.len - rest.len)));
        add_padded(&out, &c, text);
    }
    if (out.len >= KERNEL_MOST_BYTES)
        return error_set(k->err, SILT_LIMIT, NULL, "format_string's text is too long");
    strbuf_add(&out, before);
    return give_text(k, strbuf_str(&out));
}

static silt_status exp_less_one(kernel_call *k) {
    return give_real(k, expm1(real_of(k->mem, &k->args[0])));
}

static silt_status hypotenuse(kernel_call *k) {
    return give_real(k, hypot(real_of(k->mem, &k->args[0]), real_of(k->mem, &k->args[1])));
}

/* Bits. */

/* Of a number of `bits` bits, by an amount: 0 is left, 1 is right, and 2 is right without a sign.
 */
static silt_status shift(kernel_call *k) {
    bool is_long = k->args[0].kind == TYPE_LONG;
    int64_t value = k->args[0].integer, by = k->args[1].integer & (is_long ? 63 : 31);
    uint64_t bits = is_long ? (uint64_t)value : (uint32_t)value;
    if (k->args[2].integer == 1) return give_long(k, value >> by);
    bits = k->args[2].integer == 0 ? bits << by : bits >> by;
    return give_long(k, is_long ? (int64_t)bits : (int32_t)bits);
}

static silt_status change_base(kernel_call *k) {
    str text = str_trim(k->args[0].bytes);
    int64_t from = k->args[1].integer, to = k->args[2].integer;
    if (from < 2 || from > 36 || to < -36 || to > 36 || (to > -2 && to < 2) || text.len == 0)
        return give_null(k);
    bool is_negative = kernel_accept(&text, '-');
    uint64_t value = 0, base = (uint64_t)(to < 0 ? -to : to);
    for (size_t i = 0; i < text.len && kernel_digit_value(text.ptr[i]) < from; i++)
        if (__builtin_mul_overflow(value, from, &value) ||
            __builtin_add_overflow(value, kernel_digit_value(text.ptr[i]), &value))
            return error_set(k->err, SILT_INVALID, NULL, "overflow in conv");
    if (is_negative && to > 0) value = value >> 63 ? UINT64_MAX : -value;
    if (to < 0 && value >> 63) {
        value = -value;
        is_negative = true;
    }
    char digits[66];
    size_t first = sizeof digits;
    do digits[--first] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[value % base];
    while (value /= base);
    if (is_negative && to < 0) digits[--first] = '-';
    return give_text(k, str_copy(k->mem, (str){digits + first, sizeof digits - first}));
}

/* approx_count_distinct: HyperLogLog++ with 512 registers. */

enum { REGISTER_BITS = 9, REGISTERS = 1 << REGISTER_BITS, RANKS = 64, LINEAR_UP_TO = 400 };

/* A hash's register, and what it would put there. */
static silt_status sketch_cell(kernel_call *k) {
    uint64_t hash = (uint64_t)k->args[0].integer;
    int rank = __builtin_clzll(hash << REGISTER_BITS | 1U << (REGISTER_BITS - 1)) + 1;
    return give_long(k, ((int64_t)(hash >> (64 - REGISTER_BITS)) * RANKS) + rank);
}

static silt_status sketch_count(kernel_call *k) {
    int ranks[REGISTERS] = {0};
    str cell, rest = k->args[0].bytes;
    for (int64_t number = 0; str_cut(rest, ',', &cell, &rest) && str_to_int64(cell, &number);) {
        int *rank = &ranks[(uint64_t)number / RANKS % REGISTERS];
        if (number % RANKS > *rank) *rank = (int)(number % RANKS);
    }
    double sum = 0, empty = 0, m = REGISTERS;
    for (size_t i = 0; i < REGISTERS; i++) {
        sum += ldexp(1, -ranks[i]);
        empty += ranks[i] == 0;
    }
    double estimate = 0.7213 / (1 + (1.079 / m)) * m * m / sum;
    if (empty > 0 && m * log(m / empty) <= LINEAR_UP_TO)
        return give_long(k, llround(m * log(m / empty)));
    if (estimate >= 5 * m) return give_long(k, saturated(round(estimate)));
    /* In between, Spark corrects the estimate from a table of measurements. */
    return error_set(k->err, SILT_UNSUPPORTED, NULL,
                     "approx_count_distinct cannot give Spark's estimate from 400 to 2,560 values. "
                     "Use count(DISTINCT ...).");
}

const spark_kernel number_kernels[] = {{"show", "*", KERNEL_TEXT, show},
                                       {"fail", "s", KERNEL_TEXT, fail},
                                       {"read_integer", "s", KERNEL_LONG, read_integer},
                                       {"read_boolean", "s", KERNEL_LONG, read_boolean},
                                       {"read_double", "s", KERNEL_REAL, read_double},
                                       {"read_float", "s", KERNEL_REAL, read_float},
                                       {"whole_part", "n", KERNEL_LONG, whole_part},
                                       {"saturate", "n", KERNEL_LONG, saturate},
                                       {"to_float", "n", KERNEL_REAL, to_float},
                                       {"seconds_to_micros", "n", KERNEL_LONG, seconds_to_micros},
                                       {"round_real", "nll", KERNEL_REAL, round_real},
                                       {"format_number", "nl", KERNEL_TEXT, format_number},
                                       {"format_string", "s+", KERNEL_TEXT, format_string},
                                       {"expm1", "n", KERNEL_REAL, exp_less_one},
                                       {"hypot", "nn", KERNEL_REAL, hypotenuse},
                                       {"shift", "lll", KERNEL_LONG, shift},
                                       {"change_base", "sll", KERNEL_TEXT, change_base},
                                       {"sketch_cell", "l", KERNEL_LONG, sketch_cell},
                                       {"sketch_count", "s", KERNEL_LONG, sketch_count},
                                       {0}};
