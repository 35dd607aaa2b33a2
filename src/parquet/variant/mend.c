#include "parquet/variant/mend.h"

#include "base/bounds.h"

#include <stdlib.h>

enum { LOST_LENGTH = 64, LENGTH_BYTES = sizeof(uint32_t), OFFSET_SIZE_BITS = 3 << BASIC_BITS };

typedef struct {
    const variant_table *keys;
    parquet_buffer *out;
    parquet_buffer members; /* of variant_member: those of the containers that are being written */
} mender;

static bool is_lost_text(str value) {
    return value.len == 1 + LOST_LENGTH && value.ptr[0] == BASIC_SHORT_STRING;
}

/* DuckDB lays items end to end, and that is how their lengths are known. */
static bool read_in_order(str value, int depth, variant_table *out) {
    if (depth > LIMIT_JSON_DEPTH || !variant_read_container(value, out)) return false;
    for (size_t i = 0; i < out->count; i++)
        if (variant_number(out->offsets, i) >= variant_number(out->offsets, i + 1)) return false;
    return true;
}

/* The most bytes that mending can add. Offsets may have to widen. */
static size_t growth(str value, int depth) {
    variant_table table;
    if (is_lost_text(value)) return LENGTH_BYTES;
    if (value.len <= LOST_LENGTH || !read_in_order(value, depth, &table)) return 0;
    size_t sum = 0;
    for (uint32_t i = 0; i < table.count; i++) sum += growth(variant_item(&table, i), depth + 1);
    return sum ? sum + ((size_t)table.count + 1) * (LENGTH_BYTES - table.offsets.size) : 0;
}

bool variant_has_lost_text(str value) {
    return growth(value, 0) > 0;
}

static silt_status put(mender *m, str value, int depth, silt_error *err);

static silt_status put_container(mender *m, str value, const variant_table *table, int depth,
                                 silt_error *err) {
    parquet_buffer *out = m->out;
    size_t count = table->count, id_size = table->ids.size, offset_size = table->offsets.size;
    size_t most = table->items.len + growth(value, depth);
    while (offset_size < LENGTH_BYTES && most >> 8 * offset_size) offset_size++;

    size_t header = out->size, first = m->members.size;
    TRY(buffer_append(out, value.ptr, (size_t)((const char *)table->ids.bytes - value.ptr), err));
    out->bytes[header] = (value.ptr[0] & ~OFFSET_SIZE_BITS) | (offset_size - 1) << BASIC_BITS;
    size_t ids = out->size, offsets = ids + count * id_size;
    size_t items = offsets + (count + 1) * offset_size;
    TRY(buffer_reserve(out, items - ids, err));
    TRY(buffer_reserve(&m->members, count * sizeof(variant_member), err));
    out->size = items;
    for (uint32_t i = 0; i < count; i++) {
        variant_member member = {.id = variant_number(table->ids, i), out->size - items};
        if (id_size && member.id < m->keys->count) member.key = variant_item(m->keys, member.id);
        TRY(buffer_append(&m->members, &member, sizeof member, err));
        TRY(put(m, variant_item(table, i), depth + 1, err));
    }

    variant_member *members = (variant_member *)(m->members.bytes + first);
    if (id_size) qsort(members, count, sizeof *members, variant_member_order);
    for (size_t i = 0; i < count; i++) {
        memcpy(out->bytes + ids + i * id_size, &members[i].id, id_size);
        memcpy(out->bytes + offsets + i * offset_size, &members[i].offset, offset_size);
    }
    memcpy(out->bytes + offsets + count * offset_size, &(size_t){out->size - items}, offset_size);
    m->members.size = first;
    return SILT_OK;
}

static silt_status put(mender *m, str value, int depth, silt_error *err) {
    static const uint8_t long_header[1 + LENGTH_BYTES] = {VARIANT_STRING << BASIC_BITS,
                                                          LOST_LENGTH};
    variant_table table;
    if (read_in_order(value, depth, &table)) return put_container(m, value, &table, depth, err);
    if (is_lost_text(value)) {
        TRY(buffer_append(m->out, long_header, sizeof long_header, err));
        value = str_skip(value, 1);
    }
    return buffer_append(m->out, value.ptr, value.len, err);
}

silt_status variant_mend(const variant_table *keys, str value, parquet_buffer *out,
                         silt_error *err) {
    mender m = {keys, out, {.memory = out->memory}};
    silt_status status = put(&m, value, 0, err);
    buffer_free(&m.members);
    return status;
}

static silt_status mend_one(mender *m, str metadata, vector_text *value, text_heap *heap,
                            silt_error *err) {
    variant_table keys;
    if (!variant_read_keys(metadata, &keys))
        return error_set(err, SILT_INVALID, NULL, "the keys of a variant cannot be stored");
    m->keys = &keys;
    m->out->size = 0;
    silt_status status = put(m, vector_text_get(value), 0, err);
    m->keys = NULL;
    TRY(status);
    if (!variant_is_sound(&keys, buffer_str(m->out)))
        return error_set(err, SILT_LIMIT, NULL,
                         "a variant cannot be stored: it is malformed, or nested more than %d deep",
                         LIMIT_JSON_DEPTH);
    uint8_t *bytes;
    TRY(heap_take(heap, m->out->size, &bytes, err));
    text_set(value, memcpy(bytes, m->out->bytes, m->out->size), (uint32_t)m->out->size);
    return SILT_OK;
}

silt_status variant_mend_each(const vector_text *metadata, vector_text *values, size_t count,
                              text_heap *heap, silt_error *err) {
    parquet_buffer out = {.memory = heap->blocks.memory};
    mender m = {.out = &out, .members = out};
    silt_status status = SILT_OK;
    for (size_t i = 0; i < count && status == SILT_OK; i++)
        status = mend_one(&m, vector_text_get(&metadata[i]), &values[i], heap, err);
    buffer_free(&m.members);
    buffer_free(&out);
    return status;
}
