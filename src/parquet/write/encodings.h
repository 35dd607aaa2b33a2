/* encodings.h: Parquet's ways to pack numbers, and its codecs. Each appends to `out`. */
#pragma once

#include "parquet/buffer.h"
#include "parquet/write/layout.h"
#include "parquet/write/snappy_words.h"

static inline int bits_needed(uint64_t value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}

static inline uint8_t *put_varint(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* These two write zeros after the last value, so `values` lies in a parquet_buffer. */
MUST_CHECK silt_status encode_runs(uint16_t *values, size_t count, int width, parquet_buffer *out,
                                   silt_error *err);
MUST_CHECK silt_status encode_booleans(uint16_t *values, size_t count, parquet_buffer *out,
                                       silt_error *err);
/* What encode_runs would make of `count` times one value. */
MUST_CHECK silt_status encode_one_run(uint16_t value, size_t count, int width, parquet_buffer *out,
                                      silt_error *err);
MUST_CHECK silt_status encode_plain(const layout_leaf *leaf, const void *values, size_t count,
                                    parquet_buffer *out, silt_error *err);
/* DELTA_BINARY_PACKED, of integers of 4 or 8 bytes. */
MUST_CHECK silt_status encode_deltas(const void *values, size_t count, size_t width,
                                     parquet_buffer *out, silt_error *err);

/* A filter, with its header, for the values that have these hashes. */
MUST_CHECK silt_status encode_bloom_filter(const uint64_t *hashes, size_t count,
                                           parquet_buffer *out, silt_error *err);
/* Appends the hash of each value in `plain`, which encode_plain wrote. */
MUST_CHECK silt_status hash_plain(const layout_leaf *leaf, str plain, parquet_buffer *out,
                                  silt_error *err);

/* One thread's state, which starts zeroed. */
typedef struct {
    void *zstd, *zlib;
} compressor;

/* What a column's pages have shown so far. It starts zeroed. */
typedef struct {
    enum { SNAPPY_SEARCHED, SNAPPY_WORDS, SNAPPY_LITERAL } way;
    word_plan plan;
    int pages_left; /* until the next trial */
} snappy_habit;

parquet_codec codec_number(parquet_write_codec codec);
/* `habit` is NULL for a page that is not like the others. */
MUST_CHECK silt_status compress_page(compressor *state, parquet_write_codec codec,
                                     snappy_habit *habit, str page, parquet_buffer *out,
                                     silt_error *err);
void compressor_free(compressor *state);
