/* What Spark itself puts into a statement's text before it reads a name or a value there. */
#include "base/bounds.h"
#include "sql/spark/statement/rules.h"

static silt_status check_length(const strbuf *text, silt_error *err) {
    if (text->len <= LIMIT_STATEMENT_BYTES) return SILT_OK;
    return error_set(err, SILT_LIMIT, NULL,
                     "with its variables, the statement is longer than the limit of %zu MB",
                     LIMIT_STATEMENT_BYTES >> 20);
}

/* As in Spark, a name that has not been SET stands for nothing. */
static silt_status reference_value(spark_run *r, str reference, str *out) {
    str space, name;
    if (!str_cut(reference, ':', &space, &name)) name = reference;
    else if (sql_word_in(space, "ENV SYSTEM")) name = STR_NULL;
    else if (!sql_word_in(space, "SPARK SPARKCONF HIVEVAR HIVECONF")) return SILT_OK;
    *out = STR_NULL;
    if (name.ptr) TRY(notes_get(&r->t, NOTE_SETTING, name, out));
    if (!out->ptr && (!name.ptr || str_has_prefix(name, STR("spark."))))
        return error_set(r->t.err, SILT_UNSUPPORTED, "SET a name of your own to its value.",
                         "${%.*s} is not supported in the Spark dialect", STR_ARG(reference));
    return SILT_OK;
}

static silt_status substitute_settings(spark_run *r, str *text) {
    bool is_off = false;
    if (str_find(*text, STR("${")) < 0) return SILT_OK;
    TRY(setting_is(r, SETTING_SUBSTITUTE, "false", &is_off));
    if (is_off) return SILT_OK;
    strbuf out = {.mem = r->t.mem};
    str rest = *text;
    for (ptrdiff_t at; rest.ptr && (at = str_find(rest, STR("${"))) >= 0;) {
        size_t start = (size_t)at, end = start + 2;
        while (end < rest.len && !strchr("} \t\r\n\f\v", rest.ptr[end])) end++;
        bool is_closed = end < rest.len && rest.ptr[end] == '}' && end > start + 2;
        str value = str_slice(rest, start, end + is_closed);
        if (is_closed) TRY(reference_value(r, str_slice(rest, start + 2, end), &value));
        strbuf_add(&out, str_slice(rest, 0, start));
        strbuf_add(&out, value);
        TRY(check_length(&out, r->t.err));
        rest = str_skip(rest, end + is_closed);
    }
    strbuf_add(&out, rest);
    *text = strbuf_str(&out);
    return SILT_OK;
}

/* The grammar takes IDENTIFIER('text'). Any other argument is worked out here, once. */
static silt_status substitute_identifiers(spark_run *r, str *text) {
    spark_parser s = r->s;
    parser *p = &s.p;
    *p = parser_start_spark(r->t.mem, *text, r->t.err);
    strbuf out = {.mem = r->t.mem};
    const char *copied = text->ptr;
    r->t.text = *text;
    while (p->token.kind != TOKEN_END) {
        if (!parser_accept(p, "IDENTIFIER (")) {
            parser_advance(p);
            continue;
        }
        if (sql_token_is(parser_peek(p), ")") && !sql_token_is_name(p->token)) continue;
        const char *start = p->token.text.ptr;
        size_t taken = s.params_taken;
        spark_node *node;
        spark_value value;
        str name;
        TRY(spark_parse_expression(&s, &node));
        str argument = parser_since(p, start);
        if (s.params_taken != taken && memchr(argument.ptr, '?', argument.len))
            return spark_refuse(p, "a ? inside an expression in IDENTIFIER()",
                                "Name the parameter.");
        TRY(query_constant(&r->t, node, &value));
        TRY(query_evaluate(&r->t, &value, &name));
        if (!name.ptr || value.type->kind != TYPE_STRING)
            return query_fail(&r->t, argument, SILT_INVALID, NULL, "IDENTIFIER() takes a string");
        strbuf_add(&out, (str){copied, (size_t)(start - copied)});
        strbuf_char(&out, '\'');
        for (size_t i = 0; i < name.len; i++) {
            if (name.ptr[i] == '\'' || name.ptr[i] == '\\') strbuf_char(&out, '\\');
            strbuf_char(&out, name.ptr[i]);
        }
        strbuf_char(&out, '\'');
        TRY(check_length(&out, r->t.err));
        copied = argument.ptr + argument.len;
    }
    if (!out.len) return SILT_OK;
    strbuf_add(&out, str_skip(*text, (size_t)(copied - text->ptr)));
    *text = strbuf_str(&out);
    r->t.temporary = STR_NULL;
    return SILT_OK;
}

silt_status spark_substitute(spark_run *r, str *text) {
    TRY(substitute_settings(r, text));
    return substitute_identifiers(r, text);
}
