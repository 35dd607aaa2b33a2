#include "sql/spark/to_spark/expr.h"

#include "sql/quote.h"

enum { STORED_BYTES = 1 << 20, KEPT_BYTES = 1000 };
/* A rule that repeats its operand doubles the text at each level. */
enum { TRANSLATION_FREE_BYTES = 16 << 10, TRANSLATION_GROWTH = 64 };

/* Spells Spark's strings ('a\'b', "a", r'a') as DuckDB reads them, and with `types_too` its
 * TIMESTAMP. False if a string is not closed. */
static bool respell(arena *mem, str text, bool types_too, str *out) {
    strbuf spelled = {.mem = mem};
    for (sql_token token; (token = spark_next_token(&text)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_UNCLOSED) return false;
        if (token.kind == TOKEN_SPARK_STRING) {
            /* Kept apart from what could otherwise join it: another string, or a word such as E. */
            if (spelled.len > 0 && !strchr(" (xX", spelled.ptr[spelled.len - 1]))
                strbuf_char(&spelled, ' ');
            sql_quote_text(&spelled, sql_token_value(mem, token));
        } else {
            strbuf_add(&spelled, types_too && sql_token_is(token, "TIMESTAMP") ? STR("TIMESTAMPTZ")
                                                                               : token.text);
        }
        if (sql_skip_space(text).len < text.len) strbuf_char(&spelled, ' ');
    }
    *out = strbuf_str(&spelled);
    return true;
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

static silt_status to_spark(translator *t, expr *out) {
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

typedef struct {
    const table_schema *schema;
    sql_paths columns;
} stored_scope;

/* It takes as many of the names as lead through structs, so that only that field counts as read. */
static silt_status find_column(spark_scope *scope, const spark_node *node, spark_value *out,
                               size_t *names_used) {
    stored_scope *s = scope->context;
    arena *mem = scope->mem;
    const str_list *path = &node->path;
    column_ref column, deeper;
    if (!s->schema || !schema_find_column(mem, s->schema, path->items, 1, &column))
        return error_set(scope->err, SILT_NOT_FOUND, "Text goes in 'single quotes'.",
                         s->schema ? "there is no column named %s"
                                   : "a default cannot read a column, such as %s",
                         str_join(mem, path->items, path->count, ".").ptr);
    while (column.depth < path->count &&
           schema_find_column(mem, s->schema, path->items, column.depth + 1, &deeper))
        column = deeper;
    str_list names = {0};
    const char *sql = sql_name(mem, column.names[0]);
    for (size_t i = 0; i < column.depth; i++) {
        VEC_PUSH(mem, &names, column.names[i]);
        /* With a dot, DuckDB would first look for a table of that name. */
        if (i > 0)
            sql =
                str_format(mem, "struct_extract(%s, %s)", sql, sql_text(mem, column.names[i])).ptr;
    }
    VEC_PUSH(mem, &s->columns, names);
    *out = (spark_value){
        .sql = str_from(sql), .type = column.type, .name = column.names[column.depth - 1]};
    *names_used = column.depth;
    return SILT_OK;
}

/* Translates in `scratch`, which takes far more than the result, and keeps that in `mem`. */
static silt_status from_spark(arena *mem, arena *scratch, str text, const table_schema *schema,
                              silt_status (*replace)(spark_scope *, const spark_node *,
                                                     spark_value *),
                              sql_stored *out, silt_error *err) {
    TRY(check_text(text, err));
    spark_parser s = {.p = parser_start_spark(scratch, text, err)};
    s.p.is_stored = true;
    spark_node *tree = NULL;
    TRY(parser_check_shape(s.p));
    TRY(spark_parse_expression(&s, &tree));
    if (s.p.token.kind != TOKEN_END) return parser_fail(&s.p, "the end of the expression");
    stored_scope found = {.schema = schema};
    spark_scope scope = {.mem = scratch,
                         .err = err,
                         .text = text,
                         .context = &found,
                         .column = find_column,
                         .replace = replace,
                         .is_stored = true};
    spark_value value;
    silt_status status = spark_translate(&scope, tree, &value);
    if (status != SILT_OK) return status == SILT_NOT_FOUND ? SILT_INVALID : status;
    if (value.has_aggregate || value.has_window)
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "a stored expression can read only its own row");
    if (type_is_foreign(value.type) || type_has_interval(value.type))
        return error_set(
            err, SILT_UNSUPPORTED, NULL,
            "a stored expression cannot give a collation, an INTERVAL or a type that silt lacks");
    *out = (sql_stored){.spark = text,
                        .duckdb = str_format(mem, "(%.*s)", STR_ARG(value.sql)),
                        .varies = value.reads_session,
                        .type = type_copy(mem, value.type)};
    for (size_t i = 0; i < found.columns.count; i++)
        VEC_PUSH(mem, &out->columns, names_copy(mem, &found.columns.items[i]));
    return SILT_OK;
}

silt_status sql_stored_from_spark(arena *mem, str text, const table_schema *schema, sql_stored *out,
                                  silt_error *err) {
    arena *scratch = arena_new();
    silt_status status = from_spark(mem, scratch, text, schema, NULL, out, err);
    arena_free(scratch);
    return status;
}

/* What runs is made from what is stored, so that this session and the next cannot disagree. */
static silt_status from_user(arena *mem, str text, const table_schema *schema, bool generates,
                             sql_stored *out, silt_error *err) {
    TRY(check_text(text, err));
    arena *scratch = arena_new();
    translator t = {.p = parser_start(scratch, text, err),

                    .schema = schema,

                    .generates = generates};
    expr result;
    silt_status status = to_spark(&t, &result);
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
    translator t = {
        .p = parser_start(mem, STR_NULL, err),

        .schema = schema,
    };
    expr value = {.text = str_copy(mem, stored->spark), .type = stored->type};
    TRY(expr_cast(&t, type, false, &value));
    return sql_stored_from_spark(mem, value.text, schema, stored, err);
}

/* Spark's text, if it means the same when it is typed as DuckDB's. Otherwise absent. */
static str typed_alike(arena *mem, const sql_stored *stored, const table_schema *schema) {
    for (int types_too = 0; types_too < 2; types_too++) {
        sql_stored again;
        silt_error unused;
        str text = STR_NULL;
        if (respell(mem, stored->spark, types_too, &text) &&
            sql_stored_from_user(mem, text, schema, &again, &unused) == SILT_OK &&
            str_eq(again.duckdb, stored->duckdb))
            return text;
    }
    return STR_NULL;
}

/* Leaves such a part as it is, since its translation may be in terms that cannot be typed. */
static silt_status keep_alike(spark_scope *scope, const spark_node *node, spark_value *out) {
    const stored_scope *s = scope->context;
    sql_stored part;
    silt_error unused;
    bool is_plain =
        node->kind == SPARK_COLUMN || (node->kind == SPARK_LITERAL && !type_is_time(node->type));
    if (is_plain || node->span.len > KEPT_BYTES ||
        sql_stored_from_spark(scope->mem, node->span, s->schema, &part, &unused) != SILT_OK)
        return SILT_OK;
    str text = typed_alike(scope->mem, &part, s->schema);
    if (text.ptr)
        *out = (spark_value){
            .sql = str_format(scope->mem, "(%s)", text.ptr), .type = part.type, .has_column = true};
    return SILT_OK;
}

str sql_stored_as_typed(arena *mem, str spark, const table_schema *schema) {
    sql_stored stored, again;
    silt_error unused;
    str text = STR_NULL;
    if (!respell(mem, spark, false, &text)) return spark;
    if (sql_stored_from_spark(mem, spark, schema, &stored, &unused) != SILT_OK) return text;
    str alike = typed_alike(mem, &stored, schema);
    if (alike.ptr) return alike;
    arena *scratch = arena_new();
    bool can_be_typed =
        from_spark(mem, scratch, spark, schema, keep_alike, &stored, &unused) == SILT_OK &&
        sql_stored_from_user(scratch, stored.duckdb, schema, &again, &unused) == SILT_OK;
    arena_free(scratch);
    return can_be_typed ? stored.duckdb : text;
}

bool sql_stored_reads(arena *mem, str spark, const table_schema *schema, const str_list *path) {
    sql_stored stored;
    silt_error unused;
    if (sql_stored_from_spark(mem, spark, schema, &stored, &unused) != SILT_OK) {
        str rest = STR_NULL;
        if (!respell(mem, spark, false, &rest)) return true;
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
