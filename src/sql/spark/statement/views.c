/* Views, and the statements about caches, which have nothing to do here. */
#include "sql/quote.h"
#include "sql/spark/statement/rules.h"

static silt_status translate_view(translation *t, const spark_query *query, const str_list *names,
                                  str *sql) {
    selection rows;
    t->names_made = 0;
    TRY(query_translate(t, query, NULL, &rows));
    TRY(relation_rename(t, query->span, &(spark_alias){.columns = *names},
                        &(relation){.columns = rows.items}));
    TRY(selection_check_names(t, query->span, &rows));
    for (size_t i = 0; i < rows.items.count; i++)
        if (rows.items.items[i].value.type->interval.first)
            return query_fail(t, query->span, SILT_UNSUPPORTED, "Cast it to a number.",
                              "a view's column `%.*s` cannot be an interval",
                              STR_ARG(rows.items.items[i].value.name));
    *sql = selection_sql(t, &rows);
    return SILT_OK;
}

/* The first pass finds the tables' columns that are read. A table may then lose any other. */
silt_status view_query_sql(translation *t, const spark_query *query, const str_list *names,
                           str *sql) {
    t->is_for_view = true;
    TRY(translate_view(t, query, names, sql));
    query_count_names(t, *sql);
    return translate_view(t, query, names, sql);
}

/* --- Temporary views of a whole table, through which it can be changed --- */

silt_status view_key(spark_run *r, str name, str *out) {
    str_list cells = {0};
    TRY(run_now(r,
                str_format(r->t.mem,
                           "SELECT md5(sql) FROM system.main.duckdb_views() WHERE temporary AND "
                           "lower(view_name) = lower(%s)",
                           sql_text(r->t.mem, name)),
                &cells));
    *out = cells.count ? cells.items[0] : STR("");
    return SILT_OK;
}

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
    TRY(view_key(r, view, &key));
    return notes_set(&r->t, NOTE_VIEW, key, str_from(table_sql(&r->t, &table.name)));
}

silt_status view_find_table(spark_run *r, sql_table_ref *name) {
    str key, table, at = name->text;
    TRY(view_key(r, name->parts[name->part_count - 1], &key));
    TRY(notes_get(&r->t, NOTE_VIEW, key, &table));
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

static silt_status define(spark_run *r, const view_head *head, const spark_query *query,
                          str source) {
    translation *t = &r->t;
    str sql;
    TRY(run_expect_end(r));
    t->temporary = STR_NULL;
    TRY(view_query_sql(t, query, &head->columns, &sql));
    const char *replace = head->replaces ? "OR REPLACE " : "";
    const char *unless = head->if_not_exists ? "IF NOT EXISTS " : "";
    if (head->is_temporary) {
        if (head->name.part_count != 1)
            return query_fail(t, head->name.text, SILT_INVALID, NULL,
                              "a temporary view's name has no schema");
        TRY(run_now(r,
                    str_format(t->mem, "CREATE %sTEMP VIEW %s%s AS %s", replace, unless,
                               table_sql(t, &head->name), sql.ptr),
                    NULL));
        if (head->columns.count || head->if_not_exists) return SILT_OK;
        return note_whole_table(r, head->name.parts[0], query);
    }
    if (t->temporary.ptr)
        return query_fail(t, query->span, SILT_INVALID, "Make it a TEMPORARY VIEW.",
                          "a view that lasts cannot read %.*s, which does not",
                          STR_ARG(t->temporary));
    r->sql = str_format(t->mem, "CREATE %sPERSISTENT VIEW %s%s%.*s AS %s", replace, unless,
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
