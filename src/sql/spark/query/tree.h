/* tree.h: Spark's queries as trees, and the grammar that makes them.
 *
 * Ownership: as for the expressions in them, see expression/tree.h. */
#pragma once

#include "sql/spark/expression/tree.h"

typedef struct {
    str name;
    str_list columns;
} spark_alias;

typedef struct {
    spark_node *value;
    str_list names; /* only a generator has more than one */
} spark_item;
typedef VEC(spark_item) spark_items;

typedef struct spark_source spark_source;

typedef enum {
    SPARK_JOIN_INNER,
    SPARK_JOIN_LEFT,
    SPARK_JOIN_RIGHT,
    SPARK_JOIN_FULL,
    SPARK_JOIN_SEMI,
    SPARK_JOIN_ANTI
} spark_join_kind;

/* What is done to all that stands before it in FROM. */
typedef struct {
    enum { SPARK_JOIN, SPARK_LATERAL_VIEW, SPARK_PIVOT, SPARK_UNPIVOT } kind;
    str span;
    spark_alias alias;
    /* A join, which is a cross join if it has no condition. */
    spark_join_kind join;
    bool is_natural;
    spark_source *right;
    spark_node *on;
    str_list using_columns;
    /* LATERAL VIEW. */
    spark_node *generator;
    bool keeps_empty; /* its OUTER, and UNPIVOT's INCLUDE NULLS */
    /* PIVOT (aggregates FOR key IN (cases)), UNPIVOT (value_names FOR key_name IN (cases)). */
    spark_items aggregates, cases;
    spark_node *key;
    str_list value_names;
    str key_name;
} spark_step;

struct spark_source {
    enum {
        SPARK_FROM_TABLE,  /* `path`, `as_of` and `moment` */
        SPARK_FROM_REPORT, /* (DESCRIBE `report` `path`) */
        SPARK_FROM_QUERY,  /* `query` */
        SPARK_FROM_VALUES, /* `rows` */
        SPARK_FROM_CALL,   /* `call` */
        SPARK_FROM_STEPS   /* `first`, then `steps` */
    } kind;
    str span;
    spark_alias alias;
    bool is_lateral;
    bool is_piped; /* a query before |>, whose columns keep their qualifiers */
    spark_node *sample_rows, *sample_percent;
    str_list path;
    sql_as_of_kind as_of;
    spark_node *moment;
    str report;
    spark_query *query;
    VEC(spark_nodes) rows;
    spark_node *call;
    spark_source *first;
    VEC(spark_step) steps;
};

typedef struct {
    enum { SPARK_GROUP_PLAIN, SPARK_GROUP_ROLLUP, SPARK_GROUP_CUBE, SPARK_GROUP_SETS } kind;
    VEC(spark_nodes) sets; /* a plain key is one set of one */
} spark_group;

typedef struct {
    str name;
    spark_window *window;
} spark_named_window;

typedef struct {
    bool distinct;
    spark_items items;
    spark_source *from; /* may be NULL */
    spark_node *where, *having, *qualify;
    spark_item replacement;  /* of |> SET, named for the column whose place it takes */
    spark_nodes listed_keys; /* of GROUP BY a, b GROUPING SETS (...) */
    VEC(spark_group) groups;
} spark_select;

typedef struct {
    str span;
    spark_alias name;
    spark_query *query;
    bool may_recur;
    int64_t most_levels;
} spark_cte;
typedef VEC(spark_cte) spark_ctes;

typedef struct {
    const char *operation; /* "UNION ALL" and the like; NULL for the first */
    spark_query *query;
} spark_operand;

/* A SELECT, or operands that are combined from left to right. A lone one is a query in brackets. */
struct spark_query {
    str span;
    spark_ctes ctes;
    spark_select *select;
    VEC(spark_operand) operands;
    VEC(spark_named_window) windows;
    spark_sort_keys order;
    spark_nodes distribute;
    spark_node *limit, *offset;
};

MUST_CHECK silt_status spark_parse_query(spark_parser *s, spark_query **out);
/* Takes a WITH clause, if one stands here. */
MUST_CHECK silt_status spark_parse_ctes(spark_parser *s, spark_ctes *out);
/* The SELECT that comes after its FROM clause, which may be all there is. */
MUST_CHECK silt_status spark_parse_query_from(spark_parser *s, spark_source *from,
                                              spark_query **out);
MUST_CHECK silt_status spark_parse_items(spark_parser *s, spark_items *out);
/* For parse_pipe.c: ORDER BY and what may follow it, and a set operation's words and right side.
 * The operation is NULL if there is none. */
MUST_CHECK silt_status spark_parse_organization(spark_parser *s, spark_query *query);
MUST_CHECK silt_status spark_parse_operand(spark_parser *s, spark_operand *out);
/* Takes all the |> steps that follow a query. */
MUST_CHECK silt_status spark_parse_pipe(spark_parser *s, spark_query **query);
/* SELECT * FROM `from`. */
spark_query *spark_query_of(arena *mem, spark_source *from);
/* It has no WITH, ORDER BY, LIMIT or OFFSET. */
bool spark_query_is_plain(const spark_query *query);
/* The members of (a, b), or else the expression alone. */
spark_nodes spark_row_members(arena *mem, spark_node *node);

/* What follows the word FROM. */
MUST_CHECK silt_status spark_parse_from(spark_parser *s, spark_source **out);
/* Takes the joins and other steps that stand here. */
MUST_CHECK silt_status spark_parse_steps(spark_parser *s, spark_source *first, spark_source **out);
/* One table, subquery, VALUES list or call, with its alias. */
MUST_CHECK silt_status spark_parse_source(spark_parser *s, spark_source **out);
MUST_CHECK silt_status spark_parse_alias(spark_parser *s, spark_alias *out);
/* Whether a name stands here that is an alias, and does not begin the next clause. */
bool spark_at_alias(const parser *p);

void spark_describe_refusal(const parser *p, const char *what, const char *hint);
/* For what Spark has and silt lacks, at the current token. */
#define spark_refuse(p, what, hint) (spark_describe_refusal((p), (what), (hint)), SILT_UNSUPPORTED)
