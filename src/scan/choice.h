/* choice.h: one mention of a table in a query's plan, and the files that it needs.
 *
 * A *use* starts with all of the scan's files, and each condition that the planner finds on it
 * narrows them. What the planned uses are left with is what the statement has read, for conflicts.
 * Values that arrive only while a query runs are no part of that. */
#pragma once

#include "scan/term.h"

typedef struct scan_use scan_use;
typedef struct scan_choice scan_choice;

/* `choice` is 0, or what scan_use_choice gave for the same scan. NULL if it is neither. */
scan_use *scan_use_new(scan *s, size_t choice);
/* Uses that share this number give the same rows. */
size_t scan_use_choice(const scan_use *use);
scan *scan_use_scan(const scan_use *use);
/* Lists the files, and counts the use as read. A table that is only bound costs neither. The
 * functions below that take an error do this themselves; the others need it done. */
MUST_CHECK silt_status scan_use_plan(scan_use *use, silt_error *err);

/* Rows for which `condition` is not true are of no interest. */
MUST_CHECK silt_status scan_use_narrow(scan_use *use, const term *condition, silt_error *err);

/* Whether a partition is wanted. `values` has one for each of the columns that were named. */
typedef bool partition_judge(void *context, const scalar *values);
bool scan_is_partition_column(const scan *s, size_t column);
/* Asks once for each partition. */
MUST_CHECK silt_status scan_use_judge_partitions(scan_use *use, const size_t *columns, size_t count,
                                                 partition_judge *judge, void *context,
                                                 silt_error *err);

/* Tells the columns that will be read. With partition columns alone, the log may have all. */
#define SCAN_NO_COLUMN SIZE_MAX /* stands for one whose values do not matter */
void scan_use_columns(scan_use *use, const size_t *columns, size_t count);

/* Asks for the rows at one end of a column's order to come early. */
void scan_use_order(scan_use *use, size_t column, bool descending);

/* Guesses, on which no answer may depend. The second is 0 if there is none. */
int64_t scan_estimate_rows(const scan_use *use);
int64_t scan_estimate_distinct(const scan_use *use, size_t column);

typedef enum { AGGREGATE_ROWS, AGGREGATE_COUNT, AGGREGATE_MIN, AGGREGATE_MAX } aggregate_kind;
typedef struct {
    aggregate_kind kind;
    size_t column; /* but for ROWS */
    bool is_known; /* a result: `value` is the answer */
    scalar value;
} scan_aggregate;

/* Says that these aggregates, over all of its rows, are the only thing asked of the use. Answers
 * those that the log can, and leaves the use with just enough files for the others. */
MUST_CHECK silt_status scan_use_aggregate(scan_use *use, scan_aggregate *aggregates, size_t count,
                                          silt_error *err);
