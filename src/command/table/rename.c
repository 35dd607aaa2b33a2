/* ALTER TABLE ... RENAME TO. */
#include "base/uri.h"
#include "command/open.h"
#include "command/table/alter.h"
#include "command/table/borrowers.h"
#include "command/table/clone_record.h"

/* Only a local folder would move. It does not stay behind in another schema, which could then not
 * be dropped. */
static silt_status look_after_clones(command *c, catalog_table *table, str schema,
                                     silt_error *err) {
    if (!table->is_owned || table->atomic || !location_is_local(table->location)) return SILT_OK;
    if (!str_eq_nocase(schema, table->schema))
        return borrowers_outlive(c, &table->location, 1, err);
    borrower_list all;
    TRY(borrowers_find(c, (borrower_search){0}, &all, err));
    table->stays_in_place = borrowers_of(c, &all, table->location).count > 0;
    return SILT_OK;
}

silt_status alter_rename_table(command *c, const sql_table_ref *from, const sql_table_ref *to,
                               silt_error *err) {
    named_table *table;
    TRY(command_find_table(c, from, LOOKUP_ENTRY, &table, err));
    if (!table->entry.atomic)
        TRY(session_check_no_transaction(c->session, "ALTER TABLE ... RENAME TO", err));
    TRY(tables_check_changeable(c->session, table->in, table->label, err));
    if (!table->in || !table->in->catalog->ops->rename_table || to->part_count == 0)
        return error_set(err, SILT_INVALID, "Move its folder, or ATTACH it under another alias.",
                         "%.*s is a path, and only a table in a catalog can be renamed",
                         STR_ARG(to->part_count ? from->text : to->text));
    sql_table_ref full = *to;
    str name = to->parts[to->part_count - 1];
    if (to->part_count == 1) /* a bare name stays in the table's schema */
        full = (sql_table_ref){.parts = {table->in->alias, table->entry.schema, name},
                               .part_count = 3,
                               .text = to->text};
    name_meaning target;
    TRY(command_find_place(c, &full, &target, err));
    if (target.kind == NAME_DELTA)
        return error_set(err, SILT_EXISTS, NULL, "table %.*s already exists", STR_ARG(to->text));
    if (target.place.in != table->in)
        return error_set(err, SILT_INVALID, "DEEP CLONE copies it there.",
                         "%.*s cannot be renamed into another catalog", STR_ARG(from->text));
    TRY(look_after_clones(c, &table->entry, target.place.schema, err));
    if (str_is(table->in->alias, WAREHOUSE_ALIAS))
        TRY(clone_record_rename(c, &table->entry, target.place.schema, name, err));
    catalog *owner = table->in->catalog;
    TRY(owner->ops->rename_table(owner, &table->entry, target.place.schema, name, err));
    table->standing = NAME_ABANDONED;
    return SILT_OK;
}
