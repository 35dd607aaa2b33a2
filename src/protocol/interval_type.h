/* interval_type.h: the names of interval types, and their values as ANSI literals. A value is a
 * count of months or of microseconds. */
#pragma once

#include "protocol/schema.h"

/* Both speak of the log's names, such as "interval day to second" and "interval year". */
MUST_CHECK bool interval_type_parse(str name, data_type *out);
str interval_type_name(arena *mem, interval_fields fields);
/* How many months or microseconds one of these is. */
int64_t interval_unit_size(interval_unit unit);

/* Reads a literal such as INTERVAL '-1 02:03' DAY TO MINUTE, of any fields of the same family. */
MUST_CHECK bool interval_literal_parse(interval_fields family, str text, int64_t *out);
/* `count` is a whole number of the last field, unless that is seconds. */
str interval_literal(arena *mem, interval_fields fields, int64_t count);
