/* text_rows.h: a result read one row at a time, with every value as text.
 *
 * Ownership: the result is borrowed and must outlive the reader. A value lives until the next
 * call of text_rows_next. */
#pragma once

#include "silt.h"

typedef struct {
    const char *ptr; /* NULL for SQL's NULL; not NUL-terminated */
    size_t len;
} text_value;

typedef struct {
    silt_result *result;
    size_t columns;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    int64_t row;
    silt_status status;
    silt_error error;
} text_rows;

/* `values` is SILT_VALUES_TEXT or SILT_VALUES_JSON. A failure shows in text_rows_close. */
void text_rows_open(text_rows *rows, silt_result *result, silt_values values);
/* Moves to the next row; false at the end, and after a failure. */
bool text_rows_next(text_rows *rows);
text_value text_rows_get(const text_rows *rows, size_t column);
/* Tells whether everything that was read was read well. */
silt_status text_rows_close(text_rows *rows, silt_error *error);
