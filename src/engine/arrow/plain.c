#include "engine/arrow/plain.h"

#include "base/platform.h"

#include <stdlib.h>
#include <string.h>

static bool has_runs(const struct ArrowSchema *type) {
    return strcmp(type->format, "+r") == 0;
}

static void mark_type_released(struct ArrowSchema *type) {
    type->release = NULL;
}

struct ArrowSchema *arrow_plain_type(arena *mem, const struct ArrowSchema *type) {
    struct ArrowSchema *plain = NEW(mem, struct ArrowSchema);
    *plain = *type;
    while (plain->dictionary || has_runs(plain))
        *plain = plain->dictionary ? *plain->dictionary : *plain->children[1];
    plain->name = type->name;
    plain->release = mark_type_released;
    struct ArrowSchema **children = NEW_ARRAY(mem, struct ArrowSchema *, (size_t)plain->n_children);
    for (int64_t i = 0; i < plain->n_children; i++)
        children[i] = arrow_plain_type(mem, plain->children[i]);
    plain->children = children;
    return plain;
}

/* Some rows of an array: a range, or with `picks` those listed, where NONE stands for a null. */
typedef struct {
    const struct ArrowSchema *type;
    const struct ArrowArray *array;
    int64_t first, count;
    const int64_t *picks;
} rows;
enum { NONE = -1 };

static silt_status make_plain(arena *mem, const rows *in, struct ArrowArray *out, silt_error *err);

/* --- Buffers --- */

static bool get_bit(const void *bits, int64_t at) {
    return ((const uint8_t *)bits)[at / 8] >> (at % 8) & 1;
}

static void set_bit(uint8_t *bits, int64_t at) {
    bits[at / 8] |= (uint8_t)(1 << (at % 8));
}

static int64_t get_integer(const void *buffer, char format, int64_t at) {
    switch (format) {
    case 'c': return ((const int8_t *)buffer)[at];
    case 'C': return ((const uint8_t *)buffer)[at];
    case 's': return ((const int16_t *)buffer)[at];
    case 'S': return ((const uint16_t *)buffer)[at];
    case 'i': return ((const int32_t *)buffer)[at];
    case 'I': return ((const uint32_t *)buffer)[at];
    default: return ((const int64_t *)buffer)[at];
    }
}

static void set_offset(void *buffer, char format, int64_t at, int64_t value) {
    if (format == 'i') ((int32_t *)buffer)[at] = (int32_t)value;
    else ((int64_t *)buffer)[at] = value;
}

/* The integer format of a string's or list's offsets. A capital letter ends a large type's name. */
static char offset_format(const struct ArrowSchema *type) {
    return strchr("UZL", type->format[strlen(type->format) - 1]) ? 'l' : 'i';
}

/* The bytes in one value of a type that has neither bits, offsets nor children. */
static size_t value_width(const char *format) {
    if (*format == 'w') return strtoul(format + 2, NULL, 10);
    if (*format == 'd') {
        const char *last = strrchr(format, ','); /* d:precision,scale[,bits] */
        return last == strchr(format, ',') ? 16 : strtoul(last + 1, NULL, 10) / 8;
    }
    if (*format == 'v' || strcmp(format, "tin") == 0) return 16;
    if (*format == 't') return strstr("tdD tts ttm tiM", format) ? 4 : 8;
    return strchr("cC", *format) ? 1 : strchr("sSe", *format) ? 2 : strchr("iIf", *format) ? 4 : 8;
}

static bool has_validity(const struct ArrowSchema *type) {
    return *type->format != 'n' && !has_runs(type) && strncmp(type->format, "+u", 2) != 0;
}

/* Where row `i` is in the array's buffers; NONE if it is null. */
static int64_t slot(const rows *in, int64_t i) {
    int64_t at = in->picks ? in->picks[i] : in->first + i;
    if (at == NONE) return NONE;
    at += in->array->offset;
    bool marks_nulls =
        in->array->null_count != 0 && has_validity(in->type) && in->array->buffers[0];
    return marks_nulls && !get_bit(in->array->buffers[0], at) ? NONE : at;
}

static int64_t *new_integers(arena *mem, int64_t count) {
    return NEW_ARRAY(mem, int64_t, (size_t)count + 1);
}

static uint8_t *new_bits(arena *mem, int64_t count) {
    return arena_alloc(mem, (size_t)count / 8 + 1);
}

static void copy_validity(arena *mem, const rows *in, struct ArrowArray *out) {
    uint8_t *valid = new_bits(mem, in->count);
    for (int64_t i = 0; i < in->count; i++) {
        if (slot(in, i) == NONE) out->null_count++;
        else set_bit(valid, i);
    }
    out->buffers[0] = valid;
}

static const void *copy_bits(arena *mem, const rows *in) {
    uint8_t *bits = new_bits(mem, in->count);
    for (int64_t i = 0; i < in->count; i++)
        if (slot(in, i) != NONE && get_bit(in->array->buffers[1], slot(in, i))) set_bit(bits, i);
    return bits;
}

static const void *copy_values(arena *mem, const rows *in, const char *from, size_t width) {
    char *values = arena_array(mem, (size_t)in->count + 1, width);
    for (int64_t i = 0; i < in->count; i++) {
        int64_t at = slot(in, i);
        if (at != NONE) memcpy(values + (size_t)i * width, from + (size_t)at * width, width);
    }
    return values;
}

/* --- Strings and lists: each row is a stretch of bytes or of items --- */

typedef struct {
    int64_t start, length;
} stretch;

static stretch stretch_of(const rows *in, int64_t i) {
    const char *format = in->type->format;
    const void *const *buffers = in->array->buffers;
    int64_t at = slot(in, i);
    if (strncmp(format, "+w", 2) == 0) {
        int64_t size = strtoll(format + 3, NULL, 10);
        return (stretch){at == NONE ? NONE : at * size, size};
    }
    if (at == NONE) return (stretch){0, 0};
    char integers = offset_format(in->type);
    int64_t start = get_integer(buffers[1], integers, at);
    if (strncmp(format, "+v", 2) == 0)
        return (stretch){start, get_integer(buffers[2], integers, at)};
    return (stretch){start, get_integer(buffers[1], integers, at + 1) - start};
}

static silt_status too_large(silt_error *err) {
    return error_set(err, SILT_LIMIT, "Decode its dictionaries, and pass it in smaller batches.",
                     "its values are too large once decoded");
}

/* Lays the stretches end to end. `*total` is their length together. */
static silt_status pack_offsets(arena *mem, const rows *in, struct ArrowArray *out, int64_t *total,
                                silt_error *err) {
    char integers = offset_format(in->type);
    int64_t *offsets = new_integers(mem, in->count), *sizes = new_integers(mem, in->count);
    *total = 0;
    for (int64_t i = 0; i < in->count; i++) {
        int64_t length = stretch_of(in, i).length;
        *total += length;
        if (*total > INT32_MAX) return too_large(err);
        set_offset(offsets, integers, i + 1, *total);
        set_offset(sizes, integers, i, length);
    }
    if (out->n_buffers > 1) out->buffers[1] = offsets;
    if (out->n_buffers > 2) out->buffers[2] = sizes;
    return SILT_OK;
}

static silt_status copy_strings(arena *mem, const rows *in, struct ArrowArray *out,
                                silt_error *err) {
    int64_t total;
    TRY(pack_offsets(mem, in, out, &total, err));
    char *bytes = arena_try_alloc(mem, (size_t)total + 1);
    if (!bytes) return too_large(err);
    out->buffers[2] = bytes;
    for (int64_t i = 0; i < in->count; i++) {
        stretch s = stretch_of(in, i);
        if (s.length)
            bytes = platform_append(bytes, (const char *)in->array->buffers[2] + s.start,
                                    (size_t)s.length);
    }
    return SILT_OK;
}

/* Whether the rows' items already lie end to end, from `*first` on. */
static bool is_one_stretch(const rows *in, int64_t *first) {
    int64_t end = NONE;
    for (int64_t i = 0; i < in->count; i++) {
        stretch s = stretch_of(in, i);
        if (s.length == 0) continue;
        if (s.start == NONE || (end != NONE && s.start != end)) return false;
        if (end == NONE) *first = s.start;
        end = s.start + s.length;
    }
    return true;
}

static silt_status copy_lists(arena *mem, const rows *in, struct ArrowArray *out, silt_error *err) {
    rows items = {.type = in->type->children[0], .array = in->array->children[0]};
    TRY(pack_offsets(mem, in, out, &items.count, err));
    if (!is_one_stretch(in, &items.first)) {
        int64_t *picks = arena_try_alloc(mem, (size_t)items.count * sizeof *picks);
        if (!picks) return too_large(err);
        items.picks = picks;
        for (int64_t i = 0; i < in->count; i++) {
            stretch s = stretch_of(in, i);
            for (int64_t j = 0; j < s.length; j++) *picks++ = s.start == NONE ? NONE : s.start + j;
        }
    }
    return make_plain(mem, &items, out->children[0], err);
}

/* --- Structs and unions: row i of each child belongs to row i --- */

static silt_status copy_members(arena *mem, const rows *in, struct ArrowArray *out,
                                silt_error *err) {
    rows member = {.first = in->first + in->array->offset, .count = in->count};
    if (in->picks) {
        int64_t *picks = new_integers(mem, in->count);
        for (int64_t i = 0; i < in->count; i++) picks[i] = slot(in, i);
        member.picks = picks;
    }
    if (!has_validity(in->type)) {
        int64_t tags = out->n_buffers - 1;
        out->buffers[tags] = copy_values(mem, in, in->array->buffers[tags], 1);
    }
    for (int64_t i = 0; i < out->n_children; i++) {
        member.type = in->type->children[i];
        member.array = in->array->children[i];
        TRY(make_plain(mem, &member, out->children[i], err));
    }
    return SILT_OK;
}

/* --- Dictionaries and runs: each row stands for a row of another array --- */

static int64_t find_run(const rows *in, int64_t at) {
    const struct ArrowArray *ends = in->array->children[0];
    int64_t low = 0, high = ends->length;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (get_integer(ends->buffers[1], *in->type->children[0]->format, ends->offset + middle) >
            at)
            high = middle;
        else low = middle + 1;
    }
    return low;
}

static silt_status decode(arena *mem, const rows *in, struct ArrowArray *out, silt_error *err) {
    bool runs = !in->type->dictionary;
    int64_t *picks = new_integers(mem, in->count);
    const rows values = {.type = runs ? in->type->children[1] : in->type->dictionary,
                         .array = runs ? in->array->children[1] : in->array->dictionary,
                         .count = in->count,
                         .picks = picks};
    for (int64_t i = 0; i < in->count; i++) {
        int64_t at = picks[i] = slot(in, i);
        if (at == NONE) continue;
        picks[i] =
            runs ? find_run(in, at) : get_integer(in->array->buffers[1], *in->type->format, at);
        if (picks[i] < 0 || picks[i] >= values.array->length)
            return error_set(err, SILT_INVALID, NULL,
                             "a row points outside its dictionary or runs");
    }
    return make_plain(mem, &values, out, err);
}

/* --- Any array --- */

static void mark_released(struct ArrowArray *array) {
    array->release = NULL;
}

/* Gives `out` lists of buffers and children of its own, to be filled. */
static void detach(arena *mem, struct ArrowArray *out) {
    const void **buffers = NEW_ARRAY(mem, const void *, (size_t)out->n_buffers);
    for (int64_t i = 0; i < out->n_buffers; i++) buffers[i] = out->buffers[i];
    out->buffers = buffers;
    out->children = NEW_ARRAY(mem, struct ArrowArray *, (size_t)out->n_children);
    for (int64_t i = 0; i < out->n_children; i++) out->children[i] = NEW(mem, struct ArrowArray);
    out->offset = out->null_count = 0;
}

static silt_status make_plain(arena *mem, const rows *in, struct ArrowArray *out, silt_error *err) {
    if (in->type->dictionary || has_runs(in->type)) return decode(mem, in, out, err);
    const char *format = in->type->format;
    *out = *in->array;
    out->release = mark_released;
    out->offset += in->first;
    out->length = in->count;
    if (*format == 'n' || (*format != '+' && !in->picks)) return SILT_OK;

    detach(mem, out);
    if (has_validity(in->type)) copy_validity(mem, in, out);
    if (*format == '+')
        return (strchr("su", format[1]) ? copy_members : copy_lists)(mem, in, out, err);
    if (strchr("uUzZ", *format)) return copy_strings(mem, in, out, err);
    out->buffers[1] = *format == 'b'
                          ? copy_bits(mem, in)
                          : copy_values(mem, in, in->array->buffers[1], value_width(format));
    return SILT_OK;
}

silt_status arrow_plain_rows(arena *mem, const struct ArrowSchema *type,
                             const struct ArrowArray *array, int64_t first, int64_t count,
                             struct ArrowArray *out, silt_error *err) {
    return make_plain(mem, &(rows){type, array, first, count, NULL}, out, err);
}
