/* columns.h: the definitions of columns, constraints and clustering, as CREATE, ALTER and CONVERT
 * all need them. Errors name the column or constraint; the caller adds the table. */
#pragma once

#include "command/command.h"
#include "protocol/definition.h"
#include "sql/ddl.h"
#include "sql/spark/stored.h"

/* A type as the user wrote it, which may be one made with CREATE TYPE. */
MUST_CHECK silt_status column_type(command *c, const sql_column *column, data_type **out,
                                   silt_error *err);
/* All of a definition but its generation expression. A column with no type gets `fallback`. */
MUST_CHECK silt_status column_define(command *c, const sql_column *column, data_type *fallback,
                                     schema_field *out, silt_error *err);
/* Checks that the value fits the column. */
MUST_CHECK silt_status column_set_default(command *c, schema_field *field, str expression,
                                          silt_error *err);
/* Once `schema` has all its columns, the first of which `columns` defined. */
MUST_CHECK silt_status columns_set_generated(command *c, const sql_columns *columns,
                                             table_schema *schema, silt_error *err);

/* The key of a constraint's property, as the table spells it; absent if it has no such one. */
str constraint_key(const table_metadata *metadata, str name);
/* Fails if a CHECK or a key has this name. */
MUST_CHECK silt_status constraint_check_name(const table_metadata *metadata, str name,
                                             silt_error *err);
/* Whether the expression can be a constraint. */
MUST_CHECK silt_status constraint_check(arena *mem, const sql_stored *stored, silt_error *err);
/* Adds a constraint, and names it if the user did not. Existing rows are the caller's to check. */
MUST_CHECK silt_status constraint_add(command *c, table_definition *definition, sql_check *check,
                                      sql_stored *out, silt_error *err);

/* Readies an unfinished definition for clustering by `paths`. */
MUST_CHECK silt_status clustering_enable(command *c, table_definition *definition,
                                         const sql_paths *paths, silt_error *err);
/* The columns at `paths` in a finished definition. */
MUST_CHECK silt_status clustering_resolve(command *c, const table_schema *schema,
                                          const sql_paths *paths, column_list *out,
                                          silt_error *err);
/* The table's clustering columns; none if it is not clustered. */
MUST_CHECK silt_status clustering_of(arena *mem, const snapshot *snap, column_list *out,
                                     silt_error *err);
/* Each column's name, as Spark prints it. */
str_list column_names(arena *mem, const column_list *columns);
