/* Our Snappy decoder agrees with the library's: on any input, and on what either encoder
 * makes of it. */
#include "fuzz.h"
#include "parquet/decode/codec.h"
#include "parquet/write/snappy_words.h"

#include <snappy-c.h>
#include <stdlib.h>

enum { LARGEST = 1 << 20 };

static void compare(arena *mem, str packed) {
    size_t size;
    if (snappy_uncompressed_length(packed.ptr, packed.len, &size) != SNAPPY_OK || size > LARGEST)
        return;
    char *theirs = arena_bytes(mem, size), *padded = calloc(1, packed.len + BUFFER_SLACK);
    uint8_t *ours = malloc(size + BUFFER_SLACK);
    memcpy(padded, packed.ptr, packed.len);
    bool is_sound = snappy_expand(cursor_over((str){padded, packed.len}), ours, size);
    bool they_agree = snappy_uncompress(packed.ptr, packed.len, theirs, &size) == SNAPPY_OK;
    /* The library takes a literal of 2^32 bytes for an empty one. */
    assert(is_sound == they_agree ||
           (they_agree && str_find(packed, STR("\xFF\xFF\xFF\xFF")) >= 0));
    assert(!is_sound || memcmp(ours, theirs, size) == 0);
    free(ours);
    free(padded);
}

void fuzz_one(arena *mem, str input) {
    compare(mem, input);
    size_t size = snappy_max_compressed_length(input.len);
    char *packed = arena_bytes(mem, size);
    snappy_status status = snappy_compress(input.ptr, input.len, packed, &size);
    assert(status == SNAPPY_OK);
    compare(mem, (str){packed, size});
    if (input.len == 0) return;

    /* Each byte of the input changes one byte of a word, so that short inputs make whole pages. */
    size_t length = SNAPPY_WORDS_LEAST_BYTES + input.len % 8;
    uint8_t *page = (uint8_t *)arena_bytes(mem, length);
    for (size_t i = 0; i < length; i++) {
        uint8_t change = (uint8_t)input.ptr[i / 8 % input.len];
        page[i] = (uint8_t)((i < 8 ? 0 : page[i - 8]) + (change >> i % 8 & 1));
    }
    packed = arena_bytes(mem, length + length / 7);
    word_plan plan = {input.len / 8 % 8, 1 + input.len / 64 % 4};
    size = snappy_words_pack(plan, (str){(char *)page, length}, (uint8_t *)packed);
    compare(mem, (str){packed, size});
    char *back = arena_bytes(mem, length);
    status = snappy_uncompress(packed, size, back, &length);
    assert(status == SNAPPY_OK && memcmp(back, page, length) == 0);
}
