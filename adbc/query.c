#include "adbc/query.h"

#include "adbc/stream.h"

#include <stdio.h>

static AdbcStatusCode run_one(connection *owner, const char *sql, const parameters *sets,
                              size_t index, struct ArrowArrayStream *out, int64_t *changed,
                              struct AdbcError *error) {
    silt_result *result = NULL;
    CHECK(connection_run(owner, sql, parameters_set(sets, index), sets->width, &result, error));
    *changed = silt_result_rows_changed(result);
    return connection_stream(owner, result, out, error);
}

static AdbcStatusCode run_from(connection *owner, const char *sql, const parameters *sets,
                               size_t first, int64_t *changed, struct AdbcError *error) {
    CHECK(connection_check_cancel(owner, error));
    silt_error failure;
    return adbc_outcome(silt_run_many(owner->session, sql, parameters_set(sets, first), sets->width,
                                      sets->count - first, changed, &failure),
                        &failure, error);
}

static bool same_types(const struct ArrowSchema *a, const struct ArrowSchema *b) {
    bool same = strcmp(a->format, b->format) == 0 && a->n_children == b->n_children &&
                !a->dictionary == !b->dictionary;
    for (int64_t i = 0; same && i < a->n_children; i++)
        same = same_types(a->children[i], b->children[i]);
    return same;
}

static AdbcStatusCode collect(connection *owner, const char *sql, const parameters *sets,
                              batches *all, int64_t *total, struct AdbcError *error) {
    *total = 0;
    for (size_t i = 0; i < sets->count; i++) {
        int64_t changed = -1;
        if (i > 0 && all->schema.n_children == 0) { /* no rows to keep, so the rest go together */
            CHECK(run_from(owner, sql, sets, i, &changed, error));
            i = sets->count;
        } else {
            struct ArrowArrayStream some;
            CHECK(run_one(owner, sql, sets, i, &some, &changed, error));
            if (i > 0 && !same_types(&all->schema, rows_schema(owner->streaming))) {
                some.release(&some);
                return adbc_fail(error, ADBC_STATUS_INVALID_ARGUMENT,
                                 "parameter set %zu gives other columns than the first", i + 1);
            }
            CHECK(batches_add(all, &some, error));
        }
        *total = changed < 0 || *total < 0 ? -1 : *total + changed;
    }
    return ADBC_STATUS_OK;
}

static AdbcStatusCode run_all(connection *owner, const char *sql, const parameters *sets,
                              struct ArrowArrayStream *out, int64_t *changed,
                              struct AdbcError *error) {
    bool alone = !silt_in_transaction(owner->session);
    if (alone) CHECK(connection_run(owner, "BEGIN", NULL, 0, NULL, error));
    batches all = {0};
    AdbcStatusCode status = collect(owner, sql, sets, &all, changed, error);
    if (alone && status == ADBC_STATUS_OK)
        status = connection_run(owner, "COMMIT", NULL, 0, NULL, error);
    if (status == ADBC_STATUS_OK) return batches_finish(&all, out, error);
    batches_free(&all);
    if (alone && connection_enter(owner, NULL, NULL) == ADBC_STATUS_OK)
        (void)silt_run(owner->session, "ROLLBACK", NULL, 0, NULL, &(silt_error){0});
    return status;
}

AdbcStatusCode query_run(connection *owner, const char *sql, const parameters *sets,
                         struct ArrowArrayStream *out, int64_t *changed, struct AdbcError *error) {
    if (!out) return run_from(owner, sql, sets, 0, changed, error);
    if (sets->count == 1) return run_one(owner, sql, sets, 0, out, changed, error);
    if (sets->count > 1) return run_all(owner, sql, sets, out, changed, error);
    *changed = 0;
    return stream_of_nothing(out, error);
}

AdbcStatusCode query_describe(connection *owner, const char *sql, const parameters *sets,
                              struct ArrowSchema *out, struct AdbcError *error) {
    size_t size = strlen(sql), length = silt_statement_length(sql, size);
    if (length && silt_statement_length(sql + length, size - length))
        return adbc_fail(error, ADBC_STATUS_INVALID_ARGUMENT, "only one query can be described");
    char *source;
    if (asprintf(&source, "(%.*s\n)", (int)(length ? length - 1 : size), sql) < 0)
        return adbc_no_memory(error);
    AdbcStatusCode status =
        connection_describe(owner, "", source, parameters_set(sets, 0), sets->width, out, error);
    free(source);
    return status;
}
