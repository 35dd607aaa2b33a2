/* INSERT. The translation always lists the columns, and casts each value as Spark would. */
#include "sql/quote.h"
#include "sql/spark/statement/rules.h"

/* More rows than this are no faster as VALUES than as a query. */
enum { FEW_ROWS = 100 };

typedef struct {
    spark_run *r;
    spark_target target;
    frame nothing;
    bool overwrites, by_name;
    str_pairs options;
    strbuf partition;
    field_list open; /* the columns that PARTITION gives no value */
    str_list names;  /* of the columns that the query fills */
    spark_node *replace_where;
    spark_query *query;
} insertion;

static silt_status parse_options(insertion *n) {
    parser *p = &n->r->s.p;
    if (!parser_accept(p, "WITH (")) return SILT_OK;
    do {
        str_pair option = {0};
        TRY((p->token.kind == TOKEN_SPARK_STRING ? parser_string : parser_key)(p, &option.key));
        parser_accept(p, "=");
        if (p->token.kind == TOKEN_SYMBOL) return parser_fail(p, "the option's value");
        option.value = sql_token_value(p->mem, p->token);
        parser_advance(p);
        if (str_is_nocase(option.key, "mergeSchema"))
            n->target.evolves = str_is_nocase(option.value, "true");
        else VEC_PUSH(p->mem, &n->options, option);
    } while (parser_accept(p, ","));
    return parser_expect(p, ")");
}

static silt_status add_setting(insertion *n, const char *key, const char *option) {
    str value;
    for (size_t i = 0; i < n->options.count; i++)
        if (str_is_nocase(n->options.items[i].key, option)) return SILT_OK;
    TRY(notes_get(&n->r->t, NOTE_SETTING, str_from(key), &value));
    if (value.ptr) VEC_PUSH(n->r->t.mem, &n->options, (str_pair){str_from(option), value});
    return SILT_OK;
}

static silt_status parse_partition(insertion *n) {
    parser *p = &n->r->s.p;
    if (!parser_accept(p, "PARTITION (")) return SILT_OK;
    do {
        str name = STR_NULL, at = p->token.text;
        TRY(parser_name(p, &name));
        schema_field *field = fields_find(&n->open, name);
        if (!field || !field->is_partition)
            return query_fail(&n->r->t, at, SILT_INVALID, NULL, "`%.*s` is not a partition column",
                              STR_ARG(name));
        if (!parser_accept(p, "=")) continue;
        spark_node *node;
        spark_value value;
        TRY(spark_parse_value(&n->r->s, &node));
        TRY(query_constant(&n->r->t, node, &value));
        if (value.type->kind == TYPE_VOID || (value.literal.ptr && !value.literal.len))
            value.sql = STR("NULL");
        else TRY(target_store(&n->nothing, &n->target, node->span, field->type, false, &value));
        strbuf_format(&n->partition, "%s%s = %.*s", n->partition.len ? ", " : "",
                      sql_name(p->mem, name), STR_ARG(value.sql));
        size_t after = (size_t)(n->open.items + --n->open.count - field);
        memmove(field, field + 1, after * sizeof *field);
    } while (parser_accept(p, ","));
    return parser_expect(p, ")");
}

static silt_status parse_insertion(insertion *n) {
    spark_run *r = n->r;
    parser *p = &r->s.p;
    bool evolves = parser_accept(p, "WITH SCHEMA EVOLUTION");
    n->overwrites = parser_accept(p, "OVERWRITE");
    if (!n->overwrites) TRY(parser_expect(p, "INTO"));
    if (sql_token_is_name(parser_peek(p))) parser_accept(p, "TABLE");
    sql_table_ref name;
    TRY(run_table_name(r, &name));
    TRY(target_open(r, &name, STR_NULL, &n->target));
    n->target.evolves |= evolves;
    for (size_t i = 0; i < n->target.table.fields.count; i++)
        VEC_PUSH(p->mem, &n->open, n->target.table.fields.items[i]);
    TRY(parse_options(n));
    TRY(parse_partition(n));
    if (parser_at(p, "IF NOT EXISTS")) return spark_refuse(p, "INSERT ... IF NOT EXISTS", NULL);
    parser inside = *p;
    while (parser_accept(&inside, "(")) continue;
    if (sql_token_is(p->token, "(") &&
        (!spark_at_query(&inside) || sql_token_in(parser_peek(&inside), ", )")))
        TRY(parser_names(p, &n->names));
    else n->by_name = parser_accept(p, "BY NAME");
    if (parser_accept(p, "REPLACE WHERE")) TRY(spark_parse_expression(&r->s, &n->replace_where));
    TRY(r->from ? spark_parse_query_from(&r->s, r->from, &n->query)
                : spark_parse_query(&r->s, &n->query));
    if (sql_token_is(p->token, "INSERT"))
        return spark_refuse(p, "more than one INSERT after FROM", "Write a statement for each.");
    return run_expect_end(r);
}

/* Fills `names`. `given` are the query's own names. */
static silt_status match_columns(insertion *n, const str_list *given) {
    size_t wanted = n->names.count ? n->names.count : n->open.count;
    bool may_differ = n->by_name || (!n->names.count && n->target.evolves && given->count > wanted);
    if (given->count != wanted && !may_differ)
        return query_fail(
            &n->r->t, n->query->span, SILT_INVALID,
            "List the columns after the table's name, or use BY NAME.",
            "%zu columns of table %.*s are to be filled, but %zu values were supplied", wanted,
            STR_ARG(n->target.label), given->count);
    for (size_t i = n->names.count; i < given->count; i++)
        VEC_PUSH(n->r->t.mem, &n->names,
                 !n->by_name && i < n->open.count ? n->open.items[i].name : given->items[i]);
    return SILT_OK;
}

/* Spark matches such fields by name or by position, as the other columns' types happen to be. */
static bool moves_fields(const data_type *from, const data_type *to) {
    for (size_t i = 0; from->kind == to->kind && i < from->fields.count; i++) {
        const schema_field *given = &from->fields.items[i],
                           *named = fields_find(&to->fields, given->name);
        if (named
                ? (size_t)(named - to->fields.items) != i || moves_fields(given->type, named->type)
                : i < to->fields.count)
            return true;
    }
    return from->kind == to->kind && from->element &&
           (moves_fields(from->element, to->element) ||
            (from->key && moves_fields(from->key, to->key)));
}

/* A column that the table lacks is for the statement itself to add, or to refuse. */
static silt_status store(insertion *n, size_t column, spark_value *value) {
    const schema_field *field = fields_find(&n->target.table.fields, n->names.items[column]);
    if (field && n->by_name && moves_fields(value->type, field->type))
        return query_fail(
            &n->r->t, n->query->span, SILT_UNSUPPORTED, "Give them in the table's order.",
            "BY NAME is not supported for `%.*s`, whose fields differ from the table's",
            STR_ARG(field->name));
    if (field)
        return target_store(&n->nothing, &n->target, n->query->span, field->type, false, value);
    if (!type_contains(value->type, TYPE_VOID) || !n->target.evolves) return SILT_OK;
    return query_fail(&n->r->t, n->query->span, SILT_UNSUPPORTED, "Cast it.",
                      "the new column `%.*s` has no type", STR_ARG(n->names.items[column]));
}

/* The query's VALUES, if that is all there is to it, and it is short or has a DEFAULT. */
static const spark_source *plain_values(const insertion *n) {
    const spark_query *query = n->query;
    const spark_source *from = query->select ? query->select->from : NULL;
    if (!from || from->kind != SPARK_FROM_VALUES || query->span.ptr != from->span.ptr ||
        from->alias.columns.count || !spark_query_is_plain(query) || n->by_name ||
        from->sample_rows || from->sample_percent)
        return NULL;
    bool has_default = false;
    for (size_t row = 0; row < from->rows.count; row++) {
        const spark_nodes *cells = &from->rows.items[row];
        if (cells->count != from->rows.items[0].count || !cells->count) return NULL;
        for (size_t i = 0; i < cells->count; i++)
            has_default |= spark_node_is_name(cells->items[i], "DEFAULT");
    }
    return has_default || from->rows.count <= FEW_ROWS ? from : NULL;
}

static silt_status translate_values(insertion *n, const spark_source *from, str *out) {
    arena *mem = n->r->t.mem;
    size_t width = from->rows.items[0].count, count = width * from->rows.count;
    str_list given = {0};
    for (size_t i = 0; i < width; i++) VEC_PUSH(mem, &given, str_format(mem, "col%zu", i + 1));
    TRY(match_columns(n, &given));
    spark_value *cells = NEW_ARRAY(mem, spark_value, count);
    for (size_t i = 0; i < count; i++) {
        const spark_node *node = from->rows.items[i / width].items[i % width];
        if (spark_node_is_name(node, "DEFAULT")) cells[i].sql = STR("DEFAULT");
        else TRY(query_constant(&n->r->t, node, &cells[i]));
    }
    TRY(values_unify(&n->nothing, from->span, cells, width, from->rows.count));
    strbuf sql = {.mem = mem};
    strbuf_text(&sql, "VALUES (");
    for (size_t i = 0; i < count; i++) {
        n->nothing.scope.written = 0;
        if (cells[i].type) TRY(store(n, i % width, &cells[i]));
        if (i) strbuf_text(&sql, i % width ? ", " : "), (");
        strbuf_add(&sql, cells[i].sql);
    }
    strbuf_char(&sql, ')');
    *out = strbuf_str(&sql);
    return SILT_OK;
}

static silt_status translate_query(insertion *n, str *out) {
    translation *t = &n->r->t;
    selection rows;
    TRY(query_translate(t, n->query, NULL, &rows));
    selection_open(t, &rows);
    str_list given = {0};
    for (size_t i = 0; i < rows.items.count; i++)
        VEC_PUSH(t->mem, &given, rows.items.items[i].value.name);
    TRY(match_columns(n, &given));
    for (size_t i = 0; i < rows.items.count; i++) TRY(store(n, i, &rows.items.items[i].value));
    query_columns unused;
    *out = selection_inner_sql(t, &rows, &unused);
    return SILT_OK;
}

silt_status run_insert(spark_run *r) {
    translation *t = &r->t;
    insertion n = {.r = r, .partition.mem = t->mem};
    frame_start(&n.nothing, t, NULL, NULL);
    str with, rows;
    TRY(parse_insertion(&n));
    TRY(query_define_ctes(t, &r->ctes, NULL, &with));
    const spark_source *values = plain_values(&n);
    TRY(values ? translate_values(&n, values, &rows) : translate_query(&n, &rows));
    if (n.target.evolves) VEC_PUSH(t->mem, &n.options, (str_pair){STR("mergeSchema"), STR("true")});
    if (n.overwrites) TRY(add_setting(&n, SETTING_OVERWRITE_MODE, "partitionOverwriteMode"));
    TRY(add_setting(&n, SETTING_APP_ID, "txnAppId"));
    TRY(add_setting(&n, SETTING_APP_VERSION, "txnVersion"));

    strbuf sql = {.mem = t->mem};
    strbuf_format(&sql, "%.*sINSERT %s %s", STR_ARG(with), n.overwrites ? "OVERWRITE" : "INTO",
                  table_sql(t, &n.target.table.name));
    for (size_t i = 0; i < n.options.count; i++)
        strbuf_format(
            &sql, "%s%s = %s%s", i ? ", " : " WITH (", sql_name(t->mem, n.options.items[i].key),
            sql_text(t->mem, n.options.items[i].value), i + 1 == n.options.count ? ")" : "");
    if (n.partition.len) strbuf_format(&sql, " PARTITION (%s)", strbuf_str(&n.partition).ptr);
    for (size_t i = 0; i < n.names.count; i++)
        strbuf_format(&sql, "%s%s", i ? ", " : " (", sql_name(t->mem, n.names.items[i]));
    strbuf_text(&sql, ") ");
    if (n.replace_where) {
        frame f;
        str condition;
        frame_start(&f, t, &n.target.columns, NULL);
        TRY(frame_condition(&f, n.replace_where, "REPLACE WHERE", &condition));
        strbuf_format(&sql, "REPLACE WHERE (%.*s) ", STR_ARG(condition));
    }
    strbuf_add(&sql, rows);
    r->sql = strbuf_str(&sql);
    return SILT_OK;
}
