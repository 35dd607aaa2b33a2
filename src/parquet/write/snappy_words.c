#include "parquet/write/snappy_words.h"

#include "base/platform.h"
#include "parquet/decode/bytes.h"
#include "parquet/write/encodings.h"

#include <assert.h>

enum { WORD = 8, SHORTEST_COPY = 4, LONGEST_LITERAL = WORD - SHORTEST_COPY };
enum { FARTHEST = 2047, SLOT_BITS = 10 };

static uint8_t *put_literal(uint8_t *at, const uint8_t *bytes, size_t length) {
    if (length == 0) return at;
    *at++ = (uint8_t)((length - 1) << 2);
    return platform_append(at, bytes, length);
}

static inline uint8_t *put_word(uint8_t *at, uint64_t word, size_t literal, size_t distance) {
    uint64_t copy =
        (distance & 0xFF) << 8 | distance >> 8 << 5 | (LONGEST_LITERAL - literal) << 2 | 1;
    uint64_t fresh = word & ((UINT64_C(1) << 8 * literal) - 1);
    uint64_t both = (literal - 1) << 2 | fresh << 8 | copy << 8 * (literal + 1);
    memcpy(at, &both, sizeof both);
    return at + literal + 3;
}

/* For a word whose last bytes are new: it shares what it can with the one before. */
static uint8_t *put_odd_word(uint8_t *at, const uint8_t *in) {
    size_t fresh = (size_t)(bits_needed((load64(in) ^ load64(in - WORD)) | 1) + 7) / 8;
    return fresh > LONGEST_LITERAL ? put_literal(at, in, WORD)
                                   : put_word(at, load64(in), fresh, WORD);
}

/* The bytes up to `last`, at which a word starts, but for the first word. */
__attribute__((always_inline)) static inline uint8_t *put_words(uint8_t *at, const uint8_t *first,
                                                                size_t last, size_t literal) {
    uint32_t seen[1 << SLOT_BITS] = {0};
    for (size_t place = WORD; place < last; place += WORD) {
        uint64_t word = load64(first + place), rest = word >> 8 * literal;
        uint32_t *slot = &seen[rest * UINT64_C(0x9E3779B97F4A7C15) >> (64 - SLOT_BITS)];
        size_t before = *slot;
        *slot = (uint32_t)place;
        if (place - before <= FARTHEST && load64(first + before) >> 8 * literal == rest)
            at = put_word(at, word, literal, place - before);
        else at = put_odd_word(at, first + place);
    }
    return at;
}

size_t snappy_words_pack(word_plan plan, str page, uint8_t *out) {
    assert(page.ptr && page.len >= SNAPPY_WORDS_LEAST_BYTES);
    size_t head = (page.len - plan.phase) % WORD, last = page.len - plan.phase - head;
    const uint8_t *in = (const uint8_t *)page.ptr, *first = in + head;
    uint8_t *at = put_literal(put_varint(out, page.len), in, head + WORD);
    switch (plan.literal) {
    case 1: at = put_words(at, first, last, 1); break;
    case 2: at = put_words(at, first, last, 2); break;
    case 3: at = put_words(at, first, last, 3); break;
    default: at = put_words(at, first, last, LONGEST_LITERAL);
    }
    return (size_t)(put_literal(at, first + last, plan.phase) - out);
}

word_plan snappy_words_plan(str page, uint8_t *out) {
    str sample = str_skip(page, page.len - SNAPPY_WORDS_LEAST_BYTES);
    word_plan best = {0};
    size_t least = SIZE_MAX;
    for (word_plan plan = {0}; plan.phase < WORD; plan.phase++)
        for (plan.literal = LONGEST_LITERAL; plan.literal > 0; plan.literal--) {
            size_t size = snappy_words_pack(plan, sample, out);
            /* A shorter literal that saves little is one that many words do not fit. */
            if (size + size / 32 < least) least = size, best = plan;
        }
    return best;
}
