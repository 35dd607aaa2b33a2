#include "parquet/buffer.h"

#include <stdlib.h>

enum { LEAST_CAPACITY = 256 - BUFFER_SLACK };

silt_status memory_take(const parquet_memory *memory, size_t size, void **out, silt_error *err) {
    if (memory && size < SIZE_MAX / 2) return memory->take(memory->context, size, out, err);
    *out = size < SIZE_MAX / 2 ? malloc(size) : NULL;
    if (*out) return SILT_OK;
    return error_set(err, SILT_LIMIT, NULL, "out of memory: %zu bytes could not be had", size);
}

void memory_give_back(const parquet_memory *memory, void *block, size_t size) {
    if (!memory) free(block);
    else if (block) memory->give_back(memory->context, block, size);
}

void buffer_free(parquet_buffer *buffer) {
    memory_give_back(buffer->memory, buffer->bytes, buffer->capacity + BUFFER_SLACK);
    buffer->bytes = NULL;
    buffer->size = buffer->capacity = 0;
}

silt_status buffer_grow(parquet_buffer *buffer, size_t more, silt_error *err) {
    size_t kept = buffer->size;
    size_t capacity = more < SIZE_MAX / 4 ? kept + more : SIZE_MAX / 2;
    size_t roomy = buffer->capacity + (kept ? buffer->capacity : buffer->capacity / 4);
    if (capacity < roomy) capacity = roomy;
    if (capacity < LEAST_CAPACITY) capacity = LEAST_CAPACITY;
    if (!kept) buffer_free(buffer);

    void *block;
    TRY(memory_take(buffer->memory, capacity + BUFFER_SLACK, &block, err));
    if (kept) memcpy(block, buffer->bytes, kept);
    buffer_free(buffer);
    *buffer = (parquet_buffer){buffer->memory, block, kept, capacity};
    return SILT_OK;
}
