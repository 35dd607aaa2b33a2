/* What operators join: names, brackets, CASE and casts, with the fields and subscripts after them.
 */
#include "sql/spark/expression/grammar.h"

static silt_status parse_identifier_clause(spark_parser *s, str_list *out) {
    parser *p = &s->p;
    strbuf text = {.mem = p->mem};
    do {
        str part = STR_NULL;
        TRY(spark_parse_string(s, &part));
        strbuf_add(&text, part);
    } while (parser_accept(p, "||"));
    parser names = parser_start_spark(p->mem, strbuf_str(&text), p->err);
    str_list path = {0};
    if (parser_path(&names, &path) != SILT_OK || names.token.kind != TOKEN_END)
        return parser_fail(p, "a name in the string of IDENTIFIER");
    for (size_t i = 0; i < path.count; i++) VEC_PUSH(p->mem, out, path.items[i]);
    return parser_expect(p, ")");
}

silt_status spark_parse_path(spark_parser *s, str_list *out) {
    parser *p = &s->p;
    do {
        if (parser_accept(p, "IDENTIFIER (")) {
            TRY(parse_identifier_clause(s, out));
            continue;
        }
        str name = STR_NULL;
        TRY(parser_name(p, &name));
        VEC_PUSH(p->mem, out, name);
    } while (!parser_at(p, ". *") && parser_accept(p, "."));
    return SILT_OK;
}

static silt_status parse_star(spark_parser *s, spark_node *node, spark_node **out) {
    parser *p = &s->p;
    node->kind = SPARK_STAR;
    parser ahead = *p;
    /* EXCEPT (SELECT ...) is the operator of sets. */
    if (parser_accept(&ahead, "EXCEPT (") && !spark_at_query(&ahead)) {
        *p = ahead;
        do {
            str_list path = {0};
            TRY(spark_parse_path(s, &path));
            VEC_PUSH(p->mem, &node->except, path);
        } while (parser_accept(p, ","));
        TRY(parser_expect(p, ")"));
    }
    return spark_finish(s, node, out);
}

static silt_status parse_case(spark_parser *s, spark_node *node) {
    parser *p = &s->p;
    node->kind = SPARK_CASE;
    node->has_subject = !sql_token_is(p->token, "WHEN");
    if (node->has_subject) TRY(spark_add(s, node, spark_parse_expression));
    do {
        TRY(parser_expect(p, "WHEN"));
        TRY(spark_add(s, node, spark_parse_expression));
        TRY(parser_expect(p, "THEN"));
        TRY(spark_add(s, node, spark_parse_expression));
    } while (sql_token_is(p->token, "WHEN"));
    if (parser_accept(p, "ELSE")) TRY(spark_add(s, node, spark_parse_expression));
    return parser_expect(p, "END");
}

static silt_status parse_target(parser *p, spark_node *cast) {
    data_type *type = NULL;
    TRY(spark_parse_type(p, &type));
    cast->kind = SPARK_CAST;
    cast->type = type;
    return SILT_OK;
}

static silt_status parse_cast(spark_parser *s, spark_node *node) {
    TRY(spark_add(s, node, spark_parse_expression));
    TRY(parser_expect(&s->p, "AS"));
    TRY(parse_target(&s->p, node));
    return parser_expect(&s->p, ")");
}

static silt_status parse_brackets(spark_parser *s, spark_node *node, spark_node **out) {
    if (spark_at_subquery(&s->p)) {
        node->kind = SPARK_SUBQUERY;
        TRY(spark_parse_subquery(s, node));
        return spark_finish(s, node, out);
    }
    node->kind = SPARK_OPERATOR;
    node->text = STR("()");
    do TRY(spark_add(s, node, spark_parse_argument));
    while (parser_accept(&s->p, ","));
    TRY(parser_expect(&s->p, ")"));
    return spark_finish(s, node->args.count == 1 ? node->args.items[0] : node, out);
}

static silt_status parse_named(spark_parser *s, spark_node *node, spark_node **out) {
    parser *p = &s->p;
    bool is_call = sql_token_is(parser_peek(p), "(");
    if (!sql_token_is_name(p->token) ||
        (!is_call && sql_token_in(p->token, "SELECT FROM WHERE WHEN THEN AND OR")))
        return parser_fail(p, "an expression");
    TRY(spark_parse_path(s, &node->path));
    if (parser_accept(p, ". *")) return parse_star(s, node, out);
    if (!sql_token_is(p->token, "(")) return spark_finish(s, node, out);
    node->kind = SPARK_CALL;
    node->text = str_lower(p->mem, str_join(p->mem, node->path.items, node->path.count, "."));
    return spark_parse_call(s, node, out);
}

static bool accept_exists(parser *p) {
    parser ahead = *p;
    if (!parser_accept(&ahead, "EXISTS (") || !spark_at_subquery(&ahead)) return false;
    *p = ahead;
    return true;
}

static silt_status parse_atom(spark_parser *s, spark_node **out) {
    parser *p = &s->p;
    TRY(spark_parse_literal(s, out));
    if (*out) return SILT_OK;
    spark_node *node = spark_begin(s, SPARK_COLUMN, NULL);
    node->is_try = parser_accept(p, "TRY_CAST (");
    if (node->is_try || parser_accept(p, "CAST (")) {
        TRY(parse_cast(s, node));
    } else if (parser_accept(p, "CASE")) {
        TRY(parse_case(s, node));
    } else if (p->is_stored && parser_accept(p, "[")) { /* as other engines write an array */
        node->kind = SPARK_CALL;
        node->text = STR("array");
        if (!sql_token_is(p->token, "]")) {
            TRY(spark_descend(s));
            TRY(spark_parse_list(s, &node->args));
            s->depth--;
        }
        TRY(parser_expect(p, "]"));
    } else if (accept_exists(p)) {
        node->kind = SPARK_EXISTS;
        TRY(spark_parse_subquery(s, node));
    } else {
        if (parser_accept(p, "(")) return parse_brackets(s, node, out);
        return parser_accept(p, "*") ? parse_star(s, node, out) : parse_named(s, node, out);
    }
    return spark_finish(s, node, out);
}

/* The a.b[0]['c'] of column:a.b[0]['c'], as a JSON path. */
static silt_status parse_json_path(spark_parser *s, spark_node *node) {
    parser *p = &s->p;
    strbuf path = {.mem = p->mem};
    strbuf_char(&path, '$');
    do {
        str name = STR_NULL;
        if (!parser_accept(p, "[")) {
            bool is_plain = p->token.kind == TOKEN_WORD;
            TRY(parser_name(p, &name));
            strbuf_format(&path, is_plain ? ".%s" : "['%s']", name.ptr);
            continue;
        }
        if (p->token.kind == TOKEN_NUMBER || sql_token_is(p->token, "*")) {
            strbuf_format(&path, "[%.*s]", STR_ARG(p->token.text));
            parser_advance(p);
        } else {
            TRY(parser_string(p, &name));
            strbuf_format(&path, "['%s']", name.ptr);
        }
        TRY(parser_expect(p, "]"));
    } while (sql_token_is(p->token, "[") || parser_accept(p, "."));
    VEC_PUSH(p->mem, &node->args, spark_string_node(s, strbuf_str(&path)));
    return SILT_OK;
}

static silt_status parse_suffix(spark_parser *s, spark_node *node) {
    parser *p = &s->p;
    if (parser_accept(p, "::")) return parse_target(p, node);
    if (parser_accept(p, ":")) return parse_json_path(s, node);
    if (parser_accept(p, ".")) {
        node->kind = SPARK_FIELD;
        return parser_name(p, &node->text);
    }
    node->kind = SPARK_SUBSCRIPT;
    parser_advance(p);
    TRY(spark_add(s, node, spark_parse_value));
    return parser_expect(p, "]");
}

silt_status spark_parse_primary(spark_parser *s, spark_node **out) {
    parser *p = &s->p;
    TRY(parse_atom(s, out));
    while (sql_token_in(p->token, ":: : . [")) {
        spark_node *node = spark_begin_with(s, SPARK_OPERATOR, ":", *out);
        TRY(parse_suffix(s, node));
        TRY(spark_finish(s, node, out));
    }
    if (!sql_token_is(p->token, "COLLATE")) return SILT_OK;
    return error_set(p->err, SILT_UNSUPPORTED, "Compare lower() of both sides.",
                     "COLLATE is not supported in Spark's SQL (%s)",
                     parser_position(p->mem, p->text, p->token.text.ptr));
}
