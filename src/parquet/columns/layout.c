#include "parquet/columns/layout.h"

enum { UNSIGNED_LONG_DIGITS = 20 };

bool layout_is_bare_list(stored_value value) {
    return value.node->repetition == REPETITION_REPEATED && !value.is_element;
}

type_kind layout_nesting(stored_value value) {
    const parquet_node *node = value.node;
    if (layout_is_bare_list(value)) return TYPE_ARRAY;
    if (node->physical != PHYSICAL_GROUP) return TYPE_VOID;
    if (node->logical.kind == LOGICAL_LIST) return TYPE_ARRAY;
    if (node->logical.kind == LOGICAL_VARIANT) return TYPE_VARIANT;
    bool is_old_map = node->converted == CONVERTED_MAP_KEY_VALUE && layout_repeated(value);
    return node->logical.kind == LOGICAL_MAP || is_old_map ? TYPE_MAP : TYPE_STRUCT;
}

const parquet_node *layout_repeated(stored_value value) {
    const parquet_node *node = value.node;
    if (layout_is_bare_list(value)) return node;
    bool wraps_one = node->child_count == 1 && node->children->repetition == REPETITION_REPEATED;
    return wraps_one ? node->children : NULL;
}

static bool is_named_as_element(const parquet_node *repeated) {
    str name = repeated->name, list = repeated->parent->name;
    return str_is(name, "array") ||
           (str_has_prefix(name, list) && str_is(str_skip(name, list.len), "_tuple"));
}

stored_value layout_element(stored_value list) {
    const parquet_node *repeated = layout_repeated(list);
    bool is_element = repeated == list.node || repeated->child_count != 1 ||
                      repeated->children->repetition == REPETITION_REPEATED ||
                      is_named_as_element(repeated);
    return (stored_value){is_element ? repeated : repeated->children, is_element};
}

static bool integer_type(const parquet_node *node, data_type *out) {
    int bits = node->physical == PHYSICAL_INT64 ? 64 : 32;
    if (node->logical.kind == LOGICAL_INTEGER && bits == 32) bits = node->logical.bit_width;
    if (node->logical.is_unsigned && bits <= 64 && bits > 0) bits *= 2;
    switch (bits) {
    case 8: out->kind = TYPE_BYTE; return true;
    case 16: out->kind = TYPE_SHORT; return true;
    case 32: out->kind = TYPE_INTEGER; return true;
    case 64: out->kind = TYPE_LONG; return true;
    case 128: out->kind = TYPE_DECIMAL, out->precision = UNSIGNED_LONG_DIGITS; return true;
    default: return false;
    }
}

bool layout_primitive_type(const parquet_node *node, data_type *out) {
    static const type_kind plain[] = {
        [PHYSICAL_BOOLEAN] = TYPE_BOOLEAN,   [PHYSICAL_INT96] = TYPE_TIMESTAMP,
        [PHYSICAL_FLOAT] = TYPE_FLOAT,       [PHYSICAL_DOUBLE] = TYPE_DOUBLE,
        [PHYSICAL_BYTE_ARRAY] = TYPE_BINARY, [PHYSICAL_FIXED_BYTES] = TYPE_BINARY};
    const logical_type *logical = &node->logical;
    bool is_integer = node->physical == PHYSICAL_INT32 || node->physical == PHYSICAL_INT64;
    bool is_bytes = plain[node->physical] == TYPE_BINARY;
    *out = (data_type){.kind = plain[node->physical]};
    switch (logical->kind) {
    case LOGICAL_NONE: return !is_integer || integer_type(node, out);
    case LOGICAL_INTEGER: return is_integer && integer_type(node, out);
    case LOGICAL_ALWAYS_NULL: out->kind = TYPE_VOID; return true;
    case LOGICAL_STRING:
    case LOGICAL_ENUM:
    case LOGICAL_JSON: out->kind = TYPE_STRING; return is_bytes;
    case LOGICAL_BSON:
    case LOGICAL_OTHER: return is_bytes;
    case LOGICAL_DATE: out->kind = TYPE_DATE; return node->physical == PHYSICAL_INT32;
    case LOGICAL_TIMESTAMP:
        out->kind = logical->is_utc ? TYPE_TIMESTAMP : TYPE_TIMESTAMP_NTZ;
        return node->physical == PHYSICAL_INT64 && logical->unit != UNIT_NANOS;
    case LOGICAL_DECIMAL:
        *out = (data_type){TYPE_DECIMAL, .precision = logical->precision, .scale = logical->scale};
        return (is_integer || is_bytes) && out->precision > 0 &&
               out->precision <= DECIMAL_MAX_PRECISION && out->scale >= 0 &&
               out->scale <= out->precision;
    default: return false;
    }
}

str layout_describe(arena *mem, stored_value value) {
    const logical_type *logical = &value.node->logical;
    switch (layout_nesting(value)) {
    case TYPE_ARRAY: return STR("a list");
    case TYPE_MAP: return STR("a map");
    case TYPE_VARIANT: return STR("a variant");
    case TYPE_STRUCT: return STR("a struct");
    default: break;
    }
    data_type type;
    if (layout_primitive_type(value.node, &type)) return type_name(mem, &type);
    switch (logical->kind) {
    case LOGICAL_TIME: return STR("TIME");
    case LOGICAL_TIMESTAMP: return STR("a timestamp in nanoseconds");
    case LOGICAL_INTERVAL: return STR("INTERVAL");
    case LOGICAL_UUID: return STR("UUID");
    case LOGICAL_FLOAT16: return STR("FLOAT16");
    case LOGICAL_DECIMAL:
        return str_format(mem, "decimal(%d,%d)", logical->precision, logical->scale);
    default: return STR("an unknown type");
    }
}
