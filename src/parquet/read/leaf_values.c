/* A leaf's values: through its dictionary, or decoded and converted. */
#include "parquet/kernels/kernels.h"
#include "parquet/read/leaf.h"

/* Beyond this, working on each entry once no longer pays for the engine. */
enum { MOST_ENTRIES_TO_INDEX = 20000 };

static atomic_uint_fast64_t last_dictionary_id;

static bool uses_dictionary(const leaf_reader *leaf) {
    parquet_encoding encoding = leaf->pages.header.encoding;
    return encoding == ENCODING_RLE_DICTIONARY || encoding == ENCODING_PLAIN_DICTIONARY;
}

/* Appends to `out`. */
static silt_status decode(leaf_reader *leaf, size_t count, parquet_buffer *out, silt_error *err) {
    const conversion *how = leaf->conversion;
    TRY(buffer_reserve(out, count * how->size, err));
    void *room = how->kind == CONVERT_NOTHING ? buffer_end(out) : leaf->tools->room;
    const void *stored;
    TRY(values_read(&leaf->decoder, count, room, &leaf->heap, &stored, err));
    TRY(convert_values(how, stored, count, buffer_end(out), err));
    out->size += count * how->size;
    return SILT_OK;
}

static size_t least_plain_bits(const parquet_node *node) {
    if (node->physical == PHYSICAL_BYTE_ARRAY) return 8 * sizeof(uint32_t);
    return node->physical == PHYSICAL_BOOLEAN ? 1 : 8 * stored_size(node);
}

silt_status leaf_load_dictionary(leaf_reader *leaf, silt_error *err) {
    leaf_dictionary *dictionary = &leaf->dictionary;
    const page_header *header = &leaf->pages.header;
    bool has_text = type_is_text(leaf->conversion->type);
    size_t count = (size_t)header->value_count, size = leaf->conversion->size;
    size_t bits = least_plain_bits(leaf->pages.node);
    page_content page;
    TRY(pages_open(&leaf->pages, has_text, &page, err));
    if ((header->encoding != ENCODING_PLAIN && header->encoding != ENCODING_PLAIN_DICTIONARY) ||
        count > (bits ? cursor_left(&page.values) * 8 / bits : 1))
        return damaged(err, "its dictionary is damaged");

    TRY(values_open(&leaf->decoder, ENCODING_PLAIN, page.values, err));
    TRY(buffer_reserve(&dictionary->values, (count + 1) * size, err));
    for (size_t done = 0; done < count; done += VECTOR_ROWS)
        TRY(decode(leaf, lesser(count - done, VECTOR_ROWS), &dictionary->values, err));
    memset(buffer_end(&dictionary->values), 0, size);
    if (has_text) {
        parquet_buffer empty = dictionary->page;
        dictionary->page = leaf->pages.expanded;
        leaf->pages.expanded = empty;
    }
    dictionary->count = count;
    dictionary->id = ++last_dictionary_id;
    if (count > MOST_ENTRIES_TO_INDEX) leaf->may_index = false;
    return SILT_OK;
}

static silt_status bad_indexes(silt_error *err) {
    return damaged(err, "the dictionary indexes of a page are damaged");
}

/* Not before a value is wanted, since a page of NULLs may have no bytes for them at all. */
static silt_status open_values(leaf_reader *leaf, silt_error *err) {
    if (leaf->values_are_open) return SILT_OK;
    leaf->values_are_open = true;
    byte_cursor in = leaf->page.values, width;
    if (!uses_dictionary(leaf))
        return values_open(&leaf->decoder, leaf->pages.header.encoding, in, err);
    if (!leaf->dictionary.id) return damaged(err, "its dictionary is missing");
    if (!cursor_take(&in, 1, &width) || *width.at > 32) return bad_indexes(err);
    leaf->indexes = runs_open(in, *width.at);
    return SILT_OK;
}

static silt_status read_indexes(leaf_reader *leaf, size_t count, uint32_t *out, silt_error *err) {
    if (runs_read(&leaf->indexes, count, out) &&
        kernels->greatest(out, count) < leaf->dictionary.count)
        return SILT_OK;
    return bad_indexes(err);
}

static silt_status look_up(leaf_reader *leaf, const uint32_t *indexes, size_t count,
                           silt_error *err) {
    size_t size = leaf->conversion->size;
    TRY(buffer_reserve(&leaf->values, count * size, err));
    const void *table = leaf->dictionary.values.bytes;
    void *out = buffer_end(&leaf->values);
    leaf->values.size += count * size;
    if (size == sizeof(uint8_t))
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)out)[i] = ((const uint8_t *)table)[indexes[i]];
    if (size == sizeof(uint16_t))
        for (size_t i = 0; i < count; i++)
            ((uint16_t *)out)[i] = ((const uint16_t *)table)[indexes[i]];
    if (size == sizeof(uint32_t)) kernels->gather32(table, indexes, count, out);
    if (size == sizeof(uint64_t)) kernels->gather64(table, indexes, count, out);
    if (size == sizeof(vector_text))
        for (size_t i = 0; i < count; i++)
            memcpy((vector_text *)out + i, (const vector_text *)table + indexes[i],
                   sizeof(vector_text));
    return SILT_OK;
}

/* A writer gives up its dictionary when that grows too large, maybe in the middle of our rows. */
static silt_status stop_indexing(leaf_reader *leaf, silt_error *err) {
    leaf->is_indexed = leaf->may_index = false;
    if (!leaf->value_count) return SILT_OK;
    memcpy(leaf->tools->room, leaf->values.bytes, leaf->values.size);
    leaf->values.size = 0;
    return look_up(leaf, (const uint32_t *)leaf->tools->room, leaf->value_count, err);
}

silt_status leaf_take_values(leaf_reader *leaf, size_t count, silt_error *err) {
    TRY(open_values(leaf, err));
    if (!uses_dictionary(leaf)) {
        if (leaf->is_indexed) TRY(stop_indexing(leaf, err));
        leaf->page_is_borrowed = type_is_text(leaf->conversion->type);
        TRY(decode(leaf, count, &leaf->values, err));
    } else if (leaf->is_indexed) {
        TRY(buffer_reserve(&leaf->values, count * sizeof(uint32_t), err));
        TRY(read_indexes(leaf, count, (uint32_t *)buffer_end(&leaf->values), err));
        leaf->values.size += count * sizeof(uint32_t);
    } else {
        uint32_t *indexes = (uint32_t *)leaf->tools->room;
        TRY(read_indexes(leaf, count, indexes, err));
        TRY(look_up(leaf, indexes, count, err));
    }
    leaf->value_count += count;
    return SILT_OK;
}

silt_status leaf_skip_values(leaf_reader *leaf, size_t count, silt_error *err) {
    TRY(open_values(leaf, err));
    if (!uses_dictionary(leaf)) return values_skip(&leaf->decoder, count, err);
    return runs_skip(&leaf->indexes, count) ? SILT_OK : bad_indexes(err);
}
