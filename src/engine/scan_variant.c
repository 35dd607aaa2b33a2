/* silt_unshred: a shredded variant as the bytes of a plain one, its metadata and then its value.
 * DuckDB puts one together only where Parquet's VARIANT annotation marks it, and Spark 4.0 wrote
 * none. The encoding is Parquet's; numbers in it are little-endian, as ours are. */
#include "engine/scan_layout.h"

enum { BASIC_OBJECT = 2, BASIC_ARRAY = 3, BASIC_BITS = 2, BASIC_MASK = 3 };
enum {
    ID_NULL = 0,
    ID_TRUE = 1,
    ID_FALSE = 2,
    ID_DECIMAL4 = 8,
    ID_DECIMAL8 = 9,
    ID_DECIMAL16 = 10
};
/* Whatever is written here has four-byte counts, ids and offsets. */
enum { WIDE_METADATA = 0xC1, WIDE_OBJECT = 0x7C | BASIC_OBJECT, WIDE_ARRAY = 0x1C | BASIC_ARRAY };

static const struct {
    duckdb_type type;
    int id;
    size_t size; /* 0 for text and bytes */
} primitives[] = {
    {DUCKDB_TYPE_TINYINT, 3, 1},       {DUCKDB_TYPE_SMALLINT, 4, 2},   {DUCKDB_TYPE_INTEGER, 5, 4},
    {DUCKDB_TYPE_BIGINT, 6, 8},        {DUCKDB_TYPE_DOUBLE, 7, 8},     {DUCKDB_TYPE_DATE, 11, 4},
    {DUCKDB_TYPE_TIMESTAMP_TZ, 12, 8}, {DUCKDB_TYPE_TIMESTAMP, 13, 8}, {DUCKDB_TYPE_FLOAT, 14, 4},
    {DUCKDB_TYPE_BLOB, 15, 0},         {DUCKDB_TYPE_VARCHAR, 16, 0},   {DUCKDB_TYPE_TIME, 17, 8},
    {DUCKDB_TYPE_TIMESTAMP_NS, 19, 8},
};

/* A batch of groups, each with a `value`, a `typed_value` or both. */
typedef struct group {
    str name; /* of the field that it holds, in an object */
    duckdb_vector self, metadata, value, typed;
    duckdb_logical_type type; /* of `typed` */
    VEC(struct group) inner;  /* an object's fields, or an array's one element */
} group;

typedef struct {
    arena *mem;
    strbuf key_offsets, key_bytes; /* the row's dictionary, which gains the shredded names */
    uint32_t key_count;
} encoder;

static duckdb_vector member(arena *mem, duckdb_vector parent, const char *name, duckdb_type only) {
    duckdb_logical_type type = duck_own_type(mem, duckdb_vector_get_column_type(parent));
    if (duckdb_get_type_id(type) != DUCKDB_TYPE_STRUCT) return NULL;
    for (idx_t i = 0; i < duckdb_struct_type_child_count(type); i++) {
        duckdb_logical_type child = duck_own_type(mem, duckdb_struct_type_child_type(type, i));
        if (str_is(duck_take_text(mem, duckdb_struct_type_child_name(type, i)), name) &&
            (!only || duckdb_get_type_id(child) == only))
            return duckdb_struct_vector_get_child(parent, i);
    }
    return NULL;
}

static group open_group(arena *mem, duckdb_vector vector, str name) {
    group g = {name, vector, member(mem, vector, "metadata", DUCKDB_TYPE_BLOB),
               member(mem, vector, "value", DUCKDB_TYPE_BLOB),
               .typed = member(mem, vector, "typed_value", DUCKDB_TYPE_INVALID)};
    if (!g.typed) return g;
    g.type = duck_own_type(mem, duckdb_vector_get_column_type(g.typed));
    if (duckdb_get_type_id(g.type) == DUCKDB_TYPE_LIST)
        VEC_PUSH(mem, &g.inner, open_group(mem, duckdb_list_vector_get_child(g.typed), STR_NULL));
    if (duckdb_get_type_id(g.type) != DUCKDB_TYPE_STRUCT) return g;
    for (idx_t i = 0; i < duckdb_struct_type_child_count(g.type); i++)
        VEC_PUSH(mem, &g.inner,
                 open_group(mem, duckdb_struct_vector_get_child(g.typed, i),
                            duck_take_text(mem, duckdb_struct_type_child_name(g.type, i))));
    return g;
}

static void put_u32(strbuf *out, size_t number) {
    uint32_t word = (uint32_t)number;
    strbuf_add(out, (str){(const char *)&word, sizeof word});
}

static bool take_number(str *from, size_t size, uint32_t *out) {
    if (from->len < size) return false;
    *out = 0;
    memcpy(out, from->ptr, size);
    *from = str_skip(*from, size);
    return true;
}

/* Copies `count` numbers of `size` bytes to `out`, four bytes each. None may exceed `most`. */
static bool widen(str *from, uint32_t count, size_t size, size_t most, strbuf *out) {
    for (uint32_t i = 0, number; i < count; i++) {
        if (!take_number(from, size, &number) || number > most) return false;
        put_u32(out, number);
    }
    return true;
}

static bool read_dictionary(encoder *e, str metadata) {
    uint32_t header;
    uint32_t end;
    if (!take_number(&metadata, 1, &header)) return false;
    size_t size = (header >> 6) + 1;
    if (!take_number(&metadata, size, &e->key_count) ||
        !widen(&metadata, e->key_count, size, metadata.len, &e->key_offsets) ||
        !take_number(&metadata, size, &end) || end > metadata.len)
        return false;
    strbuf_add(&e->key_bytes, str_slice(metadata, 0, end));
    return true;
}

typedef struct {
    uint32_t count;
    strbuf ids, offsets, values;
} container;

static container new_container(arena *mem) {
    return (container){0, {.mem = mem}, {.mem = mem}, {.mem = mem}};
}

static void put_container(strbuf *out, int header, const container *c) {
    strbuf_char(out, (char)header);
    put_u32(out, c->count);
    strbuf_add(out, (str){c->ids.ptr, c->ids.len});
    strbuf_add(out, (str){c->offsets.ptr, c->offsets.len});
    put_u32(out, c->values.len);
    strbuf_add(out, (str){c->values.ptr, c->values.len});
}

/* The fields that were not shredded. */
static bool read_object(const encoder *e, str value, container *c) {
    uint32_t header;
    uint32_t end;
    if (!take_number(&value, 1, &header) || (header & BASIC_MASK) != BASIC_OBJECT) return false;
    size_t offset_size = (header >> 2 & 3) + 1;
    if (!take_number(&value, header >> 6 & 1 ? 4 : 1, &c->count) ||
        !widen(&value, c->count, (header >> 4 & 3) + 1, e->key_count, &c->ids) ||
        !widen(&value, c->count, offset_size, value.len, &c->offsets) ||
        !take_number(&value, offset_size, &end) || end > value.len)
        return false;
    strbuf_add(&c->values, str_slice(value, 0, end));
    return true;
}

static bool holds(duckdb_vector vector, size_t row) {
    return vector && duck_is_valid(vector, row);
}

static bool put_value(encoder *e, const group *g, size_t row, strbuf *out);

static bool put_object(encoder *e, const group *g, size_t row, strbuf *out) {
    container c = new_container(e->mem);
    if (holds(g->value, row) && !read_object(e, duck_text_at(g->value, row), &c)) return false;
    for (size_t i = 0; i < g->inner.count; i++) {
        const group *field = &g->inner.items[i];
        if (!holds(field->self, row) || (!holds(field->value, row) && !holds(field->typed, row)))
            continue;
        c.count++;
        put_u32(&c.ids, e->key_count++);
        put_u32(&e->key_offsets, e->key_bytes.len);
        strbuf_add(&e->key_bytes, field->name);
        put_u32(&c.offsets, c.values.len);
        if (!put_value(e, field, row, &c.values)) return false;
    }
    put_container(out, WIDE_OBJECT, &c);
    return true;
}

static bool put_array(encoder *e, const group *g, size_t row, strbuf *out) {
    duckdb_list_entry list = ((const duckdb_list_entry *)duckdb_vector_get_data(g->typed))[row];
    container c = new_container(e->mem);
    for (; c.count < list.length; c.count++) {
        put_u32(&c.offsets, c.values.len);
        if (!put_value(e, g->inner.items, list.offset + c.count, &c.values)) return false;
    }
    put_container(out, WIDE_ARRAY, &c);
    return true;
}

static void put_header(strbuf *out, int id) {
    strbuf_char(out, (char)(id << BASIC_BITS));
}

static void put_decimal(const group *g, size_t row, strbuf *out) {
    const char *data = duckdb_vector_get_data(g->typed);
    duckdb_type stored = duckdb_decimal_internal_type(g->type);
    size_t size = sizeof(int32_t);
    int id = ID_DECIMAL4;
    if (stored == DUCKDB_TYPE_BIGINT) size = sizeof(int64_t), id = ID_DECIMAL8;
    if (stored == DUCKDB_TYPE_HUGEINT) size = sizeof(duckdb_hugeint), id = ID_DECIMAL16;
    put_header(out, id);
    strbuf_char(out, (char)duckdb_decimal_scale(g->type));
    if (stored == DUCKDB_TYPE_SMALLINT) put_u32(out, (size_t)((const int16_t *)data)[row]);
    else strbuf_add(out, (str){data + (row * size), size});
}

static bool put_primitive(const group *g, size_t row, strbuf *out) {
    const char *data = duckdb_vector_get_data(g->typed);
    for (size_t i = 0; i < COUNT_OF(primitives); i++) {
        if (primitives[i].type != duckdb_get_type_id(g->type)) continue;
        size_t size = primitives[i].size;
        str bytes = size ? (str){data + (row * size), size} : duck_text_at(g->typed, row);
        put_header(out, primitives[i].id);
        if (!size) put_u32(out, bytes.len);
        strbuf_add(out, bytes);
        return true;
    }
    return false;
}

static bool put_value(encoder *e, const group *g, size_t row, strbuf *out) {
    if (!holds(g->self, row) || !holds(g->typed, row)) {
        str value = holds(g->self, row) && g->value ? duck_text_at(g->value, row) : STR_NULL;
        if (value.len) strbuf_add(out, value);
        else put_header(out, ID_NULL);
        return true;
    }
    switch (duckdb_get_type_id(g->type)) {
    case DUCKDB_TYPE_STRUCT: return put_object(e, g, row, out);
    case DUCKDB_TYPE_LIST: return put_array(e, g, row, out);
    case DUCKDB_TYPE_DECIMAL: put_decimal(g, row, out); return true;
    case DUCKDB_TYPE_BOOLEAN:
        put_header(out, ((const bool *)duckdb_vector_get_data(g->typed))[row] ? ID_TRUE : ID_FALSE);
        return true;
    default: return put_primitive(g, row, out);
    }
}

static bool unshred_row(arena *mem, const group *top, size_t row, str *out) {
    encoder e = {mem, {.mem = mem}, {.mem = mem}, 0};
    strbuf value = {.mem = mem};
    if (!holds(top->metadata, row) || !read_dictionary(&e, duck_text_at(top->metadata, row)) ||
        !put_value(&e, top, row, &value))
        return false;
    strbuf bytes = {.mem = mem};
    put_container(&bytes, WIDE_METADATA,
                  &(container){e.key_count, .offsets = e.key_offsets, .values = e.key_bytes});
    strbuf_add(&bytes, strbuf_str(&value));
    *out = strbuf_str(&bytes);
    return true;
}

static void unshred(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    arena *mem = arena_new();
    arena *scratch = arena_child(mem);
    group top = open_group(mem, duckdb_data_chunk_get_vector(input, 0), STR_NULL);
    duckdb_vector_ensure_validity_writable(output);
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(input); row++) {
        str bytes;
        if (!holds(top.self, row)) {
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
        } else if (unshred_row(scratch, &top, row, &bytes)) {
            duckdb_vector_assign_string_element_len(output, row, bytes.ptr, bytes.len);
            arena_reset(scratch);
        } else {
            silt_error err;
            error_format(&err, NULL, "a shredded variant is damaged, or holds an unknown type");
            scan_fail(info, SILT_CORRUPT, &err);
            break;
        }
    }
    arena_free(mem);
}

silt_status scan_install_unshred(engine *e, silt_error *err) {
    static const duck_scalar_function function = {"silt_unshred", unshred, DUCKDB_TYPE_BLOB,
                                                  .parameters = {DUCKDB_TYPE_ANY}};
    return duck_register_scalar(duck_home(e), &function, err);
}
