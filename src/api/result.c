/* Results: running a command's answer, and handing its rows out as an Arrow stream. */
#include "api/arrow_schema.h"
#include "api/handles.h"
#include "command/upkeep/auto_compact.h"
#include "session/lifecycle.h"

#include <errno.h>

struct silt_result {
    arena *mem;
    atomic_int holders; /* the caller, and each stream */
    cursor_shape shape;
    bool is_text;

    /* While it can give rows: */
    silt_session *owner;
    arena *cursor_memory;
    cursor *rows;
    bool holds_statement; /* it is streaming, so its statement has not ended */

    /* The stream's schema, kept because readers ask for it after the last batch too. */
    struct ArrowSchema schema;
    silt_values form;

    silt_status status;
    silt_error error;
};

/* Gives the statement's final outcome, if this ends it. */
static silt_status stop(silt_result *r, silt_status status, silt_error *err) {
    silt_session *owner = r->owner;
    if (!owner) return status;
    arena_free(r->cursor_memory);
    r->owner = NULL;
    r->rows = NULL;
    owner->open = NULL;
    if (r->holds_statement)
        status = session_end_statement(owner->session, status, auto_compact, &r->shape.rows_changed,
                                       err);
    return api_name_shortage(owner, status, err);
}

silt_status api_drain_result(silt_result *result, silt_error *err) {
    return result->rows ? stop(result, cursor_drain(result->rows, err), err) : SILT_OK;
}

void api_cut_result(silt_session *handle, const char *why) {
    silt_result *r = handle->open;
    if (!r) return;
    r->status = stop(r, SILT_OK, &r->error);
    if (r->status == SILT_OK)
        r->status = error_set(&r->error, SILT_INVALID,
                              "Read a result to its end first, or use a second session.",
                              "the result was cut short, because %s", why);
}

void silt_result_free(silt_result *result) {
    if (!result || atomic_fetch_sub(&result->holders, 1) > 1) return;
    if (result->owner && api_was_forked(result->owner)) return;
    result->status = stop(result, SILT_OK, &result->error);
    if (result->schema.release) result->schema.release(&result->schema);
    arena_free(result->mem);
}

static silt_status run_answer(silt_result *r, const command *c, bool wanted, silt_error *err) {
    /* What is to be committed must not wait on a reader. */
    bool streaming = !c->answer_writes && !c->computed &&
                     (session_in_transaction(c->session) || !session_is_writing(c->session));
    r->rows = c->computed;
    silt_status status =
        r->rows ? SILT_OK
                : cursor_open(c->engine, c->answer, streaming, r->cursor_memory, &r->rows, err);
    TRY(status);
    r->shape = cursor_describe(r->rows, r->mem);
    r->is_text = c->answer_is_text;
    if (!wanted || !r->shape.has_rows) return cursor_drain(r->rows, err);
    if (streaming) return SILT_OK;
    r->holds_statement = false;
    return session_end_statement(c->session, SILT_OK, auto_compact, &r->shape.rows_changed, err);
}

silt_status api_finish(silt_session *handle, command *c, silt_status status, silt_result **out,
                       silt_error *err) {
    arena *mem = arena_new();
    silt_result *r = NEW(mem, silt_result);
    r->mem = mem;
    atomic_init(&r->holders, 1);
    r->shape.rows_changed = -1;
    r->owner = handle;
    r->cursor_memory = c->computed_memory ? c->computed_memory : arena_new();
    r->holds_statement = true;
    handle->open = r;
    if (status == SILT_OK && (c->answer.ptr || c->computed))
        status = run_answer(r, c, out != NULL, err);
    if (status != SILT_OK || !out || !r->shape.has_rows) status = stop(r, status, err);
    if (status == SILT_OK && out) *out = r;
    else silt_result_free(r);
    return status;
}

silt_result_kind silt_result_get_kind(const silt_result *result) {
    if (!result->shape.has_rows) return SILT_RESULT_NONE;
    return result->is_text ? SILT_RESULT_TEXT : SILT_RESULT_ROWS;
}

int64_t silt_result_rows_changed(const silt_result *result) {
    return result->shape.rows_changed;
}

size_t silt_result_column_count(const silt_result *result) {
    return result->shape.count;
}

const char *silt_result_column_name(const silt_result *result, size_t column) {
    return column < result->shape.count ? result->shape.names[column].ptr : NULL;
}

const char *silt_result_column_type(const silt_result *result, size_t column) {
    return column < result->shape.count ? result->shape.types[column].ptr : NULL;
}

silt_status silt_result_status(const silt_result *result, silt_error *error) {
    if (result->status != SILT_OK) *error = result->error;
    return result->status;
}

static int stream_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    const silt_result *r = stream->private_data;
    arrow_schema_copy(&r->schema, out);
    return 0;
}

static int stream_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    silt_result *r = stream->private_data;
    *out = (struct ArrowArray){0};
    if (r->owner && api_was_forked(r->owner)) {
        r->status =
            error_set(&r->error, SILT_INVALID, NULL, "a result cannot be read after a fork");
    } else if (r->rows) {
        r->status = cursor_next(r->rows, out, &r->error);
        if (!out->release) r->status = stop(r, r->status, &r->error);
    }
    return r->status == SILT_OK ? 0 : r->status == SILT_INTERRUPTED ? ECANCELED : EIO;
}

static const char *stream_error(struct ArrowArrayStream *stream) {
    const silt_result *r = stream->private_data;
    return r->status == SILT_OK ? NULL : r->error.message;
}

static void stream_release(struct ArrowArrayStream *stream) {
    silt_result_free(stream->private_data);
    stream->release = NULL;
}

silt_status silt_result_stream(silt_result *result, silt_values values,
                               struct ArrowArrayStream *out, silt_error *error) {
    if (!result->shape.has_rows)
        return error_set(error, SILT_INVALID, NULL, "the statement gives no rows");
    if (values != SILT_VALUES_NATIVE && values != SILT_VALUES_TEXT && values != SILT_VALUES_JSON)
        return error_set(error, SILT_INVALID, NULL, "%d is not a form of values", (int)values);
    TRY(silt_result_status(result, error));
    bool has_form = result->schema.release != NULL;
    if (has_form && values != result->form && (!result->rows || atomic_load(&result->holders) > 1))
        return error_set(error, SILT_INVALID, "Release the other stream first.",
                         "the result is being read in another form");
    if (!has_form || values != result->form) {
        if (has_form) result->schema.release(&result->schema);
        TRY(cursor_set_form(result->rows, values, error));
        TRY(cursor_schema(result->rows, &result->schema, error));
        result->form = values;
    }
    atomic_fetch_add(&result->holders, 1);
    *out = (struct ArrowArrayStream){.get_schema = stream_schema,
                                     .get_next = stream_next,
                                     .get_last_error = stream_error,
                                     .release = stream_release,
                                     .private_data = result};
    return SILT_OK;
}
