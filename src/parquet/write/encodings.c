#include "parquet/write/encodings.h"

#include "parquet/write/bounds.h"
#include "parquet/write/ranges.h"

__extension__ typedef unsigned __int128 uint128;

enum { GROUP = 8, SHORTEST_RUN = 16, VARINT_BYTES = 10 };
enum { DELTA_BLOCK = 256, DELTA_MINIBLOCKS = 4, DELTA_MINIBLOCK = DELTA_BLOCK / DELTA_MINIBLOCKS };

static uint8_t *put_zigzag(uint8_t *at, int64_t value) {
    return put_varint(at, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static inline uint64_t four_at(const uint16_t *values) {
    uint64_t four;
    memcpy(&four, values, sizeof four);
    return four;
}

static inline uint64_t squeeze(uint64_t four, int width) {
    const uint64_t even = UINT64_C(0x0000FFFF0000FFFF);
    uint64_t pairs = (four & even) | (four & ~even) >> (16 - width);
    return (pairs & UINT32_MAX) | (pairs >> 32) << (2 * width);
}

static uint8_t *put_groups(uint8_t *at, const uint16_t *values, size_t groups, int width) {
    for (; groups--; values += GROUP, at += width) {
        uint128 packed = squeeze(four_at(values), width) |
                         (uint128)squeeze(four_at(values + 4), width) << (4 * width);
        memcpy(at, &packed, sizeof packed);
    }
    return at;
}

static uint8_t *put_run(uint8_t *at, uint16_t value, size_t count, int width) {
    at = put_varint(at, (uint64_t)count << 1);
    memcpy(at, &value, sizeof value);
    return at + (width + 7) / 8;
}

static inline uint64_t four_times(uint16_t value) {
    return value * UINT64_C(0x0001000100010001);
}

static inline bool starts_run(const uint16_t *values) {
    uint64_t same = four_times(*values);
    return ((four_at(values) ^ same) | (four_at(values + 4) ^ same) | (four_at(values + 8) ^ same) |
            (four_at(values + 12) ^ same)) == 0;
}

silt_status encode_runs(uint16_t *values, size_t count, int width, parquet_buffer *out,
                        silt_error *err) {
    TRY(buffer_reserve(out, (count / GROUP + 2) * ((size_t)width + 2), err));
    memset(values + count, 0, GROUP * sizeof *values);
    uint8_t *at = buffer_end(out);
    for (size_t from = 0, to = 0; from < count; from = to) {
        while (to < count && !(to + SHORTEST_RUN <= count && starts_run(values + to))) to += GROUP;
        if (to > from) {
            size_t groups = (to - from) / GROUP;
            at = put_groups(put_varint(at, groups << 1 | 1), values + from, groups, width);
            continue;
        }
        uint64_t same = four_times(values[from]);
        while (to + 4 <= count && four_at(values + to) == same) to += 4;
        while (to < count && values[to] == values[from]) to++;
        at = put_run(at, values[from], to - from, width);
    }
    out->size = (size_t)(at - out->bytes);
    return SILT_OK;
}

silt_status encode_one_run(uint16_t value, size_t count, int width, parquet_buffer *out,
                           silt_error *err) {
    TRY(buffer_reserve(out, VARINT_BYTES + sizeof value, err));
    out->size = (size_t)(put_run(buffer_end(out), value, count, width) - out->bytes);
    return SILT_OK;
}

silt_status encode_booleans(uint16_t *values, size_t count, parquet_buffer *out, silt_error *err) {
    size_t groups = (count + GROUP - 1) / GROUP;
    if (groups == 0) return SILT_OK;
    TRY(buffer_reserve(out, groups, err));
    memset(values + count, 0, GROUP * sizeof *values);
    put_groups(buffer_end(out), values, groups, 1);
    out->size += groups;
    return SILT_OK;
}

static silt_status encode_texts(const vector_text *texts, size_t count, parquet_buffer *out,
                                silt_error *err) {
    size_t size = count * sizeof(uint32_t);
    for (size_t i = 0; i < count; i++) size += texts[i].inlined.length;
    TRY(buffer_reserve(out, size, err));
    uint8_t *at = buffer_end(out);
    for (const vector_text *text = texts; text < texts + count; text++) {
        uint32_t length = text->inlined.length;
        memcpy(at, text, sizeof *text); /* the length, and all of a short value */
        at += sizeof length;
        if (length > 32) {
            memcpy(at, text->apart.bytes, length);
        } else if (length >= 16) {
            memcpy(at, text->apart.bytes, 16);
            memcpy(at + length - 16, text->apart.bytes + length - 16, 16);
        } else if (length > VECTOR_INLINE_BYTES) {
            memcpy(at, text->apart.bytes, 8);
            memcpy(at + length - 8, text->apart.bytes + length - 8, 8);
        }
        at += length;
    }
    out->size += size;
    return SILT_OK;
}

silt_status encode_plain(const layout_leaf *leaf, const void *values, size_t count,
                         parquet_buffer *out, silt_error *err) {
    if (leaf->staged == STAGED_TEXT) return encode_texts(values, count, out, err);
    if (leaf->staged != STAGED_INT128)
        return buffer_append(out, values, count * staged_width(leaf->staged), err);
    size_t width = (size_t)leaf->node->fixed_length;
    TRY(buffer_reserve(out, count * width, err));
    for (size_t i = 0; i < count; i++, out->size += width)
        store_fixed(((const int128 *)values)[i], width, buffer_end(out));
    return SILT_OK;
}

static uint8_t *put_miniblock(uint8_t *at, const int64_t *values, int width) {
    uint64_t word = 0;
    int filled = 0;
    for (size_t i = 0; width && i < DELTA_MINIBLOCK; i++) {
        uint64_t value = (uint64_t)values[i];
        word |= value << filled;
        filled += width;
        if (filled < 64) continue;
        memcpy(at, &word, sizeof word);
        at += sizeof word;
        filled -= 64;
        word = filled ? value >> (width - filled) : 0;
    }
    return at;
}

static uint8_t *put_block(uint8_t *at, int64_t *deltas, size_t count) {
    int64_t least = range_kernels_best()->wide(deltas, count, 0).low;
    for (size_t i = count; i < DELTA_BLOCK; i++) deltas[i] = least;
    uint8_t *widths = put_zigzag(at, least);
    at = widths + DELTA_MINIBLOCKS;
    for (size_t mini = 0; mini < DELTA_MINIBLOCKS; mini++, deltas += DELTA_MINIBLOCK) {
        uint64_t any = 0;
        for (size_t i = 0; i < DELTA_MINIBLOCK; i++) {
            deltas[i] = (int64_t)((uint64_t)deltas[i] - (uint64_t)least);
            any |= (uint64_t)deltas[i];
        }
        widths[mini] = (uint8_t)bits_needed(any);
        at = put_miniblock(at, deltas, widths[mini]);
    }
    return at;
}

silt_status encode_deltas(const void *values, size_t count, size_t width, parquet_buffer *out,
                          silt_error *err) {
    const uint32_t *narrow = values;
    const uint64_t *wide = values;
    TRY(buffer_reserve(out, (count / DELTA_BLOCK + 2) * (DELTA_BLOCK + VARINT_BYTES) * width, err));
    uint8_t *at = put_varint(put_varint(buffer_end(out), DELTA_BLOCK), DELTA_MINIBLOCKS);
    at = put_varint(at, count);
    at = put_zigzag(at, count == 0 ? 0 : width == 4 ? (int32_t)narrow[0] : (int64_t)wide[0]);
    for (size_t from = 1; from < count; from += DELTA_BLOCK) {
        int64_t deltas[DELTA_BLOCK];
        size_t taken = count - from < DELTA_BLOCK ? count - from : DELTA_BLOCK;
        /* Differences wrap round, as a reader's sums do. */
        for (size_t i = 0; width == 4 && i < taken; i++)
            deltas[i] = (int32_t)(narrow[from + i] - narrow[from + i - 1]);
        for (size_t i = 0; width != 4 && i < taken; i++)
            deltas[i] = (int64_t)(wide[from + i] - wide[from + i - 1]);
        at = put_block(at, deltas, taken);
    }
    out->size = (size_t)(at - out->bytes);
    return SILT_OK;
}
