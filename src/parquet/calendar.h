/* calendar.h: Spark's hybrid calendar, which is Julian before 15 October 1582. Spark 2 wrote all
 * dates and timestamps on it, and later releases do on request. Rebasing keeps what a value reads
 * as on a wall clock in the writer's time zone, and changes its number.
 *
 * TIMESTAMP_NTZ values (INT64 that is not adjusted to UTC) are never on that calendar. */
#pragma once

#include "base/str.h"

typedef struct {
    bool hybrid;       /* DATE, and INT64 timestamps that are adjusted to UTC */
    bool hybrid_int96; /* INT96 timestamps */
    str zone;          /* the writer's, borrowed from the footer; absent before Spark 3.2.1 */
} parquet_calendar;

parquet_calendar calendar_of_footer(const str_pairs *key_values);

/* From these on, rebasing changes no value and no order. A stored bound below them is useless. */
#define CALENDAR_SAME_FROM_DAY INT32_C(-141427)              /* 1582-10-15 */
#define CALENDAR_SAME_FROM_MICROS INT64_C(-2208816000000000) /* 1900-01-03 */

/* Both work in place, on values that are on the hybrid calendar. */
void calendar_rebase_days(int32_t *days, size_t count);
/* `validity` has a set bit for each value that is not NULL, or is NULL if none is. A value whose
 * meaning cannot be known is SILT_UNSUPPORTED; the caller adds the file and column. */
MUST_CHECK silt_status calendar_rebase_micros(const parquet_calendar *calendar, int64_t *micros,
                                              size_t count, const uint64_t *validity,
                                              silt_error *err);
