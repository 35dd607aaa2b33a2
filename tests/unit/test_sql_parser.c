/* The lexer, the statement parser, references, parameters and types. */
#include "base/bounds.h"
#include "sql/lexer.h"
#include "sql/parameters.h"
#include "sql/quote.h"
#include "sql/references.h"
#include "sql/types.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static arena *mem;
static silt_error err;

#define assert_str(actual, expected) assert_string_equal(text_of(actual), expected)

static const char *text_of(str s) {
    return s.ptr ? str_cstr(mem, s) : "(absent)";
}

static const sql_statement *parsed(const char *text) {
    sql_statement *statement = NULL;
    if (sql_parse(mem, str_from(text), &statement, &err) != SILT_OK ||
        sql_deferred_error(statement, &err) != SILT_OK)
        fail_msg("%s: %s", text, err.message);
    return statement;
}

static const char *refusal(const char *text) {
    sql_statement *statement = NULL;
    if (sql_parse(mem, str_from(text), &statement, &err) == SILT_OK) fail_msg("parsed: %s", text);
    return err.message;
}

static void test_a_semicolon_ends_a_statement_only_outside_quotes_and_comments(void **state) {
    (void)state;
    static const char *const whole[] = {"select 'a;''b;';",     "select \"a;\"\"b;\";",
                                        "select `a;``b;`;",     "select E'a\\';b';",
                                        "select 'a\\';",        "select $$;$$, $x$ $$; $x$;",
                                        "select 1 -- ;\r;",     "select /* /* ; */ ; */ 1;",
                                        "select E'a'\n'\\';';", "select a$$b;",
                                        "select 1e'\\';';",     "select $1, $name;"};
    for (size_t i = 0; i < COUNT_OF(whole); i++) {
        str script = str_format(mem, "%s select '$$;';", whole[i]);
        if (sql_statement_length(script) != strlen(whole[i])) fail_msg("%s", whole[i]);
    }
    assert_int_equal(sql_statement_length(STR("select ';")), 0);
    assert_int_equal(sql_statement_length(STR("select /* /* */ ;")), 0);

    str script = STR("\xEF\xBB\xBF;; -- a\n use\xC2\xA0x /* b */ ; \xE2\x80\x8B");
    str statement = STR_NULL;
    assert_true(sql_next_statement(&script, &statement));
    assert_int_equal(parsed(text_of(statement))->kind, SQL_USE);
    assert_false(sql_next_statement(&script, &statement));
}

static void test_constants_lose_their_quotes_and_escapes(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"'it''s'", "it's"},        {"\"a\"\"b\"", "a\"b"},   {"`a``b`", "a`b"},
        {"$t$a'b$t$", "a'b"},       {"'a' -- c\n 'b'", "ab"}, {"E'\\t\\x41\\101\\q\\''", "\tAAq'"},
        {"e'\\u00e9'", "\xC3\xA9"}, {"(- 12)", "-12"},        {"''", ""}};
    str value = STR_NULL;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(sql_constant(mem, str_from(cases[i][0]), &value));
        assert_str(value, cases[i][1]);
    }
    assert_false(sql_constant(mem, STR("1 + 1"), &value));
    assert_false(sql_constant(mem, STR("'a' 'b'"), &value));
    assert_true(sql_unwrap(STR("( (a), b )"), &value));
    assert_str(value, "(a), b");
    assert_false(sql_unwrap(STR("(a) + (b)"), &value));
    assert_false(sql_unwrap(STR("(a"), &value));
}

static void test_each_spelling_has_its_kind(void **state) {
    (void)state;
    static const struct {
        sql_kind kind;
        const char *script;
    } cases[] = {
        {SQL_OTHER,
         "select 1; with a as (select 1) from a; create temp table t (a int primary key);"
         "describe history; desc t; vacuum; vacuum analyze; checkpoint; force install httpfs;"
         "copy t to 'f.csv' (header); copy (from t) to stdout; set variable x = 1;"
         "call enable_logging('HTTP'); show t; update extensions; drop view v"},
        {SQL_ATTACH,
         "attach 'd' as t (type delta, version 3, read_only); attach or replace database 'd'"},
        {SQL_BEGIN, "begin; begin transaction read only; start transaction"},
        {SQL_SET, "set a = 1; set session a to 'x'; reset a; set spark.a.b = true"},
        {SQL_LOAD_BUILT_IN, "load delta; force install unity_catalog from core_nightly; install "
                            "'delta'; install httpfs"},
        {SQL_ENABLE_LOGGING, "call enable_logging('DeltaKernel', level = 'trace')"},
        {SQL_CREATE_SECRET,
         "create secret (type s3); create or replace persistent secret s (type gcs)"},
        {SQL_CREATE_SCHEMA, "create schema if not exists a.b; create database d comment 'x'"},
        {SQL_SHOW_TABLES, "show tables; show all tables; show tables in a.b like 'x*'"},
        {SQL_CREATE_TABLE,
         "create table t (a int,); replace table t as from s; create table t location 'x';"
         "create table t using delta select 1; create table t as (select 1) with no data"},
        {SQL_CLONE, "create table c clone t; create or replace table c shallow clone t version as "
                    "of 1 location 'x'"},
        {SQL_ALTER_TABLE,
         "alter table t add x int; alter table t drop y; comment on column s.t.c is null;"
         "alter table t change column a a bigint comment 'x' first; alter table t cluster by none"},
        {SQL_DESCRIBE_HISTORY,
         "desc history t limit 1; describe history 'dir'; describe history delta.`d`"},
        {SQL_EXPLAIN_RETENTION,
         "explain retention t; explain retention t at timestamp '2030-01-01'"},
        {SQL_INSERT,
         "insert into t default values; with a as (select 1) insert into t table a;"
         "insert overwrite table t partition (p = 1, q) select 1; insert into t (from s)"},
        {SQL_COPY_TO, "copy t to 'd' (format delta); copy (select 1) to 'd' with (FORMAT 'DELTA', "
                      "partition_by (a))"},
        {SQL_COPY_INTO, "copy into t from 'd' fileformat = csv format_options ('header' = 'true')"},
        {SQL_OPTIMIZE, "optimize t; optimize t full where p = 1 zorder by a, s.b"},
        {SQL_VACUUM, "vacuum t; vacuum t dry run retain 0.5 hours lite; vacuum 'd' log"},
        {SQL_RESTORE,
         "restore t to version as of 1; restore table t timestamp as of now() - interval 1 day"},
        {SQL_CONVERT, "convert to delta parquet.`d` no statistics partitioned by (p int)"},
        {SQL_FSCK, "fsck repair table t dry run"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (str rest = str_from(cases[i].script), one; sql_next_statement(&rest, &one);)
            if (parsed(text_of(one))->kind != cases[i].kind) fail_msg("%s", text_of(one));
}

static void test_clauses_end_at_their_own_keywords(void **state) {
    (void)state;
    const sql_statement *s =
        parsed("INSERT INTO a.t WITH (mergeSchema = true) BY NAME REPLACE WHERE "
               "x IN (SELECT 1) AND y IS DISTINCT FROM 2 (SELECT 3)");
    assert_str(s->insert.replace_where, "x IN (SELECT 1) AND y IS DISTINCT FROM 2");
    assert_str(s->insert.query, "(SELECT 3)");
    assert_str(sql_argument_find(&s->insert.options, "MERGESCHEMA")->value, "true");

    s = parsed(
        "UPDATE t x SET s.a = b IS DISTINCT FROM u.where, (c, d) = (1, DEFAULT) FROM u, v WHERE z");
    assert_int_equal(s->change.assignments.count, 3);
    assert_str(s->change.assignments.items[0].value, "b IS DISTINCT FROM u.where");
    assert_null(s->change.assignments.items[2].value.ptr);
    assert_str(s->change.from, "u, v");

    s = parsed(
        "MERGE INTO t USING a JOIN b ON a.k = b.k ON CASE WHEN p THEN q END WHEN MATCHED AND "
        "CASE WHEN r THEN s END THEN UPDATE SET * WHEN NOT MATCHED BY SOURCE THEN DELETE");
    assert_str(s->merge.source, "a JOIN b ON a.k = b.k");
    assert_null(s->merge.source_label.ptr);
    assert_str(s->merge.on, "CASE WHEN p THEN q END");
    assert_str(s->merge.clauses.items[0].condition, "CASE WHEN r THEN s END");
    assert_int_equal(s->merge.clauses.items[1].when, SQL_NOT_MATCHED_BY_SOURCE);
    s = parsed("MERGE INTO t USING u VERSION AS OF 1 v(k) USING (k) WHEN NOT MATCHED THEN INSERT");
    assert_str(s->merge.source_label, "v");
}

static void test_what_only_duckdb_has_is_an_error_kept_for_later(void **state) {
    (void)state;
    static const char *const cases[] = {"insert into t values (1) on conflict do nothing",
                                        "insert or replace into t values (1)",
                                        "create table t (a int primary key)",
                                        "alter table t alter a type int using a::int",
                                        "vacuum t(a)",
                                        "copy t from 'f' delimiter '|'"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sql_statement *statement = NULL;
        assert_int_equal(sql_parse(mem, str_from(cases[i]), &statement, &err), SILT_OK);
        assert_str(statement->target.parts[0], "t");
        assert_int_not_equal(sql_deferred_error(statement, &err), SILT_OK);
    }
}

static void test_errors_tell_where_and_keep_secrets(void **state) {
    (void)state;
    assert_string_equal(
        refusal("OPTIMIZE t\n  ZORDER (a)"),
        "syntax error at or near \"ZORDER\" (line 2, column 3): expected the end of the statement");
    static const char *const secrets[] = {
        "CREATE SECRET (TYPE s3, SECRET 'hunter2", "CREATE SECRET s TYPE s3 'hunter2'",
        "CREATE SECRET 'hunter2'", "CREATE SECRET (TYPE s3) hunter2", "ATTACH 'x' AS y 'hunter2'"};
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        assert_null(strstr(refusal(secrets[i]), "hunter2"));
}

static str repeated(const char *before, const char *part, size_t count, const char *after) {
    strbuf text = {.mem = mem};
    strbuf_text(&text, before);
    for (size_t i = 0; i < count; i++) strbuf_text(&text, part);
    strbuf_text(&text, after);
    return strbuf_str(&text);
}

static void test_depth_is_limited_and_length_is_not(void **state) {
    (void)state;
    sql_statement *statement = NULL;
    data_type *type = NULL;
    assert_int_equal(
        sql_parse(mem, repeated("select ", "(", LIMIT_SQL_DEPTH + 1, ""), &statement, &err),
        SILT_LIMIT);
    assert_int_equal(sql_parse_type(mem, repeated("", "ARRAY<", 5000, ""), SQL_DUCKDB, &type, &err),
                     SILT_LIMIT);
    assert_int_equal(sql_parse_type(mem, repeated("INT", "[]", 5000, ""), SQL_DUCKDB, &type, &err),
                     SILT_LIMIT);

    str insert =
        repeated("INSERT INTO t VALUES ", "(1, 'a;b', NULL), ", 200000, "(2, 'c', DEFAULT)");
    assert_int_equal(parsed(insert.ptr)->insert.rows.len,
                     insert.len - strlen("INSERT INTO t VALUES "));
}

/* The text with each table, call of delta_scan and report replaced by <what it names>. */
static const char *rewritten(const char *text) {
    sql_references found;
    if (sql_find_references(mem, str_from(text), &found, &err) != SILT_OK)
        fail_msg("%s: %s", text, err.message);
    for (size_t i = 0; i < found.list.count; i++) {
        sql_reference *r = &found.list.items[i];
        const sql_table_ref *table = r->report ? &r->report->target : &r->table;
        if (r->kind == SQL_REFERENCE_FUNCTION && !str_is(table->parts[0], "delta_scan")) continue;
        str name =
            table->path.ptr ? table->path : str_join(mem, table->parts, table->part_count, ".");
        r->replacement = str_format(mem, "<%s%s%.*s>", name.ptr, table->as_of.kind ? "@" : "",
                                    STR_ARG(table->as_of.expression));
    }
    str spaced = sql_rewrite(mem, str_from(text), &found);
    strbuf out = {.mem = mem};
    for (size_t i = 0; i < spaced.len; i++)
        if (spaced.ptr[i] != ' ' || (i > 0 && spaced.ptr[i - 1] != ' '))
            strbuf_char(&out, spaced.ptr[i]);
    return text_of(str_trim(strbuf_str(&out)));
}

static void test_tables_are_found_wherever_they_can_stand(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"FROM a, s.b x JOIN (c JOIN d USING (k)) ON p, e WHERE f IN (FROM g) ORDER BY h, i",
         "FROM <a> AS \"a\" , <s.b> x JOIN ( <c> AS \"c\" JOIN <d> AS \"d\" USING (k)) ON p, <e> "
         "AS "
         "\"e\" WHERE f IN (FROM <g> AS \"g\" ) ORDER BY h, i"},
        {"FROM t AS x(a) AT (VERSION => 1 + 1)", "FROM <t@1 + 1> AS x(a)"},
        {"FROM t TIMESTAMP AS OF '2030-01-01'::DATE + INTERVAL 1 DAY x",
         "FROM <t@'2030-01-01'::DATE + INTERVAL 1 DAY> x"},
        {"FROM x: t FOR VERSION AS OF 2", "FROM x: <t@2>"},
        {"SELECT `a``\"b` FROM delta.`/d/e/`", "SELECT \"a`\"\"b\" FROM </d/e/> AS \"e\""},
        {"WITH t AS (FROM t), u AS (FROM t) FROM (WITH v AS (FROM u) FROM v), v",
         "WITH t AS (FROM <t> AS \"t\" ), u AS (FROM t) FROM (WITH v AS (FROM u) FROM v), <v> AS "
         "\"v\""},
        {"WITH RECURSIVE r(n) AS (FROM r) FROM r", "WITH RECURSIVE r(n) AS (FROM r) FROM r"},
        {"SELECT extract(year FROM a), b IS DISTINCT FROM c, 'FROM d' /* FROM e */ FROM 'f.csv'",
         "SELECT extract(year FROM a), b IS DISTINCT FROM c, 'FROM d' /* FROM e */ FROM 'f.csv'"},
        {"FROM unnest((FROM t)), delta_scan('d', version => (FROM u)) d",
         "FROM unnest((FROM <t> AS \"t\" )), <delta_scan> d"},
        {"FROM (DESCRIBE HISTORY t LIMIT 1) h", "FROM ( SELECT * FROM <t> ) h"},
        {"DESCRIBE t VERSION AS OF 1", "DESCRIBE SELECT * FROM <t@1>"},
        {"TABLE t UNION ALL TABLE u", "SELECT * FROM <t> UNION ALL SELECT * FROM <u>"},
        {"COPY t TO 'f'", "COPY (SELECT * FROM <t>) TO 'f'"},
        {"PIVOT t ON a, b USING sum(c)", "PIVOT <t> AS \"t\" ON a, b USING sum(c)"},
        {"DELETE FROM t USING u, v WHERE w",
         "DELETE FROM <t> USING <u> AS \"u\" , <v> AS \"v\" WHERE w"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(rewritten(cases[i][0]), cases[i][1]);
}

static void test_parameters_become_literals(void **state) {
    (void)state;
    silt_param params[] = {{.kind = SILT_PARAM_INT, .integer = -1},
                           {.kind = SILT_PARAM_TEXT, .data = "'; --", .size = 5},
                           {.kind = SILT_PARAM_BLOB, .name = "B", .data = "\0'", .size = 2},
                           {.kind = SILT_PARAM_NULL, .type = "DECIMAL(4, 2)"}};
    sql_arguments arguments;
    str bound = STR_NULL;
    assert_int_equal(sql_parameter_arguments(mem, params, COUNT_OF(params), &arguments, &err),
                     SILT_OK);
    assert_int_equal(sql_bind_parameters(mem, STR("1-?,'?',$2,$b,?"), &arguments, &bound, &err),
                     SILT_OK);
    assert_str(bound,
               "1- (-1) ,'?', '''; --' , ('\\x00\\x27'::BLOB) , CAST(NULL AS DECIMAL(4, 2))");
    assert_int_equal(sql_bind_parameters(mem, STR("?, ?, ?, $b, ?"), &arguments, &bound, &err),
                     SILT_INVALID);
    assert_int_equal(sql_bind_parameters(mem, STR("?"), &arguments, &bound, &err), SILT_INVALID);
    params[3].type = "INT) FROM secrets --";
    assert_int_equal(sql_parameter_arguments(mem, params, COUNT_OF(params), &arguments, &err),
                     SILT_INVALID);
}

static void test_a_declared_type_reads_back(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"array<map<string,array<long>>>", "MAP(VARCHAR, BIGINT[])[]"},
        {"STRUCT<`a b`: CHAR(2) NOT NULL COMMENT 'c', t TIMESTAMP WITH TIME ZONE>",
         "STRUCT(\"a b\" CHAR(2) NOT NULL COMMENT 'c', \"t\" TIMESTAMPTZ)"},
        {"ARRAY<INT NOT NULL>", "ARRAY(INTEGER NOT NULL)"},
        {"numeric", "DECIMAL(18,3)"},
        {"double precision[3]", "DOUBLE[]"},
        {"ENUM('a', 'b')", "VARCHAR"},
        {"UBIGINT", "DECIMAL(20,0)"}};
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        data_type *type = NULL;
        strbuf out = {.mem = mem};
        assert_int_equal(
            sql_parse_type(mem, str_from(cases[i / 2][i % 2]), SQL_DUCKDB, &type, &err), SILT_OK);
        sql_declare_type(&out, type, SQL_DUCKDB);
        assert_str(strbuf_str(&out), cases[i / 2][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_semicolon_ends_a_statement_only_outside_quotes_and_comments),
        cmocka_unit_test(test_constants_lose_their_quotes_and_escapes),
        cmocka_unit_test(test_each_spelling_has_its_kind),
        cmocka_unit_test(test_clauses_end_at_their_own_keywords),
        cmocka_unit_test(test_what_only_duckdb_has_is_an_error_kept_for_later),
        cmocka_unit_test(test_errors_tell_where_and_keep_secrets),
        cmocka_unit_test(test_depth_is_limited_and_length_is_not),
        cmocka_unit_test(test_tables_are_found_wherever_they_can_stand),
        cmocka_unit_test(test_parameters_become_literals),
        cmocka_unit_test(test_a_declared_type_reads_back),
    };
    mem = arena_new();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(mem);
    return failures;
}
