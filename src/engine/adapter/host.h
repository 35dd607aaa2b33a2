/* host.h: what every part of the adapter may ask of the engine around it. */
#pragma once

#include "base/str.h"

#include <duckdb.h>

typedef struct engine engine;

duckdb_database duck_database(const engine *e);
/* The main connection, or the side one while the main one waits for the catalogs. */
duckdb_connection duck_current(engine *e);
duckdb_connection duck_main(const engine *e); /* the user's */
/* A callback calls this before it reports a failure to DuckDB, which would lose the status and the
 * hint. The query's failure is then this one. Any thread may call it. */
void duck_remember_failure(engine *e, silt_status status, const silt_error *err);
/* Refuses a data file or folder that enable_external_access and allowed_directories keep from the
 * user. */
MUST_CHECK silt_status duck_check_access(engine *e, str location, silt_error *err);
/* Turns the error text of a DuckDB call into ours. */
MUST_CHECK silt_status duck_error(engine *e, const char *message, silt_error *err);
