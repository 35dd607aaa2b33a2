#include "log/checkpoint/builder.h"

#include "parquet/columns/convert.h"

enum { WORD_BITS = 64 };

builder builder_new(arena *mem, const data_type *type) {
    builder b = {.mem = mem, .type = type, .width = value_size(type)};
    b.child_count = type->fields.count + (type->key != NULL) + (type->element != NULL);
    b.children = NEW_ARRAY(mem, builder, b.child_count);
    b.child_vectors = NEW_ARRAY(mem, column_vector, b.child_count);
    for (size_t i = 0; i < type->fields.count; i++)
        b.children[i] = builder_new(mem, type->fields.items[i].type);
    if (type->key) b.children[0] = builder_new(mem, type->key);
    if (type->element) b.children[b.child_count - 1] = builder_new(mem, type->element);
    return b;
}

void builder_clear(builder *b) {
    if (b->used == 0) return;
    memset(b->validity, 0, (b->used + WORD_BITS - 1) / WORD_BITS * sizeof *b->validity);
    memset(b->values, 0, b->used * b->width);
    b->used = b->entries = 0;
    for (size_t i = 0; i < b->child_count; i++) builder_clear(&b->children[i]);
}

static void grow(builder *b, size_t rows) {
    size_t capacity = b->capacity ? b->capacity : WORD_BITS;
    while (capacity < rows) capacity *= 2;
    uint64_t *validity = NEW_ARRAY(b->mem, uint64_t, capacity / WORD_BITS);
    char *values = arena_array(b->mem, capacity, b->width);
    if (b->used > 0) {
        memcpy(validity, b->validity, b->capacity / WORD_BITS * sizeof *validity);
        memcpy(values, b->values, b->used * b->width);
    }
    b->validity = validity;
    b->values = values;
    b->capacity = capacity;
}

static bool all_are_set(const builder *b, size_t rows) {
    for (size_t i = 0; i < rows / WORD_BITS; i++)
        if (b->validity[i] != UINT64_MAX) return false;
    return rows % WORD_BITS == 0 ||
           b->validity[rows / WORD_BITS] == (UINT64_C(1) << rows % WORD_BITS) - 1;
}

column_vector builder_vector(builder *b, size_t rows) {
    if (rows > b->capacity || b->capacity == 0) grow(b, rows);
    /* The writer needs no fields of a struct that is NULL throughout. */
    bool is_bare = b->type->kind == TYPE_STRUCT && b->used == 0;
    for (size_t i = 0; !is_bare && i < b->child_count; i++)
        b->child_vectors[i] =
            builder_vector(&b->children[i], b->type->kind == TYPE_STRUCT ? rows : b->entries);
    return (column_vector){.count = rows,
                           .validity = all_are_set(b, rows) ? NULL : b->validity,
                           .values = b->values,
                           .children = is_bare ? NULL : b->child_vectors};
}

builder *builder_field(builder *b, const char *name) {
    for (size_t i = 0; b && i < b->type->fields.count; i++)
        if (str_is(b->type->fields.items[i].name, name)) return &b->children[i];
    return NULL;
}

/* Gives the place of the row's value. */
static inline void *set(builder *b, size_t row) {
    if (row >= b->capacity) grow(b, row + 1);
    b->validity[row / WORD_BITS] |= UINT64_C(1) << row % WORD_BITS;
    b->used = row + 1;
    return b->values + row * b->width;
}

void builder_set_struct(builder *b, size_t row) {
    set(b, row);
}

void builder_set_integer(builder *b, size_t row, int64_t value) {
    void *place = set(b, row);
    if (b->width == sizeof(int64_t)) *(int64_t *)place = value;
    else if (b->width == sizeof(int32_t)) *(int32_t *)place = (int32_t)value;
    else if (b->width == sizeof(int16_t)) *(int16_t *)place = (int16_t)value;
    else *(int8_t *)place = (int8_t)value;
}

void builder_set_text(builder *b, size_t row, str text) {
    if (text.ptr) *(vector_text *)set(b, row) = vector_text_of(text);
}

/* Gives the children's row for the first entry. */
static size_t set_entries(builder *b, size_t row, size_t count) {
    *(vector_span *)set(b, row) = (vector_span){b->entries, count};
    b->entries += count;
    return b->entries - count;
}

void builder_set_pairs(builder *b, size_t row, const str_pairs *pairs) {
    size_t first = set_entries(b, row, pairs->count);
    for (size_t i = 0; i < pairs->count; i++) {
        builder_set_text(&b->children[0], first + i, pairs->items[i].key);
        builder_set_text(&b->children[1], first + i, pairs->items[i].value);
    }
}

void builder_set_scalar(builder *b, size_t row, const scalar *value) {
    if (value->is_null) return;
    switch (b->type->kind) {
    case TYPE_BOOLEAN: builder_set_integer(b, row, value->boolean); break;
    case TYPE_FLOAT: *(float *)set(b, row) = (float)value->real; break;
    case TYPE_DOUBLE: *(double *)set(b, row) = value->real; break;
    case TYPE_STRING:
    case TYPE_BINARY: builder_set_text(b, row, value->bytes); break;
    case TYPE_DECIMAL:
        if (b->width == sizeof(int128)) *(int128 *)set(b, row) = value->decimal;
        else builder_set_integer(b, row, (int64_t)value->decimal);
        break;
    default: builder_set_integer(b, row, value->integer);
    }
}

static void set_json_fields(builder *b, size_t row, yyjson_val *object) {
    set(b, row);
    yyjson_obj_iter members = yyjson_obj_iter_with(object); /* quick while they come in order */
    for (size_t i = 0, left = yyjson_obj_size(object); i < b->child_count && left > 0; i++) {
        str name = b->type->fields.items[i].physical_name;
        yyjson_val *member = yyjson_obj_iter_getn(&members, name.ptr, name.len);
        left -= member != NULL;
        builder_set_json(&b->children[i], row, member);
    }
}

static void set_json_entries(builder *b, size_t row, yyjson_val *entries) {
    size_t first = set_entries(b, row, yyjson_get_len(entries)), i, count;
    yyjson_val *key, *value;
    yyjson_arr_foreach(entries, i, count, value) builder_set_json(b->children, first + i, value);
    yyjson_obj_foreach(entries, i, count, key, value) {
        builder_set_json(&b->children[0], first + i, key);
        builder_set_json(&b->children[1], first + i, value);
    }
}

static str json_text(const data_type *type, yyjson_val *value) {
    if (type->kind == TYPE_STRING || yyjson_is_str(value)) return json_str(value);
    if (yyjson_is_bool(value)) return yyjson_is_true(value) ? STR("true") : STR("false");
    return (str){yyjson_get_raw(value), yyjson_get_len(value)};
}

void builder_set_json(builder *b, size_t row, yyjson_val *value) {
    type_kind kind = b->type->kind;
    scalar parsed;
    if (kind == TYPE_STRUCT && yyjson_is_obj(value)) set_json_fields(b, row, value);
    else if (kind == TYPE_MAP ? yyjson_is_obj(value) : kind == TYPE_ARRAY && yyjson_is_arr(value))
        set_json_entries(b, row, value);
    else if (scalar_parse(b->type, json_text(b->type, value), &parsed))
        builder_set_scalar(b, row, &parsed);
}
