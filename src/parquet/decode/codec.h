/* codec.h: decompressing a page. */
#pragma once

#include "parquet/decode/bytes.h"
#include "parquet/format/metadata.h"

/* What the libraries keep from page to page. It starts zeroed. */
typedef struct {
    struct ZSTD_DCtx_s *zstd;
    struct z_stream_s *gzip;
} codec_state;

void codec_state_free(codec_state *state);

/* Replaces the content of `out`. Anything but `size` bytes is damage. */
MUST_CHECK silt_status codec_expand(codec_state *state, parquet_codec codec, byte_cursor in,
                                    size_t size, parquet_buffer *out, silt_error *err);

/* Snappy's raw format, to just `size` bytes. */
MUST_CHECK bool snappy_expand(byte_cursor in, uint8_t *out, size_t size);
