/* settings.h: changing silt's own settings. DuckDB keeps a copy, which only serves to show them. */
#pragma once

#include "session/session.h"

bool settings_has(str name);
/* An absent value restores the default. */
MUST_CHECK silt_status settings_set(session *s, str name, str value, silt_error *err);
