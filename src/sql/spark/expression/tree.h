/* tree.h: Spark's expressions as trees, and the grammar that makes them. A tree says what was
 * written: its names are not resolved and it has no types. translate.h gives it those.
 *
 * Ownership: nodes live in the parser's arena, and borrow their spans from its text. */
#pragma once

#include "sql/parse/parser.h"
#include "sql/spark/expression/type_names.h"

typedef struct spark_node spark_node;
typedef VEC(spark_node *) spark_nodes;
typedef struct spark_query spark_query; /* known only to whoever parses queries */

typedef enum {
    SPARK_LITERAL,   /* `type`, and its value as `text`, which is absent for NULL */
    SPARK_COLUMN,    /* `path`: a.b.c, of which the last names may be struct fields */
    SPARK_STAR,      /* *, or `path`.*; `except` */
    SPARK_CALL,      /* the function `text`, in lower case, of `args` */
    SPARK_OPERATOR,  /* `text` in lower case: + = and not in like between isnull...; `args` */
    SPARK_CAST,      /* args[0] to `type`; `is_try` */
    SPARK_CASE,      /* `args`: the subject if `has_subject`, pairs of WHEN and THEN, any ELSE */
    SPARK_FIELD,     /* args[0].`text` */
    SPARK_SUBSCRIPT, /* args[0][args[1]] */
    SPARK_LAMBDA,    /* (`path`) -> args[0] */
    SPARK_ALIAS,     /* args[0] AS `text`, in a struct */
    SPARK_SUBQUERY,  /* (`query`) */
    SPARK_EXISTS,    /* EXISTS (`query`) */
    SPARK_IN_QUERY   /* (`args`) IN (`query`) */
} spark_node_kind;

typedef struct {
    spark_node *value;
    bool descending, nulls_first; /* with Spark's defaults filled in */
} spark_sort_key;
typedef VEC(spark_sort_key) spark_sort_keys;

typedef struct {
    enum { SPARK_PRECEDING, SPARK_CURRENT_ROW, SPARK_FOLLOWING } side;
    spark_node *offset; /* NULL for UNBOUNDED */
} spark_frame_bound;

typedef struct {
    str name; /* of a window in the WINDOW clause, which then stands for all the rest */
    spark_nodes partition;
    spark_sort_keys order;
    enum { SPARK_NO_FRAME, SPARK_ROWS, SPARK_RANGE } frame;
    spark_frame_bound start, end;
} spark_window;

struct spark_node {
    spark_node_kind kind;
    str span; /* of the user's text */
    str text;
    str_list path;
    spark_nodes args;
    const data_type *type;
    spark_query *query;
    sql_paths except;
    bool is_try, has_subject;
    bool is_position; /* an INT in digits, which as a key is an item's place in the select list */
    bool is_hex,
        is_duckdb_text; /* how a literal's `text` spells it, if not as Spark's cast reads it */
    int height;         /* of the tree from here down */
    /* Of a call. */
    bool distinct, ignore_nulls;
    spark_node *filter;
    spark_sort_keys within_group;
    spark_window *window;
};

typedef struct spark_parser spark_parser;
struct spark_parser {
    parser p;  /* from parser_start_spark. Copy the whole spark_parser to go back. */
    int depth; /* see spark_descend */
    /* Parses a query, and stops before its closing bracket. NULL where there can be none. */
    silt_status (*query)(spark_parser *s, spark_query **out);
    void *context;
    /* ?, $1, :name and $name become literals of these values. */
    const silt_param *params;
    size_t param_count, params_taken;
};

/* Counts one level of nesting, up to a limit. The caller takes it off `depth` again. */
MUST_CHECK silt_status spark_descend(spark_parser *s);
/* Whether a query starts here, not counting one in brackets. */
bool spark_at_query(const parser *p);

MUST_CHECK silt_status spark_parse_expression(spark_parser *s, spark_node **out);
/* An expression with no AND, OR, NOT, IN, LIKE or IS outside brackets. */
MUST_CHECK silt_status spark_parse_value(spark_parser *s, spark_node **out);
MUST_CHECK silt_status spark_parse_list(spark_parser *s, spark_nodes *out);          /* a, b */
MUST_CHECK silt_status spark_parse_sort_keys(spark_parser *s, spark_sort_keys *out); /* a DESC, b */
/* What follows OVER, or AS in a WINDOW clause. */
MUST_CHECK silt_status spark_parse_window(spark_parser *s, spark_window **out);
/* a.b.c, of which any part may be IDENTIFIER('a.b'). It stops before `.*`. */
MUST_CHECK silt_status spark_parse_path(spark_parser *s, str_list *out);
/* Strings in a row, which are joined, or a parameter that is text. */
MUST_CHECK silt_status spark_parse_string(spark_parser *s, str *out);

/* Whether it is this name alone, such as DEFAULT, in any letter case and brackets. */
bool spark_node_is_name(const spark_node *node, const char *name);
spark_node *spark_node_new(arena *mem, spark_node_kind kind, str span);
/* The first node at or below `node` that passes `test`, or NULL. It looks into a call's FILTER and
 * window, but not into subqueries. */
const spark_node *spark_node_find(const spark_node *node,
                                  bool (*test)(void *context, const spark_node *node),
                                  void *context);
