/* warehouse_definitions.h: the files of a schema's stored views and macros, one for each.
 *
 *     <schema>/.views/<name>.json
 *     <schema>/.macros/<name>.json
 *
 * The folders are hidden, so a release that knows none of this takes neither for a table. */
#pragma once

#include "catalog/catalog.h"
#include "store/store.h"

/* `folder` is the schema's, and `stem` a name as the warehouse encodes it. */
str warehouse_definition_file(arena *mem, str folder, catalog_kind kind, str stem);

MUST_CHECK silt_status warehouse_definitions_list(store *files, str folder, catalog_kind kind,
                                                  arena *mem, str_list *out, silt_error *err);
/* In one step, and durably. Unless it may `replace` one, SILT_EXISTS if there is such a file. */
MUST_CHECK silt_status warehouse_definition_write(store *files, str file, str json, bool replace,
                                                  silt_error *err);
/* For DROP SCHEMA: deletes them all if it may `cascade`, and otherwise fails if there is one. */
MUST_CHECK silt_status warehouse_definitions_clear(store *files, str folder, str schema,
                                                   bool cascade, arena *mem, silt_error *err);
