/* DROP TABLE. */
#include "command/commands.h"
#include "command/open.h"
#include "command/schema/atomic.h"
#include "command/table/borrowers.h"
#include "session/postponed.h"

silt_status command_drop_table(command *c, const sql_statement *statement, silt_error *err) {
    named_table *table;
    silt_status status = command_find_table(c, &statement->target, LOOKUP_ENTRY, &table, err);
    if (status == SILT_NOT_FOUND && statement->object.if_exists) return SILT_OK;
    TRY(status);
    if (!table->in || !table->in->catalog->ops->drop_table)
        return error_set(err, SILT_INVALID,
                         table->in ? "DETACH forgets it, and keeps its files."
                                   : "Delete its folder to remove it.",
                         "%.*s is not in a catalog, so DROP TABLE does not apply to it",
                         STR_ARG(statement->target.text));
    TRY(tables_check_changeable(c->session, table->in, table->label, err));
    if (table->entry.atomic) return atomic_drop_table(c, table, err);
    if (postponed_applies(c->session)) {
        postponed_add(c->session, &(postponed_change){table->in->alias, table->entry.schema,
                                                      table->entry.name, .is_table = true});
        return SILT_OK;
    }
    TRY(session_check_no_transaction(c->session, "DROP TABLE", err));
    if (table->entry.is_owned) TRY(borrowers_outlive(c, &table->entry.location, 1, err));
    return table->in->catalog->ops->drop_table(table->in->catalog, &table->entry, err);
}
