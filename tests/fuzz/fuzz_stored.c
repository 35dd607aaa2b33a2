/* Stored expressions, in both dialects. Whatever is accepted becomes a single expression in
 * brackets, with no query inside it. */
#include "fuzz.h"
#include "sql/lexer.h"
#include "sql/spark/stored.h"
#include "sql/types.h"

static void check_is_harmless(const sql_stored *stored) {
    str rest = STR_NULL;
    bool is_enclosed = sql_unwrap(stored->duckdb, &rest);
    assert(is_enclosed && !memchr(rest.ptr, 0, rest.len));
    sql_token previous = {0};
    for (sql_token token; (token = sql_next_token(&rest)).kind != TOKEN_END; previous = token) {
        assert(token.kind != TOKEN_UNCLOSED && token.kind != TOKEN_PARAMETER &&
               token.kind != TOKEN_BACKTICK && !sql_token_in(token, "; SELECT TABLE"));
        assert(!sql_token_is(token, "FROM") || sql_token_is(previous, "DISTINCT"));
    }
}

void fuzz_one(arena *mem, str input) {
    silt_error err;
    data_type *row = NULL;
    silt_status status = sql_parse_type(
        mem,
        STR("STRUCT(i INT, y TINYINT, f FLOAT, n DECIMAL(10, 2), w DECIMAL(38, 38), s STRING, "
            "b BOOLEAN, d DATE, t TIMESTAMP, z TIMESTAMPTZ, l INT[], r STRUCT(\"';\" INT))"),
        SQL_DUCKDB, &row, &err);
    assert(status == SILT_OK);
    table_schema schema = {.fields = row->fields};
    sql_stored stored;
    if (sql_stored_from_spark(mem, input, &schema, &stored, &err) == SILT_OK)
        check_is_harmless(&stored);
    if (sql_stored_from_user(mem, input, &schema, &stored, &err) == SILT_OK)
        check_is_harmless(&stored);
    if (sql_stored_generation(mem, input, &schema, &stored, &err) == SILT_OK)
        check_is_harmless(&stored);
}
