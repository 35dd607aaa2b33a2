#include "command/values.h"

#include "command/writing.h"
#include "sql/lexer.h"
#include "sql/quote.h"

/* No more rows than DuckDB keeps partitions open for, and no number so long that it would change
 * beside another. */
enum { FEW_ROWS = 100, EXACT_DIGITS = 18, INTEGER_DIGITS = 9 };

typedef struct {
    const schema_field *field; /* NULL if there is none: writer_rows will say so */
    str first;                 /* the first value that is not NULL */
    bool mixed;                /* its values may be of several types */
} values_column;

typedef struct {
    arena *mem;
    str_list cells; /* spans, row by row */
    size_t width, height;
    values_column *columns;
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

static bool is_digits(str text, size_t most, bool with_point) {
    for (size_t i = 0; i < text.len; i++)
        if ((text.ptr[i] < '0' || text.ptr[i] > '9') && !(with_point && text.ptr[i] == '.'))
            return false;
    return text.len > 0 && text.len <= most;
}

static str without_sign(str value) {
    return str_has_prefix(value, STR("-")) ? str_skip(value, 1) : value;
}

static bool is_boolean(str value) {
    return is_word(value, "true") || is_word(value, "false");
}

static bool same_type(str a, str b, const data_type *target) {
    /* Beside 2.5, 1 becomes 1.0, which is another value only as text. */
    bool with_point = target->kind >= TYPE_FLOAT && target->kind <= TYPE_DECIMAL;
    if (is_digits(without_sign(a), EXACT_DIGITS, with_point))
        return is_digits(without_sign(b), EXACT_DIGITS, with_point);
    if (is_boolean(a)) return is_boolean(b);
    for (;;) {
        sql_token x = sql_next_token(&a), y = sql_next_token(&b);
        if (x.kind != y.kind) return false;
        if (x.kind == TOKEN_END) return true;
        bool same =
            x.kind == TOKEN_STRING ? x.text.ptr[0] == y.text.ptr[0] : str_eq(x.text, y.text);
        if (!same) return false;
    }
}

static silt_status replace_default(arena *mem, const schema_field *field, row_mapping *mapping,
                                   str *value, silt_error *err) {
    mapping->fill_nulls |= field_is_computed(field);
    return field_default_sql(mem, field, value, err);
}

static silt_status survey_values(values_list *list, row_mapping *mapping, silt_error *err) {
    for (size_t i = 0; i < list->cells.count; i++) {
        values_column *column = &list->columns[i % list->width];
        str *value = &list->cells.items[i];
        if (!column->field) continue;
        if (is_word(*value, "DEFAULT"))
            TRY(replace_default(list->mem, column->field, mapping, value, err));
        else TRY(field_check_settable(column->field, err));
        if (column->mixed || is_word(*value, "NULL")) continue;
        if (!column->first.ptr) column->first = *value;
        else column->mixed = !same_type(column->first, *value, column->field->type);
    }
    return SILT_OK;
}

/* The query. */

/* Structs are left as they are, so that a field which the column lacks is noticed. */
static bool casts_each(const values_column *column) {
    return column->mixed && !type_contains(column->field->type, TYPE_STRUCT);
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
        if (casts_each(column) && !is_word(value, "NULL"))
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
    if (list->height > 1 || !is_digits(without_sign(column->first), INTEGER_DIGITS, false))
        return (source_column){0};
    return (source_column){.sql_type = STR("INTEGER"), .type = type_new(list->mem, TYPE_INTEGER)};
}

silt_status values_source(command *c, const sql_statement *statement, const table_schema *schema,
                          bool describe, row_mapping *mapping, row_source *out, silt_error *err) {
    values_list list = {.mem = c->mem};
    TRY(split_rows(&list, statement->insert.rows, err));
    find_fields(&list, schema, mapping);
    TRY(survey_values(&list, mapping, err));
    for (size_t i = 0; i < list.width; i++) {
        values_column *column = &list.columns[i];
        /* To widen a column, the values must keep their own type. */
        if (describe && column->field && column->field->type->kind != TYPE_STRING)
            column->mixed = false;
    }
    for (size_t i = 0; i < list.width; i++)
        describe |=
            !list.columns[i].field || type_contains(list.columns[i].field->type, TYPE_STRUCT);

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
