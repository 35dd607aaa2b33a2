#include "engine/sql_facts.h"

#include "sql/lexer.h"

#include <ctype.h>

#define SCAN_FUNCTION "SILT_SCAN_SQL"

/* After one of these, a name is used and not defined. */
static const char BEFORE_EXPRESSION[] =
    "SELECT WHERE AND OR NOT ON BY WHEN THEN ELSE CASE HAVING QUALIFY DISTINCT FROM JOIN IN "
    "BETWEEN LIKE ILIKE USING . = == <> != < <= > >= + - / % || :: := => [";
static const char SKIPPING_WORDS[] = "WHERE JOIN HAVING QUALIFY COUNT COUNT_STAR DISTINCT";
/* These name columns by position or by pattern, or hide their SQL in a string. */
static const char RENAMING_WORDS[] = "UNION EXCEPT INTERSECT COLUMNS UNNEST UNPIVOT";
static const char HIDING_WORDS[] = "QUERY QUERY_TABLE JSON_EXECUTE_SERIALIZED_SQL";
/* A plan prints names without quotes, so a column called one of these would pass for SQL. */
static const char PLAN_WORDS[] = "and or not is null in between case when then else end as "
                                 "distinct from true false";

static sql_token peek(str rest) {
    return sql_next_token(&rest);
}

/* Takes "CREATE [OR REPLACE] [TEMP] <kind>" off `*rest`, and returns the kind. */
static sql_token take_created_kind(str *rest) {
    sql_token token = sql_next_token(rest);
    if (!sql_token_is(token, "CREATE")) return (sql_token){TOKEN_END, STR_NULL};
    do token = sql_next_token(rest);
    while (sql_token_in(token, "OR REPLACE TEMP TEMPORARY RECURSIVE"));
    return token;
}

static bool has_word(str sql, const char *words) {
    for (sql_token token; (token = sql_next_token(&sql)).kind != TOKEN_END;)
        if (sql_token_in(token, words)) return true;
    return false;
}

bool sql_needs_no_rows(str sql) {
    str rest = sql;
    if (!sql_token_in(peek(sql), "DESCRIBE DESC") &&
        !sql_token_is(take_created_kind(&rest), "VIEW"))
        return false;
    return !has_word(sql, "PIVOT PIVOT_WIDER"); /* whose columns come from its rows */
}

static bool brings_unseen_definitions(str sql) {
    sql_token verb = sql_next_token(&sql);
    if (sql_token_is(verb, "ATTACH")) return str_find(sql, STR("':memory:'")) < 0;
    return sql_token_is(verb, "IMPORT") ||
           (sql_token_is(verb, "ALTER") && sql_token_is(peek(sql), "VIEW"));
}

void sql_definitions_note(sql_definitions *known, str sql) {
    if (brings_unseen_definitions(sql)) known->incomplete = true;
    sql_token kind = take_created_kind(&sql);
    if (!sql_token_in(kind, "VIEW MACRO FUNCTION")) return;
    if (!sql_token_is(kind, "VIEW")) known->has_macros = true;

    sql_token name = sql_next_token(&sql);
    while (peek(sql).kind != TOKEN_END && !sql_token_in(peek(sql), "AS ("))
        name = sql_next_token(&sql);

    /* Schemas are not told apart, so a name keeps every text that it ever had. */
    arena *mem = known->by_name.mem;
    arena *scratch = arena_new();
    str key = str_lower(scratch, sql_token_value(scratch, name));
    str_list *texts = map_get(&known->by_name, key);
    if (!texts) {
        texts = NEW(mem, str_list);
        map_put(&known->by_name, str_copy(mem, key), texts);
    }
    arena_free(scratch);
    for (size_t i = 0; i < texts->count; i++)
        if (str_eq(texts->items[i], sql)) return;
    VEC_PUSH(mem, texts, str_copy(mem, sql));
    known->count++;
}

typedef struct {
    arena *mem;
    const sql_definitions *known;
    sql_facts facts;
    str_list pending;
    map visited;
} gatherer;

static bool prints_as_one_name(str name) {
    if (name.len == 0 || isdigit((unsigned char)name.ptr[0])) return false;
    for (size_t i = 0; i < name.len; i++) {
        unsigned char c = (unsigned char)name.ptr[i];
        if (!isalnum(c) && c != '_' && c < 0x80) return false;
    }
    for (str rest = str_from(PLAN_WORDS), word; rest.len;) {
        if (!str_cut(rest, ' ', &word, &rest)) rest = STR("");
        if (str_eq(word, name)) return false;
    }
    return true;
}

static void add_alias(gatherer *g, str name) {
    map_put(&g->facts.aliases, name, g);
}

static str name_of(gatherer *g, sql_token token) {
    return str_lower(g->mem, sql_token_value(g->mem, token));
}

/* `inside` follows a bracket. If that holds only names, it may be as in "t x(a, b)" or in
 * "WITH x(a, b) AS (...)". A call such as "WHERE year(a)" is told apart by what is around it. */
static void note_name_list(gatherer *g, sql_token before_name, sql_token name, str inside) {
    if (sql_token_in(name, BEFORE_EXPRESSION) || sql_token_in(name, "( , *")) return;
    if (sql_token_in(before_name, BEFORE_EXPRESSION) || sql_token_in(before_name, "( *")) return;
    str rest = inside;
    sql_token token;
    do {
        token = sql_next_token(&rest);
        if (!sql_token_is_name(token) && token.kind != TOKEN_STRING) return;
        token = sql_next_token(&rest);
    } while (sql_token_is(token, ","));
    if (!sql_token_is(token, ")")) return;
    if (sql_token_is(before_name, ",") && !(sql_token_in(sql_next_token(&rest), "AS USING") &&
                                            sql_token_in(peek(rest), "( NOT MATERIALIZED KEY")))
        return;
    while (!sql_token_is(token = sql_next_token(&inside), ")"))
        if (token.kind != TOKEN_SYMBOL) add_alias(g, name_of(g, token));
}

static void note_name(gatherer *g, sql_token previous, sql_token token, sql_token next) {
    str name = name_of(g, token);
    bool is_used = sql_token_in(previous, BEFORE_EXPRESSION) || sql_token_in(previous, "( , *");
    /* In "a: expression", and in struct literals, whose fields can become columns. */
    if (!is_used || sql_token_in(next, ": :=")) add_alias(g, name);
    if (token.kind != TOKEN_WORD && !sql_token_is(next, ".") && !prints_as_one_name(name))
        g->facts.may_rename_any = true;

    const str_list *texts = map_get(&g->known->by_name, name);
    if (!texts || map_get(&g->visited, name)) return;
    map_put(&g->visited, name, g);
    for (size_t i = 0; i < texts->count; i++) VEC_PUSH(g->mem, &g->pending, texts->items[i]);
}

static void note_word(gatherer *g, sql_token token, str rest) {
    sql_facts *facts = &g->facts;
    if (sql_token_is(token, "DISTINCT") && sql_token_is(peek(rest), "FROM"))
        facts->has_distinct_from = true;
    if (sql_token_is(token, SCAN_FUNCTION)) facts->reads_delta = true;
    else if (sql_token_is(token, "OR")) facts->has_or = true;
    else if (sql_token_in(token, SKIPPING_WORDS)) facts->may_skip = true;
    else if (sql_token_in(token, RENAMING_WORDS)) facts->may_rename_any = true;
    else if (sql_token_in(token, HIDING_WORDS) && sql_token_is(sql_next_token(&rest), "(") &&
             !sql_token_is(peek(rest), SCAN_FUNCTION))
        facts->reads_delta = facts->may_skip = facts->may_rename_any = true;
}

static void gather_text(gatherer *g, str rest) {
    /* A definition's text starts just after its name. */
    sql_token earlier = {TOKEN_WORD, STR("VIEW")};
    sql_token previous = {TOKEN_WORD, STR("name")};
    for (sql_token token; (token = sql_next_token(&rest)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_WORD) note_word(g, token, rest);
        bool is_string_alias = token.kind == TOKEN_STRING &&
                               (sql_token_is(previous, "AS") || sql_token_is(peek(rest), ":"));
        if (sql_token_is_name(token) || is_string_alias) note_name(g, previous, token, peek(rest));
        else if (sql_token_is(token, "(")) note_name_list(g, earlier, previous, rest);
        earlier = previous;
        previous = token;
    }
}

/* Takes these tokens, given as in sql_token_is and separated by spaces, or else nothing. */
static bool take(str *rest, const char *tokens) {
    str ahead = *rest;
    str wanted = str_from(tokens);
    for (sql_token token; (token = sql_next_token(&wanted)).kind != TOKEN_END;)
        if (!str_eq_nocase(sql_next_token(&ahead).text, token.text)) return false;
    *rest = ahead;
    return true;
}

/* Whether `rest` is one table and its alias. A table by name counts only if `by_name`. */
static bool is_one_table(str rest, bool by_name) {
    if (take(&rest, "query ( " SCAN_FUNCTION " (")) {
        if (sql_next_token(&rest).kind != TOKEN_STRING || !take(&rest, ") )")) return false;
    } else {
        do
            if (!by_name || !sql_token_is_name(sql_next_token(&rest))) return false;
        while (take(&rest, "."));
    }
    take(&rest, "AS");
    if (sql_token_is_name(peek(rest))) sql_next_token(&rest);
    return peek(rest).kind == TOKEN_END;
}

/* `texts` are the statement, and then the definitions that it names. */
static bool only_counts(const str_list *texts) {
    str rest = texts->items[0];
    if (!take(&rest, "SELECT count ( * )")) return false;
    if (take(&rest, "AS")) sql_next_token(&rest);
    if (!take(&rest, "FROM") || !is_one_table(rest, true)) return false;
    for (size_t i = 1; i < texts->count; i++) {
        rest = texts->items[i];
        if (!take(&rest, "AS FROM") || !is_one_table(rest, false)) return false;
    }
    return true;
}

sql_facts sql_facts_gather(arena *mem, const sql_definitions *known, str sql) {
    gatherer g = {.mem = mem, .known = known, .facts.aliases.mem = mem, .visited.mem = mem};
    if (known->incomplete) g.facts.reads_delta = g.facts.may_skip = g.facts.may_rename_any = true;
    VEC_PUSH(mem, &g.pending, sql);
    for (size_t i = 0; i < g.pending.count; i++) gather_text(&g, g.pending.items[i]);
    g.facts.only_counts = !known->incomplete && only_counts(&g.pending);
    return g.facts;
}

bool sql_facts_name_is_original(const sql_facts *facts, str name) {
    if (facts->may_rename_any) return false;
    str lower = str_lower(facts->aliases.mem, name);
    return prints_as_one_name(lower) && !map_get(&facts->aliases, lower);
}
