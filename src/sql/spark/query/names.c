/* What the names in an expression stand for: the hooks of its scope. */
#include "sql/quote.h"
#include "sql/spark/query/notes.h"

enum { SUGGESTED_COLUMNS = 8 };

static bool is_qualified_by(const query_column *column, const str *names, size_t count) {
    if (count > column->qualifier.count) return false;
    size_t first = column->qualifier.count - count;
    for (size_t i = 0; i < count; i++)
        if (!str_eq_nocase(column->qualifier.items[first + i], names[i])) return false;
    return true;
}

static const char *path_text(translation *t, const str_list *path) {
    strbuf text = {.mem = t->mem};
    for (size_t i = 0; i < path->count; i++) {
        if (i) strbuf_char(&text, '.');
        sql_quote_spark_name(&text, path->items[i]);
    }
    return strbuf_str(&text).ptr;
}

/* As in Spark, the longest qualifier wins, and what a star shows comes before what it does not. */
silt_status columns_find(translation *t, const query_columns *columns, str at, const str_list *path,
                         const query_column **out, size_t *used) {
    *out = NULL;
    size_t longest = path->count > SQL_NAME_PARTS ? SQL_NAME_PARTS + 1 : path->count;
    for (int shown = 1; columns && shown >= 0; shown--) {
        for (*used = longest; *used > 0; --*used) {
            for (size_t i = 0; i < columns->count; i++) {
                const query_column *column = &columns->items[i];
                if ((column->visibility == COLUMN_SHOWN) != shown ||
                    (column->visibility == COLUMN_MERGED && *used == 1) ||
                    !str_eq_nocase(column->value.name, path->items[*used - 1]) ||
                    !is_qualified_by(column, path->items, *used - 1))
                    continue;
                if (*out && !str_eq((*out)->value.sql, column->value.sql))
                    return query_fail(t, at, SILT_INVALID,
                                      "Put its table's name or alias before it.",
                                      "column %s is ambiguous", path_text(t, path));
                *out = column;
            }
            if (*out) return SILT_OK;
        }
    }
    return SILT_OK;
}

const query_column *frame_plain_column(const frame *f, const spark_node *node) {
    const query_column *column;
    size_t used = 0;
    if (node->kind != SPARK_COLUMN ||
        columns_find(f->t, f->input, node->span, &node->path, &column, &used) != SILT_OK)
        return NULL;
    return column && used == node->path.count ? column : NULL;
}

silt_status query_expand(translation *t, str at, str definition) {
    t->bytes_expanded += definition.len;
    if (++t->depth <= LIMIT_SPARK_QUERY_DEPTH &&
        t->bytes_expanded <= LIMIT_SPARK_EXPANSION + (64 * t->length))
        return SILT_OK;
    return query_fail(t, at, SILT_LIMIT, NULL,
                      "%.*s stands for itself, or for more than the limit allows",
                      STR_ARG(str_clip(at, 40)));
}

/* --- Columns. Each of these leaves `out->sql` absent if it finds none. --- */

static silt_status find_output(frame *f, const spark_node *node, spark_value *out, size_t *used) {
    const query_column *column;
    TRY(columns_find(f->t, f->outputs, node->span, &node->path, &column, used));
    if (!column) return SILT_OK;
    *out = layers_output(f, (size_t)(column - f->outputs->items));
    out->name = str_format(f->t->mem, "lateralAliasReference(%.*s)", STR_ARG(node->path.items[0]));
    return SILT_OK;
}

static silt_status find_item(frame *f, const spark_node *node, spark_value *out, size_t *used) {
    const spark_items *items = f->items;
    for (size_t i = 0; items && i < items->count; i++) {
        const spark_item *item = &items->items[i];
        if (item->names.count != 1 || !str_eq_nocase(item->names.items[0], node->path.items[0]))
            continue;
        /* It sees the items before it, and no lambda's variables. */
        spark_items earlier = {items->items, i, i};
        frame at_item = *f;
        at_item.items = &earlier;
        at_item.scope.variables = NULL;
        TRY(query_expand(f->t, node->span, item->value->span));
        TRY(spark_translate(&at_item.scope, item->value, out));
        f->t->depth--;
        f->scope.written = at_item.scope.written;
        out->name = node->path.items[0];
        *used = 1;
        return SILT_OK;
    }
    return SILT_OK;
}

/* Among groups, a column must be a key, or lead to a field that is one. */
static silt_status find_input(frame *f, const spark_node *node, spark_value *out, size_t *used,
                              bool *is_ungrouped) {
    const query_column *column;
    TRY(columns_find(f->t, f->input, node->span, &node->path, &column, used));
    if (!column) return SILT_OK;
    spark_value value = query_column_value(column);
    value.name = node->path.items[*used - 1];
    while (f->grouping && !grouping_find_key(f->grouping, &value)) {
        if (*used == node->path.count) {
            *is_ungrouped = true;
            return SILT_OK;
        }
        TRY(spark_field(&f->scope, node->span, node->path.items[(*used)++], &value));
    }
    *out = value;
    return SILT_OK;
}

static silt_status find_in_frame(frame *f, const spark_node *node, spark_value *out, size_t *used) {
    bool is_ungrouped = false;
    if (f->outputs_first) TRY(find_output(f, node, out, used));
    if (!out->sql.ptr) TRY(find_input(f, node, out, used, &is_ungrouped));
    if (!out->sql.ptr && !is_ungrouped) TRY(find_output(f, node, out, used));
    if (!out->sql.ptr) TRY(find_item(f, node, out, used));
    if (out->sql.ptr || !is_ungrouped) return SILT_OK;
    return spark_fail(
        &f->scope, node->span, SILT_INVALID, "Add it to GROUP BY, or use any_value() of it.",
        "column %s is neither grouped by nor inside an aggregate", path_text(f->t, &node->path));
}

static const char *suggest_columns(const frame *f) {
    strbuf hint = {.mem = f->t->mem};
    for (size_t i = 0, shown = 0; f->input && i < f->input->count; i++) {
        if (f->input->items[i].visibility != COLUMN_SHOWN) continue;
        if (shown++ == SUGGESTED_COLUMNS) {
            strbuf_text(&hint, " and more");
            break;
        }
        strbuf_text(&hint, hint.len ? ", " : "The columns are ");
        sql_quote_spark_name(&hint, f->input->items[i].value.name);
    }
    return hint.len ? str_format(f->t->mem, "%s.", strbuf_str(&hint).ptr).ptr : NULL;
}

static silt_status find_column(spark_scope *scope, const spark_node *node, spark_value *out,
                               size_t *used) {
    frame *f = (frame *)scope;
    *out = (spark_value){0};
    TRY(find_in_frame(f, node, out, used));
    for (frame *around = f->outer; around && !out->sql.ptr; around = around->outer)
        TRY(find_in_frame(around, node, out, used));
    if (!out->sql.ptr) TRY(variable_read(f->t, &node->path, out, used));
    if (out->sql.ptr) return SILT_OK;
    return spark_fail(scope, node->span, SILT_NOT_FOUND, suggest_columns(f),
                      "there is no column %s", path_text(f->t, &node->path));
}

/* --- The other hooks --- */

static silt_status expand_star(spark_scope *scope, const spark_node *node, spark_values *out) {
    query_columns columns = {0};
    TRY(frame_expand_star((frame *)scope, node, &columns));
    for (size_t i = 0; i < columns.count; i++) VEC_PUSH(scope->mem, out, columns.items[i].value);
    return SILT_OK;
}

static silt_status translate_subquery(spark_scope *scope, const spark_node *node, str *sql,
                                      spark_values *out) {
    frame *f = (frame *)scope;
    selection inner;
    query_columns columns;
    TRY(query_translate(f->t, node->query, f, &inner));
    *sql = selection_inner_sql(f->t, &inner, &columns);
    for (size_t i = 0; i < columns.count; i++) VEC_PUSH(scope->mem, out, columns.items[i].value);
    return SILT_OK;
}

static const spark_window *find_window(spark_scope *scope, str name) {
    const spark_query *query = ((frame *)scope)->query;
    /* One may be defined as another that comes before it. */
    for (size_t i = query ? query->windows.count : 0; i-- > 0;) {
        const spark_named_window *named = &query->windows.items[i];
        if (!str_eq_nocase(named->name, name)) continue;
        if (!named->window->name.ptr) return named->window;
        name = named->window->name;
    }
    return NULL;
}

static silt_status hoist_window(frame *f, const spark_node *node, spark_value *out) {
    if (f->passing)
        return spark_fail(&f->scope, node->span, SILT_INVALID,
                          "Work the inner one out in a subquery.",
                          "a window function cannot be inside another");
    size_t level = f->level;
    f->level = 0;
    f->passing = node;
    spark_value value;
    TRY(spark_translate(&f->scope, node, &value));
    f->passing = NULL;
    value.is_rank = str_is(node->text, "row_number");
    layers_hoist(f, &value);
    if (level > f->level) f->level = level;
    *out = value;
    return SILT_OK;
}

static silt_status input_file_name(frame *f, const spark_node *call, spark_value *out) {
    spark_node metadata = {.kind = SPARK_COLUMN, .span = call->span};
    VEC_PUSH(f->t->mem, &metadata.path, STR("_metadata"));
    VEC_PUSH(f->t->mem, &metadata.path, STR("file_path"));
    if (spark_translate(&f->scope, &metadata, out) != SILT_OK)
        return spark_fail(&f->scope, call->span, SILT_UNSUPPORTED, NULL,
                          "input_file_name() needs exactly one Delta table right in its FROM");
    out->name = STR("input_file_name()");
    return SILT_OK;
}

static void current_place(frame *f, const spark_node *call, spark_value *out) {
    bool is_catalog = str_is(call->text, "current_catalog");
    *out = (spark_value){
        .sql = is_catalog ? STR("(" SPARK_CATALOG("current_database()") ")")
                          : STR("(" SPARK_SCHEMA("current_database()", "current_schema()") ")"),
        .type = type_new(f->t->mem, TYPE_STRING),
        .name = is_catalog ? STR("current_catalog()") : STR("current_schema()"),
        .reads_session = true};
}

static silt_status replace(spark_scope *scope, const spark_node *node, spark_value *out) {
    frame *f = (frame *)scope;
    if (node == f->passing) return SILT_OK;
    if (node->window && f->layers) return hoist_window(f, node, out);
    if (f->grouping) TRY(grouping_replace(f, node, out));
    if (out->sql.ptr || node->kind != SPARK_CALL) return SILT_OK;
    if (node_is_generator(node))
        return spark_fail(scope, node->span, SILT_INVALID, "Use LATERAL VIEW.",
                          "%.*s makes rows, so it can only be a whole item of a select list",
                          STR_ARG(node->text));
    if (str_is(node->text, "input_file_name") && !node->args.count)
        return input_file_name(f, node, out);
    if (node->args.count ||
        !sql_word_in(node->text, "CURRENT_SCHEMA CURRENT_DATABASE CURRENT_CATALOG"))
        return function_call(f, node, out);
    current_place(f, node, out);
    return SILT_OK;
}

void frame_start(frame *f, translation *t, const query_columns *input, frame *outer) {
    *f = (frame){.scope = {.mem = t->mem,
                           .err = t->err,
                           .text = t->text,
                           .column = find_column,
                           .star = expand_star,
                           .query = translate_subquery,
                           .window = find_window,
                           .replace = replace},
                 .t = t,
                 .input = input,
                 .outer = outer};
}

/* --- Values --- */

static silt_status check_of_one_row(frame *f, const spark_node *node, const char *clause,
                                    const spark_value *value) {
    if (!value->has_aggregate && !value->has_window) return SILT_OK;
    return spark_fail(&f->scope, node->span, SILT_INVALID, "Work it out in a subquery first.",
                      "%s cannot hold %s", clause,
                      value->has_window ? "a window function" : "an aggregate");
}

silt_status frame_value(frame *f, const spark_node *node, const char *clause, spark_value *out) {
    TRY(spark_translate(&f->scope, node, out));
    return check_of_one_row(f, node, clause, out);
}

silt_status frame_condition(frame *f, const spark_node *node, const char *clause, str *sql) {
    spark_value value;
    TRY(spark_translate_condition(&f->scope, node, &value));
    *sql = value.sql;
    return check_of_one_row(f, node, clause, &value);
}

silt_status query_constant(translation *t, const spark_node *node, spark_value *out) {
    frame nothing;
    frame_start(&nothing, t, NULL, NULL);
    return frame_value(&nothing, node, "a constant", out);
}

silt_status query_evaluate(translation *t, const spark_value *value, str *out) {
    *out = value->literal;
    if (out->ptr) return SILT_OK;
    str_list cells = {0};
    TRY(t->host->run(t->host->context, str_format(t->mem, "SELECT %.*s", STR_ARG(value->sql)),
                     &cells, t->err));
    if (cells.count) *out = cells.items[0];
    return SILT_OK;
}

silt_status query_count(translation *t, const spark_node *node, const char *clause, int64_t *out) {
    spark_value value;
    str text;
    TRY(query_constant(t, node, &value));
    TRY(query_evaluate(t, &value, &text));
    if (value.type->kind >= TYPE_BYTE && value.type->kind <= TYPE_LONG && str_to_int64(text, out) &&
        *out >= 0)
        return SILT_OK;
    return query_fail(t, node->span, SILT_INVALID, NULL, "%s takes a whole number from 0 up",
                      clause);
}
