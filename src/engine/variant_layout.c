/* Each row lists its values, the outermost first. A value is a type and an offset into the row's
 * data. There, an object or array has its count and where its entries start among the row's
 * children; a child is the index of its key, or NULL, and of its value. */
#include "engine/variant_layout.h"

#include "protocol/scalar.h"

/* DuckDB's VariantLogicalType. */
enum {
    DUCK_NULL = 0,
    DUCK_TRUE = 1,
    DUCK_FALSE = 2,
    DUCK_INT8 = 3,
    DUCK_INT16 = 4,
    DUCK_INT32 = 5,
    DUCK_INT64 = 6,
    DUCK_FLOAT = 13,
    DUCK_DOUBLE = 14,
    DUCK_DECIMAL = 15,
    DUCK_VARCHAR = 16,
    DUCK_BLOB = 17,
    DUCK_UUID = 18,
    DUCK_DATE = 19,
    DUCK_TIME = 20,
    DUCK_TIMESTAMP = 24,
    DUCK_TIMESTAMP_NS = 25,
    DUCK_TIMESTAMP_TZ = 27,
    DUCK_OBJECT = 29,
    DUCK_ARRAY = 30
};

enum { BASIC_PRIMITIVE, BASIC_SHORT_STRING, BASIC_OBJECT, BASIC_ARRAY };
enum { INSTANT_IN_NANOS = 18 };

/* By Parquet's id of the primitive type. */
static const struct {
    uint8_t type, size;
} primitives[] = {{DUCK_NULL, 0},         {DUCK_TRUE, 0},         {DUCK_FALSE, 0},
                  {DUCK_INT8, 1},         {DUCK_INT16, 2},        {DUCK_INT32, 4},
                  {DUCK_INT64, 8},        {DUCK_DOUBLE, 8},       {DUCK_DECIMAL, 4},
                  {DUCK_DECIMAL, 8},      {DUCK_DECIMAL, 16},     {DUCK_DATE, 4},
                  {DUCK_TIMESTAMP_TZ, 8}, {DUCK_TIMESTAMP, 8},    {DUCK_FLOAT, 4},
                  {DUCK_BLOB, 0},         {DUCK_VARCHAR, 0},      {DUCK_TIME, 8},
                  {DUCK_TIMESTAMP_TZ, 8}, {DUCK_TIMESTAMP_NS, 8}, {DUCK_UUID, 16}};

typedef struct {
    arena *mem;
    VEC(vector_text) keys;
    VEC(uint32_t) key_indexes, value_indexes, offsets;
    VEC(uint8_t) types;

    /* The current row. */
    size_t first_key, first_child, first_value;
    strbuf data;
    const uint8_t *name_offsets, *names;
    size_t name_offset_size;
} builder;

#define NO_KEY UINT32_MAX

static size_t number_at(const uint8_t *bytes, size_t index, size_t size) {
    size_t value = 0;
    for (size_t i = size; i-- > 0;) value = value << 8 | bytes[index * size + i];
    return value;
}

static void put_varint(builder *b, size_t value) {
    for (; value >= 0x80; value >>= 7) strbuf_char(&b->data, (char)(value | 0x80));
    strbuf_char(&b->data, (char)value);
}

static void put_bytes(builder *b, const void *bytes, size_t size) {
    strbuf_add(&b->data, (str){bytes, size});
}

static void put_text(builder *b, const uint8_t *bytes, size_t size) {
    put_varint(b, size);
    put_bytes(b, bytes, size);
}

/* Parquet keeps no precision, so a short one gets the digits that it has. */
static void put_decimal(builder *b, const uint8_t *bytes, size_t size) {
    int scale = bytes[0], digits = 1;
    int128 value = (int8_t)bytes[size] < 0 ? -1 : 0;
    memcpy(&value, bytes + 1, size);
    for (int128 rest = value / 10; rest && digits < DECIMAL_MAX_PRECISION; rest /= 10) digits++;
    int precision = size == sizeof value ? DECIMAL_MAX_PRECISION : digits > scale ? digits : scale;
    put_varint(b, (size_t)precision);
    put_varint(b, (size_t)scale);
    put_bytes(b, &value, vector_decimal_width(precision));
}

static void put_primitive(builder *b, int id, const uint8_t *bytes) {
    int type = primitives[id].type;
    if (type == DUCK_DECIMAL) {
        put_decimal(b, bytes, primitives[id].size);
    } else if (type == DUCK_VARCHAR || type == DUCK_BLOB) {
        put_text(b, bytes + 4, number_at(bytes, 0, 4));
    } else if (type == DUCK_UUID) { /* as an integer that sorts like the bytes */
        for (int i = 15; i >= 0; i--) strbuf_char(&b->data, (char)(bytes[i] ^ (i ? 0 : 0x80)));
    } else if (id == INSTANT_IN_NANOS) { /* DuckDB has no such type */
        int64_t nanos = (int64_t)number_at(bytes, 0, 8), micros = nanos / 1000 - (nanos % 1000 < 0);
        put_bytes(b, &micros, sizeof micros);
    } else {
        put_bytes(b, bytes, primitives[id].size);
    }
}

static uint32_t add_key(builder *b, size_t id) {
    size_t start = number_at(b->name_offsets, id, b->name_offset_size);
    size_t end = number_at(b->name_offsets, id + 1, b->name_offset_size);
    VEC_PUSH(b->mem, &b->keys, vector_text_of((str){(const char *)b->names + start, end - start}));
    return (uint32_t)(b->keys.count - 1 - b->first_key);
}

static void add_value(builder *b, const uint8_t *value);

static void put_entries(builder *b, const uint8_t *value, bool is_object) {
    int header = value[0] >> 2;
    size_t offset_size = (header & 3) + 1, id_size = is_object ? (header >> 2 & 3) + 1 : 0;
    size_t count_size = header >> (is_object ? 4 : 2) & 1 ? 4 : 1;
    size_t count = number_at(value + 1, 0, count_size), first = b->key_indexes.count;
    const uint8_t *ids = value + 1 + count_size, *offsets = ids + count * id_size;
    put_varint(b, count);
    if (count) put_varint(b, first - b->first_child);
    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(b->mem, &b->key_indexes,
                 is_object ? add_key(b, number_at(ids, i, id_size)) : NO_KEY);
        VEC_PUSH(b->mem, &b->value_indexes, 0);
    }
    for (size_t i = 0; i < count; i++) {
        b->value_indexes.items[first + i] = (uint32_t)(b->types.count - b->first_value);
        add_value(b, offsets + (count + 1) * offset_size + number_at(offsets, i, offset_size));
    }
}

static void add_value(builder *b, const uint8_t *value) {
    static const uint8_t types[] = {0, DUCK_VARCHAR, DUCK_OBJECT, DUCK_ARRAY};
    int basic = value[0] & 3, header = value[0] >> 2;
    VEC_PUSH(b->mem, &b->types, basic == BASIC_PRIMITIVE ? primitives[header].type : types[basic]);
    VEC_PUSH(b->mem, &b->offsets, (uint32_t)b->data.len);
    if (basic == BASIC_PRIMITIVE) put_primitive(b, header, value + 1);
    else if (basic == BASIC_SHORT_STRING) put_text(b, value + 1, (size_t)header);
    else put_entries(b, value, basic == BASIC_OBJECT);
}

/* False for a variant that is just null, which DuckDB holds as NULL. */
static bool add_row(builder *b, str variant) {
    const uint8_t *metadata = (const uint8_t *)variant.ptr;
    size_t size = b->name_offset_size = (metadata[0] >> 6) + 1;
    size_t count = number_at(metadata + 1, 0, size);
    b->name_offsets = metadata + 1 + size;
    b->names = b->name_offsets + (count + 1) * size;
    const uint8_t *value = b->names + number_at(b->name_offsets, count, size);
    if (value[0] != 0) add_value(b, value);
    return value[0] != 0;
}

static const column_vector *vectors(arena *mem, const column_vector *items, size_t count) {
    return memcpy(NEW_ARRAY(mem, column_vector, count), items, count * sizeof *items);
}

static const column_vector *pairs(arena *mem, column_vector first, const void *second) {
    const column_vector fields[] = {first, {first.count, .values = second}};
    return vectors(mem, &(column_vector){first.count, .children = vectors(mem, fields, 2)}, 1);
}

const column_vector *variant_layout(const column_vector *variants, arena *mem) {
    size_t rows = variants->count;
    builder b = {.mem = mem, .data.mem = mem};
    uint64_t *valid = NEW_ARRAY(mem, uint64_t, rows / 64 + 1);
    vector_span *keys = NEW_ARRAY(mem, vector_span, 3 * rows + 1);
    vector_span *children = keys + rows, *values = children + rows;
    vector_text *data = NEW_ARRAY(mem, vector_text, rows + 1);
    const vector_text *texts = variants->values;
    for (size_t row = 0; row < rows; row++) {
        b.first_key = b.keys.count;
        b.first_child = b.key_indexes.count;
        b.first_value = b.types.count;
        b.data.len = 0;
        if (vector_is_valid(variants, row) && add_row(&b, vector_text_get(&texts[row])))
            valid[row / 64] |= UINT64_C(1) << row % 64;
        keys[row] = (vector_span){b.first_key, b.keys.count - b.first_key};
        children[row] = (vector_span){b.first_child, b.key_indexes.count - b.first_child};
        values[row] = (vector_span){b.first_value, b.types.count - b.first_value};
        data[row] = vector_text_of(str_copy(mem, (str){b.data.ptr, b.data.len}));
    }
    size_t child_count = b.key_indexes.count;
    uint64_t *has_key = NEW_ARRAY(mem, uint64_t, child_count / 64 + 1);
    for (size_t i = 0; i < child_count; i++)
        has_key[i / 64] |= (uint64_t)(b.key_indexes.items[i] != NO_KEY) << i % 64;
    column_vector key_indexes = {child_count, has_key, .values = b.key_indexes.items};
    column_vector types = {b.types.count, .values = b.types.items};
    const column_vector fields[] = {
        {rows, valid, keys,
         .children = vectors(mem, &(column_vector){b.keys.count, .values = b.keys.items}, 1)},
        {rows, valid, children, .children = pairs(mem, key_indexes, b.value_indexes.items)},
        {rows, valid, values, .children = pairs(mem, types, b.offsets.items)},
        {rows, valid, .values = data}};
    return vectors(mem, &(column_vector){rows, valid, .children = vectors(mem, fields, 4)}, 1);
}
