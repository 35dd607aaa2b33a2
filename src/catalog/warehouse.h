/* warehouse.h: a folder as a catalog, with no server.
 *
 *     <root>/<schema>/<table>/        a table that the warehouse owns
 *     <root>/<schema>/<table>.link    a table that lives elsewhere; see warehouse_link.h
 *     <root>/<schema>/.views/         stored views, and .macros/; see warehouse_definitions.h
 *     <root>/<schema>/_schema.log/    makes it an atomic schema; see atomic/catalog.h
 *     <root>/<schema>/.schema         keeps an empty schema in being in an object store
 *
 * Names are in lower case and percent-encoded, dots too, so none can spell another's file. */
#pragma once

#include "catalog/catalog.h"
#include "store/store.h"

/* Lives in `mem`, and borrows the store and the monitor. Does no I/O: `root` is made when first
 * written. */
catalog *warehouse_new(arena *mem, store *files, const monitor *watch, str root);
