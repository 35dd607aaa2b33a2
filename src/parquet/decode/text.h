/* text.h: checking text, and keeping the bytes that vectors point to. */
#pragma once

#include "parquet/decode/bytes.h"
#include "parquet/vector.h"

bool text_is_ascii(str bytes);
bool text_is_utf8(str bytes);
MUST_CHECK silt_status text_check(const vector_text *texts, size_t count, silt_error *err);

/* As vector_text_of, for bytes that have slack after them. */
static inline void text_set(vector_text *out, const uint8_t *bytes, uint32_t length) {
    static const uint8_t masks[2 * VECTOR_INLINE_BYTES] = {255, 255, 255, 255, 255, 255,
                                                           255, 255, 255, 255, 255, 255};
    bool is_short = length <= VECTOR_INLINE_BYTES;
    const uint8_t *mask = masks + (is_short ? VECTOR_INLINE_BYTES - length : 0);
    uint64_t head = length | (uint64_t)(load32(bytes) & load32(mask)) << 32;
    uint64_t rest = load64(bytes + 4) & load64(mask + 4);
    uint64_t tail = is_short ? rest : (uintptr_t)bytes;
    memcpy(out, &head, sizeof head);
    memcpy((char *)out + sizeof head, &tail, sizeof tail);
}

/* Bytes that stay where they are until it is cleared: `text_heap heap = {{.memory = memory}};`. */
typedef struct {
    parquet_buffer blocks; /* of parquet_buffer */
} text_heap;

MUST_CHECK silt_status heap_take(text_heap *heap, size_t size, uint8_t **out, silt_error *err);
/* Takes over the bytes of `buffer`, and leaves it empty. */
MUST_CHECK silt_status heap_adopt(text_heap *heap, parquet_buffer *buffer, silt_error *err);
void heap_clear(text_heap *heap);
