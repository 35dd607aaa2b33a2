/* The grammar of FROM. */
#include "sql/spark/query/tree.h"

silt_status spark_parse_alias(spark_parser *s, spark_alias *out) {
    parser *p = &s->p;
    if (!parser_accept(p, "AS") && !spark_at_alias(p)) return SILT_OK;
    TRY(parser_name(p, &out->name));
    return sql_token_is(p->token, "(") ? parser_names(p, &out->columns) : SILT_OK;
}

static silt_status parse_time_travel(spark_parser *s, spark_source *source) {
    parser *p = &s->p, ahead = *p;
    if (sql_token_is(p->token, "@")) {
        sql_as_of at = {0};
        TRY(parser_table_as_of(p, &at));
        if (at.kind == SQL_AS_OF_NONE) return parser_fail(p, "@v and a version, or @ and a time");
        spark_parser moment = {.p = parser_start_spark(p->mem, at.expression, p->err)};
        source->as_of = at.kind;
        return spark_parse_value(&moment, &source->moment);
    }
    parser_accept(&ahead, "FOR");
    bool is_version = sql_token_in(ahead.token, "VERSION SYSTEM_VERSION");
    if (!parser_accept_any(&ahead, "VERSION SYSTEM_VERSION TIMESTAMP SYSTEM_TIME") ||
        !parser_accept(&ahead, "AS OF"))
        return SILT_OK;
    *p = ahead;
    source->as_of = is_version ? SQL_AS_OF_VERSION : SQL_AS_OF_TIMESTAMP;
    return spark_parse_value(s, &source->moment);
}

static silt_status parse_sample(spark_parser *s, spark_source *source) {
    parser *p = &s->p;
    if (!parser_accept(p, "TABLESAMPLE (")) return SILT_OK;
    if (sql_token_is(p->token, "BUCKET"))
        return spark_refuse(p, "TABLESAMPLE (BUCKET ...)", "Give a number of ROWS, or a PERCENT.");
    spark_node *amount;
    TRY(spark_parse_expression(s, &amount));
    if (parser_accept(p, "ROWS )")) source->sample_rows = amount;
    else if (parser_accept(p, "PERCENT )")) source->sample_percent = amount;
    else return parser_fail(p, "ROWS or PERCENT");
    if (!parser_at(p, "REPEATABLE (")) return SILT_OK;
    return spark_refuse(p, "REPEATABLE", "Filter by a hash of the key: pmod(hash(id), 10) = 0.");
}

static silt_status parse_values(spark_parser *s, spark_source *source) {
    source->kind = SPARK_FROM_VALUES;
    do {
        spark_node *row;
        TRY(spark_parse_expression(s, &row));
        /* In Spark's grammar, struct(a, b) is the same as (a, b). named_struct is not. */
        if (row->kind == SPARK_CALL && str_is(row->text, "struct")) {
            row->kind = SPARK_OPERATOR;
            row->text = STR("()");
        }
        VEC_PUSH(s->p.mem, &source->rows, spark_row_members(s->p.mem, row));
    } while (parser_accept(&s->p, ","));
    return SILT_OK;
}

/* In ((SELECT 1) a JOIN b), only the inner bracket holds a query. */
static bool at_bracketed_query(parser p) {
    size_t depth = 0;
    while (parser_accept(&p, "(")) depth++;
    if (!spark_at_query(&p)) return false;
    for (; depth > 1; depth--) {
        while (p.token.kind != TOKEN_END && !parser_accept(&p, ")")) parser_skip(&p);
        if (!sql_token_in(p.token, ") UNION EXCEPT MINUS INTERSECT ORDER SORT LIMIT OFFSET"))
            return false;
    }
    return true;
}

static silt_status parse_bracketed(spark_parser *s, spark_source *source) {
    parser *p = &s->p;
    bool is_query = at_bracketed_query(*p);
    parser_advance(p);
    if (is_query) {
        source->kind = SPARK_FROM_QUERY;
        TRY(spark_parse_query(s, &source->query));
    } else if (parser_accept(p, "DESCRIBE HISTORY") || parser_accept(p, "DESCRIBE DETAIL")) {
        source->kind = SPARK_FROM_REPORT;
        source->report = p->previous.text;
        TRY(spark_parse_path(s, &source->path));
    } else {
        source->kind = SPARK_FROM_STEPS;
        TRY(spark_descend(s));
        TRY(spark_parse_from(s, &source->first));
        s->depth--;
    }
    return parser_expect(p, ")");
}

static silt_status parse_named(spark_parser *s, spark_source *source) {
    parser *p = &s->p;
    if (parser_at(p, "STREAM (") ||
        (sql_token_is(p->token, "STREAM") && sql_token_in(parser_peek(p), "READ_FILES READ_KAFKA")))
        return spark_refuse(p, "STREAM", NULL);
    if (sql_token_is(parser_peek(p), "(") && !sql_token_is(p->token, "IDENTIFIER")) {
        source->kind = SPARK_FROM_CALL;
        parser at_call = *p;
        TRY(spark_parse_value(s, &source->call));
        return source->call->kind == SPARK_CALL ? SILT_OK : parser_fail(&at_call, "a table");
    }
    TRY(spark_parse_path(s, &source->path));
    TRY(parse_time_travel(s, source));
    return parser_at(p, "WITH (") ? spark_refuse(p, "a table's WITH (options)", NULL) : SILT_OK;
}

silt_status spark_parse_source(spark_parser *s, spark_source **out) {
    parser *p = &s->p;
    spark_source *source = *out = NEW(p->mem, spark_source);
    source->is_lateral = parser_accept(p, "LATERAL");
    const char *start = p->token.text.ptr;
    if (sql_token_is(p->token, "(")) TRY(parse_bracketed(s, source));
    else if (parser_accept(p, "VALUES")) TRY(parse_values(s, source));
    else TRY(parse_named(s, source));
    source->span = parser_since(p, start);
    TRY(parse_sample(s, source));
    return spark_parse_alias(s, &source->alias);
}

/* --- Steps --- */

static silt_status parse_join(spark_parser *s, spark_step *step) {
    static const struct {
        const char *words;
        spark_join_kind kind;
    } joins[] = {{"LEFT SEMI", SPARK_JOIN_SEMI},    {"SEMI", SPARK_JOIN_SEMI},
                 {"LEFT ANTI", SPARK_JOIN_ANTI},    {"ANTI", SPARK_JOIN_ANTI},
                 {"LEFT OUTER", SPARK_JOIN_LEFT},   {"LEFT", SPARK_JOIN_LEFT},
                 {"RIGHT OUTER", SPARK_JOIN_RIGHT}, {"RIGHT", SPARK_JOIN_RIGHT},
                 {"FULL OUTER", SPARK_JOIN_FULL},   {"FULL", SPARK_JOIN_FULL},
                 {"INNER", SPARK_JOIN_INNER},       {"CROSS", SPARK_JOIN_INNER}};
    parser *p = &s->p;
    step->is_natural = parser_accept(p, "NATURAL");
    for (size_t i = 0; i < COUNT_OF(joins); i++) {
        if (!parser_accept(p, joins[i].words)) continue;
        step->join = joins[i].kind;
        break;
    }
    TRY(parser_expect(p, "JOIN"));
    TRY(spark_parse_source(s, &step->right));
    if (step->is_natural) return SILT_OK;
    if (parser_accept(p, "ON")) return spark_parse_expression(s, &step->on);
    return parser_accept(p, "USING") ? parser_names(p, &step->using_columns) : SILT_OK;
}

static silt_status parse_lateral_view(spark_parser *s, spark_step *step) {
    parser *p = &s->p;
    step->kind = SPARK_LATERAL_VIEW;
    step->keeps_empty = parser_accept(p, "OUTER");
    TRY(spark_parse_value(s, &step->generator));
    /* In "explode(a) AS x", Spark takes AS for the table's name. */
    if (!sql_token_is(p->token, "AS")) TRY(parser_name(p, &step->alias.name));
    if (!parser_accept(p, "AS") && !spark_at_alias(p)) return SILT_OK;
    do {
        str name = STR_NULL;
        TRY(parser_name(p, &name));
        VEC_PUSH(p->mem, &step->alias.columns, name);
    } while (parser_accept(p, ","));
    return SILT_OK;
}

static silt_status parse_cases(spark_parser *s, spark_step *step) {
    TRY(parser_expect(&s->p, "IN ("));
    TRY(spark_parse_items(s, &step->cases));
    return parser_expect(&s->p, ") )");
}

static silt_status parse_pivot(spark_parser *s, spark_step *step) {
    step->kind = SPARK_PIVOT;
    TRY(spark_parse_items(s, &step->aggregates));
    TRY(parser_expect(&s->p, "FOR"));
    TRY(spark_parse_value(s, &step->key));
    return parse_cases(s, step);
}

static silt_status parse_unpivot(spark_parser *s, spark_step *step) {
    parser *p = &s->p;
    step->kind = SPARK_UNPIVOT;
    step->keeps_empty = parser_accept(p, "INCLUDE NULLS");
    parser_accept(p, "EXCLUDE NULLS");
    TRY(parser_expect(p, "("));
    TRY((sql_token_is(p->token, "(") ? parser_names : parser_path)(p, &step->value_names));
    TRY(parser_expect(p, "FOR"));
    TRY(parser_name(p, &step->key_name));
    TRY(parse_cases(s, step));
    return spark_parse_alias(s, &step->alias);
}

silt_status spark_parse_steps(spark_parser *s, spark_source *first, spark_source **out) {
    parser *p = &s->p;
    spark_source *all = NEW(p->mem, spark_source);
    *all = (spark_source){.kind = SPARK_FROM_STEPS, .span = p->token.text, .first = first};
    for (;;) {
        spark_step step = {.span = p->token.text};
        if (parser_accept(p, ",")) TRY(spark_parse_source(s, &step.right));
        else if (sql_token_in(p->token, "JOIN INNER CROSS LEFT RIGHT FULL SEMI ANTI NATURAL"))
            TRY(parse_join(s, &step));
        else if (parser_accept(p, "LATERAL VIEW")) TRY(parse_lateral_view(s, &step));
        else if (parser_accept(p, "PIVOT (")) TRY(parse_pivot(s, &step));
        else if (parser_accept(p, "UNPIVOT")) TRY(parse_unpivot(s, &step));
        else break;
        VEC_PUSH(p->mem, &all->steps, step);
    }
    *out = all->steps.count ? all : all->first;
    return SILT_OK;
}

silt_status spark_parse_from(spark_parser *s, spark_source **out) {
    spark_source *first = NULL;
    if (!parser_at(&s->p, "LATERAL VIEW")) TRY(spark_parse_source(s, &first));
    return spark_parse_steps(s, first, out);
}
