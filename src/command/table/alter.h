/* alter.h: one ALTER TABLE in the making, shared by the files that carry it out. Each kind of
 * change edits `definition`, and says in `change` what it did. */
#pragma once

#include "command/table/defining.h"

typedef struct {
    command *c;
    const sql_alter_table *asked;
    const sql_table_ref *target;
    session_table table;
    table_definition definition;
    txn_change change; /* with no operation if there is nothing to do */
} alteration;

typedef silt_status alter_step(alteration *a, silt_error *err);

alter_step alter_add_columns, alter_drop_columns, alter_rename_column, alter_change_columns,
    alter_replace_columns;
/* Only the catalog changes, so it is no step of an alteration. */
MUST_CHECK silt_status alter_rename_table(command *c, const sql_table_ref *from,
                                          const sql_table_ref *to, silt_error *err);
/* Takes several commits, so it is none either. */
MUST_CHECK silt_status alter_drop_feature(command *c, const sql_statement *s, session_table *table,
                                          silt_error *err);
/* Moves an identity column's high-water mark past the values that it holds. */
MUST_CHECK silt_status alter_sync_identity(alteration *a, schema_field *field, silt_error *err);

/* Counts the rows that meet `condition`, and makes the commit depend on that. */
MUST_CHECK silt_status alter_count_rows(alteration *a, const char *condition, int64_t *out,
                                        silt_error *err);
/* Fails, giving the statement that sets the property `key` and so turns a feature on. */
MUST_CHECK silt_status alter_needs(const alteration *a, const char *what, const char *key,
                                   const char *value, silt_error *err);
void alter_note(alteration *a, const char *parameter, str value);
