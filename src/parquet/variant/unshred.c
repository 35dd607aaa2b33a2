/* Putting a variant's parts together. Whatever is written here has four-byte counts, ids and
 * offsets. Stored bytes are checked before they are copied, so the result is sound. */
#include "parquet/variant/mend.h"
#include "parquet/variant/shredding.h"

#include <stdlib.h>

enum { WIDE_METADATA = 0xC0 | VARIANT_VERSION };
enum { WIDE_OBJECT = 0x7C | BASIC_OBJECT, WIDE_ARRAY = 0x1C | BASIC_ARRAY };
enum { WORD = sizeof(uint32_t) };

typedef struct {
    str metadata; /* the last that was checked */
    variant_table keys;
    parquet_buffer added;   /* of str: shredded names, which follow the row's own keys */
    parquet_buffer members; /* of variant_member: those of the objects that are being written */
    parquet_buffer value, new_metadata;
    bool is_from_duckdb;
    text_heap *heap;
} builder;

/* A column in the tree, and its values. */
typedef struct {
    const parquet_column *column;
    const column_vector *vector;
} part;

static part child(part parent, size_t position) {
    return (part){&parent.column->children[position], &parent.vector->children[position]};
}

static bool holds(part p, size_t row) {
    return vector_is_valid(p.vector, row);
}

static str text_at(part p, size_t row) {
    return vector_text_get((const vector_text *)p.vector->values + row);
}

static bool has_value(part holder, size_t row) {
    return holds(child(holder, PART_VALUE), row) || holds(child(holder, PART_TYPED), row);
}

static silt_status sound(bool is_sound, silt_error *err) {
    return is_sound ? SILT_OK : damaged(err, "a plain or shredded variant is damaged");
}

static silt_status put_byte(parquet_buffer *out, int byte, silt_error *err) {
    return buffer_append(out, &(uint8_t){(uint8_t)byte}, 1, err);
}

static silt_status put_word(parquet_buffer *out, size_t number, silt_error *err) {
    return buffer_append(out, &(uint32_t){(uint32_t)number}, WORD, err);
}

static void set_word(parquet_buffer *out, size_t table, size_t position, size_t number) {
    memcpy(out->bytes + table + position * WORD, &(uint32_t){(uint32_t)number}, WORD);
}

/* Leaves room for `words` after the count, from `*table` on. */
static silt_status start_table(parquet_buffer *out, int header, size_t count, size_t words,
                               size_t *table, silt_error *err) {
    TRY(put_byte(out, header, err));
    TRY(put_word(out, count, err));
    TRY(buffer_reserve(out, words * WORD, err));
    *table = out->size;
    out->size += words * WORD;
    return SILT_OK;
}

static silt_status put_value(builder *b, part holder, size_t row, silt_error *err);

static silt_status put_primitive(builder *b, part typed, size_t row, silt_error *err) {
    int id;
    data_type type;
    TRY(sound(shredding_primitive(typed.column->node, &id, &type), err));
    size_t size = value_size(&type);
    str bytes = {(const char *)typed.vector->values + row * size, size};
    if (type.kind == TYPE_BOOLEAN)
        return put_byte(&b->value, (*bytes.ptr ? VARIANT_TRUE : VARIANT_FALSE) << BASIC_BITS, err);
    if (type_is_text(&type)) bytes = text_at(typed, row);
    TRY(put_byte(&b->value, id << BASIC_BITS, err));
    if (type.kind == TYPE_DECIMAL) TRY(put_byte(&b->value, type.scale, err));
    if (id == VARIANT_STRING || id == VARIANT_BINARY) TRY(put_word(&b->value, bytes.len, err));
    return buffer_append(&b->value, bytes.ptr, bytes.len, err);
}

static silt_status put_array(builder *b, part typed, size_t row, silt_error *err) {
    vector_span span = ((const vector_span *)typed.vector->values)[row];
    size_t table;
    TRY(start_table(&b->value, WIDE_ARRAY, span.length, span.length + 1, &table, err));
    size_t start = b->value.size;
    set_word(&b->value, table, 0, 0);
    for (size_t i = 0; i < span.length; i++) {
        TRY(put_value(b, child(typed, 0), span.offset + i, err));
        set_word(&b->value, table, i + 1, b->value.size - start);
    }
    return SILT_OK;
}

/* `rest` has the fields that were not shredded. */
static silt_status put_object(builder *b, part typed, size_t row, const variant_table *rest,
                              silt_error *err) {
    size_t count = rest->count, table, first = b->members.size;
    for (size_t i = 0; i < typed.column->child_count; i++) count += has_value(child(typed, i), row);
    TRY(start_table(&b->value, WIDE_OBJECT, count, 2 * count + 1, &table, err));
    TRY(buffer_reserve(&b->members, count * sizeof(variant_member), err));

    size_t start = b->value.size;
    TRY(buffer_append(&b->value, rest->items.ptr, rest->items.len, err));
    for (size_t i = 0; i < rest->count; i++) {
        uint32_t id = variant_number(rest->ids, i);
        variant_member kept = {variant_item(&b->keys, id), id, variant_number(rest->offsets, i)};
        TRY(buffer_append(&b->members, &kept, sizeof kept, err));
    }
    for (size_t i = 0; i < typed.column->child_count; i++) {
        part field = child(typed, i);
        if (!has_value(field, row)) continue;
        variant_member made = {field.column->name,
                               (uint32_t)(b->keys.count + b->added.size / sizeof(str)),
                               (uint32_t)(b->value.size - start)};
        TRY(buffer_append(&b->added, &made.key, sizeof made.key, err));
        TRY(buffer_append(&b->members, &made, sizeof made, err));
        TRY(put_value(b, field, row, err));
    }

    variant_member *members = (variant_member *)(b->members.bytes + first);
    qsort(members, count, sizeof *members, variant_member_order);
    for (size_t i = 0; i < count; i++) {
        TRY(sound(!i || !str_eq(members[i - 1].key, members[i].key), err));
        set_word(&b->value, table, i, members[i].id);
        set_word(&b->value, table, count + i, members[i].offset);
    }
    set_word(&b->value, table, 2 * count, b->value.size - start);
    b->members.size = first;
    return SILT_OK;
}

static silt_status recover_text(builder *b, str *value, silt_error *err) {
    parquet_buffer mended = {.memory = b->value.memory};
    silt_status status = variant_mend(&b->keys, *value, &mended, err);
    *value = buffer_str(&mended);
    if (status == SILT_OK) status = heap_adopt(b->heap, &mended, err);
    buffer_free(&mended);
    return status;
}

static silt_status put_value(builder *b, part holder, size_t row, silt_error *err) {
    part plain = child(holder, PART_VALUE), typed = child(holder, PART_TYPED);
    str value = holds(plain, row) ? text_at(plain, row) : STR_NULL;
    if (b->is_from_duckdb && variant_has_lost_text(value)) TRY(recover_text(b, &value, err));
    TRY(sound(!value.len || variant_is_sound(&b->keys, value), err));
    if (!holds(typed, row))
        return value.len ? buffer_append(&b->value, value.ptr, value.len, err)
                         : put_byte(&b->value, VARIANT_NULL, err);
    if (typed.column->type->kind == TYPE_STRUCT) {
        variant_table rest = {0};
        TRY(sound(!value.len || (variant_read_container(value, &rest) && rest.ids.size), err));
        return put_object(b, typed, row, &rest, err);
    }
    TRY(sound(!value.len, err));
    return typed.column->repeated ? put_array(b, typed, row, err)
                                  : put_primitive(b, typed, row, err);
}

static silt_status extend_metadata(builder *b, silt_error *err) {
    const str *added = (const str *)b->added.bytes;
    size_t own = b->keys.count, count = own + b->added.size / sizeof *added, table;
    parquet_buffer *out = &b->new_metadata;
    out->size = 0;
    TRY(start_table(out, WIDE_METADATA, count, count + 1, &table, err));
    size_t start = out->size;
    set_word(out, table, 0, 0);
    for (size_t id = 0; id < count; id++) {
        str key = id < own ? variant_item(&b->keys, (uint32_t)id) : added[id - own];
        TRY(buffer_append(out, key.ptr, key.len, err));
        set_word(out, table, id + 1, out->size - start);
    }
    return SILT_OK;
}

static silt_status build_row(builder *b, part top, size_t row, vector_text *out, silt_error *err) {
    TRY(sound(holds(child(top, PART_METADATA), row), err));
    str metadata = text_at(child(top, PART_METADATA), row);
    if (!b->metadata.ptr || !str_eq(metadata, b->metadata)) {
        TRY(sound(variant_read_keys(metadata, &b->keys), err));
        b->metadata = metadata;
    }
    metadata.len = b->keys.size; /* the value must follow at once */
    b->value.size = b->added.size = 0;
    TRY(put_value(b, top, row, err));
    if (b->added.size) {
        TRY(extend_metadata(b, err));
        metadata = buffer_str(&b->new_metadata);
    }
    size_t size = metadata.len + b->value.size;
    if (size > INT32_MAX) return error_set(err, SILT_LIMIT, NULL, "a variant is larger than 2 GiB");
    uint8_t *bytes;
    TRY(heap_take(b->heap, size, &bytes, err));
    memcpy(bytes, metadata.ptr, metadata.len);
    memcpy(bytes + metadata.len, b->value.bytes, b->value.size);
    text_set(out, bytes, (uint32_t)size);
    return SILT_OK;
}

silt_status shredding_undo(const parquet_column *column, const column_vector *parts,
                           text_heap *heap, vector_text *out, uint64_t *validity, silt_error *err) {
    parquet_buffer empty = {.memory = heap->blocks.memory};
    builder b = {.added = empty, .members = empty, .value = empty, .new_metadata = empty};
    b.is_from_duckdb = str_has_prefix(column->file->footer.created_by, STR("DuckDB"));
    b.heap = heap;
    part top = {column, parts};
    silt_status status = SILT_OK;
    for (size_t row = 0; row < parts->count && status == SILT_OK; row++) {
        if (holds(top, row) && (holds(child(top, PART_METADATA), row) || has_value(top, row))) {
            status = build_row(&b, top, row, &out[row], err);
        } else {
            memset(&out[row], 0, sizeof *out);
            validity[row / 64] &= ~(UINT64_C(1) << row % 64);
        }
    }
    buffer_free(&b.added);
    buffer_free(&b.members);
    buffer_free(&b.value);
    buffer_free(&b.new_metadata);
    return status;
}
