#include "command/rows/row_spans.h"

#include "base/random.h"
#include "sql/lexer.h"
#include "sql/marks.h"
#include "sql/quote.h"
#include "sql/references.h"

#include <inttypes.h>

void spans_add_assignments(arena *mem, statement_spans *spans, sql_assignments *assignments) {
    sql_assignments copy = {0};
    for (size_t i = 0; i < assignments->count; i++) VEC_PUSH(mem, &copy, assignments->items[i]);
    for (size_t i = 0; i < copy.count; i++)
        VEC_PUSH(mem, &spans->expressions, &copy.items[i].value);
    *assignments = copy;
}

/* Takes `name.` off the front of `*rest`, if it is there. */
static bool take_qualifier(arena *mem, str *rest, str name) {
    str ahead = *rest;
    sql_token token = sql_next_token(&ahead);
    if (!sql_token_is_name(token) || !str_eq_nocase(sql_token_value(mem, token), name) ||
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

/* Our queries know a table by its label alone, so schema.t.x becomes t.x. The text stays as it is
 * if a subquery may have another table of that label, which would then be taken for this one. */
static str shorten_qualifiers(arena *mem, str text, const sql_table_ref *table) {
    if (!text.ptr || table->alias.ptr || table->part_count < 2) return text;
    str label = sql_table_label(table), rest = text;
    bool has_query = expression_has_query(text), after_dot = false;
    strbuf shorter = {.mem = mem};
    for (;;) {
        if (!after_dot && take_long_qualifier(mem, &rest, table))
            strbuf_format(&shorter, " %s.", sql_name(mem, label));
        str before = rest, ahead;
        sql_token token = sql_next_token(&rest);
        if (token.kind == TOKEN_END) return strbuf_str(&shorter);
        ahead = rest;
        if (has_query && sql_token_is_name(token) &&
            str_eq_nocase(sql_token_value(mem, token), label) &&
            !sql_token_is(sql_next_token(&ahead), "."))
            return text;
        strbuf_add(&shorter, str_slice(before, 0, before.len - rest.len));
        after_dot = sql_token_is(token, ".");
    }
}

static silt_status shorten_all(arena *mem, const statement_spans *spans, silt_error *err) {
    sql_references sources = {0};
    if (spans->from.ptr && !expression_has_query(spans->from))
        TRY(sql_find_source_references(mem, spans->from, &sources, err));
    for (size_t i = 0; i < spans->expressions.count; i++) {
        str *text = spans->expressions.items[i];
        *text = shorten_qualifiers(mem, *text, spans->target);
        if (sources.list.count == 1)
            *text = shorten_qualifiers(mem, *text, &sources.list.items[0].table);
    }
    return SILT_OK;
}

/* Takes the text before the next marker off `*rest`. */
static str cut_at(arena *mem, str *rest, str marker) {
    ptrdiff_t at = str_find(*rest, marker);
    size_t length = at < 0 ? rest->len : (size_t)at;
    str piece = sql_mark_users(mem, sql_unmarked(mem, str_slice(*rest, 0, length), NULL));
    *rest = str_skip(*rest, at < 0 ? length : length + marker.len);
    return piece;
}

silt_status spans_bind(command *c, statement_spans *spans, silt_error *err) {
    TRY(shorten_all(c->mem, spans, err));
    /* Binding leaves comments alone, so one that no user can guess parts the spans again. */
    str marker = str_format(c->mem, " /*%" PRIx64 "*/ ", random_u64());
    strbuf text = {.mem = c->mem};
    strbuf_format(&text, "%.*s%sSELECT 1", STR_ARG(spans->with), marker.ptr);
    for (size_t i = 0; i < spans->expressions.count; i++) {
        str span = *spans->expressions.items[i];
        if (span.ptr) strbuf_format(&text, ", (%s%.*s%s)", marker.ptr, STR_ARG(span), marker.ptr);
    }
    if (spans->from.ptr) strbuf_format(&text, " FROM %s%.*s", marker.ptr, STR_ARG(spans->from));

    str bound;
    TRY(command_bind(c, strbuf_str(&text), &bound, err));
    spans->with = cut_at(c->mem, &bound, marker);
    for (size_t i = 0; i < spans->expressions.count; i++) {
        if (!spans->expressions.items[i]->ptr) continue;
        cut_at(c->mem, &bound, marker);
        *spans->expressions.items[i] = cut_at(c->mem, &bound, marker);
    }
    cut_at(c->mem, &bound, marker);
    if (spans->from.ptr) spans->from = cut_at(c->mem, &bound, marker);
    return engine_hold(c->engine, err);
}

bool expression_has_query(str expression) {
    sql_token previous = {.kind = TOKEN_END};
    for (sql_token token; (token = sql_next_token(&expression)).kind != TOKEN_END; previous = token)
        if (sql_token_in(token, "SELECT TABLE PIVOT UNPIVOT") ||
            (sql_token_is(token, "FROM") && sql_token_is(previous, "(")))
            return true;
    return false;
}
