#include "parquet/decode/runs.h"

#include "parquet/kernels/kernels.h"

_Static_assert((int)UNPACK_OVERREAD + 32 <= (int)BUFFER_SLACK, "a last group may be cut short");

run_decoder runs_open(byte_cursor in, unsigned width) {
    return (run_decoder){.in = in, .width = width};
}

run_decoder runs_open_packed(byte_cursor in, unsigned width, run_kind kind) {
    return (run_decoder){
        {in.end, in.end}, width, kind, cursor_left(&in) * 8 / width, .packed = in.at};
}

static bool start_run(run_decoder *runs) {
    uint64_t header;
    if (!cursor_varint(&runs->in, &header) || header > UINT32_MAX) return false;
    size_t length = header >> 1;
    if (header & 1 && runs->width) {
        /* Some writers leave out the padding of the last group. */
        size_t size = length * runs->width, there = cursor_left(&runs->in);
        runs->kind = RUN_PACKED;
        runs->left = size <= there ? length * UNPACK_GROUP : there * 8 / runs->width;
        runs->packed = runs->in.at;
        runs->position = 0;
        runs->in.at += lesser(size, there);
        return true;
    }
    byte_cursor value;
    size_t size = (runs->width + 7) / 8;
    if (!cursor_take(&runs->in, size, &value)) return false;
    runs->kind = RUN_REPEATED;
    runs->left = header & 1 ? length * UNPACK_GROUP : length;
    runs->repeated = (uint32_t)(load32(value.at) & ((UINT64_C(1) << 8 * size) - 1));
    return (uint64_t)runs->repeated >> runs->width == 0;
}

/* How many of `count` numbers one run gives: 0 only if none can be had. */
static inline size_t available(run_decoder *runs, size_t count) {
    while (!runs->left)
        if (!start_run(runs)) return runs->left = 0;
    return lesser(count, runs->left);
}

static inline void pass(run_decoder *runs, size_t count) {
    runs->left -= count;
    runs->position += count;
}

static inline uint32_t unpack_one(const uint8_t *packed, unsigned width, size_t position) {
    size_t bit = position * width;
    return (uint32_t)(load64(packed + bit / 8) >> bit % 8 & ((UINT64_C(1) << width) - 1));
}

void unpack_from(const uint8_t *packed, unsigned width, size_t first, size_t count, uint32_t *out) {
    for (; count && first % UNPACK_GROUP; count--) *out++ = unpack_one(packed, width, first++);
    kernels->unpack(packed + first / UNPACK_GROUP * width, width,
                    (count + UNPACK_GROUP - 1) / UNPACK_GROUP, out);
}

static inline void fill(uint32_t number, size_t count, uint32_t *out) {
    const uint32_t four[] = {number, number, number, number};
    for (size_t i = 0; i < count; i += 8) {
        memcpy(out + i, four, sizeof four);
        memcpy(out + i + 4, four, sizeof four);
    }
}

bool runs_read(run_decoder *runs, size_t count, uint32_t *out) {
    for (size_t n; count; count -= n, out += n) {
        if (!(n = available(runs, count))) return false;
        if (runs->kind == RUN_REPEATED) fill(runs->repeated, n, out);
        else unpack_from(runs->packed, runs->width, runs->position, n, out);
        pass(runs, n);
    }
    return true;
}

/* Eight numbers at a time: halves, quarters and then eighths of the word move apart. */
static void unpack_bytes(const run_decoder *runs, size_t count, uint8_t *out) {
    unsigned width = runs->width;
    uint64_t fours = (UINT64_C(1) << 4 * width) - 1;
    uint64_t twos = ((UINT64_C(1) << 2 * width) - 1) * UINT64_C(0x0000000100000001);
    uint64_t ones = ((UINT64_C(1) << width) - 1) * UINT64_C(0x0001000100010001);
    size_t bit = runs->position * width;
    const uint8_t *from = runs->packed + bit / 8;
    for (size_t i = 0; i < count; i += 8, from += width) {
        uint64_t word = load64(from) >> bit % 8;
        word = (word & fours) | (word >> 4 * width & fours) << 32;
        word = (word & twos) | (word >> 2 * width & twos) << 16;
        word = (word & ones) | (word >> width & ones) << 8;
        memcpy(out + i, &word, sizeof word);
    }
}

static void unpack_high_bit_first(const run_decoder *runs, size_t count, uint8_t *out) {
    for (size_t i = 0, bit = runs->position * runs->width; i < count; i++, bit += runs->width) {
        uint32_t word = __builtin_bswap32(load32(runs->packed + bit / 8));
        out[i] = (uint8_t)(word << bit % 8 >> (32 - runs->width));
    }
}

bool runs_read_bytes(run_decoder *runs, size_t count, uint8_t *out) {
    for (size_t n; count; count -= n, out += n) {
        if (!(n = available(runs, count))) return false;
        if (runs->kind == RUN_REPEATED) memset(out, (int)runs->repeated, n);
        else if (runs->kind == RUN_PACKED) unpack_bytes(runs, n, out);
        else unpack_high_bit_first(runs, n, out);
        pass(runs, n);
    }
    return true;
}

bool runs_skip(run_decoder *runs, size_t count) {
    for (size_t n; count; count -= n) {
        if (!(n = available(runs, count))) return false;
        pass(runs, n);
    }
    return true;
}
