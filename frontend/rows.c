#include "frontend/rows.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Enough for a loop over one cursor that runs statements on another, and little enough that a huge
 * result left in a notebook's output cache does not hold up the next cell. */
enum { KEPT_ROWS = 1000000 };

typedef struct batch {
    struct ArrowArray array;
    struct batch *next;
} batch;

struct rows {
    atomic_int references;
    atomic_bool started;
    pid_t process;
    const rows_guard *guard;
    struct ArrowSchema schema;
    struct ArrowArrayStream source; /* kept past its end, since it still gives the schema */
    pthread_mutex_t lock;           /* guards all that follows */
    silt_session *session;
    bool owns_session;
    silt_result *result; /* NULL once the source has ended */
    batch *first, **last;
    int64_t queued_rows;
    silt_status failure; /* what a reader meets after the queue */
    silt_error error;
};

static silt_status describe(silt_error *error, silt_status status, const char *message,
                            const char *hint) {
    snprintf(error->message, sizeof error->message, "%s", message);
    snprintf(error->hint, sizeof error->hint, "%s", hint);
    return status;
}

static void end_source(rows *self) {
    silt_result_free(self->result);
    self->result = NULL;
}

static void fail_source(rows *self) {
    self->failure = silt_result_status(self->result, &self->error);
    if (self->failure == SILT_OK)
        self->failure = describe(&self->error, SILT_LIMIT, "could not hold the result's rows", "");
    end_source(self);
}

/* Queues one more batch; false if there is none. */
static bool read_ahead(rows *self) {
    if (!self->result) return false;
    batch *next = calloc(1, sizeof *next);
    bool watching = self->guard && self->guard->enter(self->session);
    if (!next || self->source.get_next(&self->source, &next->array) != 0) fail_source(self);
    else if (!next->array.release) end_source(self);
    if (self->guard) self->guard->leave(watching);
    if (!next || !self->result) {
        free(next);
        return false;
    }
    *self->last = next;
    self->last = &next->next;
    self->queued_rows += next->array.length;
    return true;
}

silt_status rows_open(silt_session *session, silt_result *result, silt_values values,
                      const rows_guard *guard, rows **out, silt_error *error) {
    rows *self = malloc(sizeof *self);
    if (!self) {
        silt_result_free(result);
        return describe(error, SILT_LIMIT, "out of memory", "");
    }
    *self = (rows){.references = 1,
                   .process = getpid(),
                   .guard = guard,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .session = session,
                   .result = result,
                   .last = &self->first};
    self->failure = silt_result_stream(result, values, &self->source, &self->error);
    if (self->failure != SILT_OK) end_source(self);
    else if (self->source.get_schema(&self->source, &self->schema) != 0) fail_source(self);
    /* Most errors in a query come with its first rows, and belong to the call that ran it. */
    read_ahead(self);
    silt_status status = self->failure;
    if (status == SILT_OK) {
        *out = self;
    } else {
        *error = self->error;
        rows_release(self);
    }
    return status;
}

rows *rows_retain(rows *self) {
    self->references++;
    return self;
}

static void pop(rows *self, struct ArrowArray *out) {
    batch *first = self->first;
    *out = first->array;
    self->first = first->next;
    if (!self->first) self->last = &self->first;
    self->queued_rows -= out->length;
    free(first);
}

void rows_release(rows *self) {
    if (--self->references > 0 || self->process != getpid()) return;
    while (self->first) {
        struct ArrowArray array;
        pop(self, &array);
        array.release(&array);
    }
    if (self->schema.release) self->schema.release(&self->schema);
    if (self->source.release) self->source.release(&self->source);
    if (self->owns_session) {
        bool watching = self->guard && self->guard->enter(NULL);
        end_source(self);
        silt_close(self->session);
        if (self->guard) self->guard->leave(watching);
    }
    free(self);
}

void rows_adopt_session(rows *self) {
    pthread_mutex_lock(&self->lock);
    silt_on_notice(self->session, NULL, NULL);
    self->owns_session = true;
    pthread_mutex_unlock(&self->lock);
    rows_release(self);
}

void rows_detach(rows *self) {
    if (!self) return;
    pthread_mutex_lock(&self->lock);
    while (self->references > 1 && self->queued_rows <= KEPT_ROWS && read_ahead(self)) continue;
    if (self->result) {
        self->failure = describe(&self->error, SILT_INVALID,
                                 "this result was cut off: its connection was used or closed while "
                                 "over a million of its rows were unread",
                                 "Read it first, or give it a connection of its own.");
        /* An empty statement ends the result now, and not on whichever thread releases it last. */
        silt_run(self->session, "", NULL, 0, NULL, &(silt_error){0});
        end_source(self);
    }
    pthread_mutex_unlock(&self->lock);
    rows_release(self);
}

const struct ArrowSchema *rows_schema(const rows *self) {
    return &self->schema;
}

bool rows_started(const rows *self) {
    return self->started;
}

static silt_status lock(rows *self, silt_error *error) {
    if (self->process != getpid())
        return describe(error, SILT_INVALID, "a result cannot be read after a fork",
                        "Run the query again in the child process.");
    pthread_mutex_lock(&self->lock);
    return SILT_OK;
}

static silt_status unlock(rows *self, bool found, silt_error *error) {
    silt_status status = found ? SILT_OK : self->failure;
    if (status != SILT_OK) *error = self->error;
    pthread_mutex_unlock(&self->lock);
    return status;
}

silt_status rows_next(rows *self, struct ArrowArray *out, silt_error *error) {
    *out = (struct ArrowArray){0};
    silt_status status = lock(self, error);
    if (status != SILT_OK) return status;
    if (!self->first) read_ahead(self);
    bool found = self->first != NULL;
    if (found) {
        pop(self, out);
        self->started = true;
    }
    return unlock(self, found, error);
}

silt_status rows_peek(rows *self, size_t index, const struct ArrowArray **out, silt_error *error) {
    *out = NULL;
    silt_status status = lock(self, error);
    if (status != SILT_OK) return status;
    for (batch **at = &self->first; !*out; at = &(*at)->next) {
        if (!*at) read_ahead(self);
        if (!*at) break;
        if (index-- == 0) *out = &(*at)->array;
    }
    return unlock(self, *out != NULL, error);
}

/* --- The exported stream --- */

static _Thread_local silt_error last_error;

static int stream_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    rows *self = stream->private_data;
    return self->source.get_schema(&self->source, out);
}

static int stream_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    return rows_next(stream->private_data, out, &last_error) == SILT_OK ? 0 : EIO;
}

static const char *stream_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return last_error.message;
}

static void stream_release(struct ArrowArrayStream *stream) {
    rows_release(stream->private_data);
    stream->release = NULL;
}

void rows_export(rows *self, struct ArrowArrayStream *out) {
    *out = (struct ArrowArrayStream){stream_schema, stream_next, stream_error, stream_release,
                                     rows_retain(self)};
}
