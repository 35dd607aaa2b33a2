#include "sql/spark/spelling.h"

#include "sql/lexer.h"
#include "sql/quote.h"
#include "sql/types.h"

bool spelling_may_differ(str text) {
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '`' || c == '<') return true;
        if (c == '_' && str_has_prefix_nocase(str_skip(text, i), STR("_timestamp"))) return true;
    }
    return false;
}

/* `rest` starts after `token`. What else is translated with it is taken off. */

static str translate_name(arena *mem, sql_token before, sql_token token, str rest) {
    /* Side by side, two quoted names would be read as one. */
    bool touches = (before.kind == TOKEN_QUOTED || before.kind == TOKEN_BACKTICK) &&
                   before.text.ptr + before.text.len == token.text.ptr;
    return str_format(mem, "%s%s%s", touches ? " " : "", sql_name(mem, sql_token_value(mem, token)),
                      str_has_prefix(rest, STR("\"")) ? " " : "");
}

static str translate_clock(sql_token token, str *rest) {
    str ahead = *rest;
    if (!sql_token_is(token, "CURRENT_TIMESTAMP") || !sql_token_is(sql_next_token(&ahead), "(") ||
        !sql_token_is(sql_next_token(&ahead), ")"))
        return STR_NULL;
    *rest = ahead;
    return STR("current_timestamp ");
}

/* What is no type after all, as in "AS map < 3", stays for DuckDB to judge. */
static str translate_type(arena *mem, sql_token before, sql_token token, str *rest) {
    str ahead = *rest, from = {token.text.ptr, token.text.len + rest->len};
    data_type *type;
    silt_error ignored;
    if (!sql_token_in(before, "AS ::") || !sql_token_in(token, "STRUCT ARRAY MAP") ||
        !sql_token_is(sql_next_token(&ahead), "<") ||
        sql_take_type(mem, &from, SQL_DUCKDB, &type, &ignored) != SILT_OK)
        return STR_NULL;
    *rest = from;
    return str_format(mem, "%s ", sql_type(mem, type));
}

void spelling_translate(strbuf *out, str text) {
    str rest = text;
    sql_token before = {.kind = TOKEN_END};
    for (sql_token token; (token = sql_next_token(&rest)).kind != TOKEN_END; before = token) {
        str translated = STR_NULL;
        if (token.kind == TOKEN_BACKTICK) {
            translated = translate_name(out->mem, before, token, rest);
        } else if (token.kind == TOKEN_WORD) {
            translated = translate_clock(token, &rest);
            if (!translated.ptr) translated = translate_type(out->mem, before, token, &rest);
        }
        if (!translated.ptr) continue;
        strbuf_add(out, str_slice(text, 0, (size_t)(token.text.ptr - text.ptr)));
        strbuf_add(out, translated);
        text = rest;
    }
    strbuf_add(out, text);
}
