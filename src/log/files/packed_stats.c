#include "log/files/packed_stats.h"

#include <assert.h>

/* The text is the keys of a slot, its value, the keys of the next slot and so on, then `ending`. */
typedef struct {
    str keys;
    str sample; /* the value in the first text that had this shape */
} stats_slot;

struct stats_shape {
    const stats_slot *slots;
    size_t slot_count;
    str ending;
    size_t sample_bytes; /* of that whole text */
};

/* A packed value starts with a byte that says how to read it:
 *   AS_SAMPLE          nothing follows
 *   up to MOST_DIGITS  that many characters of DIGITS, two to a byte
 *   from FIRST_TEXT    a byte for how much of the sample it starts with, then the rest as it is */
enum { AS_SAMPLE = 0, MOST_DIGITS = 63, FIRST_TEXT = 64, MOST_TEXT = UINT8_MAX - FIRST_TEXT };
enum { MOST_SHAPES = 1024 };

/* Enough for numbers, dates and timestamps in UTC. */
static const char DIGITS[] = "0123456789-.:TZ\"";
enum { IS_DIGIT = 16 };
static const uint8_t digit_codes[UINT8_MAX + 1] = {
    ['0'] = 16, ['1'] = 17, ['2'] = 18, ['3'] = 19, ['4'] = 20, ['5'] = 21, ['6'] = 22, ['7'] = 23,
    ['8'] = 24, ['9'] = 25, ['-'] = 26, ['.'] = 27, [':'] = 28, ['T'] = 29, ['Z'] = 30, ['"'] = 31};

static size_t value_length(str text) {
    size_t at = 0;
    if (text.len > 0 && text.ptr[0] == '"') {
        for (at = 1; at < text.len && text.ptr[at] != '"'; at++)
            if (text.ptr[at] == '\\') at++;
        return at < text.len ? at + 1 : text.len;
    }
    while (at < text.len && text.ptr[at] != ',' && text.ptr[at] != '}') at++;
    return at;
}

/* Up to where the next value starts; all of `text` if none does. */
static size_t keys_length(str text) {
    for (size_t at = 2; at < text.len; at++)
        if (text.ptr[at - 2] == '"' && text.ptr[at - 1] == ':' && text.ptr[at] != '{') return at;
    return text.len;
}

static bool ends_value(char c) {
    return c == ',' || c == '}';
}

/* The pieces are so short that calling memcmp would cost more than comparing them. */
static inline bool starts_with(str text, str start) {
    if (text.len < start.len) return false;
    uint64_t a, b;
    if (start.len < sizeof a) {
        for (size_t i = 0; i < start.len; i++)
            if (text.ptr[i] != start.ptr[i]) return false;
        return true;
    }
    for (size_t at = 0, last = start.len - sizeof a;; at += sizeof a) {
        if (at > last) at = last;
        memcpy(&a, text.ptr + at, sizeof a);
        memcpy(&b, start.ptr + at, sizeof b);
        if (a != b || at == last) return a == b;
    }
}

/* Gives the number of characters, or 0 if the value has others. A brace ends `text`. */
static size_t pack_digits(const char *text, uint8_t *out) {
    size_t count = 0;
    for (;; count += 2) {
        unsigned low = digit_codes[(uint8_t)text[count]];
        if (!low) break;
        unsigned high = digit_codes[(uint8_t)text[count + 1]];
        out[count / 2] = (uint8_t)(low - IS_DIGIT + (high << 4));
        if (high) continue;
        count++;
        break;
    }
    if (count > MOST_DIGITS || !ends_value(text[count])) return 0;
    return text[0] != '"' || (count > 1 && text[count - 1] == '"') ? count : 0;
}

/* Moves `stats` past a value. Gives the end of what it wrote, or NULL if the value is too long. */
static uint8_t *pack_value(str sample, str *stats, uint8_t *out) {
    assert(stats->ptr);
    if (stats->len > sample.len && ends_value(stats->ptr[sample.len]) &&
        starts_with(*stats, sample)) {
        *stats = str_skip(*stats, sample.len);
        *out = AS_SAMPLE;
        return out + 1;
    }
    size_t length = pack_digits(stats->ptr, out + 1);
    if (length > 0) {
        *stats = str_skip(*stats, length);
        *out = (uint8_t)length;
        return out + 1 + (length + 1) / 2;
    }
    length = value_length(*stats);
    size_t shared = 0, most = length < sample.len ? length : sample.len;
    while (shared < most && shared < UINT8_MAX && stats->ptr[shared] == sample.ptr[shared])
        shared++;
    if (length - shared > MOST_TEXT) return NULL;
    out[0] = (uint8_t)(FIRST_TEXT + length - shared);
    out[1] = (uint8_t)shared;
    memcpy(out + 2, stats->ptr + shared, length - shared);
    *stats = str_skip(*stats, length);
    return out + 2 + length - shared;
}

/* Each value follows two bytes of keys or more, which leaves room for what goes before it. */
static bool pack_as(const stats_shape *shape, str stats, char *values, size_t *length) {
    uint8_t *out = (uint8_t *)values;
    for (const stats_slot *slot = shape->slots; slot < shape->slots + shape->slot_count; slot++) {
        if (stats.len == slot->keys.len || !starts_with(stats, slot->keys)) return false;
        stats = (str){stats.ptr + slot->keys.len, stats.len - slot->keys.len};
        out = pack_value(slot->sample, &stats, out);
        if (!out) return false;
    }
    *length = (size_t)(out - (uint8_t *)values);
    return stats.len == shape->ending.len && starts_with(stats, shape->ending);
}

/* False at the ending, which is then all that is left of `stats`. */
static bool take_slot(str *stats, stats_slot *out) {
    size_t keys = keys_length(*stats);
    if (keys == stats->len) return false;
    size_t end = keys + value_length(str_skip(*stats, keys));
    *out = (stats_slot){str_slice(*stats, 0, keys), str_slice(*stats, keys, end)};
    *stats = str_skip(*stats, end);
    return true;
}

static stats_shape *shape_new(arena *mem, str stats, size_t slot_count) {
    stats_shape *shape = NEW(mem, stats_shape);
    stats_slot *slots = NEW_ARRAY(mem, stats_slot, slot_count);
    *shape = (stats_shape){slots, slot_count, str_copy(mem, stats), stats.len};
    for (size_t i = 0; i < slot_count; i++) take_slot(&shape->ending, &slots[i]);
    return shape;
}

static const stats_shape *shape_of(stats_packer *packer, str stats) {
    arena *mem = packer->shapes.mem;
    strbuf *key = &packer->key;
    key->mem = mem;
    key->len = 0;
    size_t slot_count = 0;
    str rest = stats;
    for (stats_slot slot; take_slot(&rest, &slot); slot_count++) strbuf_add(key, slot.keys);
    strbuf_add(key, rest);
    stats_shape *shape = map_get(&packer->shapes, strbuf_str(key));
    if (shape || packer->shapes.count == MOST_SHAPES) return shape;
    shape = shape_new(mem, stats, slot_count);
    map_put(&packer->shapes, str_copy(mem, strbuf_str(key)), shape);
    return shape;
}

const stats_shape *stats_pack(stats_packer *packer, str stats, char *values, size_t *length) {
    if (stats.len == 0 || stats.ptr[stats.len - 1] != '}') return NULL;
    if (packer->last && pack_as(packer->last, stats, values, length)) return packer->last;
    const stats_shape *shape = shape_of(packer, stats);
    if (!shape || !pack_as(shape, stats, values, length)) return NULL;
    packer->last = shape;
    return shape;
}

static char *put(char *out, str piece) {
    if (piece.ptr) memcpy(out, piece.ptr, piece.len);
    return out + piece.len;
}

/* May write one byte past the end that it gives. */
static char *unpack_value(str sample, const uint8_t **values, char *out) {
    const uint8_t *in = *values;
    size_t how = *in++;
    if (how == AS_SAMPLE) {
        out = put(out, sample);
    } else if (how <= MOST_DIGITS) {
        for (size_t i = 0; i < how; i += 2, in++) {
            out[i] = DIGITS[*in & 15];
            out[i + 1] = DIGITS[*in >> 4];
        }
        out += how;
    } else {
        out = put(out, str_slice(sample, 0, *in++));
        out = put(out, (str){(const char *)in, how - FIRST_TEXT});
        in += how - FIRST_TEXT;
    }
    *values = in;
    return out;
}

str stats_unpack(const stats_shape *shape, str values, arena *mem) {
    char *text = arena_bytes(mem, shape->sample_bytes + 2 * values.len + 1), *out = text;
    const uint8_t *in = (const uint8_t *)values.ptr;
    for (const stats_slot *slot = shape->slots; slot < shape->slots + shape->slot_count; slot++)
        out = unpack_value(slot->sample, &in, put(out, slot->keys));
    out = put(out, shape->ending);
    *out = '\0';
    return (str){text, (size_t)(out - text)};
}
