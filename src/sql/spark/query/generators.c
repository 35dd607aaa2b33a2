/* explode and its kin. Lists that DuckDB unnests side by side give their columns. */
#include "sql/spark/expression/template.h"
#include "sql/spark/query/state.h"

bool node_is_generator(const spark_node *node) {
    return node->kind == SPARK_CALL &&
           sql_word_in(node->text, "EXPLODE EXPLODE_OUTER POSEXPLODE POSEXPLODE_OUTER INLINE "
                                   "INLINE_OUTER STACK JSON_TUPLE");
}

static void add_unnest(translation *t, generation *g, str name, const data_type *type, str list) {
    query_column column = query_new_column(t, name, type);
    query_add_item(&g->unnests, str_format(t->mem, "unnest(%.*s)", STR_ARG(list)),
                   column.value.sql);
    VEC_PUSH(t->mem, &g->columns, column);
}

static const char *add_argument(translation *t, generation *g, spark_value *value) {
    str name = query_new_name(t);
    query_add_item(&g->arguments, value->sql, name);
    *value =
        (spark_value){.sql = name, .type = value->type, .name = value->name, .has_column = true};
    return name.ptr;
}

static silt_status explode(frame *f, const spark_node *call, spark_value *value, bool keeps_empty,
                           generation *g) {
    translation *t = f->t;
    arena *mem = t->mem;
    const data_type *type = value->type;
    bool is_inline = str_has_prefix(call->text, STR("inline")), is_map = type->kind == TYPE_MAP;
    if (is_inline ? type->kind != TYPE_ARRAY || type->element->kind != TYPE_STRUCT
                  : type->kind != TYPE_ARRAY && !is_map)
        return spark_fail(
            &f->scope, call->span, SILT_INVALID, NULL, "%.*s takes %s, not %s", STR_ARG(call->text),
            is_inline ? "an array of structs" : "an array or a map", type_name(mem, type).ptr);
    const char *whole = add_argument(t, g, value);
    if (str_has_prefix(call->text, STR("pos")))
        add_unnest(t, g, STR("pos"), type_new(mem, TYPE_INTEGER),
                   str_format(mem, "CAST(range(CAST(%s(%s) AS BIGINT)) AS INTEGER[])",
                              is_map ? "cardinality" : "len", whole));
    if (is_map) {
        add_unnest(t, g, STR("key"), type->key, str_format(mem, "map_keys(%s)", whole));
        add_unnest(t, g, STR("value"), type->element, str_format(mem, "map_values(%s)", whole));
    } else if (!is_inline) {
        add_unnest(t, g, STR("col"), type->element, str_from(whole));
    }
    for (size_t i = 0; is_inline && i < type->element->fields.count; i++) {
        const schema_field *field = &type->element->fields.items[i];
        add_unnest(
            t, g, field->name, field->type,
            str_format(mem,
                       "list_transform(%s, lambda _silt_item: struct_extract_at(_silt_item, %zu))",
                       whole, i + 1));
    }
    /* Shorter lists are filled up with NULL. */
    if (keeps_empty || str_has_suffix(call->text, STR("_outer")))
        query_add_item(&g->unnests, STR("unnest([1])"), query_new_name(t));
    return SILT_OK;
}

silt_status generation_add_stack(frame *f, str at, str name, spark_value *values, size_t count,
                                 generation *g) {
    TRY(spark_unify(&f->scope, at, "one column", values, count));
    strbuf list = {.mem = f->t->mem};
    for (size_t i = 0; i < count; i++)
        strbuf_format(&list, "%s%.*s", i ? ", " : "[", STR_ARG(values[i].sql));
    strbuf_char(&list, ']');
    add_unnest(f->t, g, name, values[0].type, strbuf_str(&list));
    return SILT_OK;
}

static silt_status stack(frame *f, const spark_node *call, const spark_values *arguments,
                         generation *g) {
    arena *mem = f->t->mem;
    int64_t rows = 0;
    TRY(query_count(f->t, call->args.items[0], "stack", &rows));
    size_t count = arguments->count - 1, height = (size_t)rows;
    if (rows < 1 || rows > INT32_MAX)
        return spark_fail(&f->scope, call->span, SILT_INVALID, NULL,
                          "stack needs a number of rows");
    size_t width = (count + height - 1) / height;
    for (size_t column = 0; column < width; column++) {
        spark_values values = {0};
        VEC_PUSH(mem, &values, arguments->items[column + 1]);
        for (size_t i = column + width; i < count; i += width)
            VEC_PUSH(mem, &values, arguments->items[i + 1]);
        TRY(generation_add_stack(f, call->span, str_format(mem, "col%zu", column), values.items,
                                 values.count, g));
    }
    query_add_item(&g->unnests, str_format(mem, "unnest(range(%zu))", height),
                   query_new_name(f->t));
    return SILT_OK;
}

static silt_status json_tuple(frame *f, const spark_node *call, spark_values *arguments,
                              generation *g) {
    translation *t = f->t;
    for (size_t i = 0; i < arguments->count; i++) {
        if (arguments->items[i].type->kind != TYPE_STRING)
            return spark_fail(&f->scope, call->span, SILT_INVALID, "Use CAST.",
                              "json_tuple takes only strings");
        add_argument(t, g, &arguments->items[i]);
    }
    for (size_t i = 1; i < arguments->count; i++) {
        spark_value value = SPARK_FILL(&f->scope, spark_type(TYPE_STRING), "@json_member($1, $2)",
                                       arguments->items[0], arguments->items[i]);
        query_column column = query_new_column(t, str_format(t->mem, "c%zu", i - 1), value.type);
        query_add_item(&g->unnests, value.sql, column.value.sql);
        VEC_PUSH(t->mem, &g->columns, column);
    }
    return SILT_OK;
}

silt_status generator_translate(frame *f, const spark_node *call, bool keeps_empty,
                                const str_list *names, generation *out) {
    arena *mem = f->t->mem;
    *out = (generation){.arguments.mem = mem, .unnests.mem = mem};
    if (!node_is_generator(call) || call->distinct || call->filter || call->window)
        return spark_fail(&f->scope, call->span, SILT_UNSUPPORTED,
                          "The generators are explode, posexplode, inline, stack and json_tuple.",
                          "%.*s is not a generator", STR_ARG(call->span));
    spark_values arguments = {0};
    for (size_t i = 0; i < call->args.count; i++) {
        spark_value value;
        TRY(frame_value(f, call->args.items[i], "a generator", &value));
        VEC_PUSH(mem, &arguments, value);
    }
    bool takes_many = sql_word_in(call->text, "STACK JSON_TUPLE");
    if (takes_many ? arguments.count < 2 : arguments.count != 1)
        return spark_fail(&f->scope, call->span, SILT_INVALID, NULL, "%.*s takes %s",
                          STR_ARG(call->text),
                          takes_many ? "two or more arguments" : "one argument");
    if (!takes_many) TRY(explode(f, call, arguments.items, keeps_empty, out));
    else if (str_is(call->text, "stack")) TRY(stack(f, call, &arguments, out));
    else TRY(json_tuple(f, call, &arguments, out));
    return relation_rename(f->t, call->span, &(spark_alias){.columns = *names},
                           &(relation){.columns = out->columns});
}

void relation_generate(translation *t, relation *rows, const generation *g) {
    relation_extend(t, rows, strbuf_str(&g->arguments));
    relation_extend(t, rows, strbuf_str(&g->unnests));
    for (size_t i = 0; i < g->columns.count; i++)
        VEC_PUSH(t->mem, &rows->columns, g->columns.items[i]);
}
