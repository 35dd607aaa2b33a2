/* leaf.h: rows of one column chunk, as levels and the values that are not NULL. */
#pragma once

#include "parquet/columns/column.h"
#include "parquet/decode/values.h"
#include "parquet/read/pages.h"

/* What the leaves of one thread share. */
typedef struct {
    const parquet_memory *memory;
    codec_state codecs;
    _Alignas(max_align_t) uint8_t room[VECTOR_ROWS * sizeof(vector_text) + BUFFER_SLACK];
} leaf_tools;

typedef struct {
    parquet_buffer values; /* in the table's type, and then one that stands for NULL */
    parquet_buffer page;   /* what text points into */
    size_t count;
    uint64_t id; /* 0 if the chunk has no dictionary */
} leaf_dictionary;

typedef struct {
    /* The result of a read. A column that has no levels of a kind leaves those empty. */
    size_t level_count, value_count;
    parquet_buffer repetitions, definitions; /* a byte each */
    parquet_buffer values;
    bool is_indexed; /* `values` holds uint32_t indexes into the dictionary */
    leaf_dictionary dictionary;

    leaf_tools *tools;
    const conversion *conversion; /* NULL to read the levels alone */
    bool may_index;
    page_stream pages;
    bool has_started;
    int64_t row, row_count; /* the next row of the group, and all of them */
    int64_t levels_left;    /* in pages to come, and in any that the index led past */
    text_heap heap;

    /* The open page. */
    page_content page;
    size_t page_left; /* levels */
    bool values_are_open, page_is_borrowed;
    value_decoder decoder;
    run_decoder indexes;
    parquet_buffer upcoming; /* repetition levels, decoded early to see where rows end */
    size_t upcoming_at;
} leaf_reader;

/* `how` is borrowed. The caller then says which bytes are wanted, in `pages`. */
void leaf_init(leaf_reader *leaf, leaf_tools *tools, const parquet_file *file, size_t group,
               const parquet_node *node, const conversion *how);
/* `rows` are counted from the start of the group, and follow those of the last read. */
MUST_CHECK silt_status leaf_read(leaf_reader *leaf, parquet_rows rows, silt_error *err);
void leaf_close(leaf_reader *leaf);

/* Between leaf.c, which walks pages and levels, and leaf_values.c. */
MUST_CHECK silt_status leaf_load_dictionary(leaf_reader *leaf, silt_error *err);
/* The next values of the open page, at most VECTOR_ROWS. */
MUST_CHECK silt_status leaf_take_values(leaf_reader *leaf, size_t count, silt_error *err);
MUST_CHECK silt_status leaf_skip_values(leaf_reader *leaf, size_t count, silt_error *err);
