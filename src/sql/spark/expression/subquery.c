/* Subqueries inside expressions. The scope translates the query itself. */
#include "sql/spark/expression/call.h"

/* `from` gives the query's columns as c0, c1 and so on. */
static silt_status compare_columns(spark_scope *scope, const spark_node *node,
                                   const spark_values *columns, spark_value (*pairs)[2]) {
    for (size_t i = 0; i < columns->count; i++) {
        TRY(spark_translate_part(scope, node->args.items[i], &pairs[i][0]));
        pairs[i][1] = (spark_value){.sql = str_format(scope->mem, "\"silt$c%zu\"", i),
                                    .type = columns->items[i].type,
                                    .has_column = true};
        TRY(spark_unify(scope, node->span, "IN", pairs[i], 2));
        if (!type_can_be_ordered(pairs[i][0].type) || type_is_foreign(pairs[i][0].type))
            return spark_fail(scope, node->span, SILT_UNSUPPORTED, NULL, "IN cannot compare %.200s",
                              type_name(scope->mem, pairs[i][0].type).ptr);
    }
    return SILT_OK;
}

/* DuckDB's IN of several columns is NULL as soon as one is, even if another rules the row out. The
 * two searches for NULL are kept apart, so that each has few rows to go through. */
static str match_rows(arena *mem, const char *from, spark_value (*pairs)[2], size_t count) {
    strbuf equal = {.mem = mem}, nulls[2] = {{.mem = mem}, {.mem = mem}};
    for (size_t i = 0; i < count; i++) {
        strbuf_format(&equal, "%s%.*s = %.*s", i ? " AND " : "", STR_ARG(pairs[i][0].sql),
                      STR_ARG(pairs[i][1].sql));
        for (size_t side = 0; side < 2; side++)
            strbuf_format(&nulls[side], "%s%.*s IS NULL", i ? " OR " : "",
                          STR_ARG(pairs[i][side].sql));
    }
    strbuf sql = {.mem = mem};
    strbuf_format(&sql, "CASE WHEN EXISTS (SELECT 1 %s WHERE %s) THEN true", from,
                  strbuf_str(&equal).ptr);
    for (size_t side = 0; side < 2; side++)
        strbuf_format(&sql, " WHEN EXISTS (SELECT 1 %s WHERE (%s) AND (%s) IS NULL) THEN NULL",
                      from, strbuf_str(&nulls[side]).ptr, strbuf_str(&equal).ptr);
    strbuf_text(&sql, " ELSE false END");
    return strbuf_str(&sql);
}

static silt_status translate_in(spark_scope *scope, const spark_node *node, str query,
                                const spark_values *columns, spark_value *out) {
    arena *mem = scope->mem;
    size_t count = columns->count;
    spark_value(*pairs)[2] = arena_array(mem, count, sizeof *pairs);
    TRY(compare_columns(scope, node, columns, pairs));
    strbuf names = {.mem = mem};
    for (size_t i = 0; i < count; i++) {
        strbuf_format(&names, "%s\"silt$c%zu\"", i ? ", " : "", i);
        spark_inherit(out, &pairs[i][0]);
    }
    const char *from =
        str_format(mem, "FROM (%.*s) AS \"silt$q\"(%s)", STR_ARG(query), strbuf_str(&names).ptr)
            .ptr;
    out->name = str_format(mem, "(%.*s IN (listquery()))", STR_ARG(pairs[0][0].name));
    if (count > 1 && (out->is_volatile || out->has_aggregate || out->has_window))
        return spark_fail(scope, node->span, SILT_UNSUPPORTED,
                          "Give them names in a subquery first.",
                          "IN of several values is not supported for aggregates or random values");
    if (count > 1) out->sql = match_rows(mem, from, pairs, count);
    else
        out->sql = str_format(mem, "(%.*s IN (SELECT %.*s %s))", STR_ARG(pairs[0][0].sql),
                              STR_ARG(pairs[0][1].sql), from);
    return SILT_OK;
}

silt_status spark_translate_subquery(spark_scope *scope, const spark_node *node, spark_value *out) {
    if (!scope->query || scope->variables)
        return spark_fail(scope, node->span, SILT_UNSUPPORTED, NULL,
                          "a subquery cannot stand here");
    str query = STR_NULL;
    spark_values columns = {0};
    TRY(scope->query(scope, node, &query, &columns));
    size_t wanted = node->kind == SPARK_IN_QUERY ? node->args.count : 1;
    if (node->kind != SPARK_EXISTS && columns.count != wanted)
        return spark_fail(scope, node->span, SILT_INVALID, NULL,
                          "this subquery must have %zu column%s, not %zu", wanted,
                          wanted == 1 ? "" : "s", columns.count);
    bool is_value = node->kind == SPARK_SUBQUERY;
    *out = (spark_value){.type = is_value ? columns.items[0].type : spark_type(TYPE_BOOLEAN),
                         .name = is_value ? STR("scalarsubquery()") : STR("exists()"),
                         .has_subquery = true};
    if (node->kind == SPARK_IN_QUERY) TRY(translate_in(scope, node, query, &columns, out));
    else out->sql = str_format(scope->mem, is_value ? "(%.*s)" : "(EXISTS (%.*s))", STR_ARG(query));
    scope->written += out->sql.len;
    return SILT_OK;
}
