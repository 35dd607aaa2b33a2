/* pages.h: the pages of one column chunk, in order. A page whose header is passed over is neither
 * checked nor decompressed. */
#pragma once

#include "parquet/decode/codec.h"
#include "parquet/decode/runs.h"
#include "parquet/read/window.h"

typedef struct {
    const parquet_node *node;
    const parquet_chunk *chunk;
    codec_state *codecs;
    byte_window window;
    page_locations index; /* empty unless it is worth having */
    int64_t next;         /* where the next header is */
    int64_t body;         /* and where the last one ended */
    page_header header;
    parquet_buffer expanded;
} page_stream;

typedef struct {
    run_decoder repetitions, definitions;
    byte_cursor values;
} page_content;

MUST_CHECK silt_status pages_next_header(page_stream *pages, silt_error *err);
/* The content of the page whose header was read last, which stays until the stream is used again.
 * With `to_keep`, its values lie in `expanded`, which the caller may then take over. */
MUST_CHECK silt_status pages_open(page_stream *pages, bool to_keep, page_content *out,
                                  silt_error *err);
void pages_close(page_stream *pages);

/* The position in the index of the page that has this row of the group. */
size_t pages_find_row(const page_stream *pages, int64_t row);
