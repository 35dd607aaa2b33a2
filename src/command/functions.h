/* functions.h: silt's table functions. */
#pragma once

#include "session/session.h"

/* Makes them known to a new session's DuckDB. */
MUST_CHECK silt_status functions_install(session *s, silt_error *err);
