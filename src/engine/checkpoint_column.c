#include "engine/checkpoint_column.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/json.h"
#include "protocol/scalar.h"

#include <math.h>

/* A table's own nesting, below "add.stats_parsed.minValues". */
enum { MOST_DEPTH = LIMIT_TYPE_DEPTH + 3 };

static checkpoint_column describe(arena *mem, str name, duckdb_logical_type type, int depth) {
    checkpoint_column column = {.name = name, .type = duckdb_get_type_id(type)};
    if (depth > MOST_DEPTH) column.type = DUCKDB_TYPE_INVALID;
    column.storage = column.type;
    if (column.type == DUCKDB_TYPE_DECIMAL) {
        column.storage = duckdb_decimal_internal_type(type);
        column.scale = duckdb_decimal_scale(type);
    } else if (column.type == DUCKDB_TYPE_STRUCT) {
        column.child_count = duckdb_struct_type_child_count(type);
        column.children = NEW_ARRAY(mem, checkpoint_column, column.child_count);
        for (size_t i = 0; i < column.child_count; i++)
            column.children[i] =
                describe(mem, duck_take_text(mem, duckdb_struct_type_child_name(type, i)),
                         duck_own_type(mem, duckdb_struct_type_child_type(type, i)), depth + 1);
    } else if (column.type == DUCKDB_TYPE_LIST || column.type == DUCKDB_TYPE_MAP) {
        column.child_count = 1;
        column.children = NEW(mem, checkpoint_column);
        *column.children =
            describe(mem, name, duck_own_type(mem, duckdb_list_type_child_type(type)), depth + 1);
    }
    return column;
}

checkpoint_column checkpoint_column_new(arena *mem, str name, duckdb_logical_type type) {
    return describe(mem, name, type, 0);
}

void checkpoint_column_attach(checkpoint_column *column, duckdb_vector vector) {
    column->data = duckdb_vector_get_data(vector);
    column->validity = duckdb_vector_get_validity(vector);
    for (size_t i = 0; i < column->child_count; i++)
        checkpoint_column_attach(&column->children[i],
                                 column->type == DUCKDB_TYPE_STRUCT
                                     ? duckdb_struct_vector_get_child(vector, i)
                                     : duckdb_list_vector_get_child(vector));
}

checkpoint_column *checkpoint_column_field(const checkpoint_column *column, const char *name) {
    for (size_t i = 0; column && column->type == DUCKDB_TYPE_STRUCT && i < column->child_count; i++)
        if (str_is(column->children[i].name, name)) return &column->children[i];
    return NULL;
}

str checkpoint_text(const checkpoint_column *column, size_t row) {
    if (!checkpoint_has(column, row) || column->type != DUCKDB_TYPE_VARCHAR) return STR_NULL;
    const duckdb_string_t *text = (const duckdb_string_t *)column->data + row;
    size_t length = text->value.inlined.length;
    return (str){length <= sizeof text->value.inlined.inlined ? text->value.inlined.inlined
                                                              : text->value.pointer.ptr,
                 length};
}

static bool stored_int(const checkpoint_column *column, size_t row, int64_t *out) {
    switch (column->storage) {
    case DUCKDB_TYPE_TINYINT: *out = (int64_t)((const int8_t *)column->data)[row]; return true;
    case DUCKDB_TYPE_SMALLINT: *out = ((const int16_t *)column->data)[row]; return true;
    case DUCKDB_TYPE_INTEGER: *out = ((const int32_t *)column->data)[row]; return true;
    case DUCKDB_TYPE_BIGINT: *out = ((const int64_t *)column->data)[row]; return true;
    default: return false;
    }
}

bool checkpoint_int(const checkpoint_column *column, size_t row, int64_t *out) {
    return checkpoint_has(column, row) && column->type != DUCKDB_TYPE_DECIMAL &&
           stored_int(column, row, out);
}

static scalar decimal_at(const checkpoint_column *column, size_t row) {
    scalar value = {.kind = TYPE_DECIMAL, .scale = column->scale};
    int64_t small;
    if (stored_int(column, row, &small)) {
        value.decimal = small;
    } else {
        duckdb_hugeint wide = ((const duckdb_hugeint *)column->data)[row];
        value.decimal = (int128)wide.upper * ((int128)1 << 64) + wide.lower;
    }
    return value;
}

/* As Spark writes one, to the millisecond, unless that would lose something. */
static bool write_timestamp(const checkpoint_column *column, size_t row, strbuf *out) {
    int64_t micros = ((const int64_t *)column->data)[row];
    if (!duckdb_is_finite_timestamp((duckdb_timestamp){micros})) return false;
    str text = timestamp_format(out->mem, micros, 'T', micros % 1000 ? 6 : 3);
    strbuf_format(out, "\"%s%s\"", text.ptr, column->is_wall_clock ? "" : "Z");
    return true;
}

static bool write_primitive(const checkpoint_column *column, size_t row, strbuf *out) {
    scalar value = {.kind = TYPE_LONG};
    switch (column->type) {
    case DUCKDB_TYPE_VARCHAR: json_quote(out, checkpoint_text(column, row)); return true;
    case DUCKDB_TYPE_TIMESTAMP:
    case DUCKDB_TYPE_TIMESTAMP_TZ: return write_timestamp(column, row, out);
    case DUCKDB_TYPE_DATE:
        json_quote(out, date_format(out->mem, ((const int32_t *)column->data)[row]));
        return true;
    case DUCKDB_TYPE_BOOLEAN:
        value = (scalar){TYPE_BOOLEAN, .boolean = ((const bool *)column->data)[row]};
        break;
    case DUCKDB_TYPE_FLOAT:
        value = (scalar){TYPE_FLOAT, .real = ((const float *)column->data)[row]};
        break;
    case DUCKDB_TYPE_DOUBLE:
        value = (scalar){TYPE_DOUBLE, .real = ((const double *)column->data)[row]};
        break;
    case DUCKDB_TYPE_DECIMAL: value = decimal_at(column, row); break;
    default:
        if (!stored_int(column, row, &value.integer)) return false;
    }
    if ((value.kind == TYPE_FLOAT || value.kind == TYPE_DOUBLE) && !isfinite(value.real))
        return false;
    strbuf_add(out, scalar_format(out->mem, &value));
    return true;
}

static bool write_value(const checkpoint_column *column, size_t row, bool top, strbuf *out);

static void write_struct(const checkpoint_column *column, size_t row, bool top, strbuf *out) {
    strbuf_char(out, '{');
    size_t empty = out->len;
    for (const checkpoint_column *field = column->children;
         field < column->children + column->child_count; field++) {
        if (!checkpoint_has(field, row) || (top && str_has_suffix(field->name, STR("_parsed"))))
            continue;
        size_t start = out->len;
        if (start > empty) strbuf_char(out, ',');
        json_quote(out, field->name);
        strbuf_char(out, ':');
        if (!write_value(field, row, false, out)) out->len = start;
    }
    strbuf_char(out, '}');
}

static void write_entries(const checkpoint_column *column, size_t row, strbuf *out) {
    bool is_map = column->type == DUCKDB_TYPE_MAP && column->children->child_count == 2;
    duckdb_list_entry entries = ((const duckdb_list_entry *)column->data)[row];
    strbuf_char(out, is_map ? '{' : '[');
    for (size_t i = 0; i < entries.length; i++) {
        const checkpoint_column *element = column->children;
        if (i > 0) strbuf_char(out, ',');
        if (is_map) {
            json_quote(out, checkpoint_text(&element->children[0], entries.offset + i));
            strbuf_char(out, ':');
            element = &element->children[1];
        }
        if (!write_value(element, entries.offset + i, false, out)) strbuf_text(out, "null");
    }
    strbuf_char(out, is_map ? '}' : ']');
}

static bool write_value(const checkpoint_column *column, size_t row, bool top, strbuf *out) {
    if (!checkpoint_has(column, row)) return false;
    if (column->type == DUCKDB_TYPE_STRUCT) write_struct(column, row, top, out);
    else if (column->child_count > 0) write_entries(column, row, out);
    else return write_primitive(column, row, out);
    return true;
}

bool checkpoint_json(const checkpoint_column *column, size_t row, strbuf *out) {
    return write_value(column, row, true, out);
}
