/* option.h: makes a setting of ours known to DuckDB, for current_setting and duckdb_settings. */
#pragma once

#include "engine/engine.h"

typedef enum { OPTION_BOOLEAN, OPTION_BIGINT, OPTION_VARCHAR } option_type;

MUST_CHECK silt_status option_declare(engine *e, const char *name, option_type type,
                                      const char *initial, const char *description,
                                      silt_error *err);
