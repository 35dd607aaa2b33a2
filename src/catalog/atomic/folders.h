/* folders.h: an atomic schema's dealings with the warehouse's own folders and links. `w` is the
 * warehouse, and results live in `mem`. */
#pragma once

#include "catalog/catalog.h"

/* Does no I/O. Absent if no schema can have that name. */
str folders_of_schema(catalog *w, str schema, arena *mem);
/* Fails if the schema's folder was made by hand, and is spelled otherwise. */
MUST_CHECK silt_status folders_check_schema(catalog *w, str schema, arena *mem, silt_error *err);
/* Where a new table of that name would usually go, and whether there is no table there. */
MUST_CHECK silt_status folders_usual(catalog *w, str schema, str name, arena *mem, str *out,
                                     bool *is_free, silt_error *err);
/* Deletes a table, unless it lies outside the warehouse. Fine if it has gone. */
MUST_CHECK silt_status folders_delete(catalog *w, str location, arena *mem, silt_error *err);

/* Makes the name lead to the table at `location`, which the warehouse owns. */
MUST_CHECK silt_status folders_bind(catalog *w, str schema, str name, str location, arena *mem,
                                    silt_error *err);
/* Frees a name that the warehouse found, and deletes no table. With `if_gone`, only if it leads to
 * none. */
MUST_CHECK silt_status folders_unbind(catalog *w, const catalog_table *table, bool if_gone,
                                      arena *mem, silt_error *err);
