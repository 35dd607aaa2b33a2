#include "protocol/scalar.h"

#include "base/clock.h"
#include "protocol/interval_type.h"

#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The longest double written out in full has 309 digits before its point, or 1,074 after. */
enum { REAL_TEXT_BYTES = 1100, MAX_DECIMAL_EXPONENT = 100000 };

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

scalar scalar_null(const data_type *type) {
    return (scalar){
        .kind = type->kind, .is_null = true, .interval = type->interval, .scale = type->scale};
}

scalar scalar_copy(arena *mem, const scalar *value) {
    scalar copy = *value;
    if (!value->is_null && (value->kind == TYPE_STRING || value->kind == TYPE_BINARY))
        copy.bytes = str_copy(mem, value->bytes);
    return copy;
}

bool scalar_is_nan(const scalar *value) {
    return (value->kind == TYPE_FLOAT || value->kind == TYPE_DOUBLE) && !value->is_null &&
           isnan(value->real);
}

int scalar_compare(const scalar *a, const scalar *b) {
    switch (a->kind) {
    case TYPE_BOOLEAN: return ORDER(a->boolean, b->boolean);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        if (isnan(a->real) || isnan(b->real)) return ORDER(scalar_is_nan(a), scalar_is_nan(b));
        return ORDER(a->real, b->real);
    case TYPE_DECIMAL: return ORDER(a->decimal, b->decimal);
    case TYPE_STRING:
    case TYPE_BINARY: return str_compare(a->bytes, b->bytes);
    default: return ORDER(a->integer, b->integer);
    }
}

/* Decimals. */

static int128 power_of_ten(int exponent) {
    int128 power = 1;
    while (exponent-- > 0) power *= 10;
    return power;
}

static bool take_exponent(str *text, int64_t *exponent) {
    str mantissa, digits;
    *exponent = 0;
    if (!str_cut(*text, 'e', &mantissa, &digits) && !str_cut(*text, 'E', &mantissa, &digits))
        return true;
    *text = mantissa;
    return str_to_int64(digits, exponent) && *exponent >= -MAX_DECIMAL_EXPONENT &&
           *exponent <= MAX_DECIMAL_EXPONENT;
}

bool decimal_parse(str text, int scale, int128 *out, bool *was_cut) {
    const int128 last_to_grow = power_of_ten(DECIMAL_MAX_PRECISION - 1);
    bool negative = str_has_prefix(text, STR("-"));
    if (negative || str_has_prefix(text, STR("+"))) text = str_skip(text, 1);
    int64_t exponent;
    if (!take_exponent(&text, &exponent)) return false;
    str whole, fraction;
    if (!str_cut(text, '.', &whole, &fraction)) fraction = STR_NULL;
    int64_t digits = (int64_t)(whole.len + fraction.len);
    int64_t wanted = (int64_t)whole.len + exponent + scale;

    int128 value = 0;
    *was_cut = false;
    for (int64_t i = 0; i < digits || (i < wanted && value != 0); i++) {
        char digit = '0';
        if (i < (int64_t)whole.len) digit = whole.ptr[i];
        else if (i < digits) digit = fraction.ptr[(size_t)i - whole.len];
        if (!isdigit((unsigned char)digit)) return false;
        if (i >= wanted) *was_cut |= digit != '0';
        else if (value >= last_to_grow) return false;
        else value = value * 10 + (digit - '0');
    }
    *out = negative ? -value : value;
    return digits > 0;
}

static bool parse_exact_decimal(const data_type *type, str text, int128 *out) {
    bool was_cut;
    int128 limit = power_of_ten(type->precision);
    return decimal_parse(text, type->scale, out, &was_cut) && !was_cut &&
           *out<limit && * out> - limit;
}

static str format_decimal(arena *mem, int128 value, int scale) {
    char text[DECIMAL_MAX_PRECISION + 8];
    char *end = text + sizeof text, *at = end;
    int128 rest = value < 0 ? -value : value;
    for (int place = 0; rest > 0 || place <= scale; place++, rest /= 10) {
        if (place == scale && scale > 0) *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    if (value < 0) *--at = '-';
    return str_copy(mem, (str){at, (size_t)(end - at)});
}

/* Floats. The host program may have set a locale whose decimal mark is a comma. */

static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous) {
    freelocale(uselocale(previous));
}

static double read_real(type_kind kind, const char *text, char **end) {
    return kind == TYPE_FLOAT ? (double)strtof(text, end) : strtod(text, end);
}

static bool parse_real(type_kind kind, str text, double *out) {
    char buffer[REAL_TEXT_BYTES], *end;
    if (text.len == 0 || text.len >= sizeof buffer || isspace((unsigned char)text.ptr[0]))
        return false;
    memcpy(buffer, text.ptr, text.len);
    buffer[text.len] = '\0';
    locale_t previous = enter_c_locale();
    *out = read_real(kind, buffer, &end);
    leave_c_locale(previous);
    bool overflowed = isinf(*out) && !strpbrk(buffer, "iI");
    return end == buffer + text.len && !overflowed && !strpbrk(buffer, "xX(");
}

static str format_real(arena *mem, type_kind kind, double value) {
    if (isnan(value)) return STR("NaN");
    if (isinf(value)) return value > 0 ? STR("Infinity") : STR("-Infinity");
    char text[40];
    locale_t previous = enter_c_locale();
    for (int digits = kind == TYPE_FLOAT ? 6 : 15; digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if (read_real(kind, text, NULL) == value) break;
    }
    leave_c_locale(previous);
    return str_format(mem, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static bool parse_integer(str text, int64_t most, int64_t *out) {
    return str_to_int64(text, out) && *out <= most && *out >= -most - 1;
}

bool scalar_parse(const data_type *type, str text, scalar *out) {
    *out = (scalar){.kind = type->kind, .interval = type->interval, .scale = type->scale};
    if (!text.ptr) return false;
    if (type->interval.first) return interval_literal_parse(type->interval, text, &out->integer);
    switch (type->kind) {
    case TYPE_BOOLEAN: return str_to_bool(text, &out->boolean);
    case TYPE_BYTE: return parse_integer(text, INT8_MAX, &out->integer);
    case TYPE_SHORT: return parse_integer(text, INT16_MAX, &out->integer);
    case TYPE_INTEGER: return parse_integer(text, INT32_MAX, &out->integer);
    case TYPE_LONG: return parse_integer(text, INT64_MAX, &out->integer);
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return parse_real(type->kind, text, &out->real);
    case TYPE_DECIMAL: return parse_exact_decimal(type, text, &out->decimal);
    case TYPE_STRING:
    case TYPE_BINARY: out->bytes = text; return true;
    case TYPE_DATE:
        return date_parse(text, &out->integer) && out->integer <= INT32_MAX &&
               out->integer >= INT32_MIN;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ: return timestamp_parse(text, &out->integer);
    default: return false;
    }
}

str scalar_format(arena *mem, const scalar *value) {
    if (value->is_null) return STR_NULL;
    if (value->interval.first) return interval_literal(mem, value->interval, value->integer);
    switch (value->kind) {
    case TYPE_BOOLEAN: return value->boolean ? STR("true") : STR("false");
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return format_real(mem, value->kind, value->real);
    case TYPE_DECIMAL: return format_decimal(mem, value->decimal, value->scale);
    case TYPE_STRING:
    case TYPE_BINARY: return str_copy(mem, value->bytes.ptr ? value->bytes : STR(""));
    case TYPE_DATE: return date_format(mem, value->integer);
    case TYPE_TIMESTAMP:
        return str_format(mem, "%sZ", timestamp_format(mem, value->integer, 'T', 6).ptr);
    case TYPE_TIMESTAMP_NTZ: return timestamp_format(mem, value->integer, ' ', 6);
    default: return str_format(mem, "%" PRId64, value->integer);
    }
}
