/* The grammar of queries, but for their FROM clause. */
#include "sql/spark/query/tree.h"

enum { SPARKS_MOST_LEVELS = 100 };

void spark_describe_refusal(const parser *p, const char *what, const char *hint) {
    error_format(p->err, hint, "%s is not supported in the Spark dialect (%s)", what,
                 parser_position(p->mem, p->text, p->token.text.ptr));
}

/* Spark reserves next to nothing, so what follows a keyword tells whether it is one. */
bool spark_at_alias(const parser *p) {
    if (!sql_token_is_name(p->token)) return false;
    sql_token next = parser_peek(p);
    if (sql_token_in(p->token, "GROUP ORDER SORT CLUSTER DISTRIBUTE"))
        return !sql_token_is(next, "BY");
    if (!sql_token_in(p->token,
                      "FROM SELECT WHERE HAVING QUALIFY WINDOW LIMIT OFFSET UNION EXCEPT "
                      "MINUS INTERSECT LATERAL JOIN INNER CROSS LEFT RIGHT FULL SEMI ANTI "
                      "NATURAL ON USING PIVOT UNPIVOT TABLESAMPLE INSERT SET WHEN FOR"))
        return true;
    return !sql_token_is(p->token, "FROM") && sql_token_in(next, ", FROM");
}

bool spark_query_is_plain(const spark_query *query) {
    return !query->ctes.count && !query->order.count && !query->limit && !query->offset;
}

spark_nodes spark_row_members(arena *mem, spark_node *node) {
    spark_nodes members = {0};
    if (node->kind != SPARK_OPERATOR || !str_is(node->text, "()")) VEC_PUSH(mem, &members, node);
    else
        for (size_t i = 0; i < node->args.count; i++) {
            spark_node *member = node->args.items[i];
            VEC_PUSH(mem, &members, member->kind == SPARK_ALIAS ? member->args.items[0] : member);
        }
    return members;
}

silt_status spark_parse_items(spark_parser *s, spark_items *out) {
    parser *p = &s->p;
    do {
        spark_item item = {0};
        TRY(spark_parse_expression(s, &item.value));
        bool has_as = parser_accept(p, "AS");
        if (has_as && sql_token_is(p->token, "(")) {
            TRY(parser_names(p, &item.names));
        } else if (has_as || spark_at_alias(p)) {
            str name = STR_NULL;
            TRY(parser_name(p, &name));
            VEC_PUSH(p->mem, &item.names, name);
        }
        VEC_PUSH(p->mem, out, item);
    } while (parser_accept(p, ","));
    return SILT_OK;
}

/* --- GROUP BY --- */

static silt_status parse_sets(spark_parser *s, spark_group *group) {
    parser *p = &s->p;
    TRY(parser_expect(p, "("));
    do {
        spark_node *set = NULL;
        if (parser_at(p, "ROLLUP (") || parser_at(p, "CUBE (") || parser_at(p, "GROUPING SETS"))
            return spark_refuse(p, "a grouping inside another", "List the sets.");
        if (!parser_accept(p, "( )")) TRY(spark_parse_expression(s, &set));
        VEC_PUSH(p->mem, &group->sets, set ? spark_row_members(p->mem, set) : (spark_nodes){0});
    } while (parser_accept(p, ","));
    return parser_expect(p, ")");
}

static silt_status parse_group(spark_parser *s, spark_group *out) {
    parser *p = &s->p;
    if (parser_at(p, "ROLLUP (") || parser_at(p, "CUBE (")) {
        out->kind = sql_token_is(p->token, "CUBE") ? SPARK_GROUP_CUBE : SPARK_GROUP_ROLLUP;
        parser_advance(p);
        return parse_sets(s, out);
    }
    if (parser_accept(p, "GROUPING SETS")) {
        out->kind = SPARK_GROUP_SETS;
        return parse_sets(s, out);
    }
    spark_node *key;
    spark_nodes set = {0};
    TRY(spark_parse_expression(s, &key));
    VEC_PUSH(p->mem, &set, key);
    VEC_PUSH(p->mem, &out->sets, set);
    return SILT_OK;
}

static silt_status parse_group_by(spark_parser *s, spark_select *select) {
    parser *p = &s->p;
    bool is_plain = true;
    do {
        spark_group group = {0};
        TRY(parse_group(s, &group));
        is_plain &= group.kind == SPARK_GROUP_PLAIN;
        VEC_PUSH(p->mem, &select->groups, group);
    } while (parser_accept(p, ","));
    if (!is_plain) return SILT_OK;

    spark_group all = {0};
    if (parser_accept(p, "WITH ROLLUP")) all.kind = SPARK_GROUP_ROLLUP;
    else if (parser_accept(p, "WITH CUBE")) all.kind = SPARK_GROUP_CUBE;
    else if (parser_at(p, "GROUPING SETS")) TRY(parse_group(s, &all));
    else return SILT_OK;
    for (size_t i = 0; i < select->groups.count; i++) {
        spark_nodes key = select->groups.items[i].sets.items[0];
        if (all.kind == SPARK_GROUP_SETS) VEC_PUSH(p->mem, &select->listed_keys, key.items[0]);
        else VEC_PUSH(p->mem, &all.sets, key);
    }
    select->groups.items[0] = all;
    select->groups.count = 1;
    return SILT_OK;
}

/* --- SELECT --- */

static silt_status parse_clause(spark_parser *s, const char *word, spark_node **out) {
    return parser_accept(&s->p, word) ? spark_parse_expression(s, out) : SILT_OK;
}

static silt_status parse_windows(spark_parser *s, spark_query *query) {
    parser *p = &s->p;
    if (!parser_accept(p, "WINDOW")) return SILT_OK;
    do {
        spark_named_window named = {0};
        TRY(parser_name(p, &named.name));
        TRY(parser_expect(p, "AS"));
        TRY(spark_parse_window(s, &named.window));
        VEC_PUSH(p->mem, &query->windows, named);
    } while (parser_accept(p, ","));
    return SILT_OK;
}

/* From after the word SELECT. */
static silt_status parse_select(spark_parser *s, spark_source *from, spark_query **out) {
    parser *p = &s->p;
    spark_query *query = *out = NEW(p->mem, spark_query);
    spark_select *select = query->select = NEW(p->mem, spark_select);
    const char *start = p->previous.text.ptr;
    select->from = from;
    select->distinct = parser_accept(p, "DISTINCT");
    if (!select->distinct && !sql_token_in(parser_peek(p), ", FROM")) parser_accept(p, "ALL");
    TRY(spark_parse_items(s, &select->items));
    if (!from && parser_accept(p, "FROM")) TRY(spark_parse_from(s, &select->from));
    else if (!from && parser_at(p, "LATERAL VIEW")) TRY(spark_parse_from(s, &select->from));
    TRY(parse_clause(s, "WHERE", &select->where));
    if (parser_accept(p, "GROUP BY")) TRY(parse_group_by(s, select));
    TRY(parse_clause(s, "HAVING", &select->having));
    TRY(parse_windows(s, query));
    TRY(parse_clause(s, "QUALIFY", &select->qualify));
    query->span = parser_since(p, start);
    return SILT_OK;
}

spark_query *spark_query_of(arena *mem, spark_source *from) {
    spark_query *query = NEW(mem, spark_query);
    query->span = from->span;
    query->select = NEW(mem, spark_select);
    query->select->from = from;
    VEC_PUSH(mem, &query->select->items,
             (spark_item){.value = spark_node_new(mem, SPARK_STAR, from->span)});
    return query;
}

static silt_status parse_after_from(spark_parser *s, spark_source *from, spark_query **out) {
    if (parser_accept(&s->p, "SELECT")) return parse_select(s, from, out);
    *out = spark_query_of(s->p.mem, from);
    return SILT_OK;
}

/* --- Whole queries --- */

static spark_query *around(arena *mem, spark_query *inner) {
    spark_query *query = NEW(mem, spark_query);
    query->span = inner->span;
    VEC_PUSH(mem, &query->operands, (spark_operand){.query = inner});
    return query;
}

static silt_status parse_primary(spark_parser *s, spark_query **out) {
    parser *p = &s->p;
    spark_source *from;
    if (parser_accept(p, "SELECT")) return parse_select(s, NULL, out);
    if (parser_accept(p, "FROM")) {
        TRY(spark_parse_from(s, &from));
        return parse_after_from(s, from, out);
    }
    if (parser_accept(p, "(")) {
        TRY(spark_parse_query(s, out));
        if (!spark_query_is_plain(*out) || (*out)->operands.count > 1) *out = around(p->mem, *out);
        return parser_expect(p, ")");
    }
    if (!parser_accept(p, "TABLE") && !sql_token_is(p->token, "VALUES"))
        return parser_fail(p, "a query");
    TRY(spark_parse_source(s, &from));
    *out = spark_query_of(p->mem, from);
    return SILT_OK;
}

static const char *accept_operation(parser *p, bool intersects) {
    if (!parser_accept_any(p, intersects ? "INTERSECT" : "UNION EXCEPT MINUS")) return NULL;
    bool is_union = sql_token_is(p->previous, "UNION"), all = parser_accept(p, "ALL");
    if (!all) parser_accept(p, "DISTINCT");
    if (intersects) return all ? "INTERSECT ALL" : "INTERSECT";
    if (is_union) return all ? "UNION ALL" : "UNION";
    return all ? "EXCEPT ALL" : "EXCEPT";
}

/* INTERSECT binds more tightly than the others. */
static silt_status parse_operands(spark_parser *s, bool intersects, spark_query **out) {
    TRY(intersects ? parse_primary(s, out) : parse_operands(s, true, out));
    spark_query *all = NULL;
    for (spark_operand next = {0}; (next.operation = accept_operation(&s->p, intersects));) {
        if (!all) *out = all = around(s->p.mem, *out);
        TRY(intersects ? parse_primary(s, &next.query) : parse_operands(s, true, &next.query));
        VEC_PUSH(s->p.mem, &all->operands, next);
    }
    return SILT_OK;
}

silt_status spark_parse_operand(spark_parser *s, spark_operand *out) {
    out->operation = accept_operation(&s->p, sql_token_is(s->p.token, "INTERSECT"));
    return out->operation ? parse_primary(s, &out->query) : SILT_OK;
}

/* silt has one partition, so SORT BY and CLUSTER BY order all the rows. */
silt_status spark_parse_organization(spark_parser *s, spark_query *query) {
    parser *p = &s->p;
    if (parser_accept(p, "DISTRIBUTE BY")) TRY(spark_parse_list(s, &query->distribute));
    if (parser_accept(p, "ORDER BY") || parser_accept(p, "SORT BY") ||
        parser_accept(p, "CLUSTER BY"))
        TRY(spark_parse_sort_keys(s, &query->order));
    TRY(parse_windows(s, query));
    if (!parser_accept(p, "LIMIT ALL")) TRY(parse_clause(s, "LIMIT", &query->limit));
    return parse_clause(s, "OFFSET", &query->offset);
}

silt_status spark_parse_query_from(spark_parser *s, spark_source *from, spark_query **out) {
    TRY(parse_after_from(s, from, out));
    return spark_parse_organization(s, *out);
}

silt_status spark_parse_ctes(spark_parser *s, spark_ctes *out) {
    parser *p = &s->p;
    if (!parser_accept(p, "WITH")) return SILT_OK;
    bool may_recur = !sql_token_in(parser_peek(p), "AS (") && parser_accept(p, "RECURSIVE");
    do {
        spark_cte cte = {.span = p->token.text, .may_recur = may_recur};
        cte.most_levels = SPARKS_MOST_LEVELS;
        TRY(parser_name(p, &cte.name.name));
        if (sql_token_is(p->token, "(") && !parser_at_query(p))
            TRY(parser_names(p, &cte.name.columns));
        if (parser_accept(p, "MAX RECURSION LEVEL")) TRY(parser_integer(p, &cte.most_levels));
        parser_accept(p, "AS");
        TRY(parser_expect(p, "("));
        TRY(spark_parse_query(s, &cte.query));
        TRY(parser_expect(p, ")"));
        VEC_PUSH(p->mem, out, cte);
    } while (parser_accept(p, ","));
    return SILT_OK;
}

static silt_status parse_query(spark_parser *s, spark_query **out) {
    spark_ctes ctes = {0};
    TRY(spark_parse_ctes(s, &ctes));
    TRY(parse_operands(s, false, out));
    TRY(spark_parse_organization(s, *out));
    TRY(spark_parse_pipe(s, out));
    (*out)->ctes = ctes;
    return SILT_OK;
}

silt_status spark_parse_query(spark_parser *s, spark_query **out) {
    TRY(spark_descend(s));
    silt_status status = parse_query(s, out);
    s->depth--;
    return status;
}
