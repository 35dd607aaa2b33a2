/* A reader's life, and the plan for the bytes of a row group. */
#include "parquet/read/assemble.h"
#include "parquet/read/pool.h"

#include <assert.h>

/* The windows of a group's leaves share a budget. A local one should stay in the cache. */
static const struct {
    int64_t all, least, most;
} window_lengths[] = {
    [false] = {8 << 20, 16 << 10, 128 << 10}, [true] = {32 << 20, 128 << 10, 8 << 20}};

struct parquet_reader {
    arena *mem;
    parquet_memory source;
    block_pool pool;
    leaf_tools tools;

    arena *group_mem;
    const parquet_file *file;
    parquet_rows rows;
    assembly **columns;
    size_t column_count;
    leaf_list leaves;
    parquet_buffer first_windows;
};

parquet_reader *parquet_reader_new(const parquet_memory *memory) {
    arena *mem = arena_new();
    parquet_reader *reader = NEW(mem, parquet_reader);
    reader->mem = mem;
    reader->group_mem = arena_child(mem);
    if (memory) reader->source = *memory;
    pool_init(&reader->pool, memory ? &reader->source : NULL);
    reader->tools.memory = reader->first_windows.memory = &reader->pool.memory;
    return reader;
}

void parquet_leave_group(parquet_reader *reader) {
    if (!reader->file) return;
    pool_drain(&reader->pool); /* of what this group had no use for */
    arena_reset(reader->group_mem);
    buffer_free(&reader->first_windows);
    reader->file = NULL;
    reader->column_count = 0;
    reader->leaves = (leaf_list){0};
}

void parquet_reader_free(parquet_reader *reader) {
    if (!reader) return;
    parquet_leave_group(reader);
    pool_drain(&reader->pool);
    codec_state_free(&reader->tools.codecs);
    arena_free(reader->mem);
}

/* --- Which bytes are wanted --- */

static bool leaves_rows_out(const parquet_reader *reader, const parquet_row_list *ranges) {
    int64_t wanted = 0;
    for (size_t i = 0; ranges && i < ranges->count; i++) wanted += ranges->items[i].count;
    return ranges && wanted < reader->rows.count;
}

/* A chunk that costs no more to read than its index does is read whole. */
static silt_status load_indexes(parquet_reader *reader, silt_error *err) {
    arena *mem = reader->group_mem;
    size_t count = reader->leaves.count;
    parquet_extent *extents = NEW_ARRAY(mem, parquet_extent, count);
    str *bytes = NEW_ARRAY(mem, str, count);
    for (size_t i = 0; i < count; i++) {
        const parquet_chunk *chunk = reader->leaves.items[i]->pages.chunk;
        if (chunk->pages.length > file_cheap_gap(reader->file) ||
            file_at_hand(reader->file, chunk->offset_index).ptr)
            extents[i] = chunk->offset_index;
    }
    TRY(file_fetch(reader->file, extents, count, mem, bytes, err));
    for (size_t i = 0; i < count; i++) {
        page_stream *pages = &reader->leaves.items[i]->pages;
        if (!offset_index_parse(mem, bytes[i], pages->chunk, reader->rows.count, &pages->index))
            pages->index.count = 0;
    }
    return SILT_OK;
}

static void want(const parquet_reader *reader, extent_list *wanted, int64_t from, int64_t to) {
    parquet_extent *last = wanted->count ? &wanted->items[wanted->count - 1] : NULL;
    if (last && from - extent_end(*last) <= file_cheap_gap(reader->file))
        last->length = to - last->offset;
    else if (from < to) VEC_PUSH(reader->group_mem, wanted, (parquet_extent){from, to - from});
}

static int64_t window_length(const parquet_file *file, size_t leaf_count) {
    bool is_remote = file->is_remote;
    int64_t length = window_lengths[is_remote].all / (int64_t)leaf_count;
    if (length < window_lengths[is_remote].least) length = window_lengths[is_remote].least;
    return length > window_lengths[is_remote].most ? window_lengths[is_remote].most : length;
}

static void plan_window(const parquet_reader *reader, const parquet_row_list *ranges,
                        page_stream *pages) {
    byte_window *window = &pages->window;
    window->usual_length = window_length(reader->file, reader->leaves.count);

    parquet_extent all = pages->chunk->pages;
    const page_location *index = pages->index.items;
    want(reader, &window->wanted, all.offset,
         pages->index.count ? index->bytes.offset : extent_end(all));
    for (size_t i = 0; pages->index.count && ranges && i < ranges->count; i++) {
        int64_t first = ranges->items[i].first - reader->rows.first;
        if (!ranges->items[i].count) continue;
        want(reader, &window->wanted, index[pages_find_row(pages, first)].bytes.offset,
             extent_end(index[pages_find_row(pages, first + ranges->items[i].count - 1)].bytes));
    }
}

/* From an object store, the first window of every leaf comes at once. */
static silt_status fetch_first_windows(parquet_reader *reader, silt_error *err) {
    size_t count = reader->leaves.count;
    parquet_extent *extents = NEW_ARRAY(reader->group_mem, parquet_extent, count);
    for (size_t i = 0; i < count; i++)
        extents[i] = window_next_extent(&reader->leaves.items[i]->pages.window, 0);
    joined_ranges joined = file_join(reader->file, extents, count, reader->group_mem);
    TRY(buffer_renew(&reader->first_windows, joined.size, err));
    TRY(file_read_joined(reader->file, &joined, reader->first_windows.bytes, err));
    for (size_t i = 0; i < count; i++)
        if (extents[i].length && !file_at_hand(reader->file, extents[i]).ptr)
            window_lend(&reader->leaves.items[i]->pages.window, extents[i],
                        reader->first_windows.bytes + joined.places[i]);
    return SILT_OK;
}

/* So do small chunks of a local file, to spare a system call for each. */
static bool has_small_chunks(const parquet_reader *reader) {
    int64_t total = 0;
    for (size_t i = 0; i < reader->leaves.count; i++)
        total += reader->leaves.items[i]->pages.chunk->pages.length;
    return total <= 2 * file_cheap_gap(reader->file) * (int64_t)reader->leaves.count;
}

static silt_status plan_bytes(parquet_reader *reader, const parquet_row_list *ranges,
                              silt_error *err) {
    if (leaves_rows_out(reader, ranges)) TRY(load_indexes(reader, err));
    for (size_t i = 0; i < reader->leaves.count; i++)
        plan_window(reader, ranges, &reader->leaves.items[i]->pages);
    if (!reader->file->is_remote && !has_small_chunks(reader)) return SILT_OK;
    return fetch_first_windows(reader, err);
}

parquet_cost parquet_start_cost(const parquet_file *file, size_t group,
                                const parquet_column *const *columns, size_t column_count,
                                arena *scratch) {
    extent_list first = {0};
    for (size_t i = 0; i < column_count; i++)
        for (size_t leaf = 0; columns[i]->node && leaf < columns[i]->node->leaf_count; leaf++)
            VEC_PUSH(scratch, &first, column_chunk(columns[i], group)[leaf].pages);
    if (first.count == 0) return (parquet_cost){0};
    byte_window window = {.usual_length = window_length(file, first.count)};
    for (size_t i = 0; i < first.count; i++) {
        window.wanted = (extent_list){&first.items[i], 1, 1};
        first.items[i] = window_next_extent(&window, 0);
    }
    joined_ranges joined = file_join(file, first.items, first.count, scratch);
    return (parquet_cost){joined.size, joined.range_count};
}

/* --- Rows --- */

silt_status parquet_start_group(parquet_reader *reader, const parquet_file *file, size_t group,
                                const parquet_column *const *columns, size_t column_count,
                                const parquet_row_list *ranges, silt_error *err) {
    parquet_leave_group(reader);
    arena *mem = reader->group_mem;
    reader->file = file;
    reader->rows = parquet_group_rows(file, group);
    reader->columns = NEW_ARRAY(mem, assembly *, column_count);
    reader->column_count = column_count;
    for (size_t i = 0; i < column_count; i++)
        reader->columns[i] = assembly_new(mem, &reader->tools, columns[i], group, &reader->leaves);
    if (!reader->leaves.count || (ranges && !ranges->count)) return SILT_OK;

    silt_status status = plan_bytes(reader, ranges, err);
    if (status == SILT_OK || status == SILT_INTERRUPTED) return status;
    return error_prefix(err, status, "could not read file \"%.*s\"", STR_ARG(file->location));
}

silt_status parquet_read(parquet_reader *reader, size_t position, parquet_rows rows,
                         const column_vector **out, silt_error *err) {
    assert(position < reader->column_count && rows.count >= 0 && rows.count <= VECTOR_ROWS);
    rows.first -= reader->rows.first;
    return assembly_read(reader->columns[position], rows, out, err);
}
