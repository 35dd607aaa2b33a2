#include "adbc/stream.h"

#include <errno.h>

typedef struct {
    rows *source;
    AdbcStatusCode status;
    struct AdbcError error;
} reading;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    const reading *self = stream->private_data;
    return ArrowSchemaDeepCopy(rows_schema(self->source), out);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    reading *self = stream->private_data;
    silt_error failure;
    self->status = adbc_outcome(rows_next(self->source, out, &failure), &failure, &self->error);
    if (self->status == ADBC_STATUS_OK) return 0;
    return self->status == ADBC_STATUS_CANCELLED ? ECANCELED : EIO;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const reading *self = stream->private_data;
    return self->error.message;
}

static void release(struct ArrowArrayStream *stream) {
    reading *self = stream->private_data;
    rows_release(self->source);
    if (self->error.release) self->error.release(&self->error);
    free(self);
    stream->release = NULL;
}

AdbcStatusCode stream_of_rows(rows *source, struct ArrowArrayStream *out, struct AdbcError *error) {
    reading *self = calloc(1, sizeof *self);
    if (!self) return adbc_no_memory(error);
    self->source = rows_retain(source);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    return ADBC_STATUS_OK;
}

const struct AdbcError *stream_error(struct ArrowArrayStream *stream, AdbcStatusCode *status) {
    const reading *self = stream->release == release ? stream->private_data : NULL;
    if (!self || self->status == ADBC_STATUS_OK) return NULL;
    if (status) *status = self->status;
    return &self->error;
}

AdbcStatusCode stream_of_nothing(struct ArrowArrayStream *out, struct AdbcError *error) {
    batches none = {0};
    if (ArrowSchemaInitFromType(&none.schema, NANOARROW_TYPE_STRUCT) != 0)
        return adbc_no_memory(error);
    return batches_finish(&none, out, error);
}

AdbcStatusCode stream_failure(struct ArrowArrayStream *source, struct AdbcError *error) {
    AdbcStatusCode status = ADBC_STATUS_INVALID_DATA;
    (void)stream_error(source, &status);
    return adbc_fail(error, status, "could not read an Arrow stream: %s",
                     ArrowArrayStreamGetLastError(source));
}

static AdbcStatusCode read_all(batches *self, struct ArrowArrayStream *source,
                               struct AdbcError *error) {
    if (!self->schema.release && source->get_schema(source, &self->schema) != 0)
        return stream_failure(source, error);
    for (;;) {
        if (self->count == self->capacity) {
            size_t capacity = 2 * self->capacity + 4;
            struct ArrowArray *items = realloc(self->items, capacity * sizeof *items);
            if (!items) return adbc_no_memory(error);
            self->items = items;
            self->capacity = capacity;
        }
        struct ArrowArray *next = &self->items[self->count];
        if (source->get_next(source, next) != 0) return stream_failure(source, error);
        if (!next->release) return ADBC_STATUS_OK;
        self->count++;
        self->rows += next->length;
    }
}

AdbcStatusCode batches_add(batches *self, struct ArrowArrayStream *source,
                           struct AdbcError *error) {
    AdbcStatusCode status = read_all(self, source, error);
    source->release(source);
    return status;
}

AdbcStatusCode batches_finish(batches *self, struct ArrowArrayStream *out,
                              struct AdbcError *error) {
    bool made = ArrowBasicArrayStreamInit(out, &self->schema, (int64_t)self->count) == 0;
    for (size_t i = 0; made && i < self->count; i++)
        ArrowBasicArrayStreamSetArray(out, (int64_t)i, &self->items[i]);
    batches_free(self);
    return made ? ADBC_STATUS_OK : adbc_no_memory(error);
}

void batches_free(batches *self) {
    if (self->schema.release) self->schema.release(&self->schema);
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].release) self->items[i].release(&self->items[i]);
    free(self->items);
    *self = (batches){0};
}
