/* Each kernel leaves what does not fill a vector to its scalar twin. */
#include "parquet/kernels/kernels.h"

#ifdef __aarch64__
#include <arm_neon.h>

enum { WIDEST_IN_LANE = 25 }; /* with up to 7 bits before it, a number must fit 32 */

static void unpack(const uint8_t *packed, unsigned width, size_t groups, uint32_t *out) {
    if (width > WIDEST_IN_LANE) {
        kernels_scalar.unpack(packed, width, groups, out);
        return;
    }
    /* Each half of a group loads the bytes of four numbers, and moves them to their lanes. */
    uint8x16_t bytes[2];
    int32x4_t shifts[2];
    for (unsigned half = 0; half < 2; half++) {
        uint32x4_t bit =
            vmlaq_n_u32(vdupq_n_u32(half * (width % 2) * 4), (uint32x4_t){0, 1, 2, 3}, width);
        bytes[half] = vreinterpretq_u8_u32(
            vmlaq_n_u32(vdupq_n_u32(0x03020100), vshrq_n_u32(bit, 3), 0x01010101));
        shifts[half] = vnegq_s32(vreinterpretq_s32_u32(vandq_u32(bit, vdupq_n_u32(7))));
    }
    uint32x4_t mask = vdupq_n_u32((1U << width) - 1);
    for (; groups; groups--, packed += width) {
        for (unsigned half = 0; half < 2; half++, out += 4) {
            uint8x16_t lanes = vqtbl1q_u8(vld1q_u8(packed + half * (width / 2)), bytes[half]);
            vst1q_u32(out, vandq_u32(vshlq_u32(vreinterpretq_u32_u8(lanes), shifts[half]), mask));
        }
    }
}

static uint32_t greatest(const uint32_t *numbers, size_t count) {
    uint32x4_t most = vdupq_n_u32(0);
    size_t i = 0;
    for (; i + 8 <= count; i += 8)
        most = vmaxq_u32(most, vmaxq_u32(vld1q_u32(numbers + i), vld1q_u32(numbers + i + 4)));
    uint32_t rest = kernels_scalar.greatest(numbers + i, count - i);
    return vmaxvq_u32(vmaxq_u32(most, vdupq_n_u32(rest)));
}

/* NEON cannot gather, but one wide store takes the place of several. */
static void gather32(const uint32_t *table, const uint32_t *indexes, size_t count, uint32_t *out) {
    for (; count >= 4; count -= 4, indexes += 4, out += 4)
        vst1q_u32(out, ((uint32x4_t){table[indexes[0]], table[indexes[1]], table[indexes[2]],
                                     table[indexes[3]]}));
    kernels_scalar.gather32(table, indexes, count, out);
}

static void gather64(const uint64_t *table, const uint32_t *indexes, size_t count, uint64_t *out) {
    for (; count >= 2; count -= 2, indexes += 2, out += 2)
        vst1q_u64(out, vcombine_u64(vld1_u64(table + indexes[0]), vld1_u64(table + indexes[1])));
    kernels_scalar.gather64(table, indexes, count, out);
}

static size_t mark_levels(const uint8_t *levels, size_t count, uint8_t least, uint64_t *bits) {
    uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(UINT64_C(0x8040201008040201)));
    size_t i = 0, marked = 0;
    for (; i + 64 <= count; i += 64) {
        uint8x16_t parts[4];
        for (size_t p = 0; p < 4; p++)
            parts[p] =
                vandq_u8(vcgeq_u8(vld1q_u8(levels + i + 16 * p), vdupq_n_u8(least)), weights);
        uint8x16_t sums = vpaddq_u8(vpaddq_u8(parts[0], parts[1]), vpaddq_u8(parts[2], parts[3]));
        uint64_t word = vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
        if (bits) *bits++ = word;
        marked += (size_t)__builtin_popcountll(word);
    }
    return marked + kernels_scalar.mark_levels(levels + i, count - i, least, bits);
}

static void join_streams(const uint8_t *streams, size_t stride, size_t width, size_t count,
                         uint8_t *out) {
    size_t i = 0;
    for (; width == 4 && i + 16 <= count; i += 16, out += 64) {
        uint8x16x4_t bytes;
        for (size_t b = 0; b < 4; b++) bytes.val[b] = vld1q_u8(streams + b * stride + i);
        vst4q_u8(out, bytes);
    }
    for (; width == 8 && i + 16 <= count; i += 16, out += 128) {
        uint16x8x4_t first, second;
        for (size_t p = 0; p < 4; p++) {
            uint8x16_t low = vld1q_u8(streams + 2 * p * stride + i);
            uint8x16_t high = vld1q_u8(streams + (2 * p + 1) * stride + i);
            first.val[p] = vreinterpretq_u16_u8(vzip1q_u8(low, high));
            second.val[p] = vreinterpretq_u16_u8(vzip2q_u8(low, high));
        }
        vst4q_u16((uint16_t *)out, first);
        vst4q_u16((uint16_t *)(out + 64), second);
    }
    kernels_scalar.join_streams(streams + i, stride, width, count - i, out);
}

static uint32_t sum32(const uint32_t *deltas, size_t count, uint32_t step, uint32_t last,
                      uint32_t *out) {
    uint32x4_t zero = vdupq_n_u32(0), before = vdupq_n_u32(last);
    for (; count >= 4; count -= 4, deltas += 4, out += 4) {
        uint32x4_t sums = vaddq_u32(vld1q_u32(deltas), vdupq_n_u32(step));
        sums = vaddq_u32(sums, vextq_u32(zero, sums, 3));
        sums = vaddq_u32(sums, vextq_u32(zero, sums, 2));
        vst1q_u32(out, vaddq_u32(sums, before));
        before = vaddq_u32(before, vdupq_laneq_u32(sums, 3));
    }
    return kernels_scalar.sum32(deltas, count, step, vgetq_lane_u32(before, 0), out);
}

static uint64_t sum64(const uint32_t *deltas, size_t count, uint64_t step, uint64_t last,
                      uint64_t *out) {
    uint64x2_t zero = vdupq_n_u64(0), before = vdupq_n_u64(last);
    for (; count >= 2; count -= 2, deltas += 2, out += 2) {
        uint64x2_t sums = vaddw_u32(vdupq_n_u64(step), vld1_u32(deltas));
        sums = vaddq_u64(sums, vextq_u64(zero, sums, 1));
        vst1q_u64(out, vaddq_u64(sums, before));
        before = vaddq_u64(before, vdupq_laneq_u64(sums, 1));
    }
    return kernels_scalar.sum64(deltas, count, step, vgetq_lane_u64(before, 0), out);
}

static size_t ascii_prefix(const uint8_t *bytes, size_t count) {
    size_t i = 0;
    while (i + 32 <= count &&
           vmaxvq_u8(vorrq_u8(vld1q_u8(bytes + i), vld1q_u8(bytes + i + 16))) < 0x80)
        i += 32;
    return i + kernels_scalar.ascii_prefix(bytes + i, count - i);
}

const kernel_set *kernels_neon(void) {
    static const kernel_set set = {"NEON",      unpack,       greatest, gather32, gather64,
                                   mark_levels, join_streams, sum32,    sum64,    ascii_prefix};
    return &set;
}

#else

const kernel_set *kernels_neon(void) {
    return NULL;
}

#endif
