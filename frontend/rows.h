/* rows.h: a result's rows, shared by a connection and by Arrow consumers on any thread.
 *
 * A session streams one result at a time. Before it runs anything else it calls rows_detach, which
 * waits for a read in progress and keeps a bounded number of the unread rows.
 *
 * Ownership: reference-counted; the session holds a reference until it has detached the rows.
 * The functions that read may block, so Python calls them without the GIL. */
#pragma once

#include "silt.h"

typedef struct rows rows;

/* Brackets each call into silt. The session is NULL if the call is one that cannot be interrupted,
 * and `leave` gets what `enter` returned. */
typedef struct {
    bool (*enter)(silt_session *session);
    void (*leave)(bool entered);
} rows_guard;

/* Takes `result`, on failure too. `guard` may be NULL. */
silt_status rows_open(silt_session *session, silt_result *result, silt_values values,
                      const rows_guard *guard, rows **out, silt_error *error);
rows *rows_retain(rows *self);
void rows_release(rows *self);
/* Ends the use of the session, and drops the session's reference. Accepts NULL. */
void rows_detach(rows *self);
/* In place of rows_detach: takes the session over, to close it when the last reference goes. That
 * may happen under the GIL, so the session must have no work that needs it. */
void rows_adopt_session(rows *self);

const struct ArrowSchema *rows_schema(const rows *self);
/* Moves the next batch into `out`, whose `release` is NULL at the end. */
silt_status rows_next(rows *self, struct ArrowArray *out, silt_error *error);
/* The `index`th unread batch, or NULL past the end. It stays valid until it is read. */
silt_status rows_peek(rows *self, size_t index, const struct ArrowArray **out, silt_error *error);
/* Whether any row has been handed out. */
bool rows_started(const rows *self);
/* A stream of the unread batches, which holds a reference. */
void rows_export(rows *self, struct ArrowArrayStream *out);
