/* Operators and predicates, from OR down to the signs. */
#include "sql/spark/expression/grammar.h"

bool spark_at_query(const parser *p) {
    if (sql_token_in(p->token, "SELECT FROM")) return true;
    /* These also name columns. */
    sql_token next = parser_peek(p);
    if (next.kind == TOKEN_SYMBOL)
        return sql_token_is(p->token, "VALUES") && sql_token_is(next, "(");
    return sql_token_in(p->token, "WITH VALUES TABLE") &&
           !sql_token_in(next, "AND OR IS IN NOT LIKE BETWEEN AS");
}

bool spark_at_subquery(const parser *p) {
    parser ahead = *p;
    while (parser_accept(&ahead, "(")) continue;
    if (!spark_at_query(&ahead)) return false;
    if (!sql_token_is(p->token, "(")) return true;
    ahead = *p;
    parser_skip(&ahead);
    return sql_token_in(ahead.token, "UNION EXCEPT MINUS INTERSECT ORDER LIMIT");
}

silt_status spark_parse_subquery(spark_parser *s, spark_node *node) {
    if (!s->query)
        return error_set(s->p.err, SILT_UNSUPPORTED, NULL,
                         "this expression cannot hold a subquery");
    TRY(spark_descend(s));
    TRY(s->query(s, &node->query));
    s->depth--;
    return parser_expect(&s->p, ")");
}

static silt_status parse_signed(spark_parser *s, spark_node **out) {
    parser *p = &s->p;
    bool is_number = sql_token_is(p->token, "-") && parser_peek(p).kind == TOKEN_NUMBER;
    if (is_number || !sql_token_in(p->token, "- + ~")) return spark_parse_primary(s, out);
    spark_node *node = spark_begin(s, SPARK_OPERATOR, str_cstr(p->mem, p->token.text));
    parser_advance(p);
    TRY(spark_descend(s));
    TRY(spark_add(s, node, parse_signed));
    s->depth--;
    return spark_finish(s, node, out);
}

/* A higher rank binds more tightly. The longer of two spellings comes first. */
static const struct {
    const char *tokens, *name;
    int rank;
} operators[] = {
    {"/ /", "div", 7}, {"*", "*", 7},     {"/", "/", 7},   {"%", "%", 7},       {"DIV", "div", 7},
    {"+", "+", 6},     {"-", "-", 6},     {"||", "||", 6}, {"> > >", ">>>", 5}, {"> >", ">>", 5},
    {"< <", "<<", 5},  {"&", "&", 4},     {"^", "^", 3},   {"|", "|", 2},       {"=", "=", 1},
    {"==", "=", 1},    {"<=>", "<=>", 1}, {"<>", "!=", 1}, {"!=", "!=", 1},     {"<", "<", 1},
    {"<=", "<=", 1},   {">", ">", 1},     {">=", ">=", 1}, {"! >", "<=", 1},    {"! <", ">=", 1}};

static int find_operator(const parser *p) {
    if (sql_token_in(p->token, ", )") || parser_at(p, "| >")) return -1;
    /* The first is another engine's, and may only be in a table's log. */
    for (size_t i = !p->is_stored; i < COUNT_OF(operators); i++)
        if (parser_at(p, operators[i].tokens)) return (int)i;
    return -1;
}

static silt_status parse_ranked(spark_parser *s, int least, spark_node **out) {
    TRY(parse_signed(s, out));
    for (int i; (i = find_operator(&s->p)) >= 0 && operators[i].rank >= least;) {
        spark_node *node = spark_begin_with(s, SPARK_OPERATOR, operators[i].name, *out);
        spark_node *right = NULL;
        parser_accept(&s->p, operators[i].tokens);
        TRY(parse_ranked(s, operators[i].rank + 1, &right));
        VEC_PUSH(s->p.mem, &node->args, right);
        TRY(spark_finish(s, node, out));
    }
    return SILT_OK;
}

silt_status spark_parse_value(spark_parser *s, spark_node **out) {
    TRY(spark_descend(s));
    TRY(parse_ranked(s, 1, out));
    s->depth--;
    return SILT_OK;
}

static silt_status negate(spark_parser *s, bool negated, spark_node **node) {
    if (!negated) return SILT_OK;
    return spark_finish(s, spark_begin_with(s, SPARK_OPERATOR, "not", *node), node);
}

static silt_status parse_in(spark_parser *s, spark_node *node) {
    TRY(parser_expect(&s->p, "("));
    if (spark_at_subquery(&s->p)) {
        const spark_node *left = node->args.items[0];
        node->kind = SPARK_IN_QUERY;
        if (left->kind == SPARK_OPERATOR && str_is(left->text, "()")) node->args = left->args;
        return spark_parse_subquery(s, node);
    }
    TRY(spark_descend(s));
    TRY(spark_parse_list(s, &node->args));
    s->depth--;
    return parser_expect(&s->p, ")");
}

/* For LIKE ANY (a, b), in which a NOT applies to each pattern. */
static silt_status parse_patterns(spark_parser *s, bool negated, spark_node *node,
                                  spark_node **out) {
    parser *p = &s->p;
    node->text = str_format(p->mem, "%s%s-%s", negated ? "not-" : "", node->text.ptr,
                            sql_token_is(p->token, "ALL") ? "all" : "any");
    parser_advance(p);
    parser_advance(p);
    do TRY(spark_add(s, node, spark_parse_value));
    while (parser_accept(p, ","));
    TRY(parser_expect(p, ")"));
    return spark_finish(s, node, out);
}

static silt_status parse_is(spark_parser *s, spark_node **out) {
    parser *p = &s->p;
    bool negated = parser_accept_any(p, "NOT !");
    spark_node *node = spark_begin_with(s, SPARK_OPERATOR, "<=>", *out);
    if (parser_accept_any(p, "NULL UNKNOWN")) {
        node->text = str_from(negated ? "isnotnull" : "isnull");
        return spark_finish(s, node, out);
    }
    if (sql_token_in(p->token, "TRUE FALSE")) {
        TRY(spark_add(s, node, spark_parse_literal));
    } else {
        if (!parser_accept(p, "DISTINCT FROM"))
            return parser_fail(p, "NULL, TRUE, FALSE or DISTINCT FROM");
        TRY(spark_add(s, node, spark_parse_value));
        negated = !negated;
    }
    TRY(spark_finish(s, node, out));
    return negate(s, negated, out);
}

static silt_status parse_predicate(spark_parser *s, spark_node **out) {
    static const char words[] = "BETWEEN IN LIKE ILIKE RLIKE REGEXP";
    parser *p = &s->p;
    TRY(spark_parse_value(s, out));
    if (parser_accept(p, "IS")) return parse_is(s, out);
    bool negated = sql_token_in(p->token, "NOT !") && sql_token_in(parser_peek(p), words);
    if (negated) parser_advance(p);
    sql_token word = p->token;
    if (!parser_accept_any(p, words)) return SILT_OK;
    spark_node *node = spark_begin_with(s, SPARK_OPERATOR, str_lower(p->mem, word.text).ptr, *out);
    bool is_like = sql_token_in(word, "LIKE ILIKE");
    if (is_like && sql_token_in(p->token, "ANY SOME ALL") && sql_token_is(parser_peek(p), "("))
        return parse_patterns(s, negated, node, out);
    TRY(sql_token_is(word, "IN") ? parse_in(s, node) : spark_add(s, node, spark_parse_value));
    if (sql_token_is(word, "BETWEEN")) TRY(parser_expect(p, "AND"));
    if (sql_token_is(word, "BETWEEN") || (is_like && parser_accept(p, "ESCAPE")))
        TRY(spark_add(s, node, spark_parse_value));
    TRY(spark_finish(s, node, out));
    return negate(s, negated, out);
}

static silt_status parse_negation(spark_parser *s, spark_node **out) {
    if (!sql_token_in(s->p.token, "NOT !")) return parse_predicate(s, out);
    spark_node *node = spark_begin(s, SPARK_OPERATOR, "not");
    parser_advance(&s->p);
    TRY(spark_descend(s));
    TRY(spark_add(s, node, parse_negation));
    s->depth--;
    return spark_finish(s, node, out);
}

/* A run of ANDs or of ORs is one node, since it may be long. */
static silt_status parse_run(spark_parser *s, const char *word,
                             silt_status (*parse)(spark_parser *, spark_node **),
                             spark_node **out) {
    TRY(parse(s, out));
    if (!sql_token_is(s->p.token, word)) return SILT_OK;
    spark_node *node = spark_begin_with(s, SPARK_OPERATOR, word, *out);
    while (parser_accept(&s->p, word)) TRY(spark_add(s, node, parse));
    return spark_finish(s, node, out);
}

static silt_status parse_conjunction(spark_parser *s, spark_node **out) {
    return parse_run(s, "and", parse_negation, out);
}

silt_status spark_parse_expression(spark_parser *s, spark_node **out) {
    return parse_run(s, "or", parse_conjunction, out);
}

silt_status spark_parse_list(spark_parser *s, spark_nodes *out) {
    do {
        spark_node *item = NULL;
        TRY(spark_parse_expression(s, &item));
        VEC_PUSH(s->p.mem, out, item);
    } while (parser_accept(&s->p, ","));
    return SILT_OK;
}
