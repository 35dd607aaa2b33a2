/* A value is a byte that says whether it is there; then its bytes, or a length and the bytes or
 * elements, or its fields. */
#include "engine/write/sink/packed.h"

enum { WIDEST = 16 };

static void free_buffers(void *handle) {
    packed_column *column = handle;
    buffer_free(&column->values);
    buffer_free(&column->validity);
}

static size_t fixed_width(const data_type *type) {
    switch (type->kind) {
    case TYPE_BOOLEAN:
    case TYPE_BYTE: return 1;
    case TYPE_SHORT: return 2;
    case TYPE_VOID:
    case TYPE_INTEGER:
    case TYPE_FLOAT:
    case TYPE_DATE: return 4;
    case TYPE_DECIMAL: return vector_decimal_width(type->precision);
    default: return 8;
    }
}

static void describe(arena *mem, const data_type *type, const parquet_memory *memory,
                     packed_column *out) {
    static const data_type BYTES = {.kind = TYPE_BINARY};
    *out = (packed_column){.values = {.memory = memory}, .validity = {.memory = memory}};
    arena_defer(mem, free_buffers, out);
    const data_type *parts[2] = {type->key ? type->key : type->element, type->element};
    if (type->kind == TYPE_STRUCT || type->kind == TYPE_VARIANT) {
        out->shape = SHAPE_STRUCT;
        out->child_count = type->kind == TYPE_STRUCT ? type->fields.count : 2;
        parts[0] = parts[1] = &BYTES;
    } else if (type->kind == TYPE_ARRAY || type->kind == TYPE_MAP) {
        out->shape = SHAPE_LIST;
        out->width = sizeof(vector_span);
        out->child_count = type->kind == TYPE_MAP ? 2 : 1;
    } else if (type->kind == TYPE_STRING || type->kind == TYPE_BINARY) {
        out->shape = SHAPE_TEXT;
        out->width = sizeof(vector_text);
    } else {
        out->width = fixed_width(type);
    }
    if (out->child_count == 0) return;
    out->children = NEW_ARRAY(mem, packed_column, out->child_count);
    out->child_vectors = NEW_ARRAY(mem, column_vector, out->child_count);
    for (size_t i = 0; i < out->child_count; i++)
        describe(mem, type->kind == TYPE_STRUCT ? type->fields.items[i].type : parts[i > 0], memory,
                 &out->children[i]);
}

packed_column *packed_columns_new(arena *mem, const field_list *fields,
                                  const parquet_memory *memory) {
    packed_column *columns = NEW_ARRAY(mem, packed_column, fields->count);
    for (size_t i = 0; i < fields->count; i++)
        describe(mem, fields->items[i].type, memory, &columns[i]);
    return columns;
}

static inline void copy_fixed(uint8_t *to, const uint8_t *from, size_t width) {
    if (width == 8) memcpy(to, from, 8);
    else if (width == 4) memcpy(to, from, 4);
    else memcpy(to, from, width);
}

silt_status pack_row(const packed_column *columns, const column_vector *vectors, size_t count,
                     size_t row, parquet_buffer *out, silt_error *err) {
    for (size_t i = 0; i < count; i++) {
        const packed_column *column = &columns[i];
        const column_vector *vector = &vectors[i];
        TRY(buffer_reserve(out, 1 + WIDEST, err));
        bool is_there = vector_is_valid(vector, row);
        out->bytes[out->size++] = is_there;
        if (!is_there) continue;
        if (column->shape == SHAPE_FIXED) {
            copy_fixed(buffer_end(out), (const uint8_t *)vector->values + row * column->width,
                       column->width);
            out->size += column->width;
        } else if (column->shape == SHAPE_TEXT) {
            const vector_text *text = (const vector_text *)vector->values + row;
            size_t length = text->inlined.length;
            memcpy(buffer_end(out), text, sizeof *text);
            out->size += sizeof text->inlined.length;
            if (length <= VECTOR_INLINE_BYTES) out->size += length;
            else TRY(buffer_append(out, text->apart.bytes, length, err));
        } else if (column->shape == SHAPE_STRUCT) {
            TRY(pack_row(column->children, vector->children, column->child_count, row, out, err));
        } else {
            vector_span span = ((const vector_span *)vector->values)[row];
            TRY(buffer_append(out, &span.length, sizeof span.length, err));
            for (size_t k = 0; k < span.length; k++)
                TRY(pack_row(column->children, vector->children, column->child_count,
                             span.offset + k, out, err));
        }
    }
    return SILT_OK;
}

/* Without `at`, adds a row of NULLs. */
static silt_status unpack_row(packed_column *columns, size_t count, const uint8_t **at,
                              silt_error *err) {
    for (packed_column *column = columns; column < columns + count; column++) {
        size_t row = column->count++;
        if (row % 64 == 0) {
            const uint64_t all = UINT64_MAX;
            TRY(buffer_append(&column->validity, &all, sizeof all, err));
            TRY(buffer_reserve(&column->values, 64 * column->width, err));
        }
        uint8_t *value = buffer_end(&column->values);
        column->values.size += column->width;
        if (!at || !*(*at)++) {
            column->has_nulls = true;
            ((uint64_t *)column->validity.bytes)[row / 64] &= ~(UINT64_C(1) << row % 64);
            memset(value, 0, WIDEST);
            if (column->shape == SHAPE_STRUCT)
                TRY(unpack_row(column->children, column->child_count, NULL, err));
        } else if (column->shape == SHAPE_FIXED) {
            memcpy(value, *at, WIDEST);
            *at += column->width;
        } else if (column->shape == SHAPE_TEXT) {
            uint32_t length;
            memcpy(&length, *at, sizeof length);
            *(vector_text *)value =
                vector_text_of((str){(const char *)*at + sizeof length, length});
            *at += sizeof length + length;
        } else if (column->shape == SHAPE_STRUCT) {
            TRY(unpack_row(column->children, column->child_count, at, err));
        } else {
            vector_span span = {.offset = column->children->count};
            memcpy(&span.length, *at, sizeof span.length);
            *at += sizeof span.length;
            *(vector_span *)value = span;
            for (size_t k = 0; k < span.length; k++)
                TRY(unpack_row(column->children, column->child_count, at, err));
        }
    }
    return SILT_OK;
}

static void hand_over(packed_column *columns, size_t count, column_vector *out) {
    for (packed_column *column = columns; column < columns + count; column++) {
        hand_over(column->children, column->child_count, column->child_vectors);
        *out++ = (column_vector){
            .count = column->count,
            .validity = column->has_nulls ? (const uint64_t *)column->validity.bytes : NULL,
            .values = column->shape == SHAPE_STRUCT ? NULL : column->values.bytes,
            .children = column->child_vectors};
        column->count = column->values.size = column->validity.size = 0;
        column->has_nulls = false;
    }
}

silt_status unpack_rows(packed_column *columns, size_t count, str *bytes, column_vector *out,
                        silt_error *err) {
    const uint8_t *start = (const uint8_t *)bytes->ptr, *at = start;
    for (size_t rows = 0; rows < VECTOR_ROWS && at < start + bytes->len; rows++)
        TRY(unpack_row(columns, count, &at, err));
    *bytes = str_skip(*bytes, (size_t)(at - start));
    hand_over(columns, count, out);
    return SILT_OK;
}
