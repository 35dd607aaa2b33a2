/* GROUP BY. The keys and the aggregates become the columns of a subquery, and all that is made of
 * them is worked out above it. */
#include "sql/expression_text.h"
#include "sql/spark/query/state.h"

typedef struct {
    const spark_node *node; /* NULL for a column that a star gave */
    spark_value value;
    str sql, name; /* what is grouped by, and its name in the SQL */
} group_key;

struct query_grouping {
    frame rows;
    VEC(group_key) keys;
    map key_names, aggregate_names; /* by their SQL */
    strbuf aggregates, by;
    bool has_sets;
};

query_grouping *grouping_new(translation *t, const frame *rows) {
    query_grouping *g = NEW(t->mem, query_grouping);
    frame_start(&g->rows, t, rows->input, rows->outer);
    g->key_names.mem = g->aggregate_names.mem = g->aggregates.mem = g->by.mem = t->mem;
    return g;
}

static bool is_aggregate(void *context, const spark_node *node) {
    (void)context;
    return spark_is_aggregate(node);
}

bool node_has_aggregate(const spark_node *node) {
    return node && spark_node_find(node, is_aggregate, NULL);
}

/* --- Keys --- */

static str add_key(query_grouping *g, const spark_node *node, const spark_value *value) {
    translation *t = g->rows.t;
    const char *known = map_get(&g->key_names, value->sql);
    if (known) return str_from(known);
    str sql = spark_group_key(&g->rows.scope, *value).sql;
    str name = query_is_name(sql) ? sql : query_new_name(t);
    map_put(&g->key_names, value->sql, (void *)str_cstr(t->mem, name));
    VEC_PUSH(t->mem, &g->keys, (group_key){node, *value, sql, name});
    return name;
}

static void add_to_list(strbuf *list, str item) {
    if (list->len) strbuf_text(list, ", ");
    strbuf_add(list, item);
}

silt_status grouping_add_column(query_grouping *g, str at, const query_column *column) {
    spark_value value = query_column_value(column);
    add_to_list(&g->by, add_key(g, NULL, &value));
    return query_check_key(g->rows.t, at, "grouping", value.type);
}

static bool names_item(const query_grouping *g, const spark_node *node, const spark_item *item) {
    return node->kind == SPARK_COLUMN && node->path.count == 1 && item->names.count == 1 &&
           str_eq_nocase(node->path.items[0], item->names.items[0]) &&
           !frame_plain_column(&g->rows, node);
}

/* A key may be the position or the alias of an item. */
static silt_status translate_key(query_grouping *g, const spark_select *select,
                                 const spark_node *node, bool may_refer, str *name) {
    const spark_items *items = &select->items;
    int64_t position = 0;
    if (may_refer && node->is_position && str_to_int64(node->text, &position)) {
        bool has_star = false;
        for (size_t i = 0; i < items->count; i++)
            has_star |= items->items[i].value->kind == SPARK_STAR;
        if (position < 1 || (uint64_t)position > items->count || has_star)
            return spark_fail(&g->rows.scope, node->span, SILT_INVALID, NULL,
                              "GROUP BY %.*s is not the position of an item in the select list",
                              STR_ARG(node->span));
    }
    for (size_t i = 0; may_refer && !position && i < items->count; i++)
        if (names_item(g, node, &items->items[i])) position = (int64_t)i + 1;
    if (position) node = items->items[position - 1].value;
    frame at_key = g->rows;
    at_key.items = items;
    spark_value value;
    TRY(frame_value(&at_key, node, "GROUP BY", &value));
    TRY(query_check_key(at_key.t, node->span, "GROUP BY", value.type));
    *name = add_key(g, node, &value);
    return SILT_OK;
}

static bool is_window_call(void *context, const spark_node *node) {
    (void)context;
    return node->window != NULL;
}

static silt_status add_all_keys(query_grouping *g, const spark_select *select) {
    for (size_t i = 0; i < select->items.count; i++) {
        const spark_node *node = select->items.items[i].value;
        query_columns columns = {0};
        str name;
        if (node->kind == SPARK_STAR) TRY(frame_expand_star(&g->rows, node, &columns));
        for (size_t k = 0; k < columns.count; k++)
            TRY(grouping_add_column(g, node->span, &columns.items[k]));
        if (columns.count || node_has_aggregate(node) ||
            spark_node_find(node, is_window_call, NULL))
            continue;
        TRY(translate_key(g, select, node, false, &name));
        add_to_list(&g->by, name);
    }
    return SILT_OK;
}

static silt_status add_group(query_grouping *g, const spark_select *select,
                             const spark_group *group) {
    static const char *const words[] = {[SPARK_GROUP_ROLLUP] = "ROLLUP",
                                        [SPARK_GROUP_CUBE] = "CUBE",
                                        [SPARK_GROUP_SETS] = "GROUPING SETS"};
    arena *mem = g->rows.t->mem;
    strbuf sets = {.mem = mem};
    for (size_t i = 0; i < group->sets.count; i++) {
        strbuf set = {.mem = mem};
        for (size_t k = 0; k < group->sets.items[i].count; k++) {
            str name;
            TRY(translate_key(g, select, group->sets.items[i].items[k], true, &name));
            add_to_list(&set, name);
        }
        add_to_list(&sets, str_format(mem, "(%.*s)", STR_ARG(strbuf_str(&set))));
    }
    str sql = strbuf_str(&sets);
    if (group->kind != SPARK_GROUP_PLAIN) {
        g->has_sets = true;
        sql = str_format(mem, "%s (%.*s)", words[group->kind], STR_ARG(sql));
    }
    add_to_list(&g->by, sql);
    return SILT_OK;
}

silt_status grouping_add_keys(query_grouping *g, const spark_select *select) {
    const spark_group *groups = select->groups.items;
    if (select->groups.count == 1 && groups->kind == SPARK_GROUP_PLAIN) {
        const spark_node *only = groups->sets.items[0].items[0];
        if (spark_node_is_name(only, "ALL") && !frame_plain_column(&g->rows, only))
            return add_all_keys(g, select);
    }
    const spark_nodes *listed = &select->listed_keys;
    str *names = NEW_ARRAY(g->rows.t->mem, str, listed->count);
    for (size_t i = 0; i < listed->count; i++)
        TRY(translate_key(g, select, listed->items[i], true, &names[i]));
    for (size_t i = 0; i < select->groups.count; i++) TRY(add_group(g, select, &groups[i]));
    for (size_t i = 0; i < listed->count; i++)
        if (!sql_mentions(g->rows.t->mem, strbuf_str(&g->by), names[i]))
            return spark_fail(&g->rows.scope, listed->items[i]->span, SILT_UNSUPPORTED,
                              "Select NULL in its place.",
                              "a key that is in none of the GROUPING SETS is not supported");
    return SILT_OK;
}

/* --- Expressions over the groups --- */

static void become_column(spark_value *value, str name) {
    *value =
        (spark_value){.sql = name, .type = value->type, .name = value->name, .has_column = true};
    if (value->type->kind == TYPE_VOID) value->sql = STR("NULL");
}

bool grouping_find_key(const query_grouping *g, spark_value *value) {
    const char *name = map_get(&g->key_names, value->sql);
    if (name) become_column(value, str_from(name));
    return name != NULL;
}

static void add_aggregate(query_grouping *g, spark_value *value) {
    const char *name = map_get(&g->aggregate_names, value->sql);
    if (!name) {
        name = query_new_name(g->rows.t).ptr;
        map_put(&g->aggregate_names, value->sql, (void *)name);
        query_add_item(&g->aggregates, value->sql, str_from(name));
    }
    become_column(value, str_from(name));
}

static silt_status translate_grouping(frame *f, const spark_node *call, spark_value *out) {
    query_grouping *g = f->grouping;
    arena *mem = f->t->mem;
    bool is_id = str_is(call->text, "grouping_id");
    if (!g->has_sets || (!is_id && call->args.count != 1))
        return spark_fail(&f->scope, call->span, SILT_INVALID, NULL,
                          "%.*s takes keys of ROLLUP, CUBE or GROUPING SETS", STR_ARG(call->text));
    strbuf keys = {.mem = mem}, names = {.mem = mem};
    for (size_t i = 0; i < call->args.count; i++) {
        spark_value key;
        TRY(spark_translate(&g->rows.scope, call->args.items[i], &key));
        if (!grouping_find_key(g, &key))
            return spark_fail(&f->scope, call->span, SILT_INVALID, NULL, "%.*s is not grouped by",
                              STR_ARG(key.name));
        add_to_list(&keys, key.sql);
        add_to_list(&names, key.name);
    }
    for (size_t i = 0; !call->args.count && i < g->keys.count; i++)
        add_to_list(&keys, g->keys.items[i].name);
    *out = (spark_value){
        .sql = str_format(mem, "CAST(GROUPING(%.*s) AS %s)", STR_ARG(strbuf_str(&keys)),
                          is_id ? "BIGINT" : "TINYINT"),
        .type = type_new(mem, is_id ? TYPE_LONG : TYPE_BYTE),
        .name = str_format(mem, "%.*s(%.*s)", STR_ARG(call->text), STR_ARG(strbuf_str(&names)))};
    add_aggregate(g, out);
    return SILT_OK;
}

/* In ORDER BY, an item's alias hides the column of that name. */
static bool is_renamed_output(void *context, const spark_node *node) {
    const frame *f = context;
    const query_column *output, *input = frame_plain_column(f, node);
    size_t used;
    return node->kind == SPARK_COLUMN &&
           columns_find(f->t, f->outputs, node->span, &node->path, &output, &used) == SILT_OK &&
           output && (!input || !str_eq(input->value.sql, output->value.sql));
}

/* Under grouping sets, a key that is spelled otherwise must be found too: worked out from other
 * keys, it would be NULL in other rows. */
static bool looks_like(const query_grouping *g, const spark_node *key, const spark_node *node) {
    return key && key->height == node->height &&
           (g->has_sets || (key->kind == node->kind && str_eq_nocase(key->text, node->text)));
}

/* Sets `out` only if `node` is a key. */
static void match_key(frame *f, const spark_node *node, spark_value *out) {
    query_grouping *g = f->grouping;
    bool may_match = false;
    spark_value value = {0};
    for (size_t i = 0; i < g->keys.count; i++) {
        const group_key *key = &g->keys.items[i];
        if (!looks_like(g, key->node, node)) continue;
        may_match = true;
        /* The SQL of a subquery has new names each time. */
        if (key->value.has_subquery && !f->scope.variables && str_eq(key->node->span, node->span))
            value = key->value;
    }
    if (!may_match || node_has_aggregate(node) ||
        (f->outputs_first && spark_node_find(node, is_renamed_output, f)))
        return;
    frame rows = g->rows;
    rows.scope.variables = f->scope.variables;
    if (!value.sql.ptr && spark_translate(&rows.scope, node, &value) != SILT_OK) return;
    if (grouping_find_key(g, &value)) *out = value;
}

silt_status grouping_replace(frame *f, const spark_node *node, spark_value *out) {
    query_grouping *g = f->grouping;
    if (spark_is_aggregate(node)) {
        TRY(spark_translate(&g->rows.scope, node, out));
        add_aggregate(g, out);
        return SILT_OK;
    }
    if (node->kind == SPARK_CALL && sql_word_in(node->text, "GROUPING GROUPING_ID"))
        return translate_grouping(f, node, out);
    /* A constant is the same in each group, unless some sets leave it out. */
    if (node->kind == SPARK_LITERAL && !g->has_sets) return SILT_OK;
    if (node->kind != SPARK_COLUMN || (g->has_sets && node->path.count > 1))
        match_key(f, node, out);
    if (out->sql.ptr || node->kind != SPARK_OPERATOR || node->args.count != 2 ||
        !sql_word_in(node->text, "+ * & | ^ = <=> AND OR"))
        return SILT_OK;
    /* To Spark, b + a is the key a + b. */
    spark_node swapped = *node, *operands[] = {node->args.items[1], node->args.items[0]};
    swapped.args.items = operands;
    match_key(f, &swapped, out);
    return SILT_OK;
}

str grouping_sql(const query_grouping *g, str rows) {
    arena *mem = g->rows.t->mem;
    strbuf made = {.mem = mem}, sql = {.mem = mem};
    strbuf_text(&sql, "(SELECT ");
    for (size_t i = 0; i < g->keys.count; i++) {
        const group_key *key = &g->keys.items[i];
        if (!str_eq(key->name, key->sql)) query_add_item(&made, key->sql, key->name);
        strbuf_format(&sql, "%.*s, ", STR_ARG(key->name));
    }
    strbuf_add(&sql, g->aggregates.len ? strbuf_str(&g->aggregates) : STR("count(*)"));
    if (made.len)
        strbuf_format(&sql, " FROM (SELECT *, %s FROM %.*s)", strbuf_str(&made).ptr, STR_ARG(rows));
    else strbuf_format(&sql, " FROM %.*s", STR_ARG(rows));
    if (g->by.len) strbuf_format(&sql, " GROUP BY %s", strbuf_str(&g->by).ptr);
    /* In Spark, no rows make no grand total. */
    strbuf_text(&sql, g->has_sets ? " HAVING count(*) > 0)" : ")");
    return strbuf_str(&sql);
}
