/* Every set of kernels that this processor runs gives what the definitions say, at every length and
 * alignment, and writes no further. It does without cmocka, so that it can be built for Arm alone.
 */
#include "parquet/kernels/kernels.h"
#include "parquet/write/ranges.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST = 200, ROOM = 16 * LONGEST + UNPACK_OVERREAD, UNTOUCHED = 0xA5 };

typedef union {
    uint8_t bytes[ROOM];
    uint32_t words[ROOM / 4];
    uint64_t longs[ROOM / 8];
} block;

static block input, got, expected;
static uint64_t state = 1;

static uint64_t draw(void) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

static void refill(void) {
    for (size_t i = 0; i < ROOM / 8; i++) input.longs[i] = draw();
    memset(&got, UNTOUCHED, sizeof got);
    memset(&expected, UNTOUCHED, sizeof expected);
}

static bool outputs_agree(void) {
    return memcmp(got.bytes, expected.bytes, ROOM) == 0;
}

static bool unpacks(const kernel_set *k, size_t count) {
    unsigned width = count % 33;
    size_t groups = count / UNPACK_GROUP;
    const uint8_t *packed = input.bytes + count % 5;
    memset(expected.words, 0, groups * UNPACK_GROUP * sizeof(uint32_t));
    for (size_t bit = 0; bit < groups * UNPACK_GROUP * width; bit++)
        expected.words[bit / width] |= (uint32_t)(packed[bit / 8] >> bit % 8 & 1) << bit % width;
    k->unpack(packed, width, groups, got.words);
    return outputs_agree();
}

static bool finds_the_greatest(const kernel_set *k, size_t count) {
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++) most = input.words[i] > most ? input.words[i] : most;
    return k->greatest(input.words, count) == most;
}

static bool gathers(const kernel_set *k, size_t count) {
    uint32_t indexes[LONGEST] = {0};
    for (size_t i = 0; i < count; i++) indexes[i] = draw() % LONGEST;
    for (size_t i = 0; i < count; i++) expected.words[i] = input.words[indexes[i]];
    k->gather32(input.words, indexes, count, got.words);
    if (!outputs_agree()) return false;
    for (size_t i = 0; i < count; i++) expected.longs[i] = input.longs[indexes[i]];
    k->gather64(input.longs, indexes, count, got.longs);
    return outputs_agree();
}

static bool marks_levels(const kernel_set *k, size_t count) {
    const uint8_t *levels = input.bytes + count % 3;
    uint8_t least = count % 4 ? levels[0] : 0;
    size_t marked = 0;
    memset(expected.longs, 0, (count + 63) / 64 * sizeof(uint64_t));
    for (size_t i = 0; i < count; i++)
        if (levels[i] >= least) marked++, expected.longs[i / 64] |= UINT64_C(1) << i % 64;
    return k->mark_levels(levels, count, least, NULL) == marked &&
           k->mark_levels(levels, count, least, got.longs) == marked && outputs_agree();
}

static bool joins_streams(const kernel_set *k, size_t count) {
    size_t stride = count + 3;
    for (size_t width = 1; width <= 9; width++) {
        for (size_t i = 0; i < count * width; i++)
            expected.bytes[i] = input.bytes[i % width * stride + i / width];
        k->join_streams(input.bytes, stride, width, count, got.bytes);
        if (!outputs_agree()) return false;
    }
    return true;
}

static bool sums(const kernel_set *k, size_t count) {
    uint64_t step = draw(), first = draw(), last = first;
    for (size_t i = 0; i < count; i++)
        expected.words[i] = (uint32_t)(last += step + input.words[i]);
    if (k->sum32(input.words, count, (uint32_t)step, (uint32_t)first, got.words) !=
            (uint32_t)last ||
        !outputs_agree())
        return false;
    last = first;
    for (size_t i = 0; i < count; i++) expected.longs[i] = last += step + input.words[i];
    return k->sum64(input.words, count, step, first, got.longs) == last && outputs_agree();
}

static bool finds_the_end_of_ascii(const kernel_set *k, size_t count) {
    uint8_t *text = input.bytes + count % 7;
    size_t end = draw() % (count + 9);
    for (size_t i = 0; i < count; i++) text[i] &= 0x7F;
    text[end] |= 0x80;
    return k->ascii_prefix(text, count) == (end < count ? end : count);
}

static const struct {
    const char *name;
    bool (*holds)(const kernel_set *k, size_t count);
} promises[] = {{"unpack", unpacks},
                {"greatest", finds_the_greatest},
                {"gather", gathers},
                {"mark_levels", marks_levels},
                {"join_streams", joins_streams},
                {"sum", sums},
                {"ascii_prefix", finds_the_end_of_ascii}};

static bool keeps_promises(const kernel_set *k) {
    for (size_t p = 0; p < sizeof promises / sizeof *promises; p++)
        for (size_t count = 0; count <= LONGEST; count++) {
            refill();
            if (promises[p].holds(k, count)) continue;
            printf("%s: %s is wrong for %zu values\n", k->name, promises[p].name, count);
            return false;
        }
    printf("%s: all kernels are right\n", k->name);
    return true;
}

static bool finds_ranges(const range_kernels *set) {
    int32_t narrow[LONGEST];
    int64_t wide[LONGEST];
    for (int round = 0; round < 2 * LONGEST; round++) {
        size_t count = (size_t)round / 2 + 1;
        bool flips = round % 2;
        value_range of_narrow = {INT64_MAX, INT64_MIN}, of_wide = of_narrow;
        for (size_t i = 0; i < count; i++) {
            int64_t a = narrow[i] = (int32_t)draw(), b = wide[i] = (int64_t)draw();
            if (flips && a < 0) a ^= INT32_MAX;
            if (flips && b < 0) b ^= INT64_MAX;
            if (a < of_narrow.low) of_narrow.low = a;
            if (a > of_narrow.high) of_narrow.high = a;
            if (b < of_wide.low) of_wide.low = b;
            if (b > of_wide.high) of_wide.high = b;
        }
        value_range a = set->narrow(narrow, count, flips ? INT32_MAX : 0);
        value_range b = set->wide(wide, count, flips ? INT64_MAX : 0);
        if (a.low != of_narrow.low || a.high != of_narrow.high || b.low != of_wide.low ||
            b.high != of_wide.high) {
            fprintf(stderr, "wrong range of %zu values\n", count);
            return false;
        }
    }
    return true;
}

int main(void) {
    if (!finds_ranges(&RANGES_SCALAR) || !finds_ranges(range_kernels_best())) return EXIT_FAILURE;
    const kernel_set *sets[] = {&kernels_scalar, kernels_avx2(), kernels_neon()}, *best = NULL;
    for (size_t i = 0; i < sizeof sets / sizeof(const kernel_set *); i++) {
        if (sets[i] && !keeps_promises(sets[i])) return EXIT_FAILURE;
        if (sets[i]) best = sets[i];
    }
    return kernels == best ? EXIT_SUCCESS : EXIT_FAILURE;
}
