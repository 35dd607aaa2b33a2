/* Window functions. Every aggregate is one too. */
#include "sql/spark/functions/function.h"

static silt_status reach(spark_call *c) {
    bool ignores = c->node->ignore_nulls;
    if (c->count == 3) TRY(spark_cast(c->scope, c->at, c->type, SPARK_CAST_EXPLICIT, &c->args[2]));
    if (ignores && str_is(c->name, "nth_value")) c->shown = "$0($*) ignore nulls";
    if (ignores) c->sql = "$0($* IGNORE NULLS)$O";
    return SILT_OK;
}

#define REACHES .traits = (SPARK_WINDOW | SPARK_IGNORES_NULLS)
#define RANKS .traits = (SPARK_WINDOW | SPARK_NEVER_NULL)

static const spark_function rows[] = {
    {"row_number", "", "i", "CAST($0()$O AS INTEGER)", RANKS},
    {"rank dense_rank", "", "i", "CAST($0()$O AS INTEGER)", .shown = "$U()", RANKS},
    {"percent_rank", "", "f", "$0()$O", .shown = "$U()", RANKS},
    {"cume_dist", "", "f", "$0()$O", RANKS},
    {"ntile", "K", "i", "CAST($0($1)$O AS INTEGER)", RANKS},
    {"lag lead", "*|K*", "1", "$0($*)$O", reach, "1, NULL", REACHES},
    {"nth_value", "*K", "1", "$0($*)$O", reach, REACHES},
};
SPARK_FAMILY(spark_windows, rows);
