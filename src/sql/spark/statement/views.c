/* Views, and the statements about caches, which have nothing to do here. */
#include "sql/quote.h"
#include "sql/spark/expression/coerce.h"
#include "sql/spark/statement/rules.h"

static silt_status translate_view(translation *t, const spark_query *query, const str_list *names,
                                  selection *rows) {
    t->names_made = 0;
    TRY(query_translate(t, query, NULL, rows));
    TRY(relation_rename(t, query->span, &(spark_alias){.columns = *names},
                        &(relation){.columns = rows->items}));
    return selection_check_names(t, query->span, rows);
}

#define ZONE "regexp_replace(current_setting('TimeZone'), '^Etc/', '')"

static bool may_depend_on_zone(const translation *t, str sql) {
    for (sql_token token; (token = sql_next_token(&sql)).kind != TOKEN_END;)
        if (sql_token_in(
                token,
                "TIMESTAMP TIMESTAMPTZ CURRENT_SETTING CURRENT_DATE CURRENT_TIMESTAMP NOW") ||
            (t->reads_instants &&
             sql_token_in(token, "DATE INTERVAL TO_MONTHS TO_DAYS TO_MICROSECONDS")))
            return true;
    return false;
}

/* Spark works a view out in the time zone that it was made in. DuckDB has only the session's. */
static silt_status bind_to_zone(translation *t, selection *rows) {
    str zone;
    TRY(query_evaluate(t, &(spark_value){.sql = STR(ZONE)}, &zone));
    str message =
        str_format(t->mem,
                   "a view holds only in the time zone %.*s, in which it was made; SET TIME ZONE "
                   "'%.*s', or create the view again",
                   STR_ARG(zone), STR_ARG(zone));
    relation all = selection_as_relation(t, rows);
    relation_filter(t, &all,
                    str_format(t->mem, "CASE WHEN " ZONE " = %s THEN true ELSE error(%s) END",
                               sql_text(t->mem, zone), sql_text(t->mem, message)));
    *rows = relation_select_all(t, &all);
    return SILT_OK;
}

/* The first pass finds the tables' columns that are read. A table may then lose any other. */
static silt_status view_rows(translation *t, const spark_query *query, const str_list *names,
                             selection *rows) {
    t->is_for_view = true;
    TRY(translate_view(t, query, names, rows));
    str sql = selection_sql(t, rows);
    query_count_names(t, sql);
    TRY(translate_view(t, query, names, rows));
    return may_depend_on_zone(t, sql) ? bind_to_zone(t, rows) : SILT_OK;
}

/* Whether it would come back from one of DuckDB's views as another. */
static bool is_lost(const data_type *type) {
    if (!type) return false;
    for (size_t i = 0; i < type->fields.count; i++)
        if (is_lost(type->fields.items[i].type)) return true;
    return type->kind == TYPE_VOID || type->is_char || type->interval.first ||
           type->collation.ptr || is_lost(type->key) || is_lost(type->element);
}

/* `*types` gets the columns as a struct, if any is lost. Without it, such a column is refused. */
static silt_status keep_types(translation *t, str at, const selection *rows, strbuf *types) {
    data_type row = {.kind = TYPE_STRUCT};
    for (size_t i = 0; i < rows->items.count; i++) {
        const spark_value *column = &rows->items.items[i].value;
        if (is_lost(column->type) && (!types || type_is_foreign(column->type)))
            return query_fail(t, at, SILT_UNSUPPORTED, "Cast it.",
                              "this view's column `%.*s` is not supported: it is a %s%s",
                              STR_ARG(column->name), type_name(t->mem, column->type).ptr,
                              type_is_foreign(column->type) ? " with a collation" : "");
        spark_add_field(t->mem, &row, column->name, column->type);
    }
    if (is_lost(&row)) sql_declare_type(types, &row, SQL_SPARK);
    return SILT_OK;
}

silt_status view_query_sql(translation *t, const spark_query *query, const str_list *names,
                           str *sql) {
    selection rows;
    TRY(view_rows(t, query, names, &rows));
    *sql = selection_sql(t, &rows);
    return keep_types(t, query->span, &rows, NULL);
}

/* --- Temporary views of a whole table, through which it can be changed --- */

static const spark_source *whole_table(const spark_query *query) {
    const spark_select *select = query->select;
    if (!select || !select->from || select->items.count != 1) return NULL;
    const spark_node *item = select->items.items[0].value;
    const spark_source *from = select->from;
    bool has_more = select->distinct || select->where || select->groups.count || select->having ||
                    select->qualify || query->ctes.count || query->limit || query->offset ||
                    item->except.count || item->path.count || from->moment || from->sample_rows ||
                    from->sample_percent || from->alias.columns.count;
    return item->kind == SPARK_STAR && from->kind == SPARK_FROM_TABLE && !has_more ? from : NULL;
}

static silt_status note_whole_table(spark_run *r, str view, const spark_query *query) {
    const spark_source *from = whole_table(query);
    sql_table_ref name;
    spark_table table;
    str key;
    if (!from || table_name(&r->t, from->span, &from->path, &name) != SILT_OK ||
        table_find(&r->t, &name, &table) != SILT_OK || !table.is_delta)
        return SILT_OK;
    TRY(notes_view_key(&r->t, view, &key));
    return notes_set(&r->t, NOTE_VIEW_TABLE, key, str_from(table_sql(&r->t, &table.name)));
}

silt_status view_find_table(spark_run *r, sql_table_ref *name) {
    str key, table, at = name->text;
    TRY(notes_view_key(&r->t, name->parts[name->part_count - 1], &key));
    TRY(notes_get(&r->t, NOTE_VIEW_TABLE, key, &table));
    if (table.ptr) TRY(sql_parse_table_name(r->t.mem, table, name, r->t.err));
    name->text = at;
    return SILT_OK;
}

/* --- CREATE, ALTER and DROP --- */

typedef struct {
    sql_table_ref name;
    bool replaces, is_temporary, if_not_exists;
    str_list columns;
    strbuf details; /* the columns and the comment, in the default dialect */
} view_head;

static silt_status add_comment(spark_run *r, strbuf *out) {
    str comment;
    if (!parser_accept(&r->s.p, "COMMENT")) return SILT_OK;
    TRY(spark_parse_string(&r->s, &comment));
    strbuf_format(out, " COMMENT %s", sql_text(r->t.mem, comment));
    return SILT_OK;
}

static silt_status parse_details(spark_run *r, view_head *head) {
    parser *p = &r->s.p;
    for (bool more = parser_accept(p, "("); more;) {
        str name = STR_NULL;
        TRY(parser_name(p, &name));
        strbuf_format(&head->details, "%s%s", head->columns.count ? ", " : " (",
                      sql_name(p->mem, name));
        VEC_PUSH(p->mem, &head->columns, name);
        TRY(add_comment(r, &head->details));
        more = parser_accept(p, ",");
        if (!more) TRY(parser_expect(p, ")"));
        if (!more) strbuf_char(&head->details, ')');
    }
    TRY(add_comment(r, &head->details));
    if (!parser_accept(p, "WITH SCHEMA BINDING")) parser_accept(p, "WITH SCHEMA COMPENSATION");
    if (parser_at(p, "WITH SCHEMA")) return spark_refuse(p, "a view WITH SCHEMA EVOLUTION", NULL);
    if (parser_at(p, "TBLPROPERTIES")) return spark_refuse(p, "a view's TBLPROPERTIES", NULL);
    return SILT_OK;
}

/* USING format OPTIONS (path '...') is format.`...`. */
static silt_status parse_files(spark_run *r, spark_query **out) {
    parser *p = &r->s.p;
    spark_source *from = NEW(p->mem, spark_source);
    str format = STR_NULL, key = STR_NULL, path;
    from->span = p->token.text;
    TRY(parser_name(p, &format));
    TRY(parser_expect(p, "OPTIONS ("));
    TRY((p->token.kind == TOKEN_SPARK_STRING ? parser_string : parser_name)(p, &key));
    parser_accept(p, "=");
    TRY(spark_parse_string(&r->s, &path));
    if (!str_is_nocase(key, "path") || !parser_accept(p, ")"))
        return spark_refuse(p, "an option other than path", "Load the files with COPY INTO.");
    VEC_PUSH(p->mem, &from->path, format);
    VEC_PUSH(p->mem, &from->path,
             memchr(path.ptr, '/', path.len) ? path : str_format(p->mem, "./%.*s", STR_ARG(path)));
    *out = spark_query_of(p->mem, from);
    return SILT_OK;
}

static silt_status define_temporary(spark_run *r, const view_head *head, const spark_query *query) {
    translation *t = &r->t;
    selection rows;
    strbuf types = {.mem = t->mem};
    if (head->name.part_count != 1 || head->if_not_exists)
        return query_fail(t, head->name.text, SILT_INVALID, NULL,
                          "a temporary view takes no schema, and no IF NOT EXISTS");
    str name = head->name.parts[0], key;
    TRY(view_rows(t, query, &head->columns, &rows));
    TRY(keep_types(t, query->span, &rows, &types));
    TRY(run_now(r,
                str_format(t->mem, "CREATE %sTEMP VIEW %s AS %s",
                           head->replaces ? "OR REPLACE " : "", sql_name(t->mem, name),
                           selection_sql(t, &rows).ptr),
                NULL));
    if (types.len) {
        TRY(notes_view_key(t, name, &key));
        TRY(notes_set(t, NOTE_VIEW_TYPES, key, strbuf_str(&types)));
    }
    return head->columns.count ? SILT_OK : note_whole_table(r, name, query);
}

static silt_status define(spark_run *r, const view_head *head, const spark_query *query,
                          str source) {
    translation *t = &r->t;
    str sql;
    TRY(run_expect_end(r));
    if (head->is_temporary) return define_temporary(r, head, query);
    t->temporary = STR_NULL;
    TRY(view_query_sql(t, query, &head->columns, &sql));
    if (t->temporary.ptr)
        return query_fail(t, query->span, SILT_INVALID, "Make it a TEMPORARY VIEW.",
                          "a view that lasts cannot read %.*s, which does not",
                          STR_ARG(t->temporary));
    r->sql =
        str_format(t->mem, "CREATE %sPERSISTENT VIEW %s%s%.*s AS %s",
                   head->replaces ? "OR REPLACE " : "", head->if_not_exists ? "IF NOT EXISTS " : "",
                   table_sql(t, &head->name), STR_ARG(strbuf_str(&head->details)), sql.ptr);
    r->view_source = source;
    return SILT_OK;
}

static silt_status parse_and_define(spark_run *r, const view_head *head) {
    const char *start = r->s.p.token.text.ptr;
    spark_query *query;
    TRY(spark_parse_query(&r->s, &query));
    return define(r, head, query, parser_since(&r->s.p, start));
}

silt_status run_create_view(spark_run *r, bool replaces, bool is_temporary) {
    parser *p = &r->s.p;
    view_head head = {.replaces = replaces, .is_temporary = is_temporary, .details.mem = p->mem};
    head.if_not_exists = parser_accept(p, "IF NOT EXISTS");
    TRY(run_table_name(r, &head.name));
    if (is_temporary && parser_accept(p, "USING")) {
        spark_query *query;
        TRY(parse_files(r, &query));
        return define(r, &head, query, STR_NULL);
    }
    TRY(parse_details(r, &head));
    TRY(parser_expect(p, "AS"));
    return parse_and_define(r, &head);
}

silt_status run_alter_view(spark_run *r) {
    parser *p = &r->s.p;
    view_head head = {.replaces = true, .details.mem = p->mem};
    TRY(run_table_name(r, &head.name));
    if (parser_accept(p, "RENAME TO")) {
        sql_table_ref renamed;
        TRY(run_table_name(r, &renamed));
        r->sql = str_format(p->mem, "ALTER VIEW %s RENAME TO %s", table_sql(&r->t, &head.name),
                            table_sql(&r->t, &renamed));
        return run_expect_end(r);
    }
    if (!parser_accept(p, "AS") && !spark_at_query(p))
        return spark_refuse(p, "this form of ALTER VIEW", "Use CREATE OR REPLACE VIEW.");
    spark_table view;
    TRY(table_find(&r->t, &head.name, &view));
    head.is_temporary = view.is_temporary;
    return parse_and_define(r, &head);
}

silt_status run_drop_view(spark_run *r) {
    bool if_exists = parser_accept(&r->s.p, "IF EXISTS");
    sql_table_ref name;
    TRY(run_table_name(r, &name));
    r->sql = str_format(r->t.mem, "DROP VIEW %s%s", if_exists ? "IF EXISTS " : "",
                        table_sql(&r->t, &name));
    return run_expect_end(r);
}

/* --- Caches and statistics --- */

silt_status run_cache(spark_run *r) {
    parser *p = &r->s.p;
    view_head head = {.is_temporary = true};
    spark_table table;
    parser_accept(p, "LAZY");
    TRY(parser_expect(p, "TABLE"));
    TRY(run_table_name(r, &head.name));
    if (parser_accept(p, "OPTIONS")) parser_skip(p);
    if (p->token.kind == TOKEN_END) return table_find(&r->t, &head.name, &table);
    parser_accept(p, "AS");
    return parse_and_define(r, &head);
}

silt_status run_on_table(spark_run *r) {
    parser *p = &r->s.p;
    bool analyzes = sql_token_is(r->start.token, "ANALYZE"),
         if_exists = parser_accept(p, "IF EXISTS");
    sql_table_ref name;
    spark_table table;
    TRY(run_table_name(r, &name));
    TRY(analyzes ? parser_expect(p, "COMPUTE") : run_expect_end(r));
    silt_status status = table_find(&r->t, &name, &table);
    return status == SILT_NOT_FOUND && if_exists ? SILT_OK : status;
}
