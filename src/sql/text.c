/* The questions of text.h that need more than the lexer. */
#include "sql/text.h"

#include "sql/parse/parser.h"

bool sql_is_name(str text) {
    for (;;) {
        if (!sql_token_is_name(sql_next_token(&text))) return false;
        sql_token next = sql_next_token(&text);
        if (!sql_token_is(next, ".")) return next.kind == TOKEN_END;
    }
}

bool sql_has_subquery(arena *mem, str expression) {
    for (parser p = parser_start(mem, expression, NULL); p.token.kind != TOKEN_END;
         parser_advance(&p))
        if (sql_token_is(p.previous, "(") && !sql_token_is(p.token, "(") && parser_at_query(&p))
            return true;
    return false;
}
