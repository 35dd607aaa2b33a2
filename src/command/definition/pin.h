/* pin.h: makes a stored definition's text mean the same to every session that reads it. */
#pragma once

#include "catalog/definition_record.h"
#include "command/command.h"
#include "engine/definitions.h"
#include "session/names.h"

/* When it is made, in `place`: sets the record's schema, and rewrites its `sql` so that a bare name
 * is in that schema, a name of two parts in that catalog, a table's path absolute, and a view's
 * version or time constant. Refuses what would not outlast the session. */
MUST_CHECK silt_status pin_definition(command *c, const schema_name *place, catalog_kind kind,
                                      definition_record *record, silt_error *err);
/* Where DuckDB has a built-in of that name. Leaves `*out` alone if it has none. */
MUST_CHECK silt_status pin_find_built_in(command *c, object_kind kind, str name, schema_name *out,
                                         silt_error *err);
/* When it is used: spells out each table's name in `text`, whose names resolve in `home`. */
MUST_CHECK silt_status pin_spell_out(command *c, const schema_name *home, catalog_kind kind,
                                     str text, str *out, silt_error *err);
