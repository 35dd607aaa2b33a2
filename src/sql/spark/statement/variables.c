/* Variables and temporary functions: making, setting and dropping them. */
#include "sql/quote.h"
#include "sql/spark/statement/rules.h"

/* It may have "session." or "system.session." before it. */
static silt_status parse_variable(spark_run *r, str *out) {
    parser at_name = r->s.p;
    str_list path = {0};
    TRY(spark_parse_path(&r->s, &path));
    *out = path.items[path.count - 1];
    if (path.count == 1 ||
        (path.count <= 3 && str_is_nocase(path.items[path.count - 2], "session")))
        return SILT_OK;
    return parser_fail(&at_name, "a variable's name");
}

static silt_status assign(spark_run *r, str name, const data_type *type, spark_value value) {
    frame f;
    frame_start(&f, &r->t, NULL, NULL);
    TRY(spark_cast(&f.scope, r->start.token.text, type, SPARK_CAST_EXPLICIT, &value));
    return run_now(r,
                   str_format(r->t.mem, "SET VARIABLE %s = %.*s", sql_name(r->t.mem, name),
                              STR_ARG(value.sql)),
                   NULL);
}

static silt_status initial_value(spark_run *r, const spark_node *node, spark_value *out) {
    *out = (spark_value){.sql = STR("NULL"), .type = type_new(r->t.mem, TYPE_VOID)};
    return node ? query_constant(&r->t, node, out) : SILT_OK;
}

silt_status run_declare(spark_run *r) {
    parser *p = &r->s.p;
    bool replaces = parser_accept(p, "OR REPLACE"), exists = false;
    if (sql_token_is_name(parser_peek(p))) parser_accept_any(p, "VARIABLE VAR");
    str_list names = {0};
    declaration declared, earlier;
    do {
        str name, at = p->token.text;
        TRY(parse_variable(r, &name));
        TRY(variable_find(&r->t, name, &earlier, &exists));
        if (exists && !replaces)
            return query_fail(&r->t, at, SILT_EXISTS, "Write DECLARE OR REPLACE.",
                              "variable `%.*s` already exists", STR_ARG(name));
        VEC_PUSH(p->mem, &names, name);
    } while (parser_accept(p, ","));
    spark_value value;
    TRY(declaration_parse(&r->s, &declared));
    TRY(run_expect_end(r));
    TRY(initial_value(r, declared.initial, &value));
    const data_type *type = declared.type ? declared.type : value.type;
    if (type->kind == TYPE_VOID)
        return query_fail(&r->t, r->start.token.text, SILT_UNSUPPORTED, "Give it one.",
                          "the variable has no type");
    strbuf note = {.mem = p->mem};
    sql_declare_type(&note, type, SQL_SPARK);
    if (declared.initial) strbuf_format(&note, " DEFAULT (%.*s)", STR_ARG(declared.initial->span));
    for (size_t i = 0; i < names.count; i++) {
        TRY(assign(r, names.items[i], type, value));
        TRY(notes_set(&r->t, NOTE_VARIABLE, names.items[i], strbuf_str(&note)));
    }
    return SILT_OK;
}

typedef struct {
    str name;
    declaration declared;
    spark_value value;
} new_value;
typedef VEC(new_value) new_values;

static silt_status parse_assigned(spark_run *r, new_values *out) {
    new_value next = {0};
    str at = r->s.p.token.text;
    bool exists = false;
    TRY(parse_variable(r, &next.name));
    TRY(variable_find(&r->t, next.name, &next.declared, &exists));
    if (!exists)
        return query_fail(&r->t, at, SILT_NOT_FOUND, "DECLARE it first.",
                          "there is no variable `%.*s`", STR_ARG(next.name));
    VEC_PUSH(r->t.mem, out, next);
    return SILT_OK;
}

/* (a, b) = (query). `*rows` is what the values are selected from. */
static silt_status parse_from_query(spark_run *r, new_values *all, str *rows) {
    parser *p = &r->s.p;
    spark_query *query;
    selection selected;
    do {
        TRY(parse_assigned(r, all));
    } while (parser_accept(p, ","));
    TRY(parser_expect(p, ") = ("));
    TRY(spark_parse_query(&r->s, &query));
    TRY(parser_expect(p, ")"));
    TRY(query_translate(&r->t, query, NULL, &selected));
    relation from = selection_as_relation(&r->t, &selected);
    if (from.columns.count != all->count)
        return query_fail(&r->t, query->span, SILT_INVALID, NULL,
                          "%zu variables are given %zu values", all->count, from.columns.count);
    for (size_t i = 0; i < all->count; i++)
        all->items[i].value = query_column_value(&from.columns.items[i]);
    *rows = from.from;
    return SILT_OK;
}

static silt_status parse_pairs(spark_run *r, new_values *all) {
    do {
        spark_node *node;
        TRY(parse_assigned(r, all));
        TRY(parser_expect(&r->s.p, "="));
        TRY(spark_parse_expression(&r->s, &node));
        new_value *last = &all->items[all->count - 1];
        TRY(initial_value(r, spark_node_is_name(node, "DEFAULT") ? last->declared.initial : node,
                          &last->value));
    } while (parser_accept(&r->s.p, ","));
    return SILT_OK;
}

/* All the values are worked out, as one struct, before any variable changes. */
silt_status run_set_variable(spark_run *r) {
    arena *mem = r->t.mem;
    new_values all = {0};
    str rows = STR("(SELECT 1)");
    TRY(parser_accept(&r->s.p, "(") ? parse_from_query(r, &all, &rows) : parse_pairs(r, &all));
    TRY(run_expect_end(r));
    strbuf fields = {.mem = mem};
    frame f;
    frame_start(&f, &r->t, NULL, NULL);
    for (size_t i = 0; i < all.count; i++) {
        new_value *next = &all.items[i];
        TRY(spark_cast(&f.scope, r->start.token.text, next->declared.type, SPARK_CAST_EXPLICIT,
                       &next->value));
        strbuf_format(&fields, "%sv%zu := %.*s", i ? ", " : "", i, STR_ARG(next->value.sql));
    }
    TRY(run_now(r,
                str_format(mem, "SET VARIABLE _silt_values = (SELECT struct_pack(%s) FROM %s)",
                           strbuf_str(&fields).ptr, rows.ptr),
                NULL));
    for (size_t i = 0; i < all.count; i++)
        TRY(run_now(
            r,
            str_format(mem, "SET VARIABLE %s = struct_extract(getvariable('_silt_values'), 'v%zu')",
                       sql_name(mem, all.items[i].name), i),
            NULL));
    return run_now(r, STR("RESET VARIABLE _silt_values"), NULL);
}

static silt_status drop(spark_run *r, note_kind kind, const char *what) {
    bool if_exists = parser_accept(&r->s.p, "IF EXISTS");
    str name, note, at = r->s.p.token.text;
    TRY(parse_variable(r, &name));
    TRY(run_expect_end(r));
    TRY(notes_get(&r->t, kind, name, &note));
    if (!note.ptr && if_exists) return SILT_OK;
    if (!note.ptr)
        return query_fail(&r->t, at, SILT_NOT_FOUND, NULL, "there is no %s `%.*s`", what,
                          STR_ARG(name));
    if (kind == NOTE_VARIABLE)
        r->sql = str_format(r->t.mem, "RESET VARIABLE %s", sql_name(r->t.mem, name));
    return notes_set(&r->t, kind, name, STR_NULL);
}

silt_status run_drop_variable(spark_run *r) {
    return drop(r, NOTE_VARIABLE, "variable");
}

silt_status run_drop_function(spark_run *r) {
    return drop(r, NOTE_FUNCTION, "temporary function");
}

silt_status run_create_function(spark_run *r, bool replaces) {
    parser *p = &r->s.p;
    translation *t = &r->t;
    str name = STR_NULL, earlier, at = p->token.text;
    TRY(parser_name(p, &name));
    TRY(notes_get(t, NOTE_FUNCTION, name, &earlier));
    if (earlier.ptr && !replaces)
        return query_fail(t, at, SILT_EXISTS, "Write CREATE OR REPLACE.",
                          "function `%.*s` already exists", STR_ARG(name));
    const char *start = p->token.text.ptr;
    sql_function function;
    TRY(function_parse(&r->s, &function));
    TRY(run_expect_end(r));
    /* Its mistakes show now, and not at the first call. */
    spark_values arguments = {0};
    spark_value unused;
    for (size_t i = 0; i < function.parameters.count; i++)
        VEC_PUSH(t->mem, &arguments,
                 query_new_column(t, name, function.parameters.items[i].type).value);
    TRY(function_expand(t, &function, &arguments, &unused));
    return notes_set(t, NOTE_FUNCTION, name, parser_since(p, start));
}
