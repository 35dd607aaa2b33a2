/* checkpoint_column.h: a column of a checkpoint, as a tree that follows whatever fields its writer
 * gave it, and its values as the JSON that a commit would have held.
 *
 * Ownership: the tree lives in its arena. Values are borrowed from the chunk last attached. */
#pragma once

#include "engine/duck.h"

typedef struct checkpoint_column checkpoint_column;
struct checkpoint_column {
    str name;
    duckdb_type type;
    duckdb_type storage; /* of a DECIMAL; otherwise `type` */
    int scale;
    bool is_wall_clock;          /* a TIMESTAMP that is not an instant */
    checkpoint_column *children; /* a struct's fields; a list's element; a map's key-value struct */
    size_t child_count;

    const void *data;
    const uint64_t *validity;
};

/* `type` is borrowed. Fields nested absurdly deep are left out. */
checkpoint_column checkpoint_column_new(arena *mem, str name, duckdb_logical_type type);
void checkpoint_column_attach(checkpoint_column *column, duckdb_vector vector);
/* NULL if there is no such field, or if `column` is NULL. */
checkpoint_column *checkpoint_column_field(const checkpoint_column *column, const char *name);

/* A NULL column has no values. */
static inline bool checkpoint_has(const checkpoint_column *column, size_t row) {
    return column && (!column->validity || (column->validity[row / 64] >> (row % 64) & 1));
}
/* Absent for NULL, and for a column that is not text. */
str checkpoint_text(const checkpoint_column *column, size_t row);
/* False for NULL, and for a column that is not an integer. */
MUST_CHECK bool checkpoint_int(const checkpoint_column *column, size_t row, int64_t *out);
/* Leaves out fields that are NULL, that JSON cannot hold, or whose names end in "_parsed" at the
 * top level of an action. Returns false, having written nothing, if that goes for the value itself.
 */
bool checkpoint_json(const checkpoint_column *column, size_t row, strbuf *out);
