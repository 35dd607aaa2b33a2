/* clock.h: time. Instants count from 1970 in UTC, on the proleptic Gregorian calendar. */
#pragma once

#include "base/str.h"

#define MS_PER_SECOND INT64_C(1000)
#define MS_PER_HOUR (3600 * MS_PER_SECOND)
#define MS_PER_DAY (24 * MS_PER_HOUR)
#define MICROS_PER_DAY (1000 * MS_PER_DAY)

int64_t clock_now_ms(void);
int64_t clock_steady_ms(void); /* for durations: it never steps back */
void clock_sleep_ms(int64_t ms);
/* A wait for retry number `attempt` (from 0): random, doubling from `first_ms` up to `most_ms`. */
int64_t clock_backoff_ms(int attempt, int64_t first_ms, int64_t most_ms);

typedef struct {
    int64_t year;
    int month, day, hour, minute, second, micros;
} civil_time;

int64_t days_from_civil(int64_t year, int month, int day);
civil_time civil_from_days(int64_t days);
civil_time civil_from_micros(int64_t micros);

/* "2031-03-04", with a sign or more digits in the year if need be. */
MUST_CHECK bool date_parse(str text, int64_t *days);
/* A date, then optionally "T" or " " and HH:MM[:SS[.fraction]], then optionally "Z" or an offset
 * (+HH, +HHMM, +HH:MM, +HH:MM:SS). No offset means UTC. Digits past microseconds are dropped. */
MUST_CHECK bool timestamp_parse(str text, int64_t *micros);
str date_format(arena *mem, int64_t days);
/* "2031-03-04<separator>01:02:03", then `digits` (0 to 6) of the fraction, cut and not rounded. */
str timestamp_format(arena *mem, int64_t micros, char separator, int digits);
