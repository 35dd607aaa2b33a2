/* The session's variables and functions, where an expression uses them. */
#include "sql/quote.h"
#include "sql/spark/query/notes.h"

static spark_parser parser_of(translation *t, str text) {
    return (spark_parser){.p = parser_start_spark(t->mem, text, t->err),
                          .query = spark_parse_query};
}

silt_status declaration_parse(spark_parser *s, declaration *out) {
    parser *p = &s->p;
    *out = (declaration){0};
    if (!sql_token_in(p->token, "DEFAULT =")) TRY(spark_parse_type(p, &out->type));
    return parser_accept_any(p, "DEFAULT =") ? spark_parse_expression(s, &out->initial) : SILT_OK;
}

silt_status variable_find(translation *t, str name, declaration *out, bool *found) {
    str text;
    TRY(notes_get(t, NOTE_VARIABLE, name, &text));
    *found = text.ptr != NULL;
    if (!*found) return SILT_OK;
    spark_parser s = parser_of(t, text);
    TRY(declaration_parse(&s, out));
    *found = out->type != NULL;
    return SILT_OK;
}

silt_status variable_read(translation *t, const str_list *path, spark_value *out,
                          size_t *names_used) {
    size_t at = path->count > 2 && str_is_nocase(path->items[0], "system");
    at = at + 1 < path->count && str_is_nocase(path->items[at], "session") ? at + 1 : 0;
    str name = path->items[at];
    declaration declared;
    bool found;
    TRY(variable_find(t, name, &declared, &found));
    if (!found) return SILT_OK;
    t->temporary = name;
    *names_used = at + 1;
    *out = (spark_value){.sql = str_format(t->mem, "CAST(getvariable(%s) AS %s)",
                                           sql_text(t->mem, name), sql_type(t->mem, declared.type)),
                         .type = declared.type,
                         .name = name};
    return SILT_OK;
}

static silt_status skip_characteristics(spark_parser *s) {
    for (parser *p = &s->p;;) {
        str comment;
        if (parser_accept(p, "COMMENT")) TRY(spark_parse_string(s, &comment));
        else if (!parser_accept(p, "LANGUAGE SQL") && !parser_accept(p, "DETERMINISTIC") &&
                 !parser_accept(p, "NOT DETERMINISTIC") && !parser_accept(p, "CONTAINS SQL") &&
                 !parser_accept(p, "READS SQL DATA"))
            return SILT_OK;
    }
}

silt_status function_parse(spark_parser *s, sql_function *out) {
    parser *p = &s->p;
    *out = (sql_function){0};
    if (!parser_accept(p, "(")) return spark_refuse(p, "a function that is a Java class", NULL);
    while (!parser_accept(p, ")")) {
        str name = STR_NULL;
        declaration parameter;
        if (out->names.count) TRY(parser_expect(p, ","));
        TRY(parser_name(p, &name));
        TRY(declaration_parse(s, &parameter));
        if (!parameter.type) return parser_fail(p, "a type for each parameter");
        TRY(skip_characteristics(s));
        VEC_PUSH(p->mem, &out->names, name);
        VEC_PUSH(p->mem, &out->parameters, parameter);
    }
    if (parser_at(p, "RETURNS TABLE"))
        return spark_refuse(p, "a function that returns a table", "Use a view.");
    if (parser_accept(p, "RETURNS")) TRY(spark_parse_type(p, &out->type));
    TRY(skip_characteristics(s));
    if (sql_token_is(p->token, "LANGUAGE"))
        return spark_refuse(p, "a function in a language other than SQL", NULL);
    TRY(parser_expect(p, "RETURN"));
    if (!spark_at_query(p)) return spark_parse_expression(s, &out->body);
    out->body = spark_node_new(p->mem, SPARK_SUBQUERY, p->token.text);
    return spark_parse_query(s, &out->body->query);
}

silt_status function_expand(translation *t, const sql_function *function,
                            const spark_values *arguments, spark_value *out) {
    query_columns parameters = {0};
    for (size_t i = 0; i < arguments->count; i++) {
        query_column parameter = {.value = arguments->items[i]};
        parameter.value.name = function->names.items[i];
        VEC_PUSH(t->mem, &parameters, parameter);
    }
    frame body;
    frame_start(&body, t, &parameters, NULL);
    query_cte *in_sight = t->ctes;
    t->ctes = NULL;
    TRY(frame_value(&body, function->body, "a function", out));
    t->ctes = in_sight;
    if (!function->type) return SILT_OK;
    return spark_cast(&body.scope, function->body->span, function->type, SPARK_CAST_EXPLICIT, out);
}

static silt_status take_arguments(frame *f, const spark_node *call, const sql_function *function,
                                  spark_values *out, str_list *names) {
    for (size_t i = 0; i < function->parameters.count || i < call->args.count; i++) {
        const declaration *parameter =
            i < function->parameters.count ? &function->parameters.items[i] : NULL;
        if (!parameter || (i >= call->args.count && !parameter->initial))
            return spark_fail(&f->scope, call->span, SILT_INVALID, NULL,
                              "function %.*s takes %zu arguments", STR_ARG(call->text),
                              function->parameters.count);
        spark_value value;
        TRY(i < call->args.count ? spark_translate(&f->scope, call->args.items[i], &value)
                                 : query_constant(f->t, parameter->initial, &value));
        if (value.is_volatile)
            return spark_fail(&f->scope, call->span, SILT_UNSUPPORTED,
                              "Work it out in a subquery first.",
                              "function %.*s cannot take a random value", STR_ARG(call->text));
        if (i < call->args.count) VEC_PUSH(f->t->mem, names, value.name);
        TRY(spark_cast(&f->scope, call->span, parameter->type, SPARK_CAST_STORE, &value));
        value.literal = STR_NULL;
        VEC_PUSH(f->t->mem, out, value);
    }
    return SILT_OK;
}

silt_status function_call(frame *f, const spark_node *call, spark_value *out) {
    translation *t = f->t;
    str definition;
    TRY(notes_get(t, NOTE_FUNCTION, call->text, &definition));
    if (!definition.ptr) return SILT_OK;
    if (call->distinct || call->filter || call->window)
        return spark_fail(&f->scope, call->span, SILT_INVALID, NULL, "%.*s is not an aggregate",
                          STR_ARG(call->text));
    spark_parser s = parser_of(t, definition);
    sql_function function;
    spark_values arguments = {0};
    str_list names = {0};
    TRY(function_parse(&s, &function));
    TRY(take_arguments(f, call, &function, &arguments, &names));
    str text = t->text;
    TRY(query_expand(t, call->span, definition));
    t->text = definition;
    silt_status status = function_expand(t, &function, &arguments, out);
    t->depth--;
    t->text = text;
    if (status == SILT_LIMIT) return status;
    if (status != SILT_OK)
        return error_prefix(t->err, status, "function %.*s", STR_ARG(call->text));
    t->temporary = call->text;
    out->literal = STR_NULL;
    out->name = str_format(t->mem, "%.*s(%.*s)", STR_ARG(call->text),
                           STR_ARG(str_join(t->mem, names.items, names.count, ", ")));
    return SILT_OK;
}
