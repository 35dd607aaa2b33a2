/* Deletion vectors: the input as a bitmap under a right checksum, as a whole file, and as Z85. */
#include "fuzz.h"
#include "protocol/deletion_vector.h"

#include <endian.h>
#include <zlib.h>

static void add_word(strbuf *out, uint32_t value) {
    value = htobe32(value);
    strbuf_add(out, (str){(const char *)&value, sizeof value});
}

static void decode(arena *mem, dv_descriptor dv, str file) {
    silt_error err;
    roaring64_bitmap_t *rows = NULL, *again;
    /* The cardinality is checked last, and a bitmap that fails only there is still handed out. */
    if (dv_decode(mem, &dv, file, &rows, &err) != SILT_OK && !rows) return;
    dv_file written = dv_file_new(mem);
    const dv_descriptor *stored;
    silt_status status = dv_file_add(&written, rows, &stored, &err);
    if (status == SILT_OK)
        status = dv_decode(mem, stored, strbuf_str(&written.content), &again, &err);
    assert(status == SILT_OK && roaring64_bitmap_equals(rows, again));
}

void fuzz_one(arena *mem, str input) {
    int32_t size = (int32_t)input.len;
    strbuf file = {.mem = mem};
    add_word(&file, (uint32_t)size);
    strbuf_add(&file, input);
    add_word(&file, (uint32_t)crc32_z(0, (const Bytef *)input.ptr, input.len));
    decode(mem, (dv_descriptor){'u', .size_in_bytes = size}, strbuf_str(&file));
    decode(mem, (dv_descriptor){'u', true, 1, .size_in_bytes = size - 9}, input);
    decode(mem, (dv_descriptor){'i', .size_in_bytes = size / 5 * 4, .path_or_inline = input},
           STR_NULL);
}
