/* Arrays. */
#include "sql/spark/functions/function.h"

#include "sql/quote.h"

static silt_status make_array(spark_call *c) {
    c->type = spark_array_of(c->scope->mem,
                             c->count ? spark_without_lengths(c->scope->mem, c->args[0].type)
                                      : spark_type(TYPE_VOID));

    return SILT_OK;
}

static silt_status subscript(spark_call *c) {
    return c->scope->is_stored ? spark_become_call(c, "get", c->args, 2) : SILT_OK;
}

static silt_status join(spark_call *c) {
    const data_type *element = c->args[0].type->element;
    if (!type_is_atomic(element)) return spark_refuse_types(c);
    return spark_cast_argument(c, 0, spark_array_of(c->scope->mem, c->type));
}

static silt_status flatten(spark_call *c) {
    return c->type->kind == TYPE_ARRAY ? SILT_OK : spark_refuse_types(c);
}

/* Nested elements are sorted by their keys. The template sorts $1. */
static silt_status sort(spark_call *c) {
    const data_type *element = c->args[0].type->element;
    TRY(spark_check_order(c));
    if (c->count > 1 && !c->args[1].literal.ptr)
        return spark_refuse(c, "an order that is not written out");
    if (c->count > 1 && str_is(c->args[1].literal, "false"))
        c->sql = "list_sort($1, 'DESC', 'NULLS LAST')";
    if (!type_is_nested(element)) return SILT_OK;
    spark_value key = spark_order_key(c->scope, spark_element(element));
    key.has_column = false;
    spark_value keyed = SPARK_FILL(c->scope, c->type,
                                   "list_transform($1, lambda #x: CASE WHEN #x IS NOT NULL THEN "
                                   "struct_pack(k := &2, v := #x) END)",
                                   c->args[0], key);
    bool is_array = c->type == c->args[0].type;
    spark_become(c, SPARK_FILL(c->scope, c->type, c->sql, keyed));
    c->sql = is_array ? "list_transform($1, lambda #x: struct_extract(#x, 'v'))"
                      : "struct_extract($1, 'v')";
    return SILT_OK;
}

/* A field is named after the column that it comes from, or else by its position. */
static silt_status zip(spark_call *c) {
    arena *mem = c->scope->mem;
    data_type *element = type_new(mem, TYPE_STRUCT);
    spark_value *fields = NEW_ARRAY(mem, spark_value, c->count);
    for (size_t i = 0; i < c->count; i++) {
        const spark_node *node = c->nodes[i];
        str name = node && node->kind == SPARK_STAR ? c->names[i] : str_format(mem, "%zu", i);
        if (node && node->kind == SPARK_COLUMN) name = node->path.items[node->path.count - 1];
        if (node && (node->kind == SPARK_FIELD || node->kind == SPARK_ALIAS)) name = node->text;
        if (fields_find(&element->fields, name)) return spark_refuse(c, "two arrays of one name");
        spark_add_field(mem, element, name, c->args[i].type->element);
        fields[i] = (spark_value){.sql = str_format(mem, "struct_extract(\"silt$x\", %zu)", i + 1)};
    }
    c->type = spark_array_of(mem, element);
    strbuf present = {.mem = mem};
    if (c->count > 9) return spark_refuse(c, "more than nine arrays");
    strbuf_text(&present, "CASE WHEN true");
    for (size_t i = 0; i < c->count; i++) strbuf_format(&present, " AND $%zu IS NOT NULL", i + 1);
    strbuf_text(&present, " THEN list_zip($*) END");
    spark_value zipped = spark_fill(&(spark_template){.scope = c->scope,
                                                      .type = c->type,
                                                      .args = c->args,
                                                      .count = c->count,
                                                      .sql = strbuf_str(&present).ptr});
    spark_become(c, SPARK_FILL(c->scope, c->type, "list_transform($1, lambda #x: &2)", zipped,
                               spark_pack(c->scope, element, fields)));
    return SILT_OK;
}

#define DAY "86400000000"
#define CHECKED(sequence)                                                                          \
    "CASE WHEN $1 = $2 AND $3 IS NOT NULL THEN [$1] WHEN $3 = 0 AND $1 <> $2 OR ($1 < $2) <> ($3 " \
    "> 0) THEN "                                                                                   \
    "^{the step of a sequence leads away from its end} ELSE " sequence " END"

/* The element #i, which is the start plus so many steps: the 31st comes back after a short month.
 */
static const char *time_at(const data_type *type, bool by_months) {
    if (type->kind != TYPE_TIMESTAMP)
        return by_months ? "$1 + @year_month(#i * $3)" : "$1 + @day_time(#i * $3)";
    if (by_months) return "@add_months($1, #i * $3)";
    return "make_timestamptz(epoch_us(@add_days($1, #i * ($3 // " DAY "))) + #i * ($3 % " DAY "))";
}

/* At least as many steps as there are. A day may be shorter than 24 hours. */
static const char *most_steps(const data_type *type, bool by_months) {
    if (by_months) return "(@months(@local($2)) - @months(@local($1))) // $3";
    if (type->kind != TYPE_TIMESTAMP) return "(epoch_us($2) - epoch_us($1)) // $3";
    return "(epoch_us($2) - epoch_us($1)) // $3 + 1";
}

static silt_status sequence_of_times(spark_call *c) {
    arena *mem = c->scope->mem;
    const data_type *count = spark_type(TYPE_LONG), *step = c->count == 3 ? c->args[2].type : NULL;
    TRY(spark_unify(c->scope, c->at, "sequence", c->args, 2));
    const data_type *type = c->args[0].type;
    if (!type_is_time(type) || (step && !type_is_interval(step)) ||
        (step && type->kind == TYPE_DATE && step->interval.last > UNIT_OF_DAYS))
        return spark_refuse_types(c);
    bool by_months = step && step->kind == TYPE_INTEGER;
    if (!step && (c->args[0].is_volatile || c->args[1].is_volatile))
        return spark_refuse(c, "a random value and no step");
    if (step) c->args[2] = SPARK_FILL(c->scope, count, spark_interval_count(step), c->args[2]);
    else
        spark_push_argument(c, SPARK_FILL(c->scope, count,
                                          "CASE WHEN $1 <= $2 THEN " DAY " ELSE -" DAY " END",
                                          c->args[0], c->args[1]));
    c->type = spark_array_of(mem, type);
    c->sql =
        str_format(
            mem,
            CHECKED(
                "list_filter(list_transform(generate_series(0, %s), lambda #i: CAST(%s AS %s)), "
                "lambda #x: CASE WHEN $1 < $2 THEN #x <= $2 ELSE #x >= $2 END)"),
            most_steps(type, by_months), time_at(type, by_months), sql_type(mem, type))
            .ptr;
    return SILT_OK;
}

static silt_status sequence(spark_call *c) {
    if (type_is_time(c->args[0].type) || type_is_time(c->args[1].type)) return sequence_of_times(c);
    TRY(spark_unify(c->scope, c->at, "sequence", c->args, c->count));
    c->type = spark_array_of(c->scope->mem, c->args[0].type);
    if (c->count == 3) c->sql = CHECKED("CAST(generate_series($1, $2, $3) AS $T)");
    return type_is_integer(c->args[0].type) ? SILT_OK : spark_refuse_types(c);
}

#define OUT_OF_BOUNDS                                                                              \
    "^{an index is out of the bounds of its array. Use get or try_element_at to get NULL "         \
    "instead.}"
#define NOT_FROM_0 "^{this function counts from 1, not from 0}"
#define BOTH(sql) "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN " sql " END"

static const spark_function rows[] = {
    {"array", "|=+", "-", "[$*]", make_array, .traits = SPARK_NEVER_NULL},
    {"[]", "aI", "e",
     "CASE WHEN $2 < 0 AND $1 IS NOT NULL OR $2 >= len($1) THEN " OUT_OF_BOUNDS
     " ELSE list_extract($1, CAST($2 AS BIGINT) + 1) END",
     subscript, .shown = "$1[$2]"},
    {"get", "ai", "e", "CASE WHEN $2 >= 0 THEN list_extract($1, CAST($2 AS BIGINT) + 1) END"},
    {"element_at", "ai", "e",
     "CASE WHEN $1 IS NULL THEN NULL WHEN $2 = 0 THEN " NOT_FROM_0
     " WHEN abs(CAST($2 AS BIGINT)) > len($1) THEN " OUT_OF_BOUNDS
     " ELSE list_extract($1, $2) END"},
    {"try_element_at", "ai", "e",
     "CASE WHEN $2 = 0 AND $1 IS NOT NULL THEN " NOT_FROM_0 " ELSE list_extract($1, $2) END"},
    {"size cardinality array_size", "a", "i", "CAST(len($1) AS INTEGER)"},
    {"array_contains", "ae", "?",
     BOTH("CASE WHEN list_contains($1, $2) THEN true WHEN NOT @has_null($1) THEN false END"),
     spark_check_order},
    {"array_position", "ae", "l", BOTH("CAST(coalesce(list_position($1, $2), 0) AS BIGINT)"),
     spark_check_order},
    {"arrays_overlap", "AA", "?",
     BOTH("CASE WHEN list_count(@intersect($1, $2)) > 0 THEN true "
          "WHEN len($1) = 0 OR len($2) = 0 OR NOT (@has_null($1) OR @has_null($2)) THEN false END"),
     spark_check_order},
    {"array_distinct", "a", "1", "@distinct($1)", spark_check_order},
    {"array_union", "AA", "1", BOTH("@distinct(list_concat($1, $2))"), spark_check_order},
    {"array_intersect", "AA", "1", "@intersect($1, $2)", spark_check_order},
    {"array_except", "AA", "1", "@except($1, $2)", spark_check_order},
    {"array_remove", "ae", "1", BOTH("list_filter($1, lambda #x: #x IS DISTINCT FROM $2)"),
     spark_check_order},
    {"array_compact", "a", "1", "list_filter($1, lambda #x: #x IS NOT NULL)"},
    {"array_append", "ae", "1", "($1 || [$2])"},
    {"array_insert", "aie", "1",
     BOTH("CASE WHEN $2 = 0 THEN " NOT_FROM_0
          " WHEN $2 > 0 THEN list_resize($1, $2 - 1) || [$3] || $1[$2:] "
          "ELSE list_reverse(list_resize(list_reverse($1), -$2 - 1) || [$3] || "
          "list_reverse($1)[-$2:]) END")},
    {"array_prepend", "ae", "1", "([$2] || $1)"},
    {"concat ||", "A+", "1", "($|)", .shown = "concat($*)"},
    {"array_repeat", "*i", "[1", "list_transform(range($2), lambda #i: $1)"},
    {"flatten", "a", "e",
     "CASE WHEN len(list_filter($1, lambda #x: #x IS NULL)) = 0 THEN flatten($1) END", flatten},
    {"reverse", "a", "1", "list_reverse($1)"},
    {"slice", "aii", "1",
     BOTH("CASE WHEN $3 IS NULL THEN NULL WHEN $2 = 0 THEN " NOT_FROM_0
          " WHEN $3 < 0 THEN ^{the length of a slice cannot be negative} "
          "WHEN $2 < -len($1) THEN $1[1:0] ELSE $1[$2:][1:$3] END")},
    {"sort_array", "a|?", "1", "list_sort($1, 'ASC', 'NULLS FIRST')", sort, "true"},
    {"array_sort", "a", "1", "list_sort($1, 'ASC', 'NULLS LAST')", sort},
    {"array_min", "a", "e", "list_min($1)", sort},
    {"array_max", "a", "e", "list_max($1)", sort},
    {"array_join", "as", "s", "@join($1, $2)", join},
    {"array_join", "ass", "s",
     "CASE WHEN $3 IS NOT NULL THEN @join(list_transform($1, lambda #x: coalesce(#x, $3)), $2) END",
     join},
    {"arrays_zip", "a+", "-", NULL, zip},
    {"sequence", "**|*", "-",
     "CAST(generate_series($1, $2, CASE WHEN $1 <= $2 THEN 1 ELSE -1 END) AS $T)", sequence},
};
SPARK_FAMILY(spark_arrays, rows);
