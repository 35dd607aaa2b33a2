/* tidy.h: numbers and dates as people and spreadsheets spell them, respelled so that a cast reads
 * them right. What could be read in two ways is refused, with SILT_CONSTRAINT and the cause. */
#pragma once

#include "base/str.h"

typedef enum {
    TIDY_INTEGER = 'i',
    TIDY_NUMBER = 'n',
    TIDY_DATE = 'd',
    TIDY_TIMESTAMP = 't',
    TIDY_WALL_CLOCK = 'w', /* a timestamp with no time zone */
    TIDY_OTHER = 'o'       /* only trimmed */
} tidy_kind;

/* What a file is known to use, as flags. Both of a pair say as little as neither. */
enum {
    HABIT_DECIMAL_POINT = 1,
    HABIT_DECIMAL_COMMA = 2,
    HABIT_DAY_FIRST = 4,
    HABIT_MONTH_FIRST = 8,
    HABIT_EXACT = 16 /* a program wrote the numbers, with all their digits */
};

#define HABIT_ORDERS ((unsigned)HABIT_DAY_FIRST | HABIT_MONTH_FIRST)

/* The habit that one value proves, or 0. */
unsigned tidy_habit(tidy_kind kind, str text);
/* Blank text gives an absent result. The result may borrow from `text`. */
MUST_CHECK silt_status tidy_value(arena *mem, tidy_kind kind, unsigned habits, str text, str *out,
                                  silt_error *err);
