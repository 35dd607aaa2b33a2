/* term.h: a bound SQL expression over a scan's columns, as far as skipping has a use for it. A NULL
 * term is one that is not understood, and may stand anywhere.
 *
 * Values compare as they do in DuckDB: text by its bytes, and NaN above all other numbers. */
#pragma once

#include "scan/scan.h"

typedef enum {
    TERM_CONSTANT,
    TERM_COLUMN, /* `index` is the scan's column */
    TERM_FIELD,  /* `index` is the field of its one child */
    TERM_CAST,   /* of its child, to the type of whatever it is compared with */
    TERM_ROW,    /* its children, compared one by one */
    TERM_AND,
    TERM_OR,
    TERM_NOT,
    TERM_IS_NULL,
    TERM_EQ,
    TERM_LT,
    TERM_LE,
    TERM_SAME,   /* IS NOT DISTINCT FROM */
    TERM_IN,     /* the first child is one of the others */
    TERM_PREFIX, /* the first starts with the second */
    TERM_LIKE    /* with no escape character */
} term_kind;

typedef struct term term;
struct term {
    term_kind kind;
    size_t index;
    scalar value; /* CONSTANT */
    const term **children;
    size_t count;
};

/* A condition that every row meets for which `condition` is true. It borrows from both. */
const predicate *term_to_predicate(const scan *s, const term *condition, arena *mem);
