#include "scan/cast.h"

#include "base/clock.h"

#include <math.h>

/* No time zone is as far from UTC, even before there were zones. */
#define ZONE_MARGIN MICROS_PER_DAY

static bool is_exact_number(type_kind kind) {
    return (kind >= TYPE_BYTE && kind <= TYPE_LONG) || kind == TYPE_DECIMAL;
}

static bool is_time(type_kind kind) {
    return kind == TYPE_DATE || kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMP_NTZ;
}

static int128 power_of_ten(int exponent) {
    int128 power = 1;
    while (exponent-- > 0) power *= 10;
    return power;
}

static int128 divide_down(int128 value, int128 by) {
    return value / by - (value % by < 0);
}

static int128 divide_up(int128 value, int128 by) {
    return value / by + (value % by > 0);
}

static bool to_scalar(const data_type *type, int128 value, scalar *out) {
    *out = (scalar){.kind = type->kind, .scale = type->kind == TYPE_DECIMAL ? type->scale : 0};
    if (type->kind == TYPE_DECIMAL) out->decimal = value;
    else out->integer = (int64_t)value;
    return type->kind == TYPE_DECIMAL || out->integer == value;
}

static bool between(const data_type *type, int128 low, int128 high, bool keeps_apart,
                    cast_origin *out) {
    out->is_exact = keeps_apart && low == high;
    return to_scalar(type, low, &out->low) && to_scalar(type, high, &out->high);
}

static bool undo_exact(const data_type *type, const scalar *constant, cast_origin *out) {
    int128 value = constant->kind == TYPE_DECIMAL ? constant->decimal : constant->integer;
    int gained = (constant->kind == TYPE_DECIMAL ? constant->scale : 0) -
                 (type->kind == TYPE_DECIMAL ? type->scale : 0);
    int128 factor = power_of_ten(gained < 0 ? -gained : gained), low, high;
    if (gained >= 0)
        return between(type, divide_up(value, factor), divide_down(value, factor), true, out);
    return !__builtin_mul_overflow(value - 1, factor, &low) &&
           !__builtin_mul_overflow(value + 1, factor, &high) &&
           between(type, low, high, false, out);
}

static bool undo_to_float(const data_type *type, const scalar *constant, cast_origin *out) {
    double value = constant->real;
    if (type->kind == TYPE_DECIMAL) value *= (double)power_of_ten(type->scale);
    if (!(fabs(value) < 1e37)) return false;
    double error = fabs(value) * (constant->kind == TYPE_FLOAT ? 0x1p-20 : 0x1p-48);
    return between(type, (int128)ceil(value - error), (int128)floor(value + error), false, out);
}

static bool undo_time(const data_type *type, const scalar *constant, cast_origin *out) {
    bool from_date = type->kind == TYPE_DATE, to_date = constant->kind == TYPE_DATE;
    int128 low = (int128)constant->integer * (to_date ? MICROS_PER_DAY : 1);
    int128 high = low + (to_date ? MICROS_PER_DAY - 1 : 0);
    if (type->kind == TYPE_TIMESTAMP || constant->kind == TYPE_TIMESTAMP) {
        low -= ZONE_MARGIN;
        high += ZONE_MARGIN;
    }
    if (low <= -INT64_MAX || high >= INT64_MAX) return false; /* infinity stays what it is */
    if (!from_date) return between(type, low, high, false, out);
    return between(type, divide_up(low, MICROS_PER_DAY), divide_down(high, MICROS_PER_DAY),
                   constant->kind == TYPE_TIMESTAMP_NTZ, out);
}

bool cast_undo(const data_type *type, const scalar *constant, cast_origin *out) {
    bool to_float = constant->kind == TYPE_FLOAT || constant->kind == TYPE_DOUBLE;
    if (is_exact_number(type->kind) && is_exact_number(constant->kind))
        return undo_exact(type, constant, out);
    if (is_exact_number(type->kind) && to_float) return undo_to_float(type, constant, out);
    if (is_time(type->kind) && is_time(constant->kind) && type->kind != constant->kind)
        return undo_time(type, constant, out);
    if (type->kind != TYPE_FLOAT || constant->kind != TYPE_DOUBLE) return false;
    scalar same = {TYPE_FLOAT, .real = constant->real};
    *out = (cast_origin){same, same, false};
    return true;
}
