#include "parquet/decode/values.h"

#include "parquet/kernels/kernels.h"

#include <assert.h>

enum { INT96_BYTES = 12 };

size_t stored_size(const parquet_node *node) {
    switch (node->physical) {
    case PHYSICAL_BOOLEAN: return 1;
    case PHYSICAL_INT32:
    case PHYSICAL_FLOAT: return sizeof(uint32_t);
    case PHYSICAL_INT96: return INT96_BYTES;
    case PHYSICAL_BYTE_ARRAY: return sizeof(vector_text);
    case PHYSICAL_FIXED_BYTES: return (size_t)node->fixed_length;
    default: return sizeof(uint64_t);
    }
}

static silt_status sound(bool is_sound, silt_error *err) {
    return is_sound ? SILT_OK : damaged(err, "the values of a page are damaged or cut off");
}

static bool suits(parquet_encoding encoding, physical_type type) {
    bool is_bytes = type == PHYSICAL_BYTE_ARRAY || type == PHYSICAL_FIXED_BYTES;
    switch (encoding) {
    case ENCODING_PLAIN: return true;
    case ENCODING_RLE: return type == PHYSICAL_BOOLEAN;
    case ENCODING_DELTA_BINARY_PACKED: return type == PHYSICAL_INT32 || type == PHYSICAL_INT64;
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
    case ENCODING_DELTA_BYTE_ARRAY: return is_bytes;
    case ENCODING_BYTE_STREAM_SPLIT: return type != PHYSICAL_BOOLEAN && type != PHYSICAL_BYTE_ARRAY;
    default: return false;
    }
}

static bool open_lengths(byte_cursor *in, delta_decoder *out) {
    return delta_open(*in, out) && delta_rest(out, in);
}

silt_status values_open(value_decoder *v, parquet_encoding encoding, byte_cursor in,
                        silt_error *err) {
    if (encoding > ENCODING_BYTE_STREAM_SPLIT)
        return error_set(err, SILT_UNSUPPORTED, "Write the file again with another encoding.",
                         "a page has encoding %u, which silt does not know", encoding);
    if (!suits(encoding, v->node->physical))
        return damaged(err, "a page has an encoding that does not suit its type");
    v->encoding = encoding;
    v->in = in;
    size_t size = stored_size(v->node);
    switch (encoding) {
    case ENCODING_RLE:
        TRY(sound(cursor_take_sized(&v->in, &in), err));
        v->booleans = runs_open(in, 1);
        return SILT_OK;
    case ENCODING_DELTA_BINARY_PACKED: return sound(delta_open(in, &v->numbers), err);
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY: return sound(open_lengths(&v->in, &v->numbers), err);
    case ENCODING_DELTA_BYTE_ARRAY:
        /* `previous` stays: an old parquet-mr let a page start like the end of the last one. */
        return sound(open_lengths(&v->in, &v->prefixes) && open_lengths(&v->in, &v->numbers), err);
    case ENCODING_BYTE_STREAM_SPLIT:
        TRY(sound(size && cursor_left(&in) % size == 0, err));
        v->stride = cursor_left(&in) / size;
        v->position = 0;
        return SILT_OK;
    default: v->booleans = runs_open_packed(in, 1, RUN_PACKED); return SILT_OK;
    }
}

/* In the functions below, a NULL `out` skips the values. */

static silt_status read_plain_text(value_decoder *v, size_t count, vector_text *out,
                                   silt_error *err) {
    const uint8_t *start = v->in.at;
    size_t at = 0, size = cursor_left(&v->in);
    uint32_t length_bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t length = load32(start + at);
        const uint8_t *bytes = start + at + sizeof length;
        at += sizeof length + length;
        if (at > size) return sound(false, err);
        length_bits |= length;
        if (out) text_set(&out[i], bytes, length);
    }
    v->in.at += at;
    if (!out || !v->is_text) return SILT_OK;
    /* Small lengths are ASCII themselves, so no character can reach across one. */
    if (length_bits < 0x80 && text_is_utf8((str){(const char *)start, at})) return SILT_OK;
    return text_check(out, count, err);
}

/* Values that lie end to end from `bytes` on. */
static silt_status give_joined(const value_decoder *v, const uint8_t *bytes,
                               const uint32_t *lengths, size_t count, vector_text *room,
                               const void **out, silt_error *err) {
    if (v->node->physical == PHYSICAL_FIXED_BYTES) {
        for (size_t i = 0; i < count; i++) TRY(sound(lengths[i] == stored_size(v->node), err));
        *out = bytes;
        return SILT_OK;
    }
    size_t at = 0;
    for (size_t i = 0; i < count; at += lengths[i++]) text_set(&room[i], bytes + at, lengths[i]);
    if (!v->is_text || text_is_ascii((str){(const char *)bytes, at})) return SILT_OK;
    return text_check(room, count, err);
}

static bool take_lengths(value_decoder *v, size_t count, uint32_t *lengths, byte_cursor *bytes) {
    if (!delta_read(&v->numbers, count, sizeof *lengths, lengths)) return false;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += lengths[i];
    return cursor_take(&v->in, total, bytes);
}

static silt_status read_by_lengths(value_decoder *v, size_t count, void *room, const void **out,
                                   silt_error *err) {
    uint32_t lengths[VECTOR_ROWS];
    byte_cursor bytes;
    TRY(sound(take_lengths(v, count, lengths, &bytes), err));
    return out ? give_joined(v, bytes.at, lengths, count, room, out, err) : SILT_OK;
}

static silt_status read_by_prefixes(value_decoder *v, size_t count, void *room, text_heap *heap,
                                    const void **out, silt_error *err) {
    uint32_t prefixes[VECTOR_ROWS], lengths[VECTOR_ROWS];
    byte_cursor suffixes;
    TRY(sound(delta_read(&v->prefixes, count, sizeof *prefixes, prefixes) &&
                  take_lengths(v, count, lengths, &suffixes),
              err));
    size_t total = 0, longest = 0;
    for (size_t i = 0, length = v->previous.size; i < count; i++) {
        TRY(sound(prefixes[i] <= length && lengths[i] <= INT32_MAX - prefixes[i], err));
        total += length = lengths[i] += prefixes[i];
        if (length > longest) longest = length;
    }
    uint8_t *joined = NULL;
    TRY(buffer_reserve(&v->previous, longest, err));
    if (out) TRY(heap_take(heap, total, &joined, err));
    for (size_t i = 0, at = 0; i < count; at += lengths[i++]) {
        memcpy(v->previous.bytes + prefixes[i], suffixes.at, lengths[i] - prefixes[i]);
        suffixes.at += lengths[i] - prefixes[i];
        v->previous.size = lengths[i];
        if (joined) memcpy(joined + at, v->previous.bytes, lengths[i]);
    }
    return out ? give_joined(v, joined, lengths, count, room, out, err) : SILT_OK;
}

static silt_status read_split(value_decoder *v, size_t count, uint8_t *room, text_heap *heap,
                              const void **out, silt_error *err) {
    size_t size = stored_size(v->node), first = v->position;
    TRY(sound(count <= v->stride - first, err));
    v->position += count;
    if (!out) return SILT_OK;
    if (v->node->physical == PHYSICAL_FIXED_BYTES) TRY(heap_take(heap, count * size, &room, err));
    kernels->join_streams(v->in.at + first, v->stride, size, count, room);
    *out = room;
    return SILT_OK;
}

static silt_status decode(value_decoder *v, size_t count, void *room, text_heap *heap,
                          const void **out, silt_error *err) {
    assert(count <= VECTOR_ROWS);
    if (v->node->physical == PHYSICAL_BOOLEAN)
        return sound(
            out ? runs_read_bytes(&v->booleans, count, room) : runs_skip(&v->booleans, count), err);
    switch (v->encoding) {
    case ENCODING_DELTA_BINARY_PACKED:
        return sound(delta_read(&v->numbers, count, stored_size(v->node), room), err);
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY: return read_by_lengths(v, count, room, out, err);
    case ENCODING_DELTA_BYTE_ARRAY: return read_by_prefixes(v, count, room, heap, out, err);
    case ENCODING_BYTE_STREAM_SPLIT: return read_split(v, count, room, heap, out, err);
    default: break;
    }
    if (v->node->physical == PHYSICAL_BYTE_ARRAY)
        return read_plain_text(v, count, out ? room : NULL, err);
    byte_cursor plain = {0};
    TRY(sound(cursor_take(&v->in, count * stored_size(v->node), &plain), err));
    if (out) *out = plain.at;
    return SILT_OK;
}

silt_status values_read(value_decoder *values, size_t count, void *room, text_heap *heap,
                        const void **out, silt_error *err) {
    *out = room;
    return decode(values, count, room, heap, out, err);
}

silt_status values_skip(value_decoder *values, size_t count, silt_error *err) {
    uint64_t sums[VECTOR_ROWS];
    return decode(values, count, sums, NULL, NULL, err);
}
