/* Finds the rule of a statement. */
#include "sql/quote.h"
#include "sql/spark/statement/rules.h"

static spark_rule run_create, run_explain, run_immediately, run_use;

/* The first whose words match is taken. One with no rule is refused, with its hint. */
static const struct {
    const char *words;
    spark_rule *run;
    const char *hint;
} rules[] = {
    {"INSERT OVERWRITE DIRECTORY", NULL, "Use COPY ... TO in the default dialect."},
    {"INSERT OVERWRITE LOCAL DIRECTORY", NULL, "Use COPY ... TO in the default dialect."},
    {"INSERT", run_insert, NULL},
    {"UPDATE", run_update, NULL},
    {"DELETE FROM", run_delete, NULL},
    {"MERGE", run_merge, NULL},
    {"CREATE", run_create, NULL},
    {"ALTER VIEW", run_alter_view, NULL},
    {"DROP VIEW", run_drop_view, NULL},
    {"DROP TEMPORARY VARIABLE", run_drop_variable, NULL},
    {"DROP TEMPORARY VAR", run_drop_variable, NULL},
    {"DROP TEMPORARY FUNCTION", run_drop_function, NULL},
    {"DECLARE", run_declare, NULL},
    {"SET TIME ZONE", run_set_time_zone, NULL},
    {"SET CATALOG", run_use, NULL},
    {"SET", run_set, NULL},
    {"RESET", run_reset, NULL},
    {"USE", run_use, NULL},
    {"EXPLAIN RETENTION", run_shared, NULL},
    {"EXPLAIN", run_explain, NULL},
    {"EXECUTE IMMEDIATE", run_immediately, NULL},
    {"DESCRIBE", run_describe, NULL},
    {"DESC", run_describe, NULL},
    {"SHOW TABLES", run_show_tables, NULL},
    {"SHOW VIEWS", run_show_views, NULL},
    {"SHOW DATABASES", run_show_schemas, NULL},
    {"SHOW SCHEMAS", run_show_schemas, NULL},
    {"SHOW NAMESPACES", run_show_schemas, NULL},
    {"SHOW CATALOGS", run_show_catalogs, NULL},
    {"SHOW COLUMNS", run_show_columns, NULL},
    {"SHOW CURRENT", run_show_current, NULL},
    {"CACHE", run_cache, NULL},
    {"CLEAR CACHE", run_expect_end, NULL},
    {"UNCACHE TABLE", run_on_table, NULL},
    {"REFRESH TABLE", run_on_table, NULL},
    {"ANALYZE TABLE", run_on_table, NULL},
    {"LOAD DATA", NULL, "Use COPY INTO."},
    {"MSCK", NULL, "A Delta table's partitions need no repair."},
    {"BEGIN ATOMIC", NULL, "Run its statements between BEGIN and COMMIT."},
};

/* --- What the rules share --- */

silt_status run_expect_end(spark_run *r) {
    return r->s.p.token.kind == TOKEN_END ? SILT_OK
                                          : parser_fail(&r->s.p, "the end of the statement");
}

silt_status run_table_name(spark_run *r, sql_table_ref *out) {
    const char *start = r->s.p.token.text.ptr;
    str_list path = {0};
    TRY(spark_parse_path(&r->s, &path));
    return table_name(&r->t, parser_since(&r->s.p, start), &path, out);
}

silt_status run_schema_name(spark_run *r, sql_table_ref *out) {
    parser at_name = r->s.p;
    str_list path = {0};
    TRY(spark_parse_path(&r->s, &path));
    if (path.count > 2) return parser_fail(&at_name, "a schema, or a catalog and a schema");
    *out = (sql_table_ref){.parts = {path.items[0], path.count > 1 ? path.items[1] : STR_NULL},
                           .part_count = path.count,
                           .text = parser_since(&r->s.p, at_name.token.text.ptr)};
    return r->t.host->rename(r->t.host->context, out, true, r->t.err);
}

silt_status run_now(spark_run *r, str sql, str_list *cells) {
    return r->t.host->run(r->t.host->context, sql, cells, r->t.err);
}

void run_answer(spark_run *r, const char *columns, size_t width, const str *cells, size_t count) {
    strbuf sql = {.mem = r->t.mem};
    strbuf_text(&sql, "FROM (VALUES (");
    for (size_t i = 0; i < (count ? count : width); i++) {
        if (i) strbuf_text(&sql, i % width ? ", " : "), (");
        strbuf_format(&sql, "CAST(%s AS VARCHAR)", sql_text(r->t.mem, count ? cells[i] : STR_NULL));
    }
    strbuf_format(&sql, ")) AS answer(%s)%s", columns, count ? "" : " LIMIT 0");
    r->sql = strbuf_str(&sql);
}

/* --- Rules that choose another --- */

static silt_status run_create(spark_run *r) {
    parser *p = &r->s.p;
    bool replaces = parser_accept(p, "OR REPLACE");
    if (sql_token_is(p->token, "GLOBAL"))
        return spark_refuse(p, "a GLOBAL TEMPORARY VIEW", "Leave GLOBAL out.");
    bool is_temporary = parser_accept_any(p, "TEMP TEMPORARY");
    if (parser_accept(p, "VIEW")) return run_create_view(r, replaces, is_temporary);
    if (!sql_token_is(p->token, "FUNCTION")) return run_shared(r);
    if (!is_temporary) return spark_refuse(p, "a function that lasts", "Add TEMPORARY.");
    parser_advance(p);
    return run_create_function(r, replaces);
}

static silt_status run_use(spark_run *r) {
    parser *p = &r->s.p;
    if (sql_token_is_name(parser_peek(p)))
        parser_accept_any(p, "CATALOG SCHEMA DATABASE NAMESPACE");
    sql_table_ref name = {.part_count = 1};
    if (p->token.kind != TOKEN_SPARK_STRING) {
        TRY(run_schema_name(r, &name));
    } else {
        TRY(spark_parse_string(&r->s, &name.parts[0]));
        TRY(r->t.host->rename(r->t.host->context, &name, true, p->err));
    }
    r->sql = str_format(p->mem, "USE %s", table_sql(&r->t, &name));
    return run_expect_end(r);
}

static silt_status run_query(spark_run *r) {
    spark_query *query;
    selection rows;
    TRY(spark_parse_query(&r->s, &query));
    TRY(run_expect_end(r));
    TRY(query_translate(&r->t, query, NULL, &rows));
    r->sql = selection_sql(&r->t, &rows);
    return SILT_OK;
}

/* WITH and FROM may lead to a query, or to a change. */
static bool leads_to_change(parser p) {
    if (!sql_token_in(p.token, "WITH FROM")) return false;
    for (; p.token.kind != TOKEN_END && !sql_token_is(p.token, "SELECT"); parser_skip(&p))
        if (parser_at(&p, "INSERT INTO") || parser_at(&p, "INSERT OVERWRITE") ||
            (sql_token_is(p.previous, ")") && sql_token_in(p.token, "INSERT UPDATE DELETE MERGE")))
            return true;
    return false;
}

static silt_status run_any(spark_run *r) {
    parser *p = &r->s.p;
    r->start = *p;
    if (leads_to_change(*p)) {
        TRY(spark_parse_ctes(&r->s, &r->ctes));
        if (parser_accept(p, "FROM")) TRY(spark_parse_from(&r->s, &r->from));
        if (!sql_token_in(p->token, r->from ? "INSERT" : "INSERT UPDATE DELETE MERGE"))
            return parser_fail(p, "INSERT");
    } else if (sql_token_in(p->token, "( SELECT WITH FROM VALUES TABLE")) {
        return run_query(r);
    }
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (!parser_at(p, rules[i].words)) continue;
        if (!rules[i].run) return spark_refuse(p, rules[i].words, rules[i].hint);
        parser_accept(p, rules[i].words);
        return rules[i].run(r);
    }
    return run_shared(r);
}

static silt_status run_explain(spark_run *r) {
    parser *p = &r->s.p;
    bool analyzes = parser_accept(p, "ANALYZE");
    parser_accept_any(p, "EXTENDED FORMATTED COST CODEGEN LOGICAL");
    if (!sql_token_in(p->token, "( SELECT WITH FROM VALUES TABLE INSERT UPDATE DELETE MERGE"))
        return spark_refuse(p, "EXPLAIN of this statement",
                            "It takes queries and changes to rows.");
    TRY(run_any(r));
    r->sql = str_format(p->mem, "EXPLAIN %s%s", analyzes ? "ANALYZE " : "", r->sql.ptr);
    return SILT_OK;
}

static bool mentions_metadata(parser p) {
    for (; p.token.kind != TOKEN_END; parser_advance(&p))
        if (sql_token_in(p.token, "_METADATA INPUT_FILE_NAME") ||
            str_is_nocase(p.token.text, "`_metadata`"))
            return true;
    return false;
}

static silt_status begin(spark_run *r, str text) {
    TRY(spark_substitute(r, &text));
    r->t.text = text;
    r->t.length = text.len;
    r->s.p = parser_start_spark(r->t.mem, text, r->t.err);
    r->t.wants_metadata = mentions_metadata(r->s.p);
    /* What SET is given is any text. */
    return sql_token_is(r->s.p.token, "SET") ? SILT_OK : parser_check_shape(r->s.p);
}

static silt_status run_immediately(spark_run *r) {
    parser *p = &r->s.p;
    spark_node *node;
    spark_value value;
    str script, text, more;
    TRY(spark_parse_expression(&r->s, &node));
    if (sql_token_in(p->token, "INTO USING"))
        return spark_refuse(p, "EXECUTE IMMEDIATE with INTO or USING", "Use variables.");
    TRY(run_expect_end(r));
    TRY(query_constant(&r->t, node, &value));
    TRY(query_evaluate(&r->t, &value, &script));
    if (!script.ptr || !spark_next_statement(&script, &text) ||
        spark_next_statement(&script, &more) || str_has_prefix_nocase(text, STR("EXECUTE")) ||
        ++r->t.depth > 1)
        return query_fail(&r->t, node->span, SILT_INVALID, NULL,
                          "EXECUTE IMMEDIATE takes one statement, which is not itself one");
    TRY(begin(r, text));
    return run_any(r);
}

static spark_run run_new(arena *mem, const spark_host *host, silt_error *err) {
    return (spark_run){.t = {.mem = mem, .err = err, .host = host}, .s.query = spark_parse_query};
}

silt_status spark_statement(arena *mem, const spark_host *host, spark_text given,
                            spark_outcome *out, silt_error *err) {
    spark_run r = run_new(mem, host, err);
    r.s.params = given.params;
    r.s.param_count = given.param_count;
    TRY(begin(&r, given.text));
    if (r.s.p.token.kind != TOKEN_END) TRY(run_any(&r));
    if (r.sql.ptr) TRY(sql_parse(mem, r.sql, &r.statement, err));
    if (r.view_source.ptr) r.statement->spark_source = r.view_source;
    *out = (spark_outcome){r.statement, r.t.may_collate};
    return SILT_OK;
}

silt_status spark_view_query(arena *mem, const spark_host *host, str text, str *sql,
                             silt_error *err) {
    spark_run r = run_new(mem, host, err);
    spark_query *query;
    r.t.text = text;
    r.t.length = text.len;
    r.t.has_notes = true; /* it sees none of the session's */
    r.s.p = parser_start_spark(mem, text, err);
    TRY(parser_check_shape(r.s.p));
    TRY(spark_parse_query(&r.s, &query));
    TRY(run_expect_end(&r));
    return view_query_sql(&r.t, query, &(str_list){0}, sql);
}

/* --- Scripts --- */

/* Takes tokens up to a semicolon, and gives their span: absent if there were none. */
static str take_statement(str *script, bool *is_ended) {
    str span = STR_NULL;
    sql_token token;
    while ((token = spark_next_token(script)).kind != TOKEN_END && !sql_token_is(token, ";")) {
        if (!span.ptr) span.ptr = token.text.ptr;
        span.len = (size_t)(script->ptr - span.ptr);
    }
    *is_ended = token.kind != TOKEN_END;
    return span;
}

size_t spark_statement_length(str script) {
    str rest = script;
    bool is_ended;
    take_statement(&rest, &is_ended);
    return is_ended ? script.len - rest.len : 0;
}

bool spark_next_statement(str *script, str *statement) {
    bool is_ended;
    do {
        *statement = take_statement(script, &is_ended);
    } while (!statement->ptr && is_ended);
    return statement->ptr != NULL;
}
