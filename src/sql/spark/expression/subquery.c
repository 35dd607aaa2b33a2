/* Subqueries inside expressions. The scope translates the query itself. */
#include "sql/spark/expression/call.h"

/* The query's columns get names, so that each can be cast to what it is compared as. */
static silt_status translate_in(spark_scope *scope, const spark_node *node, str query,
                                const spark_values *columns, spark_value *out) {
    arena *mem = scope->mem;
    strbuf names = {.mem = mem}, sides[2] = {{.mem = mem}, {.mem = mem}};
    for (size_t i = 0; i < columns->count; i++) {
        spark_value pair[] = {{.type = NULL},
                              {.sql = str_format(mem, "\"silt$c%zu\"", i),
                               .type = columns->items[i].type,
                               .has_column = true}};
        strbuf_format(&names, "%s%s", i ? ", " : "", pair[1].sql.ptr);
        TRY(spark_translate_part(scope, node->args.items[i], &pair[0]));
        TRY(spark_unify(scope, node->span, "IN", pair, 2));
        if (!type_can_be_ordered(pair[0].type) || type_is_foreign(pair[0].type))
            return spark_fail(scope, node->span, SILT_UNSUPPORTED, NULL, "IN cannot compare %.200s",
                              type_name(mem, pair[0].type).ptr);
        for (size_t side = 0; side < 2; side++)
            strbuf_format(&sides[side], "%s%.*s", i ? ", " : "", STR_ARG(pair[side].sql));
        spark_inherit(out, &pair[0]);
        out->name = str_format(mem, "(%.*s IN (listquery()))", STR_ARG(pair[0].name));
    }
    out->sql = str_format(mem, "((%s) IN (SELECT %s FROM (%.*s) AS \"silt$q\"(%s)))",
                          strbuf_str(&sides[0]).ptr, strbuf_str(&sides[1]).ptr, STR_ARG(query),
                          strbuf_str(&names).ptr);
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
