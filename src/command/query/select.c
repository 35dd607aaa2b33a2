/* Statements that DuckDB runs whole, once the Delta tables in them are known to it. */
#include "command/commands.h"
#include "command/query/describe.h"
#include "command/query/export.h"
#include "session/lifecycle.h"
#include "session/mirror.h"
#include "sql/lexer.h"

/* ALTER VIEW ... RENAME TO would hide a table of the new name. */
static silt_status check_new_view_name(command *c, str name, const schema_name *place,
                                       silt_error *err) {
    if (!place->in || !name.ptr) return SILT_OK;
    sql_table_ref full = {
        .parts = {place->database, place->schema, name}, .part_count = 3, .text = name};
    name_meaning meaning;
    TRY(names_lookup(c->session, &full, LOOKUP_CREATE, &meaning, err));
    if (meaning.kind != NAME_DELTA) return mirror_drop(c->session, place, name, err);
    return error_set(err, SILT_EXISTS, NULL, "%.*s is a Delta table", STR_ARG(name));
}

/* A user's object needs its schema to be there in DuckDB too, and a view must not be taken for a
 * table's mirror, or the other way round. */
static silt_status make_room(command *c, const sql_statement *statement, silt_error *err) {
    const sql_other *other = &statement->other;
    const sql_table_ref name = other->name;
    if (!name.part_count) return SILT_OK;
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
    if (is_view && meaning.is_view && !creates)
        return check_new_view_name(c, other->new_name, &meaning.place, err);
    if (meaning.kind != NAME_FREE || !creates) return SILT_OK;
    catalog *owner = meaning.place.in->catalog;
    TRY(owner->ops->find_schema(owner, meaning.place.schema, c->mem, &meaning.place.schema, err));
    TRY(mirror_schema(c->session, &meaning.place, err));
    return is_view ? mirror_drop(c->session, &meaning.place, name.parts[name.part_count - 1], err)
                   : SILT_OK;
}

/* A PRAGMA that describes tables, as the query that it stands for; otherwise absent. */
static str pragma_as_query(arena *mem, str text) {
    if (!sql_token_is(sql_next_token(&text), "PRAGMA")) return STR_NULL;
    sql_token name = sql_next_token(&text);
    if (!sql_token_in(name, "TABLE_INFO SHOW")) return STR_NULL;
    return str_format(mem, "FROM pragma_%.*s%.*s", STR_ARG(name.text), STR_ARG(text));
}

/* Whether it scans tables, in a form that EXPLAIN takes. */
static bool changes_names(const sql_statement *statement) {
    switch (statement->kind) {
    case SQL_INSERT:
    case SQL_UPDATE:
    case SQL_DELETE:
    case SQL_MERGE:
    case SQL_COPY_FROM: return false;
    case SQL_OTHER:
        if (statement->other.object.ptr)
            return sql_word_in(statement->other.object, "TABLE VIEW SCHEMA");
        /* A procedure such as dbgen makes tables, and so does COPY FROM DATABASE. */
        return sql_word_in(statement->other.verb, "IMPORT CALL PRAGMA COPY");
    default: return true;
    }
}

silt_status command_duckdb(command *c, const sql_statement *statement, silt_error *err) {
    str query = pragma_as_query(c->mem, statement->text);
    if (query.ptr) {
        sql_statement *parsed;
        TRY(sql_parse(c->mem, query, &parsed, err));
        return command_run(c, parsed, err);
    }
    bool is_other = statement->kind == SQL_OTHER;
    sql_effect effect = is_other ? statement->other.effect : SQL_EFFECT_WRITE;
    if (is_other) TRY(make_room(c, statement, err));
    TRY(export_guard(c, statement, err));
    TRY(command_bind(c, statement->text, &c->answer, err));
    if (is_other && sql_word_in(statement->other.verb, "DESCRIBE DESC SHOW"))
        return describe_add_constraints(c, statement, err);
    if (effect == SQL_EFFECT_WRITE) TRY(session_join_duckdb(c->session, err));
    c->answer_writes = effect != SQL_EFFECT_ROWS;
    c->answer_changes_names = changes_names(statement);
    return SILT_OK;
}
