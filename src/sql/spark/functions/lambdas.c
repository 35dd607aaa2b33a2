/* Functions that take a lambda. */
#include "sql/spark/functions/function.h"

/* A lambda's parameter, as a template of $V or $W. */
static spark_value parameter(spark_call *c, const data_type *type, const char *sql) {
    spark_value value = spark_fill(&(spark_template){.scope = c->scope, .sql = sql, .type = type});
    value.has_column = true;
    return value;
}

static silt_status of_elements(spark_call *c, size_t most) {
    spark_value values[] = {parameter(c, c->args[0].type->element, "$V"),
                            parameter(c, spark_type(TYPE_INTEGER), "CAST($W - 1 AS INTEGER)")};
    return spark_lambda(c, 1, values, 1, most);
}

static silt_status check_condition(spark_call *c) {
    type_kind kind = c->args[1].type->kind;
    return kind == TYPE_BOOLEAN || kind == TYPE_VOID
               ? SILT_OK
               : spark_refuse(c, "a lambda that is not true or false");
}

static silt_status transform(spark_call *c) {
    TRY(of_elements(c, 2));
    c->type = spark_array_of(c->scope->mem, c->args[1].type);
    return SILT_OK;
}

static silt_status test_elements(spark_call *c) {
    TRY(of_elements(c, str_is(c->name, "filter") ? 2 : 1));
    return check_condition(c);
}

static silt_status sort_by(spark_call *c) {
    const data_type *element = c->args[0].type->element;
    TRY(spark_lambda(
        c, 1, (spark_value[]){parameter(c, element, "$W"), parameter(c, element, "$V")}, 2, 2));
    return c->args[1].type->kind == TYPE_INTEGER ? SILT_OK
                                                 : spark_refuse(c, "a lambda that gives no INT");
}

static silt_status zip_with(spark_call *c) {
    spark_value values[] = {parameter(c, c->args[0].type->element, "struct_extract($V, 1)"),
                            parameter(c, c->args[1].type->element, "struct_extract($V, 2)")};
    TRY(spark_lambda(c, 2, values, 2, 2));
    c->type = spark_array_of(c->scope->mem, c->args[2].type);
    return SILT_OK;
}

/* DuckDB folds values of one type, so the total and the elements each come as a pair. */
static silt_status aggregate(spark_call *c) {
    const data_type *total = c->args[1].type, *element = c->args[0].type->element;
    spark_value values[] = {parameter(c, total, "struct_extract($V, 'total')"),
                            parameter(c, element, "struct_extract($W, 'item')")};
    TRY(spark_lambda(c, 2, values, 2, 2));
    const data_type *wider = spark_wider_type(c->scope->mem, total, c->args[2].type);
    if (!wider || !type_equal(wider, total))
        return spark_refuse(c, "a lambda whose type is not that of the start");
    TRY(spark_cast_argument(c, 2, total));
    spark_value none[] = {parameter(c, total, "CAST(NULL AS $T)"),
                          parameter(c, element, "CAST(NULL AS $T)")};
    spark_value folded = SPARK_FILL(c->scope, total,
                                    "struct_extract(list_reduce([struct_pack(total := $2, item := "
                                    "&5)] || list_transform($1, lambda #x: "
                                    "struct_pack(total := &4, item := #x)), lambda $V, $W: "
                                    "struct_pack(total := &3, item := &5)), 'total')",
                                    c->args[0], c->args[1], c->args[2], none[0], none[1]);
    if (c->count == 3) {
        c->shown = "$0($*, lambdafunction(namedlambdavariable(), namedlambdavariable()))";
        spark_become(c, folded);
        return SILT_OK;
    }
    /* For a NULL array the result is NULL, whatever the last lambda would make of that. */
    values[0] = parameter(c, total, "$V");
    TRY(spark_lambda(c, 3, values, 1, 1));
    if (c->args[0].is_volatile) return spark_refuse(c, "a random array");
    c->args[1] = folded;
    c->type = c->args[3].type;
    return SILT_OK;
}

static silt_status of_entries(spark_call *c) {
    const data_type *map = c->args[0].type;
    spark_value values[] = {parameter(c, map->key, "struct_extract($V, 'key')"),
                            parameter(c, map->element, "struct_extract($V, 'value')")};
    TRY(spark_lambda(c, 1, values, 2, 2));
    if (c->type) return check_condition(c);
    bool of_keys = str_is(c->name, "transform_keys");
    c->type = spark_map_of(c->scope->mem, of_keys ? c->args[1].type : map->key,
                           of_keys ? map->element : c->args[1].type);
    return SILT_OK;
}

static silt_status zip_maps(spark_call *c) {
    arena *mem = c->scope->mem;
    const data_type *key = spark_wider_type(mem, c->args[0].type->key, c->args[1].type->key);
    if (!key) return spark_refuse_types(c);
    spark_value values[] = {parameter(c, key, "struct_extract($V, 1)"),
                            parameter(c, c->args[0].type->element, "struct_extract($V, 2)"),
                            parameter(c, c->args[1].type->element, "struct_extract($V, 3)")};
    for (size_t i = 0; i < 2; i++)
        TRY(spark_cast_argument(c, i, spark_map_of(mem, key, c->args[i].type->element)));
    TRY(spark_lambda(c, 2, values, 3, 3));
    c->type = spark_map_of(mem, key, c->args[2].type);
    return SILT_OK;
}

#define EACH "list_transform($1, lambda $V: &2)"
#define ENTRIES(function, body)                                                                    \
    "map_from_entries(" function "(map_entries($1), lambda $V: " body "))"

static const spark_function rows[] = {
    {"transform", "aL", "-", "list_transform($1, lambda $V, $W: &2)", transform},
    {"filter", "aL", "1", "list_filter($1, lambda $V, $W: &2)", test_elements},
    {"exists", "aL", "?", "@any(" EACH ")", test_elements},
    {"forall", "aL", "?", "(NOT @any(list_transform($1, lambda $V: NOT &2)))", test_elements},
    {"aggregate reduce", "a*L|L", "-",
     "CASE WHEN $1 IS NOT NULL THEN list_transform([$2], lambda $V: &4)[1] END", aggregate},
    /* An element's place is how many the lambda puts before it. */
    {"array_sort", "aL", "1",
     "list_transform(list_sort(list_transform($1, lambda $V, #i: row(list_sum(list_transform($1, "
     "lambda $W, #j: "
     "CASE (CASE WHEN #j = #i THEN 0 ELSE sign(&2) END) WHEN -1 THEN 1 WHEN 0 THEN 0 WHEN 1 THEN 0 "
     "ELSE CAST(@fail('the lambda of "
     "array_sort gave NULL') AS INTEGER) END)), #i, $V))), lambda #x: #x[3])",
     sort_by},
    {"zip_with", "aaL", "-",
     "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN list_transform(list_zip($1, $2), lambda $V: "
     "&3) END",
     zip_with},
    {"map_zip_with", "mmL", "-",
     "map_from_entries(list_transform(list_transform(@distinct(map_keys($1) || map_keys($2)), "
     "lambda #x: "
     "row(#x, map_extract_value($1, #x), map_extract_value($2, #x))), lambda $V: "
     "row(struct_extract($V, 1), &3)))",
     zip_maps},
    {"map_filter", "mL", "1", ENTRIES("list_filter", "&2"), of_entries},
    {"transform_keys", "mL", "-", ENTRIES("list_transform", "row(&2, struct_extract($V, 'value'))"),
     of_entries},
    {"transform_values", "mL", "-", ENTRIES("list_transform", "row(struct_extract($V, 'key'), &2)"),
     of_entries},
};
SPARK_FAMILY(spark_lambdas, rows);
