/* The leaves of an expression: literals and columns. */
#include "sql/spark/to_spark/expr.h"

#include <stdarg.h>
#include <stdio.h>

#define WRITTEN_BYTES ((size_t)64 << 20)

expr expr_make(translator *t, const data_type *type, binding_power power, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = arena_bytes(t->p.mem, length + 1);
    va_start(arguments, format);
    (void)vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    t->written += length;
    return (expr){.text = {text, length}, .power = power, .type = type};
}

silt_status expr_check_size(const translator *t) {
    if (t->written <= WRITTEN_BYTES) return SILT_OK;
    return error_set(t->p.err, SILT_LIMIT, NULL, "a stored expression is too complex to translate");
}

const char *expr_text(translator *t, expr e, binding_power power) {
    return e.power >= power ? e.text.ptr : expr_make(t, e.type, power, "(%s)", e.text.ptr).text.ptr;
}

const data_type *expr_type(translator *t, type_kind kind) {
    return type_new(t->p.mem, kind);
}

const char *expr_type_text(translator *t, const data_type *type) {

    if (type->kind == TYPE_STRING) return "STRING";
    strbuf out = {.mem = t->p.mem};
    sql_declare_type(&out, type, SQL_SPARK);
    return strbuf_str(&out).ptr;
}

static const char *spark_string(arena *mem, str value) {
    strbuf out = {.mem = mem};
    strbuf_char(&out, '\'');
    for (size_t i = 0; i < value.len; i++) {
        unsigned char c = (unsigned char)value.ptr[i];
        /* Spark puts its own variables in the place of ${name}, even within a string. */
        if (c < ' ' || (c == '{' && i > 0 && value.ptr[i - 1] == '$')) {
            strbuf_format(&out, "\\u%04X", c);
            continue;
        }
        if (c == '\'' || c == '\\') strbuf_char(&out, '\\');
        strbuf_char(&out, (char)c);
    }
    strbuf_char(&out, '\'');
    return strbuf_str(&out).ptr;
}

expr expr_string(translator *t, str value) {
    const char *text = spark_string(t->p.mem, value);
    expr e = expr_make(t, expr_type(t, TYPE_STRING), BINDS_ATOM, "%s", text);
    e.literal = value;
    return e;
}

/* The type that both dialects give a number with no suffix. */
static data_type *number_type(arena *mem, str digits) {
    int64_t whole = 0;
    if (str_to_int64(digits, &whole))
        return type_new(mem, whole <= INT32_MAX ? TYPE_INTEGER : TYPE_LONG);
    if (strpbrk(digits.ptr, "eE")) return type_new(mem, TYPE_DOUBLE);
    str before;
    str after = {0};
    if (!str_cut(digits, '.', &before, &after)) after.len = 0;
    while (str_has_prefix(before, STR("0"))) before = str_skip(before, 1);
    if (before.len + after.len > DECIMAL_MAX_PRECISION) return NULL;
    data_type *type = type_new(mem, TYPE_DECIMAL);
    type->scale = (int)after.len;
    type->precision = before.len + after.len > 0 ? (int)(before.len + after.len) : 1;
    return type;
}

silt_status expr_number(translator *t, str digits, str suffix, expr *out) {
    static const struct {
        const char *suffix;
        type_kind kind;
    } suffixes[] = {{"Y", TYPE_BYTE},  {"S", TYPE_SHORT},  {"L", TYPE_LONG},
                    {"F", TYPE_FLOAT}, {"D", TYPE_DOUBLE}, {"BD", TYPE_DECIMAL}};
    strbuf plain = {.mem = t->p.mem};
    for (size_t i = 0; i < digits.len; i++)
        if (digits.ptr[i] != '_') strbuf_char(&plain, digits.ptr[i]);
    digits = strbuf_str(&plain);
    data_type *type = number_type(t->p.mem, digits);
    if (!type) return expr_refuse(t, NULL, "the number %.40s has too many digits", digits.ptr);
    *out = expr_make(t, type, BINDS_ATOM, "%s", digits.ptr);
    if (type_is_integer(type)) out->literal = digits;
    if (!suffix.ptr) return SILT_OK;

    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (!str_is_nocase(suffix, suffixes[i].suffix)) continue;
        if (suffixes[i].kind == TYPE_DECIMAL && type->kind == TYPE_DOUBLE) break;
        if (suffixes[i].kind == TYPE_DECIMAL && type_is_integer(type))
            type->precision = (int)digits.len;
        type->kind = suffixes[i].kind;
        out->text = str_format(t->p.mem, "CAST('%s' AS %s)", digits.ptr, expr_type_text(t, type));
        return SILT_OK;
    }
    return parser_fail(&t->p, "a number");
}

silt_status expr_interval(translator *t, str amount, str unit, expr *out) {
    static const char *const units[] = {"YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND"};
    enum { FIRST_OF_TIME = 4 };
    int64_t count = 0;
    if (unit.len > 0 && (unit.ptr[unit.len - 1] | 0x20) == 's') unit.len--;
    for (size_t i = 0; i < COUNT_OF(units) && str_to_int64(amount, &count) && count >= -INT32_MAX &&
                       count <= INT32_MAX;
         i++) {
        if (!str_is_nocase(unit, units[i])) continue;
        *out = expr_make(t, expr_type(t, TYPE_VOID), BINDS_ATOM, "INTERVAL '%lld %s'",
                         (long long)count, units[i]);
        out->unit = units[i];
        out->count = count;
        out->interval = i < FIRST_OF_TIME ? INTERVAL_OF_DAYS : INTERVAL_OF_TIME;
        return SILT_OK;
    }
    return expr_refuse(t, "Give a whole number and one unit, as in INTERVAL 90 DAYS.",
                       "this INTERVAL cannot be stored" DIFFERS);
}

silt_status expr_column(translator *t, const str_list *path, expr *out) {
    arena *mem = t->p.mem;
    column_ref column;
    if (!t->schema || !schema_find_column(mem, t->schema, path->items, path->count, &column))
        return error_set(t->p.err, SILT_INVALID, "Text goes in 'single quotes'.",
                         t->schema ? "there is no column named %s"
                                   : "a default cannot read a column, such as %s",
                         str_join(mem, path->items, path->count, ".").ptr);
    *out = expr_make(t, column.type, BINDS_ATOM, "%s",
                     sql_spark_path(mem, column.names, column.depth).ptr);
    out->is_foreign = type_is_foreign(column.type) || type_has_interval(column.type);
    t->foreign_uses += out->is_foreign;
    if (out->is_foreign) t->last_foreign = column;
    return SILT_OK;
}
