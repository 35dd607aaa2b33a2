#include "cli/names.h"

#include "cli/outline.h"
#include "cli/shell.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

void words_add(word_list *words, const char *text, size_t len) {
    if ((words->count & (words->count - 1)) == 0)
        words->items =
            memory_checked(realloc(words->items, (2 * words->count + 1) * sizeof *words->items));
    words->items[words->count++] = memory_checked(strndup(len ? text : "", len));
}

void words_free(word_list *words) {
    for (size_t i = 0; i < words->count; i++) free(words->items[i]);
    free(words->items);
    *words = (word_list){0};
}

silt_status names_query(silt_session *session, const char *sql, word_list *out, silt_error *error) {
    silt_result *result;
    buffer marked = {0};
    buffer_add_text(&marked, SILT_DUCKDB_SQL);
    buffer_add_text(&marked, sql);
    silt_status status = silt_run(session, marked.ptr, NULL, 0, &result, error);
    buffer_free(&marked);
    if (status != SILT_OK) return status;
    text_rows rows;
    text_rows_open(&rows, result, SILT_VALUES_TEXT);
    while (text_rows_next(&rows))
        for (size_t i = 0; i < rows.columns; i++)
            words_add(out, text_rows_get(&rows, i).ptr, text_rows_get(&rows, i).len);
    status = text_rows_close(&rows, error);
    silt_result_free(result);
    return status;
}

static bool is_reserved(silt_session *session, const char *name) {
    static word_list reserved;
    silt_error ignored;
    if (!reserved.count)
        names_query(session,
                    "SELECT keyword_name FROM duckdb_keywords() "
                    "WHERE keyword_category IN ('reserved', 'type_function')",
                    &reserved, &ignored);
    for (size_t i = 0; i < reserved.count; i++)
        if (strcasecmp(name, reserved.items[i]) == 0) return true;
    return false;
}

static char name_quote(silt_session *session) {
    word_list spark = {0};
    silt_error ignored;
    names_query(session, "SELECT 1 WHERE lower(current_setting('dialect')) = 'spark'", &spark,
                &ignored);
    char quote = spark.count ? '`' : '"';
    words_free(&spark);
    return quote;
}

void names_spell(silt_session *session, buffer *out, const char *name) {
    bool plain = *name && !isdigit((unsigned char)*name);
    for (const char *c = name; *c; c++) plain &= is_word_byte(*c);
    if (plain && !is_reserved(session, name)) buffer_add_text(out, name);
    else buffer_add_quoted(out, name, name_quote(session));
}

/* --- The tables of all schemas --- */

typedef struct {
    silt_session *session;
    buffer glob;
    word_list bare, typed; /* each table's own name, and the way to it from the current schema */
    word_list places;      /* for each, a condition on duckdb_tables() that finds its schema */
} listing;

static void listing_free(listing *l) {
    buffer_free(&l->glob);
    words_free(&l->bare);
    words_free(&l->typed);
    words_free(&l->places);
}

static void glob_from_like(buffer *glob, const char *pattern) {
    buffer_reserve(glob, 0);
    for (; *pattern; pattern++) {
        if (strchr("\"`", *pattern)) continue;
        if (strchr("[\\", *pattern)) buffer_add_text(glob, "\\");
        buffer_add(glob, *pattern == '%' ? "*" : *pattern == '_' ? "?" : pattern, 1);
    }
}

/* Quotes count neither in a pattern nor in a name. */
static bool matches(const listing *l, const char *name) {
    buffer bare = {0};
    buffer_reserve(&bare, 0);
    for (; *name; name++)
        if (!strchr("\"`", *name)) buffer_add(&bare, name, 1);
    bool found = fnmatch(l->glob.ptr, bare.ptr, FNM_CASEFOLD) == 0;
    buffer_free(&bare);
    return found;
}

static silt_status list_schema(listing *l, const char *show, const char *qualifier,
                               const char *place, silt_error *error) {
    word_list names = {0};
    silt_status status = names_query(l->session, show, &names, error);
    for (size_t i = 0; i < names.count; i++) {
        buffer typed = {0};
        buffer_add_text(&typed, qualifier);
        names_spell(l->session, &typed, names.items[i]);
        if (matches(l, names.items[i]) || matches(l, typed.ptr)) {
            words_add(&l->bare, names.items[i], strlen(names.items[i]));
            words_add(&l->typed, typed.ptr, typed.len);
            words_add(&l->places, place, strlen(place));
        }
        buffer_free(&typed);
    }
    words_free(&names);
    return status;
}

static silt_status list_other_schema(listing *l, const char *database, const char *schema,
                                     bool in_current_database, silt_error *error) {
    buffer show = {0}, qualifier = {0}, place = {0};
    buffer_add_text(&show, "SHOW TABLES FROM ");
    buffer_add_quoted(&show, database, '"');
    buffer_add_text(&show, ".");
    buffer_add_quoted(&show, schema, '"');
    if (!in_current_database) {
        names_spell(l->session, &qualifier, database);
        buffer_add_text(&qualifier, ".");
    }
    names_spell(l->session, &qualifier, schema);
    buffer_add_text(&qualifier, ".");
    buffer_add_text(&place, "database_name = ");
    buffer_add_quoted(&place, database, '\'');
    buffer_add_text(&place, " AND schema_name = ");
    buffer_add_quoted(&place, schema, '\'');
    silt_status status = list_schema(l, show.ptr, qualifier.ptr, place.ptr, error);
    buffer_free(&show);
    buffer_free(&qualifier);
    buffer_free(&place);
    return status;
}

/* One schema or table that cannot be read should not hide the others. */
static silt_status warn_and_go_on(silt_status status, const silt_error *error) {
    if (status == SILT_OK || status == SILT_INTERRUPTED) return status;
    shell_warn(error->message);
    return SILT_OK;
}

/* SHOW TABLES opens no table, unlike SHOW ALL TABLES and information_schema. */
static silt_status list_all(listing *l, const char *pattern, silt_error *error) {
    static const char here[] = "(temporary OR (database_name, schema_name) = "
                               "(current_database(), current_schema()))";
    glob_from_like(&l->glob, pattern ? pattern : "%");
    word_list current = {0}, schemas = {0};
    silt_status status = names_query(l->session, "SELECT current_database()", &current, error);
    if (status == SILT_OK)
        status = warn_and_go_on(list_schema(l, "SHOW TABLES", "", here, error), error);
    if (status == SILT_OK)
        status = warn_and_go_on(names_query(l->session, "SHOW SCHEMAS", &schemas, error), error);
    for (size_t i = 0; status == SILT_OK && i + 2 < schemas.count; i += 3) {
        char **row = &schemas.items[i]; /* the database, the schema, and whether it is current */
        if (strcmp(row[2], "true") == 0) continue;
        bool near = strcmp(row[0], current.items[0]) == 0;
        status = warn_and_go_on(list_other_schema(l, row[0], row[1], near, error), error);
    }
    words_free(&current);
    words_free(&schemas);
    return status;
}

silt_status names_list_tables(silt_session *session, const char *pattern, buffer *sql,
                              silt_error *error) {
    listing l = {.session = session};
    silt_status status = list_all(&l, pattern, error);
    buffer_add_text(sql, SILT_DUCKDB_SQL "SELECT unnest([");
    for (size_t i = 0; i < l.typed.count; i++) {
        if (i) buffer_add_text(sql, ", ");
        buffer_add_quoted(sql, l.typed.items[i], '\'');
    }
    buffer_add_text(sql, "]::VARCHAR[]) AS name");
    listing_free(&l);
    return status;
}

/* SHOW CREATE TABLE knows Delta's tables. DuckDB keeps the text of its own, and of views. */
static silt_status define(const listing *l, size_t index, word_list *out, silt_error *error) {
    buffer sql = {0};
    buffer_add_text(&sql, "SHOW CREATE TABLE ");
    buffer_add_text(&sql, l->typed.items[index]);
    silt_status status = names_query(l->session, sql.ptr, out, error);
    static const char *const queries[] = {"SELECT sql FROM duckdb_views() WHERE view_name = ",
                                          "SELECT sql FROM duckdb_tables() WHERE table_name = "};
    for (size_t i = 0; i < COUNT_OF(queries) && status != SILT_OK && !shell_interrupted(); i++) {
        sql.len = 0;
        buffer_add_text(&sql, queries[i]);
        buffer_add_quoted(&sql, l->bare.items[index], '\'');
        buffer_add_text(&sql, " AND ");
        buffer_add_text(&sql, l->places.items[index]);
        size_t before = out->count;
        silt_error ignored;
        names_query(l->session, sql.ptr, out, &ignored);
        if (out->count > before) status = SILT_OK;
    }
    buffer_free(&sql);
    return status;
}

silt_status names_definitions(silt_session *session, const char *pattern, word_list *out,
                              silt_error *error) {
    listing l = {.session = session};
    silt_status status = list_all(&l, pattern, error);
    for (size_t i = 0; status == SILT_OK && i < l.typed.count; i++)
        status = shell_interrupted() ? shell_fail(error, SILT_INTERRUPTED, "", "interrupted")
                                     : warn_and_go_on(define(&l, i, out, error), error);
    listing_free(&l);
    return status;
}
