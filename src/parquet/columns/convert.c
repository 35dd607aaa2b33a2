#include "parquet/columns/convert.h"

#include "parquet/columns/layout.h"
#include "parquet/decode/values.h"

#include <math.h>

#define MICROS_PER_DAY INT64_C(86400000000)
enum { JULIAN_DAY_OF_1970 = 2440588, BATCH = 256 };

__extension__ typedef unsigned __int128 uint128;

size_t value_size(const data_type *type) {
    switch (type->kind) {
    case TYPE_VOID:
    case TYPE_STRUCT: return 0;
    case TYPE_BOOLEAN:
    case TYPE_BYTE: return sizeof(int8_t);
    case TYPE_SHORT: return sizeof(int16_t);
    case TYPE_INTEGER:
    case TYPE_FLOAT:
    case TYPE_DATE: return sizeof(int32_t);
    case TYPE_DECIMAL: return vector_decimal_width(type->precision);
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_VARIANT: return sizeof(vector_text);
    case TYPE_ARRAY:
    case TYPE_MAP: return sizeof(vector_span);
    default: return sizeof(int64_t);
    }
}

/* --- Planning --- */

static int128 power_of_ten(int exponent) {
    int128 power = 1;
    while (exponent-- > 0) power *= 10;
    return power;
}

static bool is_integer(const parquet_node *node) {
    return node->physical == PHYSICAL_INT32 || node->physical == PHYSICAL_INT64;
}

static bool is_bytes(const parquet_node *node) {
    return node->physical == PHYSICAL_BYTE_ARRAY || node->physical == PHYSICAL_FIXED_BYTES;
}

static bool is_plain_integer(const parquet_node *node) {
    return is_integer(node) &&
           (node->logical.kind == LOGICAL_NONE || node->logical.kind == LOGICAL_INTEGER);
}

static bool is_half(const parquet_node *node) {
    return node->logical.kind == LOGICAL_FLOAT16 && node->physical == PHYSICAL_FIXED_BYTES &&
           node->fixed_length == 2;
}

/* No Delta type holds these exactly, but release 1 converted such files to DOUBLE columns. */
static bool is_vast_decimal(const parquet_node *node) {
    return is_bytes(node) && node->logical.kind == LOGICAL_DECIMAL &&
           node->logical.precision > DECIMAL_MAX_PRECISION;
}

static bool plan_number(conversion *c) {
    const parquet_node *node = c->node;
    int scale = c->type->kind == TYPE_DECIMAL ? c->type->scale : 0;
    if (node->logical.kind == LOGICAL_DECIMAL) {
        if (node->logical.scale < 0 || node->logical.scale > DECIMAL_MAX_PRECISION) return false;
        scale -= node->logical.scale;
    }
    c->factor = power_of_ten(scale);
    c->divisor = power_of_ten(-scale);
    if (node->logical.kind == LOGICAL_DECIMAL) return is_integer(node) || is_bytes(node);
    /* Spark reads times that it has no type for as their numbers. */
    bool is_time = node->logical.kind == LOGICAL_TIME ||
                   (node->logical.kind == LOGICAL_TIMESTAMP && node->logical.unit == UNIT_NANOS);
    return is_plain_integer(node) || (is_integer(node) && is_time && c->type->kind != TYPE_DECIMAL);
}

static bool plan_timestamp(conversion *c, const parquet_calendar *calendar) {
    const logical_type *logical = &c->node->logical;
    if (c->node->physical == PHYSICAL_INT96) {
        if (calendar->hybrid_int96) c->calendar = calendar;
        return true;
    }
    if (logical->kind == LOGICAL_DATE) {
        if (calendar->hybrid) c->calendar = calendar;
        c->factor = MICROS_PER_DAY;
        return c->node->physical == PHYSICAL_INT32 && c->type->kind == TYPE_TIMESTAMP_NTZ;
    }
    if (calendar->hybrid && logical->is_utc) c->calendar = calendar;
    if (logical->unit == UNIT_MILLIS) c->factor = 1000;
    if (logical->unit == UNIT_NANOS) c->divisor = 1000;
    return logical->kind == LOGICAL_TIMESTAMP && c->node->physical == PHYSICAL_INT64;
}

static void settle_integer(conversion *c) {
    const parquet_node *node = c->node;
    bool is_decimal = c->type->kind == TYPE_DECIMAL;
    c->most =
        is_decimal ? power_of_ten(c->type->precision) - 1 : ((int128)1 << (8 * c->size - 1)) - 1;
    c->least = is_decimal ? -c->most : -c->most - 1;
    bool is_wide = node->physical == PHYSICAL_BYTE_ARRAY ||
                   (node->physical == PHYSICAL_FIXED_BYTES &&
                    (node->fixed_length > (int)sizeof(int64_t) || !node->fixed_length)) ||
                   (node->physical == PHYSICAL_INT64 && node->logical.is_unsigned);
    c->fits_64_bits = !is_wide && c->size <= sizeof(int64_t) && c->factor <= INT64_MAX &&
                      (c->divisor == 1 || node->logical.kind == LOGICAL_TIMESTAMP);
    bool digits_fit = !is_decimal || (node->logical.kind == LOGICAL_DECIMAL &&
                                      node->logical.precision <= c->type->precision);
    bool is_same = is_integer(node) && stored_size(node) == c->size && c->factor == 1 &&
                   c->divisor == 1 && !node->logical.is_unsigned && !c->calendar && digits_fit;
    c->kind = is_same ? CONVERT_NOTHING : CONVERT_INTEGER;
}

bool conversion_plan(const parquet_node *node, const data_type *type,
                     const parquet_calendar *calendar, conversion *out) {
    *out = (conversion){CONVERT_NOTHING, node, type, value_size(type), .factor = 1, .divisor = 1};
    logical_kind logical = node->logical.kind;
    switch (type->kind) {
    case TYPE_BOOLEAN: return node->physical == PHYSICAL_BOOLEAN;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        if (node->physical != (type->kind == TYPE_FLOAT ? PHYSICAL_FLOAT : PHYSICAL_DOUBLE))
            out->kind = CONVERT_REAL;
        return node->physical == PHYSICAL_FLOAT || node->physical == PHYSICAL_DOUBLE ||
               is_half(node) || is_plain_integer(node) ||
               (is_vast_decimal(node) && type->kind == TYPE_DOUBLE);
    case TYPE_STRING:
    case TYPE_BINARY:
        if (node->physical == PHYSICAL_FIXED_BYTES) out->kind = CONVERT_FIXED_TO_TEXT;
        return is_bytes(node) && logical != LOGICAL_DECIMAL && logical != LOGICAL_FLOAT16 &&
               logical != LOGICAL_INTERVAL &&
               (logical != LOGICAL_UUID || type->kind == TYPE_BINARY);
    case TYPE_DATE:
        if (node->physical != PHYSICAL_INT32 || (logical != LOGICAL_DATE && logical)) return false;
        if (calendar->hybrid) out->calendar = calendar;
        break;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        if (!plan_timestamp(out, calendar)) return false;
        break;
    case TYPE_BYTE:
    case TYPE_SHORT:
    case TYPE_INTEGER:
    case TYPE_LONG:
    case TYPE_DECIMAL:
        if (!plan_number(out)) return false;
        break;
    default: return false;
    }
    settle_integer(out);
    return true;
}

/* --- Integers --- */

static silt_status does_not_fit(const conversion *c, silt_error *err) {
    arena *mem = arena_new();
    error_format(err, "Restore the file, or write it again with the table's types.",
                 "it is stored as %s, and holds a value that %s cannot",
                 layout_describe(mem, (stored_value){c->node, true}).ptr,
                 type_name(mem, c->type).ptr);
    arena_free(mem);
    return SILT_CORRUPT;
}

/* The sum wraps as it did in Spark, which so stores times that are too late for the day's field. */
static int64_t int96_micros(const uint8_t *stored) {
    uint64_t days = (uint64_t)((int64_t)(int32_t)load32(stored + 8) - JULIAN_DAY_OF_1970);
    return (int64_t)(days * MICROS_PER_DAY + (uint64_t)((int64_t)load64(stored) / 1000));
}

static void load_narrow(const conversion *c, const uint8_t *stored, size_t count, int64_t *out) {
    size_t size = stored_size(c->node);
    int32_t small[BATCH];
    switch (c->node->physical) {
    case PHYSICAL_INT32:
        memcpy(small, stored, count * sizeof *small);
        if (c->calendar) calendar_rebase_days(small, count);
        int64_t mask = c->node->logical.is_unsigned ? (int64_t)UINT32_MAX : -1;
        for (size_t i = 0; i < count; i++) out[i] = small[i] & mask;
        break;
    case PHYSICAL_INT64: memcpy(out, stored, count * sizeof *out); break;
    case PHYSICAL_INT96:
        for (size_t i = 0; i < count; i++) out[i] = int96_micros(stored + i * size);
        break;
    default:
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)__builtin_bswap64(load64(stored + i * size)) >> (64 - 8 * size);
    }
}

static bool scale_narrow(const conversion *c, int64_t *numbers, size_t count) {
    int64_t factor = (int64_t)c->factor, least = (int64_t)c->least, most = (int64_t)c->most;
    bool fails = false;
    if (factor != 1)
        for (size_t i = 0; i < count; i++)
            fails |= __builtin_mul_overflow(numbers[i], factor, &numbers[i]);
    if (c->divisor != 1) /* nanoseconds, cut towards the past */
        for (size_t i = 0; i < count; i++) numbers[i] = numbers[i] / 1000 - (numbers[i] % 1000 < 0);
    if (most != INT64_MAX)
        for (size_t i = 0; i < count; i++)
            fails |= (uint64_t)numbers[i] - (uint64_t)least > (uint64_t)most - (uint64_t)least;
    return !fails;
}

static void store_narrow(const int64_t *numbers, size_t count, size_t size, void *out) {
    if (size == sizeof(int8_t))
        for (size_t i = 0; i < count; i++) ((int8_t *)out)[i] = (int8_t)numbers[i];
    if (size == sizeof(int16_t))
        for (size_t i = 0; i < count; i++) ((int16_t *)out)[i] = (int16_t)numbers[i];
    if (size == sizeof(int32_t))
        for (size_t i = 0; i < count; i++) ((int32_t *)out)[i] = (int32_t)numbers[i];
}

static silt_status convert_narrow(const conversion *c, const uint8_t *stored, size_t count,
                                  uint8_t *out, silt_error *err) {
    int64_t room[BATCH];
    for (size_t done = 0, n; done < count; done += n) {
        n = lesser(count - done, BATCH);
        void *to = out + done * c->size;
        int64_t *numbers = c->size == sizeof *numbers ? to : room;
        load_narrow(c, stored + done * stored_size(c->node), n, numbers);
        if (!scale_narrow(c, numbers, n)) return does_not_fit(c, err);
        if (c->calendar && c->node->physical != PHYSICAL_INT32)
            TRY(calendar_rebase_micros(c->calendar, numbers, n, NULL, err));
        store_narrow(numbers, n, c->size, to);
    }
    return SILT_OK;
}

static bool load_big_endian(const uint8_t *bytes, size_t size, int128 *out) {
    for (; size > sizeof *out; bytes++, size--) /* only the sign may be repeated up there */
        if (bytes[0] != (bytes[1] & 0x80 ? 0xFF : 0)) return false;
    uint8_t padded[sizeof *out] = {0};
    memcpy(padded, bytes, size);
    uint128 high = __builtin_bswap64(load64(padded)), low = __builtin_bswap64(load64(padded + 8));
    *out = size ? (int128)(high << 64 | low) >> (128 - 8 * size) : 0;
    return true;
}

static bool load_wide(const parquet_node *node, const uint8_t *stored, size_t size, int128 *out) {
    bool is_unsigned = node->logical.is_unsigned;
    if (node->physical == PHYSICAL_BYTE_ARRAY) {
        str bytes = vector_text_get((const vector_text *)stored);
        return load_big_endian((const uint8_t *)bytes.ptr, bytes.len, out);
    }
    if (node->physical == PHYSICAL_FIXED_BYTES) {
        if (size <= sizeof(uint64_t) || size > sizeof *out)
            return load_big_endian(stored, size, out);
        int128 high = (int64_t)__builtin_bswap64(load64(stored)) >> (128 - 8 * size);
        *out = (int128)((uint128)high << 64 | __builtin_bswap64(load64(stored + size - 8)));
    } else if (node->physical == PHYSICAL_INT32) {
        *out = is_unsigned ? (int128)load32(stored) : (int32_t)load32(stored);
    } else {
        *out = is_unsigned ? (int128)load64(stored) : (int64_t)load64(stored);
    }
    return true;
}

static bool convert_wide(const conversion *c, const uint8_t *stored, size_t count, uint8_t *out) {
    size_t size = stored_size(c->node);
    for (size_t i = 0; i < count; i++, out += c->size) {
        int128 number;
        if (!load_wide(c->node, stored + i * size, size, &number)) return false;
        if (c->divisor != 1) {
            if (number % c->divisor) return false;
            number /= c->divisor;
        }
        if (c->factor != 1 && __builtin_mul_overflow(number, c->factor, &number)) return false;
        if (number < c->least || number > c->most) return false;
        if (c->size == sizeof number) memcpy(out, &number, sizeof number);
        else memcpy(out, &number, c->size);
    }
    return true;
}

/* --- Floating point --- */

static double load_half(const uint8_t *stored) {
    int exponent = stored[1] >> 2 & 31, fraction = (stored[1] & 3) << 8 | stored[0];
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31) size = fraction ? NAN : INFINITY;
    return stored[1] & 0x80 ? -size : size;
}

static double load_vast_decimal(const parquet_node *node, const uint8_t *stored) {
    str bytes = node->physical == PHYSICAL_BYTE_ARRAY
                    ? vector_text_get((const vector_text *)stored)
                    : (str){(const char *)stored, stored_size(node)};
    long double number = bytes.len && bytes.ptr[0] & 0x80 ? -1 : 0;
    for (size_t i = 0; i < bytes.len; i++) number = number * 256 + (uint8_t)bytes.ptr[i];
    return (double)(number / powl(10, node->logical.scale));
}

static bool load_real(const parquet_node *node, const uint8_t *stored, double *out) {
    float single;
    int128 whole;
    switch (node->physical) {
    case PHYSICAL_FLOAT: memcpy(&single, stored, sizeof single), *out = single; return true;
    case PHYSICAL_DOUBLE: memcpy(out, stored, sizeof *out); return true;
    case PHYSICAL_BYTE_ARRAY:
    case PHYSICAL_FIXED_BYTES:
        *out = is_half(node) ? load_half(stored) : load_vast_decimal(node, stored);
        return true;
    case PHYSICAL_INT32:
        *out = node->logical.is_unsigned ? (double)load32(stored) : (int32_t)load32(stored);
        return true;
    default:
        whole = node->logical.is_unsigned ? (int128)load64(stored) : (int64_t)load64(stored);
        *out = (double)whole;
        return (int128)*out == whole;
    }
}

static bool convert_real(const conversion *c, const uint8_t *stored, size_t count, void *out) {
    size_t size = stored_size(c->node);
    for (size_t i = 0; i < count; i++) {
        double number;
        if (!load_real(c->node, stored + i * size, &number)) return false;
        if (c->type->kind == TYPE_DOUBLE) ((double *)out)[i] = number;
        else if ((float)number == number || isnan(number)) ((float *)out)[i] = (float)number;
        else return false;
    }
    return true;
}

silt_status convert_values(const conversion *how, const void *stored, size_t count, void *out,
                           silt_error *err) {
    size_t size = stored_size(how->node);
    switch (how->kind) {
    case CONVERT_INTEGER:
        if (how->fits_64_bits) return convert_narrow(how, stored, count, out, err);
        return convert_wide(how, stored, count, out) ? SILT_OK : does_not_fit(how, err);
    case CONVERT_REAL:
        return convert_real(how, stored, count, out) ? SILT_OK : does_not_fit(how, err);
    case CONVERT_FIXED_TO_TEXT:
        for (size_t i = 0; i < count; i++)
            text_set((vector_text *)out + i, (const uint8_t *)stored + i * size, (uint32_t)size);
        return how->type->kind == TYPE_STRING ? text_check(out, count, err) : SILT_OK;
    default:
        if (stored != out) memcpy(out, stored, count * size);
        return SILT_OK;
    }
}
