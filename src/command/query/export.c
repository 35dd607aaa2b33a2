#include "command/query/export.h"

#include "base/uri.h"
#include "session/names.h"
#include "sql/lexer.h"

/* What follows the TO of a COPY, or the DATABASE of an EXPORT, if that is a plain path. */
static str take_output_path(arena *mem, str *text) {
    int depth = 0;
    for (sql_token token; (token = sql_next_token(text)).kind != TOKEN_END;) {
        depth += sql_token_nesting(token);
        if (depth || !sql_token_in(token, "TO DATABASE")) continue;
        token = sql_next_token(text);
        return token.kind == TOKEN_STRING ? sql_token_value(mem, token) : STR_NULL;
    }
    return STR_NULL;
}

static silt_status refuse(const command *c, str table, silt_error *err) {
    if (session_is_read_only(c->session))
        return error_set(err, SILT_DENIED, NULL,
                         "cannot write into the table at \"%.*s\": the session is read-only",
                         STR_ARG(table));
    return error_set(err, SILT_DENIED, "To replace the table's rows, add FORMAT delta.",
                     "OVERWRITE would delete files of the Delta table at \"%.*s\"", STR_ARG(table));
}

static silt_status check_no_table_above(command *c, str folder, silt_error *err) {
    for (;; folder = location_parent(folder)) {
        store_entries log;
        folder = location_real(c->mem, folder);
        silt_status status = store_list(c->files, location_join(c->mem, folder, STR("_delta_log")),
                                        &(store_listing){.limit = 1}, c->mem, &log, err);
        if (status == SILT_OK && log.count) return refuse(c, folder, err);
        if (str_eq(folder, location_parent(folder))) return SILT_OK;
    }
}

static silt_status check_no_table_below(command *c, str folder, silt_error *err) {
    store_entries below;
    TRY(store_list(c->files, folder, &(store_listing){.recursive = true}, c->mem, &below, err));
    for (size_t i = 0; i < below.count; i++) {
        str parent = location_parent(location_join(c->mem, folder, below.items[i].name));
        if (str_is(location_name(parent), "_delta_log"))
            return refuse(c, location_parent(parent), err);
    }
    return SILT_OK;
}

static bool has_option(arena *mem, str options, const char *names) {
    for (sql_token token; (token = sql_next_token(&options)).kind != TOKEN_END;) {
        str ahead = options;
        if (sql_word_in(sql_token_value(mem, token), names) &&
            !sql_word_in(sql_token_value(mem, sql_next_token(&ahead)), "FALSE 0"))
            return true;
    }
    return false;
}

/* A read-only session may export, as in DuckDB, but not over a table's files. No session may have
 * DuckDB empty a folder that holds some, as OVERWRITE does on a local disk. */
static silt_status check_outside_tables(command *c, const sql_statement *statement,
                                        silt_error *err) {
    bool read_only = session_is_read_only(c->session);
    str rest = statement->text, path = take_output_path(c->mem, &rest), target;
    if (read_only && !path.ptr)
        return error_set(err, SILT_DENIED, "Give the path as a plain string.",
                         "a read-only session must know where this statement writes");
    bool reaches_below =
        has_option(c->mem, rest, read_only ? "OVERWRITE FILENAME_PATTERN" : "OVERWRITE");
    if (!read_only && !(path.ptr && reaches_below)) return SILT_OK;
    TRY(location_parse(c->mem, path, &target, err));
    if (!read_only && !location_is_local(target)) return SILT_OK;
    TRY(check_no_table_above(c, target, err));
    return reaches_below ? check_no_table_below(c, target, err) : SILT_OK;
}

silt_status export_check_database_file(command *c, str path, silt_error *err) {
    if (!session_is_read_only(c->session) || !path.len || str_has_prefix(path, STR(":memory:")))
        return SILT_OK;
    TRY(location_parse(c->mem, path, &path, err));
    /* DuckDB writes no database to an object store. */
    return location_is_local(path) ? check_no_table_above(c, path, err) : SILT_OK;
}

bool export_copies_database(const sql_statement *statement) {
    str rest = statement->text;
    return sql_token_is(sql_next_token(&rest), "COPY") &&
           sql_token_is(sql_next_token(&rest), "FROM");
}

/* DuckDB would export mirrors in the place of the tables' rows, and import into memory alone. */
static silt_status check_not_ours(command *c, const sql_statement *statement, silt_error *err) {
    str rest = statement->text;
    while (rest.len && !sql_token_is(sql_next_token(&rest), "DATABASE")) {
    }
    schema_name current;
    TRY(names_current_schema(c->session, &current, err));
    sql_token token = sql_next_token(&rest);
    const attachment *ours = sql_token_is_name(token) ? NULL : current.in;
    for (; !ours && token.kind != TOKEN_END && !sql_token_is(token, "(");
         token = sql_next_token(&rest))
        if (sql_token_is_name(token))
            ours = names_attachment(c->session, sql_token_value(c->mem, token));
    if (!ours) return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED,
                     "Copy tables one by one with DEEP CLONE, COPY or CREATE TABLE AS. For "
                     "DuckDB's own tables, USE memory.",
                     "\"%s\" holds Delta tables, and cannot be exported, imported or copied whole",
                     ours->alias.ptr);
}

silt_status export_check(command *c, const sql_statement *statement, silt_error *err) {
    bool copies_database = export_copies_database(statement);
    if (copies_database || !str_is_nocase(statement->other.verb, "COPY"))
        TRY(check_not_ours(c, statement, err));
    bool writes_files = !copies_database && !str_is_nocase(statement->other.verb, "IMPORT");
    return writes_files ? check_outside_tables(c, statement, err) : SILT_OK;
}
