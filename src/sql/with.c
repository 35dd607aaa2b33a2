#include "sql/with.h"

#include "sql/lexer.h"

sql_with sql_split_with(arena *mem, str clause) {
    sql_with with = {0};
    if (!sql_token_is(sql_next_token(&clause), "WITH")) return with;
    str ahead = clause;
    with.recursive = sql_token_is(sql_next_token(&ahead), "RECURSIVE");
    if (with.recursive) clause = ahead;
    for (str definition; sql_next_item(&clause, &definition);) {
        str rest = definition;
        VEC_PUSH(mem, &with.ctes,
                 (sql_cte){sql_token_value(mem, sql_next_token(&rest)), definition});
    }
    return with;
}

str sql_join_with(arena *mem, const sql_with *with) {
    strbuf clause = {.mem = mem};
    for (size_t i = 0; i < with->ctes.count; i++) {
        strbuf_text(&clause, i ? ", " : with->recursive ? "WITH RECURSIVE " : "WITH ");
        strbuf_add(&clause, with->ctes.items[i].definition);
    }
    strbuf_char(&clause, ' ');
    return strbuf_str(&clause);
}
