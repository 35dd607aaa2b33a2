/* Snappy, decoded with copies of a fixed width that run on into the buffers' slack. */
#include "parquet/decode/codec.h"

enum { LITERAL, COPY_NEAR, COPY, COPY_FAR };
enum { WIDE = 16, LONGEST_IN_TAG = 60, LONGEST_COPY = 64 };

_Static_assert((int)LONGEST_COPY <= (int)BUFFER_SLACK, "short runs are copied whole");

static inline void copy_wide(uint8_t *to, const uint8_t *from) {
    uint8_t bytes[WIDE];
    memcpy(bytes, from, WIDE);
    memcpy(to, bytes, WIDE);
}

static inline void copy_short(uint8_t *to, const uint8_t *from, size_t length) {
    copy_wide(to, from);
    if (length <= WIDE) return;
    for (size_t i = WIDE; i < LONGEST_COPY; i += WIDE) copy_wide(to + i, from + i);
}

/* The source runs into the target, so a pattern repeats. Each step doubles what there is of it. */
static inline void repeat(uint8_t *to, size_t distance, size_t length) {
    const uint8_t *from = to - distance, *end = to + length;
    for (; to < end && to - from < WIDE; to += to - from) copy_wide(to, from);
    for (; to < end; to += WIDE, from += WIDE) copy_wide(to, from);
}

typedef struct {
    const uint8_t *in;
    size_t at, end;
    uint8_t *out;
    size_t made, size;
} progress;

/* Any one element. It may pass either end by less than the slack. */
__attribute__((always_inline)) static inline bool step(progress *p) {
    size_t tag = p->in[p->at++], length = (tag >> 2) + 1, distance;
    uint32_t next = load32(p->in + p->at);
    uint8_t *to = p->out + p->made;
    switch (tag & 3) {
    case LITERAL:
        if (length <= LONGEST_IN_TAG) {
            copy_short(to, p->in + p->at, length);
        } else {
            size_t extra = length - LONGEST_IN_TAG;
            length = (next & ((UINT64_C(1) << 8 * extra) - 1)) + 1;
            p->at += extra;
            if (p->at + length > p->end || p->made + length > p->size) return false;
            memcpy(to, p->in + p->at, length);
        }
        p->at += length;
        p->made += length;
        return true;
    case COPY_NEAR: distance = tag >> 5 << 8 | (next & 0xFF), length = (tag >> 2 & 7) + 4; break;
    case COPY: distance = next & 0xFFFF; break;
    default: distance = next, p->at++;
    }
    p->at += tag & 3;
    if (distance - 1 >= p->made) return false;
    if (distance >= length) copy_short(to, to - distance, length);
    else if (p->made + length <= p->size) repeat(to, distance, length);
    p->made += length;
    return true;
}

/* What the tag of a copy of at most WIDE bytes says. Any other tag gives a distance of 0. */
typedef struct {
    uint32_t length;
    uint16_t distance, next_mask; /* the bytes after the tag have the rest of the distance */
} short_copy;

/* Each row has the four tags that share their upper six bits, `n`. */
#define ROW(n)                                                                                     \
    {1, 0, 0}, {(n) % 8 + 4, (n) / 8 << 8, 0xFF}, {(n) + 1, 0, (n) < WIDE ? 0xFFFF : 0}, {         \
        1, 0, 0                                                                                    \
    }
#define ROWS_4(n) ROW(n), ROW((n) + 1), ROW((n) + 2), ROW((n) + 3)
#define ROWS_16(n) ROWS_4(n), ROWS_4((n) + 4), ROWS_4((n) + 8), ROWS_4((n) + 12)
static const short_copy short_copies[256] = {ROWS_16(0), ROWS_16(16), ROWS_16(32), ROWS_16(48)};

/* The usual case: a short literal, or none, and then a short copy from before it. The copy is
 * loaded first, since a load that overlaps a store just made would have to wait for it. */
static inline bool step_pair(progress *p) {
    const uint8_t *in = p->in + p->at;
    size_t has_literal = (in[0] & ~((WIDE - 1) << 2)) == LITERAL;
    size_t skip = has_literal ? (size_t)(in[0] >> 2) + 2 : 0, literal = skip - has_literal;
    size_t tag = in[skip];
    short_copy copy = short_copies[tag];
    size_t distance = (load32(in + skip + 1) & copy.next_mask) | copy.distance;
    size_t length = literal + copy.length;
    if (__builtin_expect(distance < length || distance > p->made, false)) return false;

    uint8_t *to = p->out + p->made, copied[WIDE];
    memcpy(copied, to + literal - distance, WIDE);
    copy_wide(to, in + 1);
    memcpy(to + literal, copied, WIDE);
    p->at += skip + 1 + (tag & 3);
    p->made += length;
    return true;
}

enum { WORD = 8, SHORTEST_COPY = 4, LONGEST_WORD_STEP = WORD + 1 };

/* At most `count` words as write/snappy_words.c makes them, and all with literals of one length, so
 * that no step waits for the tags of the one before. False if the first is of another form. */
static inline bool step_like_words(progress *p, size_t count) {
    const uint8_t *in = p->in + p->at;
    size_t tag = in[0], literal = (tag >> 2) + 1, start = p->made, made = start;
    if (tag == (WORD - 1) << 2) {
        memcpy(p->out + made, in + 1, WORD);
        p->at += LONGEST_WORD_STEP, p->made += WORD;
        return true;
    }
    if (tag & ~((SHORTEST_COPY - 1) << 2)) return false;
    uint8_t *out = p->out;
    uint64_t fresh = (UINT64_C(1) << 8 * literal) - 1;
    uint64_t mask = 0xFF | UINT64_C(0x1F) << 8 * (literal + 1);
    uint64_t tags = tag | ((WORD - SHORTEST_COPY - literal) << 2 | COPY_NEAR) << 8 * (literal + 1);
    for (size_t stop = made + count * WORD; made < stop; made += WORD, in += literal + 3) {
        uint64_t next = load64(in);
        size_t distance = (size_t)in[literal + 1] >> 5 << 8 | in[literal + 2];
        if ((next & mask) != tags || distance < WORD || distance > made) break;
        uint64_t word = (load64(out + made - distance) & ~fresh) | (next >> 8 & fresh);
        memcpy(out + made, &word, WORD);
    }
    p->at = (size_t)(in - p->in), p->made = made;
    return made > start;
}

static inline void step_words(progress *p) {
    if (p->made > p->size || p->at > p->end) return;
    size_t count;
    do count = lesser((p->end - p->at) / LONGEST_WORD_STEP, (p->size - p->made) / WORD);
    while (count && step_like_words(p, count));
}

bool snappy_expand(byte_cursor in, uint8_t *out, size_t size) {
    uint64_t stated;
    if (!cursor_varint(&in, &stated) || stated != size) return false;
    progress p = {in.at, 0, cursor_left(&in), out, 0, size};
    if (p.end && size && !step(&p)) return false;
    step_words(&p);
    while (p.at < p.end && p.made < size) {
        bool is_far_from_end = p.at + WIDE + 1 < p.end;
        if (!(is_far_from_end && step_pair(&p)) && !step(&p)) return false;
    }
    return p.at == p.end && p.made == size;
}
