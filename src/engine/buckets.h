/* buckets.h: what SQL says about object stores. The store's keyring signs every request; DuckDB
 * only lists secrets and settings, and keeps the persistent secrets on disk. */
#pragma once

#include "engine/engine.h"
#include "store/credentials/credentials.h"

/* Shows a cloud's secret in duckdb_secrets() and which_secret(), and writes it down if it is
 * persistent. Its options have been checked. */
MUST_CHECK silt_status buckets_list_secret(engine *e, const secret *given, bool or_replace,
                                           bool if_not_exists, silt_error *err);
/* After a DROP SECRET, which may have uncovered a persistent secret of the same name. */
void buckets_reread_secrets(engine *e);
/* After a SET or RESET of any setting. */
MUST_CHECK silt_status buckets_share_setting(engine *e, str name, silt_error *err);
/* LOAD httpfs: it is wanted only for the web, so its absence is no error. */
void buckets_load_httpfs(engine *e);
