/* time_parts.h: the partition columns that are generated from a date or timestamp in one of the
 * ways that skipping can use: CAST(c AS DATE), YEAR, MONTH, DAY, HOUR, DATE_FORMAT, DATE_TRUNC and
 * TRUNC. The result borrows from the schema. */
#pragma once

#include "scan/table.h"

time_parts sql_find_time_parts(arena *mem, const table_schema *schema);
