/* expression.h: the half of engine/expression.h that needs DuckDB's classes. */
#pragma once

#include "engine/adapter/host.h"
#include "engine/expression.h"

/* Calls `visit` for the rows of one chunk of frozen_each_match's query. */
MUST_CHECK silt_status frozen_match_chunk(engine *e, const frozen_condition *condition,
                                          duckdb_data_chunk chunk, frozen_match *visit,
                                          void *context, silt_error *err);

/* DuckDB takes a function of its C API never to fail, and so tries it on rows that are ruled out.
 */
void scalar_function_set_fallible(duckdb_scalar_function function);
