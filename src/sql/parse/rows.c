/* INSERT, UPDATE, DELETE, TRUNCATE and MERGE. */
#include "sql/parse/grammar.h"

#define CONFLICT_HINT "A Delta table has no keys. Use MERGE INTO."

static silt_status parse_returning(parser *p, sql_statement *s) {
    return parser_accept(p, "RETURNING") ? parser_span(p, "", &s->returning) : SILT_OK;
}

/* In a MERGE, <=> is Spark's comparison that takes NULL for a value, and not DuckDB's distance. */
static silt_status parse_merge_condition(parser *p, const char *stop, str *out) {
    TRY(parser_span(p, stop, out));
    strbuf text = {.mem = p->mem};
    str rest = *out, uncopied = *out;
    for (sql_token token; (token = sql_next_token(&rest)).kind != TOKEN_END;) {
        if (!sql_token_is(token, "<=>")) continue;
        strbuf_add(&text, str_slice(uncopied, 0, (size_t)(token.text.ptr - uncopied.ptr)));
        strbuf_text(&text, " IS NOT DISTINCT FROM ");
        uncopied = rest;
    }
    if (!text.len) return SILT_OK;
    strbuf_add(&text, uncopied);
    *out = strbuf_str(&text);
    return SILT_OK;
}

static silt_status parse_changed_table(parser *p, sql_statement *s) {
    TRY(parse_target(p, s));
    TRY(parser_table_as_of(p, &s->target.as_of));
    if (s->target.as_of.kind == SQL_AS_OF_NONE) return SILT_OK;
    return error_set(p->err, SILT_INVALID, "To go back to it, use RESTORE.",
                     "cannot change an earlier version of table %.*s", STR_ARG(s->target.text));
}

/* A query that follows a condition begins where no operator or call could go on. */
static bool condition_ends(const parser *p) {
    if (!parser_at_query(p) || parser_at(p, "WITH TIME ZONE")) return false;
    if (p->previous.kind == TOKEN_SYMBOL) return sql_token_nesting(p->previous) < 0;
    return !sql_token_in(p->previous, "WHERE AND OR NOT IN EXISTS ANY ALL SOME BETWEEN LIKE ILIKE "
                                      "DISTINCT FROM WHEN THEN ELSE COALESCE ARRAY");
}

static silt_status parse_replace_where(parser *p, str *out) {
    const char *start = p->token.text.ptr;
    while (p->token.kind != TOKEN_END && !condition_ends(p) && !parser_at(p, "BY NAME"))
        parser_skip(p);
    *out = parser_since(p, start);
    return out->len > 0 ? SILT_OK : parser_fail(p, "a condition");
}

static silt_status parse_insert_query(parser *p, sql_insert *insert) {
    if (parser_accept(p, "DEFAULT VALUES")) return SILT_OK;
    if (!parser_at_query(p)) return parser_fail(p, "VALUES or a query");
    const char *start = p->token.text.ptr;
    if (parser_accept(p, "VALUES")) {
        const char *rows = p->token.text.ptr;
        while (p->token.kind == TOKEN_SYMBOL) parser_skip(p);
        if (p->token.kind == TOKEN_END || sql_token_is(p->token, "RETURNING"))
            insert->rows = parser_since(p, rows);
    }
    for (; p->token.kind != TOKEN_END; parser_skip(p)) {
        if (sql_token_in(p->previous, ". AS")) continue;
        if (sql_token_is(p->token, "RETURNING")) break;
        if (parser_at(p, "ON CONFLICT (") || parser_at(p, "ON CONFLICT DO"))
            return parser_refuse(p, "ON CONFLICT", CONFLICT_HINT);
    }
    insert->query = parser_since(p, start);
    return SILT_OK;
}

/* Spark and DuckDB put these in different orders, so any order is taken. */
static silt_status parse_insert_clauses(parser *p, sql_insert *insert) {
    for (;;) {
        if (parser_at(p, "WITH (")) {
            parser_advance(p);
            TRY(parser_options(p, &insert->options));
        } else if (parser_accept(p, "PARTITION")) {
            TRY(parser_options(p, &insert->partition));
        } else if (!insert->columns.count && sql_token_is(p->token, "(") && !parser_at_query(p)) {
            TRY(parser_names(p, &insert->columns));
        } else if (!insert->replace_where.ptr && parser_accept(p, "REPLACE WHERE")) {
            TRY(parse_replace_where(p, &insert->replace_where));
        } else if (parser_accept(p, "BY NAME")) {
            insert->by_name = true;
        } else if (!parser_accept(p, "BY POSITION")) {
            return SILT_OK;
        }
    }
}

silt_status parse_insert(parser *p, sql_statement *s) {
    sql_insert *insert = &s->insert;
    bool on_conflict = parser_accept(p, "OR REPLACE") || parser_accept(p, "OR IGNORE");
    if (parser_accept(p, "WITH SCHEMA EVOLUTION"))
        VEC_PUSH(p->mem, &insert->options,
                 (sql_argument){STR("mergeSchema"), STR("true"), STR("true")});
    insert->overwrite = parser_accept(p, "OVERWRITE");
    if (!parser_accept(p, "INTO") && !insert->overwrite) return parser_fail(p, "INTO or OVERWRITE");
    parser_accept(p, "TABLE");
    TRY(parse_changed_table(p, s));
    if (on_conflict) return parser_refuse(p, "INSERT OR REPLACE / OR IGNORE", CONFLICT_HINT);
    if (parser_accept(p, "AS")) TRY(parser_name(p, &s->target.alias));
    TRY(parse_insert_clauses(p, insert));
    if (insert->overwrite && insert->replace_where.ptr)
        return error_set(p->err, SILT_INVALID, "Write INSERT INTO ... REPLACE WHERE.",
                         "INSERT OVERWRITE cannot have REPLACE WHERE");
    TRY(parse_insert_query(p, insert));
    return parse_returning(p, s);
}

static silt_status parse_value(parser *p, const char *stops, str *out) {
    TRY(parser_span(p, stops, out));
    if (str_is_nocase(*out, "DEFAULT")) *out = STR_NULL;
    return SILT_OK;
}

/* "(1, 2)", for these columns; for any number of unnamed ones if there are none. */
static silt_status parse_row(parser *p, const sql_paths *columns, sql_assignments *out) {
    size_t count = 0;
    TRY(parser_expect(p, "("));
    do {
        sql_assignment assignment = {0};
        if (count < columns->count) assignment.path = columns->items[count];
        TRY(parse_value(p, ",", &assignment.value));
        VEC_PUSH(p->mem, out, assignment);
        count++;
    } while (parser_more(p));
    if (columns->count > 0 && count != columns->count)
        return parser_fail(p, "as many values as there are columns");
    return parser_expect(p, ")");
}

static silt_status parse_assignments(parser *p, sql_assignments *out) {
    do {
        if (sql_token_is(p->token, "(")) {
            sql_paths columns = {0};
            TRY(parser_paths(p, &columns));
            TRY(parser_expect(p, "="));
            parser_accept(p, "ROW");
            TRY(parse_row(p, &columns, out));
            continue;
        }
        sql_assignment assignment = {0};
        TRY(parser_path(p, &assignment.path));
        TRY(parser_expect(p, "="));
        TRY(parse_value(p, ", FROM WHERE WHEN RETURNING", &assignment.value));
        VEC_PUSH(p->mem, out, assignment);
    } while (parser_accept(p, ",") && p->token.kind != TOKEN_END &&
             !sql_token_in(p->token, "FROM WHERE WHEN RETURNING"));
    return SILT_OK;
}

static silt_status parse_change_tail(parser *p, const char *from_word, sql_statement *s) {
    sql_change *change = &s->change;
    if (parser_accept(p, from_word)) TRY(parser_span(p, "WHERE RETURNING", &change->from));
    if (parser_accept(p, "WHERE")) TRY(parser_span(p, "RETURNING", &change->where));
    return parse_returning(p, s);
}

silt_status parse_update(parser *p, sql_statement *s) {
    TRY(parse_changed_table(p, s));
    parser_alias(p, &s->target.alias);
    TRY(parser_expect(p, "SET"));
    TRY(parse_assignments(p, &s->change.assignments));
    return parse_change_tail(p, "FROM", s);
}

silt_status parse_delete(parser *p, sql_statement *s) {
    TRY(parser_expect(p, "FROM"));
    TRY(parse_changed_table(p, s));
    parser_alias(p, &s->target.alias);
    return parse_change_tail(p, "USING", s);
}

silt_status parse_truncate(parser *p, sql_statement *s) {
    parser_accept(p, "TABLE");
    TRY(parse_changed_table(p, s));
    if (!sql_token_is(p->token, "PARTITION")) return SILT_OK;
    return parser_refuse(p, "TRUNCATE of a partition", "Use DELETE with a condition on it.");
}

static silt_status parse_merge_source(parser *p, sql_merge *merge) {
    const char *start = p->token.text.ptr;
    sql_table_ref first = {0};
    if (!sql_token_is(p->token, "(")) TRY(parser_table(p, &first));
    if (sql_token_is(p->token, "(")) parser_skip(p);
    table_tail tail;
    TRY(parser_table_tail(p, &first, &tail));
    bool is_file = first.path.ptr && *start == '\'';
    if (first.alias.ptr || (first.text.ptr && !is_file))
        merge->source_label = sql_table_label(&first);

    /* Each join within the source takes one ON or USING for itself. */
    size_t joins = 0;
    for (bool unconditional = false; p->token.kind != TOKEN_END; parser_skip(p)) {
        if (sql_token_is(p->previous, ".") || parser_at(p, "USING SAMPLE")) continue;
        if (sql_token_in(p->token, "ON USING") && joins-- == 0) break;
        unconditional |= sql_token_in(p->token, "CROSS NATURAL POSITIONAL");
        if (!sql_token_is(p->token, "JOIN")) continue;
        joins += !unconditional;
        unconditional = false;
        merge->source_label = STR_NULL;
    }
    merge->source = parser_since(p, start);
    return SILT_OK;
}

/* Takes the forms of UPDATE and INSERT that list no columns. */
static bool accept_all_columns(parser *p, sql_merge_clause *clause) {
    clause->star = parser_accept(p, "SET *") || parser_accept(p, "*");
    if (clause->star || parser_accept(p, "BY NAME *") || parser_accept(p, "BY NAME"))
        clause->columns = SQL_COLUMNS_BY_NAME;
    else if (parser_accept(p, "BY POSITION") || p->token.kind == TOKEN_END ||
             sql_token_in(p->token, "WHEN RETURNING"))
        clause->columns = SQL_COLUMNS_BY_POSITION;
    return clause->columns != SQL_COLUMNS_LISTED;
}

static silt_status parse_merge_action(parser *p, sql_merge_clause *clause) {
    bool has_target_row = clause->when != SQL_NOT_MATCHED;
    if (has_target_row && parser_accept(p, "UPDATE")) {
        clause->action = SQL_MERGE_UPDATE;
        if (accept_all_columns(p, clause)) return SILT_OK;
        TRY(parser_expect(p, "SET"));
        return parse_assignments(p, &clause->assignments);
    }
    if (!has_target_row && parser_accept(p, "INSERT")) {
        clause->action = SQL_MERGE_INSERT;
        if (accept_all_columns(p, clause) || parser_accept(p, "DEFAULT VALUES")) return SILT_OK;
        sql_paths columns = {0};
        if (sql_token_is(p->token, "(")) TRY(parser_paths(p, &columns));
        TRY(parser_expect(p, "VALUES"));
        return parse_row(p, &columns, &clause->assignments);
    }
    if (has_target_row && parser_accept(p, "DELETE")) clause->action = SQL_MERGE_DELETE;
    else if (parser_accept(p, "DO NOTHING")) clause->action = SQL_MERGE_NOTHING;
    else if (parser_accept(p, "ERROR")) clause->action = SQL_MERGE_ERROR;
    else return parser_fail(p, has_target_row ? "UPDATE or DELETE" : "INSERT");
    bool has_message = clause->action == SQL_MERGE_ERROR && p->token.kind != TOKEN_END &&
                       !sql_token_in(p->token, "WHEN RETURNING");
    return has_message ? parser_span(p, "WHEN RETURNING", &clause->message) : SILT_OK;
}

static silt_status parse_merge_clause(parser *p, sql_merge_clause *clause) {
    TRY(parser_expect(p, "WHEN"));
    if (parser_accept(p, "NOT MATCHED BY SOURCE")) clause->when = SQL_NOT_MATCHED_BY_SOURCE;
    else if (parser_accept(p, "NOT MATCHED BY TARGET") || parser_accept(p, "NOT MATCHED"))
        clause->when = SQL_NOT_MATCHED;
    else if (!parser_accept(p, "MATCHED")) return parser_fail(p, "MATCHED or NOT MATCHED");
    if (parser_accept(p, "AND")) TRY(parse_merge_condition(p, "THEN", &clause->condition));
    TRY(parser_expect(p, "THEN"));
    return parse_merge_action(p, clause);
}

silt_status parse_merge(parser *p, sql_statement *s) {
    sql_merge *merge = &s->merge;
    merge->evolve_schema = parser_accept(p, "WITH SCHEMA EVOLUTION");
    TRY(parser_expect(p, "INTO"));
    TRY(parse_changed_table(p, s));
    parser_alias(p, &s->target.alias);
    TRY(parser_expect(p, "USING"));
    TRY(parse_merge_source(p, merge));
    if (parser_accept(p, "USING")) {
        TRY(parser_names(p, &merge->using_columns));
    } else {
        TRY(parser_expect(p, "ON"));
        TRY(parse_merge_condition(p, "WHEN", &merge->on));
    }
    do {
        sql_merge_clause clause = {0};
        TRY(parse_merge_clause(p, &clause));
        VEC_PUSH(p->mem, &merge->clauses, clause);
    } while (sql_token_is(p->token, "WHEN"));
    return parse_returning(p, s);
}
