/* source.h: a caller's Arrow stream as a temporary view. It can be bound any number of times
 * and scanned once; a frame, whose batches are kept, any number of times. */
#pragma once

#include "engine/engine.h"

/* Takes `stream`, on failure too, and replaces any earlier one of that name. NULL only removes. */
MUST_CHECK silt_status arrow_source_set(engine *e, str name, struct ArrowArrayStream *stream,
                                        bool is_frame, silt_error *err);
/* Fails if `name` is one that DuckDB made up for a stream's column, because an earlier column has
 * the real one. */
MUST_CHECK silt_status arrow_source_check_name(const engine *e, str name, silt_error *err);
