#include "sql/definition.h"

#include "sql/parse/parser.h"
#include "sql/quote.h"
#include "sql/statement.h"

/* --- The statements --- */

static bool accept_object(parser *p, sql_definition_change *out) {
    out->is_macro = parser_accept_any(p, "MACRO FUNCTION");
    if (!out->is_macro) {
        out->says_table = out->action != SQL_CREATES && parser_accept(p, "TABLE");
        return out->says_table || parser_accept(p, "VIEW");
    }
    if (out->action != SQL_CREATES) parser_accept(p, "TABLE");
    return true;
}

static silt_status parse_aliases(parser *p, sql_definition_change *out) {
    do {
        str_pair column = {0};
        TRY(parser_name(p, &column.key));
        VEC_PUSH(p->mem, &out->aliases, column.key);
        if (!parser_accept(p, "COMMENT")) continue;
        TRY(parser_string(p, &column.value));
        VEC_PUSH(p->mem, &out->column_comments, column);
    } while (parser_more(p));
    return parser_expect(p, ")");
}

static silt_status parse_body(parser *p, bool recursive, sql_definition_change *out) {
    const char *after_name = p->token.text.ptr;
    str aliases = STR_NULL;
    if (out->or_replace && out->if_not_exists)
        return error_set(p->err, SILT_INVALID, "Leave one of them out.",
                         "REPLACE and IF NOT EXISTS contradict each other");
    if (out->is_macro) {
        if (!sql_token_is(p->token, "(")) return parser_fail(p, "the macro's parameters");
    } else {
        if (parser_accept(p, "(")) TRY(parse_aliases(p, out));
        aliases = parser_since(p, after_name);
        if (parser_accept(p, "COMMENT")) TRY(parser_string(p, &out->comment));
        TRY(parser_expect(p, "AS"));
        if (p->token.kind == TOKEN_END) return parser_fail(p, "a query");
    }
    const char *start = p->token.text.ptr;
    while (p->token.kind != TOKEN_END) parser_skip(p);
    out->body = parser_since(p, start);
    if (!recursive) return SILT_OK;
    const char *name = sql_name(p->mem, sql_table_label(&out->name));
    out->body = str_format(p->mem, "WITH RECURSIVE %s %.*s AS (%.*s) FROM %s", name,
                           STR_ARG(aliases), STR_ARG(out->body), name);
    return SILT_OK;
}

static silt_status parse_rest(parser *p, bool recursive, sql_definition_change *out) {
    if (out->action == SQL_CREATES) return parse_body(p, recursive, out);
    if (out->action == SQL_DROPS) {
        parser_accept_any(p, "CASCADE RESTRICT");
    } else if (out->action == SQL_RENAMES) {
        TRY(parser_expect(p, "RENAME TO"));
        TRY(parser_table(p, &out->new_name));
    } else {
        TRY(parser_expect(p, "IS"));
        if (!parser_accept(p, "NULL")) TRY(parser_string(p, &out->comment));
    }
    return p->token.kind == TOKEN_END ? SILT_OK : parser_fail(p, "the end of the statement");
}

/* A dotted name, less its last `spare` parts, which stay in `path`. */
static bool take_name(parser *p, size_t spare, str_list *path, sql_table_ref *out) {
    const char *start = p->token.text.ptr;
    if (parser_path(p, path) != SILT_OK || path->count <= spare ||
        path->count - spare > SQL_NAME_PARTS)
        return false;
    *out = (sql_table_ref){.part_count = path->count - spare, .text = parser_since(p, start)};
    memcpy(out->parts, path->items, out->part_count * sizeof *out->parts);
    return true;
}

static bool take_head(parser *p, bool *recursive, sql_definition_change *out) {
    str_list path = {0};
    if (parser_accept(p, "CREATE")) out->action = SQL_CREATES;
    else if (parser_accept(p, "DROP")) out->action = SQL_DROPS;
    else if (parser_accept(p, "ALTER")) out->action = SQL_RENAMES;
    else if (parser_accept(p, "COMMENT ON")) out->action = SQL_COMMENTS;
    else return false;
    if (out->action == SQL_COMMENTS && parser_accept(p, "COLUMN")) {
        out->says_table = true;
        if (!take_name(p, 1, &path, &out->name)) return false;
        out->column = path.items[path.count - 1];
        out->name.text = str_join(p->mem, path.items, path.count - 1, ".");
        return true;
    }
    bool creates = out->action == SQL_CREATES;
    out->or_replace = creates && parser_accept(p, "OR REPLACE");
    out->persistent = parser_accept(p, "PERSISTENT");
    *recursive = creates && parser_at(p, "RECURSIVE VIEW") && parser_accept(p, "RECURSIVE");
    if (!accept_object(p, out)) return false;
    out->if_not_exists = creates && parser_accept(p, "IF NOT EXISTS");
    out->if_exists = !creates && parser_accept(p, "IF EXISTS");
    return take_name(p, 0, &path, &out->name);
}

sql_definition_change sql_parse_definition_change(arena *mem, str text) {
    silt_error failure;
    parser p = parser_start(mem, text, &failure);
    sql_definition_change change = {0};
    bool recursive = false;
    if (!take_head(&p, &recursive, &change)) return (sql_definition_change){0};
    if (parse_rest(&p, recursive, &change) == SILT_OK) return change;
    silt_error *flaw = NEW(mem, silt_error);
    *flaw = failure;
    change.flaw = flaw;
    return change;
}

/* --- The names in a body --- */

static void note_sequence(parser p, sql_uses *out) {
    sql_use use = {.kind = SQL_USES_SEQUENCE};
    if (parser_accept(&p, "(") && p.token.kind == TOKEN_STRING &&
        sql_parse_table_name(p.mem, sql_token_value(p.mem, p.token), &use.name, p.err) == SILT_OK &&
        use.name.part_count)
        VEC_PUSH(p.mem, out, use);
}

/* "t (a, b)" is not a call where it names a CTE or gives an alias. */
static bool is_call(parser p, sql_token before, bool starts_macro) {
    if (sql_token_in(before, ") AS") && !starts_macro) return false;
    parser_skip(&p);
    return !parser_at(&p, "AS (") && !parser_at(&p, "AS MATERIALIZED");
}

sql_uses sql_find_uses(arena *mem, str body) {
    silt_error ignored;
    parser p = parser_start(mem, body, &ignored);
    sql_uses uses = {0};
    VEC(bool) casts = {0}; /* for each open bracket, whether it is a CAST's */
    bool in_parameters = sql_token_is(p.token, "("); /* of a macro, or of its next overload */
    while (p.token.kind != TOKEN_END) {
        sql_token before = p.previous;
        bool starts_macro = in_parameters && !casts.count && sql_token_is(before, "AS");
        if (starts_macro) in_parameters = false;
        if (!parser_at_plain_name(&p)) {
            in_parameters |= !casts.count && parser_at(&p, ", (");
            int nesting = sql_token_nesting(p.token);
            if (nesting > 0) VEC_PUSH(mem, &casts, sql_token_in(before, "CAST TRY_CAST"));
            if (nesting < 0 && casts.count) casts.count--;
            parser_advance(&p);
            continue;
        }
        str_list path = {0};
        sql_use use = {.kind = SQL_USES_FUNCTION, .is_method = sql_token_is(before, ".")};
        const char *start = p.token.text.ptr;
        if (!take_name(&p, 0, &path, &use.name)) {
            if (p.token.text.ptr == start) parser_advance(&p); /* no name after all, such as "" */
            continue;
        }
        if (sql_token_is(before, "::") || p.token.kind == TOKEN_STRING ||
            (sql_token_is(before, "AS") && casts.count && casts.items[casts.count - 1]))
            use.kind = SQL_USES_TYPE;
        else if (!sql_token_is(p.token, "(") || !is_call(p, before, starts_macro)) continue;
        VEC_PUSH(mem, &uses, use);
        if (sql_token_in(p.previous, "NEXTVAL CURRVAL")) note_sequence(p, &uses);
    }
    return uses;
}
