#include "sql/references.h"

#include "base/map.h"
#include "sql/parse/parser.h"
#include "sql/quote.h"
#include "sql/spark/spelling.h"

typedef struct {
    parser p;
    sql_references *out;
    map visible_ctes;   /* lower-case name -> how many of that name are in scope */
    VEC(size_t *) ctes; /* those counts, in order of definition */
} finder;

/* What is known within one pair of brackets. */
typedef struct {
    const char *start;
    bool in_from;      /* so a comma leads to another table */
    bool from_is_word; /* as in EXTRACT(year FROM d) */
    bool using_is_from;
    sql_arguments *arguments; /* where to collect the items, if this is a table function's call */
} group;

static silt_status scan_group(finder *f, group g);

static silt_status scan_brackets(finder *f, group g) {
    parser_advance(&f->p);
    TRY(scan_group(f, g));
    parser_advance(&f->p);
    return SILT_OK;
}

static bool is_cte(const finder *f, const sql_table_ref *table) {
    if (f->ctes.count == 0 || table->part_count != 1 || table->as_of.kind != SQL_AS_OF_NONE)
        return false;
    const size_t *count = map_get(&f->visible_ctes, str_lower(f->p.mem, table->parts[0]));
    return count && *count > 0;
}

static void define_cte(finder *f, sql_token name) {
    str key = str_lower(f->p.mem, sql_token_value(f->p.mem, name));
    size_t *count = map_get(&f->visible_ctes, key);
    if (!count) {
        count = NEW(f->p.mem, size_t);
        map_put(&f->visible_ctes, key, count);
    }
    ++*count;
    VEC_PUSH(f->p.mem, &f->ctes, count);
}

/* Takes "name [(columns)] [USING KEY (...)] AS [NOT] [MATERIALIZED]" if a body follows it. */
static bool accept_cte_head(parser *p) {
    parser ahead = *p;
    if (!sql_token_is_name(ahead.token)) return false;
    parser_advance(&ahead);
    if (parser_accept(&ahead, "(")) {
        while (sql_token_is_name(ahead.token) || sql_token_is(ahead.token, ","))
            parser_advance(&ahead);
        if (!parser_accept(&ahead, ")")) return false;
    }
    if (parser_accept(&ahead, "USING KEY")) parser_skip(&ahead);
    if (!parser_accept(&ahead, "AS")) return false;
    while (parser_accept_any(&ahead, "NOT MATERIALIZED")) continue;
    if (!sql_token_is(ahead.token, "(")) return false;
    *p = ahead;
    return true;
}

static silt_status scan_ctes(finder *f) {
    bool recursive = parser_accept(&f->p, "RECURSIVE");
    do {
        sql_token name = f->p.token;
        if (!accept_cte_head(&f->p)) break;
        if (recursive) define_cte(f, name);
        TRY(scan_brackets(f, (group){0}));
        if (!recursive) define_cte(f, name);
    } while (parser_accept(&f->p, ","));
    return SILT_OK;
}

/* From the call's opening bracket; `reference` has its name and the start of its span. */
static silt_status scan_call(finder *f, sql_reference reference) {
    parser *p = &f->p;
    size_t index = f->out->list.count;
    VEC_PUSH(p->mem, &f->out->list, reference);
    TRY(scan_brackets(f, (group){.arguments = &reference.arguments}));
    reference.kind = SQL_REFERENCE_FUNCTION;
    reference.span = parser_since(p, reference.span.ptr);
    parser_accept(p, "WITH ORDINALITY");
    parser_alias(p, &reference.table.alias);
    f->out->list.items[index] = reference;
    return SILT_OK;
}

/* A name or call, if one stands here. Its span starts at `start`, or at the name if that is NULL.
 */
static silt_status scan_named(finder *f, sql_slot slot, const char *start, str alias) {
    parser *p = &f->p;
    sql_token first = p->token;
    if (first.kind != TOKEN_STRING && !parser_at_plain_name(p)) return SILT_OK;
    sql_reference reference = {.slot = slot, .span.ptr = start ? start : first.text.ptr};
    TRY(parser_table(p, &reference.table));
    reference.table.alias = alias;
    if (slot != SQL_SLOT_TARGET && slot != SQL_SLOT_SUBQUERY && sql_token_is(p->token, "("))
        return scan_call(f, reference);
    if (slot == SQL_SLOT_FROM) {
        table_tail tail;
        TRY(parser_table_tail(p, &reference.table, &tail));
        reference.span.len = (size_t)(tail.end - reference.span.ptr);
        reference.inner_alias = tail.inner_alias;
    } else {
        TRY(parser_table_as_of(p, &reference.table.as_of));
        reference.span = parser_since(p, reference.span.ptr);
    }
    if (slot == SQL_SLOT_SUBQUERY && !sql_token_is(p->token, "TO"))
        reference.slot = SQL_SLOT_TARGET;
    /* A string is DuckDB's way to name a file, which has no versions. */
    if (first.kind == TOKEN_STRING && reference.table.as_of.kind == SQL_AS_OF_NONE) return SILT_OK;
    if (!is_cte(f, &reference.table)) VEC_PUSH(p->mem, &f->out->list, reference);
    return SILT_OK;
}

static silt_status scan_from_item(finder *f) {
    parser *p = &f->p;
    parser_accept_any(p, "LATERAL ONLY");
    str alias = STR_NULL;
    if (sql_token_is_name(p->token) && sql_token_is(parser_peek(p), ":")) {
        alias = sql_token_value(p->mem, p->token);
        parser_advance(p);
        parser_advance(p);
    }
    if (sql_token_is(p->token, "("))
        return scan_brackets(f, (group){.in_from = !parser_at_query(p)});
    return scan_named(f, SQL_SLOT_FROM, NULL, alias);
}

/* Takes the whole group if it is one of silt's reports. */
static silt_status scan_report(finder *f) {
    parser end = f->p;
    if (!parser_accept_any(&end, "DESCRIBE DESC SHOW EXPLAIN") ||
        !parser_accept_any(
            &end, "HISTORY DETAIL VERSIONS RETENTION TBLPROPERTIES CREATE ALL "
                  "VIEWS MACROS TABLES SCHEMAS DATABASES CATALOGS PARTITIONS EXTENDED TABLE"))
        return SILT_OK;
    while (end.token.kind != TOKEN_END && sql_token_nesting(end.token) >= 0) parser_skip(&end);
    sql_reference reference = {.kind = SQL_REFERENCE_REPORT,
                               .slot = SQL_SLOT_QUERY,
                               .span = parser_since(&end, f->p.token.text.ptr)};
    sql_statement *report = NULL;
    TRY(sql_parse(end.mem, reference.span, &report, end.err));
    if (!sql_is_report(report)) return SILT_OK;
    reference.report = report;
    VEC_PUSH(end.mem, &f->out->list, reference);
    f->p = end;
    return SILT_OK;
}

static silt_status scan_after_table_word(finder *f, sql_token before, sql_token word) {
    if (sql_token_in(before, "CREATE REPLACE TEMP TEMPORARY UNLOGGED")) return SILT_OK;
    if (!sql_token_in(before, "ALTER DROP TRUNCATE ON"))
        return scan_named(f, SQL_SLOT_QUERY, word.text.ptr, STR_NULL);
    parser_accept(&f->p, "IF EXISTS");
    return scan_named(f, SQL_SLOT_TARGET, NULL, STR_NULL);
}

/* Words that mean something only at the head of a statement. `word` has been taken. */
static silt_status scan_after_verb(finder *f, group *g, sql_token word) {
    if (sql_token_in(word, "DESCRIBE DESC SHOW SUMMARIZE"))
        return scan_named(f, SQL_SLOT_QUERY, NULL, STR_NULL);
    if (sql_token_is(word, "CALL")) return scan_named(f, SQL_SLOT_QUERY, word.text.ptr, STR_NULL);
    if (sql_token_is(word, "COPY")) return scan_named(f, SQL_SLOT_SUBQUERY, NULL, STR_NULL);
    if (sql_token_in(word, "UPDATE TRUNCATE"))
        return scan_named(f, SQL_SLOT_TARGET, NULL, STR_NULL);
    if (sql_token_is(word, "EXPLAIN")) {
        parser_accept_any(&f->p, "ANALYZE ANALYSE");
        g->start = f->p.token.text.ptr;
    }
    return SILT_OK;
}

static silt_status scan_word(finder *f, group *g) {
    parser *p = &f->p;
    sql_token before = p->previous;
    sql_token word = p->token;
    if (parser_accept(p, "IS DISTINCT FROM") || parser_accept(p, "IS NOT DISTINCT FROM"))
        return SILT_OK;
    if (parser_accept(p, "DELETE FROM") || parser_accept(p, "MERGE INTO")) {
        g->using_is_from = true;
        return scan_named(f, SQL_SLOT_TARGET, NULL, STR_NULL);
    }
    parser_advance(p);
    if (sql_token_is(before, ".")) return SILT_OK;
    bool opens_from = (sql_token_is(word, "FROM") && !g->from_is_word) ||
                      (sql_token_is(word, "USING") && g->using_is_from);
    if (opens_from || sql_token_is(word, "JOIN")) {
        g->in_from = true;
        g->using_is_from = false;
        return scan_from_item(f);
    }
    if (sql_token_is(word, "WITH")) {
        TRY(scan_ctes(f));
        if (word.text.ptr == g->start) g->start = p->token.text.ptr;
    } else if (sql_token_is(word, "TABLE")) {
        return scan_after_table_word(f, before, word);
    } else if (sql_token_in(word, "PIVOT PIVOT_WIDER UNPIVOT PIVOT_LONGER")) {
        if (!g->in_from) return scan_from_item(f);
    } else if (sql_token_in(word, "SELECT WHERE GROUP HAVING WINDOW QUALIFY ORDER LIMIT UNION "
                                  "EXCEPT INTERSECT SET RETURNING VALUES")) {
        g->in_from = false;
    } else if (sql_token_is(word, "INTO") && sql_token_in(before, "INSERT REPLACE IGNORE")) {
        return scan_named(f, SQL_SLOT_TARGET, NULL, STR_NULL);
    } else if (word.text.ptr == g->start) {
        return scan_after_verb(f, g, word);
    }
    return SILT_OK;
}

static void end_argument(finder *f, const group *g, const char *start) {
    if (!g->arguments) return;
    str span = parser_since(&f->p, start);
    if (span.len > 0) VEC_PUSH(f->p.mem, g->arguments, parser_argument_of(f->p.mem, span));
}

/* Stops at the group's closing bracket. Recursion is bounded by parser_check_shape. */
static silt_status scan_group(finder *f, group g) {
    parser *p = &f->p;
    size_t outer_ctes = f->ctes.count;
    const char *item = p->token.text.ptr;
    g.start = item;
    if (p->token.kind == TOKEN_WORD) TRY(scan_report(f));
    if (g.in_from) TRY(scan_from_item(f));
    while (p->token.kind != TOKEN_END && sql_token_nesting(p->token) >= 0) {
        if (p->token.kind == TOKEN_WORD && !sql_token_in(p->token, "NULL TRUE FALSE")) {
            TRY(scan_word(f, &g));
        } else if (sql_token_nesting(p->token) > 0) {
            bool from_is_word = p->previous.kind == TOKEN_WORD &&
                                sql_token_in(p->previous, "EXTRACT SUBSTRING TRIM OVERLAY");
            TRY(scan_brackets(f, (group){.from_is_word = from_is_word}));
        } else if (p->token.kind == TOKEN_SYMBOL && p->token.text.ptr[0] == ',') {
            end_argument(f, &g, item);
            parser_advance(p);
            item = p->token.text.ptr;
            if (g.in_from) TRY(scan_from_item(f));
        } else {
            parser_advance(p);
        }
    }
    end_argument(f, &g, item);
    while (f->ctes.count > outer_ctes) --*f->ctes.items[--f->ctes.count];
    return SILT_OK;
}

static void note_definition(parser p, sql_references *out) {
    if (!parser_accept(&p, "CREATE")) return;
    parser_accept(&p, "OR REPLACE");
    parser_accept_any(&p, "LOCAL GLOBAL");
    bool temporary = parser_accept_any(&p, "TEMP TEMPORARY");
    parser_accept(&p, "RECURSIVE");
    if (sql_token_in(p.token, "MACRO FUNCTION")) out->defines = SQL_DEFINES_MACRO;
    if (!parser_accept(&p, "VIEW")) return;
    parser_accept(&p, "IF NOT EXISTS");
    out->defines = SQL_DEFINES_VIEW;
    out->defines_here = !temporary && !sql_token_is(parser_peek(&p), ".");
}

static silt_status find(arena *mem, str text, bool in_from, sql_references *out, silt_error *err) {
    *out = (sql_references){0};
    finder f = {.p = parser_start(mem, text, err), .out = out, .visible_ctes.mem = mem};
    TRY(parser_check_shape(f.p));
    note_definition(f.p, out);
    return scan_group(&f, (group){.in_from = in_from});
}

silt_status sql_find_references(arena *mem, str text, sql_references *out, silt_error *err) {
    return find(mem, text, false, out, err);
}

silt_status sql_find_source_references(arena *mem, str text, sql_references *out, silt_error *err) {
    return find(mem, text, true, out, err);
}

void sql_reference_rename(sql_reference *reference, str name) {
    reference->replacement = name;
    reference->span = reference->table.text;
    reference->slot = SQL_SLOT_TARGET;
}

static void add_text(strbuf *out, str text) {
    if (spelling_may_differ(text)) spelling_translate(out, text);
    else strbuf_add(out, text);
}

static void add_replacement(strbuf *out, const sql_reference *reference) {
    static const char *const before[] = {[SQL_SLOT_FROM] = " ",
                                         [SQL_SLOT_QUERY] = " SELECT * FROM ",
                                         [SQL_SLOT_SUBQUERY] = " (SELECT * FROM ",
                                         [SQL_SLOT_TARGET] = " "};
    strbuf_text(out, before[reference->slot]);
    strbuf_add(out, reference->replacement);
    strbuf_text(out, reference->slot == SQL_SLOT_SUBQUERY ? ") " : " ");
    if (reference->slot != SQL_SLOT_FROM) return;
    if (reference->inner_alias.ptr) add_text(out, reference->inner_alias);
    if (!reference->table.alias.ptr) {
        strbuf_text(out, "AS ");
        sql_quote_name(out, sql_table_label(&reference->table));
    }
    strbuf_char(out, ' ');
}

str sql_rewrite(arena *mem, str text, const sql_references *references) {
    strbuf out = {.mem = mem};
    size_t done = 0;
    for (size_t i = 0; i < references->list.count; i++) {
        const sql_reference *reference = &references->list.items[i];
        size_t start = (size_t)(reference->span.ptr - text.ptr);
        if (!reference->replacement.ptr || start < done) continue;
        add_text(&out, str_slice(text, done, start));
        add_replacement(&out, reference);
        done = start + reference->span.len;
    }
    if (done == 0 && !spelling_may_differ(text)) return text;
    add_text(&out, str_skip(text, done));
    return strbuf_str(&out);
}
