#include "command/rows/whole_row.h"

#include "sql/expression_text.h"
#include "sql/quote.h"

bool whole_row_is_named(arena *mem, const statement_spans *spans, str label) {
    for (size_t i = 0; i < spans->expressions.count; i++)
        if (sql_mentions_alone(mem, *spans->expressions.items[i], label)) return true;
    return false;
}

const char *whole_row_added(arena *mem, const char *rows, const str_list *columns, str label) {
    strbuf fields = {.mem = mem};
    for (size_t i = 0; i < columns->count; i++) {
        const char *name = sql_name(mem, columns->items[i]);
        strbuf_format(&fields, "%s%s := _silt_rows.%s", i ? ", " : "", name, name);
    }
    return str_format(mem, "(SELECT *, struct_pack(%s) AS %s FROM %s AS _silt_rows)",
                      strbuf_str(&fields).ptr, sql_name(mem, label), rows)
        .ptr;
}

silt_status whole_row_check_stars(const statement_spans *spans, silt_error *err) {
    for (size_t i = 0; i < spans->expressions.count; i++)
        if (sql_has_columns_star(*spans->expressions.items[i]))
            return error_set(err, SILT_INVALID, "Name the columns.",
                             "COLUMNS(*) cannot be used in UPDATE, DELETE or MERGE");
    return SILT_OK;
}
