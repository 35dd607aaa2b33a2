/* builder.h: a batch of one column's rows under construction. Every row is NULL until it is set,
 * so the columns of the actions that a batch lacks cost nothing.
 *
 * Ownership: a builder lives in its arena, and borrows its type and all text. */
#pragma once

#include "base/json.h"
#include "parquet/vector.h"
#include "protocol/scalar.h"

typedef struct builder builder;
struct builder {
    arena *mem;
    const data_type *type;
    size_t width, capacity;
    size_t used; /* rows up to the last one that was set */
    uint64_t *validity;
    char *values;
    builder *children; /* a struct's fields; a list's elements; a map's keys and values */
    column_vector *child_vectors;
    size_t child_count;
    size_t entries; /* of all the rows of a list or map */
};

builder builder_new(arena *mem, const data_type *type);
void builder_clear(builder *b);
/* Holds until the builder next changes. */
column_vector builder_vector(builder *b, size_t rows);
builder *builder_field(builder *b, const char *name); /* NULL if the struct has none such */

/* Each sets one row, in ascending order. Absent text leaves it NULL. */
void builder_set_struct(builder *b, size_t row);                 /* its fields are set one by one */
void builder_set_integer(builder *b, size_t row, int64_t value); /* booleans and times too */
void builder_set_text(builder *b, size_t row, str text);
void builder_set_pairs(builder *b, size_t row, const str_pairs *pairs);
void builder_set_scalar(builder *b, size_t row, const scalar *value);
/* Takes JSON that was read with YYJSON_READ_NUMBER_AS_RAW. Whatever in it is not exactly a value of
 * its field's type stays NULL. Members go by physical names. */
void builder_set_json(builder *b, size_t row, yyjson_val *value);
