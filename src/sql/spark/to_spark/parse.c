/* The grammar of stored expressions: as much as DuckDB and Spark have in common. */
#include "sql/spark/to_spark/expr.h"

/* Deeper than this, DuckDB's own limit would refuse the translation, which adds levels. */
enum { EXPRESSION_DEPTH = 200 };

static silt_status parse_value(translator *t, binding_power least, expr *out);

static silt_status descend(translator *t) {
    if (++t->depth <= EXPRESSION_DEPTH) return expr_check_size(t);
    return error_set(t->p.err, SILT_LIMIT, NULL,
                     "a stored expression is nested deeper than the limit of %d", EXPRESSION_DEPTH);
}

static silt_status check_boolean(translator *t, expr e) {
    if (expr_is(e, TYPE_BOOLEAN)) return SILT_OK;
    return error_set(t->p.err, SILT_INVALID, NULL, "a condition must be true or false, not %s",
                     type_name(t->p.mem, e.type).ptr);
}

/* From after the opening bracket, through `closer`. */
static silt_status parse_list(translator *t, const char *closer, expr_list *out) {
    if (parser_accept(&t->p, closer)) return SILT_OK;
    do {
        expr item;
        TRY(expr_parse(t, &item));
        VEC_PUSH(t->p.mem, out, item);
    } while (parser_accept(&t->p, ","));
    return parser_expect(&t->p, closer);
}

static silt_status cast_to(translator *t, str type_text, bool lenient, expr *e) {
    data_type *type = NULL;
    TRY(sql_parse_type(t->p.mem, type_text, SQL_DUCKDB, &type, t->p.err));
    return expr_cast(t, type, lenient, e);
}

static silt_status parse_cast(translator *t, bool lenient, expr *out) {
    TRY(expr_parse(t, out));
    TRY(parser_expect(&t->p, "AS"));
    TRY(cast_to(t, parser_type_span(&t->p), lenient, out));
    return parser_expect(&t->p, ")");
}

/* A type after `::`, or before a string. */
static str take_short_type(parser *p) {
    const char *start = p->token.text.ptr;
    parser_advance(p);
    parser_accept(p, "PRECISION");
    while (sql_token_in(p->token, "( [")) parser_skip(p);
    if (!parser_accept(p, "WITH TIME ZONE")) parser_accept(p, "WITHOUT TIME ZONE");
    return parser_since(p, start);
}

/* Tests in `tests` and results in `results`, up to END. A subject to compare with is tests[0]. */
static silt_status parse_branches(translator *t, bool has_subject, expr_list *tests,
                                  expr_list *results) {
    parser *p = &t->p;
    expr part;
    do {
        TRY(parser_expect(p, "WHEN"));
        TRY(expr_parse(t, &part));
        if (!has_subject) TRY(check_boolean(t, part));
        VEC_PUSH(p->mem, tests, part);
        TRY(parser_expect(p, "THEN"));
        TRY(expr_parse(t, &part));
        VEC_PUSH(p->mem, results, part);
    } while (sql_token_is(p->token, "WHEN"));
    if (parser_accept(p, "ELSE")) {
        TRY(expr_parse(t, &part));
        VEC_PUSH(p->mem, results, part);
    }
    return parser_expect(p, "END");
}

static silt_status parse_case(translator *t, expr *out) {
    expr_list tests = {0};
    expr_list results = {0};
    size_t subjects = sql_token_is(t->p.token, "WHEN") ? 0 : 1;
    if (subjects) {
        TRY(expr_parse(t, out));
        VEC_PUSH(t->p.mem, &tests, *out);
    }
    TRY(parse_branches(t, subjects, &tests, &results));
    const data_type *type = NULL;
    TRY(expr_unify(t, "CASE", tests.items, tests.count, &type));
    TRY(expr_unify(t, "CASE", results.items, results.count, &type));
    strbuf text = {.mem = t->p.mem};
    if (subjects) strbuf_format(&text, " %s", tests.items[0].text.ptr);
    for (size_t i = 0; i < results.count; i++) {
        if (i + subjects == tests.count) strbuf_text(&text, " ELSE ");
        else strbuf_format(&text, " WHEN %s THEN ", tests.items[i + subjects].text.ptr);
        strbuf_add(&text, results.items[i].text);
    }
    *out = expr_make(t, type, BINDS_ATOM, "CASE%s END", strbuf_str(&text).ptr);
    return SILT_OK;
}

static silt_status parse_interval(translator *t, expr *out) {
    parser *p = &t->p;
    str amount = sql_token_value(p->mem, p->token);
    str unit = STR_NULL;
    parser_advance(p);
    if (!str_cut(str_trim(amount), ' ', &amount, &unit)) {
        unit = p->token.text;
        parser_advance(p);
    }
    return expr_interval(t, amount, str_trim(unit), out);
}

static silt_status parse_extract(translator *t, expr *out) {
    parser *p = &t->p;
    str field = sql_token_value(p->mem, p->token);
    if (!sql_word_in(field, "YEAR QUARTER MONTH DAY HOUR MINUTE"))
        return expr_refuse(t, NULL, "EXTRACT of %.40s cannot be stored" DIFFERS, field.ptr);
    parser_advance(p);
    if (!parser_accept_any(p, "FROM ,")) return parser_fail(p, "FROM");
    expr_list arguments = {0};
    TRY(parse_list(t, ")", &arguments));
    return expr_call(t, field, &arguments, out);
}

/* Its first argument is a bare word. */
static silt_status parse_timestampadd(translator *t, expr *out) {
    expr_list arguments = {0};
    str unit = STR_NULL;
    TRY(parser_name(&t->p, &unit));
    TRY(parser_expect(&t->p, ","));
    VEC_PUSH(t->p.mem, &arguments, expr_string(t, unit));
    TRY(parse_list(t, ")", &arguments));
    return expr_call(t, STR("timestampadd"), &arguments, out);
}

static silt_status parse_string(translator *t, expr *out) {
    parser *p = &t->p;
    char prefix = (char)(p->token.text.ptr[0] | 0x20);
    if (prefix == 'b') return parser_fail(p, "a string");
    str value = STR_NULL;
    TRY(parser_string(p, &value));
    *out = expr_string(t, value);
    if (prefix != 'x') return SILT_OK;
    expr_list digits = {0};
    VEC_PUSH(p->mem, &digits, *out);
    return expr_call(t, STR("unhex"), &digits, out);
}

static silt_status parse_number(translator *t, expr *out) {
    parser *p = &t->p;
    str digits = p->token.text;
    parser_advance(p);
    str suffix = STR_NULL;
    if (p->token.kind == TOKEN_WORD && p->token.text.ptr == digits.ptr + digits.len) {
        suffix = p->token.text;
        parser_advance(p);
    }
    return expr_number(t, digits, suffix, out);
}

static silt_status parse_call(translator *t, str name, const char *closer, expr *out) {
    expr_list arguments = {0};
    if (closer) TRY(parse_list(t, closer, &arguments));
    return expr_call(t, name, &arguments, out);
}

static silt_status parse_word(translator *t, expr *out) {
    parser *p = &t->p;
    sql_token word = p->token;
    sql_token next = parser_peek(p);
    if (parser_accept_any(p, "NULL TRUE FALSE")) {
        type_kind kind = sql_token_is(word, "NULL") ? TYPE_VOID : TYPE_BOOLEAN;
        *out = expr_make(t, expr_type(t, kind), BINDS_ATOM, "%.*s", STR_ARG(word.text));
        return SILT_OK;
    }
    if (parser_accept(p, "CASE")) return parse_case(t, out);
    if (parser_accept(p, "CAST (")) return parse_cast(t, false, out);
    if (parser_accept(p, "TRY_CAST (")) return parse_cast(t, true, out);
    if (parser_accept(p, "EXTRACT (") || parser_accept(p, "DATE_PART ("))
        return parse_extract(t, out);
    if (parser_accept(p, "TIMESTAMPADD (")) return parse_timestampadd(t, out);
    if (parser_accept(p, "ARRAY [")) return parse_call(t, STR("array"), "]", out);
    bool before_literal = next.kind == TOKEN_STRING || next.kind == TOKEN_NUMBER;
    if (before_literal && parser_accept(p, "INTERVAL")) return parse_interval(t, out);
    if (next.kind == TOKEN_STRING ||
        (sql_token_is(word, "TIMESTAMP") && sql_token_in(next, "WITH WITHOUT"))) {
        str type = take_short_type(p);
        TRY(parse_string(t, out));
        return cast_to(t, type, false, out);
    }
    if (sql_token_is(next, "(")) {
        parser_advance(p);
        parser_advance(p);
        return parse_call(t, word.text, ")", out);
    }
    if (parser_accept_any(
            p, "CURRENT_DATE CURRENT_TIMESTAMP CURRENT_TIME LOCALTIMESTAMP CURRENT_USER"))
        return parse_call(t, word.text, NULL, out);
    str_list path = {0};
    TRY(parser_path(p, &path));
    return expr_column(t, &path, out);
}

static silt_status parse_primary(translator *t, expr *out) {
    parser *p = &t->p;
    if (sql_token_in(p->token, "SELECT FROM WITH") || parser_at(p, "VALUES ("))
        return expr_refuse(t, NULL, "a stored expression cannot hold a subquery");
    if (parser_accept(p, "(")) {
        TRY(expr_parse(t, out));
        return parser_expect(p, ")");
    }
    if (parser_accept(p, "[")) return parse_call(t, STR("array"), "]", out);
    if (p->token.kind == TOKEN_NUMBER) return parse_number(t, out);
    if (p->token.kind == TOKEN_WORD) return parse_word(t, out);
    /* Where no column can be meant, "text" is Spark's way to write a string. */
    if (p->token.kind == TOKEN_STRING || (p->token.kind == TOKEN_QUOTED && !t->schema))
        return parse_string(t, out);
    if (!sql_token_is_name(p->token)) return parser_fail(p, "a value that a table can store");
    str_list path = {0};
    TRY(parser_path(p, &path));
    return expr_column(t, &path, out);
}

static silt_status parse_signed(translator *t, expr *out) {
    parser *p = &t->p;
    if (!parser_accept_any(p, "- +")) {
        TRY(parse_primary(t, out));
        while (parser_accept(p, "::")) TRY(cast_to(t, take_short_type(p), false, out));
        return sql_token_is(p->token, "[")
                   ? expr_refuse(t, NULL, "a [subscript] cannot be stored" DIFFERS)
                   : SILT_OK;
    }
    bool negative = sql_token_is(p->previous, "-");
    TRY(parse_value(t, BINDS_SIGN, out));
    if (!type_is_number(out->type)) return parser_fail(p, "a number after the sign");
    if (!negative) return SILT_OK;
    str digits = out->literal;
    *out = expr_make(t, out->type, BINDS_SIGN, "-%s", expr_text(t, *out, BINDS_ATOM));
    if (digits.ptr && digits.ptr[0] != '-') out->literal = str_format(p->mem, "-%s", digits.ptr);
    return SILT_OK;
}

/* Takes an arithmetic operator that binds at least as tightly as `least`; NULL if there is none. */
static const char *accept_operator(translator *t, binding_power least, binding_power *power) {
    static const struct {
        const char *words, *op;
        binding_power power;
    } operators[] = {{"/ /", "DIV", BINDS_PRODUCT}, {"DIV", "DIV", BINDS_PRODUCT},
                     {"*", "*", BINDS_PRODUCT},     {"/", "/", BINDS_PRODUCT},
                     {"%", "%", BINDS_PRODUCT},     {"+", "+", BINDS_SUM},
                     {"-", "-", BINDS_SUM},         {"||", "||", BINDS_CONCAT}};
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        *power = operators[i].power;

        if (*power >= least && parser_accept(&t->p, operators[i].words)) return operators[i].op;
    }
    return NULL;
}

static silt_status parse_value(translator *t, binding_power least, expr *out) {
    int depth = t->depth;
    TRY(descend(t));
    TRY(parse_signed(t, out));
    binding_power power = BINDS_ATOM;
    for (const char *op; (op = accept_operator(t, least, &power));) {
        expr right;
        TRY(descend(t)); /* a chain is as deep as it is long */
        TRY(parse_value(t, power + 1, &right));
        TRY(expr_arithmetic(t, op, out, right));
    }
    t->depth = depth;
    return SILT_OK;
}

static const char *operand(translator *t, expr e) {
    return expr_text(t, e, BINDS_CONCAT);
}

#define make_test(t, ...) expr_make((t), expr_type((t), TYPE_BOOLEAN), BINDS_TEST, __VA_ARGS__)

static silt_status parse_comparison(translator *t, const char *op, expr *left) {
    expr both[2] = {*left};
    const data_type *type = NULL;
    TRY(parse_value(t, BINDS_CONCAT, &both[1]));
    TRY(expr_unify(t, "a comparison", both, COUNT_OF(both), &type));
    if (type_is_nested(type) || type->kind == TYPE_VARIANT)
        return expr_refuse(t, NULL, "a comparison of %s cannot be stored" DIFFERS,
                           type_name(t->p.mem, type).ptr);
    *left = make_test(t, "%s %s %s", operand(t, both[0]), op, operand(t, both[1]));
    return SILT_OK;
}

static silt_status parse_between(translator *t, const char *negation, expr *left) {
    expr all[3] = {*left};
    const data_type *type = NULL;
    TRY(parse_value(t, BINDS_CONCAT, &all[1]));
    TRY(parser_expect(&t->p, "AND"));
    TRY(parse_value(t, BINDS_CONCAT, &all[2]));
    TRY(expr_unify(t, "BETWEEN", all, COUNT_OF(all), &type));
    if (t->generates) {
        const char *value = operand(t, all[0]);
        *left = expr_make(t, expr_type(t, TYPE_BOOLEAN), *negation ? BINDS_NOT : BINDS_ATOM,
                          "%s(%s >= %s AND %s <= %s)", negation, value, operand(t, all[1]), value,
                          operand(t, all[2]));
        return expr_check_size(t);
    }
    *left = make_test(t, "%s %sBETWEEN %s AND %s", operand(t, all[0]), negation, operand(t, all[1]),
                      operand(t, all[2]));
    return SILT_OK;
}

static silt_status parse_in(translator *t, const char *negation, expr *left) {
    expr_list all = {0};
    const data_type *type = NULL;
    VEC_PUSH(t->p.mem, &all, *left);
    TRY(parser_expect(&t->p, "("));
    if (sql_token_is(t->p.token, ")")) return parser_fail(&t->p, "a value");
    TRY(descend(t));
    TRY(parse_list(t, ")", &all));
    t->depth--;
    TRY(expr_unify(t, "IN", all.items, all.count, &type));
    strbuf list = {.mem = t->p.mem};
    for (size_t i = 1; i < all.count; i++)
        strbuf_format(&list, "%s%s", i > 1 ? ", " : "", all.items[i].text.ptr);
    *left = make_test(t, "%s %sIN (%s)", operand(t, all.items[0]), negation, strbuf_str(&list).ptr);
    return SILT_OK;
}

/* Without ESCAPE, a backslash escapes in Spark and is an ordinary character in DuckDB. */
static silt_status parse_like(translator *t, const char *negation, const char *op, expr *left) {
    expr pattern;
    TRY(parse_value(t, BINDS_CONCAT, &pattern));
    if (!expr_is(*left, TYPE_STRING) || !expr_is(pattern, TYPE_STRING))
        return expr_refuse(t, "Use CAST.", "LIKE of what is not a string" DIFFERS);
    bool may_escape =
        !pattern.literal.ptr || memchr(pattern.literal.ptr, '\\', pattern.literal.len);
    const char *escape = "";
    if (parser_accept(&t->p, "ESCAPE")) {
        str character = STR_NULL;
        TRY(parser_string(&t->p, &character));
        if (character.len != 1) return parser_fail(&t->p, "one character after ESCAPE");
        escape = str_format(t->p.mem, " ESCAPE %s", expr_string(t, character).text.ptr).ptr;
    } else if (may_escape) {
        pattern = expr_make(t, pattern.type, BINDS_ATOM, "replace(%s, '\\\\', '\\\\\\\\')",
                            pattern.text.ptr);
    }
    if (t->generates && op[0] == 'I') {
        *left = expr_make(t, left->type, BINDS_ATOM, "lower(%s)", left->text.ptr);
        pattern = expr_make(t, pattern.type, BINDS_ATOM, "lower(%s)", pattern.text.ptr);
        op = "LIKE";
    }
    *left =
        make_test(t, "%s %s%s %s%s", operand(t, *left), negation, op, operand(t, pattern), escape);
    return SILT_OK;
}

static silt_status parse_match(translator *t, const char *negation, str function, expr *left) {
    expr_list both = {0};
    expr pattern;
    TRY(parse_value(t, BINDS_CONCAT, &pattern));
    VEC_PUSH(t->p.mem, &both, *left);
    VEC_PUSH(t->p.mem, &both, pattern);
    TRY(expr_call(t, function, &both, left));
    if (*negation) *left = expr_make(t, left->type, BINDS_NOT, "NOT %s", left->text.ptr);
    return SILT_OK;
}

/* The dialects rank these differently among themselves, so two in a row need brackets. */
static silt_status parse_relation(translator *t, expr *left) {
    static const char *const comparisons[][2] = {
        {"=", "="},   {"==", "="},  {"<>", "<>"},
        {"!=", "<>"}, {"<", "<"},   {">", ">"},
        {"<=", "<="}, {">=", ">="}, {"<=>", "IS NOT DISTINCT FROM"}};
    parser *p = &t->p;
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (parser_accept(p, comparisons[i][0]))
            return parse_comparison(t, comparisons[i][1], left);
    const char *negation = parser_accept(p, "NOT") ? "NOT " : "";
    if (parser_accept(p, "BETWEEN")) return parse_between(t, negation, left);
    if (parser_accept(p, "IN")) return parse_in(t, negation, left);
    if (parser_accept(p, "LIKE")) return parse_like(t, negation, "LIKE", left);
    if (parser_accept(p, "ILIKE")) return parse_like(t, negation, "ILIKE", left);
    if (parser_accept_any(p, "RLIKE REGEXP")) return parse_match(t, negation, STR("rlike"), left);
    if (parser_accept(p, "SIMILAR TO") || parser_accept(p, "~"))
        return parse_match(t, negation, STR("regexp_full_match"), left);
    return *negation ? parser_fail(p, "BETWEEN, IN or LIKE") : SILT_OK;
}

static silt_status parse_test(translator *t, expr *out) {
    parser *p = &t->p;
    TRY(parse_value(t, BINDS_CONCAT, out));
    TRY(parse_relation(t, out));
    if (!parser_accept(p, "IS")) return SILT_OK;
    bool negated = parser_accept(p, "NOT");
    if (parser_accept(p, "DISTINCT FROM"))
        return parse_comparison(t, negated ? "IS NOT DISTINCT FROM" : "IS DISTINCT FROM", out);
    if (sql_token_in(p->token, "TRUE FALSE")) TRY(check_boolean(t, *out));
    if (!parser_accept_any(p, "NULL TRUE FALSE")) return parser_fail(p, "NULL, TRUE or FALSE");
    t->foreign_uses -= out->is_foreign;
    *out = make_test(t, "%s IS %s%.*s", operand(t, *out), negated ? "NOT " : "",
                     STR_ARG(p->previous.text));
    return SILT_OK;
}

static silt_status parse_negation(translator *t, expr *out) {
    if (!parser_accept_any(&t->p, "NOT !")) return parse_test(t, out);
    TRY(descend(t));
    TRY(parse_negation(t, out));
    t->depth--;
    TRY(check_boolean(t, *out));
    *out = expr_make(t, expr_type(t, TYPE_BOOLEAN), BINDS_NOT, "NOT %s",
                     expr_text(t, *out, BINDS_ATOM));
    return SILT_OK;
}

/* A run of ANDs or of ORs, which may be long: it is built in one buffer. */
static silt_status parse_junction(translator *t, binding_power power, expr *out) {
    const char *word = power == BINDS_OR ? "OR" : "AND";
    strbuf text = {.mem = t->p.mem};
    for (;;) {
        TRY(power == BINDS_OR ? parse_junction(t, BINDS_AND, out) : parse_negation(t, out));
        bool more = parser_accept(&t->p, word);
        if (!more && text.len == 0) return SILT_OK;
        TRY(check_boolean(t, *out));
        strbuf_text(&text, expr_text(t, *out, power));
        if (!more) break;
        strbuf_format(&text, " %s ", word);
    }
    *out = expr_make(t, expr_type(t, TYPE_BOOLEAN), power, "%s", strbuf_str(&text).ptr);
    return SILT_OK;
}

silt_status expr_parse(translator *t, expr *out) {
    return parse_junction(t, BINDS_OR, out);
}
