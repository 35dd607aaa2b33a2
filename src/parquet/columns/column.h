/* column.h: a table's column, matched with what a file stores. It is a tree like its type. */
#pragma once

#include "parquet/columns/convert.h"
#include "parquet/columns/layout.h"
#include "parquet/file.h"

struct parquet_column {
    const parquet_file *file;
    const parquet_column *parent;
    str name; /* for messages; absent for an element or a key */
    const data_type *type;
    const parquet_node *node;     /* NULL if every value is NULL */
    int present_level;            /* the definition level from which a value is not NULL */
    const parquet_node *repeated; /* ARRAY, MAP */
    /* Fields; the element; key and value; or the parts of a variant, as variant/shredding.h says.
     */
    parquet_column *children;
    size_t child_count;
    conversion conversion; /* of a stored primitive */
};

static inline bool column_is_leaf(const parquet_column *column) {
    return column->node && column->node->physical != PHYSICAL_GROUP && !column->repeated;
}

static inline const parquet_chunk *column_chunk(const parquet_column *leaf, size_t group) {
    return &leaf->file->footer.groups[group].chunks[leaf->node->first_leaf];
}

/* Gives `column` children that are all NULL so far, and have no types yet. */
void column_add_children(parquet_column *column, size_t count);
/* Matches a column that has its type with what is stored for it. */
MUST_CHECK silt_status column_bind(parquet_column *column, stored_value stored,
                                   column_mapping mapping, silt_error *err);
/* Names the column and its file in `err`, unless `status` is SILT_OK. */
MUST_CHECK silt_status column_blame(const parquet_column *column, silt_status status,
                                    silt_error *err);
