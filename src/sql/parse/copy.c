/* COPY TO, COPY FROM and COPY INTO. */
#include "sql/parse/grammar.h"
#include "sql/quote.h"

static silt_status parse_copy_options(parser *p, sql_arguments *out) {
    parser_accept(p, "WITH");
    return sql_token_is(p->token, "(") ? parser_options(p, out) : SILT_OK;
}

static str select_columns(arena *mem, const str_list *columns, str table) {
    strbuf query = {.mem = mem};
    strbuf_text(&query, columns->count > 0 ? "SELECT " : "SELECT *");
    for (size_t i = 0; i < columns->count; i++)
        strbuf_format(&query, "%s%s", i > 0 ? ", " : "", sql_name(mem, columns->items[i]));
    strbuf_format(&query, " FROM %.*s", STR_ARG(table));
    return strbuf_str(&query);
}

static silt_status parse_copy_sides(parser *p, sql_statement *s) {
    sql_copy *copy = &s->copy;
    if (sql_token_is(p->token, "(")) {
        TRY(parser_bracketed(p, &copy->query));
    } else {
        TRY(parser_table(p, &s->target));
        TRY(parser_table_as_of(p, &s->target.as_of));
        str table = parser_since(p, s->target.text.ptr);
        if (sql_token_is(p->token, "(")) TRY(parser_names(p, &copy->columns));
        p->may_defer = parser_accept(p, "FROM");
        if (p->may_defer) {
            TRY(parser_string(p, &copy->source));
            return parse_copy_options(p, &copy->options);
        }
        copy->query = select_columns(p->mem, &copy->columns, table);
        copy->columns = (str_list){0};
    }
    TRY(parser_expect(p, "TO"));
    s->target = (sql_table_ref){.text = p->token.text};
    TRY(parser_string(p, &s->target.path));
    return parse_copy_options(p, &copy->options);
}

silt_status parse_copy(parser *p, sql_statement *s) {
    silt_status status = parse_copy_sides(p, s);
    if (p->may_defer) return status;
    const sql_argument *format = sql_argument_find(&s->copy.options, "format");
    s->kind = format && str_is_nocase(format->value, "delta") ? SQL_COPY_TO : SQL_OTHER;
    return s->kind == SQL_OTHER ? SILT_OK : status;
}

static silt_status parse_copy_source(parser *p, sql_copy *copy) {
    if (!parser_accept(p, "(")) return parser_string(p, &copy->source);
    TRY(parser_expect(p, "SELECT"));
    TRY(parser_span(p, "FROM", &copy->select_list));
    TRY(parser_expect(p, "FROM"));
    TRY(parser_string(p, &copy->source));
    return parser_expect(p, ")");
}

static silt_status parse_files(parser *p, str_list *out) {
    TRY(parser_expect(p, "("));
    do {
        str file = STR_NULL;
        TRY(parser_string(p, &file));
        VEC_PUSH(p->mem, out, file);
    } while (parser_more(p));
    return parser_expect(p, ")");
}

static silt_status parse_validate(parser *p, int64_t *rows) {
    *rows = INT64_MAX;
    if (parser_accept(p, "ALL") || p->token.kind != TOKEN_NUMBER) return SILT_OK;
    parser at_number = *p;
    TRY(parser_integer(p, rows));
    return *rows > 0 ? parser_expect(p, "ROWS")
                     : parser_fail(&at_number, "a number of rows from 1 up");
}

static silt_status parse_copy_clause(parser *p, sql_copy *copy) {
    sql_token word = p->token;
    if (parser_accept(p, "VALIDATE")) return parse_validate(p, &copy->validated_rows);
    if (!parser_accept_any(p, "FILEFORMAT FILES PATTERN FORMAT_OPTIONS COPY_OPTIONS"))
        return parser_fail(p,
                           "FILEFORMAT, VALIDATE, FILES, PATTERN, FORMAT_OPTIONS or COPY_OPTIONS");
    parser_accept(p, "=");
    if (sql_token_is(word, "FILEFORMAT")) return parser_key(p, &copy->format);
    if (sql_token_is(word, "FILES")) return parse_files(p, &copy->files);
    if (sql_token_is(word, "PATTERN")) return parser_string(p, &copy->pattern);
    return parser_options(p, sql_token_is(word, "COPY_OPTIONS") ? &copy->options
                                                                : &copy->format_options);
}

silt_status parse_copy_into(parser *p, sql_statement *s) {
    sql_copy *copy = &s->copy;
    TRY(parse_target(p, s));
    if (sql_token_is(p->token, "(")) TRY(parser_names(p, &copy->columns));
    TRY(parser_expect(p, "FROM"));
    TRY(parse_copy_source(p, copy));
    while (p->token.kind != TOKEN_END) TRY(parse_copy_clause(p, copy));
    return copy->format.ptr ? SILT_OK : parser_fail(p, "FILEFORMAT = CSV, JSON or PARQUET");
}
