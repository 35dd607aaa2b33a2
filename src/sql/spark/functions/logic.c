/* AND and OR. Spark stops at the first test that settles them, and scripts rely on that, as in
 * "n <> 0 AND total / n > 1". DuckDB does so only where it picks rows, and not under NOT. */
#include "sql/spark/functions/function.h"

/* Longer tests are not repeated, so that text cannot double at each level. */
enum { MOST_REPEATED_BYTES = 8192 };

static bool is_column(void *context, const spark_node *node) {
    (void)context;
    return node->kind == SPARK_COLUMN;
}

static bool may_fail_for_a_row(void *context, const spark_node *node) {
    bool may_fail = node->kind == SPARK_CALL || node->kind == SPARK_SUBSCRIPT ||
                    (node->kind == SPARK_CAST && !node->is_try) ||
                    (node->kind == SPARK_OPERATOR && sql_word_in(node->text, "+ - * / % div"));
    return may_fail && spark_node_find(node, is_column, context);
}

/* The first test that must wait for those before it; `count` if there is none. */
static size_t find_guarded(const spark_call *c) {
    if (!c->node || (c->scope->in_condition && !c->scope->under_not)) return c->count;
    size_t first = c->count, repeated = 0;
    for (size_t i = c->count - 1; i > 0; i--) {
        const spark_value *before = &c->args[i - 1];
        repeated += before->sql.len;
        if (before->is_volatile || before->has_subquery || repeated > MOST_REPEATED_BYTES)
            return c->count;
        if (spark_node_find(c->nodes[i], may_fail_for_a_row, NULL)) first = i;
    }
    return first;
}

static void add_tests(strbuf *sql, const spark_call *c, const char *word, size_t from, size_t to) {
    for (size_t i = from; i < to; i++) {
        if (i > from) strbuf_format(sql, " %s ", word);
        strbuf_add(sql, c->args[i].sql);
    }
}

/* The tests before the guarded one stay in plain sight, so that they still skip files. */
static str joined_sql(const spark_call *c, const char *word) {
    strbuf sql = {.mem = c->scope->mem};
    size_t guarded = find_guarded(c);
    strbuf_char(&sql, '(');
    add_tests(&sql, c, word, 0, guarded);
    if (guarded < c->count) {
        bool is_and = str_is(c->name, "and");
        strbuf_format(&sql, " %s CASE", word);
        for (size_t i = 0; i + 1 < c->count; i++)
            strbuf_format(&sql, " WHEN %s%.*s THEN %s", is_and ? "NOT " : "",
                          STR_ARG(c->args[i].sql), is_and ? "false" : "true");
        strbuf_text(&sql, " ELSE ");
        add_tests(&sql, c, word, guarded, c->count);
        strbuf_text(&sql, " END");
    }
    strbuf_char(&sql, ')');
    return strbuf_str(&sql);
}

silt_status spark_join_tests(spark_call *c) {
    strbuf name = {.mem = c->scope->mem};
    str word = spark_upper(c->scope->mem, c->name);
    spark_value whole = {.type = c->type, .sql = joined_sql(c, word.ptr)};
    for (size_t i = 1; i < c->count; i++) strbuf_char(&name, '(');
    for (size_t i = 0; i < c->count; i++) {
        if (i) strbuf_format(&name, " %s ", word.ptr);
        strbuf_format(&name, "%.*s%s", STR_ARG(c->names[i]), i ? ")" : "");
        spark_inherit(&whole, &c->args[i]);
    }
    c->names[0] = strbuf_str(&name);
    spark_become(c, whole);
    return SILT_OK;
}
