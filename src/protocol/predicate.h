/* predicate.h: a condition that every wanted row meets, used to rule files out. A NULL predicate
 * is "may match", so whatever is not understood is simply NULL. There is no NOT, since the negation
 * of "may match" says nothing.
 *
 * Ownership: a predicate never changes, and borrows its columns and values; see predicate_copy. */
#pragma once

#include "protocol/stats.h"

typedef enum {
    PREDICATE_FALSE,
    PREDICATE_AND,
    PREDICATE_OR,
    PREDICATE_EQ,
    PREDICATE_NE,
    PREDICATE_LT,
    PREDICATE_LE,
    PREDICATE_GT,
    PREDICATE_GE,
    PREDICATE_PREFIX, /* a STRING starts with the value */
    PREDICATE_IN,
    PREDICATE_IS_NULL,
    PREDICATE_IS_NOT_NULL
} predicate_op;

typedef struct predicate predicate;
struct predicate {
    predicate_op op;
    const predicate **children; /* AND, OR */
    column_ref column;
    const scalar *values; /* one; for IN, sorted */
    size_t count;         /* of children or values */
};

/* Values are of the column's type; with any other, the result is NULL. A NULL value matches no row.
 */
const predicate *predicate_compare(arena *mem, const column_ref *column, predicate_op op,
                                   scalar value); /* EQ to PREFIX */
const predicate *predicate_in(arena *mem, const column_ref *column, const scalar *values,
                              size_t count);
const predicate *predicate_is_null(arena *mem, const column_ref *column, bool is_null);
const predicate *predicate_false(void);
/* `op` is AND or OR, and children may be NULL. Join a long list in one call: evaluation recurses.
 */
const predicate *predicate_join(arena *mem, predicate_op op, const predicate *const *children,
                                size_t count);
const predicate *predicate_and(arena *mem, const predicate *a, const predicate *b);
const predicate *predicate_or(arena *mem, const predicate *a, const predicate *b);

/* Shares nothing with the original or its schema. */
const predicate *predicate_copy(arena *mem, const predicate *condition);
/* Whether they are built alike. */
bool predicate_equal(const predicate *a, const predicate *b);
bool column_is_same(const column_ref *a, const column_ref *b);

/* What is known of one column in some rows. The bounds leave out NULL, and perhaps NaN. */
typedef struct {
    column_stats stats;
    bool may_be_null, may_have_value, may_be_nan;
} value_range;
#define RANGE_UNKNOWN ((value_range){.may_be_null = true, .may_have_value = true})

/* `rows` is how many the statistics cover, or -1. */
value_range range_of_stats(column_stats stats, int64_t rows, const data_type *type);
value_range range_in_file(const add_file *file, const column_ref *column, arena *scratch);
/* `leaf` is no AND, OR or FALSE. */
bool range_admits(const value_range *range, const predicate *leaf);

typedef value_range range_source(void *context, const column_ref *column);
/* False only if no row within those ranges can match. */
bool predicate_may_hold(const predicate *condition, range_source *source, void *context);

/* False only if no row of the file can match. Threads may share a predicate. Nothing outlives the
 * call in `scratch`, so reset it between files. */
bool predicate_may_match(const predicate *condition, const add_file *file, arena *scratch);
