/* spark_functions.h: those of Spark's functions that no SQL of DuckDB's can stand for. The
 * translations of sql/spark/ call them. */
#pragma once

#include "engine/duck.h"

MUST_CHECK silt_status spark_functions_install(engine *e, silt_error *err);
