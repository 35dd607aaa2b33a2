/* buffer.h: bytes that grow, in a parquet_memory: `parquet_buffer b = {.memory = memory};`.
 *
 * BUFFER_SLACK more bytes than were reserved may be read and written, so that wide copies need no
 * special last step. They hold nothing that means anything. */
#pragma once

#include "base/str.h"
#include "parquet/memory.h"

enum { BUFFER_SLACK = 64 };

typedef struct {
    const parquet_memory *memory;
    uint8_t *bytes;
    size_t size, capacity;
} parquet_buffer;

MUST_CHECK silt_status buffer_grow(parquet_buffer *buffer, size_t more, silt_error *err);
/* Leaves it empty, and fit for use. */
void buffer_free(parquet_buffer *buffer);

/* Room for `more` bytes after the first `size`, which are kept but may move. */
MUST_CHECK static inline silt_status buffer_reserve(parquet_buffer *buffer, size_t more,
                                                    silt_error *err) {
    if (buffer->bytes && more <= buffer->capacity - buffer->size) return SILT_OK;
    return buffer_grow(buffer, more, err);
}

/* Drops the content, and leaves `size` bytes for the caller to fill. */
MUST_CHECK static inline silt_status buffer_renew(parquet_buffer *buffer, size_t size,
                                                  silt_error *err) {
    buffer->size = 0;
    TRY(buffer_reserve(buffer, size, err));
    buffer->size = size;
    return SILT_OK;
}

MUST_CHECK static inline silt_status buffer_append(parquet_buffer *buffer, const void *bytes,
                                                   size_t size, silt_error *err) {
    TRY(buffer_reserve(buffer, size, err));
    if (size) memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    return SILT_OK;
}

static inline uint8_t *buffer_end(const parquet_buffer *buffer) {
    return buffer->bytes + buffer->size;
}

static inline str buffer_str(const parquet_buffer *buffer) {
    return (str){(const char *)buffer->bytes, buffer->size};
}
