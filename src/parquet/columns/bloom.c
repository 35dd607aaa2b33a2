/* Bloom filters. They hold hashes of values as stored, so a value is converted back first. */
#include "parquet/columns/column.h"
#include "parquet/decode/values.h"

#include <math.h>
#include <xxhash.h>

enum { BLOCK_WORDS = 8, BLOCK_BYTES = BLOCK_WORDS * sizeof(uint32_t), HEADER_ROOM = 64 };

typedef struct {
    arena *mem;
    VEC(uint64_t) hashes;
} probe;

static void add_bytes(probe *p, const void *bytes, size_t size) {
    VEC_PUSH(p->mem, &p->hashes, XXH64(size ? bytes : "", size, 0));
}

/* These add a hash for each stored form of a value, and are false if there are too many forms. */

static bool add_real(probe *p, const parquet_node *node, double number) {
    float single = (float)number;
    if (node->physical == PHYSICAL_DOUBLE) add_bytes(p, &number, sizeof number);
    else if (node->physical == PHYSICAL_FLOAT) add_bytes(p, &single, sizeof single);
    else return false;
    return !isnan(number);
}

static bool add_integer(probe *p, const conversion *how, int128 number) {
    const parquet_node *node = how->node;
    size_t size = stored_size(node);
    if (how->divisor != 1 || how->calendar || node->physical == PHYSICAL_INT96 ||
        node->physical == PHYSICAL_BYTE_ARRAY || size > sizeof number)
        return false;
    if (number % how->factor) return true;
    number /= how->factor;
    uint8_t bytes[sizeof number];
    for (size_t i = 0; i < size; i++)
        bytes[node->physical == PHYSICAL_FIXED_BYTES ? size - 1 - i : i] =
            (uint8_t)(number >> 8 * i);
    add_bytes(p, bytes, size);
    return true;
}

static bool add_value(probe *p, const parquet_column *column, const scalar *value) {
    if (value->is_null) return true;
    if (value->kind != column->type->kind) return false;
    switch (value->kind) {
    case TYPE_BOOLEAN: return false;
    case TYPE_STRING:
    case TYPE_BINARY: add_bytes(p, value->bytes.ptr, value->bytes.len); return true;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return add_real(p, column->node, value->real) &&
               (value->real != 0 || add_real(p, column->node, -value->real));
    case TYPE_DECIMAL:
        return value->scale == column->type->scale &&
               add_integer(p, &column->conversion, value->decimal);
    default: return add_integer(p, &column->conversion, value->integer);
    }
}

static bool block_has(const char *block, uint64_t hash) {
    static const uint32_t salts[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        if (!(load32(block + i * sizeof *salts) >> ((uint32_t)hash * salts[i] >> 27) & 1))
            return false;
    return true;
}

/* A filter that is cheap to read comes whole. Of any other, only the blocks that matter do. */
static silt_status search(const parquet_file *file, parquet_extent filter, const probe *p,
                          bool *out, silt_error *err) {
    int64_t room = filter.length ? filter.length : file->data_end - filter.offset;
    parquet_extent start = {filter.offset, room};
    if (room > HEADER_ROOM && (!filter.length || room > 2 * file_cheap_gap(file)))
        start.length = HEADER_ROOM;
    str head;
    size_t header_size, size;
    TRY(file_fetch(file, &start, 1, p->mem, &head, err));
    if (!bloom_header_parse(head, &header_size, &size) || size % BLOCK_BYTES ||
        (int64_t)(header_size + size) > room ||
        (filter.length && (int64_t)(header_size + size) != room))
        return SILT_OK;

    size_t count = p->hashes.count;
    parquet_extent *extents = NEW_ARRAY(p->mem, parquet_extent, count);
    str *blocks = NEW_ARRAY(p->mem, str, count);
    bool is_whole = header_size + size <= head.len;
    for (size_t i = 0; i < count; i++) {
        size_t block = (p->hashes.items[i] >> 32) * (size / BLOCK_BYTES) >> 32;
        size_t at = header_size + block * BLOCK_BYTES;
        extents[i] = (parquet_extent){filter.offset + (int64_t)at, BLOCK_BYTES};
        if (is_whole) blocks[i] = str_skip(head, at);
    }
    if (!is_whole) TRY(file_fetch(file, extents, count, p->mem, blocks, err));
    *out = false;
    for (size_t i = 0; i < count && !*out; i++) *out = block_has(blocks[i].ptr, p->hashes.items[i]);
    return SILT_OK;
}

silt_status parquet_may_contain(const parquet_column *column, size_t group, const scalar *values,
                                size_t count, arena *scratch, bool *out, silt_error *err) {
    *out = column->node != NULL;
    if (!column_is_leaf(column)) return SILT_OK;
    parquet_extent filter = column_chunk(column, group)->bloom_filter;
    if (!filter.offset) return SILT_OK;
    probe p = {.mem = scratch};
    for (size_t i = 0; i < count; i++)
        if (!add_value(&p, column, &values[i])) return SILT_OK;
    return column_blame(column, search(column->file, filter, &p, out, err), err);
}
