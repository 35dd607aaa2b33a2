/* Statements that DuckDB runs whole. */
#include "command/commands.h"
#include "command/definition/change.h"
#include "command/query/describe.h"
#include "command/query/export.h"
#include "session/lifecycle.h"
#include "session/names.h"
#include "sql/text.h"

/* ALTER VIEW ... RENAME TO would hide a table or stored view of the new name. */
static silt_status check_new_view_name(command *c, str name, const schema_name *place,
                                       silt_error *err) {
    if (!place->in || !name.ptr) return SILT_OK;
    sql_table_ref full = {
        .parts = {place->database, place->schema, name}, .part_count = 3, .text = name};
    name_meaning meaning;
    TRY(names_lookup(c->session, &full, LOOKUP_CREATE, &meaning, err));
    if (meaning.kind != NAME_DELTA && !meaning.is_stored) return SILT_OK;
    return error_set(err, SILT_EXISTS, NULL, "%.*s is a %s", STR_ARG(name),
                     meaning.is_stored ? "stored view" : "Delta table");
}

/* DuckDB's own objects come first in a search, so one must not take a Delta table's name. */
static silt_status check_object_name(command *c, const sql_statement *statement, silt_error *err) {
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
    if (!str_is_nocase(other->object, "VIEW")) return SILT_OK;
    TRY(names_lookup(c->session, &name, creates ? LOOKUP_CREATE : LOOKUP_ENTRY, &meaning, err));
    if (meaning.kind == NAME_DELTA)
        return error_set(err, creates ? SILT_EXISTS : SILT_INVALID, NULL,
                         "%.*s is a Delta table, not a view", STR_ARG(name.text));
    return meaning.is_view ? check_new_view_name(c, other->new_name, &meaning.place, err) : SILT_OK;
}

/* These are DuckDB's when they name no table first, and would seem to have tended the tables. */
static silt_status warn_of_bare_upkeep(command *c, const sql_other *other, silt_error *err) {
    if (other->effect != SQL_EFFECT_WRITE || !sql_word_in(other->verb, "VACUUM CHECKPOINT FORCE"))
        return SILT_OK;
    schema_name place;
    TRY(names_current_schema(c->session, &place, err));
    if (place.in)
        monitor_warn(c->watch, "this does nothing to Delta tables: write %s table_name for each",
                     str_is_nocase(other->verb, "VACUUM") ? "VACUUM" : "CHECKPOINT");
    return SILT_OK;
}

silt_status command_duckdb(command *c, const sql_statement *statement, silt_error *err) {
    bool is_other = statement->kind == SQL_OTHER;
    sql_effect effect = is_other ? statement->other.effect : SQL_EFFECT_WRITE;
    bool done = false;
    if (effect == SQL_EFFECT_WRITE) TRY(definition_change(c, statement, &done, err));
    if (done) return SILT_OK;
    if (is_other) TRY(check_object_name(c, statement, err));
    if (is_other) TRY(warn_of_bare_upkeep(c, &statement->other, err));
    TRY(export_guard(c, statement, err));
    TRY(command_bind(c, statement->text, &c->answer, err));
    if (is_other && sql_word_in(statement->other.verb, "DESCRIBE DESC SHOW"))
        return describe_add_extras(c, statement, err);
    if (effect == SQL_EFFECT_WRITE) TRY(session_join_duckdb(c->session, err));
    c->answer_writes = effect != SQL_EFFECT_ROWS;
    return SILT_OK;
}
