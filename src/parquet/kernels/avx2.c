/* Each kernel leaves what does not fill a vector to its scalar twin. */
#include "parquet/kernels/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,popcnt")))

enum { WIDEST_IN_LANE = 25 }; /* with up to 7 bits before it, a number must fit 32 */

AVX2 static __m256i load(const void *from) {
    return _mm256_loadu_si256(from);
}

AVX2 static __m128i load_half(const void *from) {
    return _mm_loadu_si128(from);
}

AVX2 static void store(void *to, __m256i value) {
    _mm256_storeu_si256(to, value);
}

AVX2 static void unpack(const uint8_t *packed, unsigned width, size_t groups, uint32_t *out) {
    if (width > WIDEST_IN_LANE) {
        kernels_scalar.unpack(packed, width, groups, out);
        return;
    }
    /* Each half of the vector loads the bytes of four numbers, and moves them to their lanes. */
    int w = (int)width, odd = w % 2 * 4;
    __m256i bit = _mm256_add_epi32(
        _mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3), _mm256_set1_epi32(w)),
        _mm256_setr_epi32(0, 0, 0, 0, odd, odd, odd, odd));
    __m256i bytes = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(bit, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bit, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << w) - 1);
    for (; groups; groups--, packed += width, out += UNPACK_GROUP) {
        __m256i both = _mm256_set_m128i(load_half(packed + width / 2), load_half(packed));
        __m256i lanes = _mm256_srlv_epi32(_mm256_shuffle_epi8(both, bytes), shifts);
        store(out, _mm256_and_si256(lanes, mask));
    }
}

AVX2 static uint32_t greatest(const uint32_t *numbers, size_t count) {
    __m256i most = _mm256_setzero_si256();
    size_t i = 0;
    for (; i + 16 <= count; i += 16)
        most = _mm256_max_epu32(most, _mm256_max_epu32(load(numbers + i), load(numbers + i + 8)));
    uint32_t lanes[9];
    store(lanes, most);
    lanes[8] = kernels_scalar.greatest(numbers + i, count - i);
    return kernels_scalar.greatest(lanes, 9);
}

/* The gather instructions are no faster than single loads, and on some processors far slower. */
AVX2 static __m128i gather_four(const uint32_t *table, const uint32_t *indexes) {
    return _mm_setr_epi32((int)table[indexes[0]], (int)table[indexes[1]], (int)table[indexes[2]],
                          (int)table[indexes[3]]);
}

AVX2 static void gather32(const uint32_t *table, const uint32_t *indexes, size_t count,
                          uint32_t *out) {
    for (; count >= 8; count -= 8, indexes += 8, out += 8)
        store(out, _mm256_set_m128i(gather_four(table, indexes + 4), gather_four(table, indexes)));
    kernels_scalar.gather32(table, indexes, count, out);
}

AVX2 static void gather64(const uint64_t *table, const uint32_t *indexes, size_t count,
                          uint64_t *out) {
    const long long *entries = (const long long *)table;
    for (; count >= 4; count -= 4, indexes += 4, out += 4)
        store(out, _mm256_setr_epi64x(entries[indexes[0]], entries[indexes[1]], entries[indexes[2]],
                                      entries[indexes[3]]));
    kernels_scalar.gather64(table, indexes, count, out);
}

AVX2 static uint64_t reaching(const uint8_t *levels, __m256i least) {
    __m256i some = load(levels);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_max_epu8(some, least), some));
}

AVX2 static size_t mark_levels(const uint8_t *levels, size_t count, uint8_t least, uint64_t *bits) {
    __m256i floor = _mm256_set1_epi8((char)least);
    size_t i = 0, marked = 0;
    for (; i + 64 <= count; i += 64) {
        uint64_t word = reaching(levels + i, floor) | reaching(levels + i + 32, floor) << 32;
        if (bits) *bits++ = word;
        marked += (size_t)__builtin_popcountll(word);
    }
    return marked + kernels_scalar.mark_levels(levels + i, count - i, least, bits);
}

/* Sixteen values of four streams: out[0] has values 0 to 3 and 8 to 11, out[1] the others. */
AVX2 static void join_four(const uint8_t *streams, size_t stride, __m256i out[2]) {
    __m256i pairs[2];
    for (size_t p = 0; p < 2; p++) {
        __m256i low = _mm256_cvtepu8_epi16(load_half(streams + 2 * p * stride));
        __m256i high = _mm256_cvtepu8_epi16(load_half(streams + (2 * p + 1) * stride));
        pairs[p] = _mm256_or_si256(low, _mm256_slli_epi16(high, 8));
    }
    out[0] = _mm256_unpacklo_epi16(pairs[0], pairs[1]);
    out[1] = _mm256_unpackhi_epi16(pairs[0], pairs[1]);
}

AVX2 static void store_halves(uint8_t *lows, uint8_t *highs, __m256i first, __m256i second) {
    store(lows, _mm256_permute2x128_si256(first, second, 0x20));
    store(highs, _mm256_permute2x128_si256(first, second, 0x31));
}

AVX2 static void join_streams(const uint8_t *streams, size_t stride, size_t width, size_t count,
                              uint8_t *out) {
    size_t i = 0;
    __m256i low[2], high[2];
    for (; width == 4 && i + 16 <= count; i += 16, out += 64) {
        join_four(streams + i, stride, low);
        store_halves(out, out + 32, low[0], low[1]);
    }
    for (; width == 8 && i + 16 <= count; i += 16, out += 128) {
        join_four(streams + i, stride, low);
        join_four(streams + i + 4 * stride, stride, high);
        for (size_t h = 0; h < 2; h++)
            store_halves(out + 32 * h, out + 64 + 32 * h, _mm256_unpacklo_epi32(low[h], high[h]),
                         _mm256_unpackhi_epi32(low[h], high[h]));
    }
    kernels_scalar.join_streams(streams + i, stride, width, count - i, out);
}

AVX2 static uint32_t sum32(const uint32_t *deltas, size_t count, uint32_t step, uint32_t last,
                           uint32_t *out) {
    __m256i steps = _mm256_set1_epi32((int)step), before = _mm256_set1_epi32((int)last);
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        __m256i sums = _mm256_add_epi32(load(deltas + i), steps);
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 4));
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 8));
        __m256i ends = _mm256_shuffle_epi32(sums, 0xFF);
        sums = _mm256_add_epi32(sums, _mm256_permute2x128_si256(ends, ends, 0x08));
        store(out + i, _mm256_add_epi32(sums, before));
        before = _mm256_add_epi32(before, _mm256_permutevar8x32_epi32(sums, _mm256_set1_epi32(7)));
    }
    last = (uint32_t)_mm256_extract_epi32(before, 0);
    return i == count ? last : kernels_scalar.sum32(deltas + i, count - i, step, last, out + i);
}

AVX2 static uint64_t sum64(const uint32_t *deltas, size_t count, uint64_t step, uint64_t last,
                           uint64_t *out) {
    __m256i steps = _mm256_set1_epi64x((long long)step);
    __m256i before = _mm256_set1_epi64x((long long)last);
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        __m256i sums = _mm256_add_epi64(_mm256_cvtepu32_epi64(load_half(deltas + i)), steps);
        sums = _mm256_add_epi64(sums, _mm256_slli_si256(sums, 8));
        __m256i ends = _mm256_unpackhi_epi64(sums, sums);
        sums = _mm256_add_epi64(sums, _mm256_permute2x128_si256(ends, ends, 0x08));
        store(out + i, _mm256_add_epi64(sums, before));
        before = _mm256_add_epi64(before, _mm256_permute4x64_epi64(sums, 0xFF));
    }
    last = (uint64_t)_mm256_extract_epi64(before, 0);
    return i == count ? last : kernels_scalar.sum64(deltas + i, count - i, step, last, out + i);
}

AVX2 static size_t ascii_prefix(const uint8_t *bytes, size_t count) {
    size_t i = 0;
    while (i + 64 <= count &&
           !_mm256_movemask_epi8(_mm256_or_si256(load(bytes + i), load(bytes + i + 32))))
        i += 64;
    return i + kernels_scalar.ascii_prefix(bytes + i, count - i);
}

const kernel_set *kernels_avx2(void) {
    static const kernel_set set = {"AVX2",      unpack,       greatest, gather32, gather64,
                                   mark_levels, join_streams, sum32,    sum64,    ascii_prefix};
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("popcnt") ? &set : NULL;
}

#else

const kernel_set *kernels_avx2(void) {
    return NULL;
}

#endif
