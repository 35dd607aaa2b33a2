/* unity.h: Unity Catalog as a catalog. The server and the way to sign in come from a secret of TYPE
 * unity_catalog or, when there is none, from the DATABRICKS_* environment variables.
 *
 * Ownership: the store and the monitor outlive the catalog. */
#pragma once

#include "catalog/catalog.h"
#include "store/store.h"

/* `name` is the catalog's name on the server. `options` are ATTACH's, with keys in lower case:
 * "secret" and "default_schema" are read. */
MUST_CHECK silt_status unity_catalog_open(store *files, const monitor *watch, str name,
                                          const str_pairs *options, catalog **out, silt_error *err);

/* These use the default secret. `comment` and `storage_root` (a location) may be absent. */
MUST_CHECK silt_status unity_create_catalog(arena *mem, store *files, const monitor *watch,
                                            str name, str comment, str storage_root,
                                            silt_error *err);
MUST_CHECK silt_status unity_drop_catalog(arena *mem, store *files, const monitor *watch, str name,
                                          bool cascade, silt_error *err);
