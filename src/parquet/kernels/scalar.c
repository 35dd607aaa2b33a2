#include "parquet/kernels/kernels.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "numbers are read as Parquet stores them");

static void unpack(const uint8_t *packed, unsigned width, size_t groups, uint32_t *out) {
    uint64_t mask = (UINT64_C(1) << width) - 1;
    for (size_t i = 0, bit = 0; i < groups * UNPACK_GROUP; i++, bit += width) {
        uint64_t word;
        memcpy(&word, packed + bit / 8, sizeof word);
        out[i] = (uint32_t)(word >> bit % 8 & mask);
    }
}

static uint32_t greatest(const uint32_t *numbers, size_t count) {
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++) most = numbers[i] > most ? numbers[i] : most;
    return most;
}

static void gather32(const uint32_t *table, const uint32_t *indexes, size_t count, uint32_t *out) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) out[i] = table[indexes[i]];
}

static void gather64(const uint64_t *table, const uint32_t *indexes, size_t count, uint64_t *out) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) out[i] = table[indexes[i]];
}

static size_t mark_levels(const uint8_t *levels, size_t count, uint8_t least, uint64_t *bits) {
    size_t marked = 0;
    for (size_t start = 0; start < count; start += 64) {
        uint64_t word = 0;
        for (size_t i = 0; i < 64 && start + i < count; i++)
            word |= (uint64_t)(levels[start + i] >= least) << i;
        if (bits) bits[start / 64] = word;
        marked += (size_t)__builtin_popcountll(word);
    }
    return marked;
}

static void join_streams(const uint8_t *streams, size_t stride, size_t width, size_t count,
                         uint8_t *out) {
    for (size_t b = 0; b < width; b++)
        for (size_t i = 0; i < count; i++) out[i * width + b] = streams[b * stride + i];
}

static uint32_t sum32(const uint32_t *deltas, size_t count, uint32_t step, uint32_t last,
                      uint32_t *out) {
    for (size_t i = 0; i < count; i++) out[i] = last += step + deltas[i];
    return last;
}

static uint64_t sum64(const uint32_t *deltas, size_t count, uint64_t step, uint64_t last,
                      uint64_t *out) {
    for (size_t i = 0; i < count; i++) out[i] = last += step + deltas[i];
    return last;
}

static size_t ascii_prefix(const uint8_t *bytes, size_t count) {
    size_t i = 0;
    for (uint64_t word; i + sizeof word <= count; i += sizeof word) {
        memcpy(&word, bytes + i, sizeof word);
        if (word & UINT64_C(0x8080808080808080)) break;
    }
    while (i < count && bytes[i] < 0x80) i++;
    return i;
}

const kernel_set kernels_scalar = {"scalar",    unpack,       greatest, gather32, gather64,
                                   mark_levels, join_streams, sum32,    sum64,    ascii_prefix};

const kernel_set *kernels = &kernels_scalar;

__attribute__((constructor)) static void choose_kernels(void) {
    if (kernels_avx2()) kernels = kernels_avx2();
    if (kernels_neon()) kernels = kernels_neon();
}
