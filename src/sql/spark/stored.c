#include "sql/spark/expr.h"

#include "sql/escape.h"
#include "sql/quote.h"

enum { STORED_BYTES = 1 << 20 };
/* A rule that repeats its operand doubles the text at each level. */
enum { TRANSLATION_FREE_BYTES = 16 << 10, TRANSLATION_GROWTH = 64 };

/* Takes one of Spark's strings off the front of `*rest`. False if it is never closed. */
static bool take_spark_string(str *rest, bool raw, strbuf *value) {
    char quote = rest->ptr[0];
    for (size_t at = 1; at < rest->len; at++) {
        char c = rest->ptr[at];
        if (c == '\\' && !raw) {
            at += escape_decode_spark(value, str_skip(*rest, at + 1));
            continue;
        }
        if (c == quote && (at + 1 == rest->len || rest->ptr[at + 1] != quote)) {
            *rest = str_skip(*rest, at + 1);
            return true;
        }
        if (c == quote) at++;
        strbuf_char(value, c);
    }
    return false;
}

/* Spells Spark's strings ('a\'b', "a", r'a') as our lexer reads them. All else lexes alike. */
static silt_status respell_strings(arena *mem, str text, str *out, silt_error *err) {
    strbuf spelled = {.mem = mem};
    while ((text = sql_skip_space(text)).len > 0) {
        size_t prefix = text.len > 1 && strchr("rRxX", text.ptr[0]) ? 1 : 0;
        if (text.ptr[prefix] != '\'' && text.ptr[prefix] != '"') {
            strbuf_add(&spelled, sql_next_token(&text).text);
            if (sql_skip_space(text).len < text.len) strbuf_char(&spelled, ' ');
            continue;
        }
        /* Kept apart from what could otherwise join it: another string, or a word such as E. */
        if (spelled.len > 0 && !strchr(" (", spelled.ptr[spelled.len - 1]))
            strbuf_char(&spelled, ' ');
        if (prefix && (text.ptr[0] | 0x20) == 'x') strbuf_char(&spelled, 'X');
        text = str_skip(text, prefix);
        strbuf value = {.mem = mem};
        if (!take_spark_string(&text, prefix, &value))
            return error_set(err, SILT_INVALID, NULL, "a string is not closed");
        sql_quote_text(&spelled, strbuf_str(&value));
        if (sql_skip_space(text).len < text.len) strbuf_char(&spelled, ' ');
    }
    *out = strbuf_str(&spelled);
    return SILT_OK;
}

static silt_status check_text(str text, silt_error *err) {
    if (text.len > STORED_BYTES)
        return error_set(err, SILT_LIMIT, NULL,
                         "a stored expression is longer than the limit of %d MB",
                         STORED_BYTES >> 20);
    if (text.len > 0 && (memchr(text.ptr, 0, text.len) || !str_is_utf8(text)))
        return error_set(err, SILT_INVALID, NULL, "a stored expression is not valid text");
    return SILT_OK;
}

static silt_status translate(translator *t, expr *out) {
    TRY(parser_check_shape(t->p));
    TRY(expr_parse(t, out));
    if (t->p.token.kind != TOKEN_END) return parser_fail(&t->p, "the end of the expression");
    if (t->foreign_uses > 0)
        return expr_refuse(t, "Only IS NULL and length() can be stored for such a column.",
                           "this use of \"%.*s\", which has a collation, an interval or a type "
                           "that silt lacks, cannot be stored" DIFFERS,
                           STR_ARG(t->last_foreign.names[0]));
    if (out->interval) return expr_refuse(t, NULL, "Delta has no type for INTERVAL");
    if (out->text.len <= TRANSLATION_FREE_BYTES + TRANSLATION_GROWTH * t->p.text.len)
        return SILT_OK;
    return error_set(t->p.err, SILT_LIMIT, NULL, "a stored expression is too complex to translate");
}

/* Translates in `scratch`, which takes far more than the result, and keeps that in `mem`. */
static silt_status from_spark(arena *mem, arena *scratch, str text, const table_schema *schema,
                              sql_stored *out, silt_error *err) {
    TRY(check_text(text, err));
    str spelled = STR_NULL;
    TRY(respell_strings(scratch, text, &spelled, err));
    sql_stored found = {0};
    translator t = {.p = parser_start(scratch, spelled, err),
                    .from = SQL_SPARK,
                    .schema = schema,
                    .out = &found};
    expr result;
    TRY(translate(&t, &result));
    *out = (sql_stored){.spark = text,
                        .duckdb = str_format(mem, "(%s)", result.text.ptr),
                        .varies = found.varies,
                        .type = type_copy(mem, result.type)};
    for (size_t i = 0; i < found.columns.count; i++)
        VEC_PUSH(mem, &out->columns, names_copy(mem, &found.columns.items[i]));
    return SILT_OK;
}

silt_status sql_stored_from_spark(arena *mem, str text, const table_schema *schema, sql_stored *out,
                                  silt_error *err) {
    arena *scratch = arena_new();
    silt_status status = from_spark(mem, scratch, text, schema, out, err);
    arena_free(scratch);
    return status;
}

/* What runs is made from what is stored, so that this session and the next cannot disagree. */
static silt_status from_user(arena *mem, str text, const table_schema *schema, bool generates,
                             sql_stored *out, silt_error *err) {
    TRY(check_text(text, err));
    arena *scratch = arena_new();
    sql_stored unused = {0};
    translator t = {.p = parser_start(scratch, text, err),
                    .from = SQL_DUCKDB,
                    .schema = schema,
                    .out = &unused,
                    .generates = generates};
    expr result;
    silt_status status = translate(&t, &result);
    str spark = status == SILT_OK ? str_copy(mem, result.text) : STR_NULL;
    arena_free(scratch);
    TRY(status);
    return sql_stored_from_spark(mem, spark, schema, out, err);
}

silt_status sql_stored_from_user(arena *mem, str text, const table_schema *schema, sql_stored *out,
                                 silt_error *err) {
    return from_user(mem, text, schema, false, out, err);
}

silt_status sql_stored_generation(arena *mem, str text, const table_schema *schema, sql_stored *out,
                                  silt_error *err) {
    return from_user(mem, text, schema, true, out, err);
}

silt_status sql_stored_cast(arena *mem, const table_schema *schema, const data_type *type,
                            sql_stored *stored, silt_error *err) {
    if (type_equal(type, stored->type)) return SILT_OK;
    sql_stored unused = {0};
    translator t = {.p = parser_start(mem, STR_NULL, err),
                    .from = SQL_DUCKDB,
                    .schema = schema,
                    .out = &unused};
    expr value = {.text = str_copy(mem, stored->spark), .type = stored->type};
    TRY(expr_cast(&t, type, false, &value));
    return sql_stored_from_spark(mem, value.text, schema, stored, err);
}

str sql_stored_as_typed(arena *mem, str spark, const table_schema *schema) {
    sql_stored stored;
    sql_stored again;
    silt_error unused;
    str text = STR_NULL;
    if (respell_strings(mem, spark, &text, &unused) != SILT_OK) return spark;
    if (sql_stored_from_spark(mem, spark, schema, &stored, &unused) != SILT_OK ||
        (sql_stored_from_user(mem, text, schema, &again, &unused) == SILT_OK &&
         str_eq(again.duckdb, stored.duckdb)))
        return text;
    bool can_be_typed =
        sql_stored_from_user(mem, stored.duckdb, schema, &again, &unused) == SILT_OK;
    return can_be_typed ? stored.duckdb : text;
}

bool sql_stored_reads(arena *mem, str spark, const table_schema *schema, const str_list *path) {
    sql_stored stored;
    silt_error unused;
    if (sql_stored_from_spark(mem, spark, schema, &stored, &unused) != SILT_OK) {
        str rest = STR_NULL;
        if (respell_strings(mem, spark, &rest, &unused) != SILT_OK) return true;
        for (sql_token token; (token = sql_next_token(&rest)).kind != TOKEN_END;)
            if (sql_token_is_name(token) &&
                str_eq_nocase(sql_token_value(mem, token), path->items[0]))
                return true;
        return false;
    }
    for (size_t i = 0; i < stored.columns.count; i++) {
        const str_list *read = &stored.columns.items[i];
        if (sql_path_starts_with(read, path) || sql_path_starts_with(path, read)) return true;
    }
    return false;
}

str sql_spark_path(arena *mem, const str *names, size_t count) {
    static const char keywords[] =
        "ALL AND ANY ARRAY AS BETWEEN CASE CAST CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP "
        "CURRENT_USER DISTINCT DIV ELSE END ESCAPE EXISTS FALSE FROM ILIKE IN INTERVAL IS LIKE "
        "LOCALTIMESTAMP NOT NULL OR REGEXP RLIKE SELECT SESSION_USER SOME TABLE THEN TRUE TRY_CAST "
        "USER VALUES WHEN WHERE WITH";
    strbuf out = {.mem = mem};
    for (size_t i = 0; i < count; i++) {
        if (i > 0) strbuf_char(&out, '.');
        if (sql_word_in(names[i], keywords)) sql_quote_spark_name(&out, names[i]);
        else name_quote_if_needed(&out, names[i]);
    }
    return strbuf_str(&out);
}
