/* catalog.h: the warehouse with its atomic schemas. Their names and definitions come from their
 * logs, and changes to them wait for the commit; all else is passed on to the warehouse.
 *
 * Ownership: a catalog lives in `mem`, and borrows the rest. */
#pragma once

#include "catalog/atomic/schema.h"

/* Does no I/O. */
catalog *atomic_catalog_over(arena *mem, catalog *warehouse, store *files, const monitor *watch,
                             bool read_only);
/* One schema alone, to be read. It answers to "main" too. */
catalog *atomic_catalog_of(arena *mem, atomic_schema *schema);

/* These take any catalog, and find nothing in those of other kinds. */

/* `*out` is NULL unless the schema is atomic, and is pinned for the transaction if it is. */
MUST_CHECK silt_status atomic_catalog_find(catalog *c, str schema, atomic_schema **out,
                                           silt_error *err);
/* The same for a schema of the warehouse in any mode, even a missing one. */
MUST_CHECK silt_status atomic_catalog_schema(catalog *c, str schema, atomic_schema **out,
                                             silt_error *err);
/* The warehouse under it; NULL if there is none. */
catalog *atomic_catalog_warehouse(const catalog *c);
/* The schemas that the transaction has looked at, whatever their mode. */
atomic_schema *const *atomic_catalog_in_use(const catalog *c, size_t *count);
void atomic_catalog_end_transaction(catalog *c);

extern const char *const atomic_definition_kinds[2]; /* by catalog_kind */
