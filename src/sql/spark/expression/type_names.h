/* type_names.h: types, as Spark's SQL spells them. */
#pragma once

#include "sql/parse/parser.h"
#include "sql/types.h"

/* Both are in sql/types.c. `p` comes from parser_start_spark, so DuckDB's names are not known. */
MUST_CHECK silt_status spark_parse_type(parser *p, data_type **out);
/* What follows INTERVAL: DAY, or DAY TO SECOND. */
MUST_CHECK silt_status spark_parse_interval_fields(parser *p, data_type *out);
