#include "base/random.h"

#include <stdlib.h>
#include <sys/random.h>

static void fill(void *bytes, size_t size) {
    /* File names and commit ids rest on this; going on without it could overwrite data. */
    if (getentropy(bytes, size) != 0) abort();
}

uint64_t random_u64(void) {
    uint64_t value;
    fill(&value, sizeof value);
    return value;
}

void uuid_generate(uint8_t out[UUID_BYTES]) {
    fill(out, UUID_BYTES);
    out[6] = (out[6] & 0x0F) | 0x40; /* version 4 */
    out[8] = (out[8] & 0x3F) | 0x80; /* the variant of RFC 4122 */
}

str uuid_format(arena *mem, const uint8_t bytes[UUID_BYTES]) {
    strbuf out = {.mem = mem};
    for (size_t i = 0; i < UUID_BYTES; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) strbuf_char(&out, '-');
        strbuf_char(&out, "0123456789abcdef"[bytes[i] >> 4]);
        strbuf_char(&out, "0123456789abcdef"[bytes[i] & 15]);
    }
    return strbuf_str(&out);
}

str uuid_new(arena *mem) {
    uint8_t bytes[UUID_BYTES];
    uuid_generate(bytes);
    return uuid_format(mem, bytes);
}
