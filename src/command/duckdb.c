/* Statements that DuckDB runs whole, once the Delta tables in them are known to it. */
#include "base/uri.h"
#include "command/commands.h"
#include "command/describe.h"
#include "session/lifecycle.h"
#include "session/mirror.h"
#include "sql/lexer.h"

/* Takes a dotted name off the front of `*rest`. */
static bool take_name(arena *mem, str *rest, sql_table_ref *out) {
    *out = (sql_table_ref){0};
    const char *start = NULL;
    for (str ahead = *rest; out->part_count < SQL_NAME_PARTS;) {
        sql_token part = sql_next_token(&ahead);
        if (!sql_token_is_name(part)) break;
        if (!start) start = part.text.ptr;
        out->parts[out->part_count++] = sql_token_value(mem, part);
        out->text = (str){start, (size_t)(ahead.ptr - start)};
        *rest = ahead;
        if (!sql_token_is(sql_next_token(&ahead), ".")) break;
    }
    return out->part_count > 0;
}

/* The name in CREATE, DROP or ALTER of a view, macro, sequence or type. */
static bool object_name(arena *mem, const sql_statement *statement, sql_table_ref *out) {
    str object = statement->other.object;
    str rest = str_skip(statement->text, (size_t)(object.ptr + object.len - statement->text.ptr));
    for (str ahead = rest; sql_token_in(sql_next_token(&ahead), "IF NOT EXISTS");) rest = ahead;
    return take_name(mem, &rest, out);
}

/* A user's object needs its schema to be there in DuckDB too, and a view must not be taken for a
 * table's mirror, or the other way round. */
static silt_status make_room(command *c, const sql_statement *statement, silt_error *err) {
    sql_table_ref name;
    const sql_other *other = &statement->other;
    if (!other->object.ptr || !object_name(c->mem, statement, &name)) return SILT_OK;
    bool creates = str_is_nocase(other->verb, "CREATE");
    name_meaning meaning;
    if (other->temporary) {
        const attachment *alias = names_attachment(c->session, name.parts[name.part_count - 1]);
        if (!alias || !alias->is_table) return SILT_OK;
        return error_set(err, SILT_EXISTS, "DETACH it first, or choose another name.",
                         "%.*s is the name of an attached table", STR_ARG(name.text));
    }
    TRY(names_lookup(c->session, &name, creates ? LOOKUP_CREATE : LOOKUP_ENTRY, &meaning, err));
    bool is_view = str_is_nocase(other->object, "VIEW");
    if (meaning.kind == NAME_DELTA && is_view)
        return error_set(err, creates ? SILT_EXISTS : SILT_INVALID, NULL,
                         "%.*s is a Delta table, not a view", STR_ARG(name.text));
    if (meaning.kind != NAME_FREE || !creates) return SILT_OK;
    catalog *owner = meaning.place.in->catalog;
    TRY(owner->ops->find_schema(owner, meaning.place.schema, c->mem, &meaning.place.schema, err));
    TRY(mirror_schema(c->session, &meaning.place, err));
    return is_view ? mirror_drop(c->session, &meaning.place, name.parts[name.part_count - 1], err)
                   : SILT_OK;
}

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
static silt_status check_export(command *c, const sql_statement *statement, silt_error *err) {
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

static bool is_one_of(str word, const char *choices) {
    return sql_token_in((sql_token){TOKEN_WORD, word}, choices);
}

static bool describes_tables(const sql_statement *statement) {
    str rest = statement->text;
    return sql_token_is(sql_next_token(&rest), "PRAGMA") &&
           sql_token_in(sql_next_token(&rest), "TABLE_INFO SHOW SHOW_TABLES SHOW_TABLES_EXPANDED");
}

/* Whether it scans tables, in a form that EXPLAIN takes. */
static bool scans_tables(const sql_statement *statement) {
    if (statement->kind != SQL_OTHER) return true;
    const sql_other *other = &statement->other;
    if (other->object.ptr) return str_is_nocase(other->object, "TABLE");
    return !is_one_of(other->verb, "DESCRIBE DESC SHOW PRAGMA SET CALL");
}

static bool changes_names(arena *mem, const sql_statement *statement) {
    switch (statement->kind) {
    case SQL_INSERT:
    case SQL_UPDATE:
    case SQL_DELETE:
    case SQL_MERGE:
    case SQL_COPY_FROM: return false;
    case SQL_OTHER:
        if (statement->other.object.ptr)
            return is_one_of(statement->other.object, "TABLE VIEW SCHEMA");
        /* A procedure such as dbgen makes tables, and so does COPY FROM DATABASE. */
        return is_one_of(statement->other.verb, "IMPORT CALL PRAGMA") ||
               (is_one_of(statement->other.verb, "COPY") && !output_path(mem, statement->text).ptr);
    default: return true;
    }
}

silt_status command_duckdb(command *c, const sql_statement *statement, silt_error *err) {
    bool is_other = statement->kind == SQL_OTHER;
    sql_effect effect = is_other ? statement->other.effect : SQL_EFFECT_WRITE;
    if (is_other) TRY(make_room(c, statement, err));
    if (is_other && session_is_read_only(c->session) &&
        is_one_of(statement->other.verb, "COPY EXPORT"))
        TRY(check_export(c, statement, err));
    if (is_other && describes_tables(statement)) TRY(mirror_everything(c->session, err));
    TRY(command_bind(c, statement->text, &c->answer, err));
    if (is_other && is_one_of(statement->other.verb, "DESCRIBE DESC SHOW"))
        return describe_add_constraints(c, statement, err);
    if (effect == SQL_EFFECT_WRITE) TRY(session_join_duckdb(c->session, err));
    if (scans_tables(statement)) TRY(command_plan(c, c->answer, err));
    c->answer_writes = effect != SQL_EFFECT_ROWS;
    c->answer_changes_names = changes_names(c->mem, statement);
    return SILT_OK;
}
