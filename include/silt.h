/* silt.h: the public interface of silt, a Delta Lake engine. A program written against this file
 * keeps working in every later release.
 *
 * Threads: one thread at a time uses a session and its result. Only silt_interrupt and
 * silt_progress may be called from another. Sessions are independent of each other.
 * Text is UTF-8. On failure `*out` is untouched and `*error` is filled; `error` is never NULL. */
#ifndef SILT_H
#define SILT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SILT_API __attribute__((visibility("default")))
#define SILT_VERSION "0.1.0"

/* The Arrow C data and stream interfaces, laid out as the Apache Arrow specification requires. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4
struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};
struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif
#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* Later releases may add statuses; treat one you do not know as SILT_ERROR. */
typedef enum {
    SILT_OK = 0,
    SILT_ERROR = 1,            /* a failure that has no status of its own */
    SILT_INVALID = 2,          /* the statement or an argument is wrong */
    SILT_NOT_FOUND = 3,        /* no such table, version or file */
    SILT_EXISTS = 4,           /* the thing to create is already there */
    SILT_CONFLICT = 5,         /* another writer won; running the statement again may succeed */
    SILT_CONSTRAINT = 6,       /* a value does not fit its column, or breaks a constraint */
    SILT_UNSUPPORTED = 7,      /* the table or statement needs something that silt lacks */
    SILT_CORRUPT = 8,          /* stored data is damaged */
    SILT_IO = 9,               /* storage or the network failed */
    SILT_DENIED = 10,          /* read-only, or refused by a store or catalog */
    SILT_INTERRUPTED = 11,     /* stopped by silt_interrupt */
    SILT_LIMIT = 12,           /* past a stated limit, or out of memory */
    SILT_OUTCOME_UNKNOWN = 13, /* a commit may or may not have landed; look before retrying */
    SILT_PARTIAL_COMMIT = 14   /* some of a transaction's tables were committed, and some not */
} silt_status;

typedef struct {
    char message[2048]; /* what failed, and why */
    char hint[512];     /* the way out; may be empty */
} silt_error;

typedef struct silt_session silt_session;
typedef struct silt_result silt_result;

/* The version of the library that is loaded. */
SILT_API const char *silt_version(void);

/* --- Sessions --- */

enum { SILT_OPEN_READ_ONLY = 1 };

/* `warehouse` is a folder or URL, made when first written; NULL means "./silt-warehouse". */
SILT_API silt_status silt_open(const char *warehouse, unsigned flags, silt_session **out,
                               silt_error *error);
/* Rolls back an open transaction. Results stay valid handles, but yield no more rows. */
SILT_API void silt_close(silt_session *session); /* accepts NULL */

/* Stops the running statement, which then commits nothing. Safe in a signal handler. */
SILT_API void silt_interrupt(silt_session *session);
/* How far the running statement has come, from 0 to 1; negative when that is unknown. */
SILT_API double silt_progress(silt_session *session);
SILT_API bool silt_in_transaction(const silt_session *session);

typedef enum { SILT_NOTICE_WARNING = 0, SILT_NOTICE_COMMIT = 1 } silt_notice_kind;
typedef struct {
    const char *name; /* as in the operationMetrics of DESCRIBE HISTORY */
    int64_t value;
} silt_metric;
typedef struct {
    silt_notice_kind kind; /* ignore kinds that you do not know */
    const char *message;   /* one line for a person */
    const char *table;     /* commits only, as is all that follows */
    int64_t version;
    int64_t rows;          /* written, changed or deleted; negative if that does not apply */
    const char *operation; /* such as "MERGE" */
    const silt_metric *metrics;
    size_t metric_count;
} silt_notice;
/* Called on the statement's thread. The notice lives until the handler returns. */
typedef void (*silt_notice_handler)(void *context, const silt_notice *notice);
SILT_API void silt_on_notice(silt_session *session, silt_notice_handler handler, void *context);

/* --- Statements --- */

typedef enum {
    SILT_PARAM_NULL = 0,
    SILT_PARAM_BOOL = 1,
    SILT_PARAM_INT = 2,
    SILT_PARAM_DOUBLE = 3,
    SILT_PARAM_TEXT = 4,
    SILT_PARAM_BLOB = 5
} silt_param_kind;

/* A value for `?`, `$1` or `$name`. */
typedef struct {
    silt_param_kind kind;
    const char *name; /* for `$name`; NULL for a positional parameter */
    const char *type; /* NULL, or a SQL type to cast the value to, such as "DATE" */
    int64_t integer;  /* BOOL and INT */
    double real;      /* DOUBLE */
    const char *data; /* TEXT and BLOB */
    size_t size;
} silt_param;

/* Runs the statements in `sql` in order, and stops at the first that fails. Parameters need a
 * single statement. `*out` is the last statement's result; with a NULL `out`, its rows are
 * computed and dropped. Rows are streamed, so a result ends when the session's next statement
 * starts: reading it further is an error, never a short answer. */
SILT_API silt_status silt_run(silt_session *session, const char *sql, const silt_param *params,
                              size_t param_count, silt_result **out, silt_error *error);

/* Runs a statement once for each of `set_count` sets of `param_count` parameters, which follow each
 * other in `params`. Outside a transaction, all land or none. An INSERT of a VALUES list takes the
 * sets as its rows, and so writes one file. `rows_changed` may be NULL; it gets the total. */
SILT_API silt_status silt_run_many(silt_session *session, const char *sql, const silt_param *params,
                                   size_t param_count, size_t set_count, int64_t *rows_changed,
                                   silt_error *error);

/* The length of the first statement in `sql`, its semicolon included; 0 if none is complete. */
SILT_API size_t silt_statement_length(const char *sql, size_t size);
/* The same in the session's dialect: Spark's strings end differently. */
SILT_API size_t silt_statement_length_in(const silt_session *session, const char *sql, size_t size);
/* SQL that starts with this is read in the default dialect, whatever the session's is. */
#define SILT_DUCKDB_SQL "/* duckdb */ "

/* Makes `stream` readable as table `name`, replacing an earlier one; a NULL `stream` removes the
 * name. The session takes the stream, on failure too. A stream can be scanned once. */
SILT_API silt_status silt_register(silt_session *session, const char *name,
                                   struct ArrowArrayStream *stream, silt_error *error);
/* The same for data that is in memory anyway. The session keeps the batches until the name is
 * replaced or removed, so it can be scanned any number of times. */
SILT_API silt_status silt_register_frame(silt_session *session, const char *name,
                                         struct ArrowArrayStream *stream, silt_error *error);

/* --- Results --- */

typedef enum {
    SILT_RESULT_NONE = 0, /* a command; it has no columns */
    SILT_RESULT_ROWS = 1, /* a query or a report */
    SILT_RESULT_TEXT = 2  /* a report to print as it is: the last column of each row */
} silt_result_kind;

typedef enum {
    SILT_VALUES_NATIVE = 0, /* Arrow's own types; a variant comes as JSON text */
    SILT_VALUES_TEXT = 1,   /* every column as utf8, the way a cast to VARCHAR prints it */
    SILT_VALUES_JSON = 2    /* every column as utf8 that holds a JSON value */
} silt_values;

SILT_API silt_result_kind silt_result_get_kind(const silt_result *result);
/* Rows written, changed or deleted; negative if the statement does none of that. */
SILT_API int64_t silt_result_rows_changed(const silt_result *result);
SILT_API size_t silt_result_column_count(const silt_result *result);
/* Both strings live as long as the result. The type is in SQL's spelling. */
SILT_API const char *silt_result_column_name(const silt_result *result, size_t column);
SILT_API const char *silt_result_column_type(const silt_result *result, size_t column);

/* The rows not yet read, as a stream that the caller releases. The stream may outlive the result,
 * and its batches the session. */
SILT_API silt_status silt_result_stream(silt_result *result, silt_values values,
                                        struct ArrowArrayStream *out, silt_error *error);
/* After a stream has failed, tells how; SILT_OK otherwise. */
SILT_API silt_status silt_result_status(const silt_result *result, silt_error *error);
SILT_API void silt_result_free(silt_result *result); /* accepts NULL */

/* --- Spreading a statement over processes or machines ---
 *
 * Pieces and outcomes are opaque text, for one release of silt. A piece holds SQL, and the
 * credentials that its table needs, so treat it as both code and a secret. */

/* Cuts a statement into pieces, one to each row of the single column of `*out`. A query over one
 * Delta table gives pieces that each run it over a group of files: `least` or more, if there are so
 * many files. OPTIMIZE gives one for each rewrite. INSERT gives one piece, to be run once for each
 * part of the source.
 *
 * DELETE, UPDATE and MERGE give pieces for groups of files, and need the outcome of each. Plan and
 * commit them within one transaction: otherwise any commit in between is a conflict. A MERGE whose
 * source is not just a Delta table starts as INSERT does, and goes on with silt_plan_next_pieces.
 */
SILT_API silt_status silt_plan_pieces(silt_session *session, const char *sql, size_t least,
                                      silt_result **out, silt_error *error);
/* Runs a piece in any session that reaches the table's files; it reads no log and commits nothing.
 * `*out` has the rows of a query, and otherwise one value, the outcome. Running a piece again is
 * harmless. */
SILT_API silt_status silt_run_piece(silt_session *session, const char *piece, silt_result **out,
                                    silt_error *error);
/* Gives the pieces that follow from the outcomes of a plan, and whose outcomes take their place.
 * There are none if these are ready to commit. */
SILT_API silt_status silt_plan_next_pieces(silt_session *session, const char *const *outcomes,
                                           size_t count, size_t least, silt_result **out,
                                           silt_error *error);
/* Makes the outcomes of one plan a single commit, or a part of the open transaction. The files of
 * outcomes that are left out are never read, and VACUUM removes them. */
SILT_API silt_status silt_commit_pieces(silt_session *session, const char *const *outcomes,
                                        size_t count, silt_error *error);

#ifdef __cplusplus
}
#endif
#endif
