/* UPDATE, DELETE and MERGE. */
#include "sql/quote.h"
#include "sql/spark/statement/rules.h"

typedef struct {
    spark_run *r;
    spark_target target;
    query_columns source, both; /* of a MERGE */
    strbuf sql;
} change;

typedef struct {
    str at;
    str_list path;
    spark_node *node;
} assignment;
typedef VEC(assignment) assignments;

static silt_status begin(spark_run *r, const char *verb, change *out) {
    translation *t = &r->t;
    sql_table_ref name;
    spark_alias alias = {0};
    str with, app_id;
    *out = (change){.r = r, .sql.mem = t->mem};
    bool merges = strcmp(verb, "MERGE") == 0;
    bool evolves = merges && parser_accept(&r->s.p, "WITH SCHEMA EVOLUTION");
    if (merges) TRY(parser_expect(&r->s.p, "INTO"));
    TRY(run_table_name(r, &name));
    TRY(spark_parse_alias(&r->s, &alias));
    if (alias.columns.count) return parser_fail(&r->s.p, "an alias without columns");
    TRY(target_open(r, &name, alias.name, &out->target));
    out->target.evolves = merges && (out->target.evolves || evolves);
    TRY(notes_get(t, NOTE_SETTING, STR(SETTING_APP_ID), &app_id));
    if (app_id.ptr)
        return query_fail(t, name.text, SILT_UNSUPPORTED, "RESET it.",
                          "only INSERT takes " SETTING_APP_ID);
    TRY(query_define_ctes(t, &r->ctes, NULL, &with));
    const char *into = out->target.evolves ? " WITH SCHEMA EVOLUTION INTO" : " INTO";
    strbuf_format(&out->sql, "%.*s%s%s %s AS %s", STR_ARG(with), verb, merges ? into : "",
                  table_sql(t, &out->target.table.name), sql_name(t->mem, out->target.label));
    return SILT_OK;
}

/* Takes `word` and the condition after it, if it stands here. */
static silt_status add_condition(change *c, const char *word, const query_columns *columns) {
    if (!parser_accept(&c->r->s.p, word)) return SILT_OK;
    spark_node *node;
    frame f;
    str sql;
    frame_start(&f, &c->r->t, columns, NULL);
    TRY(spark_parse_expression(&c->r->s, &node));
    TRY(frame_condition(&f, node, word, &sql));
    strbuf_format(&c->sql, " %s %.*s", word, STR_ARG(sql));
    return SILT_OK;
}

static silt_status finish(change *c) {
    c->r->sql = strbuf_str(&c->sql);
    return run_expect_end(c->r);
}

/* --- Assignments --- */

static silt_status parse_assigned(spark_run *r, assignments *out) {
    assignment one = {.at = r->s.p.token.text};
    TRY(spark_parse_path(&r->s, &one.path));
    VEC_PUSH(r->t.mem, out, one);
    return SILT_OK;
}

/* `*type` is NULL for what a MERGE adds to the schema. */
static silt_status find_assigned(change *c, const assignment *a, str *sql, const data_type **type) {
    translation *t = &c->r->t;
    const query_column *column;
    size_t used = 0;
    TRY(columns_find(t, &c->target.columns, a->at, &a->path, &column, &used));
    if (!column)
        used = a->path.count > 1 && str_eq_nocase(a->path.items[0], c->target.label) ? 2 : 1;
    *type = column ? column->value.type : NULL;
    for (size_t i = used; *type && i < a->path.count; i++) {
        const schema_field *field = fields_find(&(*type)->fields, a->path.items[i]);
        *type = field ? field->type : NULL;
    }
    if (!*type && !c->target.evolves)
        return query_fail(t, a->at, SILT_NOT_FOUND, NULL, "table %.*s has no column `%.*s` to set",
                          STR_ARG(c->target.label),
                          STR_ARG(str_join(t->mem, a->path.items, a->path.count, ".")));
    strbuf path = {.mem = t->mem};
    strbuf_format(&path, "%s.", sql_name(t->mem, c->target.label));
    sql_quote_names(&path, a->path.items + used - 1, a->path.count - used + 1);
    *sql = strbuf_str(&path);
    return SILT_OK;
}

static bool lacks_fields(const data_type *from, const data_type *to) {
    for (size_t i = 0; from->kind == TYPE_STRUCT && i < to->fields.count; i++) {
        const schema_field *given = fields_find(&from->fields, to->fields.items[i].name);
        if (!given || lacks_fields(given->type, to->fields.items[i].type)) return true;
    }
    return false;
}

static silt_status store(change *c, str at, const data_type *to, bool updates, spark_value *value) {
    frame f;
    frame_start(&f, &c->r->t, NULL, NULL);
    if (to && updates && c->target.evolves && lacks_fields(value->type, to))
        return spark_fail(&f.scope, at, SILT_UNSUPPORTED, "Set its fields one by one.",
                          "`%.*s` lacks fields of the struct that it replaces",
                          STR_ARG(value->name));
    return to ? target_store(&f, &c->target, at, to, true, value) : SILT_OK;
}

static void add_assignments(change *c, const str_pairs *all, bool updates) {
    strbuf_text(&c->sql, updates ? " SET " : " (");
    for (size_t i = 0; i < all->count; i++) {
        strbuf_format(&c->sql, "%s%.*s", i ? ", " : "", STR_ARG(all->items[i].key));
        if (updates) strbuf_format(&c->sql, " = %.*s", STR_ARG(all->items[i].value));
    }
    for (size_t i = 0; !updates && i < all->count; i++)
        strbuf_format(&c->sql, "%s%.*s", i ? ", " : ") VALUES (", STR_ARG(all->items[i].value));
    if (!updates) strbuf_char(&c->sql, ')');
}

static silt_status translate_assignments(change *c, const assignments *all,
                                         const query_columns *columns, bool updates) {
    str_pairs translated = {0};
    for (size_t i = 0; i < all->count; i++) {
        const assignment *a = &all->items[i];
        const data_type *type;
        str path;
        spark_value value = {.sql = STR("DEFAULT")};
        TRY(find_assigned(c, a, &path, &type));
        bool is_default = spark_node_is_name(a->node, "DEFAULT");
        const query_column *namesake = NULL;
        size_t used;
        if (is_default)
            TRY(columns_find(&c->r->t, columns, a->node->span, &a->node->path, &namesake, &used));
        if (!is_default || namesake) {
            frame f;
            frame_start(&f, &c->r->t, columns, NULL);
            TRY(frame_value(&f, a->node, "an assignment", &value));
            TRY(store(c, a->node->span, type, updates, &value));
        }
        VEC_PUSH(c->r->t.mem, &translated, (str_pair){path, value.sql});
    }
    add_assignments(c, &translated, updates);
    return SILT_OK;
}

static silt_status add_set(change *c, const query_columns *columns) {
    assignments all = {0};
    TRY(parser_expect(&c->r->s.p, "SET"));
    do {
        TRY(parse_assigned(c->r, &all));
        TRY(parser_expect(&c->r->s.p, "="));
        TRY(spark_parse_expression(&c->r->s, &all.items[all.count - 1].node));
    } while (parser_accept(&c->r->s.p, ","));
    return translate_assignments(c, &all, columns, true);
}

silt_status run_update(spark_run *r) {
    change c;
    TRY(begin(r, "UPDATE", &c));
    TRY(add_set(&c, &c.target.columns));
    TRY(add_condition(&c, "WHERE", &c.target.columns));
    return finish(&c);
}

silt_status run_delete(spark_run *r) {
    change c;
    TRY(begin(r, "DELETE FROM", &c));
    TRY(add_condition(&c, "WHERE", &c.target.columns));
    return finish(&c);
}

/* --- MERGE --- */

/* The source keeps its columns' names, by which the schema evolves. */
static silt_status add_source(change *c) {
    translation *t = &c->r->t;
    spark_source *source;
    relation rows;
    TRY(parser_expect(&c->r->s.p, "USING"));
    TRY(spark_parse_source(&c->r->s, &source));
    TRY(source_translate(t, source, NULL, &rows));
    str label = source->alias.name.ptr ? source->alias.name : STR("source");
    if (str_eq_nocase(label, c->target.label)) label = query_new_name(t);
    selection all = relation_select_all(t, &rows);
    map taken = {.mem = t->mem};
    for (size_t i = 0; i < all.items.count; i++) {
        query_column column = all.items.items[i];
        str *name = &all.items.items[i].value.name, key = str_lower(t->mem, *name);
        if (map_get(&taken, key)) *name = query_new_name(t);
        map_put(&taken, key, t);
        column.value.sql =
            str_format(t->mem, "%s.%s", sql_name(t->mem, label), sql_name(t->mem, *name));
        VEC_PUSH(t->mem, &c->source, column);
        VEC_PUSH(t->mem, &c->both, column);
    }
    for (size_t i = 0; i < c->target.columns.count; i++) {
        query_column *column = &c->target.columns.items[i];
        column->value.sql =
            str_format(t->mem, "%s.%s", sql_name(t->mem, c->target.label), column->value.sql.ptr);
        VEC_PUSH(t->mem, &c->both, *column);
    }
    strbuf_format(&c->sql, " USING (%s) AS %s", selection_sql(t, &all).ptr,
                  sql_name(t->mem, label));
    return SILT_OK;
}

/* UPDATE SET * and INSERT *, which are spelled out if a value needs a cast. */
static silt_status add_star(change *c, bool updates) {
    translation *t = &c->r->t;
    str at = c->r->s.p.previous.text;
    str_pairs all = {0};
    bool casts = false;
    for (size_t i = 0; i < c->target.columns.count; i++) {
        const query_column *column = &c->target.columns.items[i], *given;
        const schema_field *field = column->origin;
        str name = field->name;
        size_t used;
        TRY(columns_find(t, &c->source, at, &(str_list){&name, 1, 1}, &given, &used));
        bool is_identity = field_has(field, FIELD_IDENTITY_START);
        if (!given && !c->target.evolves && !is_identity && !field_has(field, FIELD_GENERATED))
            return query_fail(t, at, SILT_INVALID, "List the columns.",
                              "* needs every column of table %.*s, and the source has no `%.*s`",
                              STR_ARG(c->target.label), STR_ARG(name));
        if (!given || (updates && is_identity)) continue;
        spark_value value = query_column_value(given);
        TRY(store(c, at, field->type, updates, &value));
        casts |= !str_eq(value.sql, given->value.sql);
        VEC_PUSH(t->mem, &all, (str_pair){column->value.sql, value.sql});
    }
    for (size_t i = 0; c->target.evolves && i < c->source.count; i++) {
        const spark_value *value = &c->source.items[i].value;
        if (!fields_find(&c->target.table.fields, value->name))
            VEC_PUSH(t->mem, &all, (str_pair){str_from(sql_name(t->mem, value->name)), value->sql});
    }
    if (casts) add_assignments(c, &all, updates);
    else strbuf_text(&c->sql, updates ? " SET *" : " *");
    return SILT_OK;
}

static silt_status add_insert(change *c) {
    parser *p = &c->r->s.p;
    TRY(parser_expect(p, "INSERT"));
    strbuf_text(&c->sql, "INSERT");
    if (parser_accept(p, "*")) return add_star(c, false);
    assignments all = {0};
    TRY(parser_expect(p, "("));
    do {
        TRY(parse_assigned(c->r, &all));
    } while (parser_accept(p, ","));
    TRY(parser_expect(p, ") VALUES ("));
    for (size_t i = 0; i < all.count; i++) {
        if (i && !parser_accept(p, ","))
            return parser_fail(p, "as many values as there are columns");
        TRY(spark_parse_expression(&c->r->s, &all.items[i].node));
    }
    TRY(parser_expect(p, ")"));
    return translate_assignments(c, &all, &c->source, false);
}

static silt_status add_clause(change *c) {
    parser *p = &c->r->s.p;
    const query_columns *columns = &c->both;
    TRY(parser_expect(p, "WHEN"));
    if (parser_accept(p, "NOT MATCHED BY SOURCE")) {
        columns = &c->target.columns;
        strbuf_text(&c->sql, " WHEN NOT MATCHED BY SOURCE");
    } else if (parser_accept(p, "NOT MATCHED BY TARGET") || parser_accept(p, "NOT MATCHED")) {
        columns = &c->source;
        strbuf_text(&c->sql, " WHEN NOT MATCHED");
    } else {
        TRY(parser_expect(p, "MATCHED"));
        strbuf_text(&c->sql, " WHEN MATCHED");
    }
    TRY(add_condition(c, "AND", columns));
    TRY(parser_expect(p, "THEN"));
    strbuf_text(&c->sql, " THEN ");
    if (columns == &c->source) return add_insert(c);
    if (!sql_token_in(p->token, "UPDATE DELETE")) return parser_fail(p, "UPDATE or DELETE");
    bool deletes = sql_token_is(p->token, "DELETE");
    parser_advance(p);
    strbuf_text(&c->sql, deletes ? "DELETE" : "UPDATE");
    if (deletes) return SILT_OK;
    return columns == &c->both && parser_accept(p, "SET *") ? add_star(c, true)
                                                            : add_set(c, columns);
}

silt_status run_merge(spark_run *r) {
    change c;
    TRY(begin(r, "MERGE", &c));
    TRY(add_source(&c));
    if (!sql_token_is(r->s.p.token, "ON")) return parser_fail(&r->s.p, "ON");
    TRY(add_condition(&c, "ON", &c.both));
    do {
        TRY(add_clause(&c));
    } while (r->s.p.token.kind != TOKEN_END);
    return finish(&c);
}
