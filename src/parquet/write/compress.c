#include "parquet/write/encodings.h"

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

/* Hashes and random numbers are what Snappy is slowest on, both ways, and gains least from. */
static bool is_worth_snappy(str page, char *out, size_t room) {
    enum { SAMPLE_BYTES = 2048, SAMPLES = 2, SMALLEST_PAGE = 16 * SAMPLE_BYTES, WORTHY_SHARE = 16 };
    for (size_t i = 1; page.len >= SMALLEST_PAGE && i <= SAMPLES; i++) {
        size_t size = room;
        if (snappy_compress(page.ptr + page.len / (SAMPLES + 1) * i, SAMPLE_BYTES, out, &size) !=
                SNAPPY_OK ||
            size < SAMPLE_BYTES - SAMPLE_BYTES / WORTHY_SHARE)
            return true;
    }
    return page.len < SMALLEST_PAGE;
}

static size_t with_snappy(str page, char *out, size_t room) {
    enum { LITERAL_OF_ANY_SIZE = 63 << 2 };
    if (is_worth_snappy(page, out, room))
        return snappy_compress(page.ptr, page.len, out, &room) == SNAPPY_OK ? room : 0;
    uint32_t last = (uint32_t)page.len - 1;
    uint8_t *at = put_varint((uint8_t *)out, page.len);
    *at++ = LITERAL_OF_ANY_SIZE;
    at = mempcpy(at, &last, sizeof last);
    return (size_t)((char *)mempcpy(at, page.ptr, page.len) - out);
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

silt_status compress_page(compressor *state, parquet_write_codec codec, str page,
                          parquet_buffer *out, silt_error *err) {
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
    else size = with_snappy(page, at, room);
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
