/* layout.h: a file's schema as the writer's parts see it. */
#pragma once

#include "parquet/format/metadata.h"
#include "parquet/write/writer.h"

/* How a leaf's values lie in memory on their way to a page. */
typedef enum {
    STAGED_BOOLEAN, /* uint8_t */
    STAGED_INT32,
    STAGED_INT64,
    STAGED_FLOAT,
    STAGED_DOUBLE,
    STAGED_INT128,
    STAGED_TEXT /* vector_text */
} staged_kind;

typedef enum { PART_WHOLE, PART_METADATA, PART_VALUE } variant_part;

typedef struct {
    const parquet_node *node;
    const data_type *type;
    staged_kind staged;
    variant_part part;
    bool has_bloom_filter;
} layout_leaf;

/* A field, an element, a key or a value. It has the children that its vector has. */
typedef struct layout_column layout_column;
struct layout_column {
    const data_type *type;
    const parquet_node *node; /* NULL if it is not stored */
    str path;                 /* for messages */
    layout_column *children;
    size_t child_count;
};

struct parquet_layout {
    parquet_options options;
    parquet_node root;
    layout_column *columns;
    size_t column_count;
    VEC(layout_leaf) leaves;
    map by_path; /* physical names, with a NUL after each, to the layout_column */
    bool has_floats;
};

staged_kind staged_kind_of(const data_type *type);
/* The leaf that holds a column's statistics; NULL if there is none. */
const layout_leaf *layout_find_leaf(const parquet_layout *layout, const column_ref *column);

static inline size_t staged_width(staged_kind kind) {
    static const uint8_t WIDTHS[] = {1, 4, 8, 4, 8, 16, sizeof(vector_text)};
    return WIDTHS[kind];
}
