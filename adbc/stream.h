/* stream.h: the Arrow streams that the driver makes. */
#pragma once

#include "adbc/errors.h"
#include "frontend/rows.h"

#include <nanoarrow.h>

/* Holds a reference to `source`, and keeps a failure for stream_error. */
AdbcStatusCode stream_of_rows(rows *source, struct ArrowArrayStream *out, struct AdbcError *error);
const struct AdbcError *stream_error(struct ArrowArrayStream *stream, AdbcStatusCode *status);
/* Why a call on any stream has just failed. */
AdbcStatusCode stream_failure(struct ArrowArrayStream *source, struct AdbcError *error);
/* No columns and no rows. */
AdbcStatusCode stream_of_nothing(struct ArrowArrayStream *out, struct AdbcError *error);

/* Batches of one schema, in memory. Start it zeroed. */
typedef struct {
    struct ArrowSchema schema;
    struct ArrowArray *items;
    size_t count, capacity;
    int64_t rows;
} batches;

/* Reads `source` to its end and releases it. The first source gives the schema. */
AdbcStatusCode batches_add(batches *self, struct ArrowArrayStream *source, struct AdbcError *error);
/* Moves them all into a stream, and leaves `self` empty, on failure too. */
AdbcStatusCode batches_finish(batches *self, struct ArrowArrayStream *out, struct AdbcError *error);
void batches_free(batches *self);
