#include "command/insert/values.h"

#include "base/bounds.h"
#include "command/insert/new_rows.h"
#include "sql/lexer.h"
#include "sql/quote.h"

/* No more rows than DuckDB keeps partitions open for. */
enum { FEW_ROWS = 100, INTEGER_DIGITS = 9 };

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

static silt_status split_rows(values_list *list, str rows, silt_error *err) {
    for (str row; sql_next_item(&rows, &row); list->height++) {
        size_t before = list->cells.count;
        if (!sql_unwrap(row, &row))
            return error_set(err, SILT_INVALID, NULL, "row %zu of VALUES is not in brackets",
                             list->height + 1);
        for (str value; sql_next_item(&row, &value);) VEC_PUSH(list->mem, &list->cells, value);
        size_t width = list->cells.count - before;
        if (list->height == 0) list->width = width;
        if (width != list->width)
            return error_set(err, SILT_INVALID, NULL,
                             "row %zu of VALUES has %zu values, but the first has %zu",
                             list->height + 1, width, list->width);
    }
    if (list->width > 0) return SILT_OK;
    return error_set(err, SILT_INVALID, NULL, "VALUES needs at least one value");
}

static void find_fields(values_list *list, const table_schema *schema, const row_mapping *mapping) {
    list->columns = NEW_ARRAY(list->mem, values_column, list->width);
    str_list names = mapping->columns;
    if (names.count == 0) names = columns_by_position(list->mem, schema, list->width);
    for (size_t i = 0; i < list->width && i < names.count; i++)
        list->columns[i].field = fields_find(&schema->fields, names.items[i]);
}

/* Whether the values share a type. */

static str without_sign(str value) {
    return str_has_prefix(value, STR("-")) ? str_skip(value, 1) : value;
}

static bool is_number(str value) {
    value = without_sign(value);
    return sql_next_token(&value).kind == TOKEN_NUMBER && value.len == 0;
}

static bool is_short_integer(str value) {
    int64_t number = 0;
    return without_sign(value).len <= INTEGER_DIGITS && str_to_int64(value, &number);
}

static bool is_boolean(str value) {
    return is_word(value, "true") || is_word(value, "false");
}

/* Whether two expressions differ only in their constants. */
static bool same_type(str a, str b) {
    for (;;) {
        sql_token x = sql_next_token(&a), y = sql_next_token(&b);
        if (x.kind != y.kind) return false;
        if (x.kind == TOKEN_END) return true;
        bool same =
            x.kind == TOKEN_STRING ? x.text.ptr[0] == y.text.ptr[0] : str_eq(x.text, y.text);
        if (!same && !(is_short_integer(x.text) && is_short_integer(y.text)) &&
            !(is_boolean(x.text) && is_boolean(y.text)))
            return false;
    }
}

/* As text, a column's numbers have one type, and none is rounded to suit its neighbours. */
static bool goes_as_text(const values_list *list, const schema_field *field, str value) {
    return list->height > 1 && !list->keeps_types && field->type->kind >= TYPE_BYTE &&
           field->type->kind <= TYPE_DECIMAL && is_number(value);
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
            column->mixed = !same_type(column->first, *value);
    }
    for (size_t i = 0; i < list->width; i++)
        if (list->columns[i].mixed)
            bytes += list->height * field_cast_sql(list->mem, list->columns[i].field, STR("")).len;
    return check_size(bytes, err);
}

/* The query. */

/* A cast would drop a struct's field that the column lacks, so each value's type is checked first.
 */
static silt_status check_structs(command *c, const values_list *list, size_t index, str with,
                                 silt_error *err) {
    strbuf text = {.mem = c->mem};
    strbuf_format(&text, "%.*s SELECT ", STR_ARG(with));
    for (size_t at = index; at < list->cells.count; at += list->width)
        strbuf_format(&text, "(%.*s), ", STR_ARG(list->cells.items[at]));
    str query;
    row_source values;
    TRY(command_bind(c, strbuf_str(&text), &query, err));
    TRY(source_describe(c->engine, query, &values, err));
    for (size_t i = 0; i < values.columns.count; i++)
        TRY(source_check_fields(c->mem, &values.columns.items[i], list->columns[index].field, err));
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

/* A short whole number in a single row is an INTEGER; that spares most columns a checked cast. */
static source_column guess_column(const values_list *list, const values_column *column) {
    if (list->height > 1 || !is_short_integer(column->first)) return (source_column){0};
    return (source_column){.sql_type = STR("INTEGER"), .type = type_new(list->mem, TYPE_INTEGER)};
}

silt_status values_source(command *c, const sql_statement *statement, const table_schema *schema,
                          bool keeps_types, row_mapping *mapping, row_source *out,
                          silt_error *err) {
    values_list list = {.mem = c->mem, .keeps_types = keeps_types};
    TRY(split_rows(&list, statement->insert.rows, err));
    find_fields(&list, schema, mapping);
    TRY(survey_values(&list, mapping, err));
    bool describe = keeps_types;
    for (size_t i = 0; i < list.width; i++) {
        const values_column *column = &list.columns[i];
        if (!column->field || !type_contains(column->field->type, TYPE_STRUCT)) continue;
        if (column->mixed) TRY(check_structs(c, &list, i, statement->with, err));
        else describe = true;
    }

    str text = values_sql(&list, statement->with);
    if (describe) TRY(writing_source(c, text, out, err));
    else {
        *out = (row_source){.binds_once = true};
        TRY(command_bind(c, text, &out->query, err));
        for (size_t i = 0; i < list.width; i++)
            VEC_PUSH(c->mem, &out->columns, guess_column(&list, &list.columns[i]));
    }
    out->small = list.height <= FEW_ROWS;
    return SILT_OK;
}
