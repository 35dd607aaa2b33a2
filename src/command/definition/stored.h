/* stored.h: finds a stored view or macro by its name, and reads it. All lives for the statement. */
#pragma once

#include "catalog/definition_record.h"
#include "command/command.h"
#include "engine/definitions.h"
#include "session/names.h"

typedef struct {
    schema_name place;
    catalog_kind kind;
    str name;
    str json;                 /* absent if none is stored under the name */
    definition_record record; /* after stored_read */
} stored;

/* What DuckDB asks while it binds. Its context is the session. */
extern const engine_definitions stored_lookups;

const char *stored_word(catalog_kind kind); /* "view" or "macro" */

/* With `own_first`, a temporary view or macro that comes earlier in the search leaves none found.
 */
MUST_CHECK silt_status stored_find(command *c, const sql_table_ref *name, catalog_kind kind,
                                   lookup_purpose purpose, bool own_first, stored *out,
                                   silt_error *err);
MUST_CHECK silt_status stored_missing(catalog_kind kind, const sql_table_ref *name,
                                      silt_error *err);
/* The names in a schema, less those of views that a table hides. */
MUST_CHECK silt_status stored_list(command *c, const schema_name *place, catalog_kind kind,
                                   str_list *out, silt_error *err);
MUST_CHECK silt_status stored_read(command *c, stored *it, silt_error *err);

/* These need its record. The first gives the statement that would make it again. */
str stored_statement(arena *mem, const stored *it);
/* Fails if it could not be used now. Gives a view's columns and their types. */
MUST_CHECK silt_status stored_try(command *c, const stored *it, str_pairs *columns,
                                  silt_error *err);
