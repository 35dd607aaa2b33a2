#include "adbc/statement.h"

#include "adbc/ingest.h"
#include "adbc/options.h"
#include "adbc/query.h"
#include "adbc/stream.h"

/* Not in the standard; Arrow's driver managers set it for named parameters. */
#define OPTION_BIND_BY_NAME "adbc.statement.bind_by_name"

typedef struct {
    connection *owner;
    char *sql; /* setting either this or `target.table` clears the other */
    ingest_target target;
    struct ArrowArrayStream bound; /* until it is executed */
    bool bind_by_name;
} statement;

static AdbcStatusCode check_made(struct AdbcStatement *handle, struct AdbcError *error) {
    if (handle->private_data) return ADBC_STATUS_OK;
    return adbc_fail(error, ADBC_STATUS_INVALID_STATE, "the statement has been released");
}

static AdbcStatusCode create(struct AdbcConnection *owner, struct AdbcStatement *handle,
                             struct AdbcError *error) {
    connection *open = owner->private_data;
    if (!open || !open->session)
        return adbc_fail(error, ADBC_STATUS_INVALID_STATE, "the connection is not open");
    statement *self = calloc(1, sizeof *self);
    if (!self) return adbc_no_memory(error);
    self->owner = open;
    handle->private_data = self;
    return ADBC_STATUS_OK;
}

static void unbind(statement *self) {
    if (self->bound.release) self->bound.release(&self->bound);
}

static AdbcStatusCode bind_stream(struct AdbcStatement *handle, struct ArrowArrayStream *stream,
                                  struct AdbcError *error) {
    CHECK(check_made(handle, error));
    statement *self = handle->private_data;
    unbind(self);
    if (stream) ArrowArrayStreamMove(stream, &self->bound);
    return ADBC_STATUS_OK;
}

static AdbcStatusCode bind_batch(struct AdbcStatement *handle, struct ArrowArray *values,
                                 struct ArrowSchema *schema, struct AdbcError *error) {
    CHECK(check_made(handle, error));
    if (!values || !values->release || !schema || !schema->release)
        return adbc_fail(error, ADBC_STATUS_INVALID_ARGUMENT,
                         "the rows to bind have been released");
    struct ArrowArrayStream stream;
    if (ArrowBasicArrayStreamInit(&stream, schema, 1) != 0) return adbc_no_memory(error);
    ArrowBasicArrayStreamSetArray(&stream, 0, values);
    return bind_stream(handle, &stream, error);
}

static AdbcStatusCode set_sql(struct AdbcStatement *handle, const char *sql,
                              struct AdbcError *error) {
    CHECK(check_made(handle, error));
    statement *self = handle->private_data;
    CHECK(option_keep(&self->target.table, NULL, error));
    return option_keep(&self->sql, sql, error);
}

/* Each execution binds the SQL anew, and so sees new versions. A mistake shows then. */
static AdbcStatusCode prepare(struct AdbcStatement *handle, struct AdbcError *error) {
    CHECK(check_made(handle, error));
    const statement *self = handle->private_data;
    if (self->sql || self->target.table) return ADBC_STATUS_OK;
    return adbc_fail(error, ADBC_STATUS_INVALID_STATE,
                     "the statement has neither SQL nor a table to ingest into");
}

static AdbcStatusCode enter(struct AdbcStatement *handle, struct AdbcError *error) {
    CHECK(prepare(handle, error));
    statement *self = handle->private_data;
    CHECK(connection_enter(self->owner, self, error));
    return connection_begin(self->owner, error);
}

static AdbcStatusCode run(statement *self, struct ArrowArrayStream *out, int64_t *changed,
                          struct AdbcError *error) {
    if (self->target.table) {
        CHECK(ingest_run(self->owner, &self->target, &self->bound, changed, error));
        return out ? stream_of_nothing(out, error) : ADBC_STATUS_OK;
    }
    parameters sets;
    AdbcStatusCode status =
        parameters_read(self->owner, &self->bound, self->bind_by_name, out != NULL, &sets, error);
    if (status == ADBC_STATUS_OK)
        status = query_run(self->owner, self->sql, &sets, out, changed, error);
    parameters_free(&sets);
    return status;
}

static AdbcStatusCode execute(struct AdbcStatement *handle, struct ArrowArrayStream *out,
                              int64_t *rows_affected, struct AdbcError *error) {
    CHECK(enter(handle, error));
    int64_t changed = -1;
    AdbcStatusCode status = run(handle->private_data, out, &changed, error);
    unbind(handle->private_data);
    if (rows_affected) *rows_affected = changed < 0 ? -1 : changed;
    return status;
}

static AdbcStatusCode execute_schema(struct AdbcStatement *handle, struct ArrowSchema *out,
                                     struct AdbcError *error) {
    CHECK(enter(handle, error));
    statement *self = handle->private_data;
    if (!self->sql)
        return adbc_fail(error, ADBC_STATUS_INVALID_STATE, "ingestion gives no columns");
    parameters sets;
    AdbcStatusCode status =
        parameters_read(self->owner, &self->bound, self->bind_by_name, true, &sets, error);
    if (status == ADBC_STATUS_OK)
        status = query_describe(self->owner, self->sql, &sets, out, error);
    parameters_free(&sets);
    return status;
}

static AdbcStatusCode cancel(struct AdbcStatement *handle, struct AdbcError *error) {
    CHECK(check_made(handle, error));
    statement *self = handle->private_data;
    if (self->owner->user == self) connection_cancel(self->owner);
    return ADBC_STATUS_OK;
}

static char **text_option(statement *self, const char *key) {
    if (strcmp(key, ADBC_INGEST_OPTION_TARGET_TABLE) == 0) return &self->target.table;
    if (strcmp(key, ADBC_INGEST_OPTION_TARGET_DB_SCHEMA) == 0) return &self->target.schema;
    if (strcmp(key, ADBC_INGEST_OPTION_TARGET_CATALOG) == 0) return &self->target.catalog;
    return strcmp(key, ADBC_INGEST_OPTION_MODE) == 0 ? &self->target.mode : NULL;
}

static bool *flag_option(statement *self, const char *key) {
    if (strcmp(key, ADBC_INGEST_OPTION_TEMPORARY) == 0) return &self->target.temporary;
    return strcmp(key, OPTION_BIND_BY_NAME) == 0 ? &self->bind_by_name : NULL;
}

static AdbcStatusCode set_option(struct AdbcStatement *handle, const char *key, const char *value,
                                 struct AdbcError *error) {
    CHECK(check_made(handle, error));
    statement *self = handle->private_data;
    bool *flag = flag_option(self, key);
    if (flag) return option_read_flag(key, value, flag, error);
    char **text = text_option(self, key);
    if (!text) return option_unknown(key, error);
    if (text == &self->target.mode) CHECK(ingest_check_mode(value, error));
    if (text == &self->target.table && value) CHECK(option_keep(&self->sql, NULL, error));
    return option_keep(text, value, error);
}

static AdbcStatusCode get_option(struct AdbcStatement *handle, const char *key, char *value,
                                 size_t *length, struct AdbcError *error) {
    CHECK(check_made(handle, error));
    const bool *flag = flag_option(handle->private_data, key);
    char **text = text_option(handle->private_data, key);
    if (flag) return option_give(key, option_flag_text(*flag), value, length, error);
    return option_give(key, text ? *text : NULL, value, length, error);
}

static AdbcStatusCode get_number(struct AdbcStatement *handle, const char *key, double *value,
                                 struct AdbcError *error) {
    CHECK(check_made(handle, error));
    statement *self = handle->private_data;
    if (strcmp(key, ADBC_STATEMENT_OPTION_MAX_PROGRESS) == 0) {
        *value = 1;
    } else if (strcmp(key, ADBC_STATEMENT_OPTION_PROGRESS) == 0) {
        double progress = self->owner->user == self ? silt_progress(self->owner->session) : 0;
        *value = progress > 0 ? progress : 0;
    } else {
        return option_give(key, NULL, NULL, NULL, error);
    }
    return ADBC_STATUS_OK;
}

static AdbcStatusCode release(struct AdbcStatement *handle, struct AdbcError *error) {
    CHECK(check_made(handle, error));
    statement *self = handle->private_data;
    unbind(self);
    free(self->sql);
    free(self->target.catalog);
    free(self->target.schema);
    free(self->target.table);
    free(self->target.mode);
    free(self);
    handle->private_data = NULL;
    return ADBC_STATUS_OK;
}

void adbc_install_statement(struct AdbcDriver *driver) {
    driver->StatementNew = create;
    driver->StatementBind = bind_batch;
    driver->StatementBindStream = bind_stream;
    driver->StatementSetSqlQuery = set_sql;
    driver->StatementPrepare = prepare;
    driver->StatementExecuteQuery = execute;
    driver->StatementExecuteSchema = execute_schema;
    driver->StatementCancel = cancel;
    driver->StatementSetOption = set_option;
    driver->StatementGetOption = get_option;
    driver->StatementGetOptionDouble = get_number;
    driver->StatementRelease = release;
}
