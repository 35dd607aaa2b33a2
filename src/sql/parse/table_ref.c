/* A table as a statement names it: name or path, time travel, alias. */
#include "sql/parse/parser.h"
#include "sql/statement.h"

/* In `format`."x", x is a folder only if it looks like one: there may be a schema of that name. */
static bool at_prefixed_path(const parser *p, const char *format) {
    parser ahead = *p;
    if (!sql_token_is_name(p->token) || p->token.text.len > strlen(format) + 2 ||
        !str_is_nocase(sql_token_value(p->mem, p->token), format))
        return false;
    parser_advance(&ahead);
    if (!parser_accept(&ahead, ".") || sql_token_is(parser_peek(&ahead), ".")) return false;
    sql_token last = ahead.token;
    return last.kind == TOKEN_BACKTICK || last.kind == TOKEN_STRING ||
           (last.kind == TOKEN_QUOTED && memchr(last.text.ptr, '/', last.text.len));
}

silt_status parser_table_in(parser *p, const char *format, sql_table_ref *out) {
    const char *start = p->token.text.ptr;
    bool prefixed = at_prefixed_path(p, format);
    if (prefixed) {
        parser_advance(p);
        parser_advance(p);
    }
    if (p->token.kind == TOKEN_STRING) {
        TRY(parser_string(p, &out->path));
    } else if (prefixed) {
        TRY(parser_name(p, &out->path));
    } else {
        do {
            if (out->part_count == SQL_NAME_PARTS)
                return parser_fail(p, "a name of at most three parts");
            TRY(parser_name(p, &out->parts[out->part_count++]));
        } while (parser_accept(p, "."));
    }
    out->text = parser_since(p, start);
    return SILT_OK;
}

silt_status parser_table(parser *p, sql_table_ref *out) {
    return parser_table_in(p, "delta", out);
}

/* A type's name, or a function's with its arguments. */
static void skip_named(parser *p) {
    do {
        parser_advance(p);
    } while (parser_accept(p, "."));
    if (sql_token_is(p->token, "(")) parser_skip(p);
    if (!parser_accept(p, "WITH TIME ZONE")) parser_accept(p, "WITHOUT TIME ZONE");
}

static silt_status skip_operand(parser *p) {
    parser_accept_any(p, "+ -");
    if (parser_accept(p, "INTERVAL")) {
        parser_skip(p);
        parser_accept_any(p,
                          "YEAR YEARS MONTH MONTHS WEEK WEEKS DAY DAYS HOUR HOURS MINUTE MINUTES "
                          "SECOND SECONDS MILLISECOND MILLISECONDS MICROSECOND MICROSECONDS");
    } else if (parser_at_plain_name(p) || sql_token_is(p->token, "NULL")) {
        skip_named(p);
        if (p->token.kind == TOKEN_STRING) parser_advance(p); /* DATE '...' */
    } else if (p->token.kind == TOKEN_STRING || p->token.kind == TOKEN_NUMBER ||
               p->token.kind == TOKEN_PARAMETER || sql_token_is(p->token, "(")) {
        parser_skip(p);
    } else {
        return parser_fail(p, "a version or a timestamp");
    }
    while (parser_accept(p, "::")) skip_named(p);
    return SILT_OK;
}

/* After AS OF no bracket or keyword ends the expression: a bare alias may come next. */
static silt_status parse_open_expression(parser *p, str *out) {
    const char *start = p->token.text.ptr;
    do {
        TRY(skip_operand(p));
    } while (parser_accept_any(p, "+ - * / ||") || parser_accept(p, "AT TIME ZONE"));
    *out = parser_since(p, start);
    return SILT_OK;
}

static bool accept_as_of_kind(parser *p, sql_as_of_kind *kind) {
    *kind =
        sql_token_in(p->token, "VERSION SYSTEM_VERSION") ? SQL_AS_OF_VERSION : SQL_AS_OF_TIMESTAMP;
    return parser_accept_any(p, "VERSION SYSTEM_VERSION TIMESTAMP SYSTEM_TIME");
}

static bool accept_as_of_words(parser *p, sql_as_of_kind *kind) {
    parser ahead = *p;
    parser_accept(&ahead, "FOR");
    if (!accept_as_of_kind(&ahead, kind) || !parser_accept(&ahead, "AS OF")) return false;
    *p = ahead;
    return true;
}

bool parser_at_as_of(const parser *p) {
    parser ahead = *p;
    sql_as_of_kind kind = SQL_AS_OF_NONE;
    return parser_at(p, "AT (") || accept_as_of_words(&ahead, &kind);
}

silt_status parser_as_of(parser *p, sql_as_of *out) {
    sql_as_of_kind kind = SQL_AS_OF_NONE;
    if (parser_accept(p, "AT (")) {
        if (!accept_as_of_kind(p, &kind)) return parser_fail(p, "VERSION or TIMESTAMP");
        if (!parser_accept_any(p, "=> := =")) return parser_fail(p, "=>");
        out->kind = kind;
        TRY(parser_span(p, ",", &out->expression));
        return parser_expect(p, ")");
    }
    if (!accept_as_of_words(p, &kind)) return SILT_OK;
    out->kind = kind;
    return parse_open_expression(p, &out->expression);
}

/* What follows an "@": v3, or a time as yyyyMMddHHmmssSSS. */
static bool read_moment(arena *mem, str text, sql_as_of *out) {
    bool is_version = str_has_prefix_nocase(text, STR("v"));
    str digits = str_skip(text, is_version);
    if (!digits.ptr || digits.len == 0) return false;
    if (!is_version && digits.len != strlen("yyyyMMddHHmmssSSS")) return false;
    for (size_t i = 0; i < digits.len; i++)
        if (digits.ptr[i] < '0' || digits.ptr[i] > '9') return false;
    const char *d = digits.ptr;
    if (is_version) *out = (sql_as_of){SQL_AS_OF_VERSION, digits};
    else
        *out = (sql_as_of){SQL_AS_OF_TIMESTAMP,
                           str_format(mem, "'%.4s-%.2s-%.2s %.2s:%.2s:%.2s.%.3s'", d, d + 4, d + 6,
                                      d + 8, d + 10, d + 12, d + 14)};
    return true;
}

static bool touches(sql_token first, sql_token second) {
    return first.text.ptr + first.text.len == second.text.ptr;
}

/* DuckDB has no use for an "@" after a table's name, so this takes nothing from its grammar. */
silt_status parser_table_as_of(parser *p, sql_as_of *out) {
    if (!sql_token_is(p->token, "@") || !sql_token_is_name(p->previous) ||
        !touches(p->previous, p->token))
        return parser_as_of(p, out);
    sql_token moment = parser_peek(p);
    if (!touches(p->token, moment) || !read_moment(p->mem, moment.text, out)) return SILT_OK;
    parser_advance(p);
    parser_advance(p);
    return SILT_OK;
}

bool sql_split_path_moment(arena *mem, const sql_table_ref *table, sql_table_ref *out) {
    ptrdiff_t at = str_find_last(table->path, '@');
    if (at <= 0 || table->as_of.kind != SQL_AS_OF_NONE) return false;
    *out = *table;
    out->path.len = (size_t)at;
    return read_moment(mem, str_skip(table->path, (size_t)at + 1), &out->as_of);
}

bool parser_alias(parser *p, str *out) {
    parser ahead = *p;
    bool found = parser_accept(&ahead, "AS")
                     ? sql_token_is_name(ahead.token) || ahead.token.kind == TOKEN_STRING
                     : parser_at_plain_name(p);
    if (!found) return false;
    *out = sql_token_value(p->mem, ahead.token);
    parser_advance(&ahead);
    *p = ahead;
    return true;
}

silt_status parser_table_tail(parser *p, sql_table_ref *table, table_tail *out) {
    TRY(parser_table_as_of(p, &table->as_of));
    *out = (table_tail){.end = p->previous.text.ptr + p->previous.text.len};
    const char *start = p->token.text.ptr;
    if (!parser_alias(p, &table->alias)) return SILT_OK;
    if (sql_token_is(p->token, "(") && !parser_at_query(p)) parser_skip(p);
    if (table->as_of.kind != SQL_AS_OF_NONE) return SILT_OK;
    str alias = parser_since(p, start);
    TRY(parser_as_of(p, &table->as_of));
    if (table->as_of.kind != SQL_AS_OF_NONE)
        *out = (table_tail){p->previous.text.ptr + p->previous.text.len, alias};
    return SILT_OK;
}
