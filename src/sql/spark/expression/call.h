/* call.h: what the translation of nodes, of calls and of windows ask of each other. */
#pragma once

#include "sql/spark/functions/function.h"

/* call.c. `node` is a call, an operator or a subscript. */
MUST_CHECK silt_status spark_translate_call(spark_scope *scope, const spark_node *node,
                                            spark_value *out);
/* over.c: sets the call's `tail`, and what its name says of it. */
MUST_CHECK silt_status spark_translate_tail(spark_call *c);
/* subquery.c */
MUST_CHECK silt_status spark_translate_subquery(spark_scope *scope, const spark_node *node,
                                                spark_value *out);
