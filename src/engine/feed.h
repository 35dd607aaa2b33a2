/* feed.h: a command's own C code inside a query, as a source of rows or as a function of text.
 *
 * Ownership: the contexts are borrowed, and the SQL holds, until the statement ends. The callbacks
 * run on DuckDB's threads, and run no SQL. Their failures become the query's. */
#pragma once

#include "engine/engine.h"

#define FEED_ROW "_silt_row"

/* Rows of a number, FEED_ROW, and the texts c0, c1 and so on. One thread calls at a time. */
typedef struct {
    size_t width;
    bool any_order; /* several threads may share the rows */
    void (*rewind)(void *context);
    /* `*cells` is NULL at the end, and holds until the next call. Texts must be UTF-8. */
    silt_status (*next)(void *context, int64_t *row, const str **cells, silt_error *err);
    void *context;
} feed;

/* Something that can follow FROM, once in each of any number of queries. */
str feed_sql(engine *e, const feed *rows);

/* Many threads may call at once. It is passed over for NULL, and `*out` starts absent. */
typedef silt_status feed_function(void *context, arena *scratch, int64_t row, str text, str *out,
                                  silt_error *err);
/* The start of a call of `function`, which the text and a closing bracket complete. `row` is an
 * expression. */
const char *feed_call(engine *e, feed_function *function, void *context, const char *row);

/* Fails for a file or folder that allowed_directories and its kin keep from the user. */
MUST_CHECK silt_status feed_check_access(engine *e, str location, silt_error *err);

MUST_CHECK silt_status feed_install(engine *e, silt_error *err);
