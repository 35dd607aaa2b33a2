/* Casts. Spark cuts a fraction where DuckDB rounds it, and reads and prints text its own way. */
#include "sql/spark/expression/cast.h"

#include "protocol/interval_type.h"
#include "sql/quote.h"

#include <inttypes.h>

/* A decimal of this many digits is a double, or a float, exactly before its point is placed. */
enum { DOUBLE_DIGITS = 15, FLOAT_DIGITS = 7 };

typedef struct {
    spark_scope *scope;
    str at;
    spark_cast_kind kind;
} cast;

static silt_status convert(const cast *c, const data_type *to, spark_value *value);

const char *spark_from_unscaled(arena *mem, const data_type *type, const char *unscaled) {
    if (type->scale == 0) return str_format(mem, "CAST(%s AS $T)", unscaled).ptr;
    return str_format(mem,
                      "CAST(CAST(%s AS DECIMAL(38,0)) * CAST('0.%0*d' AS DECIMAL(%d,%d)) AS $T)",
                      unscaled, type->scale, 1, type->scale, type->scale)
        .ptr;
}

const char *spark_interval_count(const data_type *type) {
    return type->kind == TYPE_INTEGER ? "@months($1)" : "epoch_us($1)";
}

const char *spark_interval_from(arena *mem, const data_type *type, const char *count) {
    return str_format(mem, "@%s(%s)", type->kind == TYPE_INTEGER ? "year_month" : "day_time", count)
        .ptr;
}

/* Each of these gives the template for one family of targets, or NULL if there is no such cast.
 * A "CAST(" at its very start becomes TRY_CAST where that is asked for. */

static const char *to_integer(arena *mem, const data_type *from) {
    if (from->kind == TYPE_STRING) return "CAST(@read_integer($1) AS $T)";
    if (from->kind == TYPE_TIMESTAMP) return "CAST(@floor_div(epoch_us($1), 1000000) AS $T)";
    if (type_is_interval(from))
        return str_format(mem, "CAST(%s // %" PRId64 " AS $T)", spark_interval_count(from),
                          interval_unit_size(from->interval.last))
            .ptr;
    if (type_is_real(from)) return "CAST(@whole_part($1) AS $T)";
    if (from->scale > 0) return "CAST(trunc($1) AS $T)";
    return type_is_number(from) || from->kind == TYPE_BOOLEAN ? "CAST($1 AS $T)" : NULL;
}

static const char *to_real(const data_type *from, const data_type *to) {
    bool is_float = to->kind == TYPE_FLOAT;
    if (from->kind == TYPE_STRING)
        return is_float ? "CAST(@read_float($1) AS $T)" : "@read_double($1)";
    if (from->kind == TYPE_TIMESTAMP) return "CAST(epoch_us($1) / 1e6 AS $T)";
    if (from->kind == TYPE_DOUBLE) return "CAST(@to_float($1) AS $T)";
    if (from->precision > (is_float ? FLOAT_DIGITS : DOUBLE_DIGITS))
        return "CAST(CAST($1 AS VARCHAR) AS $T)";
    return type_is_number(from) || from->kind == TYPE_BOOLEAN ? "CAST($1 AS $T)" : NULL;
}

static const char *to_decimal(arena *mem, const data_type *from, const data_type *to) {
    if (from->kind == TYPE_BOOLEAN) return "CAST(CAST($1 AS INTEGER) AS $T)";
    if (type_is_integer(from) || (from->kind == TYPE_DECIMAL && from->scale <= to->scale))
        return "CAST($1 AS $T)";
    const char *source = from->kind == TYPE_TIMESTAMP ? "epoch_us($1) / 1e6" : "$1";
    if (!type_is_number(from) && from->kind != TYPE_STRING && from->kind != TYPE_TIMESTAMP)
        return NULL;
    return spark_from_unscaled(
        mem, to, str_format(mem, "@to_decimal(%s, %d, %d)", source, to->precision, to->scale).ptr);
}

static const char *to_string(arena *mem, const data_type *from) {
    if (type_is_interval(from))
        return str_format(mem, "@show_interval(%s, %d, %d)", spark_interval_count(from),
                          from->interval.first, from->interval.last)
            .ptr;
    if (type_is_integer(from) || from->kind == TYPE_BOOLEAN) return "CAST($1 AS VARCHAR)";
    if (from->kind == TYPE_BINARY) return "decode($1)";
    return from->kind == TYPE_TIMESTAMP ? "@show(@local($1))" : "@show($1)";
}

static const char *to_time(const data_type *from, const data_type *to) {
    if (from->kind == TYPE_STRING && to->kind == TYPE_DATE) return "@date(@read_date($1))";
    if (from->kind == TYPE_STRING)
        return to->kind == TYPE_TIMESTAMP ? "@moment(@read_moment($1))"
                                          : "make_timestamp(@read_clock($1))";
    if (to->kind == TYPE_TIMESTAMP && type_is_time(from)) return "@instant(@local($1))";
    if (to->kind == TYPE_TIMESTAMP && type_is_number(from))
        return "make_timestamptz(@seconds_to_micros($1))";
    return type_is_time(from) ? "CAST($1 AS $T)" : NULL;
}

static const char *to_interval(arena *mem, const data_type *from, const data_type *to) {
    int64_t size = interval_unit_size(to->interval.last);
    if (type_is_integer(from))
        return spark_interval_from(mem, to,
                                   str_format(mem, "CAST($1 AS BIGINT) * %" PRId64, size).ptr);
    if (!type_is_interval(from) || from->kind != to->kind) return NULL;
    if (from->interval.last <= to->interval.last) return "$1";
    return spark_interval_from(
        mem, to,
        str_format(mem, "%s // %" PRId64 " * %" PRId64, spark_interval_count(from), size, size)
            .ptr);
}

static const char *atomic_template(arena *mem, const data_type *from, const data_type *to) {
    if (type_is_interval(to)) return to_interval(mem, from, to);
    if (type_is_integer(to)) return to_integer(mem, from);
    if (type_is_real(to)) return to_real(from, to);
    if (type_is_time(to)) return to_time(from, to);
    if (to->kind == TYPE_DECIMAL) return to_decimal(mem, from, to);
    if (to->kind == TYPE_STRING) return to_string(mem, from);
    if (to->kind == TYPE_BINARY) return from->kind == TYPE_STRING ? "encode($1)" : NULL;
    if (to->kind != TYPE_BOOLEAN) return NULL;
    if (from->kind == TYPE_STRING) return "CAST(@read_boolean($1) AS $T)";
    return type_is_number(from) ? "($1 <> 0)" : NULL;
}

static spark_value fill(const cast *c, const data_type *to, const char *sql, spark_value value) {
    bool is_lenient = c->kind == SPARK_CAST_TRY;
    if (is_lenient && str_has_prefix(str_from(sql), STR("CAST(")))
        sql = str_format(c->scope->mem, "TRY_%s", sql).ptr;
    return spark_fill(&(spark_template){.scope = c->scope,
                                        .sql = sql,
                                        .type = to,
                                        .args = &value,
                                        .count = 1,
                                        .is_lenient = is_lenient});
}

static silt_status refuse(const cast *c, const data_type *from, const data_type *to) {
    arena *mem = c->scope->mem;
    if (c->kind == SPARK_CAST_STORE)
        return spark_fail(c->scope, c->at, SILT_INVALID, "Use CAST to say what is meant.",
                          "a value of type %.150s cannot be stored as %.150s",
                          type_name(mem, from).ptr, type_name(mem, to).ptr);
    return spark_fail(c->scope, c->at, SILT_UNSUPPORTED, NULL,
                      "a CAST from %.150s to %.150s is not supported", type_name(mem, from).ptr,
                      type_name(mem, to).ptr);
}

/* Nested values. */

static silt_status convert_struct(const cast *c, const data_type *to, spark_value *value) {
    if (value->type->fields.count != to->fields.count) return refuse(c, value->type, to);
    spark_value held = spark_hold(*value);
    spark_value *fields = NEW_ARRAY(c->scope->mem, spark_value, to->fields.count);
    for (size_t i = 0; i < to->fields.count; i++) {
        fields[i] = spark_field_at(c->scope, held, i);
        TRY(convert(c, to->fields.items[i].type, &fields[i]));
    }
    *value = spark_release(c->scope, *value, spark_repack(c->scope, to, fields, held));
    return SILT_OK;
}

spark_value spark_entry_part(spark_scope *scope, const data_type *map, bool is_key) {
    return SPARK_FILL(scope, is_key ? map->key : map->element,
                      is_key ? "struct_extract($1, 'key')" : "struct_extract($1, 'value')",
                      spark_element(map));
}

static silt_status convert_nested(const cast *c, const data_type *to, spark_value *value) {
    const data_type *from = value->type;
    if (to->kind == TYPE_STRUCT) return convert_struct(c, to, value);
    if (to->kind == TYPE_ARRAY) {
        spark_value element = spark_element(from->element);
        TRY(convert(c, to->element, &element));
        element.has_column = false;
        *value = SPARK_FILL(c->scope, to, "list_transform($1, lambda #x: &2)", *value, element);
        return SILT_OK;
    }
    spark_value key = spark_entry_part(c->scope, from, true);
    spark_value element = spark_entry_part(c->scope, from, false);
    TRY(convert(c, to->key, &key));
    TRY(convert(c, to->element, &element));
    key.has_column = element.has_column = false;
    *value = SPARK_FILL(c->scope, to,
                        "map_from_entries(list_transform(map_entries($1), lambda #x: row(&2, &3)))",
                        *value, key, element);
    return SILT_OK;
}

static silt_status show_part(const cast *c, spark_value *part) {
    if (part->type->kind == TYPE_VARIANT)
        *part = fill(c, spark_type(TYPE_STRING), spark_variant_text(c->scope->mem, TYPE_VARIANT),
                     *part);
    TRY(convert(c, spark_type(TYPE_STRING), part));
    *part = SPARK_FILL(c->scope, part->type, "coalesce($1, 'null')", *part);
    return SILT_OK;
}

static silt_status show_struct(const cast *c, const data_type *to, spark_value *value) {
    spark_value held = spark_hold(*value);
    size_t count = value->type->fields.count;
    spark_value *fields = NEW_ARRAY(c->scope->mem, spark_value, count);
    for (size_t i = 0; i < count; i++) {
        fields[i] = spark_field_at(c->scope, held, i);
        TRY(show_part(c, &fields[i]));
    }
    spark_value inside = spark_fill(&(spark_template){.scope = c->scope,
                                                      .sql = "concat_ws(', ', $*)",
                                                      .type = to,
                                                      .args = fields,
                                                      .count = count});
    *value =
        spark_release(c->scope, *value,
                      SPARK_FILL(c->scope, to, "CASE WHEN $1 IS NOT NULL THEN '{' || $2 || '}' END",
                                 held, inside));
    return SILT_OK;
}

static silt_status show_nested(const cast *c, const data_type *to, spark_value *value) {
    const data_type *from = value->type;
    if (from->kind == TYPE_STRUCT) return show_struct(c, to, value);
    bool is_map = from->kind == TYPE_MAP;
    spark_value element =
        is_map ? spark_entry_part(c->scope, from, false) : spark_element(from->element);
    spark_value key = is_map ? spark_entry_part(c->scope, from, true) : element;
    TRY(show_part(c, &element));
    if (is_map) TRY(show_part(c, &key));
    *value = SPARK_FILL(c->scope, to,
                        is_map ? "('{' || @join(list_transform(map_entries($1), lambda #x: (&3 || "
                                 "' -> ' || &2)), ', ') || '}')"
                               : "('[' || @join(list_transform($1, lambda #x: &2), ', ') || ']')",
                        *value, element, key);
    return SILT_OK;
}

/* Variants, which are read through their JSON. */

const char *spark_variant_text(arena *mem, type_kind kind) {
    return str_format(mem,
                      "@variant_text(CAST(CAST($1 AS JSON) AS VARCHAR), variant_typeof($1), %d)",
                      kind)
        .ptr;
}

/* A template that gives `sql` for a variant of that kind. */
static const char *checked_variant(const cast *c, const char *kind, const char *sql) {
    return str_format(c->scope->mem,
                      "CASE WHEN starts_with(variant_typeof($1), '%s') THEN %s WHEN $1 IS NOT NULL "
                      "THEN ^{a variant cannot be cast to this type. Use try_cast to get NULL "
                      "instead.} END",
                      kind, sql)
        .ptr;
}

static silt_status unpack_variant(const cast *c, const data_type *to, spark_value *value) {
    arena *mem = c->scope->mem;
    const data_type *variant = value->type;
    if (to->kind == TYPE_ARRAY) {
        *value = fill(c, spark_array_of(mem, variant),
                      checked_variant(c, "ARRAY", "CAST($1 AS $T)"), *value);
        return convert(c, to, value);
    }
    spark_value held = spark_hold(*value), *fields = NEW_ARRAY(mem, spark_value, to->fields.count);
    for (size_t i = 0; i < to->fields.count; i++) {
        fields[i] = SPARK_FILL(c->scope, variant, "variant_extract($1, $2)", held,
                               spark_text(c->scope, to->fields.items[i].name));
        TRY(convert(c, to->fields.items[i].type, &fields[i]));
    }
    spark_value built = spark_fill(
        &(spark_template){.scope = c->scope,
                          .sql = checked_variant(c, "OBJECT", "$2"),
                          .type = to,
                          .args = (spark_value[]){held, spark_pack(c->scope, to, fields)},
                          .count = 2,
                          .is_lenient = c->kind == SPARK_CAST_TRY});
    *value = spark_release(c->scope, *value, built);
    return SILT_OK;
}

static silt_status convert_variant(const cast *c, const data_type *to, spark_value *value) {
    if (to->kind == TYPE_ARRAY || to->kind == TYPE_STRUCT) return unpack_variant(c, to, value);
    if (!type_is_atomic(to) || type_is_interval(to) || to->kind == TYPE_BINARY)
        return refuse(c, value->type, to);

    *value = fill(c, spark_type(TYPE_STRING), spark_variant_text(c->scope->mem, to->kind), *value);
    return convert(c, to, value);
}

/* A literal may name a place, as in '2024-03-01 10:00 Asia/Tokyo', which DuckDB has to look up. */
static bool convert_placed(const cast *c, const data_type *to, spark_value *value) {
    ptrdiff_t space = str_find_last(value->literal, ' ');
    str place = str_skip(value->literal, (size_t)(space + 1));
    if (to->kind != TYPE_TIMESTAMP || c->kind == SPARK_CAST_TRY || space < 0 ||
        str_find(place, STR("/")) < 0)
        return false;
    *value = SPARK_FILL(c->scope, to, "@from_place(make_timestamp(@read_clock($1)), $2)",
                        spark_text(c->scope, str_slice(value->literal, 0, (size_t)space)),
                        spark_text(c->scope, place));
    return true;
}

static bool can_be_stored(const data_type *from, const data_type *to) {
    return to->kind == TYPE_STRING || (type_is_number(from) && type_is_number(to)) ||
           (type_is_time(from) && type_is_time(to)) ||
           (type_is_interval(from) && type_is_interval(to));
}

static silt_status convert_atomic(const cast *c, const data_type *to, spark_value *value) {
    const data_type *from = value->type;
    if (c->kind == SPARK_CAST_STORE && !can_be_stored(from, to)) return refuse(c, from, to);
    if (from->kind == TYPE_STRING && type_is_time(to) && value->literal.ptr) {
        if (sql_word_in(str_trim(value->literal), "epoch now today tomorrow yesterday"))
            return spark_fail(c->scope, c->at, SILT_UNSUPPORTED, "Use current_date() or a date.",
                              "the special date '%.*s' is not supported",
                              STR_ARG(str_trim(value->literal)));
        if (convert_placed(c, to, value)) return SILT_OK;
    }
    const char *sql = atomic_template(c->scope->mem, from, to);
    /* Spark makes no variant of a struct or a map, and DuckDB's would lose an interval. */
    if (to->kind == TYPE_VARIANT && !type_is_interval(from)) sql = "CAST($1 AS $T)";
    if (!sql) return refuse(c, from, to);
    str literal = type_is_integer(from) && type_is_integer(to) && to->kind >= TYPE_INTEGER &&
                          c->kind != SPARK_CAST_TRY &&
                          (to->kind > from->kind || value->literal.len < 10)
                      ? value->literal
                      : STR_NULL;
    *value = fill(c, to, sql, *value);
    value->literal = literal;
    return SILT_OK;
}

static silt_status convert(const cast *c, const data_type *to, spark_value *value) {
    const data_type *from = value->type;
    TRY(spark_check_size(c->scope));
    if (type_is_same(from, to) || (from->kind == TYPE_STRING && to->kind == TYPE_STRING)) {
        value->type = to;
        return SILT_OK;
    }
    if (from->kind == TYPE_VOID ||
        (from->kind == TYPE_ARRAY && to->kind == TYPE_ARRAY && from->element->kind == TYPE_VOID)) {
        *value = SPARK_FILL(c->scope, to, "CAST($1 AS $T)", *value);
        return SILT_OK;
    }
    if (from->lacking.ptr) return refuse(c, from, to);
    if (type_is_atomic(from)) return convert_atomic(c, to, value);
    if (from->kind == to->kind) return convert_nested(c, to, value);
    if (c->kind == SPARK_CAST_STORE) return refuse(c, from, to);
    if (from->kind == TYPE_VARIANT) return convert_variant(c, to, value);
    return to->kind == TYPE_STRING ? show_nested(c, to, value) : refuse(c, from, to);
}

silt_status spark_cast(spark_scope *scope, str at, const data_type *to, spark_cast_kind kind,
                       spark_value *value) {
    spark_value before = *value;
    TRY(convert(&(cast){scope, at, kind}, to, value));
    value->name = before.name;
    value->has_column = before.has_column;
    value->never_null = before.never_null && kind != SPARK_CAST_TRY && type_is_number(to) &&
                        type_is_integer(before.type);
    if (type_is_same(before.type, to)) value->never_null = before.never_null;
    return SILT_OK;
}
