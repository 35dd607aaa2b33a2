/* bytes.h: what all decoders share. Whatever they read or write has BUFFER_SLACK bytes after it. */
#pragma once

#include "parquet/buffer.h"

#define DAMAGE_HINT "Restore the file from a backup."
/* damaged(err, format, ...) */
#define damaged(err, ...) error_set((err), SILT_CORRUPT, DAMAGE_HINT, __VA_ARGS__)

typedef struct {
    const uint8_t *at, *end;
} byte_cursor;

static inline byte_cursor cursor_over(str bytes) {
    return (byte_cursor){(const uint8_t *)bytes.ptr, (const uint8_t *)bytes.ptr + bytes.len};
}

static inline size_t cursor_left(const byte_cursor *in) {
    return (size_t)(in->end - in->at);
}

static inline uint32_t load32(const void *from) {
    uint32_t number;
    memcpy(&number, from, sizeof number);
    return number;
}

static inline uint64_t load64(const void *from) {
    uint64_t number;
    memcpy(&number, from, sizeof number);
    return number;
}

static inline size_t lesser(size_t a, size_t b) {
    return a < b ? a : b;
}

MUST_CHECK static inline bool cursor_take(byte_cursor *in, size_t size, byte_cursor *out) {
    if (size > cursor_left(in)) return false;
    *out = (byte_cursor){in->at, in->at + size};
    in->at += size;
    return true;
}

/* Bytes that follow their four-byte length. */
MUST_CHECK static inline bool cursor_take_sized(byte_cursor *in, byte_cursor *out) {
    return cursor_take(in, sizeof(uint32_t), out) && cursor_take(in, load32(out->at), out);
}

MUST_CHECK static inline bool cursor_varint(byte_cursor *in, uint64_t *out) {
    *out = 0;
    for (int shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        *out |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}
