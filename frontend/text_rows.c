#include "frontend/text_rows.h"

static bool fail(text_rows *rows) {
    rows->status = silt_result_status(rows->result, &rows->error);
    if (rows->status == SILT_OK) {
        rows->status = SILT_ERROR;
        rows->error = (silt_error){.message = "could not read the result"};
    }
    return false;
}

void text_rows_open(text_rows *rows, silt_result *result, silt_values values) {
    *rows = (text_rows){.result = result, .columns = silt_result_column_count(result)};
    rows->status = silt_result_stream(result, values, &rows->stream, &rows->error);
    if (rows->status == SILT_OK && rows->stream.get_schema(&rows->stream, &rows->schema) != 0)
        fail(rows);
}

bool text_rows_next(text_rows *rows) {
    if (rows->status != SILT_OK) return false;
    for (rows->row++; rows->row >= rows->batch.length; rows->row = 0) {
        if (rows->batch.release) rows->batch.release(&rows->batch);
        rows->batch = (struct ArrowArray){0};
        if (rows->stream.get_next(&rows->stream, &rows->batch) != 0) return fail(rows);
        if (!rows->batch.release) return false;
    }
    return true;
}

text_value text_rows_get(const text_rows *rows, size_t column) {
    const struct ArrowArray *array = rows->batch.children[column];
    int64_t at = rows->batch.offset + array->offset + rows->row;
    const uint8_t *valid = array->buffers[0];
    if (valid && !(valid[at / 8] >> (at % 8) & 1)) return (text_value){0};

    const int32_t *small = array->buffers[1];
    const int64_t *large = array->buffers[1];
    bool is_large = rows->schema.children[column]->format[0] == 'U';
    int64_t start = is_large ? large[at] : small[at],
            end = is_large ? large[at + 1] : small[at + 1];
    if (start == end) return (text_value){"", 0};
    return (text_value){(const char *)array->buffers[2] + start, (size_t)(end - start)};
}

silt_status text_rows_close(text_rows *rows, silt_error *error) {
    if (rows->batch.release) rows->batch.release(&rows->batch);
    if (rows->schema.release) rows->schema.release(&rows->schema);
    if (rows->stream.release) rows->stream.release(&rows->stream);
    if (rows->status != SILT_OK) *error = rows->error;
    return rows->status;
}
