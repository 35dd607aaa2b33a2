#include "sql/literals.h"

#include "sql/lexer.h"

enum { INTEGER_DIGITS = 9 };

silt_status sql_split_values(arena *mem, str rows, sql_values *out, silt_error *err) {
    *out = (sql_values){0};
    for (str row; sql_next_item(&rows, &row); out->height++) {
        size_t before = out->cells.count;
        if (!sql_unwrap(row, &row))
            return error_set(err, SILT_INVALID, NULL, "row %zu of VALUES is not in brackets",
                             out->height + 1);
        for (str value; sql_next_item(&row, &value);) VEC_PUSH(mem, &out->cells, value);
        size_t width = out->cells.count - before;
        if (out->height == 0) out->width = width;
        if (width != out->width)
            return error_set(err, SILT_INVALID, NULL,
                             "row %zu of VALUES has %zu values, but the first has %zu",
                             out->height + 1, width, out->width);
    }
    if (out->width > 0) return SILT_OK;
    return error_set(err, SILT_INVALID, NULL, "VALUES needs at least one value");
}

silt_status sql_split_names(arena *mem, const char *option, str list, str_list *out,
                            silt_error *err) {
    if (list.len > 1 && (list.ptr[0] == '(' || list.ptr[0] == '['))
        list = str_slice(list, 1, list.len - 1);
    for (str item, name; sql_next_item(&list, &item);) {
        if (!sql_constant(mem, item, &name))
            return error_set(err, SILT_INVALID, NULL, "%s takes names of columns, not %.*s", option,
                             STR_ARG(item));
        VEC_PUSH(mem, out, name);
    }
    return SILT_OK;
}

static str without_sign(str value) {
    return str_has_prefix(value, STR("-")) ? str_skip(value, 1) : value;
}

bool sql_is_number(str value) {
    value = without_sign(value);
    return sql_next_token(&value).kind == TOKEN_NUMBER && value.len == 0;
}

static bool is_short_integer(str value) {
    int64_t number = 0;
    return without_sign(value).len <= INTEGER_DIGITS && str_to_int64(value, &number);
}

static bool same_kind_of_value(sql_token x, sql_token y, str after_x) {
    if (x.kind == TOKEN_STRING) /* before a colon, it names a field */
        return x.text.ptr[0] == y.text.ptr[0] && !sql_token_is(sql_next_token(&after_x), ":");
    return (is_short_integer(x.text) && is_short_integer(y.text)) ||
           (sql_token_in(x, "TRUE FALSE") && sql_token_in(y, "TRUE FALSE"));
}

/* The type of a call, a subscript or a query can depend on a constant's value. */
static bool values_may_choose_type(sql_token token, sql_token previous) {
    if (sql_token_in(token, "SELECT FROM")) return true;
    if (sql_token_is(token, "("))
        return sql_token_is_name(previous) && !sql_token_is(previous, "CAST");
    return sql_token_is(token, "[") &&
           (sql_token_is_name(previous) || sql_token_nesting(previous) < 0);
}

bool sql_same_type(str a, str b) {
    bool must_be_equal = false;
    for (sql_token x, previous = {.kind = TOKEN_END};; previous = x) {
        x = sql_next_token(&a);
        sql_token y = sql_next_token(&b);
        if (x.kind != y.kind) return false;
        if (x.kind == TOKEN_END) return true;
        must_be_equal = must_be_equal || values_may_choose_type(x, previous);
        if (!str_eq(x.text, y.text) && (must_be_equal || !same_kind_of_value(x, y, a)))
            return false;
    }
}
