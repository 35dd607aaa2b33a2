#include "sql/parse/parser.h"

#include "base/bounds.h"

enum { QUOTED_BYTES = 40 };

static parser start(arena *mem, str text, bool is_spark, silt_error *err) {
    if (!text.ptr) text = STR("");
    parser p = {.mem = mem, .err = err, .text = text, .rest = text, .is_spark = is_spark};
    p.token.text.ptr = text.ptr;
    parser_advance(&p);
    return p;
}

parser parser_start(arena *mem, str text, silt_error *err) {
    return start(mem, text, false, err);
}

parser parser_start_spark(arena *mem, str text, silt_error *err) {
    return start(mem, text, true, err);
}

static sql_token next_token(const parser *p, str *rest) {
    return p->is_spark ? spark_next_token(rest) : sql_next_token(rest);
}

void parser_advance(parser *p) {
    p->previous = p->token;
    p->token = next_token(p, &p->rest);
}

sql_token parser_peek(const parser *p) {
    str rest = p->rest;
    return next_token(p, &rest);
}

static bool is_word(sql_token token, str word) {
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) &&
           str_eq_nocase(token.text, word);
}

bool parser_accept(parser *p, const char *words) {
    str word = {words, strcspn(words, " ")};
    if (!is_word(p->token, word)) return false;
    parser ahead = *p;
    for (parser_advance(&ahead); word.ptr[word.len] == ' '; parser_advance(&ahead)) {
        word.ptr += word.len + 1;
        word.len = strcspn(word.ptr, " ");
        if (!is_word(ahead.token, word)) return false;
    }
    *p = ahead;
    return true;
}

bool parser_at(const parser *p, const char *words) {
    parser ahead = *p;
    return parser_accept(&ahead, words);
}

bool parser_accept_any(parser *p, const char *choices) {
    if (!sql_token_in(p->token, choices)) return false;
    parser_advance(p);
    return true;
}

silt_status parser_expect(parser *p, const char *words) {
    return parser_accept(p, words) ? SILT_OK : parser_fail(p, words);
}

str parser_since(const parser *p, const char *start) {
    const char *end = p->previous.text.ptr + p->previous.text.len;
    return (str){start, end > start ? (size_t)(end - start) : 0};
}

const char *parser_position(arena *mem, str text, const char *place) {
    size_t line = 1;
    size_t column = 1;
    for (const char *c = text.ptr; c < place; c++) {
        column = *c == '\n' ? 1 : column + ((*c & 0xC0) != 0x80);
        line += *c == '\n';
    }
    return str_format(mem, "line %zu, column %zu", line, column).ptr;
}

void parser_describe_error(const parser *p, const char *expected) {
    const char *near = "";
    if (p->token.kind == TOKEN_END) near = " at end of input";
    else if (!p->secret && p->token.kind != TOKEN_UNCLOSED)
        near = str_format(p->mem, " at or near \"%.*s\"",
                          STR_ARG(str_clip(p->token.text, QUOTED_BYTES)))
                   .ptr;
    error_format(p->err, NULL, "syntax error%s (%s): expected %s", near,
                 parser_position(p->mem, p->text, p->token.text.ptr), expected);
}

static const char *closer_of(char opener) {
    if (opener == '(') return ")";
    return opener == '[' ? "]" : "}";
}

silt_status parser_check_shape(parser p) {
    if (p.text.len > LIMIT_STATEMENT_BYTES)
        return error_set(p.err, SILT_LIMIT, "Load large data from a file instead.",
                         "the statement is longer than the limit of %zu MB",
                         LIMIT_STATEMENT_BYTES >> 20);
    char open[LIMIT_SQL_DEPTH];
    size_t depth = 0;
    for (; p.token.kind != TOKEN_END; p.token = next_token(&p, &p.rest)) {
        if (p.token.kind == TOKEN_UNCLOSED)
            return parser_fail(&p, "an end to the unterminated string, name or comment");
        int nesting = sql_token_nesting(p.token);
        if (nesting > 0 && depth == LIMIT_SQL_DEPTH)
            return error_set(p.err, SILT_LIMIT, NULL,
                             "brackets are nested deeper than the limit of %d", LIMIT_SQL_DEPTH);
        if (nesting > 0) open[depth++] = p.token.text.ptr[0];
        if (nesting >= 0) continue;
        if (depth == 0) return parser_fail(&p, "an opening bracket before this one");
        if (p.token.text.ptr[0] != *closer_of(open[depth - 1])) break;
        depth--;
    }
    return depth == 0 ? SILT_OK : parser_fail(&p, closer_of(open[depth - 1]));
}

bool parser_at_plain_name(const parser *p) {
    /* The words that DuckDB reserves, of those that can meet a table's name. */
    static const char reserved[] =
        "ALL AND ANTI AS ASOF AT CASE CHECK CREATE CROSS DEFAULT DESCRIBE DISTINCT DO ELSE END "
        "EXCEPT FETCH FOR FROM FULL GROUP HAVING IN INNER INTERSECT INTO IS JOIN LATERAL LEFT "
        "LIMIT NATURAL NOT NULL OFFSET ON ONLY OR ORDER OUTER PIVOT PIVOT_LONGER PIVOT_WIDER "
        "POSITIONAL QUALIFY RETURNING RIGHT SELECT SEMI SET SHOW SUMMARIZE TABLE TABLESAMPLE THEN "
        "TO UNION UNPIVOT USING VALUES WHEN WHERE WINDOW WITH";
    return sql_token_is_name(p->token) && !sql_token_in(p->token, reserved);
}

bool parser_at_query(const parser *p) {
    parser ahead = *p;
    while (parser_accept(&ahead, "(")) continue;
    if (sql_token_in(ahead.token, "VALUES WITH"))
        return sql_token_is(ahead.token, "VALUES") == sql_token_is(parser_peek(&ahead), "(");
    return sql_token_in(ahead.token, "SELECT FROM TABLE PIVOT UNPIVOT PIVOT_WIDER "
                                     "PIVOT_LONGER DESCRIBE SHOW SUMMARIZE");
}

void parser_skip(parser *p) {
    ptrdiff_t depth = 0;
    do {
        depth += sql_token_nesting(p->token);
        parser_advance(p);
    } while (depth > 0 && p->token.kind != TOKEN_END);
}

static bool at_end_of_group(const parser *p) {
    return p->token.kind == TOKEN_END || sql_token_nesting(p->token) < 0;
}

silt_status parser_span(parser *p, const char *stops, str *out) {
    const char *start = p->token.text.ptr;
    size_t cases = 0;
    for (; !at_end_of_group(p); parser_skip(p)) {
        /* A word is no keyword after a dot, and FROM is none in IS DISTINCT FROM. */
        if (p->token.kind == TOKEN_WORD && sql_token_in(p->previous, ". DISTINCT")) continue;
        bool is_first_word = p->token.kind == TOKEN_WORD && p->token.text.ptr == start;
        if (sql_token_is(p->token, "CASE")) cases++;
        else if (cases > 0) cases -= sql_token_is(p->token, "END");
        else if (!is_first_word && sql_token_in(p->token, stops)) break;
    }
    *out = parser_since(p, start);
    return out->len > 0 ? SILT_OK : parser_fail(p, "an expression");
}

silt_status parser_bracketed(parser *p, str *out) {
    TRY(parser_expect(p, "("));
    TRY(parser_span(p, "", out));
    return parser_expect(p, ")");
}

str parser_type_span(parser *p) {
    const char *start = p->token.text.ptr;
    size_t angles = 0;
    for (; !at_end_of_group(p); parser_skip(p)) {
        if (sql_token_is(p->token, "<")) angles++;
        else if (angles > 0) angles -= sql_token_is(p->token, ">");
        else if (sql_token_in(p->token, ", NOT NULL DEFAULT COMMENT GENERATED AS CONSTRAINT CHECK "
                                        "PRIMARY UNIQUE REFERENCES COLLATE FIRST AFTER USING"))
            break;
    }
    str span = parser_since(p, start);
    return span.len > 0 ? span : STR_NULL;
}

static silt_status take_value(parser *p, str *out) {
    *out = sql_token_value(p->mem, p->token);
    if (memchr(out->ptr, 0, out->len) || !str_is_utf8(*out))
        return parser_fail(p, "valid UTF-8 without a NUL");
    parser_advance(p);
    return SILT_OK;
}

silt_status parser_name(parser *p, str *out) {
    bool is_empty = p->token.kind != TOKEN_WORD && p->token.text.len == 2;
    if (!sql_token_is_name(p->token) || is_empty) return parser_fail(p, "a name");
    return take_value(p, out);
}

silt_status parser_string(parser *p, str *out) {
    if (p->token.kind != TOKEN_STRING && p->token.kind != TOKEN_QUOTED &&
        p->token.kind != TOKEN_SPARK_STRING)
        return parser_fail(p, "a string in quotes");
    return take_value(p, out);
}

silt_status parser_integer(parser *p, int64_t *out) {
    parser ahead = *p;
    parser_accept_any(&ahead, "+ -");
    parser_skip(&ahead);
    str digits = STR_NULL;
    if (!sql_constant(p->mem, parser_since(&ahead, p->token.text.ptr), &digits) ||
        !str_to_int64(digits, out))
        return parser_fail(p, "a whole number");
    *p = ahead;
    return SILT_OK;
}

silt_status parser_path(parser *p, str_list *out) {
    do {
        str name = STR_NULL;
        TRY(parser_name(p, &name));
        VEC_PUSH(p->mem, out, name);
    } while (parser_accept(p, "."));
    return SILT_OK;
}

bool parser_more(parser *p) {
    return parser_accept(p, ",") && !sql_token_is(p->token, ")");
}

silt_status parser_paths(parser *p, sql_paths *out) {
    bool bracketed = parser_accept(p, "(");
    do {
        str_list path = {0};
        TRY(parser_path(p, &path));
        VEC_PUSH(p->mem, out, path);
    } while (parser_more(p));
    return bracketed ? parser_expect(p, ")") : SILT_OK;
}

silt_status parser_names(parser *p, str_list *out) {
    TRY(parser_expect(p, "("));
    do {
        str name = STR_NULL;
        TRY(parser_name(p, &name));
        VEC_PUSH(p->mem, out, name);
    } while (parser_more(p));
    return parser_expect(p, ")");
}

silt_status parser_key(parser *p, str *out) {
    if (p->token.kind == TOKEN_STRING) return parser_string(p, out);
    str_list path = {0};
    TRY(parser_path(p, &path));
    *out = str_join(p->mem, path.items, path.count, ".");
    return SILT_OK;
}

silt_status parser_options(parser *p, sql_arguments *out) {
    TRY(parser_expect(p, "("));
    if (parser_accept(p, ")")) return SILT_OK;
    do {
        sql_argument option = {0};
        TRY(parser_key(p, &option.name));
        if (parser_accept_any(p, "= => :=") || !sql_token_in(p->token, ", )")) {
            TRY(parser_span(p, ",", &option.expression));
            sql_constant(p->mem, option.expression, &option.value);
        }
        VEC_PUSH(p->mem, out, option);
    } while (parser_more(p));
    return parser_expect(p, ")");
}

sql_argument parser_argument_of(arena *mem, str span) {
    sql_argument argument = {.expression = span};
    str rest = span;
    sql_token name = sql_next_token(&rest);
    if (sql_token_is_name(name) && sql_token_in(sql_next_token(&rest), "= => :=")) {
        argument.name = sql_token_value(mem, name);
        argument.expression = sql_skip_space(rest);
    }
    sql_constant(mem, argument.expression, &argument.value);
    return argument;
}

silt_status parser_arguments(parser *p, sql_arguments *out) {
    TRY(parser_expect(p, "("));
    if (parser_accept(p, ")")) return SILT_OK;
    do {
        str span = STR_NULL;
        TRY(parser_span(p, ",", &span));
        VEC_PUSH(p->mem, out, parser_argument_of(p->mem, span));
    } while (parser_more(p));
    return parser_expect(p, ")");
}
