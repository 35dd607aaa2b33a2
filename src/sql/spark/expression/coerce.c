#include "sql/spark/expression/coerce.h"

bool type_is_interval(const data_type *type) {
    return type->interval.first != UNIT_OF_NOTHING;
}

bool type_has_interval(const data_type *type) {
    if (!type) return false;
    for (size_t i = 0; i < type->fields.count; i++)
        if (type_has_interval(type->fields.items[i].type)) return true;
    return type_is_interval(type) || type_has_interval(type->key) ||
           type_has_interval(type->element);
}

bool type_is_integer(const data_type *type) {
    return type->kind >= TYPE_BYTE && type->kind <= TYPE_LONG && !type_is_interval(type);
}

bool type_is_real(const data_type *type) {
    return type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
}

bool type_is_number(const data_type *type) {
    return type_is_integer(type) || type_is_real(type) || type->kind == TYPE_DECIMAL;
}

bool type_is_time(const data_type *type) {
    return type->kind >= TYPE_DATE && type->kind <= TYPE_TIMESTAMP_NTZ;
}

bool type_is_atomic(const data_type *type) {
    return type->kind < TYPE_VARIANT;
}

bool type_can_be_ordered(const data_type *type) {
    return !type_contains(type, TYPE_MAP) && !type_contains(type, TYPE_VARIANT);
}

bool type_is_foreign(const data_type *type) {
    if (!type) return false;
    for (size_t i = 0; i < type->fields.count; i++)
        if (type_is_foreign(type->fields.items[i].type)) return true;
    return type->collation.ptr || type->lacking.ptr || type_is_foreign(type->key) ||
           type_is_foreign(type->element);
}

const data_type *spark_type(type_kind kind) {
#define PLAIN(name) [name] = {.kind = (name) }
    static const data_type types[] = {
        PLAIN(TYPE_VOID),          PLAIN(TYPE_BOOLEAN), PLAIN(TYPE_BYTE),  PLAIN(TYPE_SHORT),
        PLAIN(TYPE_INTEGER),       PLAIN(TYPE_LONG),    PLAIN(TYPE_FLOAT), PLAIN(TYPE_DOUBLE),
        PLAIN(TYPE_STRING),        PLAIN(TYPE_BINARY),  PLAIN(TYPE_DATE),  PLAIN(TYPE_TIMESTAMP),
        PLAIN(TYPE_TIMESTAMP_NTZ), PLAIN(TYPE_VARIANT)};
#undef PLAIN
    return &types[kind];
}

const data_type *spark_decimal(arena *mem, int precision, int scale) {
    data_type *type = type_new(mem, TYPE_DECIMAL);
    type->precision = precision < DECIMAL_MAX_PRECISION ? precision : DECIMAL_MAX_PRECISION;
    type->scale = scale < DECIMAL_MAX_PRECISION ? scale : DECIMAL_MAX_PRECISION;
    return type;
}

const data_type *spark_interval(arena *mem, interval_unit first, interval_unit last) {
    data_type *type = type_new(mem, first <= UNIT_OF_MONTHS ? TYPE_INTEGER : TYPE_LONG);
    type->interval = (interval_fields){(uint8_t)first, (uint8_t)last};
    return type;
}

/* Parts are shared between types, none of which is changed once it is made. */

const data_type *spark_array_of(arena *mem, const data_type *element) {
    data_type *type = type_new(mem, TYPE_ARRAY);
    type->element = (data_type *)element;
    return type;
}

const data_type *spark_map_of(arena *mem, const data_type *key, const data_type *value) {
    data_type *type = type_new(mem, TYPE_MAP);
    type->key = (data_type *)key;
    type->element = (data_type *)value;
    return type;
}

void spark_add_field(arena *mem, data_type *structure, str name, const data_type *type) {
    VEC_PUSH(mem, &structure->fields,
             (schema_field){.name = name, .type = (data_type *)type, .nullable = true});
}

int spark_whole_digits(const data_type *type) {
    static const int digits[] = {
        [TYPE_BYTE] = 3, [TYPE_SHORT] = 5, [TYPE_INTEGER] = 10, [TYPE_LONG] = 20};
    return type_is_integer(type) ? digits[type->kind] : type->precision - type->scale;
}

const data_type *spark_as_decimal(arena *mem, const spark_value *value) {
    str digits = value->literal;
    if (value->type->kind == TYPE_DECIMAL) return value->type;
    if (!digits.ptr || value->type->kind == TYPE_BYTE)
        return spark_decimal(mem, spark_whole_digits(value->type), 0);
    return spark_decimal(mem, (int)digits.len - (digits.ptr[0] == '-'), 0);
}

static int larger(int a, int b) {
    return a > b ? a : b;
}

static const data_type *wider_number(arena *mem, const data_type *a, const data_type *b) {
    if (type_is_real(a) || type_is_real(b)) return a->kind == b->kind ? a : spark_type(TYPE_DOUBLE);
    if (type_is_integer(a) && type_is_integer(b)) return a->kind > b->kind ? a : b;
    int whole = larger(spark_whole_digits(a), spark_whole_digits(b));
    int scale = larger(a->scale, b->scale);
    if (whole + scale > DECIMAL_MAX_PRECISION) scale = DECIMAL_MAX_PRECISION - whole;
    return spark_decimal(mem, whole + scale, scale);
}

static const data_type *wider_than_string(const data_type *other) {
    if (other->kind == TYPE_STRING) return spark_type(TYPE_STRING);
    if (type_is_number(other)) return spark_type(type_is_integer(other) ? TYPE_LONG : TYPE_DOUBLE);
    return type_is_atomic(other) && !type_is_interval(other) ? other : NULL;
}

static const data_type *wider_nested(arena *mem, const data_type *a, const data_type *b) {
    if (a->kind == TYPE_STRUCT) {
        if (a->fields.count != b->fields.count) return NULL;
        data_type *type = type_new(mem, TYPE_STRUCT);
        for (size_t i = 0; i < a->fields.count; i++) {
            const schema_field *field = &a->fields.items[i];
            const data_type *wider = spark_wider_type(mem, field->type, b->fields.items[i].type);
            if (!wider) return NULL;
            spark_add_field(mem, type, field->name, wider);
        }
        return type;
    }
    const data_type *element = spark_wider_type(mem, a->element, b->element);
    if (!element) return NULL;
    if (a->kind == TYPE_ARRAY) return spark_array_of(mem, element);
    const data_type *key = spark_wider_type(mem, a->key, b->key);
    return key ? spark_map_of(mem, key, element) : NULL;
}

/* Then no copy is needed of what may be a large type. */
static bool is_shared(const data_type *a, const data_type *b) {
    return a == b ||
           (a->kind == TYPE_ARRAY && b->kind == TYPE_ARRAY && is_shared(a->element, b->element));
}

const data_type *spark_wider_type(arena *mem, const data_type *a, const data_type *b) {
    if (a->kind == TYPE_VOID) a = b;
    if (b->kind == TYPE_VOID) b = a;
    if (a->collation.ptr || b->collation.ptr)
        return a->collation.ptr && b->collation.ptr && str_eq(a->collation, b->collation) ? a
                                                                                          : NULL;
    if (a->kind == TYPE_STRING) return wider_than_string(b);
    if (b->kind == TYPE_STRING) return wider_than_string(a);
    if (type_is_number(a) && type_is_number(b)) return wider_number(mem, a, b);
    if (type_is_time(a) && type_is_time(b))
        return a->kind == TYPE_TIMESTAMP || b->kind == TYPE_DATE ? a : b;
    if (a->kind != b->kind || type_is_interval(a) != type_is_interval(b)) return NULL;
    if (type_is_interval(a))
        return spark_interval(
            mem, a->interval.first < b->interval.first ? a->interval.first : b->interval.first,
            (interval_unit)larger(a->interval.last, b->interval.last));
    return type_is_nested(a) && !is_shared(a, b) ? wider_nested(mem, a, b) : a;
}

silt_status spark_unify(spark_scope *scope, str at, const char *what, spark_value *values,
                        size_t count) {
    const data_type *common = spark_type(TYPE_VOID);
    for (size_t i = 0; i < count; i++) {
        const data_type *wider = spark_wider_type(scope->mem, common, values[i].type);
        if (!wider)
            return spark_fail(scope, at, SILT_INVALID, "Use CAST to say what is meant.",
                              "%s cannot bring %.150s and %.150s to one type", what,
                              type_name(scope->mem, common).ptr,
                              type_name(scope->mem, values[i].type).ptr);
        common = wider;
    }
    for (size_t i = 0; i < count; i++)
        TRY(spark_cast(scope, at, common, SPARK_CAST_EXPLICIT, &values[i]));
    return SILT_OK;
}

/* Of types that are equal. */
static bool is_spelled_alike(const data_type *a, const data_type *b) {
    for (size_t i = 0; i < a->fields.count; i++) {
        const schema_field *x = &a->fields.items[i], *y = &b->fields.items[i];
        if (!str_eq(x->name, y->name) || !is_spelled_alike(x->type, y->type)) return false;
    }
    return a->interval.first == b->interval.first && a->interval.last == b->interval.last &&
           (!a->key || is_spelled_alike(a->key, b->key)) &&
           (!a->element || is_spelled_alike(a->element, b->element));
}

bool type_is_same(const data_type *a, const data_type *b) {
    return a == b || (type_equal(a, b) && is_spelled_alike(a, b));
}

static bool has_lengths(const data_type *type) {
    if (!type) return false;
    for (size_t i = 0; i < type->fields.count; i++)
        if (has_lengths(type->fields.items[i].type)) return true;
    return type->max_length > 0 || has_lengths(type->key) || has_lengths(type->element);
}

static void drop_lengths(data_type *type) {
    if (!type) return;
    type->max_length = 0;
    type->is_char = false;
    for (size_t i = 0; i < type->fields.count; i++) drop_lengths(type->fields.items[i].type);
    drop_lengths(type->key);
    drop_lengths(type->element);
}

const data_type *spark_without_lengths(arena *mem, const data_type *type) {
    if (!has_lengths(type)) return type;
    data_type *copy = type_copy(mem, type);
    drop_lengths(copy);
    return copy;
}
