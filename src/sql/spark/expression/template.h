/* template.h: DuckDB's SQL with gaps, which translated values fill. A template gives an operand.
 *
 *   $1 to $9   an argument          $*  all of them     $+  all but the first     $|  joined by ||
 *   &1 to &9   a lambda's body      $0  the function's name                       $T  the result's
 * type #x         a lambda's variable  $V, $W  those that the user's lambda is written in terms of
 *   $D         an aggregate's DISTINCT                  $O  its FILTER and OVER
 *   ^{text}    fails with that message
 *   @name(...) a phrase of template.c, or else one of the C functions in ../kernels/
 *
 * A template may repeat an argument. One that is long or volatile is then worked out once and given
 * a name, so that text cannot double at each level. */
#pragma once

#include "sql/spark/expression/coerce.h"

/* An argument up to this long is repeated, and DuckDB still works it out only once. */
enum { REPEATED_BYTES = 200 };

typedef struct {
    spark_scope *scope;
    const char *sql;
    const data_type *type;
    spark_value *args;
    size_t count;
    str name;
    bool is_lenient; /* C functions give NULL where they would fail */
    /* Of an aggregate or window function, whose arguments cannot be given names. */
    bool is_over_rows, distinct;
    str tail;
} spark_template;

/* The result has no `name`, and may be NULL. */
spark_value spark_fill(const spark_template *template);
#define SPARK_FILL(scope_, type_, sql_, ...)                                                       \
    spark_fill(&(spark_template){.scope = (scope_),                                                \
                                 .sql = (sql_),                                                    \
                                 .type = (type_),                                                  \
                                 .args = (spark_value[]){__VA_ARGS__},                             \
                                 .count = COUNT_OF(((spark_value[]){__VA_ARGS__}))})
/* How many times the template would work out that argument, counted from 0. */
size_t spark_template_uses(const char *sql, size_t index);

/* For SQL that is built up in steps and uses `value` more than once: build it from what spark_hold
 * gives, and nothing else but literals. Then pass it to spark_release. */
spark_value spark_hold(spark_value value);
spark_value spark_release(spark_scope *scope, spark_value value, spark_value built);

spark_value spark_element(const data_type *type); /* the #x of a template */
spark_value spark_text(spark_scope *scope, str text);
spark_value spark_integer(spark_scope *scope, int64_t number);
spark_value spark_field_at(spark_scope *scope, spark_value structure, size_t index);
spark_value spark_pack(spark_scope *scope, const data_type *type, const spark_value *fields);
/* The same, but NULL where `original` is. */
spark_value spark_repack(spark_scope *scope, const data_type *type, const spark_value *fields,
                         spark_value original);
/* Notes in `whole` what `part` holds, such as an aggregate. */
void spark_inherit(spark_value *whole, const spark_value *part);
bool spark_is_constant(const spark_value *value);
/* Fails once the translation has grown out of proportion to the user's text. */
MUST_CHECK silt_status spark_check_size(const spark_scope *scope);

struct spark_variable {
    str name;
    spark_value value;
    int depth; /* how many lambdas it is in */
    const spark_variable *outer;
};
