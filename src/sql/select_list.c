#include "sql/select_list.h"

#include "sql/lexer.h"

typedef VEC(sql_token) token_list;

static bool is_passed(const token_list *item) {
    const sql_token *tokens = item->items;
    if (item->count > 3 || !sql_token_is_name(tokens[0]) || sql_token_in(tokens[0], "NOT DISTINCT"))
        return false;
    if (item->count == 3 && !sql_token_is(tokens[1], "AS")) return false;
    sql_token last = tokens[item->count - 1];
    return sql_token_is_name(last) && !sql_token_in(last, "ISNULL NOTNULL");
}

static bool is_star(const token_list *item) {
    const sql_token *tokens = item->items;
    if (sql_token_is(tokens[0], "DISTINCT")) return item->count > 1 && sql_token_is(tokens[1], "*");
    return sql_token_is(tokens[0], "*") ||
           (item->count == 4 && sql_token_is(tokens[0], "COLUMNS") && sql_token_is(tokens[2], "*"));
}

static void add_item(arena *mem, const token_list *item, size_t position, sql_select_list *out) {
    const sql_token *tokens = item->items;
    if (is_passed(item)) {
        VEC_PUSH(mem, &out->passed,
                 (sql_passed_column){sql_token_value(mem, tokens[0]),
                                     sql_token_value(mem, tokens[item->count - 1]), position});
        return;
    }
    out->stars += is_star(item);
    for (size_t i = 0; i < item->count; i++) {
        bool is_label = i > 0 && sql_token_in(tokens[i - 1], "AS . ::");
        if (!is_label && (sql_token_is_name(tokens[i]) || tokens[i].kind == TOKEN_STRING))
            map_put(&out->mentions, str_lower(mem, sql_token_value(mem, tokens[i])), mem);
    }
}

sql_select_list sql_read_select_list(arena *mem, str list) {
    sql_select_list out = {.mentions = {.mem = mem}};
    token_list item = {0};
    size_t position = 0;
    for (int depth = 0;;) {
        sql_token token = sql_next_token(&list);
        depth += sql_token_nesting(token);
        if (token.kind != TOKEN_END && (depth > 0 || !sql_token_is(token, ","))) {
            VEC_PUSH(mem, &item, token);
            continue;
        }
        if (item.count > 0) add_item(mem, &item, position++, &out);
        if (token.kind == TOKEN_END) return out;
        item.count = 0;
    }
}
