/* SHOW and DESCRIBE, in Spark's layout. */
#include "sql/quote.h"
#include "sql/spark/expression/coerce.h"
#include "sql/spark/statement/rules.h"

/* --- DESCRIBE --- */

static void add_row(arena *mem, str_list *cells, str name, str type, str comment) {
    VEC_PUSH(mem, cells, name);
    VEC_PUSH(mem, cells, type);
    VEC_PUSH(mem, cells, comment);
}

static void add_field(arena *mem, str_list *cells, const schema_field *field) {
    str type = STR("unknown");
    if (field->type) type = type_name(mem, spark_without_lengths(mem, field->type));
    add_row(mem, cells, field->name, type, field_get_text(mem, field, FIELD_COMMENT));
}

static silt_status answer_columns(spark_run *r, const spark_table *table) {
    arena *mem = r->t.mem;
    str_list cells = {0};
    for (size_t i = 0; i < table->fields.count; i++)
        add_field(mem, &cells, &table->fields.items[i]);
    for (size_t i = 0; i < table->partition_columns.count; i++) {
        if (i == 0) {
            add_row(mem, &cells, STR("# Partition Information"), STR(""), STR(""));
            add_row(mem, &cells, STR("# col_name"), STR("data_type"), STR("comment"));
        }
        add_field(mem, &cells, fields_find(&table->fields, table->partition_columns.items[i]));
    }
    run_answer(r, "col_name, data_type, \"comment\"", 3, cells.items, cells.count);
    return run_expect_end(r);
}

static silt_status describe_query(spark_run *r) {
    spark_query *query;
    selection rows;
    spark_table table = {0};
    TRY(spark_parse_query(&r->s, &query));
    TRY(query_translate(&r->t, query, NULL, &rows));
    for (size_t i = 0; i < rows.items.count; i++) {
        const query_column *item = &rows.items.items[i];
        schema_field field = item->origin ? *item->origin : (schema_field){0};
        field.name = item->value.name;
        field.type = type_copy(r->t.mem, item->value.type);
        VEC_PUSH(r->t.mem, &table.fields, field);
    }
    return answer_columns(r, &table);
}

static silt_status describe_column(spark_run *r, const spark_table *table) {
    str name = STR_NULL, at = r->s.p.token.text;
    TRY(parser_name(&r->s.p, &name));
    const schema_field *field = fields_find(&table->fields, name);
    if (!field || !field->type)
        return query_fail(&r->t, at, SILT_NOT_FOUND, NULL, "there is no column `%.*s`",
                          STR_ARG(name));
    str comment = field_get_text(r->t.mem, field, FIELD_COMMENT);
    const str cells[] = {STR("col_name"),  name,
                         STR("data_type"), type_name(r->t.mem, field->type),
                         STR("comment"),   comment.ptr ? comment : STR("NULL")};
    run_answer(r, "info_name, info_value", 2, cells, COUNT_OF(cells));
    return run_expect_end(r);
}

silt_status run_describe(spark_run *r) {
    parser *p = &r->s.p;
    sql_token next = parser_peek(p);
    bool has_more = next.kind != TOKEN_END && !sql_token_is(next, ".");
    if (has_more &&
        sql_token_in(p->token,
                     "HISTORY DETAIL VERSIONS FUNCTION DATABASE SCHEMA NAMESPACE CATALOG"))
        return run_shared(r);
    if ((has_more && parser_accept(p, "QUERY")) ||
        sql_token_in(p->token, "( SELECT WITH FROM VALUES"))
        return describe_query(r);
    if (has_more) parser_accept(p, "TABLE");
    bool is_extended =
        sql_token_is_name(parser_peek(p)) && parser_accept_any(p, "EXTENDED FORMATTED");
    sql_table_ref name;
    spark_table table;
    TRY(run_table_name(r, &name));
    TRY(table_find(&r->t, &name, &table));
    if (is_extended) {
        r->sql = str_format(p->mem, "DESCRIBE EXTENDED %s", table_sql(&r->t, &table.name));
        return run_expect_end(r);
    }
    if (parser_at(p, "PARTITION (") || parser_at(p, "AS JSON"))
        return spark_refuse(p, "this form of DESCRIBE", "Use DESCRIBE DETAIL.");
    return p->token.kind == TOKEN_END ? answer_columns(r, &table) : describe_column(r, &table);
}

/* --- SHOW --- */

silt_status run_show_columns(spark_run *r) {
    parser *p = &r->s.p;
    sql_table_ref name, schema;
    spark_table table;
    if (!parser_accept_any(p, "FROM IN")) return parser_fail(p, "FROM or IN");
    TRY(run_table_name(r, &name));
    if (name.part_count == 1 && parser_accept_any(p, "FROM IN")) {
        TRY(run_schema_name(r, &schema));
        schema.parts[schema.part_count++] = name.parts[0];
        name = schema;
    }
    TRY(table_find(&r->t, &name, &table));
    str_list cells = {0};
    for (size_t i = 0; i < table.fields.count; i++)
        VEC_PUSH(p->mem, &cells, table.fields.items[i].name);
    run_answer(r, "col_name", 1, cells.items, cells.count);
    return run_expect_end(r);
}

/* Ends the statement with its pattern, in which * is any text and | parts the choices. */
static silt_status answer_matching(spark_run *r, str query, const char *column, const char *order) {
    parser *p = &r->s.p;
    str pattern = STR("*");
    if (parser_accept(p, "LIKE") || p->token.kind != TOKEN_END)
        TRY(spark_parse_string(&r->s, &pattern));
    r->sql = str_format(p->mem,
                        "FROM (%s) WHERE regexp_full_match(%s, replace(trim(%s), '*', '.*'), 'i') "
                        "ORDER BY %s",
                        query.ptr, column, sql_text(p->mem, pattern), order);
    return run_expect_end(r);
}

/* The SQL of the catalog and the schema that the statement is about. */
static silt_status parse_place(spark_run *r, const char **catalog, const char **schema,
                               str *clause) {
    *catalog = "current_database()";
    *schema = "current_schema()";
    *clause = STR("");
    if (!parser_accept_any(&r->s.p, "FROM IN")) return SILT_OK;
    sql_table_ref name;
    TRY(run_schema_name(r, &name));
    if (name.part_count > 1) *catalog = sql_text(r->t.mem, name.parts[0]);
    *schema = sql_text(r->t.mem, str_lower(r->t.mem, name.parts[name.part_count - 1]));
    *clause = str_format(r->t.mem, " IN %s", table_sql(&r->t, &name));
    return SILT_OK;
}

static silt_status show_names(spark_run *r, const char *what, const char *column) {
    const char *catalog, *schema;
    str clause;
    TRY(parse_place(r, &catalog, &schema, &clause));
    if (!clause.len) {
        str_list current = {0};
        TRY(run_now(r, STR("SELECT current_database(), current_schema()"), &current));
        if (current.count == 2)
            clause = str_format(r->t.mem, " IN %s.%s", sql_name(r->t.mem, current.items[0]),
                                sql_name(r->t.mem, current.items[1]));
    }
    str query = str_format(
        r->t.mem,
        "SELECT " SPARK_SCHEMA(
            "%s", "%s") " AS namespace, name AS %s, false AS isTemporary "
                        "FROM (SHOW %s%s) UNION ALL SELECT '', lower(view_name), true "
                        "FROM system.main.duckdb_views() WHERE temporary AND NOT internal",
        catalog, schema, schema, column, what, clause.ptr);
    return answer_matching(r, query, column, "3 ASC, 2 ASC");
}

silt_status run_show_tables(spark_run *r) {
    return show_names(r, "TABLES", "tableName");
}

silt_status run_show_views(spark_run *r) {
    return show_names(r, "VIEWS", "viewName");
}

silt_status run_show_schemas(spark_run *r) {
    const char *catalog = "current_database()";
    if (parser_accept_any(&r->s.p, "FROM IN")) {
        sql_table_ref name;
        TRY(run_schema_name(r, &name));
        catalog = sql_text(r->t.mem, name.parts[0]);
    }
    str query =
        str_format(r->t.mem,
                   "SELECT DISTINCT " SPARK_SCHEMA(
                       "database_name",
                       "schema_name") " AS namespace "
                                      "FROM (SHOW SCHEMAS) WHERE lower(database_name) = lower(%s)",
                   catalog);
    return answer_matching(r, query, "namespace", "1 ASC");
}

silt_status run_show_catalogs(spark_run *r) {
    return answer_matching(
        r,
        STR("SELECT " SPARK_CATALOG("database_name") " AS catalog FROM (SHOW CATALOGS) "
                                                     "WHERE database_name <> 'memory'"),
        "catalog", "1 ASC");
}

silt_status run_show_current(spark_run *r) {
    if (!parser_accept_any(&r->s.p, "NAMESPACE SCHEMA DATABASE"))
        return parser_fail(&r->s.p, "SCHEMA");
    r->sql = STR("SELECT " SPARK_CATALOG("current_database()") " AS catalog, " SPARK_SCHEMA(
        "current_database()", "current_schema()") " AS namespace");
    return run_expect_end(r);
}
