/* A file: row groups, each followed by its bloom filters; then the page index and the footer. */
#include "parquet/write/group.h"
#include "parquet/write/thrift.h"

#include <assert.h>

#define CREATED_BY "silt version " SILT_VERSION " (build release)"

enum { GATHERED_BYTES = 64 << 10 };

typedef struct {
    chunk_facts facts;
    parquet_extent pages, bloom_filter, column_index, offset_index;
    stored_bound low, high;
    bool has_nan;
} placed_chunk;

typedef struct {
    int64_t row_count;
    placed_chunk *chunks;
} placed_group;

typedef struct {
    value_bounds bounds;
    int64_t null_count;
} leaf_total;

struct parquet_writer {
    arena *mem;
    const parquet_layout *layout;
    parquet_output output;
    strbuf gathered; /* small parts, so that the output gets few */
    int64_t size, rows;
    VEC(placed_group) groups;
    leaf_total *totals;
};

parquet_writer *parquet_writer_new(const parquet_layout *layout, parquet_output output) {
    arena *mem = arena_new();
    parquet_writer *w = NEW(mem, parquet_writer);
    *w = (parquet_writer){.mem = mem,
                          .layout = layout,
                          .output = output,
                          .gathered = {.mem = mem},
                          .size = sizeof PARQUET_MAGIC - 1,
                          .totals = NEW_ARRAY(mem, leaf_total, layout->leaves.count)};
    strbuf_text(&w->gathered, PARQUET_MAGIC);
    return w;
}

void parquet_writer_free(parquet_writer *w) {
    if (w) arena_free(w->mem);
}

static silt_status flush(parquet_writer *w, silt_error *err) {
    str bytes = strbuf_str(&w->gathered);
    w->gathered.len = 0;
    return bytes.len ? w->output.write(w->output.context, bytes, err) : SILT_OK;
}

/* Extends `place`, which starts zeroed. */
static silt_status put(parquet_writer *w, str bytes, parquet_extent *place, silt_error *err) {
    if (bytes.len == 0) return SILT_OK;
    if (!place->offset) place->offset = w->size;
    place->length += (int64_t)bytes.len;
    w->size += (int64_t)bytes.len;
    if (w->gathered.len + bytes.len > GATHERED_BYTES) TRY(flush(w, err));
    if (bytes.len > GATHERED_BYTES) return w->output.write(w->output.context, bytes, err);
    strbuf_add(&w->gathered, bytes);
    return SILT_OK;
}

static stored_bound keep_bound(arena *mem, const layout_leaf *leaf, const value_bounds *bounds,
                               bool is_high) {
    char room[STATS_TEXT_BYTES];
    stored_bound stored = bound_store(leaf, bounds, is_high, room, sizeof room);
    stored.bytes = str_copy(mem, stored.bytes);
    return stored;
}

silt_status parquet_append(parquet_writer *w, const encoded_group *group, silt_error *err) {
    if (!group) return SILT_OK;
    placed_chunk *placed = NEW_ARRAY(w->mem, placed_chunk, group->chunk_count);
    for (size_t i = 0; i < group->chunk_count; i++) {
        const layout_leaf *leaf = &w->layout->leaves.items[i];
        const encoded_chunk *chunk = &group->chunks[i];
        assert(chunk->facts.value_count >= group->row_count);
        placed[i] = (placed_chunk){.facts = chunk->facts,
                                   .low = keep_bound(w->mem, leaf, &chunk->bounds, false),
                                   .high = keep_bound(w->mem, leaf, &chunk->bounds, true),
                                   .has_nan = chunk->bounds.has_nan};
        page_locations *locations = &placed[i].facts.locations;
        locations->items = NEW_ARRAY(w->mem, page_location, locations->count);
        for (size_t page = 0; page < locations->count; page++)
            locations->items[page] = chunk->facts.locations.items[page];
        placed[i].facts.column_index = str_copy(w->mem, chunk->facts.column_index);
        bounds_merge(&w->totals[i].bounds, leaf->staged, &chunk->bounds);
        w->totals[i].null_count += chunk->facts.null_count;
        TRY(put(w, buffer_str(&chunk->first), &placed[i].pages, err));
        TRY(put(w, buffer_str(&chunk->rest), &placed[i].pages, err));
    }
    for (size_t i = 0; i < group->chunk_count; i++)
        TRY(put(w, buffer_str(&group->chunks[i].bloom_filter), &placed[i].bloom_filter, err));
    VEC_PUSH(w->mem, &w->groups, (placed_group){group->row_count, placed});
    w->rows += group->row_count;
    return SILT_OK;
}

/* The page index. */

static str offset_index(thrift_writer *t, const placed_chunk *chunk) {
    const page_locations *locations = &chunk->facts.locations;
    if (locations->count == 0) return STR_NULL;
    thrift_put_list(t, 1, THRIFT_STRUCT, locations->count);
    for (size_t i = 0; i < locations->count; i++) {
        const page_location *page = &locations->items[i];
        thrift_begin(t, 0);
        thrift_put_i64(t, 1,
                       chunk->pages.offset + chunk->facts.dictionary_size + page->bytes.offset);
        thrift_put_i32(t, 2, (int32_t)page->bytes.length);
        thrift_put_i64(t, 3, page->first_row);
        thrift_end(t);
    }
    return thrift_finish(t);
}

static silt_status put_page_index(parquet_writer *w, thrift_writer *t, silt_error *err) {
    for (int pass = 0; pass < 2; pass++)
        for (size_t group = 0; group < w->groups.count; group++)
            for (size_t i = 0; i < w->layout->leaves.count; i++) {
                placed_chunk *chunk = &w->groups.items[group].chunks[i];
                if (pass == 0) TRY(put(w, chunk->facts.column_index, &chunk->column_index, err));
                else TRY(put(w, offset_index(t, chunk), &chunk->offset_index, err));
            }
    return SILT_OK;
}

/* The footer. The numbers are the ids of parquet.thrift's fields. */

static void put_logical_type(thrift_writer *t, const logical_type *logical) {
    thrift_begin(t, 10);
    thrift_begin(t, (int)logical->kind);
    if (logical->kind == LOGICAL_DECIMAL) {
        thrift_put_i32(t, 1, logical->scale);
        thrift_put_i32(t, 2, logical->precision);
    } else if (logical->kind == LOGICAL_INTEGER) {
        thrift_put_i8(t, 1, logical->bit_width);
        thrift_put_bool(t, 2, !logical->is_unsigned);
    } else if (logical->kind == LOGICAL_TIMESTAMP) {
        thrift_put_bool(t, 1, logical->is_utc);
        thrift_begin(t, 2);
        thrift_put_empty(t, (int)logical->unit);
        thrift_end(t);
    }
    thrift_end(t);
    thrift_end(t);
}

static size_t count_nodes(const parquet_node *node) {
    size_t count = 1;
    for (size_t i = 0; i < node->child_count; i++) count += count_nodes(&node->children[i]);
    return count;
}

static void put_nodes(thrift_writer *t, const parquet_node *node) {
    thrift_begin(t, 0);
    if (node->physical != PHYSICAL_GROUP) thrift_put_i32(t, 1, node->physical);
    if (node->fixed_length) thrift_put_i32(t, 2, node->fixed_length);
    if (node->parent) thrift_put_i32(t, 3, node->repetition);
    thrift_put_binary(t, 4, node->name);
    if (node->physical == PHYSICAL_GROUP) thrift_put_i32(t, 5, (int32_t)node->child_count);
    if (node->converted != CONVERTED_NONE) thrift_put_i32(t, 6, node->converted);
    if (node->logical.kind == LOGICAL_DECIMAL) {
        thrift_put_i32(t, 7, node->logical.scale);
        thrift_put_i32(t, 8, node->logical.precision);
    }
    if (node->has_id) thrift_put_i32(t, 9, node->id);
    if (node->logical.kind != LOGICAL_NONE) put_logical_type(t, &node->logical);
    thrift_end(t);
    for (size_t i = 0; i < node->child_count; i++) put_nodes(t, &node->children[i]);
}

static void put_path(thrift_writer *t, const parquet_node *node, size_t below) {
    if (!node->parent) {
        thrift_put_list(t, 3, THRIFT_BINARY, below);
        return;
    }
    put_path(t, node->parent, below + 1);
    thrift_put_binary(t, 0, node->name);
}

static void put_statistics(thrift_writer *t, const layout_leaf *leaf, const placed_chunk *chunk) {
    thrift_begin(t, 12);
    thrift_put_i64(t, 3, chunk->facts.null_count);
    if (chunk->low.bytes.ptr && chunk->high.bytes.ptr) {
        thrift_put_binary(t, 5, chunk->high.bytes);
        thrift_put_binary(t, 6, chunk->low.bytes);
        thrift_put_bool(t, 7, chunk->high.is_exact);
        thrift_put_bool(t, 8, chunk->low.is_exact);
    }
    if ((leaf->staged == STAGED_FLOAT || leaf->staged == STAGED_DOUBLE) && !chunk->has_nan)
        thrift_put_i64(t, 9, 0); /* the count of NaNs */
    thrift_end(t);
}

static void put_extent(thrift_writer *t, int id, parquet_extent extent) {
    if (!extent.offset) return;
    thrift_put_i64(t, id, extent.offset);
    thrift_put_i32(t, id + 1, (int32_t)extent.length);
}

static void put_chunk(thrift_writer *t, const layout_leaf *leaf, const placed_chunk *chunk) {
    const chunk_facts *facts = &chunk->facts;
    thrift_begin(t, 0);
    thrift_put_i64(t, 2, 0);
    thrift_begin(t, 3);
    thrift_put_i32(t, 1, leaf->node->physical);
    thrift_put_list(t, 2, THRIFT_I32, (size_t)__builtin_popcount(facts->encodings));
    for (uint32_t left = facts->encodings; left; left &= left - 1)
        thrift_put_i32(t, 0, __builtin_ctz(left));
    put_path(t, leaf->node, 0);
    thrift_put_i32(t, 4, facts->codec);
    thrift_put_i64(t, 5, facts->value_count);
    thrift_put_i64(t, 6, facts->uncompressed_size);
    thrift_put_i64(t, 7, chunk->pages.length);
    thrift_put_i64(t, 9, chunk->pages.offset + facts->dictionary_size);
    if (facts->dictionary_size) thrift_put_i64(t, 11, chunk->pages.offset);
    put_statistics(t, leaf, chunk);
    put_extent(t, 14, chunk->bloom_filter);
    thrift_end(t);
    put_extent(t, 4, chunk->offset_index);
    put_extent(t, 6, chunk->column_index);
    thrift_end(t);
}

static void put_group(thrift_writer *t, const parquet_layout *layout, const placed_group *group) {
    int64_t uncompressed = 0, compressed = 0;
    thrift_begin(t, 0);
    thrift_put_list(t, 1, THRIFT_STRUCT, layout->leaves.count);
    for (size_t i = 0; i < layout->leaves.count; i++) {
        put_chunk(t, &layout->leaves.items[i], &group->chunks[i]);
        uncompressed += group->chunks[i].facts.uncompressed_size;
        compressed += group->chunks[i].pages.length;
    }
    thrift_put_i64(t, 2, uncompressed);
    thrift_put_i64(t, 3, group->row_count);
    if (layout->leaves.count) thrift_put_i64(t, 5, group->chunks[0].pages.offset);
    thrift_put_i64(t, 6, compressed);
    thrift_end(t);
}

static str footer(const parquet_writer *w, thrift_writer *t) {
    const parquet_layout *layout = w->layout;
    thrift_put_i32(t, 1, layout->options.delta_integers ? 2 : 1);
    thrift_put_list(t, 2, THRIFT_STRUCT, count_nodes(&layout->root));
    put_nodes(t, &layout->root);
    thrift_put_i64(t, 3, w->rows);
    thrift_put_list(t, 4, THRIFT_STRUCT, w->groups.count);
    for (size_t i = 0; i < w->groups.count; i++) put_group(t, layout, &w->groups.items[i]);
    /* Spark 3 refuses a date before 1582 unless this key tells it which calendar is meant. */
    thrift_put_list(t, 5, THRIFT_STRUCT, 1);
    thrift_begin(t, 0);
    thrift_put_binary(t, 1, STR("org.apache.spark.version"));
    thrift_put_binary(t, 2, STR("3.2.0"));
    thrift_end(t);
    thrift_put_binary(t, 6, STR(CREATED_BY));
    thrift_put_list(t, 7, THRIFT_STRUCT, layout->leaves.count);
    for (size_t i = 0; i < layout->leaves.count; i++) {
        thrift_begin(t, 0);
        thrift_put_empty(t, 1); /* bounds are in the order of the column's type */
        thrift_end(t);
    }
    return thrift_finish(t);
}

silt_status parquet_writer_finish(parquet_writer *w, silt_error *err) {
    thrift_writer t = {.out = {.mem = w->mem}};
    parquet_extent place = {0};
    TRY(put_page_index(w, &t, err));
    str bytes = footer(w, &t);
    if (bytes.len > INT32_MAX)
        return error_set(err, SILT_LIMIT, "Lower delta.targetFileSize.",
                         "a footer of %zu bytes is too large for Parquet", bytes.len);
    uint32_t size = (uint32_t)bytes.len;
    TRY(put(w, bytes, &place, err));
    TRY(put(w, (str){(const char *)&size, sizeof size}, &place, err));
    TRY(put(w, STR(PARQUET_MAGIC), &place, err));
    return flush(w, err);
}

int64_t parquet_writer_rows(const parquet_writer *w) {
    return w->rows;
}

int64_t parquet_writer_bytes(const parquet_writer *w) {
    return w->size;
}

column_stats parquet_writer_stats(const parquet_writer *w, const column_ref *column) {
    const layout_leaf *leaf = layout_find_leaf(w->layout, column);
    if (!leaf) return (column_stats){0};
    const leaf_total *total = &w->totals[leaf - w->layout->leaves.items];
    return bounds_stats(&total->bounds, leaf->type, total->null_count);
}

bool parquet_writer_has_no_nan(const parquet_writer *w) {
    for (size_t i = 0; i < w->layout->leaves.count; i++)
        if (w->totals[i].bounds.has_nan) return false;
    return w->layout->has_floats;
}
