#include "command/export.h"

#include "base/uri.h"
#include "session/names.h"
#include "sql/lexer.h"

/* What follows the TO of a COPY, or the DATABASE of an EXPORT, if that is a plain path. */
static str output_path(arena *mem, str text) {
    int depth = 0;
    for (sql_token token; (token = sql_next_token(&text)).kind != TOKEN_END;) {
        depth += sql_token_nesting(token);
        if (depth || !sql_token_in(token, "TO DATABASE")) continue;
        token = sql_next_token(&text);
        return token.kind == TOKEN_STRING ? sql_token_value(mem, token) : STR_NULL;
    }
    return STR_NULL;
}

/* A read-only session may export, as in DuckDB, but not over a table's files. */
static silt_status check_outside_tables(command *c, const sql_statement *statement,
                                        silt_error *err) {
    str path = output_path(c->mem, statement->text), folder;
    if (!path.ptr)
        return error_set(err, SILT_DENIED, "Give the path as a plain string.",
                         "a read-only session must know where this statement writes");
    TRY(location_parse(c->mem, path, &folder, err));
    for (;; folder = location_parent(folder)) {
        store_entries log;
        silt_status status = store_list(c->files, location_join(c->mem, folder, STR("_delta_log")),
                                        &(store_listing){.limit = 1}, c->mem, &log, err);
        if (status == SILT_OK && log.count)
            return error_set(err, SILT_DENIED, NULL,
                             "cannot write into the table at \"%.*s\": the session is read-only",
                             STR_ARG(folder));
        if (str_eq(folder, location_parent(folder))) return SILT_OK;
    }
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
    return writes_files && session_is_read_only(c->session)
               ? check_outside_tables(c, statement, err)
               : SILT_OK;
}
