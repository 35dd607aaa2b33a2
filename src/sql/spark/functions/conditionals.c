/* Conditions and conversions. */
#include "sql/spark/functions/function.h"

static silt_status null_if(spark_call *c) {
    spark_value first = c->args[0], both[] = {first, c->args[1]};
    TRY(spark_unify(c->scope, c->at, "nullif", both, 2));
    TRY(spark_check_order(c));
    c->args[1] = both[1];
    if (type_equal(first.type, both[0].type)) return SILT_OK;
    if (first.is_volatile) return spark_refuse(c, "a random value and another type");
    spark_push_argument(c, both[0]);
    c->sql = "CASE WHEN $3 = $2 THEN NULL ELSE $1 END";
    return SILT_OK;
}

static silt_status extreme(spark_call *c) {
    size_t strings = 0, others = 0;
    for (size_t i = 0; i < c->count; i++) {
        strings += c->args[i].type->kind == TYPE_STRING;
        others += c->args[i].type->kind != TYPE_STRING && c->args[i].type->kind != TYPE_VOID;
    }
    if (strings && others && !c->scope->is_stored) return spark_refuse_types(c);
    TRY(spark_unify(c->scope, c->at, c->name.ptr, c->args, c->count));
    c->type = c->args[0].type;
    return type_is_atomic(c->type) ? SILT_OK : spark_refuse_types(c);
}

static silt_status nan_value(spark_call *c) {
    bool are_floats = c->args[0].type->kind == TYPE_FLOAT && c->args[1].type->kind == TYPE_FLOAT;
    c->type = spark_type(are_floats ? TYPE_FLOAT : TYPE_DOUBLE);
    TRY(spark_cast_argument(c, 0, c->type));
    return spark_cast_argument(c, 1, c->type);
}

static silt_status zero_if_null(spark_call *c) {
    return spark_become_call(c, str_is(c->name, "zeroifnull") ? "coalesce" : "nullif",
                             (spark_value[]){c->args[0], spark_integer(c->scope, 0)}, 2);
}

/* A value, pairs of what it may be and what to give then, and perhaps what to give otherwise. */
static silt_status decode(spark_call *c) {
    spark_values results = {0};
    if (c->args[0].is_volatile) return spark_refuse(c, "a random value");
    for (size_t i = 2; i <= c->count; i += 2)
        VEC_PUSH(c->scope->mem, &results, c->args[i < c->count ? i : i - 1]);
    /* Spark's own default is a NULL of type STRING. */
    if (c->count % 2)
        VEC_PUSH(c->scope->mem, &results,
                 spark_fill(&(spark_template){.scope = c->scope,
                                              .sql = "CAST(NULL AS $T)",
                                              .type = spark_type(TYPE_STRING)}));
    TRY(spark_unify(c->scope, c->at, "decode", results.items, results.count));
    spark_values tests = {0};
    for (size_t i = 1; i + 1 < c->count; i += 2) {
        spark_value test;
        TRY(spark_apply(c->scope, c->at, "<=>", (spark_value[]){c->args[0], c->args[i]}, 2, &test));
        VEC_PUSH(c->scope->mem, &tests, test);
    }
    spark_become(c, spark_case(c->scope, &tests, &results));
    return SILT_OK;
}

static silt_status cast_by_name(spark_call *c) {
    data_type *type = NULL;
    TRY(sql_parse_type(c->scope->mem, c->name, SQL_SPARK, &type, c->scope->err));
    TRY(spark_cast_argument(c, 0, c->type = type));
    return SILT_OK;
}

/* An aggregate in it still makes its query one of groups. */
static silt_status type_of(spark_call *c) {
    strbuf name = {.mem = c->scope->mem};
    str quoted = type_name(name.mem, spark_without_lengths(name.mem, c->args[0].type));
    for (size_t i = 0; i < quoted.len; i++) /* here Spark quotes no field's name */
    {
        i += quoted.ptr[i] == '`';
        strbuf_char(&name, quoted.ptr[i]);
    }
    spark_push_argument(c, spark_text(c->scope, strbuf_str(&name)));
    if (c->args[0].has_aggregate) c->sql = "CASE WHEN $1 IS NULL THEN $2 ELSE $2 END";
    return SILT_OK;
}

static silt_status raise_error(spark_call *c) {
    if (str_is(c->name, "assert_true") && (!c->node || c->node->args.count == 1))
        c->names[1] = str_format(c->scope->mem, "'%.*s' is not true!", STR_ARG(c->names[0]));
    c->type = spark_type(TYPE_VOID);
    return SILT_OK;
}

#define FAIL(message) "@fail(coalesce(" message ", 'null'))"

static const spark_function rows[] = {
    {"coalesce", "=+", "1", "coalesce($*)"},
    {"nvl ifnull", "==", "1", "coalesce($*)"},
    {"nvl2", "*==", "2", "CASE WHEN $1 IS NOT NULL THEN $2 ELSE $3 END"},
    {"nullif", "**", "1", "CASE WHEN $1 = $2 THEN NULL ELSE $1 END", null_if},
    {"zeroifnull nullifzero", "*", "-", NULL, zero_if_null},
    {"if", "?==", "2", "CASE WHEN $1 THEN $2 ELSE $3 END", .shown = "(IF($*))"},
    {"decode", "***+", "-", NULL, decode},
    {"greatest least", "**+", "-", "$0($*)", extreme},
    {"isnan", "f", "?", "coalesce(isnan($1), false)", .traits = SPARK_NEVER_NULL},
    {"nanvl", "nn", "-", "CASE WHEN isnan($1) THEN $2 ELSE $1 END", nan_value},
    {"boolean tinyint smallint int bigint float double decimal string binary date timestamp", "*",
     "-", "$1", cast_by_name, .shown = "$1"},
    {"typeof", "*", "s", "$2", type_of, .traits = SPARK_NEVER_NULL},
    {"raise_error", "s", "-", FAIL("$1"), raise_error,
     .shown = "$0(USER_RAISED_EXCEPTION, map(errorMessage, $1))"},
    {"assert_true", "?|s", "-", "CASE WHEN $1 THEN NULL ELSE " FAIL("$2") " END", raise_error,
     "'a condition of assert_true is not true'"},
    {"current_user session_user user", "", "s", "@user()", .traits = SPARK_OF_SESSION},
};
SPARK_FAMILY(spark_conditionals, rows);
