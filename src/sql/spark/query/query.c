/* Whole queries: WITH, and UNION and its kin. */
#include "base/bounds.h"
#include "sql/quote.h"
#include "sql/spark/expression/coerce.h"
#include "sql/spark/query/state.h"

#include <inttypes.h>

static silt_status cast_items(translation *t, str at, const query_columns *to, selection *s) {
    frame f;
    frame_start(&f, t, NULL, NULL);
    for (size_t i = 0; i < to->count; i++) {
        if (type_is_same(s->items.items[i].value.type, to->items[i].value.type)) continue;
        selection_open(t, s);
        spark_value *value = &s->items.items[i].value;
        str name = value->name;
        TRY(spark_cast(&f.scope, at, to->items[i].value.type, SPARK_CAST_EXPLICIT, value));
        value->name = name;
    }
    return SILT_OK;
}

/* --- Set operations --- */

static silt_status check_width(translation *t, str at, size_t first, size_t other) {
    if (first == other) return SILT_OK;
    return query_fail(t, at, SILT_INVALID, NULL,
                      "this query has %zu columns, and the one that it is combined with has %zu",
                      other, first);
}

static bool groups_rows(const spark_operand *operand) {
    return strcmp(operand->operation, "UNION ALL") != 0;
}

/* `wider` gets the types that both sides are cast to. */
static silt_status widen(translation *t, const spark_operand *operand, const query_columns *left,
                         const selection *right, query_columns *wider, bool *changes_left) {
    str at = operand->query->span;
    TRY(check_width(t, at, left->count, right->items.count));
    for (size_t i = 0; i < left->count; i++) {
        query_column column = left->items[i];
        const data_type *a = column.value.type, *b = right->items.items[i].value.type;
        column.value.type = spark_wider_type(t->mem, a, b);
        if (!column.value.type)
            return query_fail(t, at, SILT_INVALID, "Cast one of them.",
                              "column %zu of %s is %s on one side and %s on the other", i + 1,
                              operand->operation, type_name(t->mem, a).ptr,
                              type_name(t->mem, b).ptr);
        if (groups_rows(operand)) {
            TRY(query_check_key(t, at, operand->operation, a));
            TRY(query_check_key(t, at, operand->operation, b));
        }
        *changes_left |= !type_is_same(a, column.value.type);
        VEC_PUSH(t->mem, wider, column);
    }
    return SILT_OK;
}

static void show_as_groups(translation *t, strbuf *sql, relation *rows) {
    bool has_floats = false;
    for (size_t i = 0; i < rows->columns.count; i++)
        has_floats |= spark_has_floats(rows->columns.items[i].value.type);
    if (!has_floats) return;
    frame f;
    frame_start(&f, t, NULL, NULL);
    rows->from = str_format(t->mem, "(%s)", strbuf_str(sql).ptr);
    selection all = relation_select_all(t, rows);
    for (size_t i = 0; i < all.items.count; i++)
        all.items.items[i].value = spark_group_key(&f.scope, all.items.items[i].value);
    *rows = selection_as_relation(t, &all);
    *sql = (strbuf){.mem = t->mem};
    strbuf_add(sql, rows->from);
}

static silt_status combine(translation *t, const spark_query *query, frame *outer, relation *out) {
    selection next;
    TRY(query_translate(t, query->operands.items[0].query, outer, &next));
    *out = selection_as_relation(t, &next);
    query_columns first = next.items;
    strbuf sql = {.mem = t->mem};
    strbuf_add(&sql, out->from);
    for (size_t i = 1, recasts = 0; i < query->operands.count; i++) {
        const spark_operand *operand = &query->operands.items[i];
        query_columns wider = {0}, unused;
        bool changes_left = false;
        TRY(query_translate(t, operand->query, outer, &next));
        TRY(widen(t, operand, &out->columns, &next, &wider, &changes_left));
        if (changes_left) {
            if (++recasts > LIMIT_SPARK_QUERY_DEPTH)
                return query_fail(t, operand->query->span, SILT_LIMIT,
                                  "Cast the first one's columns.",
                                  "the types of %s change too often", operand->operation);
            out->from = str_format(t->mem, "(%s)", strbuf_str(&sql).ptr);
            selection left = relation_select_all(t, out);
            TRY(cast_items(t, query->span, &wider, &left));
            *out = selection_as_relation(t, &left);
            sql = (strbuf){.mem = t->mem};
            strbuf_add(&sql, out->from);
        }
        TRY(cast_items(t, operand->query->span, &wider, &next));
        strbuf_format(&sql, " %s (%s)", operand->operation,
                      selection_inner_sql(t, &next, &unused).ptr);
        bool groups_again = i + 1 < query->operands.count && groups_rows(operand + 1);
        if (groups_rows(operand) && !groups_again) show_as_groups(t, &sql, out);
    }
    if (query->operands.count > 1) out->from = str_format(t->mem, "(%s)", strbuf_str(&sql).ptr);
    /* ORDER BY may use the first side's qualifiers. */
    for (size_t i = 0; i < first.count; i++)
        out->columns.items[i].qualifier = first.items[i].qualifier;
    return SILT_OK;
}

/* --- WITH --- */

static silt_status name_columns(translation *t, const spark_cte *cte, const selection *body,
                                query_cte *defined, str *sql) {
    relation rows = {0};
    *sql = selection_subquery_sql(t, body, &rows.columns);
    TRY(relation_rename(t, cte->span, &cte->name, &rows));
    defined->columns = rows.columns;
    return SILT_OK;
}

/* Each row carries its level, so that a recursion without end fails as it does in Spark. Leaves
 * `*sql` absent if the query does not read itself. */
static silt_status define_recursion(translation *t, const spark_cte *cte, frame *outer,
                                    query_cte *defined, str *sql) {
    const spark_query *query = cte->query;
    while (query->operands.count == 1 && spark_query_is_plain(query))
        query = query->operands.items[0].query;
    if (query->operands.count < 2 || !spark_query_is_plain(query) ||
        groups_rows(&query->operands.items[query->operands.count - 1]))
        return SILT_OK;
    spark_query start = *query;
    const spark_query *repeated = start.operands.items[--start.operands.count].query;
    selection first, next;
    str anchor;
    TRY(query_translate(t, &start, outer, &first));
    TRY(name_columns(t, cte, &first, defined, &anchor));
    defined->is_barred = false;
    TRY(query_translate(t, repeated, outer, &next));
    if (!defined->is_read) return SILT_OK;
    TRY(check_width(t, cte->span, first.items.count, next.items.count));
    TRY(cast_items(t, cte->span, &defined->columns, &next));
    query_columns unused;
    str level = query_new_name(t), step = selection_inner_sql(t, &next, &unused);
    str message =
        str_format(t->mem, "the recursion of %.*s is past its limit of %" PRId64 " levels",
                   STR_ARG(cte->name.name), cte->most_levels);
    str last = str_format(t->mem, "(SELECT max(%s) FROM %s)", level.ptr, defined->sql_name);
    *sql = str_format(t->mem,
                      "SELECT *, 1 AS %s FROM (%s) UNION ALL SELECT *, CASE WHEN %s >= %" PRId64
                      " THEN error(%s) ELSE %s + 1 END FROM (%s)",
                      level.ptr, anchor.ptr, last.ptr, cte->most_levels, sql_text(t->mem, message),
                      last.ptr, step.ptr);
    return SILT_OK;
}

silt_status query_define_ctes(translation *t, const spark_ctes *ctes, frame *outer, str *with) {
    strbuf sql = {.mem = t->mem};
    map names = {.mem = t->mem};
    for (size_t i = 0; i < ctes->count; i++) {
        const spark_cte *cte = &ctes->items[i];
        query_cte *defined = NEW(t->mem, query_cte);
        *defined = (query_cte){
            .earlier = t->ctes, .name = cte->name.name, .sql_name = query_new_name(t).ptr};
        str key = str_lower(t->mem, defined->name), body = STR_NULL;
        if (map_get(&names, key))
            return query_fail(t, cte->span, SILT_INVALID, NULL, "WITH defines `%.*s` twice",
                              STR_ARG(defined->name));
        map_put(&names, key, defined);
        if (cte->may_recur) {
            defined->is_barred = true;
            t->ctes = defined;
            TRY(define_recursion(t, cte, outer, defined, &body));
        }
        if (!body.ptr) {
            selection rows;
            TRY(query_translate(t, cte->query, outer, &rows));
            TRY(name_columns(t, cte, &rows, defined, &body));
        }
        defined->is_barred = false;
        t->ctes = defined;
        if (i == 0) strbuf_text(&sql, cte->may_recur ? "WITH RECURSIVE " : "WITH ");
        strbuf_format(&sql, "%s%s AS (%s) ", i ? ", " : "", defined->sql_name, body.ptr);
    }
    *with = strbuf_str(&sql);
    return SILT_OK;
}

static silt_status translate(translation *t, const spark_query *query, frame *outer,
                             selection *out) {
    str with;
    relation rows;
    TRY(query_define_ctes(t, &query->ctes, outer, &with));
    TRY(query->select ? source_translate(t, query->select->from, outer, &rows)
                      : combine(t, query, outer, &rows));
    TRY(select_translate(t, query, query->select, &rows, outer, out));
    out->with = with;
    return SILT_OK;
}

silt_status query_translate(translation *t, const spark_query *query, frame *outer,
                            selection *out) {
    if (t->depth >= LIMIT_SPARK_QUERY_DEPTH)
        return query_fail(t, query->span, SILT_LIMIT, "Use a WITH clause, or views.",
                          "queries are nested deeper than the limit of %d",
                          LIMIT_SPARK_QUERY_DEPTH);
    if (t->names_made > LIMIT_SPARK_NAMES)
        return query_fail(t, query->span, SILT_LIMIT, "Split it up with tables.",
                          "the statement has more than %d columns in all its parts",
                          LIMIT_SPARK_NAMES);
    query_cte *in_sight = t->ctes;
    t->depth++;
    silt_status status = translate(t, query, outer, out);
    t->depth--;
    t->ctes = in_sight;
    return status;
}
