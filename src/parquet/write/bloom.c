/* Split block bloom filters. */
#include "parquet/write/encodings.h"
#include "parquet/write/thrift.h"

#include <xxhash.h>

/* At least this many bits for each value keep false hits near 1%. */
enum { BITS_PER_VALUE = 10, BLOCK_WORDS = 8, BLOCK_BYTES = 32, MOST_BYTES = 16 << 20 };

silt_status hash_plain(const layout_leaf *leaf, str plain, parquet_buffer *out, silt_error *err) {
    uint32_t length = leaf->staged == STAGED_INT128 ? (uint32_t)leaf->node->fixed_length
                                                    : (uint32_t)staged_width(leaf->staged);
    for (size_t at = 0; at < plain.len; at += length) {
        if (leaf->staged == STAGED_TEXT) {
            memcpy(&length, plain.ptr + at, sizeof length);
            at += sizeof length;
        }
        uint64_t hash = XXH64(plain.ptr + at, length, 0);
        TRY(buffer_append(out, &hash, sizeof hash, err));
    }
    return SILT_OK;
}

static silt_status put_header(size_t size, parquet_buffer *out, silt_error *err) {
    thrift_writer header = {.out = {.mem = arena_new()}};
    thrift_put_i32(&header, 1, (int32_t)size);
    /* The algorithm, the hash and the compression: each is the first member of a union. */
    for (int id = 2; id <= 4; id++) {
        thrift_begin(&header, id);
        thrift_put_empty(&header, 1);
        thrift_end(&header);
    }
    str bytes = thrift_finish(&header);
    silt_status status = buffer_append(out, bytes.ptr, bytes.len, err);
    arena_free(header.out.mem);
    return status;
}

silt_status encode_bloom_filter(const uint64_t *hashes, size_t count, parquet_buffer *out,
                                silt_error *err) {
    static const uint32_t SALTS[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    size_t size = BLOCK_BYTES; /* some readers take only a power of two */
    while (size * 8 < count * BITS_PER_VALUE && size < MOST_BYTES) size *= 2;
    TRY(put_header(size, out, err));
    TRY(buffer_reserve(out, size, err));
    uint8_t *filter = memset(buffer_end(out), 0, size);
    out->size += size;
    for (size_t i = 0; i < count; i++) {
        uint8_t *block = filter + ((hashes[i] >> 32) * (size / BLOCK_BYTES) >> 32) * BLOCK_BYTES;
        for (size_t word = 0; word < BLOCK_WORDS; word++) {
            uint32_t bit = (uint32_t)hashes[i] * SALTS[word] >> 27;
            block[word * 4 + bit / 8] |= (uint8_t)(1U << bit % 8);
        }
    }
    return SILT_OK;
}
