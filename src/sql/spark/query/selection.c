/* Relations and selections, and their SQL. */
#include "sql/quote.h"
#include "sql/spark/expression/coerce.h"
#include "sql/spark/query/state.h"

#define MADE_UP "_silt_"

str query_new_name(translation *t) {
    return str_format(t->mem, MADE_UP "%zu", ++t->names_made);
}

query_column query_new_column(translation *t, str name, const data_type *type) {
    return (query_column){
        .value = {.sql = query_new_name(t), .type = type, .name = name, .has_column = true}};
}

/* 0 unless it is a made-up name. */
static size_t number_of(str sql) {
    int64_t number = 0;
    bool is_name =
        str_has_prefix(sql, STR(MADE_UP)) && str_to_int64(str_skip(sql, strlen(MADE_UP)), &number);
    return is_name ? (size_t)number : 0;
}

bool query_is_name(str sql) {
    return number_of(sql) > 0;
}

void query_count_names(translation *t, str sql) {
    uint8_t *mentions = NEW_ARRAY(t->mem, uint8_t, t->names_made + 1);
    for (sql_token token; (token = sql_next_token(&sql)).kind != TOKEN_END;) {
        size_t number = number_of(token.text);
        if (number <= t->names_made && mentions[number] < 2) mentions[number]++;
    }
    t->mentions = mentions;
    t->mention_count = t->names_made + 1;
}

spark_value query_column_value(const query_column *column) {
    spark_value value = column->value;
    /* DuckDB takes a column of bare NULLs for integers. */
    if (value.type && value.type->kind == TYPE_VOID) value.sql = STR("NULL");
    return value;
}

void query_add_item(strbuf *list, str value, str name) {
    if (list->len) strbuf_text(list, ", ");
    strbuf_add(list, value);
    strbuf_text(list, " AS ");
    strbuf_add(list, name);
}

/* DuckDB keeps only the first rows of each partition for "row_number() = 1", but not through a cast
 * in a select list. So a rank goes up as the BIGINT that it is there, and is cast at each use. */
query_column query_pass_on(translation *t, strbuf *list, const spark_value *value) {
    const str open = STR("CAST("), close = STR(" AS INTEGER)");
    query_column column = query_new_column(t, value->name, value->type);
    str name = column.value.sql, sql = value->sql;
    if (value->is_rank && str_has_prefix(sql, open) && str_has_suffix(sql, close)) {
        sql = str_slice(sql, open.len, sql.len - close.len);
        column.value.sql = str_format(t->mem, "%s%s%s", open.ptr, name.ptr, close.ptr);
        column.value.is_rank = true;
    }
    query_add_item(list, sql, name);
    return column;
}

void relation_extend(translation *t, relation *rows, str items) {
    if (!items.len) return;
    rows->from =
        str_format(t->mem, "(SELECT *, %.*s FROM %.*s)", STR_ARG(items), STR_ARG(rows->from));
    rows->is_join = false;
}

void relation_filter(translation *t, relation *rows, str condition) {
    rows->from = str_format(t->mem, "(SELECT * FROM %.*s WHERE %.*s)", STR_ARG(rows->from),
                            STR_ARG(condition));
    rows->is_join = false;
}

silt_status relation_rename(translation *t, str at, const spark_alias *alias, relation *rows) {
    str_list qualifier = {0};
    if (alias->name.ptr) VEC_PUSH(t->mem, &qualifier, alias->name);
    size_t shown = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        query_column *column = &rows->columns.items[i];
        if (alias->name.ptr)
            column->qualifier = column->visibility == COLUMN_MERGED ? (str_list){0} : qualifier;
        if (column->visibility != COLUMN_SHOWN) continue;
        if (shown < alias->columns.count) column->value.name = alias->columns.items[shown];
        shown++;
    }
    if (!alias->columns.count || alias->columns.count == shown) return SILT_OK;
    return query_fail(t, at, SILT_INVALID, NULL, "%zu names are given for %zu columns",
                      alias->columns.count, shown);
}

selection relation_select_all(translation *t, const relation *rows) {
    selection all = {.rest = str_format(t->mem, " FROM %.*s", STR_ARG(rows->from))};
    for (size_t i = 0; i < rows->columns.count; i++) {
        query_column column = rows->columns.items[i];
        column.value = query_column_value(&column);
        if (column.visibility == COLUMN_SHOWN) VEC_PUSH(t->mem, &all.items, column);
    }
    return all;
}

static str with_items(translation *t, const selection *s, const strbuf *items) {
    return str_format(t->mem, "%.*sSELECT %s%.*s%.*s", STR_ARG(s->with),
                      s->distinct ? "DISTINCT " : "", STR_ARG(strbuf_str(items)), STR_ARG(s->rest));
}

str selection_sql(translation *t, const selection *s) {
    strbuf items = {.mem = t->mem};
    for (size_t i = 0; i < s->items.count; i++) {
        const spark_value *value = &s->items.items[i].value;
        /* The column of SELECT '' has no name in Spark, and must have one in DuckDB. */
        str name = value->name.len && !memchr(value->name.ptr, 0, value->name.len) ? value->name
                                                                                   : STR(" ");
        query_add_item(&items, value->sql, str_from(sql_name(t->mem, name)));
    }
    return with_items(t, s, &items);
}

static str with_new_names(translation *t, const selection *s, bool casts_ranks,
                          query_columns *columns) {
    strbuf items = {.mem = t->mem};
    *columns = (query_columns){0};
    for (size_t i = 0; i < s->items.count; i++) {
        spark_value value = s->items.items[i].value;
        if (casts_ranks) value.is_rank = false;
        query_column column = query_pass_on(t, &items, &value);
        column.origin = s->items.items[i].origin;
        VEC_PUSH(t->mem, columns, column);
    }
    return with_items(t, s, &items);
}

str selection_inner_sql(translation *t, const selection *s, query_columns *columns) {
    return with_new_names(t, s, true, columns);
}

str selection_subquery_sql(translation *t, const selection *s, query_columns *columns) {
    return with_new_names(t, s, false, columns);
}

relation selection_as_relation(translation *t, const selection *s) {
    relation rows = {0};
    str sql = selection_subquery_sql(t, s, &rows.columns);
    rows.from = str_format(t->mem, "(%.*s)", STR_ARG(sql));
    return rows;
}

void selection_open(translation *t, selection *s) {
    if (!s->distinct) return;
    relation rows = selection_as_relation(t, s);
    *s = relation_select_all(t, &rows);
}

silt_status query_check_key(translation *t, str at, const char *clause, const data_type *type) {
    if (type_is_foreign(type))
        return query_fail(t, at, SILT_UNSUPPORTED, "Use the default dialect.",
                          "%s is not supported on text that has a collation", clause);
    if (type_can_be_ordered(type)) return SILT_OK;
    return query_fail(t, at, SILT_UNSUPPORTED, NULL, "%s is not supported on a %s", clause,
                      type_name(t->mem, type).ptr);
}

silt_status selection_check_names(translation *t, str at, const selection *s) {
    map seen = {.mem = t->mem};
    for (size_t i = 0; i < s->items.count; i++) {
        str name = s->items.items[i].value.name, key = str_lower(t->mem, name);
        if (map_get(&seen, key))
            return query_fail(t, at, SILT_INVALID, "Give one of them another name with AS.",
                              "there are two columns named `%.*s`", STR_ARG(name));
        map_put(&seen, key, t);
    }
    return SILT_OK;
}
