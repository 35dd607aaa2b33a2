/* spark_functions.h: those of Spark's functions that no SQL of DuckDB's can stand for. Stored
 * expressions call them; see sql/spark/expr_functions.c. */
#pragma once

#include "engine/duck.h"

MUST_CHECK silt_status spark_functions_install(engine *e, silt_error *err);
