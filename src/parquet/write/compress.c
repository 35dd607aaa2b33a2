#include "parquet/write/encodings.h"

#include "base/platform.h"
#include <lz4.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

enum { ZSTD_LEVEL = 1, GZIP_WINDOW = 15 + 16, GZIP_MEMORY_LEVEL = 8, FRAME_BYTES = 1024 };

parquet_codec codec_number(parquet_write_codec codec) {
    static const parquet_codec NUMBERS[] = {CODEC_SNAPPY, CODEC_UNCOMPRESSED, CODEC_GZIP,
                                            CODEC_LZ4_RAW, CODEC_ZSTD};
    return NUMBERS[codec];
}

/* Each gives the size, or 0 for a failure. */

static size_t snappy_by_library(str page, char *out, size_t room) {
    return snappy_compress(page.ptr, page.len, out, &room) == SNAPPY_OK ? room : 0;
}

static size_t snappy_as_literal(str page, char *out) {
    enum { LITERAL_OF_ANY_SIZE = 63 << 2 };
    uint32_t last = (uint32_t)page.len - 1;
    uint8_t *at = put_varint((uint8_t *)out, page.len);
    *at++ = LITERAL_OF_ANY_SIZE;
    at = platform_append(at, &last, sizeof last);
    return (size_t)((char *)platform_append(at, page.ptr, page.len) - out);
}

/* Numbers and hashes are what the library is slowest on, both ways, and gains least from. So now
 * and then a page is tried each way, to find the quickest that is nearly as small. */
static size_t try_snappy_ways(snappy_habit *habit, str page, char *out, size_t room) {
    enum { PAGES_PER_TRIAL = 64, LITERAL_SHARE = 16, WORDS_SHARE = 8 };
    word_plan plan = snappy_words_plan(page, (uint8_t *)out);
    size_t words = snappy_words_pack(plan, page, (uint8_t *)out);
    size_t searched = snappy_by_library(page, out, room);
    *habit = (snappy_habit){SNAPPY_SEARCHED, plan, PAGES_PER_TRIAL};
    if (searched >= page.len - page.len / LITERAL_SHARE) {
        habit->way = SNAPPY_LITERAL;
        return snappy_as_literal(page, out);
    }
    if (words >= page.len || words > searched + searched / WORDS_SHARE) return searched;
    habit->way = SNAPPY_WORDS;
    return snappy_words_pack(plan, page, (uint8_t *)out);
}

static size_t with_snappy(snappy_habit *habit, str page, char *out, size_t room) {
    if (!habit || page.len < SNAPPY_WORDS_LEAST_BYTES) return snappy_by_library(page, out, room);
    if (habit->pages_left-- <= 0) return try_snappy_ways(habit, page, out, room);
    if (habit->way == SNAPPY_SEARCHED) return snappy_by_library(page, out, room);
    if (habit->way == SNAPPY_LITERAL) return snappy_as_literal(page, out);
    size_t size = snappy_words_pack(habit->plan, page, (uint8_t *)out);
    return size < page.len ? size : try_snappy_ways(habit, page, out, room);
}

static size_t with_gzip(compressor *state, str page, char *out, size_t room) {
    z_stream *stream = state->zlib;
    if (!stream) {
        stream = state->zlib = calloc(1, sizeof *stream);
        if (!stream || deflateInit2(stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
                                    GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
            return 0;
    }
    if (deflateReset(stream) != Z_OK) return 0;
    stream->next_in = (Bytef *)page.ptr;
    stream->avail_in = (uInt)page.len;
    stream->next_out = (Bytef *)out;
    stream->avail_out = (uInt)room;
    return deflate(stream, Z_FINISH) == Z_STREAM_END ? stream->total_out : 0;
}

static size_t with_zstd(compressor *state, str page, char *out, size_t room) {
    if (!state->zstd) state->zstd = ZSTD_createCCtx();
    if (!state->zstd) return 0;
    size_t size = ZSTD_compressCCtx(state->zstd, out, room, page.ptr, page.len, ZSTD_LEVEL);
    return ZSTD_isError(size) ? 0 : size;
}

silt_status compress_page(compressor *state, parquet_write_codec codec, snappy_habit *habit,
                          str page, parquet_buffer *out, silt_error *err) {
    if (codec == WRITE_UNCOMPRESSED) return buffer_append(out, page.ptr, page.len, err);
    size_t room = snappy_max_compressed_length(page.len) + FRAME_BYTES; /* the others need less */
    TRY(buffer_reserve(out, room, err));
    char *at = (char *)buffer_end(out);
    size_t size;
    if (codec == WRITE_GZIP) size = with_gzip(state, page, at, room);
    else if (codec == WRITE_ZSTD) size = with_zstd(state, page, at, room);
    else if (codec == WRITE_LZ4_RAW)
        size = (size_t)LZ4_compress_default(page.ptr, at, (int)page.len,
                                            room < INT32_MAX ? (int)room : INT32_MAX);
    else size = with_snappy(habit, page, at, room);
    if (size == 0 || size > INT32_MAX)
        return error_set(err, SILT_ERROR, NULL, "could not compress a page of %zu bytes with %s",
                         page.len, parquet_codec_name(codec));
    out->size += size;
    return SILT_OK;
}

void compressor_free(compressor *state) {
    ZSTD_freeCCtx(state->zstd);
    if (state->zlib) deflateEnd(state->zlib);
    free(state->zlib);
}
