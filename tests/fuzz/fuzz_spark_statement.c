/* Scripts in the Spark dialect, over tables that all have the same columns. Whatever is accepted
 * becomes one statement whose quotes and brackets are closed. */
#include "fuzz.h"
#include "sql/parse/parser.h"
#include "sql/spark/statement/statement.h"
#include "sql/types.h"

static silt_status keep_name(void *context, sql_table_ref *name, bool is_schema, silt_error *err) {
    (void)context, (void)name, (void)is_schema, (void)err;
    return SILT_OK;
}

static silt_status find_table(void *mem, const sql_table_ref *name, spark_table *out,
                              silt_error *err) {
    data_type *row = NULL;
    TRY(sql_parse_type(mem,
                       STR("STRUCT(i INT, n DECIMAL(10, 2), s STRING, d DATE, l INT[], "
                           "m MAP(STRING, INT), r STRUCT(a INT, \"';\" STRING))"),
                       SQL_DUCKDB, &row, err));
    row->fields.items[0].is_partition = true;
    *out = (spark_table){.name = *name, .is_delta = true, .fields = row->fields};
    return SILT_OK;
}

static void check_is_whole(arena *mem, str sql) {
    silt_error err;
    silt_status status = parser_check_shape(parser_start(mem, sql, &err));
    assert(status != SILT_INVALID && sql_statement_length(sql) == 0);
}

static silt_status describe(void *mem, str query, spark_table *out, silt_error *err) {
    (void)out;
    check_is_whole(mem, query);
    return error_set(err, SILT_NOT_FOUND, NULL, "there is nothing to describe");
}

static silt_status run(void *mem, str statement, str_list *cells, silt_error *err) {
    (void)cells, (void)err;
    check_is_whole(mem, statement);
    return SILT_OK;
}

void fuzz_one(arena *mem, str input) {
    /* As the public functions demand. */
    if (!str_is_utf8(input) || (input.len && memchr(input.ptr, 0, input.len))) return;
    const spark_host host = {mem, keep_name, find_table, describe, run};
    const silt_param param = {.kind = SILT_PARAM_TEXT, .data = "a';", .size = 3};
    assert(spark_statement_length(input) <= input.len);
    for (str text; spark_next_statement(&input, &text);) {
        silt_error err;
        spark_outcome outcome;
        if (spark_statement(mem, &host, (spark_text){text, &param, 1}, &outcome, &err) == SILT_OK &&
            outcome.statement)
            check_is_whole(mem, outcome.statement->text);
    }
}
