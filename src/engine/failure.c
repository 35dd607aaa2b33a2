/* DuckDB's error messages as our statuses and words. */
#include "engine/duck.h"

static const struct {
    const char *prefix;
    silt_status status;
} kinds[] = {
    {"Parser Error", SILT_INVALID},
    {"Syntax Error", SILT_INVALID},
    {"Binder Error", SILT_INVALID},
    {"Catalog Error", SILT_INVALID},
    {"Invalid Input Error: Values were not provided", SILT_INVALID},
    {"Conversion Error", SILT_CONSTRAINT},
    {"Constraint Error", SILT_CONSTRAINT},
    {"Out of Range Error", SILT_CONSTRAINT},
    {"Not implemented Error", SILT_UNSUPPORTED},
    {"Missing Extension Error", SILT_UNSUPPORTED},
    {"Extension Autoloading Error", SILT_UNSUPPORTED},
    {"IO Error", SILT_IO},
    {"HTTP Error", SILT_IO},
    {"Permission Error", SILT_DENIED},
    {"Out of Memory Error", SILT_LIMIT},
    {"INTERRUPT Error", SILT_INTERRUPTED},
};

static silt_status classify(str message) {
    str first_line, rest;
    str_cut(message, '\n', &first_line, &rest);
    if (str_has_prefix(message, STR("Catalog Error"))) {
        if (str_find(first_line, STR("does not exist")) >= 0) return SILT_NOT_FOUND;
        if (str_find(first_line, STR("already exists")) >= 0) return SILT_EXISTS;
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (str_has_prefix(message, str_from(kinds[i].prefix))) return kinds[i].status;
    return SILT_ERROR;
}

/* DuckDB ends a message with the line of SQL at fault. That helps only if the user wrote the line,
 * and must not show a secret. */
static str without_foreign_sql(str message) {
    ptrdiff_t at = str_find(message, STR("\n\nLINE "));
    if (at < 0) return message;
    arena *mem = arena_new();
    str line = str_lower(mem, str_skip(message, (size_t)at));
    static const char *const marks[] = {"silt_", "secret", "token", "password", "key_id"};
    bool foreign = false;
    for (size_t i = 0; i < COUNT_OF(marks); i++) foreign |= str_find(line, str_from(marks[i])) >= 0;
    arena_free(mem);
    return foreign ? str_slice(message, 0, (size_t)at) : message;
}

/* DuckDB suggests a name, and the catalog can say where it looked. */
static silt_status no_table(engine *e, str message, silt_error *err) {
    ptrdiff_t line = str_find(message, STR("\n\nLINE "));
    if (line >= 0) message.len = (size_t)line;
    const char *why = catalogs_why_missing(e, message);
    return error_set(err, classify(message), "SHOW TABLES lists the tables.", "%.*s%s%s%s",
                     STR_ARG(message), why ? "\n(" : "", why ? why : "", why ? ")" : "");
}

void duck_remember_failure(engine *e, silt_status status, const silt_error *err) {
    pthread_mutex_lock(&e->failure_lock);
    if (e->failure_status == SILT_OK) {
        e->failure_status = status;
        e->failure = *err;
    }
    pthread_mutex_unlock(&e->failure_lock);
}

silt_status duck_error(engine *e, const char *message, silt_error *err) {
    pthread_mutex_lock(&e->failure_lock);
    silt_status remembered = e->failure_status;
    if (remembered != SILT_OK) *err = e->failure;
    e->failure_status = SILT_OK;
    pthread_mutex_unlock(&e->failure_lock);
    if (remembered != SILT_OK) return remembered;

    str text = message ? str_from(message) : STR("DuckDB failed without giving a reason");
    silt_status status = classify(text);
    if (status == SILT_INTERRUPTED)
        return error_set(err, status, NULL, "the statement was interrupted");
    if (str_has_prefix(text, STR("Catalog Error: Table with name"))) return no_table(e, text, err);
    const char *hint = NULL;
    if (str_find(text, STR("is a Delta table, which cannot have an index")) >= 0)
        hint = "Sort its files instead, so that filters skip most: OPTIMIZE name ZORDER BY "
               "(columns), or ALTER TABLE name CLUSTER BY (columns) and then OPTIMIZE name.";
    return error_set(err, status, hint, "%.*s", STR_ARG(without_foreign_sql(text)));
}

silt_status duck_check(engine *e, duckdb_error_data failure, silt_error *err) {
    silt_status status = SILT_OK;
    if (failure && duckdb_error_data_has_error(failure))
        status = duck_error(e, duckdb_error_data_message(failure), err);
    duckdb_destroy_error_data(&failure);
    return status;
}
