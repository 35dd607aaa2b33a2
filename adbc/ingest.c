#include "adbc/ingest.h"

#include "adbc/stream.h"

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

/* Delta has no nanoseconds, which data frames often use for values that need none. */
static bool print_columns(FILE *sql, const struct ArrowSchema *rows) {
    bool replaces = false;
    fputs("*", sql);
    for (int64_t i = 0; i < rows->n_children; i++) {
        if (strcmp(rows->children[i]->format, "tsn:") != 0) continue;
        char *c = qualified_name(NULL, NULL, rows->children[i]->name);
        if (!c) return false;
        fprintf(
            sql,
            "%sif(%s::TIMESTAMP::TIMESTAMP_NS IS NOT DISTINCT FROM %s, %s::TIMESTAMP, "
            "error('Delta keeps microseconds, and column ' || alias(%s) || ' holds ' || %s)) AS %s",
            replaces ? ", " : " REPLACE (", c, c, c, c, c, c);
        replaces = true;
        free(c);
    }
    if (replaces) fputs(")", sql);
    return true;
}

/* With a NULL `create`, it appends. The caller frees it. */
static char *statement_for(const ingest_target *target, const char *create,
                           const struct ArrowSchema *rows) {
    char *text = NULL;
    size_t size;
    FILE *sql = open_memstream(&text, &size);
    if (!sql) return NULL;
    char *name = target->temporary ? qualified_name("temp", "main", target->table)
                                   : qualified_name(target->catalog, target->schema, target->table);
    if (name && create)
        fprintf(sql, SILT_DUCKDB_SQL "%s %sTABLE %s AS SELECT ", create,
                target->temporary ? "TEMP " : "", name);
    else if (name) fprintf(sql, SILT_DUCKDB_SQL "INSERT INTO %s BY NAME SELECT ", name);
    bool is_whole = name && print_columns(sql, rows) && fputs(" FROM " BOUND_ROWS, sql) >= 0;
    free(name);
    if (fclose(sql) == 0 && is_whole) return text;
    free(text);
    return NULL;
}

static AdbcStatusCode write_rows(connection *owner, const ingest_target *target, const char *create,
                                 const struct ArrowSchema *rows, int64_t *rows_written,
                                 struct AdbcError *error) {
    char *sql = statement_for(target, create, rows);
    if (!sql) return adbc_no_memory(error);
    silt_result *result = NULL;
    AdbcStatusCode status = connection_run(owner, sql, NULL, 0, &result, error);
    free(sql);
    CHECK(status);
    *rows_written = silt_result_rows_changed(result);
    silt_result_free(result);
    return ADBC_STATUS_OK;
}

static AdbcStatusCode write_table(connection *owner, const ingest_target *target,
                                  const struct ArrowSchema *rows, int64_t *rows_written,
                                  struct AdbcError *error) {
    const ingest_mode *mode = find_mode(target->mode);
    if (mode->appends) {
        /* A missing table is found out before any row is read. */
        AdbcStatusCode status = write_rows(owner, target, NULL, rows, rows_written, error);
        if (status != ADBC_STATUS_NOT_FOUND || !mode->create) return status;
        if (error && error->release) error->release(error);
    }
    return write_rows(owner, target, mode->create, rows, rows_written, error);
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
    struct ArrowSchema rows;
    if (bound->get_schema(bound, &rows) != 0) return stream_failure(bound, error);
    AdbcStatusCode status = connection_bind(owner, bound, error);
    if (status == ADBC_STATUS_OK) status = write_table(owner, target, &rows, rows_written, error);
    rows.release(&rows);
    connection_unbind(owner);
    return status;
}
