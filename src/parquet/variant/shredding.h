/* shredding.h: a stored variant, plain or shredded, as the bytes of a plain one.
 *
 * It is read as a tree of ordinary columns. Each group that holds a variant's value is a STRUCT
 * with the children below, stored or not. PART_TYPED is a primitive, an ARRAY of such groups, or a
 * STRUCT with one for each field of an object. */
#pragma once

#include "parquet/columns/column.h"
#include "parquet/decode/text.h"

enum { PART_VALUE, PART_TYPED, PART_METADATA /* at the top only */ };

/* Gives a VARIANT column, which has its node, that tree as its children. */
MUST_CHECK silt_status shredding_bind(parquet_column *column, silt_error *err);

/* `parts` has the column's validity and children. Rows that turn out to be NULL lose their bit in
 * `validity`. The text of `out` lives in `heap`. */
MUST_CHECK silt_status shredding_undo(const parquet_column *column, const column_vector *parts,
                                      text_heap *heap, vector_text *out, uint64_t *validity,
                                      silt_error *err);

/* The variant_primitive that a typed node stores, and the type to read it as. False if none. */
MUST_CHECK bool shredding_primitive(const parquet_node *node, int *id, data_type *type);
