/* PIVOT and UNPIVOT. */
#include "base/bounds.h"
#include "sql/quote.h"
#include "sql/spark/query/state.h"

typedef struct {
    const frame *rows;
    bool *is_used;
} column_uses;

static bool note_use(void *context, const spark_node *node) {
    const column_uses *uses = context;
    const query_column *column;
    size_t names;
    if (node->kind == SPARK_COLUMN &&
        columns_find(uses->rows->t, uses->rows->input, node->span, &node->path, &column, &names) ==
            SILT_OK &&
        column)
        uses->is_used[column - uses->rows->input->items] = true;
    return false;
}

/* Those that neither the items nor `also` read. */
static query_columns other_columns(const frame *f, const spark_items *items,
                                   const spark_node *also) {
    column_uses uses = {f, NEW_ARRAY(f->t->mem, bool, f->input->count)};
    for (size_t i = 0; i < items->count; i++)
        spark_node_find(items->items[i].value, note_use, &uses);
    if (also) spark_node_find(also, note_use, &uses);
    query_columns others = {0};
    for (size_t i = 0; i < f->input->count; i++)
        if (!uses.is_used[i] && f->input->items[i].visibility == COLUMN_SHOWN)
            VEC_PUSH(f->t->mem, &others, f->input->items[i]);
    return others;
}

/* --- PIVOT: one row for each group and key, and then one for each group. --- */

static silt_status translate_case(frame *f, const spark_item *item, const spark_value *key,
                                  str *condition, str *name) {
    spark_value pair[2] = {*key}, text, equal;
    TRY(query_constant(f->t, item->value, &pair[1]));
    text = pair[1];
    TRY(spark_cast(&f->scope, item->value->span, key->type, SPARK_CAST_EXPLICIT, &pair[1]));
    TRY(spark_apply(&f->scope, item->value->span, "<=>", pair, 2, &equal));
    *condition = equal.sql;
    if (item->names.count) {
        *name = item->names.items[0];
        return SILT_OK;
    }
    if (text.type->kind != TYPE_STRING)
        TRY(spark_cast(&f->scope, item->value->span, type_new(f->t->mem, TYPE_STRING),
                       SPARK_CAST_EXPLICIT, &text));
    TRY(query_evaluate(f->t, &text, name));
    if (!name->ptr) *name = STR("null");
    return SILT_OK;
}

static silt_status translate_aggregates(frame *groups, const spark_items *items,
                                        spark_values *out) {
    for (size_t i = 0; i < items->count; i++) {
        const spark_item *item = &items->items[i];
        spark_value value;
        if (!node_has_aggregate(item->value))
            return spark_fail(&groups->scope, item->value->span, SILT_INVALID, NULL,
                              "PIVOT takes aggregates");
        TRY(frame_value(groups, item->value, "PIVOT", &value));
        if (item->names.count) value.name = item->names.items[0];
        VEC_PUSH(groups->t->mem, out, value);
    }
    return SILT_OK;
}

/* Unless all the aggregates give numbers or booleans, Spark pivots in another way. A cell that has
 * no rows is then not NULL but what its aggregate makes of none, and first and last skip NULLs. */
static bool are_numbers(const spark_values *aggregates) {
    for (size_t i = 0; i < aggregates->count; i++) {
        const data_type *type = aggregates->items[i].type;
        if (type->kind < TYPE_BOOLEAN || type->kind > TYPE_DECIMAL || type->interval.first)
            return false;
    }
    return true;
}

static spark_node *skipping_nulls(arena *mem, const spark_node *node) {
    spark_node *copy = NEW(mem, spark_node);
    *copy = *node;
    copy->args = (spark_nodes){0};
    bool skips =
        spark_is_aggregate(node) && sql_word_in(node->text, "first first_value last last_value");
    copy->ignore_nulls |= skips;
    for (size_t i = 0; i < node->args.count && !(skips && i); i++)
        VEC_PUSH(mem, &copy->args, skipping_nulls(mem, node->args.items[i]));
    return copy;
}

static silt_status skip_nulls(frame *groups, const spark_items *items, spark_values *aggregates) {
    for (size_t i = 0; i < items->count; i++) {
        spark_value value;
        TRY(frame_value(groups, skipping_nulls(groups->t->mem, items->items[i].value), "PIVOT",
                        &value));
        aggregates->items[i].sql = value.sql;
    }
    return SILT_OK;
}

static silt_status empty_cells(frame *f, const spark_step *step, str rows, str *out) {
    frame none = *f;
    none.grouping = grouping_new(f->t, f);
    spark_values values = {0};
    TRY(translate_aggregates(&none, &step->aggregates, &values));
    str from =
        grouping_sql(none.grouping, str_format(f->t->mem, "%.*s WHERE false", STR_ARG(rows)));
    for (size_t i = 0; i < values.count; i++)
        out[i] =
            str_format(f->t->mem, "(SELECT %.*s FROM %s)", STR_ARG(values.items[i].sql), from.ptr);
    return SILT_OK;
}

static str cell_sql(arena *mem, const spark_value *aggregate, str condition, str if_empty) {
    str cell = str_format(mem, "first(%.*s) FILTER (WHERE %.*s)", STR_ARG(aggregate->sql),
                          STR_ARG(condition));
    if (!if_empty.ptr) return cell;
    return str_format(mem, "CASE WHEN bool_or(%.*s) THEN %s ELSE %s END", STR_ARG(condition),
                      cell.ptr, if_empty.ptr);
}

silt_status pivot_translate(frame *f, const spark_step *step, relation *rows) {
    translation *t = f->t;
    if (step->cases.count * step->aggregates.count > LIMIT_COLUMNS)
        return query_fail(t, step->span, SILT_LIMIT, NULL, "a query can have at most %d columns",
                          LIMIT_COLUMNS);
    query_columns columns = other_columns(f, &step->aggregates, step->key);
    frame groups = *f;
    groups.grouping = grouping_new(t, f);
    query_column key = {0};
    TRY(frame_value(f, step->key, "PIVOT", &key.value));
    TRY(grouping_add_column(groups.grouping, step->span, &key));
    grouping_find_key(groups.grouping, &key.value);
    strbuf items = {.mem = t->mem}, by = {.mem = t->mem};
    for (size_t i = 0; i < columns.count; i++) {
        spark_value value = query_column_value(&columns.items[i]);
        TRY(grouping_add_column(groups.grouping, step->span, &columns.items[i]));
        grouping_find_key(groups.grouping, &value);
        columns.items[i].value.sql = query_new_name(t);
        query_add_item(&items, value.sql, columns.items[i].value.sql);
        strbuf_format(&by, "%s%zu", i ? ", " : " GROUP BY ", i + 1);
    }
    spark_values aggregates = {0};
    str *if_empty = NEW_ARRAY(t->mem, str, step->aggregates.count);
    TRY(translate_aggregates(&groups, &step->aggregates, &aggregates));
    if (!are_numbers(&aggregates)) {
        TRY(skip_nulls(&groups, &step->aggregates, &aggregates));
        TRY(empty_cells(f, step, rows->from, if_empty));
    }
    for (size_t i = 0; i < step->cases.count; i++) {
        str condition, name;
        TRY(translate_case(f, &step->cases.items[i], &key.value, &condition, &name));
        for (size_t k = 0; k < aggregates.count; k++) {
            const spark_value *aggregate = &aggregates.items[k];
            query_column cell = query_new_column(t, name, aggregate->type);
            if (aggregates.count > 1)
                cell.value.name =
                    str_format(t->mem, "%.*s_%.*s", STR_ARG(name), STR_ARG(aggregate->name));
            query_add_item(&items, cell_sql(t->mem, aggregate, condition, if_empty[k]),
                           cell.value.sql);
            VEC_PUSH(t->mem, &columns, cell);
        }
    }
    *rows = (relation){.from = str_format(t->mem, "(SELECT %s FROM %s%.*s)", strbuf_str(&items).ptr,
                                          grouping_sql(groups.grouping, rows->from).ptr,
                                          STR_ARG(strbuf_str(&by))),
                       .columns = columns};
    return SILT_OK;
}

/* --- UNPIVOT --- */

/* `cells` are column by column, and the first column holds the cases' names. */
static silt_status translate_unpivot_case(frame *f, const spark_step *step, size_t index,
                                          spark_value *cells) {
    arena *mem = f->t->mem;
    const spark_item *item = &step->cases.items[index];
    spark_nodes members = spark_row_members(mem, item->value);
    if (members.count != step->value_names.count)
        return spark_fail(&f->scope, item->value->span, SILT_INVALID, NULL,
                          "UNPIVOT needs %zu columns here", step->value_names.count);
    str_list names = {0};
    for (size_t i = 0; i < members.count; i++) {
        spark_value *cell = &cells[((i + 1) * step->cases.count) + index];
        TRY(frame_value(f, members.items[i], "UNPIVOT", cell));
        VEC_PUSH(mem, &names, cell->name);
    }
    str name =
        item->names.count ? item->names.items[0] : str_join(mem, names.items, names.count, "_");
    cells[index] =
        (spark_value){.sql = str_from(sql_text(mem, name)), .type = type_new(mem, TYPE_STRING)};
    return SILT_OK;
}

silt_status unpivot_translate(frame *f, const spark_step *step, relation *rows) {
    translation *t = f->t;
    size_t height = step->cases.count, width = step->value_names.count + 1;
    if (width * height > LIMIT_COLUMNS)
        return query_fail(t, step->span, SILT_LIMIT, NULL, "UNPIVOT takes at most %d columns",
                          LIMIT_COLUMNS);
    spark_value *cells = NEW_ARRAY(t->mem, spark_value, width * height);
    for (size_t i = 0; i < height; i++) TRY(translate_unpivot_case(f, step, i, cells));
    generation g = {.arguments.mem = t->mem, .unnests.mem = t->mem};
    strbuf any = {.mem = t->mem};
    for (size_t i = 0; i < width; i++) {
        TRY(generation_add_stack(f, step->span, i ? step->value_names.items[i - 1] : step->key_name,
                                 cells + (i * height), height, &g));
        if (i)
            strbuf_format(&any, "%s%s IS NOT NULL", any.len ? " OR " : "",
                          g.columns.items[i].value.sql.ptr);
    }
    rows->columns = other_columns(f, &step->cases, NULL);
    relation_generate(t, rows, &g);
    if (!step->keeps_empty) relation_filter(t, rows, strbuf_str(&any));
    return relation_rename(t, step->span, &step->alias, rows);
}
