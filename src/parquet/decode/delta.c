#include "parquet/decode/delta.h"

#include "parquet/decode/runs.h"
#include "parquet/kernels/kernels.h"

enum { BATCH = 256 };

static bool take_signed(byte_cursor *in, uint64_t *out) {
    if (!cursor_varint(in, out)) return false;
    *out = (*out >> 1) ^ -(*out & 1);
    return true;
}

bool delta_open(byte_cursor in, delta_decoder *out) {
    uint64_t block_length, miniblocks, count, first;
    if (!cursor_varint(&in, &block_length) || !cursor_varint(&in, &miniblocks) ||
        !cursor_varint(&in, &count) || !take_signed(&in, &first))
        return false;
    if (!block_length || block_length > INT32_MAX || !miniblocks || count > INT32_MAX ||
        block_length % miniblocks || block_length / miniblocks % UNPACK_GROUP)
        return false;
    size_t length = block_length / miniblocks;
    *out = (delta_decoder){in, miniblocks, length, count, true, first, .position = length};
    return true;
}

static bool start_miniblock(delta_decoder *d) {
    if (d->widths.at == d->widths.end &&
        (!take_signed(&d->in, &d->step) || !cursor_take(&d->in, d->miniblocks, &d->widths)))
        return false;
    d->width = *d->widths.at++;
    d->packed = d->in.at;
    d->position = 0;
    /* Some writers leave out the padding of the last one. */
    size_t needed = (lesser(d->left, d->miniblock_length) * d->width + 7) / 8;
    if (d->width > 64 || needed > cursor_left(&d->in)) return false;
    d->in.at += lesser(d->miniblock_length / 8 * d->width, cursor_left(&d->in));
    return true;
}

static void put(uint64_t number, size_t size, uint8_t *out) {
    if (size == sizeof(uint32_t)) memcpy(out, &number, sizeof(uint32_t));
    else memcpy(out, &number, sizeof number);
}

static void sum_wide(delta_decoder *d, size_t count, size_t size, uint8_t *out) {
    uint64_t mask = UINT64_MAX >> (64 - d->width), last = d->last;
    for (size_t i = 0, bit = d->position * d->width; i < count; i++, bit += d->width) {
        const uint8_t *from = d->packed + bit / 8;
        uint64_t delta = load64(from) >> bit % 8 | (uint64_t)from[8] << 1 << (63 - bit % 8);
        last += d->step + (delta & mask);
        put(last, size, out + i * size);
    }
    d->last = last;
}

static void sum_narrow(delta_decoder *d, size_t count, size_t size, void *out) {
    uint32_t deltas[BATCH + UNPACK_GROUP];
    unpack_from(d->packed, d->width, d->position, count, deltas);
    d->last = size == sizeof(uint32_t)
                  ? kernels->sum32(deltas, count, (uint32_t)d->step, (uint32_t)d->last, out)
                  : kernels->sum64(deltas, count, d->step, d->last, out);
}

bool delta_read(delta_decoder *d, size_t count, size_t size, void *out) {
    uint8_t *to = out;
    if (count > d->left) return false;
    if (count && d->at_first) {
        put(d->last, size, to);
        d->at_first = false;
        d->left--, count--, to += size;
    }
    for (size_t n; count; count -= n, to += n * size) {
        if (d->position == d->miniblock_length && !start_miniblock(d)) return false;
        n = lesser(lesser(count, BATCH), d->miniblock_length - d->position);
        if (d->width > 32) sum_wide(d, n, size, to);
        else sum_narrow(d, n, size, to);
        d->position += n;
        d->left -= n;
    }
    return true;
}

bool delta_rest(const delta_decoder *deltas, byte_cursor *out) {
    delta_decoder d = *deltas;
    for (d.left -= d.left > 0; d.left; d.left -= lesser(d.left, d.miniblock_length))
        if (!start_miniblock(&d)) return false;
    *out = d.in;
    return true;
}
