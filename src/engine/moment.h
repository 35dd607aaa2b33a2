/* moment.h: the instant that now() and its kin give, for a statement that runs in several places.
 * It belongs to DuckDB's transaction, so call engine_hold first. */
#pragma once

#include "base/str.h"

typedef struct engine engine;

MUST_CHECK silt_status engine_get_now(engine *e, int64_t *epoch_micros, silt_error *err);
/* Holds until DuckDB's transaction ends. */
MUST_CHECK silt_status engine_set_now(engine *e, int64_t epoch_micros, silt_error *err);
