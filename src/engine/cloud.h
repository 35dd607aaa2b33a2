/* cloud.h: handing our credentials to DuckDB. See also engine_reach. */
#pragma once

#include "engine/engine.h"
#include "store/credentials/credentials.h"

/* For the engine itself: when it opens, and before each query on the main connection. */
void cloud_install(engine *e);
MUST_CHECK silt_status cloud_catch_up(engine *e, silt_error *err);

/* Loads the DuckDB extension for a cloud, or says how to install it. */
MUST_CHECK silt_status cloud_load_extension(engine *e, cloud_kind cloud, silt_error *err);
/* Adds the options of a DuckDB secret for S3 or GCS that holds `key`, each after a comma.
 * `bucket` may be absent. */
void cloud_add_key_options(strbuf *sql, cloud_kind cloud, str bucket, const credential *key);
/* DuckDB's errors quote the statement, which here holds secrets. Returns `status`. */
silt_status cloud_hide_statement(silt_status status, silt_error *err);
