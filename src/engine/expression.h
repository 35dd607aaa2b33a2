/* expression.h: what DuckDB's binder makes of a user's expression over the columns of a row.
 *
 * Only *plain* expressions are bound: those with no subquery, be it inside a macro. Binding one
 * reads nothing and changes nothing. Any other, and one with a mistake, is simply not understood
 * here, and is left to the query that runs it.
 *
 * `scope` is SQL of our own that can follow FROM, and gives the names their types. Its tables are
 * subqueries: DuckDB numbers the columns of any other in the order of their use.
 * Ownership: results live in `mem`. */
#pragma once

#include "base/str.h"

typedef struct engine engine;

typedef struct {
    bool is_plain;
    bool is_volatile; /* it may give another value each time, or has effects */
    str sql_type;     /* as DuckDB prints it; absent unless plain */
} expression_facts;

/* Fills one of `out` for each of `texts`. */
MUST_CHECK silt_status expression_survey(engine *e, str scope, const str *texts, size_t count,
                                         arena *mem, expression_facts *out, silt_error *err);

/* Two columns that must be equal, with no collation, once both are cast to `compared_as`. */
typedef struct {
    size_t first, second; /* positions in the scope's two tables */
    str compared_as;
    bool null_matches; /* IS NOT DISTINCT FROM */
} join_key;
typedef VEC(join_key) join_keys;

/* Appends the keys that every pair of rows which meets `condition` has. `scope` has two tables. */
MUST_CHECK silt_status expression_find_keys(engine *e, str scope, str condition, arena *mem,
                                            join_keys *out, silt_error *err);

/* A condition that keeps its meaning, whatever becomes of the variables, macros and settings that
 * it was bound with. `mem` must be freed before the engine closes. */
typedef struct frozen_condition frozen_condition;

/* `scope` has one table. `*out` is NULL unless the condition is plain and depends on nothing but
 * the row; `columns` gets the names of those that it reads. */
MUST_CHECK silt_status expression_freeze(engine *e, str scope, str condition, arena *mem,
                                         frozen_condition **out, str_list *columns,
                                         silt_error *err);
/* Runs `query`, which gives those columns and then two BIGINTs that are never NULL, and passes on
 * the two of each row that meets the condition. */
typedef void frozen_match(void *context, int64_t first, int64_t second);
MUST_CHECK silt_status frozen_each_match(engine *e, const frozen_condition *condition, str query,
                                         frozen_match *visit, void *context, silt_error *err);
