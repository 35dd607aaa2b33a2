/* translate.h: a tree of Spark's, typed by Spark's rules and written as DuckDB's SQL. The SQL gives
 * the value that Spark gives in ANSI mode, and fails where Spark fails. What cannot be made to is
 * refused with SILT_UNSUPPORTED. No text is copied through: names and strings are quoted afresh.
 *
 * It calls DuckDB's functions by their plain names, so it must be run as silt's own text (marks.h).
 * Equal trees over equal columns give equal text, which GROUP BY relies on. */
#pragma once

#include "sql/spark/expression/tree.h"

typedef struct {
    str sql; /* an operand: it needs no brackets. Its type in DuckDB is sql_type(type), but for VOID
              */
    /* An interval is an INTEGER or LONG with `interval` set, and DuckDB's INTERVAL in the SQL. */
    const data_type *type;
    bool never_null;
    str name; /* what Spark calls a column of it that has no alias */
    /* These hold if they hold for any part of it. */
    bool has_column, has_aggregate, has_window, has_subquery, is_volatile;
    bool reads_session; /* such as the clock or the user's name */
    str literal;        /* its text, if it is a string, number or boolean written out */
    bool is_rank;       /* CAST(x AS INTEGER) of a BIGINT that fits: see query_pass_on */
    str label; /* the translator's own: its `name` if it stands alone, where that differs */
} spark_value;
typedef VEC(spark_value) spark_values;

typedef struct spark_scope spark_scope;
typedef struct spark_variable spark_variable;

/* Where an expression stands. Any hook may be NULL, and then what needs it is refused. */
struct spark_scope {
    arena *mem;
    silt_error *err;
    str text; /* all that was parsed, in which errors give a line and column */
    void *context;
    /* Fills `sql`, `type`, `never_null` and `name` for the column that `node->path` starts with,
     * and says how many names that took. The rest are fields. SILT_NOT_FOUND if there is none. */
    silt_status (*column)(spark_scope *scope, const spark_node *node, spark_value *out,
                          size_t *names_used);
    /* Appends the columns that a star stands for, as in struct(*) and hash(t.*). */
    silt_status (*star)(spark_scope *scope, const spark_node *node, spark_values *out);
    /* The SQL of `node->query` without brackets, and the `type` of each of its columns. */
    silt_status (*query)(spark_scope *scope, const spark_node *node, str *sql,
                         spark_values *columns);
    const spark_window *(*window)(spark_scope *scope, str name); /* NULL if there is none */
    /* Is asked first about every node, and may translate it itself by setting `out->sql`. */
    silt_status (*replace)(spark_scope *scope, const spark_node *node, spark_value *out);
    /* A table's stored expression, in which a division by zero or a subscript out of bounds is
     * NULL, as it was before ANSI mode. */
    bool is_stored;
    /* The translator's own, which start as zero. */
    const spark_variable *variables; /* of the lambdas around */
    size_t written;
    bool in_condition; /* only AND, OR and NOT stand between here and where NULL counts as false */
    bool under_not;    /* and one of them is NOT */
    bool is_negated; /* the test here counts the other way round in the value that it is part of */
};

MUST_CHECK silt_status spark_translate(spark_scope *scope, const spark_node *node,
                                       spark_value *out);
/* The same for what must be a BOOLEAN. */
MUST_CHECK silt_status spark_translate_condition(spark_scope *scope, const spark_node *node,
                                                 spark_value *out);
/* Whether this very node calls an aggregate function, with no OVER. */
bool spark_is_aggregate(const spark_node *node);
/* What to sort by in its place. Spark puts a NULL inside an array or struct first, and DuckDB last.
 */
spark_value spark_order_key(spark_scope *scope, spark_value value);
bool spark_has_floats(const data_type *type); /* FLOAT or DOUBLE, at any depth */
/* What to group by in its place. Spark's groups show 0.0 for -0.0, and DuckDB's the first they
 * meet. */
spark_value spark_group_key(spark_scope *scope, spark_value value);
/* " DESC NULLS LAST" and the like. */
const char *spark_sort_direction(spark_sort_key key);

/* In what follows, `at` is the span that an error points to. It may be absent. */

typedef enum {
    SPARK_CAST_EXPLICIT, /* CAST, and any change to a type that spark_unify chose */
    SPARK_CAST_TRY,
    SPARK_CAST_STORE /* into a table's column, which takes fewer types. Fields go by position. */
} spark_cast_kind;
MUST_CHECK silt_status spark_cast(spark_scope *scope, str at, const data_type *to,
                                  spark_cast_kind kind, spark_value *value);
/* The type that UNION, VALUES and CASE give to both; NULL if there is none. */
const data_type *spark_wider_type(arena *mem, const data_type *a, const data_type *b);
/* Casts all of them to that type. `what` names the construct in an error. */
MUST_CHECK silt_status spark_unify(spark_scope *scope, str at, const char *what,
                                   spark_value *values, size_t count);
/* A function or an operator, such as "=" or "coalesce", of values that are already translated. */
MUST_CHECK silt_status spark_apply(spark_scope *scope, str at, const char *name,
                                   const spark_value *arguments, size_t count, spark_value *out);
/* `*value` becomes its field of that name. */
MUST_CHECK silt_status spark_field(spark_scope *scope, str at, str name, spark_value *value);

/* Adds the line and column of `at` to the message in `scope->err`. */
void spark_locate_error(const spark_scope *scope, str at);
/* spark_fail(scope, at, status, hint, format, ...) */
#define spark_fail(scope, at, status, ...)                                                         \
    (error_format((scope)->err, __VA_ARGS__), spark_locate_error((scope), (at)),                   \
     (silt_status)(status))
