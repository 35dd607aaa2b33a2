#include "command/rows/whole_row.h"

#include "sql/lexer.h"
#include "sql/quote.h"

static bool stands_alone(arena *mem, str text, str label) {
    for (sql_token token; (token = sql_next_token(&text)).kind != TOKEN_END;) {
        str ahead = text;
        if (sql_token_is_name(token) && !sql_token_is(sql_next_token(&ahead), ".") &&
            str_eq_nocase(sql_token_value(mem, token), label))
            return true;
    }
    return false;
}

bool whole_row_is_named(arena *mem, const statement_spans *spans, str label) {
    for (size_t i = 0; i < spans->expressions.count; i++)
        if (stands_alone(mem, *spans->expressions.items[i], label)) return true;
    return false;
}

const char *whole_row_added(arena *mem, const char *rows, const str_list *columns, str label) {
    strbuf fields = {.mem = mem};
    for (size_t i = 0; i < columns->count; i++) {
        const char *name = sql_name(mem, columns->items[i]);
        strbuf_format(&fields, "%s%s := _silt_rows.%s", i ? ", " : "", name, name);
    }
    return str_format(mem, "(SELECT *, struct_pack(%s) AS %s FROM %s AS _silt_rows)",
                      strbuf_str(&fields).ptr, sql_name(mem, label), rows)
        .ptr;
}

/* `rest` follows the word COLUMNS. */
static bool opens_star(str rest) {
    if (!sql_token_is(sql_next_token(&rest), "(")) return false;
    sql_token token = sql_next_token(&rest);
    while (sql_token_is_name(token) && sql_token_is(sql_next_token(&rest), "."))
        token = sql_next_token(&rest);
    return sql_token_is(token, "*");
}

silt_status whole_row_check_stars(const statement_spans *spans, silt_error *err) {
    for (size_t i = 0; i < spans->expressions.count; i++) {
        str rest = *spans->expressions.items[i];
        int depth = 0;
        sql_token previous = {.kind = TOKEN_END};
        for (sql_token token; (token = sql_next_token(&rest)).kind != TOKEN_END; previous = token) {
            /* A subquery's star is about its own tables. */
            if (depth > 0) depth += sql_token_nesting(token);
            else if (sql_token_is(token, "SELECT") ||
                     (sql_token_is(token, "FROM") && sql_token_is(previous, "(")))
                depth = 1;
            else if (sql_token_is(token, "COLUMNS") && opens_star(rest))
                return error_set(err, SILT_INVALID, "Name the columns.",
                                 "COLUMNS(*) cannot be used in UPDATE, DELETE or MERGE");
        }
    }
    return SILT_OK;
}
