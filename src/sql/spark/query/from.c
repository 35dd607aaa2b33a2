/* The FROM clause: joins, VALUES and subqueries. */
#include "base/bounds.h"
#include "sql/quote.h"
#include "sql/spark/expression/coerce.h"
#include "sql/spark/query/state.h"

#include <inttypes.h>

/* --- VALUES --- */

silt_status values_unify(frame *f, str at, spark_value *cells, size_t width, size_t height) {
    for (size_t column = 0; column < width; column++) {
        const data_type *type = NULL;
        for (size_t i = column; i < width * height; i += width) {
            const data_type *next = cells[i].type;
            if (!next || (type && type_is_same(type, next))) continue;
            const data_type *wider = type ? spark_wider_type(f->t->mem, type, next) : next;
            /* Here Spark makes nothing else of a string. */
            if (!wider || (type && wider->kind != TYPE_STRING &&
                           (type->kind == TYPE_STRING || next->kind == TYPE_STRING)))
                return spark_fail(&f->scope, at, SILT_INVALID, "Cast them to one type.",
                                  "column %zu of VALUES has both %s and %s", column + 1,
                                  type_name(f->t->mem, type).ptr, type_name(f->t->mem, next).ptr);
            /* And it keeps a FLOAT beside an integer, as it does outside ANSI mode. */
            if (type && type->kind == TYPE_FLOAT && type_is_integer(next)) continue;
            type = type && type_is_integer(type) && next->kind == TYPE_FLOAT ? next : wider;
        }
        for (size_t i = column; i < width * height; i += width)
            if (cells[i].type && !type_is_same(cells[i].type, type))
                TRY(spark_cast(&f->scope, at, type, SPARK_CAST_EXPLICIT, &cells[i]));
    }
    return SILT_OK;
}

static silt_status translate_values(translation *t, const spark_source *source, frame *outer,
                                    relation *out) {
    size_t width = source->rows.items[0].count, height = source->rows.count;
    spark_values cells = {0};
    frame f;
    frame_start(&f, t, NULL, outer);
    for (size_t row = 0; row < height; row++) {
        const spark_nodes *nodes = &source->rows.items[row];
        if (nodes->count != width || !width)
            return query_fail(t, source->span, SILT_INVALID, NULL,
                              "row %zu of VALUES has %zu columns, and the first has %zu", row + 1,
                              nodes->count, width);
        for (size_t i = 0; i < width; i++) {
            spark_value cell;
            f.scope.written = 0;
            TRY(frame_value(&f, nodes->items[i], "VALUES", &cell));
            VEC_PUSH(t->mem, &cells, cell);
        }
    }
    TRY(values_unify(&f, source->span, cells.items, width, height));
    strbuf sql = {.mem = t->mem};
    strbuf_text(&sql, "(VALUES (");
    for (size_t i = 0; i < cells.count; i++) {
        if (i) strbuf_text(&sql, i % width ? ", " : "), (");
        strbuf_add(&sql, cells.items[i].sql);
    }
    strbuf_format(&sql, ")) AS %s(", query_new_name(t).ptr);
    for (size_t i = 0; i < width && i < cells.count; i++) {
        query_column column =
            query_new_column(t, str_format(t->mem, "col%zu", i + 1), cells.items[i].type);
        strbuf_format(&sql, "%s%s", column.value.sql.ptr, i + 1 < width ? ", " : ")");
        VEC_PUSH(t->mem, &out->columns, column);
    }
    out->from = strbuf_str(&sql);
    return SILT_OK;
}

/* --- Joins --- */

static silt_status find_key(frame *f, str at, query_columns *side, str name, query_column **out) {
    const query_column *column;
    size_t used;
    TRY(columns_find(f->t, side, at, &(str_list){&name, 1, 1}, &column, &used));
    if (!column)
        return spark_fail(&f->scope, at, SILT_NOT_FOUND, NULL,
                          "both sides of the join must have the column `%.*s`", STR_ARG(name));
    *out = &side->items[column - side->items];
    return SILT_OK;
}

static str_list common_names(arena *mem, const query_columns *left, const query_columns *right) {
    str_list names = {0};
    for (size_t i = 0; i < left->count; i++)
        for (size_t k = 0; left->items[i].visibility == COLUMN_SHOWN && k < right->count; k++)
            if (right->items[k].visibility == COLUMN_SHOWN &&
                str_eq(left->items[i].value.name, right->items[k].value.name))
                VEC_PUSH(mem, &names, left->items[i].value.name);
    return names;
}

/* USING and NATURAL. `merged` gets the columns that take the place of each pair. */
static silt_status join_by_names(frame *f, const spark_step *step, query_columns *left,
                                 query_columns *right, query_columns *merged, str *condition) {
    arena *mem = f->t->mem;
    str_list names = step->is_natural ? common_names(mem, left, right) : step->using_columns;
    strbuf sql = {.mem = mem};
    for (size_t i = 0; i < names.count; i++) {
        query_column *a, *b;
        TRY(find_key(f, step->span, left, names.items[i], &a));
        TRY(find_key(f, step->span, right, names.items[i], &b));
        spark_value pair[] = {query_column_value(a), query_column_value(b)}, equal;
        TRY(spark_apply(&f->scope, step->span, "=", pair, 2, &equal));
        strbuf_format(&sql, "%s%.*s", i ? " AND " : "", STR_ARG(equal.sql));
        query_column key = step->join == SPARK_JOIN_RIGHT ? *b : *a;
        a->visibility = b->visibility = COLUMN_MERGED;
        if (step->join == SPARK_JOIN_FULL) {
            key = (query_column){0};
            TRY(spark_apply(&f->scope, step->span, "coalesce", pair, 2, &key.value));
            key.value.name = a->value.name;
        } else {
            (step->join == SPARK_JOIN_RIGHT ? b : a)->visibility = COLUMN_HIDDEN;
        }
        VEC_PUSH(mem, merged, key);
    }
    if (sql.len) *condition = strbuf_str(&sql);
    return SILT_OK;
}

static void add_columns(arena *mem, query_columns *to, const query_columns *more) {
    for (size_t i = 0; i < more->count; i++) VEC_PUSH(mem, to, more->items[i]);
}

static silt_status join(frame *f, const spark_step *step, relation *rows) {
    static const char *const words[] = {
        [SPARK_JOIN_INNER] = "INNER", [SPARK_JOIN_LEFT] = "LEFT", [SPARK_JOIN_RIGHT] = "RIGHT",
        [SPARK_JOIN_FULL] = "FULL",   [SPARK_JOIN_SEMI] = "SEMI", [SPARK_JOIN_ANTI] = "ANTI"};
    translation *t = f->t;
    relation right;
    TRY(source_translate(t, step->right, step->right->is_lateral ? f : f->outer, &right));
    str condition = STR("true");
    query_columns all = {0};
    TRY(join_by_names(f, step, &rows->columns, &right.columns, &all, &condition));
    add_columns(t->mem, &all, &rows->columns);
    size_t left_count = all.count;
    add_columns(t->mem, &all, &right.columns);
    rows->columns = all;
    if (step->on) TRY(frame_condition(f, step->on, "ON", &condition));
    if (step->join >= SPARK_JOIN_SEMI) rows->columns.count = left_count;
    if (right.is_join) right.from = str_format(t->mem, "(%.*s)", STR_ARG(right.from));
    rows->from = str_format(t->mem, "%.*s %s JOIN %.*s ON %.*s", STR_ARG(rows->from),
                            words[step->join], STR_ARG(right.from), STR_ARG(condition));
    rows->is_join = true;
    return SILT_OK;
}

static silt_status lateral_view(frame *f, const spark_step *step, relation *rows) {
    generation g;
    TRY(generator_translate(f, step->generator, step->keeps_empty, &step->alias.columns, &g));
    relation made = {.columns = g.columns};
    TRY(relation_rename(f->t, step->span, &step->alias, &made));
    relation_generate(f->t, rows, &g);
    return SILT_OK;
}

static silt_status translate_steps(translation *t, const spark_source *source, frame *outer,
                                   relation *out) {
    if (source->steps.count > LIMIT_SPARK_QUERY_DEPTH)
        return query_fail(t, source->span, SILT_LIMIT, "Split it up with a WITH clause.",
                          "FROM has more joins and lateral views than the limit of %d",
                          LIMIT_SPARK_QUERY_DEPTH);
    TRY(source_translate(t, source->first, outer, out));
    for (size_t i = 0; i < source->steps.count; i++) {
        const spark_step *step = &source->steps.items[i];
        frame f;
        frame_start(&f, t, &out->columns, outer);
        switch (step->kind) {
        case SPARK_JOIN: TRY(join(&f, step, out)); break;
        case SPARK_LATERAL_VIEW: TRY(lateral_view(&f, step, out)); break;
        case SPARK_PIVOT: TRY(pivot_translate(&f, step, out)); break;
        case SPARK_UNPIVOT: TRY(unpivot_translate(&f, step, out)); break;
        }
        if (out->columns.count > LIMIT_COLUMNS)
            return query_fail(t, step->span, SILT_LIMIT, NULL,
                              "a query can have at most %d columns", LIMIT_COLUMNS);
    }
    return SILT_OK;
}

static silt_status take_sample(translation *t, const spark_source *source, relation *rows) {
    if (source->sample_rows) {
        int64_t count = 0;
        TRY(query_count(t, source->sample_rows, "TABLESAMPLE", &count));
        rows->from = str_format(t->mem, "(SELECT * FROM %.*s LIMIT %" PRId64 ")",
                                STR_ARG(rows->from), count);
        rows->is_join = false;
    } else if (source->sample_percent) {
        spark_value percent;
        TRY(query_constant(t, source->sample_percent, &percent));
        relation_filter(t, rows, str_format(t->mem, "random() * 100 < %.*s", STR_ARG(percent.sql)));
    }
    return SILT_OK;
}

silt_status source_translate(translation *t, const spark_source *source, frame *outer,
                             relation *out) {
    *out = (relation){.from = STR("(SELECT 1)")};
    if (!source) return SILT_OK;
    if (source->kind == SPARK_FROM_QUERY) {
        selection rows;
        TRY(query_translate(t, source->query, outer, &rows));
        *out = selection_as_relation(t, &rows);
        for (size_t i = 0; source->is_piped && i < rows.items.count; i++)
            out->columns.items[i].qualifier = rows.items.items[i].qualifier;
    } else if (source->kind == SPARK_FROM_VALUES) {
        TRY(translate_values(t, source, outer, out));
    } else {
        TRY((source->kind == SPARK_FROM_STEPS ? translate_steps : table_translate)(t, source, outer,
                                                                                   out));
    }
    TRY(take_sample(t, source, out));
    return relation_rename(t, source->span, &source->alias, out);
}
