#include "log/checkpoint/cell.h"

#include "base/clock.h"
#include "parquet/columns/convert.h"
#include "protocol/scalar.h"

#include <math.h>

static cells field_at(cells parent, size_t position) {
    const data_type *type = parent.type->fields.items[position].type;
    return type->kind == TYPE_VOID ? (cells){0} : (cells){type, &parent.vector->children[position]};
}

cells cells_field(cells parent, const char *name) {
    for (size_t i = 0; parent.type && i < parent.type->fields.count; i++)
        if (str_is(parent.type->fields.items[i].name, name)) return field_at(parent, i);
    return (cells){0};
}

/* Nearly all text here needs no escapes, and json_quote is slow for a million files. */
static void write_text(strbuf *out, str text) {
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] != '"' && text.ptr[i] != '\\' && (uint8_t)text.ptr[i] >= ' ') continue;
        json_quote(out, text);
        return;
    }
    strbuf_char(out, '"');
    strbuf_add(out, text);
    strbuf_char(out, '"');
}

/* As Spark writes one, to the millisecond, unless that would lose something. */
static void write_timestamp(strbuf *out, int64_t micros, bool is_instant) {
    strbuf_char(out, '"');
    strbuf_add(out, timestamp_format(out->mem, micros, 'T', micros % 1000 ? 6 : 3));
    strbuf_add(out, is_instant ? STR("Z\"") : STR("\""));
}

static int64_t integer_at(const void *values, size_t width, size_t row) {
    switch (width) {
    case sizeof(int8_t): return ((const int8_t *)values)[row];
    case sizeof(int16_t): return ((const int16_t *)values)[row];
    case sizeof(int32_t): return ((const int32_t *)values)[row];
    default: return ((const int64_t *)values)[row];
    }
}

static scalar scalar_at(cells column, size_t row) {
    const void *values = column.vector->values;
    scalar value = {.kind = column.type->kind, .scale = column.type->scale};
    size_t width = value_size(column.type);
    switch (value.kind) {
    case TYPE_BOOLEAN: value.boolean = integer_at(values, width, row); break;
    case TYPE_FLOAT: value.real = ((const float *)values)[row]; break;
    case TYPE_DOUBLE: value.real = ((const double *)values)[row]; break;
    case TYPE_STRING: value.bytes = vector_text_get((const vector_text *)values + row); break;
    case TYPE_DECIMAL:
        if (width == sizeof(int128))
            memcpy(&value.decimal, (const char *)values + row * width, width);
        else value.decimal = integer_at(values, width, row);
        break;
    default: value.integer = integer_at(values, width, row);
    }
    return value;
}

static bool write_primitive(cells column, size_t row, strbuf *out) {
    if (column.type->kind == TYPE_BINARY || column.type->kind == TYPE_VARIANT) return false;
    scalar value = scalar_at(column, row);
    switch (value.kind) {
    case TYPE_STRING: write_text(out, value.bytes); return true;
    case TYPE_DATE: write_text(out, date_format(out->mem, value.integer)); return true;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        if (value.integer == INT64_MAX || value.integer <= -INT64_MAX) return false;
        write_timestamp(out, value.integer, value.kind == TYPE_TIMESTAMP);
        return true;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        if (!isfinite(value.real)) return false;
        break;
    default: break;
    }
    strbuf_add(out, scalar_format(out->mem, &value));
    return true;
}

static void write_struct(cells column, size_t row, strbuf *out) {
    strbuf_char(out, '{');
    size_t empty = out->len;
    for (size_t i = 0; i < column.type->fields.count; i++) {
        cells field = field_at(column, i);
        if (!cell_is_set(field, row)) continue;
        size_t start = out->len;
        if (start > empty) strbuf_char(out, ',');
        write_text(out, column.type->fields.items[i].name);
        strbuf_char(out, ':');
        if (!cell_json(field, row, out)) out->len = start;
    }
    strbuf_char(out, '}');
}

static void write_entries(cells column, size_t row, strbuf *out) {
    bool is_map = column.type->kind == TYPE_MAP;
    cells keys = {column.type->key, column.vector->children};
    cells elements = {column.type->element, column.vector->children + is_map};
    vector_span span = ((const vector_span *)column.vector->values)[row];
    strbuf_char(out, is_map ? '{' : '[');
    for (size_t i = span.offset; i < span.offset + span.length; i++) {
        if (i > span.offset) strbuf_char(out, ',');
        if (is_map && !cell_json(keys, i, out)) strbuf_text(out, "null");
        if (is_map) strbuf_char(out, ':');
        if (!cell_json(elements, i, out)) strbuf_text(out, "null");
    }
    strbuf_char(out, is_map ? '}' : ']');
}

bool cell_json(cells column, size_t row, strbuf *out) {
    if (!cell_is_set(column, row) || column.type->kind == TYPE_VOID) return false;
    if (column.type->kind == TYPE_STRUCT) write_struct(column, row, out);
    else if (type_is_nested(column.type)) write_entries(column, row, out);
    else return write_primitive(column, row, out);
    return true;
}

silt_status cell_action(cells column, size_t row, action_kind kind, arena *mem, action *out,
                        silt_error *err) {
    strbuf text = {.mem = mem};
    *out = (action){.kind = ACTION_UNKNOWN};
    if (!cell_json(column, row, &text) || str_is(strbuf_str(&text), "{}")) return SILT_OK;
    yyjson_val *body;
    TRY(json_parse(mem, strbuf_str(&text), YYJSON_READ_BIGNUM_AS_RAW, &body, err));
    return action_parse_body(mem, kind, body, out, err);
}
