/* A chunk starts with a dictionary. If that does not pay by the end of the first page, it is
 * dropped; if it fills up later, the remaining pages do without. */
#include "parquet/write/chunk.h"

enum { INDEX_BOUND_BYTES = 64, SAMPLE_VALUES = 1500, MOST_PAGE_BYTES = 1800 << 20 };

/* A page's entries in the page index. */
typedef struct {
    page_location location;
    int64_t null_count;
    bool is_all_null, has_bounds;
    size_t lengths[2];
    char bounds[2][INDEX_BOUND_BYTES];
} written_page;

static void start_chunk(chunk_encoder *c) {
    c->uses_dictionary = c->leaf->staged != STAGED_BOOLEAN && c->leaf->staged != STAGED_INT128;
    dictionary_clear(&c->dictionary);
    c->summaries.size = c->hashes.size = 0;
    c->rows = 0;
    c->facts = (chunk_facts){.codec = codec_number(c->tools->options->codec),
                             .encodings = 1U << ENCODING_RLE};
    bounds_clear(&c->bounds);
}

#define BUFFERS_OF(c)                                                                              \
    {                                                                                              \
        &(c)->definitions, &(c)->repetitions, &(c)->indexes, &(c)->plain, &(c)->counted,           \
            &(c)->pages, &(c)->summaries, &(c)->hashes                                             \
    }

void chunk_init(chunk_encoder *c, const layout_leaf *leaf, chunk_tools *tools,
                const parquet_memory *memory) {
    *c = (chunk_encoder){.leaf = leaf, .tools = tools};
    parquet_buffer *buffers[] = BUFFERS_OF(c);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buffers[i]->memory = memory;
    dictionary_init(&c->dictionary, memory);
    start_chunk(c);
}

void chunk_free(chunk_encoder *c) {
    parquet_buffer *buffers[] = BUFFERS_OF(c);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buffer_free(buffers[i]);
    dictionary_free(&c->dictionary);
}

static size_t page_bytes(const chunk_encoder *c) {
    return c->definitions.size + c->repetitions.size + c->indexes.size + c->plain.size;
}

size_t chunk_bytes(const chunk_encoder *c) {
    return page_bytes(c) + c->pages.size + c->hashes.size + c->dictionary.plain.size +
           c->dictionary.keys.size + c->dictionary.slots.size;
}

/* Adding. */

static silt_status add_repeated(parquet_buffer *levels, int level, size_t count, silt_error *err) {
    TRY(buffer_reserve(levels, count * sizeof(uint16_t), err));
    uint16_t *at = (uint16_t *)buffer_end(levels);
    for (size_t i = 0; i < count; i++) at[i] = (uint16_t)level;
    levels->size += count * sizeof *at;
    return SILT_OK;
}

silt_status chunk_add_levels(chunk_encoder *c, const uint16_t *definitions,
                             const uint16_t *repetitions, size_t count, silt_error *err) {
    const parquet_node *node = c->leaf->node;
    if (node->repetition_level)
        TRY(buffer_append(&c->repetitions, repetitions, count * sizeof *repetitions, err));
    if (definitions && c->definitions.size == 0)
        TRY(add_repeated(&c->definitions, node->definition_level, c->page_levels, err));
    c->page_levels += count;
    if (definitions)
        return buffer_append(&c->definitions, definitions, count * sizeof *definitions, err);
    if (c->definitions.size == 0) return SILT_OK;
    return add_repeated(&c->definitions, node->definition_level, count, err);
}

/* Comparing text is dear, so an entry counts towards a page's bounds only once. */
static silt_status bound_entries(chunk_encoder *c, const vector_text *texts,
                                 const uint16_t *indexes, size_t count, silt_error *err) {
    size_t more = c->dictionary.count - c->counted.size, fresh = 0;
    TRY(buffer_reserve(&c->counted, more, err));
    memset(buffer_end(&c->counted), 0, more);
    c->counted.size += more;
    uint8_t *counted = c->counted.bytes;
    size_t bytes = count * sizeof(uint32_t);
    for (size_t i = 0; i < count; i++) {
        bytes += texts[i].inlined.length;
        if (counted[indexes[i]]) continue;
        counted[indexes[i]] = true;
        c->tools->entries.texts[fresh++] = texts[i];
    }
    c->page_plain_bytes += bytes;
    bounds_add(&c->page_bounds, STAGED_TEXT, c->tools->entries.texts, fresh);
    return SILT_OK;
}

/* Turns the indexes of the page in progress into values. */
static silt_status leave_dictionary(chunk_encoder *c, silt_error *err) {
    const uint16_t *indexes = (const uint16_t *)c->indexes.bytes;
    for (size_t from = 0; from < c->page_values; from += VECTOR_ROWS) {
        size_t count = c->page_values - from < VECTOR_ROWS ? c->page_values - from : VECTOR_ROWS;
        dictionary_values(&c->dictionary, c->leaf->staged, indexes + from, count,
                          &c->tools->entries);
        TRY(encode_plain(c->leaf, &c->tools->entries, count, &c->plain, err));
    }
    c->indexes.size = 0;
    c->uses_dictionary = false;
    if (!(c->facts.encodings & 1U << ENCODING_RLE_DICTIONARY)) dictionary_clear(&c->dictionary);
    return SILT_OK;
}

static bool is_first_page(const chunk_encoder *c) {
    return !(c->facts.encodings & 1U << ENCODING_RLE_DICTIONARY);
}

static bool dictionary_is_full(const chunk_encoder *c) {
    return c->dictionary.count >= DICTIONARY_ENTRIES ||
           c->dictionary.plain.size >= DICTIONARY_BYTES;
}

silt_status chunk_add_values(chunk_encoder *c, const void *values, size_t count, silt_error *err) {
    staged_kind kind = c->leaf->staged;
    if (count == 0) return SILT_OK;
    if (c->uses_dictionary && dictionary_is_full(c)) TRY(leave_dictionary(c, err));
    c->page_values += count;
    if (!c->uses_dictionary || kind != STAGED_TEXT)
        bounds_add(&c->page_bounds, kind, values, count);
    if (!c->uses_dictionary && kind != STAGED_BOOLEAN)
        return encode_plain(c->leaf, values, count, &c->plain, err);

    TRY(buffer_reserve(&c->indexes, count * sizeof(uint16_t), err));
    uint16_t *indexes = (uint16_t *)buffer_end(&c->indexes);
    c->indexes.size += count * sizeof *indexes;
    if (kind == STAGED_BOOLEAN) {
        for (size_t i = 0; i < count; i++) indexes[i] = ((const uint8_t *)values)[i] != 0;
        return SILT_OK;
    }
    TRY(dictionary_index(&c->dictionary, c->leaf, values, count, indexes, err));
    if (kind == STAGED_TEXT) TRY(bound_entries(c, values, indexes, count, err));
    else c->page_plain_bytes += count * staged_width(kind);
    bool nearly_distinct = c->page_values >= SAMPLE_VALUES && is_first_page(c) &&
                           c->dictionary.count > c->page_values - c->page_values / 32;
    return nearly_distinct ? leave_dictionary(c, err) : SILT_OK;
}

/* Pages. */

static silt_status put_page(chunk_encoder *c, page_type type, parquet_encoding encoding,
                            size_t count, str body, parquet_buffer *out, silt_error *err) {
    chunk_tools *tools = c->tools;
    if (body.len > MOST_PAGE_BYTES || count > INT32_MAX)
        return error_set(err, SILT_LIMIT, "Split the value over several rows.",
                         "a value of %zu bytes is too large for Parquet", body.len);
    tools->compressed.size = 0;
    snappy_habit *habit = type == PAGE_DATA && encoding == ENCODING_PLAIN ? &c->habit : NULL;
    TRY(compress_page(&tools->compressor, tools->options->codec, habit, body, &tools->compressed,
                      err));
    thrift_writer *t = &tools->thrift;
    thrift_put_i32(t, 1, type);
    thrift_put_i32(t, 2, (int32_t)body.len);
    thrift_put_i32(t, 3, (int32_t)tools->compressed.size);
    thrift_begin(t, type == PAGE_DATA ? 5 : 7);
    thrift_put_i32(t, 1, (int32_t)count);
    thrift_put_i32(t, 2, encoding);
    for (int id = 3; type == PAGE_DATA && id <= 4; id++) thrift_put_i32(t, id, ENCODING_RLE);
    thrift_end(t);
    str header = thrift_finish(t);
    c->facts.encodings |= 1U << encoding;
    c->facts.uncompressed_size += (int64_t)(header.len + body.len);
    TRY(buffer_append(out, header.ptr, header.len, err));
    return buffer_append(out, tools->compressed.bytes, tools->compressed.size, err);
}

static silt_status put_levels(const parquet_buffer *levels, size_t count, int most,
                              parquet_buffer *body, silt_error *err) {
    if (most == 0) return SILT_OK;
    uint32_t size = 0;
    size_t start = body->size;
    int width = bits_needed((uint64_t)most);
    TRY(buffer_append(body, &size, sizeof size, err));
    if (levels->size) TRY(encode_runs((uint16_t *)levels->bytes, count, width, body, err));
    else TRY(encode_one_run((uint16_t)most, count, width, body, err));
    size = (uint32_t)(body->size - start - sizeof size);
    memcpy(body->bytes + start, &size, sizeof size);
    return SILT_OK;
}

static int index_width(const chunk_encoder *c) {
    return bits_needed((c->dictionary.count - 1) | 1);
}

static silt_status put_values(chunk_encoder *c, parquet_buffer *body, parquet_encoding *encoding,
                              silt_error *err) {
    staged_kind kind = c->leaf->staged;
    uint16_t *indexes = (uint16_t *)c->indexes.bytes;
    *encoding = ENCODING_PLAIN;
    if (kind == STAGED_BOOLEAN) return encode_booleans(indexes, c->page_values, body, err);
    if (c->uses_dictionary) {
        uint8_t width = (uint8_t)index_width(c);
        *encoding = ENCODING_RLE_DICTIONARY;
        TRY(buffer_append(body, &width, sizeof width, err));
        return c->page_values ? encode_runs(indexes, c->page_values, width, body, err) : SILT_OK;
    }
    if (c->leaf->has_bloom_filter) TRY(hash_plain(c->leaf, buffer_str(&c->plain), &c->hashes, err));
    if (!c->tools->options->delta_integers || (kind != STAGED_INT32 && kind != STAGED_INT64) ||
        c->page_values == 0)
        return buffer_append(body, c->plain.bytes, c->plain.size, err);
    *encoding = ENCODING_DELTA_BINARY_PACKED;
    return encode_deltas(c->plain.bytes, c->page_values, staged_width(kind), body, err);
}

static silt_status note_page(chunk_encoder *c, size_t start, silt_error *err) {
    written_page page = {.location = {{(int64_t)start, (int64_t)(c->pages.size - start)}, c->rows},
                         .null_count = (int64_t)(c->page_levels - c->page_values),
                         .is_all_null = c->page_values == 0,
                         .has_bounds = true};
    for (size_t end = 0; end < 2 && !page.is_all_null; end++) {
        str bytes =
            bound_store(c->leaf, &c->page_bounds, end, page.bounds[end], INDEX_BOUND_BYTES).bytes;
        page.lengths[end] = bytes.len;
        page.has_bounds &= bytes.ptr != NULL;
    }
    c->rows += (int64_t)c->page_rows;
    c->facts.value_count += (int64_t)c->page_levels;
    c->facts.null_count += page.null_count;
    bounds_merge(&c->bounds, c->leaf->staged, &c->page_bounds);
    return buffer_append(&c->summaries, &page, sizeof page, err);
}

static silt_status end_page(chunk_encoder *c, silt_error *err) {
    const parquet_node *node = c->leaf->node;
    /* Readers expect no indexes after a page of values, so a first page of NULLs decides too. */
    if (c->uses_dictionary && is_first_page(c) &&
        c->dictionary.plain.size + c->page_values * (size_t)index_width(c) / 8 >=
            c->page_plain_bytes)
        TRY(leave_dictionary(c, err));
    parquet_buffer *body = &c->tools->body;
    parquet_encoding encoding;
    size_t start = c->pages.size;
    TRY(buffer_renew(body, 0, err));
    TRY(put_levels(&c->repetitions, c->page_levels, node->repetition_level, body, err));
    TRY(put_levels(&c->definitions, c->page_levels, node->definition_level, body, err));
    TRY(put_values(c, body, &encoding, err));
    if (start == 0 && c->page_rows >= PAGE_ROWS) TRY(buffer_reserve(&c->pages, c->last_size, err));
    TRY(put_page(c, PAGE_DATA, encoding, c->page_levels, buffer_str(body), &c->pages, err));
    TRY(note_page(c, start, err));
    c->definitions.size = c->repetitions.size = c->indexes.size = c->plain.size = 0;
    c->page_rows = c->page_levels = c->page_values = c->page_plain_bytes = c->counted.size = 0;
    bounds_clear(&c->page_bounds);
    return SILT_OK;
}

silt_status chunk_end_rows(chunk_encoder *c, size_t rows, silt_error *err) {
    c->page_rows += rows;
    /* A page whose indexes stand for many bytes may yet have to hold those. */
    bool is_full = c->page_rows >= PAGE_ROWS || page_bytes(c) >= PAGE_BYTES ||
                   c->page_plain_bytes >= (size_t)16 * PAGE_BYTES ||
                   (c->uses_dictionary && dictionary_is_full(c));
    return is_full ? end_page(c, err) : SILT_OK;
}

/* The whole chunk. */

static str column_index(chunk_encoder *c, const written_page *pages, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!pages[i].has_bounds) return STR_NULL;
    thrift_writer *t = &c->tools->thrift;
    thrift_put_list(t, 1, THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++) thrift_put_bool(t, 0, pages[i].is_all_null);
    for (int end = 0; end < 2; end++) {
        thrift_put_list(t, 2 + end, THRIFT_BINARY, count);
        for (size_t i = 0; i < count; i++)
            thrift_put_binary(t, 0, (str){pages[i].bounds[end], pages[i].lengths[end]});
    }
    thrift_put_i32(t, 4, 0); /* the pages are in no known order */
    thrift_put_list(t, 5, THRIFT_I64, count);
    for (size_t i = 0; i < count; i++) thrift_put_i64(t, 0, pages[i].null_count);
    if (c->leaf->staged == STAGED_FLOAT || c->leaf->staged == STAGED_DOUBLE) {
        thrift_put_list(t, 8, THRIFT_I64, count); /* the counts of NaNs */
        for (size_t i = 0; i < count; i++) thrift_put_i64(t, 0, 0);
    }
    return thrift_finish(t);
}

silt_status chunk_finish(chunk_encoder *c, arena *mem, encoded_chunk *out, silt_error *err) {
    if (c->page_rows) TRY(end_page(c, err));
    str entries = buffer_str(&c->dictionary.plain);
    if (c->dictionary.count)
        TRY(put_page(c, PAGE_DICTIONARY, ENCODING_PLAIN, c->dictionary.count, entries, &out->first,
                     err));
    if (c->leaf->has_bloom_filter) {
        TRY(hash_plain(c->leaf, entries, &c->hashes, err));
        TRY(encode_bloom_filter((const uint64_t *)c->hashes.bytes,
                                c->hashes.size / sizeof(uint64_t), &out->bloom_filter, err));
    }
    const written_page *pages = (const written_page *)c->summaries.bytes;
    size_t count = c->summaries.size / sizeof *pages;
    out->facts = c->facts;
    out->facts.dictionary_size = (int64_t)out->first.size;
    out->facts.column_index = str_copy(mem, column_index(c, pages, count));
    for (size_t i = 0; i < count; i++) VEC_PUSH(mem, &out->facts.locations, pages[i].location);
    out->bounds = c->bounds;
    out->rest = c->pages;
    c->last_size = c->pages.size + c->pages.size / 16;
    c->pages = (parquet_buffer){.memory = c->pages.memory};
    start_chunk(c);
    return SILT_OK;
}
