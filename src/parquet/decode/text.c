#include "parquet/decode/text.h"

#include "parquet/kernels/kernels.h"

enum { LEAST_BLOCK = 16 << 10 };

bool text_is_ascii(str bytes) {
    return !bytes.len || kernels->ascii_prefix((const uint8_t *)bytes.ptr, bytes.len) == bytes.len;
}

static bool continues(uint8_t byte) {
    return (byte & 0xC0) == 0x80;
}

/* 0 for what is no character: cut off, spelled too long, a surrogate, or past U+10FFFF. */
static size_t character_size(const uint8_t *at, size_t left) {
    uint8_t lead = at[0];
    if (lead < 0x80) return 1;
    if (lead < 0xC2 || left < 2 || !continues(at[1])) return 0;
    if (lead < 0xE0) return 2;
    if (left < 3 || !continues(at[2])) return 0;
    if (lead < 0xF0)
        return (lead == 0xE0 && at[1] < 0xA0) || (lead == 0xED && at[1] > 0x9F) ? 0 : 3;
    if (lead > 0xF4 || left < 4 || !continues(at[3])) return 0;
    return (lead == 0xF0 && at[1] < 0x90) || (lead == 0xF4 && at[1] > 0x8F) ? 0 : 4;
}

bool text_is_utf8(str bytes) {
    const uint8_t *at = (const uint8_t *)bytes.ptr;
    for (size_t left = bytes.len, size; left; left -= size, at += size) {
        bool looks_plain = left >= 8 && !(load64(at) & UINT64_C(0x8080808080808080));
        size = looks_plain ? kernels->ascii_prefix(at, left) : character_size(at, left);
        if (!size) return false;
    }
    return true;
}

silt_status text_check(const vector_text *texts, size_t count, silt_error *err) {
    for (size_t i = 0; i < count; i++)
        if (!text_is_utf8(vector_text_get(&texts[i])))
            return error_set(err, SILT_CORRUPT,
                             "Restore the file, or keep such values in a BINARY column.",
                             "it holds text that is not UTF-8");
    return SILT_OK;
}

static parquet_buffer *last_block(const text_heap *heap) {
    return heap->blocks.size ? (parquet_buffer *)buffer_end(&heap->blocks) - 1 : NULL;
}

silt_status heap_adopt(text_heap *heap, parquet_buffer *buffer, silt_error *err) {
    TRY(buffer_append(&heap->blocks, buffer, sizeof *buffer, err));
    *buffer = (parquet_buffer){.memory = buffer->memory};
    return SILT_OK;
}

silt_status heap_take(text_heap *heap, size_t size, uint8_t **out, silt_error *err) {
    parquet_buffer *block = last_block(heap);
    if (!block || !block->bytes || size > block->capacity - block->size) {
        TRY(heap_adopt(heap, &(parquet_buffer){.memory = heap->blocks.memory}, err));
        block = last_block(heap);
        TRY(buffer_reserve(block, size > LEAST_BLOCK ? size : LEAST_BLOCK, err));
    }
    *out = buffer_end(block);
    block->size += size;
    return SILT_OK;
}

void heap_clear(text_heap *heap) {
    for (parquet_buffer *block; (block = last_block(heap)); heap->blocks.size -= sizeof *block)
        buffer_free(block);
    buffer_free(&heap->blocks);
}
