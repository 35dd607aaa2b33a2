#include "command/insert/values.h"

#include "base/bounds.h"
#include "command/insert/new_rows.h"
#include "engine/expression.h"
#include "sql/literals.h"
#include "sql/marks.h"
#include "sql/quote.h"

/* No more rows than DuckDB keeps partitions open for. */
enum { FEW_ROWS = 100 };

typedef struct {
    const schema_field *field; /* NULL if there is none: writer_rows will say so */
    str first;                 /* the first value that is not NULL */
    str default_sql;           /* once a DEFAULT has asked for it */
    bool mixed;                /* its values may be of several types */
} values_column;

typedef struct {
    arena *mem;
    str_list cells; /* spans, row by row */
    size_t width, height;
    values_column *columns;
    bool keeps_types; /* the values' own types may widen the columns */
} values_list;

static bool is_word(str value, const char *word) {
    return str_is_nocase(value, word);
}

static void find_fields(values_list *list, const table_schema *schema, const row_mapping *mapping) {
    list->columns = NEW_ARRAY(list->mem, values_column, list->width);
    str_list names = mapping->columns;
    if (names.count == 0) names = columns_by_position(list->mem, schema, list->width);
    for (size_t i = 0; i < list->width && i < names.count; i++)
        list->columns[i].field = fields_find(&schema->fields, names.items[i]);
}

/* Whether the values share a type. */

/* As text, a column's numbers have one type, and none is rounded to suit its neighbours. */
static bool goes_as_text(const values_list *list, const schema_field *field, str value) {
    return list->height > 1 && !list->keeps_types && field->type->kind >= TYPE_BYTE &&
           field->type->kind <= TYPE_DECIMAL && sql_is_number(value);
}

static silt_status replace_default(arena *mem, values_column *column, row_mapping *mapping,
                                   str *value, silt_error *err) {
    mapping->fill_nulls |= field_is_computed(column->field);
    if (!column->default_sql.ptr)
        TRY(field_default_sql(mem, column->field, &column->default_sql, err));
    *value = column->default_sql;
    return SILT_OK;
}

/* Defaults and casts can make the list far longer than it was typed. */
static silt_status check_size(size_t bytes, silt_error *err) {
    if (bytes <= LIMIT_STATEMENT_BYTES) return SILT_OK;
    return error_set(err, SILT_LIMIT, "Insert fewer rows at a time.",
                     "with its defaults and casts, VALUES is longer than the limit of %zu MB",
                     LIMIT_STATEMENT_BYTES >> 20);
}

static silt_status survey_values(values_list *list, row_mapping *mapping, silt_error *err) {
    size_t bytes = 0;
    for (size_t i = 0; i < list->cells.count; i++) {
        values_column *column = &list->columns[i % list->width];
        str *value = &list->cells.items[i];
        if (!column->field) continue;
        if (is_word(*value, "DEFAULT"))
            TRY(replace_default(list->mem, column, mapping, value, err));
        else TRY(field_check_settable(column->field, err));
        bytes += value->len;
        TRY(check_size(bytes, err));
        if (goes_as_text(list, column->field, *value))
            *value = str_from(sql_text(list->mem, *value));
        if (column->mixed || is_word(*value, "NULL")) continue;
        if (!column->first.ptr) column->first = *value;
        else if (!list->keeps_types || column->field->type->kind == TYPE_STRING)
            column->mixed = !sql_same_type(column->first, *value);
    }
    for (size_t i = 0; i < list->width; i++)
        if (list->columns[i].mixed)
            bytes += list->height * field_cast_sql(list->mem, list->columns[i].field, STR("")).len;
    return check_size(bytes, err);
}

/* The query. */

/* Binds a value that has a subquery, and puts the bound one in its place. */
static silt_status bind_value(command *c, str with, str *value, source_column *out,
                              silt_error *err) {
    row_source bound;
    TRY(writing_source(c, str_format(c->mem, "%.*s SELECT (%.*s)", STR_ARG(with), STR_ARG(*value)),
                       &bound, err));
    *value = str_format(c->mem, "(%s)", sql_mark_own(c->mem, bound.query).ptr);
    *out = bound.columns.items[0];
    return SILT_OK;
}

/* A cast would drop a struct's field that the column lacks, so each value's type is checked first.
 */
static silt_status check_structs(command *c, values_list *list, size_t index, str with,
                                 silt_error *err) {
    str *cells = list->cells.items + index, *texts = NEW_ARRAY(c->mem, str, list->height);
    for (size_t row = 0; row < list->height; row++)
        texts[row] = sql_mark_users(c->mem, cells[row * list->width]);
    expression_facts *facts = NEW_ARRAY(c->mem, expression_facts, list->height);
    TRY(expression_survey(c->engine, STR("(SELECT 1)"), texts, list->height, c->mem, facts, err));
    for (size_t row = 0; row < list->height; row++) {
        source_column given;
        if (facts[row].is_plain) given = source_column_of(c->mem, facts[row].sql_type);
        else TRY(bind_value(c, with, &cells[row * list->width], &given, err));
        TRY(source_check_fields(c->mem, &given, list->columns[index].field, err));
    }
    return SILT_OK;
}

static str values_sql(const values_list *list, str with) {
    strbuf sql = {.mem = list->mem};
    strbuf_add(&sql, with);
    /* DuckDB plans one row faster as a SELECT. */
    bool one_row = list->height == 1;
    strbuf_text(&sql, one_row ? " SELECT " : " FROM (VALUES (");
    for (size_t i = 0; i < list->cells.count; i++) {
        const values_column *column = &list->columns[i % list->width];
        str value = list->cells.items[i];
        if (i > 0) strbuf_text(&sql, i % list->width ? ", " : "), (");
        if (column->mixed && !is_word(value, "NULL"))
            value = field_cast_sql(list->mem, column->field, value);
        if (one_row) strbuf_char(&sql, '(');
        strbuf_add(&sql, value);
        if (one_row) strbuf_char(&sql, ')');
    }
    if (!one_row) strbuf_text(&sql, "))");
    return strbuf_str(&sql);
}

silt_status values_source(command *c, const sql_statement *statement, const table_schema *schema,
                          bool keeps_types, row_mapping *mapping, row_source *out,
                          silt_error *err) {
    sql_values rows;
    TRY(sql_split_values(c->mem, statement->insert.rows, &rows, err));
    values_list list = {.mem = c->mem,
                        .cells = rows.cells,
                        .width = rows.width,
                        .height = rows.height,
                        .keeps_types = keeps_types};
    find_fields(&list, schema, mapping);
    TRY(survey_values(&list, mapping, err));
    for (size_t i = 0; i < list.width; i++)
        if (list.columns[i].mixed && type_contains(list.columns[i].field->type, TYPE_STRUCT))
            TRY(check_structs(c, &list, i, statement->with, err));
    TRY(writing_source(c, values_sql(&list, statement->with), out, err));
    out->small = list.height <= FEW_ROWS;
    return SILT_OK;
}
