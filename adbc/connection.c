#include "adbc/connection.h"

#include "adbc/database.h"
#include "adbc/options.h"
#include "adbc/stream.h"
#include "frontend/text_rows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* --- Running SQL --- */

static void detach(connection *self) {
    rows_detach(self->streaming);
    self->streaming = NULL;
}

AdbcStatusCode connection_enter(connection *self, const void *user, struct AdbcError *error) {
    if (!self || !self->session)
        return adbc_fail(error, ADBC_STATUS_INVALID_STATE, "the connection is not open");
    self->cancelled = false;
    self->user = user;
    detach(self);
    return ADBC_STATUS_OK;
}

void connection_cancel(connection *self) {
    self->cancelled = true;
    silt_interrupt(self->session);
}

AdbcStatusCode connection_check_cancel(connection *self, struct AdbcError *error) {
    static const silt_error failure = {.message = "the statement was interrupted"};
    return adbc_outcome(self->cancelled ? SILT_INTERRUPTED : SILT_OK, &failure, error);
}

AdbcStatusCode connection_run(connection *self, const char *sql, const silt_param *params,
                              size_t count, silt_result **out, struct AdbcError *error) {
    detach(self);
    CHECK(connection_check_cancel(self, error));
    silt_error failure;
    return adbc_outcome(silt_run(self->session, sql, params, count, out, &failure), &failure,
                        error);
}

AdbcStatusCode connection_begin(connection *self, struct AdbcError *error) {
    if (!self->manual_commit || silt_in_transaction(self->session)) return ADBC_STATUS_OK;
    return connection_run(self, "BEGIN", NULL, 0, NULL, error);
}

AdbcStatusCode connection_stream(connection *self, silt_result *result,
                                 struct ArrowArrayStream *out, struct AdbcError *error) {
    if (silt_result_get_kind(result) == SILT_RESULT_NONE) {
        silt_result_free(result);
        return stream_of_nothing(out, error);
    }
    silt_error failure;
    CHECK(adbc_outcome(
        rows_open(self->session, result, SILT_VALUES_NATIVE, NULL, &self->streaming, &failure),
        &failure, error));
    return stream_of_rows(self->streaming, out, error);
}

AdbcStatusCode connection_query(connection *self, const char *sql, const silt_param *params,
                                size_t count, struct ArrowArrayStream *out,
                                struct AdbcError *error) {
    silt_result *result = NULL;
    CHECK(connection_run(self, sql, params, count, &result, error));
    return connection_stream(self, result, out, error);
}

AdbcStatusCode connection_describe(connection *self, const char *opening, const char *source,
                                   const silt_param *params, size_t count, struct ArrowSchema *out,
                                   struct AdbcError *error) {
    char *sql;
    if (asprintf(&sql, "%sSELECT * FROM %s LIMIT 0", opening, source) < 0)
        return adbc_no_memory(error);
    struct ArrowArrayStream none;
    AdbcStatusCode status = connection_query(self, sql, params, count, &none, error);
    free(sql);
    CHECK(status);
    if (none.get_schema(&none, out) != 0) status = adbc_no_memory(error);
    none.release(&none);
    return status;
}

AdbcStatusCode connection_bind(connection *self, struct ArrowArrayStream *rows,
                               struct AdbcError *error) {
    silt_error failure;
    return adbc_outcome(silt_register(self->session, BOUND_NAME, rows, &failure), &failure, error);
}

void connection_unbind(connection *self) {
    (void)silt_register(self->session, BOUND_NAME, NULL, &(silt_error){0});
}

char *qualified_name(const char *catalog, const char *schema, const char *table) {
    const char *parts[] = {catalog, schema, table};
    size_t size = 1;
    for (size_t i = 0; i < 3; i++) size += parts[i] ? 2 * strlen(parts[i]) + 3 : 0;
    char *name = calloc(size, 1), *end = name;
    for (size_t i = 0; name && i < 3; i++) {
        if (!parts[i] || !*parts[i]) continue;
        if (end > name) *end++ = '.';
        *end++ = '"';
        for (const char *letter = parts[i]; *letter; *end++ = *letter++)
            if (*letter == '"') *end++ = '"';
        *end++ = '"';
    }
    return name;
}

/* --- The current catalog and schema --- */

AdbcStatusCode connection_read_text(connection *self, const char *sql, char **out,
                                    struct AdbcError *error) {
    silt_result *result = NULL;
    CHECK(connection_run(self, sql, NULL, 0, &result, error));
    text_rows row;
    text_rows_open(&row, result, SILT_VALUES_TEXT);
    text_value value = text_rows_next(&row) ? text_rows_get(&row, 0) : (text_value){0};
    char *text = value.ptr ? strndup(value.ptr, value.len) : NULL;
    silt_error failure;
    silt_status status = text_rows_close(&row, &failure);
    silt_result_free(result);
    AdbcStatusCode outcome = adbc_outcome(status, &failure, error);
    if (outcome == ADBC_STATUS_OK) *out = text;
    else free(text);
    return outcome;
}

static AdbcStatusCode use(connection *self, const char *catalog, const char *schema,
                          struct AdbcError *error) {
    char *current = NULL, *sql;
    /* A lone name would be taken for a catalog's, if there is one. */
    if (!catalog)
        CHECK(connection_read_text(self, SILT_DUCKDB_SQL "SELECT current_database()", &current,
                                   error));
    char *name = qualified_name(catalog ? catalog : current, schema, NULL);
    if (!name || asprintf(&sql, SILT_DUCKDB_SQL "USE %s", name) < 0) sql = NULL;
    AdbcStatusCode status =
        sql ? connection_run(self, sql, NULL, 0, NULL, error) : adbc_no_memory(error);
    free(sql);
    free(name);
    free(current);
    return status;
}

/* --- ADBC's functions --- */

static AdbcStatusCode check_made(struct AdbcConnection *handle, struct AdbcError *error) {
    if (handle->private_data) return ADBC_STATUS_OK;
    return adbc_fail(error, ADBC_STATUS_INVALID_STATE, "the connection has been released");
}

static AdbcStatusCode create(struct AdbcConnection *handle, struct AdbcError *error) {
    handle->private_data = calloc(1, sizeof(connection));
    return handle->private_data ? ADBC_STATUS_OK : adbc_no_memory(error);
}

static AdbcStatusCode init(struct AdbcConnection *handle, struct AdbcDatabase *owner,
                           struct AdbcError *error) {
    CHECK(check_made(handle, error));
    connection *self = handle->private_data;
    const database *place = owner->private_data;
    if (!place || self->session)
        return adbc_fail(error, ADBC_STATUS_INVALID_STATE,
                         "a connection is opened once, on a database that has not been released");
    self->read_only |= place->read_only;
    silt_error failure;
    CHECK(
        adbc_outcome(silt_open(database_warehouse(place), self->read_only ? SILT_OPEN_READ_ONLY : 0,
                               &self->session, &failure),
                     &failure, error));
    CHECK(connection_run(self, SILT_DUCKDB_SQL "SET delta_ddl_in_transaction = true", NULL, 0, NULL,
                         error));
    return self->catalog || self->schema ? use(self, self->catalog, self->schema, error)
                                         : ADBC_STATUS_OK;
}

static AdbcStatusCode finish(connection *self, const char *verb, struct AdbcError *error) {
    CHECK(connection_enter(self, NULL, error));
    if (silt_in_transaction(self->session)) return connection_run(self, verb, NULL, 0, NULL, error);
    if (self->manual_commit) return ADBC_STATUS_OK;
    return adbc_fail(error, ADBC_STATUS_INVALID_STATE, "there is nothing to %s: autocommit is on",
                     verb);
}

static AdbcStatusCode commit(struct AdbcConnection *handle, struct AdbcError *error) {
    return finish(handle->private_data, "COMMIT", error);
}

static AdbcStatusCode rollback(struct AdbcConnection *handle, struct AdbcError *error) {
    return finish(handle->private_data, "ROLLBACK", error);
}

static AdbcStatusCode cancel(struct AdbcConnection *handle, struct AdbcError *error) {
    CHECK(check_made(handle, error));
    connection *self = handle->private_data;
    if (self->session) connection_cancel(self);
    return ADBC_STATUS_OK;
}

static AdbcStatusCode set_place(connection *self, bool is_catalog, const char *name,
                                struct AdbcError *error) {
    if (!self->session)
        return option_keep(is_catalog ? &self->catalog : &self->schema, name, error);
    CHECK(connection_enter(self, NULL, error));
    return use(self, is_catalog ? name : NULL, is_catalog ? NULL : name, error);
}

static AdbcStatusCode set_option(struct AdbcConnection *handle, const char *key, const char *value,
                                 struct AdbcError *error) {
    CHECK(check_made(handle, error));
    connection *self = handle->private_data;
    bool flag = false, is_catalog = strcmp(key, ADBC_CONNECTION_OPTION_CURRENT_CATALOG) == 0;
    if (is_catalog || strcmp(key, ADBC_CONNECTION_OPTION_CURRENT_DB_SCHEMA) == 0)
        return set_place(self, is_catalog, value, error);
    if (strcmp(key, ADBC_CONNECTION_OPTION_AUTOCOMMIT) == 0) {
        CHECK(option_read_flag(key, value, &flag, error));
        if (flag && self->manual_commit && self->session) CHECK(commit(handle, error));
        self->manual_commit = !flag;
        return ADBC_STATUS_OK;
    }
    if (strcmp(key, ADBC_CONNECTION_OPTION_READ_ONLY) == 0) {
        CHECK(option_read_flag(key, value, &flag, error));
        if (self->session && flag != self->read_only)
            return adbc_fail(error, ADBC_STATUS_INVALID_STATE,
                             "option %s cannot change once the connection is open\n"
                             "Hint: Set it on the database.",
                             key);
        self->read_only = flag;
        return ADBC_STATUS_OK;
    }
    if (strcmp(key, ADBC_CONNECTION_OPTION_ISOLATION_LEVEL) != 0) return option_unknown(key, error);
    if (value && strcmp(value, ADBC_OPTION_ISOLATION_LEVEL_DEFAULT) == 0) return ADBC_STATUS_OK;
    return adbc_fail(error, ADBC_STATUS_NOT_IMPLEMENTED,
                     "a connection has no isolation level of its own\n"
                     "Hint: Each table has one, in its property delta.isolationLevel.");
}

static AdbcStatusCode get_option(struct AdbcConnection *handle, const char *key, char *value,
                                 size_t *length, struct AdbcError *error) {
    CHECK(check_made(handle, error));
    connection *self = handle->private_data;
    if (strcmp(key, ADBC_CONNECTION_OPTION_AUTOCOMMIT) == 0)
        return option_give(key, option_flag_text(!self->manual_commit), value, length, error);
    if (strcmp(key, ADBC_CONNECTION_OPTION_READ_ONLY) == 0)
        return option_give(key, option_flag_text(self->read_only), value, length, error);
    bool is_catalog = strcmp(key, ADBC_CONNECTION_OPTION_CURRENT_CATALOG) == 0;
    if (!is_catalog && strcmp(key, ADBC_CONNECTION_OPTION_CURRENT_DB_SCHEMA) != 0)
        return option_give(key, NULL, value, length, error);
    CHECK(connection_enter(self, NULL, error));
    char *name = NULL;
    AdbcStatusCode status =
        connection_read_text(self,
                             is_catalog ? SILT_DUCKDB_SQL "SELECT current_database()"
                                        : SILT_DUCKDB_SQL "SELECT current_schema()",
                             &name, error);
    if (status == ADBC_STATUS_OK) status = option_give(key, name, value, length, error);
    free(name);
    return status;
}

static AdbcStatusCode release(struct AdbcConnection *handle, struct AdbcError *error) {
    CHECK(check_made(handle, error));
    connection *self = handle->private_data;
    detach(self);
    silt_close(self->session);
    free(self->catalog);
    free(self->schema);
    free(self);
    handle->private_data = NULL;
    return ADBC_STATUS_OK;
}

void adbc_install_connection(struct AdbcDriver *driver) {
    driver->ConnectionNew = create;
    driver->ConnectionInit = init;
    driver->ConnectionCommit = commit;
    driver->ConnectionRollback = rollback;
    driver->ConnectionCancel = cancel;
    driver->ConnectionSetOption = set_option;
    driver->ConnectionGetOption = get_option;
    driver->ConnectionRelease = release;
}
