#include "adbc/ingest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    bool appends;
    const char *create; /* the verb, if it may make the table */
} ingest_mode;

static const ingest_mode modes[] = {
    {ADBC_INGEST_OPTION_MODE_CREATE, false, "CREATE"},
    {ADBC_INGEST_OPTION_MODE_APPEND, true, NULL},
    {ADBC_INGEST_OPTION_MODE_REPLACE, false, "CREATE OR REPLACE"},
    {ADBC_INGEST_OPTION_MODE_CREATE_APPEND, true, "CREATE"},
};

static const ingest_mode *find_mode(const char *name) {
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (!name || strcmp(name, modes[i].name) == 0) return &modes[i];
    return NULL;
}

AdbcStatusCode ingest_check_mode(const char *mode, struct AdbcError *error) {
    if (find_mode(mode)) return ADBC_STATUS_OK;
    return adbc_fail(error, ADBC_STATUS_INVALID_ARGUMENT, "there is no ingest mode %s", mode);
}

/* With a NULL `create`, it appends. */
static AdbcStatusCode write_rows(connection *owner, const char *create, bool temporary,
                                 const char *name, int64_t *rows_written, struct AdbcError *error) {
    char *sql;
    if ((create ? asprintf(&sql, OWN_SQL "%s %sTABLE %s AS FROM " BOUND_ROWS, create,
                           temporary ? "TEMP " : "", name)
                : asprintf(&sql, OWN_SQL "INSERT INTO %s BY NAME FROM " BOUND_ROWS, name)) < 0)
        return adbc_no_memory(error);
    silt_result *result = NULL;
    AdbcStatusCode status = connection_run(owner, sql, NULL, 0, &result, error);
    free(sql);
    CHECK(status);
    *rows_written = silt_result_rows_changed(result);
    silt_result_free(result);
    return ADBC_STATUS_OK;
}

static AdbcStatusCode write_table(connection *owner, const ingest_target *target, const char *name,
                                  int64_t *rows_written, struct AdbcError *error) {
    const ingest_mode *mode = find_mode(target->mode);
    if (mode->appends) {
        /* A missing table is found out before any row is read. */
        AdbcStatusCode status = write_rows(owner, NULL, false, name, rows_written, error);
        if (status != ADBC_STATUS_NOT_FOUND || !mode->create) return status;
        if (error && error->release) error->release(error);
    }
    return write_rows(owner, mode->create, target->temporary, name, rows_written, error);
}

AdbcStatusCode ingest_run(connection *owner, const ingest_target *target,
                          struct ArrowArrayStream *bound, int64_t *rows_written,
                          struct AdbcError *error) {
    if (!bound->release)
        return adbc_fail(error, ADBC_STATUS_INVALID_STATE,
                         "no rows are bound to ingest into \"%s\"", target->table);
    if (!*target->table)
        return adbc_fail(error, ADBC_STATUS_INVALID_ARGUMENT,
                         "the table to ingest into has no name");
    if (target->temporary && (target->catalog || target->schema))
        return adbc_fail(error, ADBC_STATUS_INVALID_STATE,
                         "temporary table \"%s\" cannot have a catalog or a schema", target->table);
    CHECK(connection_bind(owner, bound, error));
    char *name = target->temporary ? qualified_name("temp", "main", target->table)
                                   : qualified_name(target->catalog, target->schema, target->table);
    AdbcStatusCode status =
        name ? write_table(owner, target, name, rows_written, error) : adbc_no_memory(error);
    free(name);
    connection_unbind(owner);
    return status;
}
