/* The columns that *, t.* and s.* stand for, less those of EXCEPT. */
#include "sql/quote.h"
#include "sql/spark/query/state.h"

static bool is_in_table(const query_column *column, const str_list *table) {
    if (column->visibility == COLUMN_HIDDEN || table->count > column->qualifier.count) return false;
    str_list last = {column->qualifier.items + (column->qualifier.count - table->count),
                     table->count, table->count};
    return sql_path_starts_with(&last, table);
}

static silt_status add_fields(frame *f, str at, const spark_value *whole, query_columns *out) {
    if (whole->type->kind != TYPE_STRUCT)
        return spark_fail(&f->scope, at, SILT_INVALID, NULL,
                          "`%.*s` is neither a table nor a struct", STR_ARG(whole->name));
    for (size_t i = 0; i < whole->type->fields.count; i++) {
        query_column field = {.value = *whole};
        str name = whole->type->fields.items[i].name;
        TRY(spark_field(&f->scope, at, name, &field.value));
        field.value.name = name;
        VEC_PUSH(f->t->mem, out, field);
    }
    return SILT_OK;
}

static silt_status add_all(frame *f, const spark_node *star, query_columns *out) {
    /* Of a table's own columns, Spark gives those that USING merged first. */
    for (int merged = star->path.count > 0; merged >= 0; merged--) {
        for (size_t i = 0; f->input && i < f->input->count; i++) {
            query_column column = f->input->items[i];
            if (column.visibility != (merged ? COLUMN_MERGED : COLUMN_SHOWN) ||
                (star->path.count && !is_in_table(&column, &star->path)))
                continue;
            column.value = query_column_value(&column);
            column.visibility = COLUMN_SHOWN;
            VEC_PUSH(f->t->mem, out, column);
        }
    }
    if (out->count) return SILT_OK;
    if (!star->path.count)
        return spark_fail(&f->scope, star->span, SILT_INVALID, NULL, "* needs a FROM clause");
    spark_node name = {.kind = SPARK_COLUMN, .span = star->span, .path = star->path};
    frame rows = *f;
    rows.grouping = NULL;
    spark_value whole;
    TRY(spark_translate(&rows.scope, &name, &whole));
    f->level = rows.level;
    return add_fields(f, star->span, &whole, out);
}

/* Spark makes a new struct of the fields that are left, also for one that was NULL. */
static silt_status remove_path(frame *f, str at, const str_list *path, query_columns *columns) {
    arena *mem = f->t->mem;
    const query_column *found;
    size_t used = 0;
    TRY(columns_find(f->t, columns, at, path, &found, &used));
    if (!found || !columns->items)
        return spark_fail(&f->scope, at, SILT_NOT_FOUND, NULL,
                          "there is no column `%.*s` to leave out",
                          STR_ARG(str_join(mem, path->items, path->count, ".")));
    size_t index = (size_t)(found - columns->items);
    query_column *column = &columns->items[index];
    if (used == path->count) {
        memmove(column, column + 1, (--columns->count - index) * sizeof *column);
        if (columns->count) return SILT_OK;
        return spark_fail(&f->scope, at, SILT_UNSUPPORTED, NULL, "EXCEPT leaves no column");
    }
    query_columns fields = {0};
    TRY(add_fields(f, at, &column->value, &fields));
    TRY(remove_path(f, at, &(str_list){path->items + used, path->count - used, 0}, &fields));
    data_type *type = type_new(mem, TYPE_STRUCT);
    strbuf sql = {.mem = mem};
    for (size_t i = 0; i < fields.count; i++) {
        const spark_value *field = &fields.items[i].value;
        VEC_PUSH(mem, &type->fields,
                 (schema_field){
                     .name = field->name, .type = type_copy(mem, field->type), .nullable = true});
        strbuf_format(&sql, "%s%s := %.*s", i ? ", " : "struct_pack(", sql_name(mem, field->name),
                      STR_ARG(field->sql));
    }
    strbuf_char(&sql, ')');
    column->value.sql = strbuf_str(&sql);
    column->value.type = type;
    column->origin = NULL;
    return SILT_OK;
}

silt_status frame_expand_star(frame *f, const spark_node *star, query_columns *out) {
    query_columns columns = {0};
    TRY(add_all(f, star, &columns));
    for (size_t i = 0; i < star->except.count; i++)
        TRY(remove_path(f, star->span, &star->except.items[i], &columns));
    for (size_t i = 0; i < columns.count; i++) {
        query_column column = columns.items[i];
        if (f->grouping && !grouping_find_key(f->grouping, &column.value))
            return spark_fail(&f->scope, star->span, SILT_INVALID, "List the columns.",
                              "column `%.*s` is neither grouped by nor inside an aggregate",
                              STR_ARG(column.value.name));
        VEC_PUSH(f->t->mem, out, column);
    }
    return SILT_OK;
}
