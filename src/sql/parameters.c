#include "sql/parameters.h"

#include "base/bounds.h"
#include "base/map.h"
#include "sql/parse/parser.h"
#include "sql/quote.h"

#include <inttypes.h>

static silt_status add_literal(strbuf *out, const silt_param *param, silt_error *err) {
    static const data_type real = {.kind = TYPE_DOUBLE};
    str data = param->size > 0 ? (str){param->data, param->size} : STR("");
    bool has_data = param->kind == SILT_PARAM_TEXT || param->kind == SILT_PARAM_BLOB;
    if (has_data && !data.ptr) return error_set(err, SILT_INVALID, NULL, "its data is missing");
    if (has_data && data.len > LIMIT_STATEMENT_BYTES)
        return error_set(err, SILT_LIMIT, NULL, "it is longer than the limit on a statement");
    switch (param->kind) {
    case SILT_PARAM_NULL: strbuf_text(out, "NULL"); return SILT_OK;
    case SILT_PARAM_BOOL: strbuf_text(out, param->integer ? "true" : "false"); return SILT_OK;
    case SILT_PARAM_INT: strbuf_format(out, "%" PRId64, param->integer); return SILT_OK;
    case SILT_PARAM_DOUBLE:
        sql_quote_scalar(out, &real, &(scalar){.kind = TYPE_DOUBLE, .real = param->real});
        return SILT_OK;
    case SILT_PARAM_BLOB: sql_quote_blob(out, data); return SILT_OK;
    case SILT_PARAM_TEXT:
        if (!str_is_utf8(data))
            return error_set(err, SILT_INVALID, "Pass bytes as a blob.", "it is not valid UTF-8");
        sql_quote_text(out, data);
        return SILT_OK;
    }
    return error_set(err, SILT_INVALID, NULL, "its kind is unknown");
}

static silt_status parameter_expression(arena *mem, const silt_param *param, str *out,
                                        silt_error *err) {
    strbuf text = {.mem = mem};
    if (param->type) strbuf_text(&text, "CAST(");
    TRY(add_literal(&text, param, err));
    if (param->type) {
        parser p = parser_start(mem, str_from(param->type), err);
        TRY(parser_check_shape(p));
        str type = parser_type_span(&p);
        if (!type.ptr || p.token.kind != TOKEN_END) return parser_fail(&p, "a type");
        strbuf_format(&text, " AS %.*s)", STR_ARG(type));
    }
    *out = strbuf_str(&text);
    return SILT_OK;
}

silt_status sql_parameter_arguments(arena *mem, const silt_param *params, size_t count,
                                    sql_arguments *out, silt_error *err) {
    *out = (sql_arguments){0};
    for (size_t i = 0; i < count; i++) {
        sql_argument argument = {.name = str_from(params[i].name)};
        silt_status status = parameter_expression(mem, &params[i], &argument.expression, err);
        if (status != SILT_OK) return error_prefix(err, status, "parameter %zu", i + 1);
        VEC_PUSH(mem, out, argument);
    }
    return SILT_OK;
}

typedef struct {
    str key; /* a lower-case name, or a position from 1 */
    str expression;
    bool used;
} binding;

/* What holds together by itself stays bare: a literal can then stand where only one may, and a
 * list after IN is not taken for the one item of another. */
static str as_operand(arena *mem, str expression) {
    parser p = parser_start(mem, expression, NULL);
    if (!sql_token_is(p.token, "NOT") && p.token.kind == TOKEN_WORD &&
        sql_token_is(parser_peek(&p), "("))
        parser_advance(&p);
    parser_skip(&p);
    return p.token.kind == TOKEN_END ? expression : str_format(mem, "(%.*s)", STR_ARG(expression));
}

/* As in DuckDB, a bare `?` is the one after the highest position so far. */
static str parameter_key(arena *mem, sql_token token, int64_t *highest) {
    str name = str_skip(token.text, 1);
    int64_t position = *highest + 1;
    if (name.len > 0 && (!str_to_int64(name, &position) || position > INT32_MAX))
        return str_lower(mem, name);
    if (position > *highest) *highest = position;
    return str_format(mem, "%" PRId64, position);
}

static silt_status substitute(strbuf *out, str text, const map *bindings, silt_error *err) {
    int64_t highest = 0;
    str rest = text;
    for (sql_token token; (token = sql_next_token(&rest)).kind != TOKEN_END;) {
        if (token.kind != TOKEN_PARAMETER) continue;
        str key = parameter_key(out->mem, token, &highest);
        binding *bound = map_get(bindings, key);
        if (!bound)
            return error_set(err, SILT_INVALID, NULL, "no value was given for parameter $%.*s",
                             STR_ARG(key));
        if (out->len + bound->expression.len > LIMIT_STATEMENT_BYTES)
            return error_set(
                err, SILT_LIMIT, "Load large data from a file instead.",
                "with its parameters, the statement is longer than the limit of %zu MB",
                LIMIT_STATEMENT_BYTES >> 20);
        bound->used = true;
        strbuf_add(out, str_slice(text, 0, (size_t)(token.text.ptr - text.ptr)));
        strbuf_char(out, ' ');
        strbuf_add(out, bound->expression);
        if (rest.len > 0) strbuf_char(out, ' ');
        text = rest;
    }
    strbuf_add(out, text);
    return SILT_OK;
}

silt_status sql_bind_parameters(arena *mem, str text, const sql_arguments *arguments, str *out,
                                silt_error *err) {
    map by_key = {.mem = mem};
    binding *bindings = NEW_ARRAY(mem, binding, arguments->count);
    size_t positions = 0;
    for (size_t i = 0; i < arguments->count; i++) {
        const sql_argument *argument = &arguments->items[i];
        bindings[i].key = argument->name.ptr ? str_lower(mem, argument->name)
                                             : str_format(mem, "%zu", ++positions);
        bindings[i].expression = as_operand(mem, argument->expression);
        map_put(&by_key, bindings[i].key, &bindings[i]);
    }
    strbuf bound = {.mem = mem};
    TRY(substitute(&bound, text, &by_key, err));
    for (size_t i = 0; i < arguments->count; i++)
        if (!bindings[i].used)
            return error_set(err, SILT_INVALID, NULL,
                             "a value was given for parameter $%.*s, which the statement lacks",
                             STR_ARG(bindings[i].key));
    *out = strbuf_str(&bound);
    return SILT_OK;
}

bool sql_can_be_prepared(str statement) {
    return !sql_token_in(sql_next_token(&statement), "PREPARE EXECUTE DEALLOCATE EXPLAIN");
}

bool sql_argument_is_literal(const sql_argument *argument) {
    str rest = argument->expression;
    sql_token first = sql_next_token(&rest);
    return argument->value.ptr &&
           (!sql_token_is_name(first) || sql_token_in(first, "NULL TRUE FALSE"));
}
