/* What follows the arguments of an aggregate or a window function: FILTER and OVER. */
#include "sql/spark/expression/call.h"

/* The SQL, and beside it the same as Spark prints it in a column's name. */
typedef struct {
    spark_call *call;
    strbuf sql, name;
    const data_type *sorted_by; /* the type of the last key of ORDER BY */
} tail;

static void add_words(tail *t, const char *words) {
    strbuf_text(&t->sql, words);
    strbuf_text(&t->name, words);
}

static silt_status add_key(tail *t, const spark_node *node, bool is_sorted) {
    spark_call *c = t->call;
    spark_value key;
    TRY(spark_translate_part(c->scope, node, &key));
    if (!type_can_be_ordered(key.type) || type_is_foreign(key.type))
        return spark_fail(c->scope, node->span, SILT_UNSUPPORTED, NULL,
                          "a window cannot be divided or ordered by %.200s",
                          type_name(c->scope->mem, key.type).ptr);
    spark_inherit(&c->holds, &key);
    if (is_sorted) t->sorted_by = key.type;
    strbuf_add(&t->name, key.name);
    strbuf_add(&t->sql, is_sorted ? spark_order_key(c->scope, key).sql : key.sql);
    return SILT_OK;
}

static silt_status add_bound(tail *t, spark_frame_bound bound, bool is_range) {
    spark_scope *scope = t->call->scope;
    if (bound.side == SPARK_CURRENT_ROW) {
        add_words(t, "CURRENT ROW");
        return SILT_OK;
    }
    spark_value offset = {.sql = STR("UNBOUNDED"), .name = STR("UNBOUNDED")};
    if (bound.offset) TRY(spark_translate_part(scope, bound.offset, &offset));
    if (bound.offset && (!spark_is_constant(&offset) || str_has_prefix(offset.literal, STR("-")) ||
                         !(type_is_number(offset.type) || type_is_interval(offset.type))))
        return spark_fail(
            scope, bound.offset->span, SILT_UNSUPPORTED, NULL,
            "a frame's bound must be a constant number or interval, and not negative");
    strbuf_add(&t->name, offset.name);
    if (bound.offset && is_range && t->sorted_by && type_is_number(t->sorted_by))
        TRY(spark_cast(scope, bound.offset->span, t->sorted_by, SPARK_CAST_EXPLICIT, &offset));
    strbuf_add(&t->sql, offset.sql);
    add_words(t, bound.side == SPARK_PRECEDING ? " PRECEDING" : " FOLLOWING");
    return SILT_OK;
}

static silt_status add_frame(tail *t, const spark_window *window) {
    const spark_call *c = t->call;
    if (window->frame != SPARK_NO_FRAME) {
        bool is_range = window->frame == SPARK_RANGE;
        add_words(t, is_range ? "RANGE BETWEEN " : "ROWS BETWEEN ");
        TRY(add_bound(t, window->start, is_range));
        add_words(t, " AND ");
        return add_bound(t, window->end, is_range);
    }
    if (sql_word_in(c->name, "lag lead")) {
        str count = c->names[1];
        const char *sign = str_is(c->name, "lag") && !str_is(count, "0") ? "-" : "";
        if (*sign && str_has_prefix(count, STR("-"))) {
            count = str_skip(count, 1);
            sign = "";
        }
        strbuf_format(&t->name, "ROWS BETWEEN %s%.*s FOLLOWING AND %s%.*s FOLLOWING", sign,
                      STR_ARG(count), sign, STR_ARG(count));
        return SILT_OK;
    }
    bool by_rows =
        (c->function->traits & SPARK_WINDOW) && !sql_word_in(c->name, "nth_value cume_dist");
    strbuf_format(&t->name, "%s BETWEEN UNBOUNDED PRECEDING AND %s",
                  by_rows || window->order.count == 0 ? "ROWS" : "RANGE",
                  window->order.count ? "CURRENT ROW" : "UNBOUNDED FOLLOWING");
    return SILT_OK;
}

static silt_status add_window(tail *t, const spark_window *window) {
    spark_call *c = t->call;
    if (window->name.ptr) {
        str name = window->name;
        window = c->scope->window ? c->scope->window(c->scope, name) : NULL;
        if (!window || window->name.ptr)
            return spark_fail(c->scope, c->at, SILT_INVALID, NULL, "there is no window named %.*s",
                              STR_ARG(str_clip(name, 100)));
    }
    if ((c->function->traits & SPARK_WINDOW) && window->order.count == 0)
        return spark_fail(c->scope, c->at, SILT_INVALID, NULL, "%.*s needs a window with ORDER BY",
                          STR_ARG(c->name));
    add_words(t, " OVER (");
    for (size_t i = 0; i < window->partition.count; i++) {
        add_words(t, i ? ", " : "PARTITION BY ");
        TRY(add_key(t, window->partition.items[i], false));
    }
    if (window->partition.count) add_words(t, " ");
    for (size_t i = 0; i < window->order.count; i++) {
        add_words(t, i ? ", " : "ORDER BY ");
        TRY(add_key(t, window->order.items[i].value, true));
        add_words(t, spark_sort_direction(window->order.items[i]));
    }
    if (window->order.count) add_words(t, " ");
    TRY(add_frame(t, window));
    add_words(t, ")");
    return SILT_OK;
}

/* DuckDB works the arguments out before it filters, and would fail on a row that is left out. */
static void guard_arguments(spark_call *c, spark_value filter) {
    if (filter.is_volatile || filter.has_subquery) return;
    for (size_t i = 0; i < c->given && i < c->count; i++) {
        spark_value *value = &c->args[i];
        if (value->has_column && memchr(value->sql.ptr, '(', value->sql.len))
            *value = SPARK_FILL(c->scope, value->type, "CASE WHEN $1 THEN $2 END", filter, *value);
    }
}

static silt_status add_filter(tail *t) {
    spark_call *c = t->call;
    spark_value filter = c->only_where;
    if (c->node && c->node->filter) {
        TRY(spark_translate_condition(c->scope, c->node->filter, &filter));
        strbuf_format(&t->name, " FILTER (WHERE %.*s)", STR_ARG(filter.name));
        guard_arguments(c, filter);
        if (c->only_where.sql.ptr)
            filter = SPARK_FILL(c->scope, filter.type, "CASE WHEN $1 THEN $2 END", filter,
                                c->only_where);
    }
    if (!filter.sql.ptr) return SILT_OK;
    spark_inherit(&c->holds, &filter);
    strbuf_format(&t->sql, " FILTER (WHERE %.*s)", STR_ARG(filter.sql));
    return SILT_OK;
}

static bool has_window(void *context, const spark_node *node) {
    (void)context;
    return node->window;
}

/* A named window could hold a call over itself. */
static bool nests_windows(const spark_call *c) {
    const spark_window *window = c->node->window;
    if (window->name.ptr && c->scope->window) window = c->scope->window(c->scope, window->name);
    for (size_t i = 0; window && i < window->partition.count; i++)
        if (spark_node_find(window->partition.items[i], has_window, NULL)) return true;
    for (size_t i = 0; window && i < window->order.count; i++)
        if (spark_node_find(window->order.items[i].value, has_window, NULL)) return true;
    return window && (spark_node_find(window->start.offset, has_window, NULL) ||
                      spark_node_find(window->end.offset, has_window, NULL));
}

silt_status spark_translate_tail(spark_call *c) {
    tail t = {c, {.mem = c->scope->mem}, {.mem = c->scope->mem}};
    TRY(add_filter(&t));
    if (c->node && c->node->window) {
        if (nests_windows(c))
            return spark_fail(c->scope, c->at, SILT_UNSUPPORTED,
                              "Give it a name in a subquery first.",
                              "a window cannot hold a window function");
        TRY(add_window(&t, c->node->window));
    }
    c->tail = strbuf_str(&t.sql);
    c->tail_name = strbuf_str(&t.name);
    return SILT_OK;
}
