#include "parquet/write/copy.h"

#include "parquet/columns/column.h"
#include "parquet/write/encodings.h"
#include "parquet/write/group.h"

#include <assert.h>

/* Whether a chunk can be copied. */

static bool was_written_by(const parquet_file *file, const char *writer) {
    return str_has_prefix(file->footer.created_by, str_from(writer));
}

/* Readers make allowances for old writers' faults, and would make none in a file of ours. Those
 * writers state no column orders. */
static bool has_sound_writer(const parquet_file *file, size_t leaf) {
    static const char *const WRITERS[] = {"silt",     "parquet-mr",        "parquet-rs",
                                          "delta-rs", "parquet-cpp-arrow", "DuckDB"};
    for (size_t i = 0; i < COUNT_OF(WRITERS); i++)
        if (was_written_by(file, WRITERS[i])) return file->footer.orders[leaf] == ORDER_OF_TYPE;
    return false;
}

static logical_type meaning(const parquet_node *node) {
    logical_type logical = node->logical;
    bool is_implied = logical.kind == LOGICAL_INTEGER && !logical.is_unsigned &&
                      logical.bit_width == (node->physical == PHYSICAL_INT32 ? 32 : 64);
    return is_implied || logical.kind == LOGICAL_VARIANT ? (logical_type){0} : logical;
}

static bool is_same_shape(const parquet_node *ours, const parquet_node *theirs) {
    logical_type a = meaning(ours), b = meaning(theirs);
    if (ours->physical != theirs->physical || ours->repetition != theirs->repetition ||
        ours->child_count != theirs->child_count || a.kind != b.kind ||
        (ours->physical == PHYSICAL_FIXED_BYTES && ours->fixed_length != theirs->fixed_length) ||
        (a.kind == LOGICAL_DECIMAL && (a.precision != b.precision || a.scale != b.scale)) ||
        (a.kind == LOGICAL_INTEGER && (a.bit_width != b.bit_width || b.is_unsigned)) ||
        (a.kind == LOGICAL_TIMESTAMP && (a.unit != b.unit || a.is_utc != b.is_utc)) ||
        (ours->has_id && (!theirs->has_id || ours->id != theirs->id)))
        return false;
    bool holds_element = ours->repetition == REPETITION_REPEATED && ours->child_count == 1;
    for (size_t i = 0; i < ours->child_count; i++)
        if ((!holds_element && !str_eq(ours->children[i].name, theirs->children[i].name)) ||
            !is_same_shape(&ours->children[i], &theirs->children[i]))
            return false;
    return true;
}

/* False unless the stored statistics are exact. Other writers' floats may hide NaN, their text may
 * be cut, and they do not all count the NULLs of what holds a column. */
static bool read_bounds(const layout_leaf *leaf, const parquet_file *file,
                        const parquet_chunk *chunk, value_bounds *out) {
    const parquet_statistics *stored = &chunk->statistics;
    bool is_ours = was_written_by(file, "silt");
    bounds_clear(out);
    if (stored->null_count < 0 || stored->null_count > chunk->value_count) return false;
    if (!is_ours && leaf->node->parent->parent && !was_written_by(file, "parquet-mr")) return false;
    if (stored->null_count == chunk->value_count) return !stored->min.ptr;
    bool is_integer = leaf->staged == STAGED_INT32 || leaf->staged == STAGED_INT64 ||
                      leaf->staged == STAGED_BOOLEAN;
    bool is_exact_text =
        leaf->staged == STAGED_TEXT && stored->min_is_exact && stored->max_is_exact;
    if (leaf->staged == STAGED_TEXT ? !is_exact_text : !is_ours && !is_integer) return false;
    return bounds_load(leaf, stored->min, stored->max, out);
}

static bool suits_options(const parquet_layout *layout, const layout_leaf *leaf,
                          const parquet_chunk *chunk) {
    uint32_t allowed = 1U << ENCODING_PLAIN | 1U << ENCODING_PLAIN_DICTIONARY | 1U << ENCODING_RLE |
                       1U << ENCODING_BIT_PACKED | 1U << ENCODING_RLE_DICTIONARY |
                       (uint32_t)layout->options.delta_integers << ENCODING_DELTA_BINARY_PACKED;
    return chunk->codec == codec_number(layout->options.codec) && !(chunk->encodings & ~allowed) &&
           (!leaf->has_bloom_filter || chunk->bloom_filter.length > 0);
}

bool parquet_can_copy(const parquet_layout *layout, size_t position, const parquet_column *source,
                      size_t group) {
    const parquet_node *ours = layout->columns[position].node, *theirs = source->node;
    const parquet_file *file = source->file;
    if (!ours || !theirs || file->calendar.hybrid || !is_same_shape(ours, theirs)) return false;
    const parquet_group *stored = &file->footer.groups[group];
    for (size_t i = 0; i < ours->leaf_count; i++) {
        const layout_leaf *leaf = &layout->leaves.items[ours->first_leaf + i];
        const parquet_chunk *chunk = &stored->chunks[theirs->first_leaf + i];
        value_bounds bounds;
        if (!has_sound_writer(file, theirs->first_leaf + i) || chunk->pages.length == 0 ||
            !suits_options(layout, leaf, chunk) || chunk->value_count < stored->row_count ||
            (!leaf->node->repetition_level && chunk->value_count != stored->row_count) ||
            (ours->physical == PHYSICAL_GROUP && !read_bounds(leaf, file, chunk, &bounds)))
            return false;
    }
    return true;
}

int64_t parquet_group_size(const parquet_file *file, size_t group) {
    int64_t size = 0;
    for (size_t i = 0; i < file->footer.root.leaf_count; i++)
        size += file->footer.groups[group].chunks[i].pages.length;
    return size;
}

/* Copying. */

typedef struct {
    const layout_leaf *leaf;
    const parquet_column *column;
    const parquet_chunk *from;
    encoded_chunk *to;
    bool has_bounds;
} copied_leaf;
typedef VEC(copied_leaf) copied_leaves;

enum { OFFSET_INDEX, COLUMN_INDEX, BLOOM_FILTER, SMALL_PARTS };

static silt_status describe(const parquet_copy *copy, const copied_leaf *copied, const str *parts,
                            arena *mem, silt_error *err) {
    const parquet_chunk *from = copied->from;
    chunk_facts *facts = &copied->to->facts;
    page_header first;
    if (page_header_parse(buffer_str(&copied->to->rest), &first) != PARSED ||
        (int64_t)first.header_size + first.compressed_size > from->pages.length)
        return column_blame(copied->column,
                            error_set(err, SILT_CORRUPT, NULL, "a page header is damaged"), err);
    *facts = (chunk_facts){.codec = from->codec,
                           .encodings = from->encodings,
                           .value_count = from->value_count,
                           .null_count = from->statistics.null_count,
                           .uncompressed_size = from->uncompressed_size};
    if (first.type == PAGE_DICTIONARY)
        facts->dictionary_size = (int64_t)first.header_size + first.compressed_size;

    int64_t start = from->pages.offset + facts->dictionary_size;
    page_locations *pages = &facts->locations;
    if (!parts[OFFSET_INDEX].len ||
        !offset_index_parse(mem, parts[OFFSET_INDEX], from,
                            parquet_group_rows(copy->file, copy->group).count, pages) ||
        pages->count == 0 || pages->items[0].bytes.offset < start)
        *pages = (page_locations){0};
    for (size_t i = 0; i < pages->count; i++) pages->items[i].bytes.offset -= start;
    if (pages->count && parts[COLUMN_INDEX].len)
        facts->column_index = str_copy(mem, parts[COLUMN_INDEX]);
    return buffer_append(&copied->to->bloom_filter, parts[BLOOM_FILTER].ptr,
                         parts[BLOOM_FILTER].len, err);
}

static silt_status measure(const parquet_copy *copy, const copied_leaf *copied, staging *room,
                           silt_error *err) {
    parquet_rows all = parquet_group_rows(copy->file, copy->group);
    int64_t *null_count = &copied->to->facts.null_count;
    *null_count = 0;
    bounds_clear(&copied->to->bounds);
    TRY(parquet_start_group(copy->reader, copy->file, copy->group, &copied->column, 1, NULL, err));
    for (int64_t done = 0; done < all.count; done += VECTOR_ROWS) {
        int64_t count = all.count - done < VECTOR_ROWS ? all.count - done : VECTOR_ROWS;
        const column_vector *vector;
        TRY(parquet_read(copy->reader, 0, (parquet_rows){all.first + done, count}, &vector, err));
        *null_count +=
            (int64_t)bounds_add_vector(&copied->to->bounds, copied->leaf->type, vector, room);
    }
    return SILT_OK;
}

static copied_leaves list_leaves(const parquet_copy *copy, encoded_group *group, arena *mem) {
    const parquet_layout *layout = copy->layout;
    copied_leaves leaves = {0};
    for (size_t position = 0; position < layout->column_count; position++) {
        const parquet_column *column = copy->columns[position];
        const parquet_node *node = layout->columns[position].node;
        for (size_t i = 0; column && i < node->leaf_count; i++) {
            copied_leaf leaf = {&layout->leaves.items[node->first_leaf + i], column,
                                column_chunk(column, copy->group) + i,
                                &group->chunks[node->first_leaf + i], false};
            leaf.has_bounds = read_bounds(leaf.leaf, copy->file, leaf.from, &leaf.to->bounds);
            VEC_PUSH(mem, &leaves, leaf);
        }
    }
    return leaves;
}

static silt_status copy_leaves(const parquet_copy *copy, encoded_group *group, arena *scratch,
                               silt_error *err) {
    copied_leaves leaves = list_leaves(copy, group, scratch);
    file_range *ranges = NEW_ARRAY(scratch, file_range, leaves.count);
    parquet_extent *extents = NEW_ARRAY(scratch, parquet_extent, leaves.count * SMALL_PARTS);
    str *parts = NEW_ARRAY(scratch, str, leaves.count * SMALL_PARTS);
    for (size_t i = 0; i < leaves.count; i++) {
        const copied_leaf *leaf = &leaves.items[i];
        parquet_extent *small = &extents[i * SMALL_PARTS];
        TRY(buffer_renew(&leaf->to->rest, (size_t)leaf->from->pages.length, err));
        ranges[i] = (file_range){leaf->from->pages, leaf->to->rest.bytes};
        small[OFFSET_INDEX] = leaf->from->offset_index;
        if (leaf->has_bounds || was_written_by(copy->file, "silt"))
            small[COLUMN_INDEX] = leaf->from->column_index;
        if (leaf->leaf->has_bloom_filter) small[BLOOM_FILTER] = leaf->from->bloom_filter;
    }
    if (leaves.count == 0) return SILT_OK;
    TRY(file_read(copy->file, ranges, leaves.count, err));
    TRY(file_fetch(copy->file, extents, leaves.count * SMALL_PARTS, scratch, parts, err));
    staging *room = NULL;
    for (size_t i = 0; i < leaves.count; i++) {
        TRY(describe(copy, &leaves.items[i], &parts[i * SMALL_PARTS], group->mem, err));
        if (leaves.items[i].has_bounds) continue;
        if (!room) room = NEW(scratch, staging);
        TRY(measure(copy, &leaves.items[i], room, err));
    }
    return SILT_OK;
}

silt_status parquet_copy_chunks(const parquet_copy *copy, encoded_group **group, silt_error *err) {
    int64_t rows = parquet_group_rows(copy->file, copy->group).count;
    if (!*group) {
        *group = encoded_group_new(copy->layout, copy->memory);
        (*group)->row_count = rows;
    }
    assert((*group)->row_count == rows);
    arena *scratch = arena_new();
    silt_status status = copy_leaves(copy, *group, scratch, err);
    arena_free(scratch);
    return status;
}
