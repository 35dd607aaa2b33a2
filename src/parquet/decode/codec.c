#include "parquet/decode/codec.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <lz4.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

enum { GZIP_OR_ZLIB_WINDOW = 32 + MAX_WBITS, HADOOP_LENGTH_BYTES = 4 };

void codec_state_free(codec_state *state) {
    ZSTD_freeDCtx(state->zstd);
    if (state->gzip) inflateEnd(state->gzip);
    free(state->gzip);
    *state = (codec_state){0};
}

static bool prepare(codec_state *state, parquet_codec codec) {
    if (codec == CODEC_ZSTD && !state->zstd) return (state->zstd = ZSTD_createDCtx()) != NULL;
    if (codec != CODEC_GZIP || state->gzip) return true;
    z_stream *stream = calloc(1, sizeof *stream);
    if (stream && inflateInit2(stream, GZIP_OR_ZLIB_WINDOW) == Z_OK) state->gzip = stream;
    else free(stream);
    return state->gzip != NULL;
}

/* A page may hold several members. */
static bool expand_gzip(z_stream *stream, byte_cursor in, uint8_t *out, size_t size) {
    stream->next_in = in.at;
    stream->avail_in = (uInt)cursor_left(&in);
    stream->next_out = out;
    stream->avail_out = (uInt)size;
    while (stream->avail_out)
        if (inflateReset(stream) != Z_OK || inflate(stream, Z_FINISH) != Z_STREAM_END) return false;
    return true;
}

static int expand_lz4_block(byte_cursor in, uint8_t *out, size_t room) {
    return LZ4_decompress_safe((const char *)in.at, (char *)out, (int)cursor_left(&in), (int)room);
}

static bool take_hadoop_length(byte_cursor *in, size_t *out) {
    byte_cursor bytes;
    if (!cursor_take(in, HADOOP_LENGTH_BYTES, &bytes)) return false;
    *out = __builtin_bswap32(load32(bytes.at));
    return true;
}

/* Each frame states its expanded size, and then has blocks that state their own. */
static bool expand_hadoop_lz4(byte_cursor in, uint8_t *out, size_t size) {
    for (size_t frame, length; size;) {
        if (!take_hadoop_length(&in, &frame) || frame > size) return false;
        for (size -= frame; frame;) {
            byte_cursor block;
            if (!take_hadoop_length(&in, &length) || !cursor_take(&in, length, &block))
                return false;
            int made = expand_lz4_block(block, out, frame);
            if (made <= 0) return false;
            out += made;
            frame -= (size_t)made;
        }
    }
    return true;
}

static bool expand(codec_state *state, parquet_codec codec, byte_cursor in, uint8_t *out,
                   size_t size) {
    size_t made = size;
    switch (codec) {
    case CODEC_SNAPPY: return snappy_expand(in, out, size);
    case CODEC_GZIP: return expand_gzip(state->gzip, in, out, size);
    case CODEC_BROTLI:
        return BrotliDecoderDecompress(cursor_left(&in), in.at, &made, out) ==
                   BROTLI_DECODER_RESULT_SUCCESS &&
               made == size;
    case CODEC_LZ4:
        return expand_hadoop_lz4(in, out, size) || expand_lz4_block(in, out, size) == (int)size;
    case CODEC_LZ4_RAW: return expand_lz4_block(in, out, size) == (int)size;
    case CODEC_ZSTD:
        return ZSTD_decompressDCtx(state->zstd, out, size, in.at, cursor_left(&in)) == size;
    default: memcpy(out, in.at, size); return true;
    }
}

/* No byte of these formats stands for more, so a size beyond it is never given memory. */
static const size_t greatest_ratios[] = {
    [CODEC_UNCOMPRESSED] = 1, [CODEC_SNAPPY] = 22, [CODEC_GZIP] = 1032,
    [CODEC_BROTLI] = 1 << 22, [CODEC_LZ4] = 255,   [CODEC_ZSTD] = 1 << 16,
    [CODEC_LZ4_RAW] = 255};

silt_status codec_expand(codec_state *state, parquet_codec codec, byte_cursor in, size_t size,
                         parquet_buffer *out, silt_error *err) {
    if (codec >= COUNT_OF(greatest_ratios) || !greatest_ratios[codec])
        return error_set(err, SILT_UNSUPPORTED, "Write the file again with another codec.",
                         "it is compressed with %s, which silt cannot read",
                         codec == CODEC_LZO ? "LZO" : "an unknown codec");
    if (size > cursor_left(&in) * greatest_ratios[codec])
        return damaged(err, "a page states a size that its bytes cannot have");
    if (!prepare(state, codec)) return error_set(err, SILT_LIMIT, NULL, "out of memory");
    TRY(buffer_renew(out, size, err));
    if (!size || expand(state, codec, in, out->bytes, size)) return SILT_OK;
    return damaged(err, "a compressed page is damaged");
}
