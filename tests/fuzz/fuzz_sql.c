/* Scripts: splitting, parsing, parameters, references and types. However a statement is rewritten,
 * it stays one statement, and quoted text reads back as itself. */
#include "fuzz.h"
#include "sql/lexer.h"
#include "sql/parameters.h"
#include "sql/quote.h"
#include "sql/references.h"
#include "sql/types.h"

static void check_quoting(arena *mem, str input) {
    str value = STR_NULL;
    if (input.len == 0 || memchr(input.ptr, 0, input.len)) return;
    bool is_constant = sql_constant(mem, str_from(sql_text(mem, input)), &value);
    assert(is_constant && str_eq(value, input));
    is_constant = sql_constant(mem, str_from(sql_name(mem, input)), &value);
    assert(is_constant && str_eq(value, input));
}

static void check_type(arena *mem, str input) {
    silt_error err;
    data_type *type = NULL;
    data_type *again = NULL;
    if (sql_parse_type(mem, input, SQL_DUCKDB, &type, &err) != SILT_OK) return;
    strbuf text = {.mem = mem};
    sql_declare_type(&text, type, SQL_DUCKDB);
    silt_status status = sql_parse_type(mem, strbuf_str(&text), SQL_DUCKDB, &again, &err);
    assert(status == SILT_OK && type_equal(type, again));
}

static void check_statement(arena *mem, str text) {
    silt_error err;
    sql_statement *statement = NULL;
    if (sql_parse(mem, text, &statement, &err) != SILT_OK) return;
    assert(statement->kind < SQL_KIND_COUNT && str_eq(statement->text, text));

    silt_param param = {.kind = SILT_PARAM_TEXT, .data = "';\\", .size = 3};
    sql_arguments arguments;
    str bound = STR_NULL;
    if (sql_parameter_arguments(mem, &param, 1, &arguments, &err) == SILT_OK &&
        sql_bind_parameters(mem, text, &arguments, &bound, &err) == SILT_OK)
        assert(sql_statement_length(bound) == 0);

    sql_references found;
    if (memchr(text.ptr, 0, text.len)) return; /* a statement to run arrives as a C string */
    if (sql_find_references(mem, text, &found, &err) != SILT_OK) return;
    for (size_t i = 0; i < found.list.count; i++) {
        sql_reference *reference = &found.list.items[i];
        assert(reference->span.ptr >= text.ptr &&
               reference->span.ptr + reference->span.len <= text.ptr + text.len);
        reference->replacement = STR("query(';')");
    }
    assert(sql_statement_length(sql_rewrite(mem, text, &found)) == 0);
}

void fuzz_one(arena *mem, str input) {
    check_quoting(mem, input);
    check_type(mem, input);
    for (str statement; sql_next_statement(&input, &statement);) check_statement(mem, statement);
}
