/* grammar.h: what the files of the expression grammar share. */
#pragma once

#include "sql/spark/expression/tree.h"

/* A node that starts at the next token. spark_finish gives it its end, and checks its height. */
spark_node *spark_begin(spark_parser *s, spark_node_kind kind, const char *text);
/* The same for one that starts with `first`, which becomes its first argument. */
spark_node *spark_begin_with(spark_parser *s, spark_node_kind kind, const char *text,
                             spark_node *first);
MUST_CHECK silt_status spark_finish(spark_parser *s, spark_node *node, spark_node **out);
/* Parses one more argument of `node`. */
MUST_CHECK silt_status spark_add(spark_parser *s, spark_node *node,
                                 silt_status (*parse)(spark_parser *, spark_node **));
/* From after the opening bracket, through the closing one. */
MUST_CHECK silt_status spark_parse_subquery(spark_parser *s, spark_node *node);
/* Whether a query comes next, which may start with one in brackets: (SELECT 1) UNION ... */
bool spark_at_subquery(const parser *p);

/* parse_primary.c */
MUST_CHECK silt_status spark_parse_primary(spark_parser *s, spark_node **out);
/* parse_call.c: from the opening bracket. `call` has its name. */
MUST_CHECK silt_status spark_parse_call(spark_parser *s, spark_node *call, spark_node **out);
/* An expression, which may also be a lambda or have an alias. */
MUST_CHECK silt_status spark_parse_argument(spark_parser *s, spark_node **out);
/* parse_literal.c. `*out` is NULL if no literal or parameter stands here. */
MUST_CHECK silt_status spark_parse_literal(spark_parser *s, spark_node **out);
spark_node *spark_string_node(spark_parser *s, str value);
