#include "command/table/postponed.h"

#include "command/commands.h"
#include "command/insert/bookmarks.h"
#include "command/open.h"
#include "session/definitions.h"

/* REPLACE must leave what DROP and CREATE would have, but for the history. */
static silt_status check_replaceable(command *c, const sql_statement *statement, silt_error *err) {
    named_table *name;
    session_table table;
    TRY(command_find_table(c, &statement->target, LOOKUP_CREATE, &name, err));
    TRY(tables_read(c->session, name, (table_moment){SQL_AS_OF_NONE, 0}, &table, err));
    const char *cause = !name->entry.is_owned || statement->create.location.ptr
                            ? "one of the two has a LOCATION of its own"
                            : NULL;
    size_t count;
    const app_txn *batches = snapshot_app_txns(table.snapshot, &count);
    for (size_t i = 0; i < count; i++)
        if (!str_has_prefix(batches[i].app_id, STR(BOOKMARK_LOADED)) &&
            !str_has_prefix(batches[i].app_id, STR(BOOKMARK_CONSUMED)))
            cause = "the new table would pass over the batches that the old one has had";
    if (!cause) return SILT_OK;
    return error_set(err, SILT_INVALID, "COMMIT the DROP first.",
                     "table \"%.*s\" cannot be dropped and created in one transaction: %s",
                     STR_ARG(table.name), cause);
}

silt_status command_create_or_remake(command *c, const sql_statement *statement, silt_error *err) {
    const sql_table_ref *target = &statement->target;
    size_t waiting;
    (void)postponed_all(c->session, &waiting);
    postponed_change *drop = NULL;
    if (waiting && target->part_count) {
        name_meaning meaning;
        TRY(command_find_place(c, target, &meaning, err));
        if (meaning.kind == NAME_FREE)
            drop =
                postponed_table(c->session, &meaning.place, target->parts[target->part_count - 1]);
    }
    if (!drop) return command_create(c, statement, err);
    if (!statement->create.create)
        return error_set(err, SILT_NOT_FOUND, "Use CREATE TABLE.",
                         "cannot replace table %.*s: it was dropped in this transaction",
                         STR_ARG(target->text));

    sql_statement *replace = NEW(c->mem, sql_statement);
    *replace = *statement;
    replace->create.replace = true;
    replace->create.if_not_exists = false;
    drop->is_being_remade = true;
    silt_status status = check_replaceable(c, replace, err);
    if (status == SILT_OK) status = command_create(c, replace, err);
    drop->is_being_remade = false;
    if (status == SILT_OK) postponed_remove(c->session, drop);
    else postponed_abort(c->session);
    return status;
}

silt_status command_catch_up(command *c, const postponed_change *change, silt_error *err) {
    if (change->is_table) {
        sql_statement drop = {.kind = SQL_DROP_TABLE,
                              .target = {.parts = {change->database, change->schema, change->name},
                                         .part_count = 3,
                                         .text = change->name},
                              .object.if_exists = true};
        return command_drop_table(c, &drop, err);
    }
    schema_name place = names_place(c->session, change->database, change->schema);
    if (!place.in)
        return error_set(err, SILT_NOT_FOUND, NULL, "catalog \"%s\" is no longer attached",
                         change->database.ptr);
    if (change->json.ptr)
        return definitions_put(c->session, &place, change->kind, change->name, change->json,
                               change->replace, err);
    silt_status status = definitions_drop(c->session, &place, change->kind, change->name, err);
    return status == SILT_NOT_FOUND ? SILT_OK : status;
}
