/* Takes vectors apart into the levels and values of their leaves. */
#include "parquet/variant/mend.h"
#include "parquet/write/chunk.h"

#include <assert.h>

#define ABSENT UINT32_MAX

/* The entries that some rows make in each leaf below a column. */
typedef struct {
    size_t count;
    const uint32_t *rows;        /* in the column's vector; ABSENT below a NULL or an empty list */
    const uint16_t *definitions; /* of those that are absent; NULL if none is */
    const uint16_t *repetitions;
    size_t row_count; /* at the top */
} entries;

struct parquet_encoder {
    arena *mem;
    const parquet_layout *layout;
    const parquet_memory *memory;
    chunk_tools *tools;
    chunk_encoder *chunks;
    int64_t *rows;           /* of each column */
    parquet_buffer *scratch; /* one for each definition level */
    size_t level_count;
};

parquet_encoder *parquet_encoder_new(const parquet_layout *layout, const parquet_memory *memory) {
    arena *mem = arena_new();
    parquet_encoder *e = NEW(mem, parquet_encoder);
    *e = (parquet_encoder){.mem = mem,
                           .layout = layout,
                           .memory = memory,
                           .tools = NEW(mem, chunk_tools),
                           .chunks = NEW_ARRAY(mem, chunk_encoder, layout->leaves.count),
                           .rows = NEW_ARRAY(mem, int64_t, layout->column_count + 1)};
    e->tools->options = &layout->options;
    e->tools->body.memory = e->tools->compressed.memory = memory;
    e->tools->thrift.out.mem = mem;
    for (size_t i = 0; i < layout->leaves.count; i++) {
        const layout_leaf *leaf = &layout->leaves.items[i];
        chunk_init(&e->chunks[i], leaf, e->tools, memory);
        size_t levels = (size_t)leaf->node->definition_level + 1;
        if (levels > e->level_count) e->level_count = levels;
    }
    e->scratch = NEW_ARRAY(mem, parquet_buffer, e->level_count);
    for (size_t i = 0; i < e->level_count; i++) e->scratch[i].memory = memory;
    return e;
}

void parquet_encoder_free(parquet_encoder *e) {
    if (!e) return;
    for (size_t i = 0; i < e->layout->leaves.count; i++) chunk_free(&e->chunks[i]);
    for (size_t i = 0; i < e->level_count; i++) buffer_free(&e->scratch[i]);
    buffer_free(&e->tools->body);
    buffer_free(&e->tools->compressed);
    compressor_free(&e->tools->compressor);
    arena_free(e->mem);
}

/* Leaves. */

static uint64_t little_endian(const char *bytes, size_t width) {
    uint64_t value = 0;
    memcpy(&value, bytes, width);
    return value;
}

/* The size of the metadata that a variant starts with; 0 if it is not all there. */
static size_t metadata_size(str variant) {
    size_t width = variant.len ? ((uint8_t)variant.ptr[0] >> 6) + 1U : 1;
    if (variant.len < 1 + width) return 0;
    size_t names = 1 + width * (little_endian(variant.ptr + 1, width) + 2);
    if (names > variant.len) return 0;
    size_t size = names + little_endian(variant.ptr + names - width, width);
    return size <= variant.len ? size : 0;
}

static silt_status add_mended(chunk_encoder *c, const column_vector *parts, const uint32_t *rows,
                              size_t from, size_t count, silt_error *err) {
    vector_text texts[2][VECTOR_ROWS];
    for (size_t i = 0; i < 2; i++)
        memcpy(texts[i],
               stage_values(c->leaf->type, &parts[i], rows, from, count, &c->tools->staged),
               count * sizeof(vector_text));
    text_heap heap = {{.memory = c->tools->body.memory}};
    silt_status status = variant_mend_each(texts[0], texts[1], count, &heap, err);
    if (status == SILT_OK) status = chunk_add_values(c, texts[1], count, err);
    heap_clear(&heap);
    return status;
}

static silt_status add_values(chunk_encoder *c, const column_vector *vector, const uint32_t *rows,
                              size_t from, size_t count, silt_error *err) {
    staging *room = &c->tools->staged;
    variant_part part = c->leaf->part;
    if (count == 0) return SILT_OK;
    bool is_joined = part != PART_WHOLE && vector->values;
    if (part == PART_VALUE && !is_joined)
        return add_mended(c, vector->children, rows, from, count, err);
    if (part == PART_METADATA && !is_joined) vector = vector->children;
    const void *values = stage_values(c->leaf->type, vector, rows, from, count, room);
    for (size_t i = 0; is_joined && i < count; i++) {
        str whole = vector_text_get((const vector_text *)values + i);
        size_t size = metadata_size(whole);
        if (size == 0) return error_set(err, SILT_CORRUPT, NULL, "a variant is cut short");
        room->texts[i] =
            vector_text_of(part == PART_VALUE ? str_skip(whole, size) : str_slice(whole, 0, size));
    }
    return chunk_add_values(c, is_joined ? room : values, count, err);
}

static silt_status add_leaf(chunk_encoder *c, const column_vector *vector, const entries *in,
                            silt_error *err) {
    TRY(chunk_add_levels(c, in->definitions, in->repetitions, in->count, err));
    uint32_t rows[VECTOR_ROWS];
    for (size_t at = 0; in->rows && at < in->count;) {
        size_t count = 0;
        for (; at < in->count && count < VECTOR_ROWS; at++) {
            rows[count] = in->rows[at];
            count += in->rows[at] != ABSENT;
        }
        TRY(add_values(c, vector, rows, 0, count, err));
    }
    return chunk_end_rows(c, in->row_count, err);
}

/* Levels. */

typedef struct {
    uint32_t *rows;
    uint16_t *definitions, *repetitions;
} entry_room;

static silt_status take_room(parquet_encoder *e, int level, size_t count, entry_room *out,
                             silt_error *err) {
    parquet_buffer *buffer = &e->scratch[level];
    TRY(buffer_renew(buffer, count * (sizeof(uint32_t) + 2 * sizeof(uint16_t)), err));
    out->rows = (uint32_t *)buffer->bytes;
    out->definitions = (uint16_t *)(out->rows + count);
    out->repetitions = out->definitions + count;
    return SILT_OK;
}

/* An entry that is there has the column's own definition level, in case it ends here. Once none is
 * there, `rows` is NULL, and the vectors below are not looked at. */
static silt_status drop_nulls(parquet_encoder *e, const layout_column *column,
                              const column_vector *vector, entries *in, silt_error *err) {
    bool is_void = column->type->kind == TYPE_VOID;
    if (!in->rows) return SILT_OK;
    if (column->node->repetition == REPETITION_REQUIRED) {
        for (size_t i = 0; (vector->validity || vector->dictionary) && i < in->count; i++)
            if (in->rows[i] != ABSENT && !vector_has_value(vector, in->rows[i]))
                return error_set(err, SILT_CONSTRAINT, NULL,
                                 "NOT NULL constraint failed: column \"%.*s\" cannot be NULL",
                                 STR_ARG(column->path));
        return SILT_OK;
    }
    if (!in->definitions && !vector->validity && !vector->dictionary && !is_void) return SILT_OK;
    entry_room room;
    int level = column->node->definition_level;
    size_t present = 0;
    TRY(take_room(e, level, in->count, &room, err));
    for (size_t i = 0; i < in->count; i++) {
        uint32_t row = in->rows[i];
        bool is_there = row != ABSENT && !is_void && vector_has_value(vector, row);
        room.rows[i] = is_there ? row : ABSENT;
        room.definitions[i] =
            row == ABSENT && in->definitions ? in->definitions[i] : (uint16_t)(level - !is_there);
        present += is_there;
    }
    in->rows = present ? room.rows : NULL;
    in->definitions = present < in->count ? room.definitions : NULL;
    return SILT_OK;
}

static silt_status open_lists(parquet_encoder *e, const parquet_node *repeated,
                              const vector_span *spans, entries *in, silt_error *err) {
    size_t count = 0, at = 0;
    bool any_absent = false;
    for (size_t i = 0; i < in->count; i++)
        count += in->rows[i] != ABSENT && spans[in->rows[i]].length ? spans[in->rows[i]].length : 1;
    entry_room room;
    uint16_t level = (uint16_t)repeated->definition_level;
    TRY(take_room(e, level, count, &room, err));
    for (size_t i = 0; i < in->count; i++) {
        vector_span span = in->rows[i] == ABSENT ? (vector_span){0} : spans[in->rows[i]];
        size_t first = at;
        if (span.offset + span.length >= ABSENT)
            return error_set(err, SILT_LIMIT, NULL, "too many elements in a batch of lists");
        for (size_t k = 0; k < span.length; k++, at++) {
            room.rows[at] = (uint32_t)(span.offset + k);
            room.definitions[at] = level;
            room.repetitions[at] = (uint16_t)repeated->repetition_level;
        }
        if (span.length == 0) {
            room.rows[at] = ABSENT;
            room.definitions[at++] = in->definitions ? in->definitions[i] : (uint16_t)(level - 1);
            any_absent = true;
        }
        room.repetitions[first] = in->repetitions[i];
    }
    *in = (entries){count, room.rows, any_absent ? room.definitions : NULL, room.repetitions,
                    in->row_count};
    return SILT_OK;
}

static silt_status add_entries(parquet_encoder *e, const layout_column *column,
                               const column_vector *vector, entries in, silt_error *err) {
    const parquet_node *node = column->node;
    if (!node) return SILT_OK;
    TRY(drop_nulls(e, column, vector, &in, err));
    if (!in.rows || !column->children) {
        for (size_t i = 0; i < node->leaf_count; i++)
            TRY(add_leaf(&e->chunks[node->first_leaf + i], vector, &in, err));
        return SILT_OK;
    }
    if (column->type->kind != TYPE_STRUCT)
        TRY(open_lists(e, node->children, vector->values, &in, err));
    for (size_t i = 0; i < column->child_count; i++)
        TRY(add_entries(e, &column->children[i], &vector->children[i], in, err));
    return SILT_OK;
}

static bool all_present(const column_vector *vector, size_t from, size_t to) {
    bool missing = false;
    for (size_t row = from; vector->dictionary && row < to; row++)
        missing |= vector->indexes[row] + 1 >= vector->dictionary->count;
    if (vector->dictionary || !vector->validity) return !missing;
    for (size_t row = from; row < to;) {
        if (vector->validity[row / 64] == UINT64_MAX) row += 64 - row % 64;
        else if (!vector_is_valid(vector, row++)) return false;
    }
    return true;
}

/* Some rows of a vector: those in `rows`, which rise, or without that, the ones from `from` on. */
typedef struct {
    const uint32_t *rows;
    size_t from, count;
} row_choice;

static size_t first_of(row_choice chosen) {
    return chosen.rows ? chosen.rows[0] : chosen.from;
}

static size_t end_of(row_choice chosen) {
    return chosen.rows ? chosen.rows[chosen.count - 1] + (size_t)1 : chosen.from + chosen.count;
}

static silt_status add_rows(parquet_encoder *e, const layout_column *column,
                            const column_vector *vector, row_choice chosen, silt_error *err) {
    static const uint16_t NEW_ROWS[VECTOR_ROWS];
    size_t count = chosen.count;
    if (column->node->physical != PHYSICAL_GROUP &&
        all_present(vector, first_of(chosen), end_of(chosen))) {
        chunk_encoder *c = &e->chunks[column->node->first_leaf];
        TRY(chunk_add_levels(c, NULL, NULL, count, err));
        TRY(add_values(c, vector, chosen.rows, chosen.from, count, err));
        return chunk_end_rows(c, count, err);
    }
    uint32_t rows[VECTOR_ROWS];
    for (size_t i = 0; !chosen.rows && i < count; i++) rows[i] = (uint32_t)(chosen.from + i);
    entries top = {count, chosen.rows ? chosen.rows : rows, NULL, NEW_ROWS, count};
    return add_entries(e, column, vector, top, err);
}

/* Roughly the most bytes that these rows bring to one leaf. */
static size_t weight(const data_type *type, const column_vector *vector, size_t from, size_t to) {
    size_t sum = (to - from) * sizeof(uint64_t);
    if (type->kind == TYPE_VARIANT && !vector->values) {
        const data_type bytes = {.kind = TYPE_BINARY};
        return weight(&bytes, vector->children, from, to) +
               weight(&bytes, vector->children + 1, from, to);
    }
    if (type->kind == TYPE_STRING || type->kind == TYPE_BINARY || type->kind == TYPE_VARIANT) {
        const vector_text *texts = (vector->dictionary ? vector->dictionary : vector)->values;
        for (size_t row = from; row < to; row++)
            if (vector_has_value(vector, row))
                sum += texts[vector->dictionary ? vector->indexes[row] : row].inlined.length;
    } else if (type->kind == TYPE_STRUCT) {
        size_t first = from;
        while (first < to && !vector_is_valid(vector, first)) first++;
        for (size_t i = 0; first < to && i < type->fields.count; i++) {
            size_t field = weight(type->fields.items[i].type, &vector->children[i], first, to);
            if (field > sum) sum = field;
        }
    } else if (type->kind == TYPE_ARRAY || type->kind == TYPE_MAP) {
        for (size_t row = from; row < to; row++) {
            if (!vector_is_valid(vector, row)) continue;
            vector_span span = ((const vector_span *)vector->values)[row];
            const column_vector *child = vector->children;
            size_t end = span.offset + span.length;
            if (span.length == 0) continue;
            if (type->kind == TYPE_MAP) sum += weight(type->key, child++, span.offset, end);
            sum += weight(type->element, child, span.offset, end);
        }
    }
    return sum;
}

/* A page ends only between calls of add_rows, so large values go in a few at a time. */
static silt_status add_choice(parquet_encoder *e, const layout_column *column,
                              const column_vector *vector, row_choice chosen, silt_error *err) {
    if (chosen.count == 1 ||
        weight(column->type, vector, first_of(chosen), end_of(chosen)) <= PAGE_BYTES)
        return add_rows(e, column, vector, chosen, err);
    size_t half = chosen.count / 2;
    TRY(add_choice(e, column, vector, (row_choice){chosen.rows, chosen.from, half}, err));
    row_choice rest = {chosen.rows ? chosen.rows + half : NULL, chosen.from + half,
                       chosen.count - half};
    return add_choice(e, column, vector, rest, err);
}

silt_status parquet_encode_rows(parquet_encoder *e, size_t position, const column_vector *vector,
                                const uint32_t *rows, size_t count, silt_error *err) {
    const layout_column *column = &e->layout->columns[position];
    assert(count <= VECTOR_ROWS);
    e->rows[position] += (int64_t)count;
    if (!column->node || count == 0) return SILT_OK;
    return add_choice(e, column, vector, (row_choice){rows, 0, count}, err);
}

silt_status parquet_encode_column(parquet_encoder *e, size_t position, const column_vector *vector,
                                  silt_error *err) {
    const layout_column *column = &e->layout->columns[position];
    e->rows[position] += (int64_t)vector->count;
    for (size_t from = 0; column->node && from < vector->count; from += VECTOR_ROWS) {
        size_t left = vector->count - from;
        row_choice chosen = {NULL, from, left < VECTOR_ROWS ? left : VECTOR_ROWS};
        TRY(add_choice(e, column, vector, chosen, err));
    }
    return SILT_OK;
}

silt_status parquet_encode(parquet_encoder *e, const column_vector *columns, silt_error *err) {
    for (size_t i = 0; i < e->layout->column_count; i++)
        TRY(parquet_encode_column(e, i, &columns[i], err));
    return SILT_OK;
}

int64_t parquet_encoder_rows(const parquet_encoder *e) {
    int64_t most = 0;
    for (size_t i = 0; i < e->layout->column_count; i++)
        if (e->rows[i] > most) most = e->rows[i];
    return most;
}

size_t parquet_encoder_bytes(const parquet_encoder *e) {
    size_t bytes = 0;
    for (size_t i = 0; i < e->layout->leaves.count; i++) bytes += chunk_bytes(&e->chunks[i]);
    return bytes;
}

/* Groups. */

encoded_group *encoded_group_new(const parquet_layout *layout, const parquet_memory *memory) {
    arena *mem = arena_new();
    encoded_group *group = NEW(mem, encoded_group);
    *group = (encoded_group){.mem = mem,
                             .chunks = NEW_ARRAY(mem, encoded_chunk, layout->leaves.count),
                             .chunk_count = layout->leaves.count};
    for (encoded_chunk *chunk = group->chunks; chunk < group->chunks + group->chunk_count; chunk++)
        chunk->first.memory = chunk->rest.memory = chunk->bloom_filter.memory = memory;
    return group;
}

silt_status parquet_encoder_finish(parquet_encoder *e, encoded_group **out, silt_error *err) {
    int64_t rows = parquet_encoder_rows(e);
    *out = NULL;
    if (rows == 0) return SILT_OK;
    encoded_group *group = encoded_group_new(e->layout, e->memory);
    group->row_count = rows;
    silt_status status = SILT_OK;
    for (size_t i = 0; status == SILT_OK && i < e->layout->column_count; i++) {
        const parquet_node *node = e->layout->columns[i].node;
        if (node && e->rows[i] > 0) { /* the others are left to be copied from a file */
            assert(e->rows[i] == rows);
            size_t end = node->first_leaf + node->leaf_count;
            for (size_t leaf = node->first_leaf; status == SILT_OK && leaf < end; leaf++)
                status = chunk_finish(&e->chunks[leaf], group->mem, &group->chunks[leaf], err);
        }
        e->rows[i] = 0;
    }
    if (status == SILT_OK) *out = group;
    else encoded_group_free(group);
    return status;
}

int64_t encoded_group_rows(const encoded_group *group) {
    return group->row_count;
}

int64_t encoded_group_bytes(const encoded_group *group) {
    size_t bytes = 0;
    for (size_t i = 0; i < group->chunk_count; i++) {
        const encoded_chunk *chunk = &group->chunks[i];
        bytes += chunk->first.size + chunk->rest.size + chunk->bloom_filter.size;
    }
    return (int64_t)bytes;
}

void encoded_group_free(encoded_group *group) {
    if (!group) return;
    for (size_t i = 0; i < group->chunk_count; i++) {
        buffer_free(&group->chunks[i].first);
        buffer_free(&group->chunks[i].rest);
        buffer_free(&group->chunks[i].bloom_filter);
    }
    arena_free(group->mem);
}
