/* type.c: making, comparing and naming types. */
#include "protocol/schema.h"

#include "protocol/interval_type.h"

#include <ctype.h>

static const struct {
    const char *log_name, *spark_name;
} primitive_names[] = {
    [TYPE_VOID] = {"void", "void"},
    [TYPE_BOOLEAN] = {"boolean", "boolean"},
    [TYPE_BYTE] = {"byte", "tinyint"},
    [TYPE_SHORT] = {"short", "smallint"},
    [TYPE_INTEGER] = {"integer", "int"},
    [TYPE_LONG] = {"long", "bigint"},
    [TYPE_FLOAT] = {"float", "float"},
    [TYPE_DOUBLE] = {"double", "double"},
    [TYPE_DECIMAL] = {"decimal", "decimal"},
    [TYPE_STRING] = {"string", "string"},
    [TYPE_BINARY] = {"binary", "binary"},
    [TYPE_DATE] = {"date", "date"},
    [TYPE_TIMESTAMP] = {"timestamp", "timestamp"},
    [TYPE_TIMESTAMP_NTZ] = {"timestamp_ntz", "timestamp_ntz"},
    [TYPE_VARIANT] = {"variant", "variant"},
};

/* The digits that a decimal needs before its point to take over from an integer type. */
enum { INTEGER_DIGITS = 10, LONG_DIGITS = 20 };

data_type *type_new(arena *mem, type_kind kind) {
    data_type *type = NEW(mem, data_type);
    type->kind = kind;
    type->contains_null = true;
    return type;
}

schema_field field_copy(arena *mem, const schema_field *field) {
    schema_field copy = *field;
    copy.name = str_copy(mem, field->name);
    copy.physical_name = str_copy(mem, field->physical_name);
    copy.metadata = str_pairs_copy(mem, &field->metadata);
    copy.type = type_copy(mem, field->type);
    return copy;
}

data_type *type_copy(arena *mem, const data_type *type) {
    data_type *copy = NEW(mem, data_type);
    *copy = *type;
    copy->collation = str_copy(mem, type->collation);
    copy->lacking = str_copy(mem, type->lacking);
    copy->fields = (field_list){0};
    for (size_t i = 0; i < type->fields.count; i++)
        VEC_PUSH(mem, &copy->fields, field_copy(mem, &type->fields.items[i]));
    if (type->key) copy->key = type_copy(mem, type->key);
    if (type->element) copy->element = type_copy(mem, type->element);
    return copy;
}

bool type_is_nested(const data_type *type) {
    return type->kind == TYPE_STRUCT || type->kind == TYPE_ARRAY || type->kind == TYPE_MAP;
}

bool type_contains(const data_type *type, type_kind kind) {
    if (type->kind == kind) return true;
    for (size_t i = 0; i < type->fields.count; i++)
        if (type_contains(type->fields.items[i].type, kind)) return true;
    return (type->key && type_contains(type->key, kind)) ||
           (type->element && type_contains(type->element, kind));
}

const data_type *type_find_lacking(const data_type *type) {
    if (!type || type->lacking.ptr) return type;
    const data_type *found = type_find_lacking(type->key);
    if (!found) found = type_find_lacking(type->element);
    for (size_t i = 0; !found && i < type->fields.count; i++)
        found = type_find_lacking(type->fields.items[i].type);
    return found;
}

bool type_misplaces_void(const data_type *type) {
    if (type->kind != TYPE_STRUCT) return type_is_nested(type) && type_contains(type, TYPE_VOID);
    size_t voids = 0;
    for (size_t i = 0; i < type->fields.count; i++) {
        if (type_misplaces_void(type->fields.items[i].type)) return true;
        voids += type->fields.items[i].type->kind == TYPE_VOID;
    }
    return voids > 0 && voids == type->fields.count;
}

bool type_can_be_rewritten(const data_type *type) {
    return !type_find_lacking(type) && !type_misplaces_void(type);
}

bool type_ignores_case(const data_type *type) {
    return str_is_nocase(type->collation, "spark.UTF8_LCASE");
}

static bool fields_equal(const field_list *a, const field_list *b) {
    if (a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++)
        if (!str_eq_nocase(a->items[i].name, b->items[i].name) ||
            !type_equal(a->items[i].type, b->items[i].type))
            return false;
    return true;
}

bool type_equal(const data_type *a, const data_type *b) {
    if (a == b) return true;
    if (a->kind != b->kind || !a->interval.first != !b->interval.first ||
        !str_eq(a->lacking, b->lacking))
        return false;
    switch (a->kind) {
    case TYPE_DECIMAL: return a->precision == b->precision && a->scale == b->scale;
    case TYPE_STRUCT: return fields_equal(&a->fields, &b->fields);
    case TYPE_ARRAY: return type_equal(a->element, b->element);
    case TYPE_MAP: return type_equal(a->key, b->key) && type_equal(a->element, b->element);
    default: return true;
    }
}

static bool decimal_holds(const data_type *type, int whole_digits, int scale) {
    return type->kind == TYPE_DECIMAL && type->scale >= scale &&
           type->precision - type->scale >= whole_digits;
}

bool type_can_widen(const data_type *from, const data_type *to) {
    if (from->interval.first || to->interval.first) return false;
    switch (from->kind) {
    case TYPE_BYTE:
    case TYPE_SHORT:
    case TYPE_INTEGER:
        return (to->kind > from->kind && to->kind <= TYPE_LONG) || to->kind == TYPE_DOUBLE ||
               decimal_holds(to, INTEGER_DIGITS, 0);
    case TYPE_LONG: return decimal_holds(to, LONG_DIGITS, 0);
    case TYPE_FLOAT: return to->kind == TYPE_DOUBLE;
    case TYPE_DATE: return to->kind == TYPE_TIMESTAMP_NTZ;
    case TYPE_DECIMAL:
        return !type_equal(from, to) &&
               decimal_holds(to, from->precision - from->scale, from->scale);
    default: return false;
    }
}

void name_quote_if_needed(strbuf *out, str name) {
    bool is_plain = name.len > 0 && !isdigit((unsigned char)name.ptr[0]);
    for (size_t i = 0; is_plain && i < name.len; i++) {
        unsigned char c = (unsigned char)name.ptr[i];
        is_plain = c == '_' || (c < 0x80 && isalnum(c));
    }
    if (!is_plain) strbuf_char(out, '`');
    for (size_t i = 0; i < name.len; i++) {
        if (name.ptr[i] == '`') strbuf_char(out, '`');
        strbuf_char(out, name.ptr[i]);
    }
    if (!is_plain) strbuf_char(out, '`');
}

static void write_name(strbuf *out, const data_type *type) {
    if (type->kind == TYPE_STRUCT) {
        strbuf_text(out, "struct<");
        for (size_t i = 0; i < type->fields.count; i++) {
            if (i) strbuf_char(out, ',');
            name_quote_if_needed(out, type->fields.items[i].name);
            strbuf_char(out, ':');
            write_name(out, type->fields.items[i].type);
        }
        strbuf_char(out, '>');
    } else if (type_is_nested(type)) {
        strbuf_text(out, type->kind == TYPE_MAP ? "map<" : "array<");
        if (type->kind == TYPE_MAP) {
            write_name(out, type->key);
            strbuf_char(out, ',');
        }
        write_name(out, type->element);
        strbuf_char(out, '>');
    } else if (type->kind == TYPE_DECIMAL || type->interval.first || type->lacking.ptr) {
        strbuf_add(out, type_log_name(out->mem, type));
    } else if (type->max_length > 0) {
        strbuf_format(out, "%s(%d)", type->is_char ? "char" : "varchar", type->max_length);
    } else {
        strbuf_text(out, primitive_names[type->kind].spark_name);
    }
}

str type_name(arena *mem, const data_type *type) {
    strbuf out = {.mem = mem};
    write_name(&out, type);
    return strbuf_str(&out);
}

str type_log_name(arena *mem, const data_type *type) {
    if (type_is_nested(type)) return type_name(mem, type);
    if (type->lacking.ptr) return str_copy(mem, type->lacking);
    if (type->interval.first) return interval_type_name(mem, type->interval);
    if (type->kind == TYPE_DECIMAL)
        return str_format(mem, "decimal(%d,%d)", type->precision, type->scale);
    return str_from(primitive_names[type->kind].log_name);
}

static bool parse_decimal_arguments(str text, data_type *out) {
    str first, second;
    int64_t precision, scale;
    if (!str_cut(text, ',', &first, &second) || !str_to_int64(str_trim(first), &precision) ||
        !str_to_int64(str_trim(second), &scale))
        return false;
    if (precision < 1 || precision > DECIMAL_MAX_PRECISION || scale < 0 || scale > precision)
        return false;
    *out = (data_type){.kind = TYPE_DECIMAL, .precision = (int)precision, .scale = (int)scale};
    return true;
}

bool type_from_log_name(str name, data_type *out) {
    if (interval_type_parse(name, out)) return true;
    str head, rest;
    if (str_cut(name, '(', &head, &rest)) {
        if (!str_has_suffix(rest, STR(")"))) return false;
        rest.len--;
        if (str_is(head, "decimal")) return parse_decimal_arguments(rest, out);
        int64_t length;
        if (!str_is(head, "char") && !str_is(head, "varchar")) return false;
        if (!str_to_int64(rest, &length) || length < 0 || length > INT32_MAX) return false;
        *out = (data_type){
            .kind = TYPE_STRING, .max_length = (int32_t)length, .is_char = str_is(head, "char")};
        return true;
    }
    if (str_is(name, "null")) name = STR("void"); /* its name before Spark 3.2 */
    for (size_t kind = 0; kind < COUNT_OF(primitive_names); kind++) {
        if (!str_is(name, primitive_names[kind].log_name)) continue;
        *out = (data_type){.kind = (type_kind)kind};
        if (kind == TYPE_DECIMAL) out->precision = INTEGER_DIGITS;
        return true;
    }
    return false;
}
