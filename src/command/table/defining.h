/* defining.h: the steps that statements share when they make a table, or give one a new definition:
 * CREATE, REPLACE, CLONE, CONVERT, RESTORE and ALTER. */
#pragma once

#include "command/insert/new_rows.h"
#include "command/table/columns.h"
#include "sql/statement.h"

/* As in Spark, this property is another way to give the table's comment. */
#define COMMENT_PROPERTY "comment"

/* Opens the target of CREATE, REPLACE or CLONE. `*skip` is set where IF NOT EXISTS finds it there.
 * Refuses a folder that holds others' files, which VACUUM would then take for the table's waste. */
MUST_CHECK silt_status defining_open(command *c, const sql_statement *s, session_table *table,
                                     bool *skip, silt_error *err);
/* For COPY, which takes such a folder, as Spark's DataFrame writer does. */
MUST_CHECK silt_status defining_warn_of_strangers(command *c, const session_table *table,
                                                  silt_error *err);
/* An empty definition: of a new table, or to replace the one that is there. */
table_definition defining_start(command *c, const session_table *table);
/* The same with `source`'s columns, properties and protocol, less what belongs to its own log, its
 * row ids or its catalog. */
table_definition defining_start_as(command *c, const session_table *table, const snapshot *source);
/* The user's properties, with a warning for retention settings that are at odds. */
MUST_CHECK silt_status defining_set_properties(command *c, table_definition *definition,
                                               const str_pairs *properties, silt_error *err);
/* Turns column mapping on, with a warning, for a new table whose column names need it. */
void defining_allow_names(command *c, const session_table *table, table_definition *definition);
/* definition_finish, with the properties that the table's catalog demands. */
MUST_CHECK silt_status defining_finish(command *c, const session_table *table,
                                       table_definition *definition, silt_error *err);
/* Makes `columns` (which may be none) the clustering columns, from this change on. */
MUST_CHECK silt_status defining_cluster(writing *w, const column_list *columns, silt_error *err);

/* Whether only the engine may set or remove this property. */
bool property_is_internal(str key);
/* Raises the highest column id on record to `other`'s, so that no id is ever used twice. */
void metadata_keep_column_ids(arena *mem, table_metadata *metadata, const table_metadata *other);
/* Sets a parameter that is a JSON object. */
void change_set_map(arena *mem, txn_change *change, const char *name, const str_pairs *pairs);
/* Sets numRemovedFiles and removedFilesSize, as RESTORE and CLONE name them. */
void change_removal_metrics(arena *mem, txn_change *change);
