/* The pipe operator |>. Each step is a query over all that comes before it. */
#include "sql/spark/query/tree.h"

static spark_source *source_of(arena *mem, spark_query *query) {
    spark_source *source = NEW(mem, spark_source);
    *source = (spark_source){
        .kind = SPARK_FROM_QUERY, .span = query->span, .query = query, .is_piped = true};
    return source;
}

/* Each assignment sees those before it. */
static silt_status parse_set(spark_parser *s, spark_query **query) {
    parser *p = &s->p;
    for (;; *query = spark_query_of(p->mem, source_of(p->mem, *query))) {
        spark_item *item = &(*query)->select->replacement;
        str name = STR_NULL;
        TRY(parser_name(p, &name));
        VEC_PUSH(p->mem, &item->names, name);
        TRY(parser_expect(p, "="));
        TRY(spark_parse_expression(s, &item->value));
        if (!parser_accept(p, ",")) return SILT_OK;
    }
}

/* The keys are the first columns. */
static silt_status parse_aggregate(spark_parser *s, spark_select *select) {
    parser *p = &s->p;
    spark_items aggregates = {0};
    select->items.count = 0;
    if (!parser_at(p, "GROUP BY")) TRY(spark_parse_items(s, &aggregates));
    if (parser_accept(p, "GROUP BY")) TRY(spark_parse_items(s, &select->items));
    for (size_t i = 0; i < select->items.count; i++) {
        spark_group group = {0};
        spark_nodes key = {0};
        if (select->items.items[i].value->kind == SPARK_LITERAL)
            return spark_refuse(p, "a position in AGGREGATE's GROUP BY", "Name the column.");
        VEC_PUSH(p->mem, &key, select->items.items[i].value);
        VEC_PUSH(p->mem, &group.sets, key);
        VEC_PUSH(p->mem, &select->groups, group);
    }
    for (size_t i = 0; i < aggregates.count; i++)
        VEC_PUSH(p->mem, &select->items, aggregates.items[i]);
    return SILT_OK;
}

static silt_status parse_step(spark_parser *s, spark_query **query) {
    parser *p = &s->p;
    const char *start = p->token.text.ptr;
    spark_source *from = source_of(p->mem, *query);
    if (sql_token_is(p->token, "SELECT")) return spark_parse_query_from(s, from, query);
    spark_operand before = {.query = *query}, other;
    TRY(spark_parse_operand(s, &other));
    *query = spark_query_of(p->mem, from);
    spark_select *select = (*query)->select;
    if (other.operation) {
        (*query)->select = NULL;
        VEC_PUSH(p->mem, &(*query)->operands, before);
        VEC_PUSH(p->mem, &(*query)->operands, other);
        return SILT_OK;
    }
    if (parser_accept(p, "WHERE")) return spark_parse_expression(s, &select->where);
    if (parser_accept(p, "EXTEND")) return spark_parse_items(s, &select->items);
    if (parser_accept(p, "DROP")) return parser_paths(p, &select->items.items[0].value->except);
    if (parser_accept(p, "SET")) return parse_set(s, query);
    if (parser_accept(p, "AGGREGATE")) return parse_aggregate(s, select);
    if (parser_accept(p, "AS")) return parser_name(p, &from->alias.name);
    TRY(spark_parse_steps(s, from, &select->from));
    TRY(spark_parse_organization(s, *query));
    return p->token.text.ptr == start ? spark_refuse(p, "this step after |>", NULL) : SILT_OK;
}

silt_status spark_parse_pipe(spark_parser *s, spark_query **query) {
    while (parser_accept(&s->p, "| >")) TRY(parse_step(s, query));
    return SILT_OK;
}
