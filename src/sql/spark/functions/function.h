/* function.h: Spark's functions and operators, as rows in a table for each family. What has no row
 * is refused. docs/spark-functions.md is made from the rows, and so are the tests against Spark.
 *
 * A call takes the first row whose letters its arguments fit as they are, or else the first that
 * they can be cast to. Letters after | may be left out, and a final + repeats the last one.
 *
 *   s STRING   b BINARY    ? BOOLEAN   i INT      l BIGINT   f DOUBLE   d DATE   z TIMESTAMP
 *   w TIMESTAMP_NTZ        n a number  I an integer          x a decimal         v VARIANT
 *   Y an interval of months            D one of days and time
 *   a an array   m a map   r a struct  * anything            o anything that has an order
 *   = anything, and all such are brought to one type; A and M are the same for arrays and maps
 *   e an element of the first argument, and y a key of it
 *   k a string written out             K an integer written out                  L a lambda
 *
 * The result is such a letter too, or 1 to 3 for an argument's type, [ and a result for an array of
 * that, or - if the step says. The SQL is a template: see template.h. */
#pragma once

#include "sql/spark/expression/cast.h"

typedef struct spark_call spark_call;
/* Checks or changes a call, once its arguments are cast and before its template is filled. */
typedef silt_status spark_step(spark_call *c);

enum {
    SPARK_EXACT = 1, /* its arguments are never cast to fit */
    SPARK_AGGREGATE = 2,
    SPARK_WINDOW = 4, /* it needs OVER */
    SPARK_VOLATILE = 8,
    SPARK_OF_SESSION = 16,
    SPARK_LENIENT = 32, /* it is NULL where it would fail */
    SPARK_NEVER_NULL = 64,
    SPARK_IGNORES_NULLS = 128, /* it takes IGNORE NULLS */
    SPARK_WITHIN_GROUP = 256
};

typedef struct {
    const char *names, *arguments, *result, *sql;
    spark_step *step;
    const char *defaults; /* Spark's SQL for the arguments that may be left out */
    const char *shown;    /* the name of its column, with $0, $1 and $*, if that is not "$0($*)" */
    int traits;
} spark_function;

typedef struct {
    const spark_function *rows;
    size_t count;
} spark_family;
#define SPARK_FAMILY(name, rows) const spark_family name = {(rows), COUNT_OF(rows)}
/* Rows leave out what they do not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

extern const spark_family spark_operators, spark_conditionals, spark_maths, spark_strings,
    spark_matches, spark_dates, spark_arrays, spark_lambdas, spark_maps, spark_json, spark_hashes,
    spark_aggregates, spark_windows;

struct spark_call {
    spark_scope *scope;
    const spark_function *function;
    const spark_node *node; /* NULL under spark_apply */
    str at, name;
    /* A step may change these. A lambda is a value with no `sql`, until spark_lambda. */
    spark_value *args;
    size_t count;
    const char *sql;
    const data_type *type;
    const char *shown;
    str label;
    spark_value only_where; /* an aggregate's rows, besides its FILTER */
    /* For each argument as it was given: its node, or NULL, and its name. */
    const spark_node **nodes;
    str *names;
    size_t given;
    spark_value holds; /* see spark_inherit */
    str tail, tail_name;
};

/* As spark_translate, but the value is named as part of a larger name. */
MUST_CHECK silt_status spark_translate_part(spark_scope *scope, const spark_node *node,
                                            spark_value *out);
/* `results` are of one type. A last one that has no test is the ELSE. */
spark_value spark_case(spark_scope *scope, const spark_values *tests, const spark_values *results);
/* The call becomes this value. */
void spark_become(spark_call *c, spark_value value);
/* The same for the value of another function. */
MUST_CHECK silt_status spark_become_call(spark_call *c, const char *name,
                                         const spark_value *arguments, size_t count);
void spark_push_argument(spark_call *c, spark_value value);
MUST_CHECK silt_status spark_cast_argument(spark_call *c, size_t index, const data_type *to);
/* Translates the lambda at `index`, whose parameters stand for the first of `values`. It must have
 * at least `least` of them. */
MUST_CHECK silt_status spark_lambda(spark_call *c, size_t index, const spark_value *values,
                                    size_t least, size_t most);
/* The value of an argument that is an integer written out. */
MUST_CHECK bool spark_literal_integer(const spark_value *value, int64_t *out);
str spark_upper(arena *mem, str text);

/* Refuses the call: "<name> with <what> is not supported". */
MUST_CHECK silt_status spark_refuse(const spark_call *c, const char *what);
MUST_CHECK silt_status spark_refuse_types(const spark_call *c);

/* Steps that several families use. */
spark_step spark_check_order; /* the arguments can be compared */
spark_step spark_arithmetic;  /* operators.c */
spark_step spark_join_tests;  /* logic.c */
