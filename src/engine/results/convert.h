/* convert.h: casts the chunks of a result after the fact, so that a statement is bound and run once
 * whatever form its rows are wanted in. The side connection does the work.
 *
 * Ownership: a converter lives in its arena, which must be freed before the engine closes. */
#pragma once

#include "engine/duck.h"

typedef struct converter converter;

/* `types` is borrowed. `*out` is NULL if the chunks are in that form already. */
MUST_CHECK silt_status converter_new(engine *e, const duckdb_logical_type *types, size_t count,
                                     silt_values form, arena *mem, converter **out,
                                     silt_error *err);
duckdb_logical_type converter_type(const converter *c, size_t column); /* borrowed */
/* Puts a new chunk in the place of `*chunk`, which is destroyed; NULL on failure. */
MUST_CHECK silt_status converter_apply(converter *c, duckdb_data_chunk *chunk, silt_error *err);
