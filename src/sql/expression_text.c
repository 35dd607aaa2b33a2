#include "sql/expression_text.h"

#include "sql/lexer.h"
#include "sql/quote.h"
#include "sql/references.h"

static bool token_names(arena *mem, sql_token token, str name) {
    if (token.kind == TOKEN_WORD) return str_eq_nocase(token.text, name);
    return sql_token_is_name(token) && str_eq_nocase(sql_token_value(mem, token), name);
}

static bool dot_follows(str rest) {
    return sql_token_is(sql_next_token(&rest), ".");
}

bool sql_mentions(arena *mem, str text, str name) {
    for (sql_token token; (token = sql_next_token(&text)).kind != TOKEN_END;)
        if (token_names(mem, token, name)) return true;
    return false;
}

bool sql_mentions_alone(arena *mem, str text, str name) {
    for (sql_token token; (token = sql_next_token(&text)).kind != TOKEN_END;)
        if (token_names(mem, token, name) && !dot_follows(text)) return true;
    return false;
}

str_list sql_string_constants(arena *mem, str text) {
    str_list found = {0};
    for (sql_token token; (token = sql_next_token(&text)).kind != TOKEN_END;)
        if (token.kind == TOKEN_STRING) VEC_PUSH(mem, &found, sql_token_value(mem, token));
    return found;
}

static bool starts_query(sql_token token, sql_token previous) {
    return sql_token_in(token, "SELECT TABLE PIVOT UNPIVOT") ||
           (sql_token_is(token, "FROM") && sql_token_is(previous, "("));
}

static bool spells_query(str text) {
    sql_token previous = {.kind = TOKEN_END};
    for (sql_token token; (token = sql_next_token(&text)).kind != TOKEN_END; previous = token)
        if (starts_query(token, previous)) return true;
    return false;
}

/* `rest` follows the word COLUMNS. */
static bool opens_star(str rest) {
    if (!sql_token_is(sql_next_token(&rest), "(")) return false;
    sql_token token = sql_next_token(&rest);
    while (sql_token_is_name(token) && sql_token_is(sql_next_token(&rest), "."))
        token = sql_next_token(&rest);
    return sql_token_is(token, "*");
}

bool sql_has_columns_star(str text) {
    int depth = 0;
    sql_token previous = {.kind = TOKEN_END};
    for (sql_token token; (token = sql_next_token(&text)).kind != TOKEN_END; previous = token) {
        if (depth > 0) depth += sql_token_nesting(token);
        else if (starts_query(token, previous)) depth = 1;
        else if (sql_token_is(token, "COLUMNS") && opens_star(text)) return true;
    }
    return false;
}

/* Takes `name.` off the front of `*rest`, if it is there. */
static bool take_qualifier(arena *mem, str *rest, str name) {
    str ahead = *rest;
    if (!token_names(mem, sql_next_token(&ahead), name) ||
        !sql_token_is(sql_next_token(&ahead), "."))
        return false;
    *rest = ahead;
    return true;
}

/* The same for a table's name with at least its schema. */
static bool take_long_qualifier(arena *mem, str *rest, const sql_table_ref *table) {
    for (size_t first = 0; first + 1 < table->part_count; first++) {
        str ahead = *rest;
        size_t i = first;
        while (i < table->part_count && take_qualifier(mem, &ahead, table->parts[i])) i++;
        if (i < table->part_count) continue;
        *rest = ahead;
        return true;
    }
    return false;
}

/* Moves the next token, with the space before it, from `*rest` to `out`. */
static sql_token copy_token(str *rest, strbuf *out) {
    str before = *rest;
    sql_token token = sql_next_token(rest);
    if (token.kind != TOKEN_END) strbuf_add(out, str_slice(before, 0, before.len - rest->len));
    return token;
}

str sql_shorten_qualifiers(arena *mem, str text, const sql_table_ref *table) {
    if (!text.ptr || table->alias.ptr || table->part_count < 2) return text;
    str label = sql_table_label(table);
    if (spells_query(text) && sql_mentions_alone(mem, text, label)) return text;
    strbuf shorter = {.mem = mem};
    sql_token token = {.kind = TOKEN_END};
    do {
        if (!sql_token_is(token, ".") && take_long_qualifier(mem, &text, table))
            strbuf_format(&shorter, " %s.", sql_name(mem, label));
        token = copy_token(&text, &shorter);
    } while (token.kind != TOKEN_END);
    return strbuf_str(&shorter);
}

str sql_drop_qualifier(arena *mem, str text, str label, str column) {
    strbuf shorter = {.mem = mem};
    sql_token token = {.kind = TOKEN_END};
    do {
        str rest = text;
        if (!sql_token_is(token, ".") && take_qualifier(mem, &rest, label)) {
            str ahead = rest;
            if (token_names(mem, sql_next_token(&ahead), column)) {
                strbuf_char(&shorter, ' ');
                text = rest;
            }
        }
        token = copy_token(&text, &shorter);
    } while (token.kind != TOKEN_END);
    return strbuf_str(&shorter);
}

silt_status sql_sole_table(arena *mem, str source, const sql_table_ref **out, silt_error *err) {
    sql_references found = {0};
    if (source.ptr && !spells_query(source))
        TRY(sql_find_source_references(mem, source, &found, err));
    *out = found.list.count == 1 ? &found.list.items[0].table : NULL;
    return SILT_OK;
}
