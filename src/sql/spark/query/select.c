/* One SELECT with its ORDER BY and LIMIT, in Spark's order: WHERE, groups, HAVING, generators,
 * windows, QUALIFY, the items, DISTINCT. */
#include "base/bounds.h"
#include "sql/spark/query/state.h"

#include <assert.h>
#include <inttypes.h>

/* What is worked out below the select list: windows, generators, and items that others read. */
struct query_layers {
    VEC(strbuf) items;
    size_t floor;            /* the generators' layers take nothing else */
    VEC(size_t) item_levels; /* the highest layer that each item of the select list reads */
};

void layers_hoist(frame *f, spark_value *value) {
    query_layers *layers = f->layers;
    if (f->level < layers->floor) f->level = layers->floor;
    if (f->level == layers->items.count)
        VEC_PUSH(f->t->mem, &layers->items, (strbuf){.mem = f->t->mem});
    *value = query_pass_on(f->t, &layers->items.items[f->level++], value).value;
}

spark_value layers_output(frame *f, size_t index) {
    assert(index < f->layers->item_levels.count && f->layers->item_levels.items);
    query_column *item = &f->outputs->items[index];
    size_t level = f->level, *item_level = &f->layers->item_levels.items[index];
    if (!query_is_name(item->value.sql) && item->value.type->kind != TYPE_VOID) {
        f->level = *item_level;
        layers_hoist(f, &item->value);
        *item_level = f->level;
    }
    f->level = level > *item_level ? level : *item_level;
    return query_column_value(item);
}

/* --- The select list --- */

static silt_status add_generators(frame *f, const spark_items *items, generation *out) {
    query_layers *layers = f->layers;
    frame before = *f;
    before.layers = NULL;
    before.outputs = NULL;
    for (size_t i = 0; i < items->count; i++) {
        const spark_item *item = &items->items[i];
        if (!node_is_generator(item->value)) continue;
        TRY(generator_translate(&before, item->value, false, &item->names, &out[i]));
        if (out[i].arguments.len) VEC_PUSH(f->t->mem, &layers->items, out[i].arguments);
        if (out[i].unnests.len) VEC_PUSH(f->t->mem, &layers->items, out[i].unnests);
    }
    layers->floor = layers->items.count;
    return SILT_OK;
}

static silt_status translate_item(frame *f, const spark_item *item, query_columns *out) {
    const spark_node *node = item->value;
    if (item->names.count > (node->kind != SPARK_STAR))
        return spark_fail(&f->scope, node->span, SILT_INVALID, NULL, "this item cannot take %s",
                          item->names.count > 1 ? "several names" : "a name");
    if (node->kind == SPARK_STAR) return frame_expand_star(f, node, out);
    query_column column = {0};
    TRY(spark_translate(&f->scope, node, &column.value));
    const query_column *plain = frame_plain_column(f, node);
    if (plain) column.origin = plain->origin;
    if (item->names.count) column.value.name = item->names.items[0];
    else if (plain) column.qualifier = plain->qualifier;
    else if (node->kind == SPARK_COLUMN && node->path.count == 1 &&
             (query_is_name(column.value.sql) || column.value.is_rank))
        column.value.name = node->path.items[0];
    VEC_PUSH(f->t->mem, out, column);
    return SILT_OK;
}

static void add_outputs(frame *f, const query_columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        VEC_PUSH(f->t->mem, f->outputs, columns->items[i]);
        VEC_PUSH(f->t->mem, &f->layers->item_levels, f->level);
    }
}

static silt_status add_items(frame *f, const spark_items *items) {
    generation *generated = NEW_ARRAY(f->t->mem, generation, items->count);
    TRY(add_generators(f, items, generated));
    for (size_t i = 0; i < items->count; i++) {
        query_columns columns = generated[i].columns;
        f->level = 0;
        if (!columns.count) TRY(translate_item(f, &items->items[i], &columns));
        add_outputs(f, &columns);
        if (f->outputs->count > LIMIT_COLUMNS)
            return spark_fail(&f->scope, items->items[i].value->span, SILT_LIMIT, NULL,
                              "a query can have at most %d columns", LIMIT_COLUMNS);
    }
    return SILT_OK;
}

static silt_status replace_item(frame *f, const spark_item *item) {
    const query_column *column;
    size_t used;
    TRY(columns_find(f->t, f->outputs, item->value->span, &item->names, &column, &used));
    if (!column)
        return spark_fail(&f->scope, item->value->span, SILT_NOT_FOUND, NULL,
                          "there is no column `%.*s` to set", STR_ARG(item->names.items[0]));
    size_t index = (size_t)(column - f->outputs->items);
    query_column replaced = {0};
    f->level = 0;
    TRY(frame_value(f, item->value, "SET", &replaced.value));
    replaced.value.name = item->names.items[0];
    f->outputs->items[index] = replaced;
    f->layers->item_levels.items[index] = f->level;
    return SILT_OK;
}

/* --- ORDER BY --- */

static silt_status add_sort_key(frame *f, strbuf *order, spark_value value, spark_sort_key key) {
    if (value.type->kind == TYPE_VOID) return SILT_OK;
    TRY(query_check_key(f->t, key.value->span, "ORDER BY", value.type));
    value = spark_order_key(&f->scope, value);
    strbuf_format(order, "%s%.*s%s", order->len ? ", " : " ORDER BY ", STR_ARG(value.sql),
                  spark_sort_direction(key));
    return SILT_OK;
}

static silt_status translate_sort_key(frame *f, const spark_node *node, spark_value *out) {
    int64_t position;
    if (node->is_position && str_to_int64(node->text, &position)) {
        if (position < 1 || (uint64_t)position > f->outputs->count)
            return spark_fail(&f->scope, node->span, SILT_INVALID, NULL,
                              "ORDER BY %.*s is not the position of an item in the select list",
                              STR_ARG(node->span));
        *out = layers_output(f, (size_t)position - 1);
        return SILT_OK;
    }
    f->level = 0;
    TRY(frame_value(f, node, "the ORDER BY of a query that has no groups", out));
    if (!query_is_name(out->sql)) layers_hoist(f, out);
    return SILT_OK;
}

static silt_status add_order(frame *f, const spark_query *query, bool distinct, strbuf *order) {
    f->outputs_first = true;
    size_t count = f->outputs->count;
    spark_value value;
    /* After DISTINCT there is nothing but the items. */
    if (distinct) f->input = NULL;
    for (size_t i = 0; i < query->distribute.count; i++)
        TRY(spark_translate(&f->scope, query->distribute.items[i], &value));
    for (size_t i = 0; i < query->order.count; i++) {
        spark_sort_key key = query->order.items[i];
        if (query->order.count == 1 && spark_node_is_name(key.value, "ALL") &&
            spark_translate(&f->scope, key.value, &value) == SILT_NOT_FOUND) {
            for (size_t k = 0; k < count; k++) {
                value = layers_output(f, k);
                TRY(add_sort_key(f, order, value, key));
            }
            break;
        }
        TRY(translate_sort_key(f, key.value, &value));
        TRY(add_sort_key(f, order, value, key));
    }
    return SILT_OK;
}

static silt_status add_count(translation *t, const spark_node *node, const char *word,
                             strbuf *sql) {
    int64_t count = 0;
    if (!node) return SILT_OK;
    TRY(query_count(t, node, word, &count));
    strbuf_format(sql, " %s %" PRId64, word, count);
    return SILT_OK;
}

/* --- The whole --- */

static bool is_grouped(const spark_select *select) {
    bool grouped = select->groups.count || select->having;
    for (size_t i = 0; !grouped && i < select->items.count; i++)
        grouped = node_has_aggregate(select->items.items[i].value);
    return grouped;
}

static str filtered(arena *mem, str rows, str condition) {
    if (!condition.ptr) return rows;
    return str_format(mem, "%.*s WHERE %.*s", STR_ARG(rows), STR_ARG(condition));
}

silt_status select_translate(translation *t, const spark_query *query, const spark_select *select,
                             relation *rows, frame *outer, selection *out) {
    frame f;
    frame_start(&f, t, &rows->columns, outer);
    f.query = query;
    str where = STR_NULL, having = STR_NULL, qualify = STR_NULL;
    if (select && select->where) TRY(frame_condition(&f, select->where, "WHERE", &where));
    if (select && is_grouped(select)) {
        f.grouping = grouping_new(t, &f);
        TRY(grouping_add_keys(f.grouping, select));
        f.items = &select->items;
        if (select->having) TRY(frame_condition(&f, select->having, "HAVING", &having));
        f.items = NULL;
    }

    *out = (selection){.distinct = select && select->distinct};
    query_layers layers = {0};
    f.layers = &layers;
    f.outputs = &out->items;
    if (select) {
        TRY(add_items(&f, &select->items));
        if (select->replacement.value) TRY(replace_item(&f, &select->replacement));
    } else {
        selection all = relation_select_all(t, rows);
        add_outputs(&f, &all.items);
    }
    for (size_t i = 0; out->distinct && i < out->items.count; i++) {
        spark_value *item = &out->items.items[i].value;
        TRY(query_check_key(t, query->span, "DISTINCT", item->type));
        *item = spark_group_key(&f.scope, *item);
    }
    if (select && select->qualify) TRY(frame_condition(&f, select->qualify, "QUALIFY", &qualify));
    if (qualify.ptr && !layers.items.count)
        return query_fail(t, select->qualify->span, SILT_INVALID, "Use WHERE or HAVING.",
                          "QUALIFY needs a window function, in it or in the select list");
    strbuf end = {.mem = t->mem};
    TRY(add_order(&f, query, out->distinct, &end));
    TRY(add_count(t, query->limit, "LIMIT", &end));
    TRY(add_count(t, query->offset, "OFFSET", &end));
    if (layers.items.count > LIMIT_SPARK_QUERY_DEPTH)
        return query_fail(t, query->span, SILT_LIMIT, NULL,
                          "the items of a select list build on each other past the limit of %d",
                          LIMIT_SPARK_QUERY_DEPTH);

    relation made = {.from = filtered(t->mem, rows->from, where)};
    if (f.grouping) made.from = filtered(t->mem, grouping_sql(f.grouping, made.from), having);
    for (size_t i = 0; i < layers.items.count; i++)
        relation_extend(t, &made, strbuf_str(&layers.items.items[i]));
    out->rest = str_format(t->mem, " FROM %.*s%.*s", STR_ARG(filtered(t->mem, made.from, qualify)),
                           STR_ARG(strbuf_str(&end)));
    return SILT_OK;
}
