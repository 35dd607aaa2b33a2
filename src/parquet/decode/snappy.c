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

bool snappy_expand(byte_cursor in, uint8_t *out, size_t size) {
    uint64_t stated;
    if (!cursor_varint(&in, &stated) || stated != size) return false;
    const uint8_t *bytes = in.at;
    size_t at = 0, end = cursor_left(&in), made = 0;
    /* A step may pass either end by less than the slack, which stops the loop. */
    while (at < end && made < size) {
        size_t tag = bytes[at], length = (tag >> 2) + 1, distance;
        uint32_t next = load32(bytes + at + 1);
        if ((tag & 3) == LITERAL) {
            at++;
            if (length <= LONGEST_IN_TAG) {
                copy_short(out + made, bytes + at, length);
            } else {
                size_t extra = length - LONGEST_IN_TAG;
                length = (next & ((UINT64_C(1) << 8 * extra) - 1)) + 1;
                at += extra;
                if (at + length > end || made + length > size) return false;
                memcpy(out + made, bytes + at, length);
            }
            at += length;
            made += length;
            continue;
        }
        if ((tag & 3) == COPY_FAR) {
            distance = next;
            at += 5;
        } else {
            bool is_near = (tag & 3) == COPY_NEAR;
            distance = is_near ? (tag >> 5 << 8 | (next & 0xFF)) : next & 0xFFFF;
            length = is_near ? (tag >> 2 & 7) + 4 : length;
            at += 1 + (tag & 3);
        }
        if (distance - 1 >= made) return false;
        if (distance >= length) copy_short(out + made, out + made - distance, length);
        else if (made + length <= size) repeat(out + made, distance, length);
        made += length;
    }
    return at == end && made == size;
}
