/* cursor.h: the rows of the user's statement, batch by batch, as Arrow.
 *
 * Ownership: a cursor lives in its arena, which must be freed before the engine closes. The caller
 * releases schemas and batches, which depend on neither. */
#pragma once

#include "engine/engine.h"

typedef struct cursor cursor;

typedef struct {
    size_t count;
    str *names, *types;
    bool has_rows;        /* false for a command, whose columns only report on it */
    int64_t rows_changed; /* by a write to one of DuckDB's own tables; else negative */
} cursor_shape;

/* A streaming cursor computes rows as they are read, and dies when the engine runs anything else.
 * Any other runs the statement to its end, and holds all its rows. */
MUST_CHECK silt_status cursor_open(engine *e, str sql, bool streaming, arena *mem, cursor **out,
                                   silt_error *err);
/* Copied into `mem`. */
cursor_shape cursor_describe(const cursor *c, arena *mem);
/* Chooses the form of the batches from here on, and describes them. */
MUST_CHECK silt_status cursor_set_form(cursor *c, silt_values form, silt_error *err);
MUST_CHECK silt_status cursor_schema(const cursor *c, struct ArrowSchema *out, silt_error *err);
/* At the end, the batch's `release` is NULL. */
MUST_CHECK silt_status cursor_next(cursor *c, struct ArrowArray *out, silt_error *err);
/* Computes the remaining rows, and drops them. */
MUST_CHECK silt_status cursor_drain(cursor *c, silt_error *err);
