/* The Parquet reader: the input as a file, read in its own types and in others, whole and in parts.
 * Whatever it gives must be safe for an engine that trusts it. */
#include "fuzz.h"
#include "parquet/columns/convert.h"
#include "parquet/decode/text.h"
#include "parquet/file.h"
#include "parquet/variant/encoding.h"
#include "store/store.h"

#include <stdlib.h>

/* A few bytes can honestly stand for billions of values, which would only take time. */
enum { MOST_VALUES = 20000, MOST_MEMORY = 16 << 20, MOST_COLUMNS = 24, MOST_GROUPS = 3 };

typedef struct {
    store base;
    str content;
} one_file;

static silt_status get(store *s, store_read *reads, size_t count, arena *mem, silt_error *err) {
    (void)mem, (void)err;
    str content = ((one_file *)s)->content;
    for (store_read *read = reads; read < reads + count; read++) {
        assert(read->offset >= 0 && read->length > 0 && (size_t)read->offset < content.len);
        size_t size = lesser((size_t)read->length, content.len - (size_t)read->offset);
        read->body = (str){memcpy(read->into, content.ptr + read->offset, size), size};
    }
    return SILT_OK;
}

static silt_status stat_file(store *s, str location, store_entry *out, silt_error *err) {
    (void)err;
    *out = (store_entry){location, .size = (int64_t)((one_file *)s)->content.len};
    return SILT_OK;
}

static silt_status take(void *context, size_t size, void **out, silt_error *err) {
    size_t *used = context;
    if (size > MOST_MEMORY - *used) return error_set(err, SILT_LIMIT, NULL, "out of memory");
    *used += size;
    *out = malloc(size);
    return SILT_OK;
}

static void give_back(void *context, void *block, size_t size) {
    *(size_t *)context -= size;
    free(block);
}

static volatile uint8_t seen;

static void touch(str bytes) {
    if (bytes.len) seen = (uint8_t)(bytes.ptr[0] ^ bytes.ptr[bytes.len - 1]);
}

static void check_text(const data_type *type, const column_vector *vector, size_t row) {
    const vector_text *text = (const vector_text *)vector->values + row;
    str bytes = vector_text_get(text);
    vector_text canonical = vector_text_of(bytes);
    assert(memcmp(text, &canonical, sizeof *text) == 0);
    touch(bytes);
    assert(type->kind != TYPE_STRING || str_is_utf8(bytes));
    variant_table keys;
    if (type->kind == TYPE_VARIANT && vector_is_valid(vector, row))
        assert(variant_read_keys(bytes, &keys) &&
               variant_is_sound(&keys, str_skip(bytes, keys.size)));
}

static void check(const data_type *type, const column_vector *vector) {
    const column_vector *dictionary = vector->dictionary, *children = vector->children;
    if (dictionary) {
        check(type, dictionary);
        for (size_t row = 0; row < vector->count; row++)
            assert(vector->indexes[row] < dictionary->count &&
                   vector_is_valid(vector, row) ==
                       vector_is_valid(dictionary, vector->indexes[row]));
        return;
    }
    touch((str){vector->values, vector->count * value_size(type)});
    for (size_t row = 0; row < vector->count; row++) {
        if (type_is_text(type) || type->kind == TYPE_VARIANT) check_text(type, vector, row);
        if (type->kind == TYPE_BOOLEAN) assert(((const uint8_t *)vector->values)[row] <= 1);
        if (!type->element) continue;
        vector_span span = ((const vector_span *)vector->values)[row];
        assert(span.offset <= children->count && span.length <= children->count - span.offset);
    }
    for (size_t i = 0; i < type->fields.count; i++) {
        assert(children[i].count == vector->count);
        check(type->fields.items[i].type, &children[i]);
    }
    if (type->key) check(type->key, children++);
    if (type->element) check(type->element, children);
}

static uint32_t next_choice(uint32_t *state, uint32_t limit) {
    *state = *state * 1664525 + 1013904223;
    return (*state >> 16) % limit;
}

/* Another type that a table might have for what is stored. */
static void vary(data_type *type, uint32_t *state) {
    if (fields_find(&type->fields, STR("metadata"))) *type = (data_type){.kind = TYPE_VARIANT};
    for (size_t i = 0; i < type->fields.count; i++) vary(type->fields.items[i].type, state);
    if (type->element) vary(type->element, state);
    if (type_is_nested(type) || type->kind == TYPE_VARIANT || next_choice(state, 3) == 0) return;
    type->kind = next_choice(state, TYPE_VARIANT);
    type->precision = 1 + (int)next_choice(state, DECIMAL_MAX_PRECISION);
    type->scale = (int)next_choice(state, (uint32_t)type->precision + 1);
}

static void ask_for_bounds(arena *mem, const parquet_column *column, const data_type *type,
                           size_t group) {
    silt_error err;
    parquet_pages pages;
    bool may_contain;
    column_stats stats = parquet_group_stats(column, group, mem);
    if (parquet_page_stats(column, group, mem, &pages, &err) != SILT_OK ||
        parquet_may_contain(column, group, &stats.min, stats.has_min, mem, &may_contain, &err))
        return;
    for (size_t i = 0; i < type->fields.count; i++)
        ask_for_bounds(mem, parquet_column_field(column, i), type->fields.items[i].type, group);
}

static void read_group(arena *mem, parquet_reader *reader, const parquet_file *file, size_t group,
                       const parquet_column *column, const data_type *type, uint32_t *gaps) {
    parquet_rows all = parquet_group_rows(file, group);
    parquet_row_list ranges = {0};
    for (int64_t row = 0; ranges.count < 4;) {
        if (gaps) row += next_choice(gaps, (uint32_t)all.count / 3 + 2);
        if (row >= all.count) break;
        int64_t count = (int64_t)lesser(gaps ? 1 + next_choice(gaps, 9) : VECTOR_ROWS,
                                        (size_t)(all.count - row));
        VEC_PUSH(mem, &ranges, (parquet_rows){all.first + row, count});
        row += count;
    }
    silt_error err;
    if (parquet_start_group(reader, file, group, &column, 1, gaps ? &ranges : NULL, &err)) return;
    for (size_t i = 0; i < ranges.count; i++) {
        const column_vector *vector;
        if (parquet_read(reader, 0, ranges.items[i], &vector, &err) != SILT_OK) return;
        assert(vector->count == (size_t)ranges.items[i].count);
        check(type, vector);
    }
}

static void read_field(arena *mem, parquet_reader *reader, parquet_file *file,
                       const schema_field *field, uint32_t *gaps) {
    silt_error err;
    const parquet_column *column;
    if (parquet_find_column(file, field, MAPPING_ID, &column, &err) != SILT_OK) return;
    for (size_t group = 0; group < lesser(parquet_group_count(file), MOST_GROUPS); group++) {
        ask_for_bounds(mem, column, field->type, group);
        read_group(mem, reader, file, group, column, field->type, gaps);
    }
}

static bool is_small(const parquet_footer *footer) {
    for (size_t group = 0; group < footer->group_count; group++)
        for (size_t i = 0; i < footer->root.leaf_count; i++)
            if (footer->groups[group].chunks[i].value_count > MOST_VALUES) return false;
    return true;
}

void fuzz_one(arena *mem, str input) {
    static const store_ops ops = {.get = get, .stat = stat_file};
    one_file files = {{&ops}, input};
    uint32_t state = input.len >= sizeof state ? load32(input.ptr) : 0; /* the reader skips these */
    silt_error err;
    parquet_file *file;
    field_list fields;
    if (parquet_open(&files.base, next_choice(&state, 4) ? STR("/file") : STR("s3://b/file"), -1,
                     mem, &file, &err) != SILT_OK ||
        !is_small(&file->footer) || parquet_known_fields(file, mem, &fields, &err) != SILT_OK)
        return;
    file->tail.len = 0; /* as if it were large, and had to be fetched */

    size_t used = 0;
    parquet_reader *reader = parquet_reader_new(&(parquet_memory){take, give_back, &used});
    for (size_t i = 0; i < lesser(fields.count, MOST_COLUMNS); i++) {
        schema_field *field = &fields.items[i];
        read_field(mem, reader, file, field, NULL);
        read_field(mem, reader, file, field, &state);
        vary(field->type, &state);
        read_field(mem, reader, file, field, NULL);
    }
    parquet_reader_free(reader);
    assert(used == 0);
}
