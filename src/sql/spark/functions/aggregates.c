/* Aggregates. */
#include "sql/spark/functions/function.h"

#include "protocol/scalar.h"

enum { SUM_DIGITS = 10, AVERAGE_DIGITS = 4 };

static void skip_nulls(spark_call *c, size_t count) {
    strbuf sql = {.mem = c->scope->mem};
    c->only_where = (spark_value){.type = spark_type(TYPE_BOOLEAN)};
    for (size_t i = 0; i < count; i++) {
        strbuf_format(&sql, "%s%.*s IS NOT NULL", i ? " AND " : "", STR_ARG(c->args[i].sql));
        spark_inherit(&c->only_where, &c->args[i]);
    }
    c->only_where.sql = strbuf_str(&sql);
}

static silt_status count_rows(spark_call *c) {
    if (c->count > 1) {
        skip_nulls(c, c->count);
        c->sql = "count($Drow($*))$O";
    } else if (c->args[0].literal.ptr && !(c->node && c->node->distinct)) {
        c->sql = "count(*)$O"; /* which the log can answer */
    }
    return SILT_OK;
}

static silt_status sum(spark_call *c) {
    const data_type *type = c->args[0].type;
    if (type->kind == TYPE_DECIMAL)
        c->type = spark_decimal(c->scope->mem, type->precision + SUM_DIGITS, type->scale);
    else c->type = spark_type(type_is_integer(type) ? TYPE_LONG : TYPE_DOUBLE);
    if (type->precision + SUM_DIGITS > DECIMAL_MAX_PRECISION) /* DuckDB's may have 39 digits */
        c->sql = spark_from_unscaled(
            c->scope->mem, c->type,
            str_format(c->scope->mem, "@decimal_add(sum($D$1)$O, 0.0, 38, %d)", type->scale).ptr);
    return SILT_OK;
}

static silt_status average(spark_call *c) {
    arena *mem = c->scope->mem;
    const data_type *type = c->args[0].type;
    c->type = spark_decimal(mem, type->precision + AVERAGE_DIGITS, type->scale + AVERAGE_DIGITS);
    c->sql = spark_from_unscaled(
        mem, c->type,
        str_format(mem,
                   "@decimal_divide(sum($D$1)$O, CAST(count($D$1)$O AS DECIMAL(20,0)), %d, %d)",
                   c->type->precision, c->type->scale)
            .ptr);
    return SILT_OK;
}

static silt_status extreme(spark_call *c) {
    if (!type_is_nested(c->type)) return SILT_OK;
    spark_push_argument(c, spark_order_key(c->scope, c->args[0]));
    c->sql = "arg_$0($D$1, $2)$O";
    return SILT_OK;
}

static silt_status extreme_by(spark_call *c) {
    c->args[1] = spark_order_key(c->scope, c->args[1]);
    return SILT_OK;
}

static silt_status pick(spark_call *c) {
    if (c->count > 1 && !c->args[1].literal.ptr)
        return spark_refuse(c, "a second argument that is not written out");
    bool ignores =
        (c->node && c->node->ignore_nulls) || (c->count > 1 && str_is(c->args[1].literal, "true"));
    bool is_last = str_has_prefix(c->name, STR("last"));
    if (c->node && c->node->ignore_nulls && !str_is(c->name, "any_value"))
        c->shown = is_last ? "last($1)" : "first($1)";
    if (c->node && c->node->window) {
        c->sql = str_format(c->scope->mem, "%s_value($1%s)$O", is_last ? "last" : "first",
                            ignores ? " IGNORE NULLS" : "")
                     .ptr;
        return SILT_OK;
    }
    c->sql = is_last ? "last($1)$O" : "first($1)$O";
    if (ignores) skip_nulls(c, 1);
    return SILT_OK;
}

/* The ORDER BY becomes a third argument. */
static silt_status list_strings(spark_call *c) {
    if (!spark_is_constant(&c->args[1])) return spark_refuse(c, "a separator that is not constant");
    const spark_sort_keys *keys = c->node ? &c->node->within_group : &(spark_sort_keys){0};
    strbuf order = {.mem = c->scope->mem}, name = {.mem = c->scope->mem};
    spark_value sorted = {.type = c->type};
    for (size_t i = 0; i < keys->count; i++) {
        spark_value key;
        TRY(spark_translate_part(c->scope, keys->items[i].value, &key));
        if (!type_can_be_ordered(key.type) || type_is_foreign(key.type))
            return spark_refuse(c, "such an order");
        strbuf_format(&order, "%s%.*s%s", i ? ", " : " ORDER BY ",
                      STR_ARG(spark_order_key(c->scope, key).sql),
                      spark_sort_direction(keys->items[i]));
        strbuf_format(&name, "%s%.*s%s", i ? ", " : ") WITHIN GROUP (ORDER BY ", STR_ARG(key.name),
                      spark_sort_direction(keys->items[i]));
        spark_inherit(&sorted, &key);
    }
    c->names[1] =
        str_format(name.mem, "%.*s%.*s", STR_ARG(c->names[1]), STR_ARG(strbuf_str(&name)));
    if (keys->count) c->shown = "listagg($*)";
    sorted.sql = strbuf_str(&order);
    spark_push_argument(c, sorted);
    return SILT_OK;
}

static silt_status check_percentage(const spark_call *c, const spark_value *value) {
    scalar number;
    if (!value->literal.ptr || !scalar_parse(spark_type(TYPE_DOUBLE), value->literal, &number) ||
        (number.real >= 0 && number.real <= 1))
        return SILT_OK;
    return spark_fail(c->scope, c->at, SILT_INVALID, NULL, "a percentage must be from 0 to 1");
}

static silt_status percentile(spark_call *c) {
    TRY(check_percentage(c, &c->args[1]));
    const data_type *fraction = c->args[1].type;
    if (!spark_is_constant(&c->args[1]) ||
        !type_is_number(fraction->kind == TYPE_ARRAY ? fraction->element : fraction))
        return spark_refuse(c, "a percentage that is not a constant number");
    if (str_is(c->name, "percentile") && !str_is(c->args[2].literal, "1"))
        return spark_refuse(c, "a frequency");
    if (fraction->kind != TYPE_ARRAY) return spark_cast_argument(c, 1, spark_type(TYPE_DOUBLE));
    c->type = spark_array_of(c->scope->mem, c->type);
    return spark_cast_argument(c, 1, spark_array_of(c->scope->mem, spark_type(TYPE_DOUBLE)));
}

static silt_status percentile_within(spark_call *c) {
    if (!c->node || c->node->within_group.count != 1 || !spark_is_constant(&c->args[0]))
        return spark_refuse(c, "anything but a constant and WITHIN GROUP of one key");
    TRY(check_percentage(c, &c->args[0]));
    spark_sort_key key = c->node->within_group.items[0];
    spark_value value;
    TRY(spark_translate_part(c->scope, key.value, &value));
    if (!type_is_number(value.type)) return spark_refuse(c, "a key that is no number");
    c->names[0] =
        str_format(c->scope->mem, "%.*s) WITHIN GROUP (ORDER BY %.*s%s", STR_ARG(c->names[0]),
                   STR_ARG(value.name), key.descending ? " DESC" : "");
    spark_push_argument(c, value);
    if (key.descending)
        c->sql = str_is(c->name, "percentile_cont") ? "(- quantile_cont(- $2, $1)$O)"
                                                    : "(- quantile_disc(- $2, $1)$O)";
    return spark_cast_argument(c, 1, c->type);
}

static silt_status estimate_distinct(spark_call *c) {
    skip_nulls(c, 1);
    return spark_apply(c->scope, c->at, "xxhash64", c->args, 1, &c->args[0]);
}

#define AGGREGATE .traits = SPARK_AGGREGATE
#define COUNTS .traits = (SPARK_AGGREGATE | SPARK_NEVER_NULL)
#define SAME "$0($D$*)$O"
#define PRESENT(list) "coalesce(list_filter(" list "$O, lambda #x: #x IS NOT NULL), CAST([] AS $T))"

static const spark_function rows[] = {
    {"count", "*+", "l", SAME, count_rows, COUNTS},
    {"count_if", "?", "l", "count(nullif($1, false))$O", COUNTS},
    {"approx_count_distinct", "o", "l",
     "@sketch_count(coalesce(string_agg(DISTINCT CAST(@sketch_cell($1) AS VARCHAR) || ',', '')$O, "
     "''))",
     estimate_distinct, COUNTS},
    {"sum", "n", "-", "CAST(sum($D$1)$O AS $T)", sum, AGGREGATE},
    {"sum", "D", "1", "@day_time(CAST(sum($Depoch_us($1))$O AS BIGINT))", AGGREGATE},
    {"try_sum", "n", "-", "TRY_CAST(sum($D$1)$O AS $T)", sum,
     .traits = SPARK_AGGREGATE | SPARK_LENIENT},
    {"avg mean try_avg", "f", "f", "avg($D$1)$O", AGGREGATE},
    {"avg mean", "x", "-", NULL, average, AGGREGATE},
    {"avg mean", "D", "D",
     "@day_time(CAST(@decimal_divide(CAST(sum($Depoch_us($1))$O AS DECIMAL(38,0)), "
     "CAST(count($D$1)$O AS DECIMAL(20,0)), 38, 0) AS BIGINT))",
     AGGREGATE},
    {"try_avg", "x", "-", NULL, average, .traits = SPARK_AGGREGATE | SPARK_LENIENT},
    {"min max", "o", "1", SAME, extreme, AGGREGATE},
    {"min_by", "*o", "1", "arg_min_null($*)$O", extreme_by, AGGREGATE},
    {"max_by", "*o", "1", "arg_max_null($*)$O", extreme_by, AGGREGATE},
    {"first first_value last last_value any_value", "*|?", "1", NULL, pick, .shown = "$0($1)",
     .traits = SPARK_AGGREGATE | SPARK_IGNORES_NULLS},
    {"mode", "o", "1", "mode($1)$O", AGGREGATE},
    {"bool_and every", "?", "?", "bool_and($D$1)$O", AGGREGATE},
    {"bool_or any some", "?", "?", "bool_or($D$1)$O", AGGREGATE},
    {"bit_and bit_or bit_xor", "I", "1", SAME, AGGREGATE},
    {"collect_list array_agg", "*", "[1", PRESENT("list($D$1)"), .shown = "collect_list($*)",
     COUNTS},
    {"collect_set", "o", "[1", PRESENT("list(DISTINCT $1)"), COUNTS},
    {"listagg string_agg", "s|s", "s", "string_agg($D$1, coalesce($2, '')$3)$O", list_strings,
     "NULL", .traits = SPARK_AGGREGATE | SPARK_WITHIN_GROUP},
    {"listagg string_agg", "b|b", "b", "unhex(string_agg($Dhex($1), coalesce(hex($2), '')$3)$O)",
     list_strings, "NULL", .traits = SPARK_AGGREGATE | SPARK_WITHIN_GROUP},
    {"stddev std stddev_samp", "f", "f", "stddev_samp($D$1)$O", AGGREGATE},
    {"variance var_samp", "f", "f", "var_samp($D$1)$O", AGGREGATE},
    {"stddev_pop var_pop", "f", "f", SAME, AGGREGATE},
    {"covar_pop covar_samp", "ff", "f", "$0($*)$O", AGGREGATE},
    {"corr", "ff", "f", "CASE WHEN regr_count($*)$O > 1 THEN corr($*)$O END", AGGREGATE},
    {"skewness", "f", "f", "@standardized(list($D$1)$O, 3)", AGGREGATE},
    {"kurtosis", "f", "f", "(@standardized(list($D$1)$O, 4) - 3)", AGGREGATE},
    {"median", "f", "f", "quantile_cont($D$1, 0.5)$O", AGGREGATE},
    {"percentile", "f*|K", "f", "quantile_cont($D$1, $2)$O", percentile, "1", AGGREGATE},
    {"percentile_approx approx_percentile", "n*|K", "1", "quantile_disc($D$1, $2)$O", percentile,
     "10000", AGGREGATE},
    {"percentile_cont", "f", "f", "quantile_cont($2, $1)$O", percentile_within,
     .traits = SPARK_AGGREGATE | SPARK_WITHIN_GROUP},
    {"percentile_disc", "f", "f", "quantile_disc($2, $1)$O", percentile_within,
     .traits = SPARK_AGGREGATE | SPARK_WITHIN_GROUP},
};
SPARK_FAMILY(spark_aggregates, rows);
