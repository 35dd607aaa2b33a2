/* window.h: the bytes of one column chunk, a part at a time. From an object store the next part is
 * fetched in the background. */
#pragma once

#include "parquet/decode/bytes.h"
#include "parquet/file.h"

typedef VEC(parquet_extent) extent_list;
typedef struct fetch_ahead fetch_ahead;

/* The caller sets the first four members, and may lend the first bytes through window_lend. */
typedef struct {
    const parquet_file *file;
    extent_list wanted;   /* ascending: what is worth reading before it is asked for */
    int64_t usual_length; /* of a request */
    parquet_buffer own;

    parquet_extent held;
    const uint8_t *bytes;
    fetch_ahead *ahead;
} byte_window;

/* What the next request would be, for bytes from `offset` on. It is empty if none are wanted. */
parquet_extent window_next_extent(const byte_window *window, int64_t offset);
void window_lend(byte_window *window, parquet_extent extent, const void *bytes);
/* At least the bytes of `extent`, which lies in the file, and any that are held after them. They
 * stay until the next call. */
MUST_CHECK silt_status window_view(byte_window *window, parquet_extent extent, byte_cursor *out,
                                   silt_error *err);
void window_close(byte_window *window);
