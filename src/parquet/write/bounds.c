#include "parquet/write/bounds.h"

#include "parquet/write/ranges.h"

/* A vector's 16-byte integers need not be aligned as C's are. */
typedef int128 loose_int128 __attribute__((aligned(8)));

#define GATHER(source_type, target)                                                                \
    do {                                                                                           \
        const source_type *source = vector->values;                                                \
        if (!rows && sizeof *source == sizeof *(target)) return source + from;                     \
        if (rows)                                                                                  \
            for (size_t i = 0; i < count; i++) (target)[i] = source[rows[i]];                      \
        else                                                                                       \
            for (size_t i = 0; i < count; i++) (target)[i] = source[from + i];                     \
        return (target);                                                                           \
    } while (0)

const void *stage_values(const data_type *type, const column_vector *vector, const uint32_t *rows,
                         size_t from, size_t count, staging *room) {
    uint32_t entries[VECTOR_ROWS];
    if (vector->dictionary) {
        for (size_t i = 0; rows && i < count; i++) entries[i] = vector->indexes[rows[i]];
        rows = rows ? entries : vector->indexes + from;
        vector = vector->dictionary;
    }
    if (type->kind == TYPE_BYTE) GATHER(int8_t, room->narrow); /* NOLINT(*signed-char*, cert-*) */
    if (type->kind == TYPE_SHORT ||
        (type->kind == TYPE_DECIMAL && vector_decimal_width(type->precision) == 2))
        GATHER(int16_t, room->narrow);
    switch (staged_kind_of(type)) {
    case STAGED_BOOLEAN: GATHER(uint8_t, room->booleans);
    case STAGED_INT32:
    case STAGED_FLOAT: GATHER(int32_t, room->narrow);
    case STAGED_INT64:
    case STAGED_DOUBLE: GATHER(int64_t, room->wide);
    case STAGED_INT128:
        for (size_t i = 0; i < count; i++)
            room->widest[i] = ((const loose_int128 *)vector->values)[rows ? rows[i] : from + i];
        return room->widest;
    default: GATHER(vector_text, room->texts);
    }
}

static void add_numbers(value_bounds *bounds, int128 low, int128 high) {
    if (!bounds->has_values || low < bounds->low.number) bounds->low.number = low;
    if (!bounds->has_values || high > bounds->high.number) bounds->high.number = high;
    bounds->has_values = true;
}

static str text_of(const bound *b) {
    return (str){b->text, b->length};
}

static void keep_text(bound *b, str text) {
    b->length = text.len < STATS_TEXT_BYTES ? text.len : STATS_TEXT_BYTES;
    if (b->length) memcpy(b->text, text.ptr, b->length);
}

static void add_texts(value_bounds *bounds, str low, str high) {
    if (!bounds->has_values || str_compare(low, text_of(&bounds->low)) < 0)
        keep_text(&bounds->low, low);
    if (!bounds->has_values || str_compare(high, text_of(&bounds->high)) > 0)
        keep_text(&bounds->high, high);
    bounds->has_values = true;
}

/* The first twelve bytes, padded with zeros, as a number that is ordered as they are. */
static inline int128 text_start(const vector_text *text) {
    const char *bytes = vector_text_get(text).ptr;
    uint64_t first;
    uint32_t rest;
    memcpy(&first, bytes, sizeof first);
    memcpy(&rest, bytes + sizeof first, sizeof rest);
    return (int128)__builtin_bswap64(first) << 32 | __builtin_bswap32(rest);
}

static void add_text_values(value_bounds *bounds, const vector_text *texts, size_t count) {
    str low = vector_text_get(texts), high = low;
    int128 low_start = text_start(texts), high_start = low_start;
    for (size_t i = 1; i < count; i++) {
        int128 start = text_start(&texts[i]);
        if (start > low_start && start < high_start) continue;
        str text = vector_text_get(&texts[i]);
        if (start < low_start || (start == low_start && str_compare(text, low) < 0)) {
            low = text;
            low_start = start;
        } else if (start > high_start || (start == high_start && str_compare(text, high) > 0)) {
            high = text;
            high_start = start;
        }
    }
    add_texts(bounds, low, high);
}

/* Turns a float's bits into its place in the order, and back. */
static int64_t float_order(int64_t bits, staged_kind kind) {
    return bits < 0 ? bits ^ (kind == STAGED_FLOAT ? INT32_MAX : INT64_MAX) : bits;
}

static void add_floats(value_bounds *bounds, staged_kind kind, const void *values, size_t count) {
    bool is_float = kind == STAGED_FLOAT;
    int64_t infinity = is_float ? 0x7F800000 : INT64_C(0x7FF0000000000000);
    value_range range = is_float ? range_kernels_best()->narrow(values, count, INT32_MAX)
                                 : range_kernels_best()->wide(values, count, INT64_MAX);
    if (range.low >= ~infinity && range.high <= infinity) {
        add_numbers(bounds, range.low, range.high);
        return;
    }
    bounds->has_nan = true;
    for (size_t i = 0; i < count; i++) {
        int64_t place = float_order(
            is_float ? ((const int32_t *)values)[i] : ((const int64_t *)values)[i], kind);
        if (place >= ~infinity && place <= infinity) add_numbers(bounds, place, place);
    }
}

void bounds_add(value_bounds *bounds, staged_kind kind, const void *values, size_t count) {
    if (count == 0) return;
    value_range range;
    switch (kind) {
    case STAGED_BOOLEAN:
        range = (value_range){!memchr(values, 0, count), memchr(values, 1, count) != NULL};
        break;
    case STAGED_INT32: range = range_kernels_best()->narrow(values, count, 0); break;
    case STAGED_INT64: range = range_kernels_best()->wide(values, count, 0); break;
    case STAGED_INT128:
        for (const int128 *value = values; count--; value++) add_numbers(bounds, *value, *value);
        return;
    case STAGED_TEXT: add_text_values(bounds, values, count); return;
    default: add_floats(bounds, kind, values, count); return;
    }
    add_numbers(bounds, range.low, range.high);
}

size_t bounds_add_vector(value_bounds *bounds, const data_type *type, const column_vector *vector,
                         staging *room) {
    uint32_t rows[VECTOR_ROWS];
    size_t present = 0;
    for (size_t row = 0; row < vector->count;) {
        size_t count = 0;
        for (; row < vector->count && count < VECTOR_ROWS; row++) {
            rows[count] = (uint32_t)row;
            count += vector_has_value(vector, row);
        }
        present += count;
        if (count == 0) continue;
        bounds_add(bounds, staged_kind_of(type), stage_values(type, vector, rows, 0, count, room),
                   count);
    }
    return vector->count - present;
}

void bounds_merge(value_bounds *bounds, staged_kind kind, const value_bounds *other) {
    bounds->has_nan |= other->has_nan;
    if (!other->has_values) return;
    if (kind == STAGED_TEXT) add_texts(bounds, text_of(&other->low), text_of(&other->high));
    else add_numbers(bounds, other->low.number, other->high.number);
}

static scalar scalar_of(const bound *b, const data_type *type) {
    scalar value = {.kind = type->kind, .scale = type->scale};
    if (type->kind == TYPE_STRING) {
        value.bytes = text_of(b);
    } else if (type->kind == TYPE_BOOLEAN) {
        value.boolean = b->number != 0;
    } else if (type->kind == TYPE_DECIMAL) {
        value.decimal = b->number;
    } else if (type->kind == TYPE_FLOAT) {
        int32_t bits = (int32_t)float_order((int64_t)b->number, STAGED_FLOAT);
        float real;
        memcpy(&real, &bits, sizeof real);
        value.real = real;
    } else if (type->kind == TYPE_DOUBLE) {
        int64_t bits = float_order((int64_t)b->number, STAGED_DOUBLE);
        memcpy(&value.real, &bits, sizeof bits);
    } else {
        value.integer = (int64_t)b->number;
    }
    return value;
}

column_stats bounds_stats(const value_bounds *bounds, const data_type *type, int64_t null_count) {
    column_stats stats = {
        .null_count = null_count, .has_null_count = true, .has_no_nan = !bounds->has_nan};
    if (!bounds->has_values || !stats_json_has_bounds(type)) return stats;
    stats.min = scalar_of(&bounds->low, type);
    stats.max = scalar_of(&bounds->high, type);
    stats.has_min = stats.has_max = true;
    return stats;
}

/* Cut text is below the value. Raising its last byte puts it above, and keeps it UTF-8. */
static stored_bound store_text(str text, bool is_utf8, bool is_high, char *out, size_t room) {
    memcpy(out, text.ptr, text.len < room ? text.len : room);
    if (text.len < room) return (stored_bound){{out, text.len}, true};
    size_t length = is_utf8 ? str_clip(text, room - 1).len : room - 1;
    if (!is_high) return (stored_bound){{out, length}, false};
    while (length > 0) {
        uint8_t last = (uint8_t)out[length - 1];
        if (is_utf8 ? last != 0x7F && last < 0xBF : last < 0xFF) {
            out[length - 1] = (char)(last + 1);
            return (stored_bound){{out, length}, false};
        }
        length = is_utf8 ? str_clip(text, length - 1).len : length - 1;
    }
    return (stored_bound){STR_NULL, false};
}

static size_t stored_width(const layout_leaf *leaf) {
    return leaf->staged == STAGED_INT128 ? (size_t)leaf->node->fixed_length
                                         : staged_width(leaf->staged);
}

stored_bound bound_store(const layout_leaf *leaf, const value_bounds *bounds, bool is_high,
                         char *out, size_t room) {
    /* Readers that predate the count of NaNs would take bounds for the whole truth. */
    if (!bounds->has_values || bounds->has_nan) return (stored_bound){STR_NULL, false};
    const bound *b = is_high ? &bounds->high : &bounds->low;
    if (leaf->staged == STAGED_TEXT)
        return store_text(text_of(b), leaf->type->kind == TYPE_STRING, is_high, out, room);
    int64_t number = (int64_t)b->number;
    if (leaf->staged == STAGED_FLOAT || leaf->staged == STAGED_DOUBLE) {
        if (number == 0 || number == -1) number = is_high ? 0 : -1; /* the format's rule for zero */
        number = float_order(number, leaf->staged);
    }
    if (leaf->staged == STAGED_INT128) store_fixed(b->number, stored_width(leaf), (uint8_t *)out);
    else memcpy(out, &number, sizeof number);
    return (stored_bound){{out, stored_width(leaf)}, true};
}

bool bounds_load(const layout_leaf *leaf, str low, str high, value_bounds *out) {
    bounds_clear(out);
    if (!low.ptr || !high.ptr) return false;
    if (leaf->staged == STAGED_TEXT) {
        add_texts(out, low, high);
        return true;
    }
    const str both[] = {low, high};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        if (both[i].len != stored_width(leaf)) return false;
        int128 value = 0;
        if (leaf->staged == STAGED_INT128) {
            value = (signed char)both[i].ptr[0]; /* NOLINT(*signed-char*, cert-*) */
            for (size_t at = 1; at < both[i].len; at++)
                value = value * 256 + (uint8_t)both[i].ptr[at];
        } else {
            memcpy(&value, both[i].ptr, both[i].len);
        }
        bounds_add(out, leaf->staged, &value, 1);
    }
    return !out->has_nan;
}
