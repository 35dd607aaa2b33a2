/* The statements whose grammar the default dialect has already: Delta's own, and silt's. That
 * parser is given Spark's tokens in its own quotes. Each type, expression and query that it finds
 * is then parsed from the user's text, as Spark's. */
#include "sql/quote.h"
#include "sql/spark/statement/rules.h"

/* From this offset of the requoted text on, the user's text is at `original`. */
typedef struct {
    size_t offset;
    const char *original;
} anchor;

typedef struct {
    spark_run *r;
    str text;
    VEC(anchor) anchors;
} requoted;

static silt_status requote_token(spark_parser *s, strbuf *out) {
    parser *p = &s->p;
    if (p->token.kind == TOKEN_SPARK_STRING) {
        str value;
        /* It must not become the E of E'text'. */
        if (p->previous.kind == TOKEN_WORD &&
            p->previous.text.ptr + p->previous.text.len == p->token.text.ptr)
            strbuf_char(out, ' ');
        /* Strings in a row are one, but a property's name may stand right before its value. */
        TRY((sql_token_in(p->previous, "( ,") ? parser_string(p, &value)
                                              : spark_parse_string(s, &value)));
        sql_quote_text(out, value);
    } else if (parser_at(p, "IDENTIFIER (")) {
        str_list path = {0};
        TRY(spark_parse_path(s, &path));
        for (size_t i = 0; i < path.count; i++) {
            if (i) strbuf_char(out, '.');
            sql_quote_spark_name(out, path.items[i]);
        }
    } else {
        bool is_truth = sql_token_in(p->token, "TRUE FALSE");
        strbuf_add(out, is_truth ? str_lower(p->mem, p->token.text) : p->token.text);
        parser_advance(p);
    }
    return SILT_OK;
}

static silt_status requote(spark_run *r, requoted *out) {
    spark_parser s = r->s;
    s.p = r->start;
    strbuf text = {.mem = r->t.mem};
    const char *copied = r->t.text.ptr;
    *out = (requoted){.r = r};
    VEC_PUSH(r->t.mem, &out->anchors, (anchor){0, copied});
    while (s.p.token.kind != TOKEN_END) {
        strbuf_add(&text, (str){copied, (size_t)(s.p.token.text.ptr - copied)});
        TRY(requote_token(&s, &text));
        copied = s.p.previous.text.ptr + s.p.previous.text.len;
        anchor last = out->anchors.items[out->anchors.count - 1];
        if (text.len - last.offset != (size_t)(copied - last.original))
            VEC_PUSH(r->t.mem, &out->anchors, (anchor){text.len, copied});
    }
    out->text = strbuf_str(&text);
    return SILT_OK;
}

static const char *original_place(const requoted *q, const char *place) {
    size_t offset = (size_t)(place - q->text.ptr), low = 0, high = q->anchors.count;
    while (high - low > 1) {
        size_t middle = low + ((high - low) / 2);
        if (q->anchors.items[middle].offset <= offset) low = middle;
        else high = middle;
    }
    return q->anchors.items[low].original + (offset - q->anchors.items[low].offset);
}

static str original(const requoted *q, str span) {
    if (!span.ptr) return span;
    const char *start = original_place(q, span.ptr), *end = original_place(q, span.ptr + span.len);
    const char *most = q->r->t.text.ptr + q->r->t.text.len;
    if (end > most) end = most;
    return start < end ? (str){start, (size_t)(end - start)} : (str){end, 0};
}

/* Turns the run's parser to a span, which ends what it reads. */
static spark_parser *parse_at(const requoted *q, str span) {
    spark_run *r = q->r;
    r->s.p = parser_start_spark(r->t.mem, original(q, span), r->t.err);
    r->s.p.text = r->t.text;
    return &r->s;
}

/* --- The parts of statements --- */

static silt_status translate_name(const requoted *q, sql_table_ref *name, bool is_schema) {
    const spark_host *host = q->r->t.host;
    if (name->text.ptr) name->text = original(q, name->text);
    return name->part_count ? host->rename(host->context, name, is_schema, q->r->t.err) : SILT_OK;
}

static silt_status translate_constant(const requoted *q, str *span) {
    spark_node *node;
    spark_value value;
    /* What @ stands for is made up by the parser. */
    if (!span->ptr || (uintptr_t)span->ptr - (uintptr_t)q->text.ptr > q->text.len) return SILT_OK;
    TRY(spark_parse_expression(parse_at(q, *span), &node));
    TRY(run_expect_end(q->r));
    TRY(query_constant(&q->r->t, node, &value));
    *span = value.sql;
    return SILT_OK;
}

static silt_status translate_condition(const requoted *q, const sql_table_ref *table, str *span) {
    spark_target target;
    spark_node *node;
    frame f;
    if (!span->ptr) return SILT_OK;
    TRY(target_open(q->r, table, table->alias, &target));
    TRY(spark_parse_expression(parse_at(q, *span), &node));
    TRY(run_expect_end(q->r));
    frame_start(&f, &q->r->t, &target.columns, NULL);
    return frame_condition(&f, node, "WHERE", span);
}

static str declared_type(arena *mem, const data_type *type) {
    strbuf text = {.mem = mem};
    sql_declare_type(&text, type, SQL_DUCKDB);
    return strbuf_str(&text);
}

static silt_status translate_column(const requoted *q, sql_column *column) {
    column->default_value = original(q, column->default_value);
    column->generated = original(q, column->generated);
    if (!column->type.ptr) return SILT_OK;
    data_type *type;
    TRY(spark_parse_type(&parse_at(q, column->type)->p, &type));
    column->type = declared_type(q->r->t.mem, type);
    return run_expect_end(q->r);
}

static silt_status translate_columns(const requoted *q, sql_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) TRY(translate_column(q, &columns->items[i]));
    return SILT_OK;
}

static silt_status check_constants(const requoted *q, const sql_arguments *options) {
    for (size_t i = 0; i < options->count; i++) {
        const sql_argument *option = &options->items[i];
        if (option->expression.ptr && !option->value.ptr)
            return error_set(q->r->t.err, SILT_UNSUPPORTED, "Write its value out.",
                             "in the Spark dialect, option %.*s cannot be an expression",
                             STR_ARG(option->name));
    }
    return SILT_OK;
}

/* --- Statements --- */

static data_type *allow_nulls(data_type *type) {
    type->contains_null = true;
    if (type->key) allow_nulls(type->key);
    if (type->element) allow_nulls(type->element);
    for (size_t i = 0; i < type->fields.count; i++) {
        type->fields.items[i].nullable = true;
        allow_nulls(type->fields.items[i].type);
    }
    return type;
}

/* As in Spark, a column that is passed on keeps its comment and its length. */
static silt_status translate_table_query(const requoted *q, sql_create_table *create) {
    translation *t = &q->r->t;
    spark_query *query;
    selection rows;
    TRY(spark_parse_query(parse_at(q, create->query), &query));
    TRY(run_expect_end(q->r));
    TRY(query_translate(t, query, NULL, &rows));
    TRY(selection_check_names(t, query->span, &rows));
    if (create->columns.count)
        return query_fail(t, query->span, SILT_INVALID, "Name and cast them in the query.",
                          "a table that is made AS a query cannot list its columns");
    for (size_t i = 0; i < rows.items.count; i++) {
        const query_column *item = &rows.items.items[i];
        data_type *type = type_copy(t->mem, item->value.type);
        if (type_contains(type, TYPE_VOID))
            return query_fail(t, query->span, SILT_UNSUPPORTED, "Cast it.",
                              "column `%.*s` has no type", STR_ARG(item->value.name));
        if (!item->origin) type->max_length = 0;
        sql_column column = {.type = declared_type(t->mem, allow_nulls(type))};
        VEC_PUSH(t->mem, &column.path, item->value.name);
        if (item->origin) column.comment = field_get_text(t->mem, item->origin, FIELD_COMMENT);
        VEC_PUSH(t->mem, &create->columns, column);
    }
    create->query = selection_sql(t, &rows);
    return SILT_OK;
}

static silt_status add_default_properties(translation *t, str_pairs *properties) {
    str_pairs settings = {0};
    TRY(notes_list(t, NOTE_SETTING, &settings));
    for (size_t i = 0; i < settings.count; i++) {
        if (!str_has_prefix(settings.items[i].key, STR(SETTING_DEFAULTS))) continue;
        str key = str_format(t->mem, "delta.%.*s",
                             STR_ARG(str_skip(settings.items[i].key, strlen(SETTING_DEFAULTS))));
        bool is_given = false;
        for (size_t k = 0; k < properties->count; k++)
            is_given |= str_eq_nocase(properties->items[k].key, key);
        if (!is_given) VEC_PUSH(t->mem, properties, (str_pair){key, settings.items[i].value});
    }
    return SILT_OK;
}

static silt_status translate_create(const requoted *q, sql_create_table *create) {
    TRY(translate_name(q, &create->source, false));
    TRY(translate_constant(q, &create->source.as_of.expression));
    TRY(translate_columns(q, &create->columns));
    TRY(translate_columns(q, &create->partition_by));
    for (size_t i = 0; i < create->checks.count; i++)
        create->checks.items[i].expression = original(q, create->checks.items[i].expression);
    if (create->query.ptr) TRY(translate_table_query(q, create));
    return create->columns.count ? add_default_properties(&q->r->t, &create->properties) : SILT_OK;
}

/* Delta stores a constraint with a space between its tokens. */
static str spaced(arena *mem, str text) {
    strbuf out = {.mem = mem};
    for (parser p = parser_start_spark(mem, text, NULL); p.token.kind != TOKEN_END;
         parser_advance(&p)) {
        bool is_shift = sql_token_in(p.token, "< >") && str_eq(p.token.text, p.previous.text);
        if (out.len && !is_shift) strbuf_char(&out, ' ');
        strbuf_add(&out, p.token.text);
    }
    return text.ptr ? strbuf_str(&out) : text;
}

static silt_status translate_alter(const requoted *q, sql_alter_table *alter) {
    TRY(translate_name(q, &alter->new_table, false));
    TRY(translate_columns(q, &alter->columns));
    for (size_t i = 0; i < alter->changes.count; i++)
        TRY(translate_column(q, &alter->changes.items[i].column));
    alter->check.expression = spaced(q->r->t.mem, original(q, alter->check.expression));
    return SILT_OK;
}

static silt_status translate_copy_into(const requoted *q, const sql_copy *copy) {
    if (copy->select_list.ptr)
        return query_fail(&q->r->t, original(q, copy->select_list), SILT_UNSUPPORTED,
                          "Load the files as they are, or use the default dialect.",
                          "COPY INTO with a SELECT is not supported in the Spark dialect");
    TRY(check_constants(q, &copy->options));
    return check_constants(q, &copy->format_options);
}

static silt_status refuse(spark_run *r) {
    parser p = r->start;
    const char *start = p.token.text.ptr;
    if (p.token.kind != TOKEN_WORD) return parser_fail(&p, "a statement");
    if (parser_accept_any(&p, "CREATE ALTER DROP SHOW DESCRIBE DESC COMMENT")) {
        parser_accept(&p, "OR REPLACE");
        parser_accept_any(&p, "TEMP TEMPORARY ON");
    }
    if (p.token.kind == TOKEN_WORD) parser_advance(&p);
    return spark_refuse(&r->start, str_cstr(p.mem, str_clip(parser_since(&p, start), 60)),
                        "For DuckDB's statements, SET dialect = 'duckdb'.");
}

/* A clause of Spark's that silt lacks is no mistake of syntax. */
static silt_status name_lacking_clause(parser p, silt_status failure) {
    static const char *const clauses[] = {
        "USING INVENTORY", "WITH DBPROPERTIES",  "WITH PROPERTIES",   "SET LOCATION",
        "STORED AS",       "ROW FORMAT",         "SET SERDE",         "SET SERDEPROPERTIES",
        "SKEWED BY",       "RECOVER PARTITIONS", "DEFAULT COLLATION", "UPGRADE UNIFORM"};
    for (; failure == SILT_INVALID && p.token.kind != TOKEN_END; parser_advance(&p))
        for (size_t i = 0; i < COUNT_OF(clauses); i++)
            if (parser_at(&p, clauses[i])) return spark_refuse(&p, clauses[i], NULL);
    return failure;
}

/* Spark's DROP TABLE also drops a temporary view. */
static silt_status translate_drop(spark_run *r, const sql_table_ref *name) {
    str key = STR_NULL;
    if (name->part_count == 1) TRY(notes_view_key(&r->t, name->parts[0], &key));
    if (key.len) r->sql = str_format(r->t.mem, "DROP VIEW %s", table_sql(&r->t, name));
    return SILT_OK;
}

static silt_status check_schema_can_go(spark_run *r, const sql_table_ref *name) {
    if (!name->part_count || !str_is_nocase(name->parts[name->part_count - 1], "main"))
        return SILT_OK;
    return query_fail(&r->t, name->text, SILT_INVALID, NULL,
                      "the default schema cannot be dropped");
}

static silt_status translate_parts(const requoted *q, sql_statement *s) {
    switch (s->kind) {
    case SQL_BEGIN:
    case SQL_COMMIT:
    case SQL_ROLLBACK:
    case SQL_DETACH:
    case SQL_LOAD_BUILT_IN:
    case SQL_DROP_SECRET:
    case SQL_CREATE_SCHEMA:
    case SQL_ALTER_SCHEMA:
    case SQL_DESCRIBE_SCHEMA_HISTORY:
    case SQL_VACUUM_SCHEMA:
    case SQL_CREATE_CATALOG:
    case SQL_DROP_CATALOG:
    case SQL_TRUNCATE:
    case SQL_SHOW_PROPERTIES:
    case SQL_SHOW_CREATE_TABLE:
    case SQL_DESCRIBE_DETAIL:
    case SQL_DESCRIBE_HISTORY:
    case SQL_DESCRIBE_VERSIONS:
    case SQL_CHECKPOINT:
    case SQL_VACUUM:
    case SQL_FSCK:
    case SQL_MAINTAIN:
    case SQL_SHOW_CREATE_DEFINITION:
    case SQL_GENERATE: return SILT_OK;
    case SQL_DROP_TABLE: return translate_drop(q->r, &s->target);
    case SQL_DROP_SCHEMA: return check_schema_can_go(q->r, &s->target);
    case SQL_ATTACH: return check_constants(q, &s->attach.options);
    case SQL_CREATE_SECRET: return check_constants(q, &s->secret.options);
    case SQL_SHOW_PARTITIONS: return check_constants(q, &s->arguments);
    case SQL_COPY_INTO: return translate_copy_into(q, &s->copy);
    case SQL_CREATE_TABLE:
    case SQL_CLONE: return translate_create(q, &s->create);
    case SQL_ALTER_TABLE: return translate_alter(q, &s->alter);
    case SQL_CONVERT: return translate_columns(q, &s->convert.partition_by);
    case SQL_OPTIMIZE:
    case SQL_REORG: return translate_condition(q, &s->target, &s->optimize.where);
    case SQL_ERASE: return translate_condition(q, &s->target, &s->erase.where);
    case SQL_RESTORE:
    case SQL_RESTORE_SCHEMA:
    case SQL_EXPLAIN_RETENTION: return translate_constant(q, &s->at.expression);
    default: return refuse(q->r);
    }
}

static bool targets_a_schema(const sql_statement *s) {
    return s->kind == SQL_CREATE_SCHEMA || s->kind == SQL_DROP_SCHEMA ||
           s->kind == SQL_ALTER_SCHEMA || s->kind == SQL_DESCRIBE_SCHEMA_HISTORY ||
           s->kind == SQL_RESTORE_SCHEMA || s->kind == SQL_VACUUM_SCHEMA || s->kind == SQL_MAINTAIN;
}

silt_status run_shared(spark_run *r) {
    requoted q;
    sql_statement *s;
    TRY(requote(r, &q));
    silt_status status = sql_parse(r->t.mem, q.text, &s, r->t.err);
    if (status == SILT_OK) status = sql_deferred_error(s, r->t.err);
    if (status != SILT_OK) return name_lacking_clause(r->start, status);
    if (s->kind == SQL_OTHER) return refuse(r);
    if (s->kind != SQL_DETACH && s->kind != SQL_CREATE_CATALOG && s->kind != SQL_DROP_CATALOG)
        TRY(translate_name(&q, &s->target, targets_a_schema(s)));
    TRY(translate_constant(&q, &s->target.as_of.expression));
    r->statement = s;
    return translate_parts(&q, s);
}
