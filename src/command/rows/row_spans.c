#include "command/rows/row_spans.h"

#include "base/random.h"
#include "sql/expression_text.h"
#include "sql/marks.h"

#include <inttypes.h>

void spans_add_assignments(arena *mem, statement_spans *spans, sql_assignments *assignments) {
    sql_assignments copy = {0};
    for (size_t i = 0; i < assignments->count; i++) VEC_PUSH(mem, &copy, assignments->items[i]);
    for (size_t i = 0; i < copy.count; i++)
        VEC_PUSH(mem, &spans->expressions, &copy.items[i].value);
    *assignments = copy;
}

static silt_status shorten_all(arena *mem, const statement_spans *spans, silt_error *err) {
    const sql_table_ref *source;
    TRY(sql_sole_table(mem, spans->from, &source, err));
    for (size_t i = 0; i < spans->expressions.count; i++) {
        str *text = spans->expressions.items[i];
        *text = sql_shorten_qualifiers(mem, *text, spans->target);
        if (source) *text = sql_shorten_qualifiers(mem, *text, source);
    }
    return SILT_OK;
}

/* Takes the text before the next marker off `*rest`. */
static str cut_at(const command *c, str *rest, str marker) {
    ptrdiff_t at = str_find(*rest, marker);
    size_t length = at < 0 ? rest->len : (size_t)at;
    str piece = sql_unmarked(c->mem, str_slice(*rest, 0, length), NULL);
    piece = (c->is_sealed ? sql_mark_own : sql_mark_users)(c->mem, piece);
    *rest = str_skip(*rest, at < 0 ? length : length + marker.len);
    return piece;
}

silt_status spans_bind(command *c, statement_spans *spans, silt_error *err) {
    for (size_t i = 0; i < spans->expressions.count; i++)
        if (sql_has_columns_star(*spans->expressions.items[i]))
            return error_set(err, SILT_INVALID, "Name the columns.",
                             "COLUMNS(*) cannot be used in UPDATE, DELETE or MERGE");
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
    spans->with = cut_at(c, &bound, marker);
    for (size_t i = 0; i < spans->expressions.count; i++) {
        if (!spans->expressions.items[i]->ptr) continue;
        cut_at(c, &bound, marker);
        *spans->expressions.items[i] = cut_at(c, &bound, marker);
    }
    cut_at(c, &bound, marker);
    if (spans->from.ptr) spans->from = cut_at(c, &bound, marker);
    return engine_hold(c->engine, err);
}
