/* Calls: their arguments, the functions that have a syntax of their own, and windows. */
#include "sql/spark/expression/grammar.h"

static bool accept_lambda_parameters(parser *p, str_list *names) {
    parser ahead = *p;
    bool bracketed = parser_accept(&ahead, "(");
    do {
        if (!sql_token_is_name(ahead.token)) return false;
        VEC_PUSH(p->mem, names, sql_token_value(p->mem, ahead.token));
        parser_advance(&ahead);
    } while (bracketed && parser_accept(&ahead, ","));
    if (!parser_accept(&ahead, bracketed ? ") ->" : "->")) return false;
    *p = ahead;
    return true;
}

silt_status spark_parse_argument(spark_parser *s, spark_node **out) {
    parser *p = &s->p;
    str start = p->token.text;
    str_list names = {0};
    if (accept_lambda_parameters(p, &names)) {
        spark_node *lambda = spark_node_new(p->mem, SPARK_LAMBDA, start);
        lambda->path = names;
        TRY(spark_add(s, lambda, spark_parse_expression));
        return spark_finish(s, lambda, out);
    }
    TRY(spark_parse_expression(s, out));
    bool has_bare_alias = sql_token_is_name(p->token) && sql_token_in(parser_peek(p), ", )");
    if (!parser_accept(p, "AS") && !has_bare_alias) return SILT_OK;
    spark_node *alias = spark_begin_with(s, SPARK_ALIAS, NULL, *out);
    TRY(parser_name(p, &alias->text));
    return spark_finish(s, alias, out);
}

/* A bare word, such as the YEAR of EXTRACT, as a string. */
static silt_status parse_unit(spark_parser *s, spark_node **out) {
    *out = spark_string_node(s, sql_token_value(s->p.mem, s->p.token));
    parser_advance(&s->p);
    return SILT_OK;
}

/* TRIM(BOTH a FROM b) is trim(a, b). */
static silt_status parse_trim(spark_parser *s, spark_node *call) {
    parser *p = &s->p;
    if (!sql_token_in(parser_peek(p), ", )") && parser_accept_any(p, "BOTH LEADING TRAILING")) {
        if (sql_token_is(p->previous, "LEADING")) call->text = STR("ltrim");
        if (sql_token_is(p->previous, "TRAILING")) call->text = STR("rtrim");
    }
    parser_accept(p, "FROM");
    do TRY(spark_add(s, call, spark_parse_expression));
    while (parser_accept_any(p, "FROM ,"));
    return SILT_OK;
}

static bool starts_with_unit(const parser *p, str function) {
    if (str_is(function, "extract")) return true;
    if (!sql_word_in(function, "timestampadd dateadd date_add timestampdiff datediff date_diff "
                               "timediff") ||
        !sql_token_in(p->token, "YEAR QUARTER MONTH WEEK DAY DAYOFYEAR HOUR MINUTE SECOND "
                                "MILLISECOND MICROSECOND"))
        return false;
    /* With only two arguments, it is a column. */
    parser ahead = *p;
    size_t commas = 0;
    for (; ahead.token.kind != TOKEN_END && !sql_token_is(ahead.token, ")") && commas < 2;
         parser_skip(&ahead))
        commas += sql_token_is(ahead.token, ",");
    return commas == 2;
}

static silt_status parse_arguments(spark_parser *s, spark_node *call) {
    parser *p = &s->p;
    if (str_is(call->text, "trim")) return parse_trim(s, call);
    if (sql_token_is(p->token, ")")) return SILT_OK;
    if (!sql_token_in(parser_peek(p), ", )") && parser_accept_any(p, "DISTINCT ALL"))
        call->distinct = sql_token_is(p->previous, "DISTINCT");
    const char *separators = ",";
    if (sql_word_in(call->text, "extract substr substring overlay"))
        separators = ", FROM FOR PLACING";
    if (str_is(call->text, "position")) {
        do {
            if (sql_token_is(p->previous, "IN")) call->text = STR("locate");
            TRY(spark_add(s, call, spark_parse_value));
        } while (parser_accept_any(p, ", IN"));
        return SILT_OK;
    }
    bool has_unit = starts_with_unit(p, call->text);
    do {
        bool is_unit = has_unit && call->args.count == 0;
        TRY(spark_add(s, call, is_unit ? parse_unit : spark_parse_argument));
    } while (parser_accept_any(p, separators));
    call->ignore_nulls = parser_accept(p, "IGNORE NULLS");
    return SILT_OK;
}

silt_status spark_parse_call(spark_parser *s, spark_node *call, spark_node **out) {
    parser *p = &s->p;
    parser_advance(p);
    TRY(parse_arguments(s, call));
    TRY(parser_expect(p, ")"));
    if (parser_accept(p, "WITHIN GROUP ( ORDER BY")) {
        TRY(spark_parse_sort_keys(s, &call->within_group));
        TRY(parser_expect(p, ")"));
    }
    if (parser_accept(p, "FILTER ( WHERE")) {
        TRY(spark_parse_expression(s, &call->filter));
        TRY(parser_expect(p, ")"));
    }
    if (!parser_accept(p, "RESPECT NULLS")) call->ignore_nulls |= parser_accept(p, "IGNORE NULLS");
    if (parser_accept(p, "OVER")) TRY(spark_parse_window(s, &call->window));
    return spark_finish(s, call, out);
}

silt_status spark_parse_sort_keys(spark_parser *s, spark_sort_keys *out) {
    parser *p = &s->p;
    do {
        spark_sort_key key = {0};
        TRY(spark_parse_expression(s, &key.value));
        key.descending = !parser_accept(p, "ASC") && parser_accept(p, "DESC");
        key.nulls_first =
            parser_accept(p, "NULLS FIRST") || (!parser_accept(p, "NULLS LAST") && !key.descending);
        VEC_PUSH(p->mem, out, key);
    } while (parser_accept(p, ","));
    return SILT_OK;
}

static silt_status parse_bound(spark_parser *s, spark_frame_bound *out) {
    parser *p = &s->p;
    out->side = SPARK_CURRENT_ROW;
    if (parser_accept(p, "CURRENT ROW")) return SILT_OK;
    if (!parser_accept(p, "UNBOUNDED")) TRY(spark_parse_value(s, &out->offset));
    out->side = sql_token_is(p->token, "PRECEDING") ? SPARK_PRECEDING : SPARK_FOLLOWING;
    return parser_accept_any(p, "PRECEDING FOLLOWING") ? SILT_OK
                                                       : parser_fail(p, "PRECEDING or FOLLOWING");
}

static silt_status parse_frame(spark_parser *s, spark_window *window) {
    parser *p = &s->p;
    if (!parser_accept_any(p, "ROWS RANGE")) return SILT_OK;
    window->frame = sql_token_is(p->previous, "ROWS") ? SPARK_ROWS : SPARK_RANGE;
    window->end.side = SPARK_CURRENT_ROW;
    if (!parser_accept(p, "BETWEEN")) return parse_bound(s, &window->start);
    TRY(parse_bound(s, &window->start));
    TRY(parser_expect(p, "AND"));
    return parse_bound(s, &window->end);
}

silt_status spark_parse_window(spark_parser *s, spark_window **out) {
    parser *p = &s->p;
    spark_window *window = *out = NEW(p->mem, spark_window);
    if (!parser_accept(p, "(")) return parser_name(p, &window->name);
    if (sql_token_is_name(p->token) && sql_token_is(parser_peek(p), ")"))
        TRY(parser_name(p, &window->name));
    if (parser_accept(p, "PARTITION BY") || parser_accept(p, "DISTRIBUTE BY") ||
        parser_accept(p, "CLUSTER BY"))
        TRY(spark_parse_list(s, &window->partition));
    if (parser_accept(p, "ORDER BY") || parser_accept(p, "SORT BY"))
        TRY(spark_parse_sort_keys(s, &window->order));
    TRY(parse_frame(s, window));
    return parser_expect(p, ")");
}
