/* Constraints: CHECK, and keys that are only declared. */
#include "sql/parse/grammar.h"
#include "sql/quote.h"

static const char *const key_words[] = {[SQL_KEY_PRIMARY] = "PRIMARY KEY",
                                        [SQL_KEY_UNIQUE] = "UNIQUE",
                                        [SQL_KEY_FOREIGN] = "FOREIGN KEY"};

static silt_status parse_parent(parser *p, sql_key *key) {
    TRY(parser_expect(p, "REFERENCES"));
    TRY(parser_table(p, &key->parent));
    if (!sql_token_is(p->token, "(")) return SILT_OK;
    parser at_columns = *p;
    TRY(parser_names(p, &key->parent_columns));
    if (key->parent_columns.count == key->columns.count) return SILT_OK;
    return parser_fail(&at_columns, "as many columns as the foreign key has");
}

static silt_status parse_key(parser *p, str column, sql_key *key) {
    if (parser_accept(p, "PRIMARY KEY")) key->kind = SQL_KEY_PRIMARY;
    else if (parser_accept(p, "UNIQUE")) key->kind = SQL_KEY_UNIQUE;
    else if (parser_accept(p, "FOREIGN KEY") || column.ptr) key->kind = SQL_KEY_FOREIGN;
    else return parser_fail(p, "CHECK, PRIMARY KEY, UNIQUE or FOREIGN KEY");
    if (column.ptr) VEC_PUSH(p->mem, &key->columns, column);
    else TRY(parser_names(p, &key->columns));
    if (key->kind == SQL_KEY_FOREIGN) TRY(parse_parent(p, key));
    /* No answer of silt's ever relies on a key, so these two words change nothing. */
    parser_accept_any(p, "RELY NORELY");
    if (!parser_accept(p, "NOT ENFORCED"))
        return parser_refuse(p, key_words[key->kind],
                             "Delta cannot enforce it. Add NOT ENFORCED to declare it all the "
                             "same; NOT NULL and CHECK are enforced.");
    parser_accept_any(p, "RELY NORELY");
    return SILT_OK;
}

silt_status parse_constraint(parser *p, str column, sql_check *out) {
    if (parser_accept(p, "CONSTRAINT")) TRY(parser_name(p, &out->name));
    if (parser_accept(p, "CHECK")) return parser_bracketed(p, &out->expression);
    sql_key *key = NEW(p->mem, sql_key);
    out->key = key;
    return parse_key(p, column, key);
}

silt_status sql_parse_key(arena *mem, str text, sql_key *out, silt_error *err) {
    parser p = parser_start(mem, text, err);
    *out = (sql_key){0};
    TRY(parse_key(&p, STR_NULL, out));
    return p.token.kind == TOKEN_END ? SILT_OK : parser_fail(&p, "the end of the key");
}

static void add_names(strbuf *out, const str_list *names) {
    for (size_t i = 0; i < names->count; i++) {
        strbuf_text(out, i == 0 ? " (" : ", ");
        sql_quote_name(out, names->items[i]);
    }
    if (names->count > 0) strbuf_char(out, ')');
}

str sql_key_text(arena *mem, const sql_key *key) {
    strbuf out = {.mem = mem};
    strbuf_text(&out, key_words[key->kind]);
    add_names(&out, &key->columns);
    if (key->kind == SQL_KEY_FOREIGN) {
        strbuf_text(&out, " REFERENCES ");
        if (key->parent.path.ptr) sql_quote_text(&out, key->parent.path);
        else sql_quote_names(&out, key->parent.parts, key->parent.part_count);
        add_names(&out, &key->parent_columns);
    }
    strbuf_text(&out, " NOT ENFORCED");
    return strbuf_str(&out);
}
