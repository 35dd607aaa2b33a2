#include "parquet/read/leaf.h"

#include "parquet/kernels/kernels.h"

#include <assert.h>

void leaf_init(leaf_reader *leaf, leaf_tools *tools, const parquet_file *file, size_t group,
               const parquet_node *node, const conversion *how) {
    const parquet_group *stored = &file->footer.groups[group];
    const parquet_chunk *chunk = &stored->chunks[node->first_leaf];
    parquet_buffer empty = {.memory = tools->memory};
    *leaf = (leaf_reader){
        .repetitions = empty,
        .definitions = empty,
        .values = empty,
        .dictionary = {.values = empty, .page = empty},
        .tools = tools,
        .conversion = how,
        .pages = {node,
                  chunk,
                  &tools->codecs,
                  {file, .own = empty},
                  .next = chunk->pages.offset,
                  .expanded = empty},
        .row_count = stored->row_count,
        .levels_left = chunk->value_count,
        .heap = {empty},
        .decoder = {node, how && how->type->kind == TYPE_STRING, .previous = empty},
        .upcoming = empty,
    };
}

void leaf_close(leaf_reader *leaf) {
    parquet_buffer *buffers[] = {&leaf->repetitions,       &leaf->definitions,     &leaf->values,
                                 &leaf->dictionary.values, &leaf->dictionary.page, &leaf->upcoming,
                                 &leaf->decoder.previous};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buffer_free(buffers[i]);
    heap_clear(&leaf->heap);
    pages_close(&leaf->pages);
}

/* --- Pages --- */

static bool is_repeated(const leaf_reader *leaf) {
    return leaf->pages.node->repetition_level > 0;
}

static silt_status wrong_length(silt_error *err) {
    return damaged(err, "its pages do not hold the rows that the footer states");
}

/* A dictionary is the first page, whatever the footer says of it. */
static silt_status start(leaf_reader *leaf, silt_error *err) {
    page_stream *pages = &leaf->pages;
    leaf->has_started = true;
    if (pages->index.count && pages->index.items[0].bytes.offset == pages->next) return SILT_OK;
    TRY(pages_next_header(pages, err));
    if (pages->header.type != PAGE_DICTIONARY) {
        pages->next = pages->chunk->pages.offset;
        pages->index.count = 0; /* it has left a page out */
        return SILT_OK;
    }
    return leaf->conversion ? leaf_load_dictionary(leaf, err) : SILT_OK;
}

static silt_status check_against_index(const leaf_reader *leaf, int64_t offset, silt_error *err) {
    const page_stream *pages = &leaf->pages;
    size_t position = pages_find_row(pages, leaf->row);
    const page_location *page = &pages->index.items[position];
    int64_t end = position + 1 < pages->index.count ? page[1].first_row : leaf->row_count;
    if (page->first_row == leaf->row && page->bytes.offset == offset &&
        (is_repeated(leaf) || pages->header.value_count == end - leaf->row))
        return SILT_OK;
    return damaged(err, "its pages do not agree with its page index");
}

/* Reads the header of the next page that has values. */
static silt_status find_page(leaf_reader *leaf, silt_error *err) {
    page_stream *pages = &leaf->pages;
    int64_t offset;
    do {
        offset = pages->next;
        TRY(pages_next_header(pages, err));
        if (pages->header.type == PAGE_DICTIONARY) return damaged(err, "a dictionary is misplaced");
    } while (!pages->header.value_count);
    leaf->levels_left -= pages->header.value_count;
    if (leaf->levels_left < 0) return wrong_length(err);
    return pages->index.count ? check_against_index(leaf, offset, err) : SILT_OK;
}

static silt_status open_page(leaf_reader *leaf, silt_error *err) {
    if (leaf->page_is_borrowed) TRY(heap_adopt(&leaf->heap, &leaf->pages.expanded, err));
    leaf->page_is_borrowed = leaf->values_are_open = false;
    bool has_text = leaf->conversion && type_is_text(leaf->conversion->type);
    TRY(pages_open(&leaf->pages, has_text, &leaf->page, err));
    leaf->page_left = (size_t)leaf->pages.header.value_count;
    return SILT_OK;
}

/* --- Levels --- */

static silt_status read_levels(run_decoder *runs, size_t count, int greatest, uint8_t *out,
                               silt_error *err) {
    bool can_exceed = greatest & (greatest + 1);
    if (runs_read_bytes(runs, count, out) &&
        !(can_exceed && kernels->mark_levels(out, count, (uint8_t)(greatest + 1), NULL)))
        return SILT_OK;
    return damaged(err, "the levels of a page are damaged");
}

/* The open page's next definition levels, at most VECTOR_ROWS, and their values. */
static silt_status pass_levels(leaf_reader *leaf, size_t count, bool keep, silt_error *err) {
    int greatest = leaf->pages.node->definition_level;
    size_t values = count;
    if (greatest) {
        TRY(buffer_reserve(&leaf->definitions, count, err));
        uint8_t *levels = buffer_end(&leaf->definitions);
        TRY(read_levels(&leaf->page.definitions, count, greatest, levels, err));
        values = kernels->mark_levels(levels, count, (uint8_t)greatest, NULL);
        if (keep) leaf->definitions.size += count;
    }
    leaf->page_left -= count;
    if (keep) leaf->level_count += count;
    if (!values || !leaf->conversion) return SILT_OK;
    return keep ? leaf_take_values(leaf, values, err) : leaf_skip_values(leaf, values, err);
}

static silt_status pass_flat_rows(leaf_reader *leaf, int64_t end, bool keep, silt_error *err) {
    while (leaf->row < end) {
        size_t rows = (size_t)(end - leaf->row);
        size_t in_page = leaf->page_left;
        if (!in_page) {
            TRY(find_page(leaf, err));
            in_page = (size_t)leaf->pages.header.value_count;
        }
        if (!keep && rows >= in_page) {
            leaf->row += (int64_t)in_page;
            leaf->page_left = leaf->decoder.previous.size = 0;
            continue;
        }
        if (!leaf->page_left) TRY(open_page(leaf, err));
        size_t count = lesser(lesser(rows, in_page), VECTOR_ROWS);
        TRY(pass_levels(leaf, count, keep, err));
        leaf->row += (int64_t)count;
    }
    return SILT_OK;
}

static silt_status look_ahead(leaf_reader *leaf, silt_error *err) {
    bool starts_page = !leaf->page_left;
    if (starts_page) {
        TRY(find_page(leaf, err));
        TRY(open_page(leaf, err));
    }
    size_t count = lesser(leaf->page_left, VECTOR_ROWS);
    leaf->upcoming_at = 0;
    TRY(buffer_renew(&leaf->upcoming, count, err));
    TRY(read_levels(&leaf->page.repetitions, count, leaf->pages.node->repetition_level,
                    leaf->upcoming.bytes, err));
    bool must_start_row = starts_page && (!leaf->row || leaf->pages.index.count);
    return must_start_row && leaf->upcoming.bytes[0] ? wrong_length(err) : SILT_OK;
}

/* A row goes on until the next one starts, which without an index may be pages later. */
static silt_status pass_repeated_rows(leaf_reader *leaf, int64_t end, bool keep, silt_error *err) {
    for (;;) {
        if (!leaf->page_left && leaf->row == end && (leaf->pages.index.count || !leaf->levels_left))
            return SILT_OK;
        if (leaf->upcoming_at == leaf->upcoming.size) TRY(look_ahead(leaf, err));
        const uint8_t *levels = leaf->upcoming.bytes + leaf->upcoming_at;
        size_t count = 0, there = leaf->upcoming.size - leaf->upcoming_at;
        int64_t row = leaf->row;
        for (; count < there && row + !levels[count] <= end; count++) row += !levels[count];
        leaf->row = row;
        leaf->upcoming_at += count;
        if (keep) TRY(buffer_append(&leaf->repetitions, levels, count, err));
        TRY(pass_levels(leaf, count, keep, err));
        if (count < there) return end == leaf->row_count ? wrong_length(err) : SILT_OK;
    }
}

static silt_status pass_rows(leaf_reader *leaf, int64_t end, bool keep, silt_error *err) {
    if (leaf->row == end) return SILT_OK;
    return is_repeated(leaf) ? pass_repeated_rows(leaf, end, keep, err)
                             : pass_flat_rows(leaf, end, keep, err);
}

static void jump_towards(leaf_reader *leaf, int64_t row) {
    const page_location *page = &leaf->pages.index.items[pages_find_row(&leaf->pages, row)];
    if (page->first_row <= leaf->row) return;
    leaf->row = page->first_row;
    leaf->pages.next = page->bytes.offset;
    leaf->page_left = leaf->upcoming_at = leaf->upcoming.size = leaf->decoder.previous.size = 0;
}

silt_status leaf_read(leaf_reader *leaf, parquet_rows rows, silt_error *err) {
    assert(rows.first >= leaf->row && rows.count <= leaf->row_count - rows.first);
    heap_clear(&leaf->heap);
    leaf->page_is_borrowed = leaf->is_indexed = false;
    leaf->level_count = leaf->value_count = 0;
    leaf->repetitions.size = leaf->definitions.size = leaf->values.size = 0;
    if (!rows.count) return SILT_OK;

    if (!leaf->has_started) TRY(start(leaf, err));
    if (leaf->pages.index.count) jump_towards(leaf, rows.first);
    TRY(pass_rows(leaf, rows.first, false, err));
    leaf->is_indexed = leaf->may_index && leaf->dictionary.id;
    return pass_rows(leaf, rows.first + rows.count, true, err);
}
