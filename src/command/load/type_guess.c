#include "command/load/type_guess.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/tidy.h"
#include "command/load/json_records.h"
#include "protocol/scalar.h"

#include <ctype.h>
#include <float.h>
#include <stdio.h>

/* Numbers. */

enum { MOST_DIGITS = 64, MOST_EXPONENT = 9999 };

typedef struct {
    char digits[MOST_DIGITS]; /* from the first to the last that is not zero, if they fit */
    int64_t count, whole;
    int64_t scale; /* places after the point, as written */
    bool is_integer, has_leading_zero;
} numeral;

static bool read_numeral(str text, numeral *n) {
    *n = (numeral){.is_integer = true};
    if (text.len > 0 && text.ptr[0] == '-') text = (str){text.ptr + 1, text.len - 1};
    n->has_leading_zero = text.len > 1 && text.ptr[0] == '0' && isdigit((unsigned char)text.ptr[1]);
    int64_t taken = 0, exponent = 0;
    size_t at = 0;
    for (; at < text.len && text.ptr[at] != 'e' && text.ptr[at] != 'E'; at++) {
        char c = text.ptr[at];
        if (c == '.' && n->is_integer) {
            n->is_integer = false;
            continue;
        }
        if (!isdigit((unsigned char)c)) return false;
        n->scale += !n->is_integer;
        if (taken == 0 && c == '0') continue;
        if (taken < MOST_DIGITS) n->digits[taken] = c;
        taken++;
        if (c != '0') n->count = taken;
    }
    if (at == 0 || text.ptr[at - 1] == '.') return false;
    if (at < text.len) {
        str power = str_skip(text, at + 1);
        if (str_has_prefix(power, STR("+"))) power = str_skip(power, 1);
        if (!str_to_int64(power, &exponent) || exponent > MOST_EXPONENT ||
            exponent < -MOST_EXPONENT)
            return false;
        n->is_integer = false;
    }
    n->scale -= exponent;
    n->whole = taken - n->scale;
    return true;
}

int64_t number_whole_digits(str number) {
    numeral n;
    return read_numeral(number, &n) && n.count > 0 ? n.whole : 0;
}

bool real_keeps(type_kind kind, str number) {
    numeral n;
    int sure_digits = kind == TYPE_FLOAT ? FLT_DIG : DBL_DIG;
    if (!read_numeral(number, &n) || n.count == 0) return true;
    if (n.count <= sure_digits && n.whole < FLT_MAX_10_EXP && n.whole > FLT_MIN_10_EXP) return true;
    scalar value;
    if (n.count > MOST_DIGITS || !scalar_parse(&(data_type){.kind = kind}, number, &value))
        return false;
    char printed[2 * MOST_DIGITS];
    (void)snprintf(printed, sizeof printed, "%.*e", (int)n.count - 1, value.real);
    int64_t same = 0;
    for (const char *c = printed; *c && *c != 'e'; c++) /* the point is the host's locale's */
        if (isdigit((unsigned char)*c) && *c != n.digits[same++]) return false;
    return same == n.count;
}

/* Guesses. */

enum {
    SEEN_BOOLEAN = 1,
    SEEN_INTEGER = 2,
    SEEN_LONG_INTEGER = 4,
    SEEN_FRACTION = 8,
    SEEN_DATE = 16,
    SEEN_WALL_CLOCK = 32,
    SEEN_INSTANT = 64,
    SEEN_TEXT = 128,
    SEEN_OBJECT = 256,
    SEEN_ARRAY = 512
};

struct type_guess {
    arena *mem;
    const data_type *known;
    str name; /* of a field */
    int depth;
    size_t *field_count; /* of the whole column */
    unsigned seen, habits;
    bool needs_order, overflows_double, overflows_decimal;
    int64_t whole, scale;
    type_guess *element;
    VEC(type_guess *) fields;
    map by_name; /* by each spelling, and in lower case */
};

type_guess *guess_new(arena *mem, const data_type *known) {
    type_guess *g = NEW(mem, type_guess);
    *g = (type_guess){.mem = mem,
                      .known = known && known->kind != TYPE_VOID ? known : NULL,
                      .field_count = NEW(mem, size_t),
                      .by_name.mem = mem};
    return g;
}

static type_guess *new_part(const type_guess *whole, const data_type *known) {
    type_guess *g = guess_new(whole->mem, known);
    g->depth = whole->depth + 1;
    g->field_count = whole->field_count;
    return g;
}

static bool add_number(type_guess *g, str text) {
    numeral n;
    int64_t unused = 0;
    if (!read_numeral(text, &n) || n.has_leading_zero) return false;
    if (!n.is_integer) g->seen |= SEEN_FRACTION;
    else g->seen |= str_to_int64(text, &unused) ? SEEN_INTEGER : SEEN_LONG_INTEGER;
    if (n.whole > g->whole) g->whole = n.whole;
    if (n.scale > g->scale) g->scale = n.scale;
    g->overflows_double = g->overflows_double || !real_keeps(TYPE_DOUBLE, text);
    return true;
}

static bool add_special_number(type_guess *g, str text) {
    if (str_has_prefix(text, STR("-"))) text = str_skip(text, 1);
    if (!str_is_nocase(text, "NaN") && !str_is_nocase(text, "inf") &&
        !str_is_nocase(text, "Infinity"))
        return false;
    g->seen |= SEEN_FRACTION;
    g->overflows_decimal = true;
    return true;
}

static bool reads_as(arena *scratch, tidy_kind kind, unsigned habits, str text) {
    silt_error unused;
    int64_t micros = 0;
    return tidy_value(scratch, kind, habits, text, &text, &unused) == SILT_OK && text.ptr &&
           timestamp_parse(text, &micros);
}

static unsigned time_seen(type_guess *g, arena *scratch, str text) {
    if (g->seen & SEEN_TEXT || text.len < strlen("1/1/2031") ||
        !isdigit((unsigned char)text.ptr[0]) ||
        (!memchr(text.ptr, '-', text.len) && !memchr(text.ptr, '/', text.len)))
        return SEEN_TEXT;
    unsigned order = tidy_habit(TIDY_DATE, text);
    g->habits |= order;
    if (!reads_as(scratch, TIDY_TIMESTAMP, order, text)) {
        order = HABIT_DAY_FIRST;
        g->needs_order = true;
        if (!reads_as(scratch, TIDY_TIMESTAMP, order, text)) return SEEN_TEXT;
    }
    if (!memchr(text.ptr, ':', text.len)) return SEEN_DATE;
    str clock = str_skip(text, (size_t)str_find(text, STR(":")));
    for (size_t i = 0; i < clock.len; i++)
        if (clock.ptr[i] == 'Z' || clock.ptr[i] == '+' || clock.ptr[i] == '-') return SEEN_INSTANT;
    return SEEN_WALL_CLOCK;
}

void guess_add_text(type_guess *g, arena *scratch, str text) {
    bool unused = false;
    text = str_trim(text);
    if (text.len == 0 || add_number(g, text) || add_special_number(g, text)) return;
    g->seen |= str_to_bool(text, &unused) ? SEEN_BOOLEAN : time_seen(g, scratch, text);
}

static type_guess *field_guess(type_guess *g, str name) {
    type_guess *field = map_get(&g->by_name, name);
    if (field) return field;
    name = str_copy(g->mem, name);
    str lower = str_lower(g->mem, name);
    field = map_get(&g->by_name, lower);
    if (!field) {
        const schema_field *known = g->known ? fields_find(&g->known->fields, name) : NULL;
        field = new_part(g, known ? known->type : NULL);
        field->name = name;
        VEC_PUSH(g->mem, &g->fields, field);
        map_put(&g->by_name, lower, field);
        ++*g->field_count;
    }
    map_put(&g->by_name, name, field);
    return field;
}

static silt_status add_parts(type_guess *g, arena *scratch, yyjson_val *value, bool with_times,
                             silt_error *err) {
    bool is_array = yyjson_is_arr(value);
    if (g->known && g->known->kind != (is_array ? TYPE_ARRAY : TYPE_STRUCT)) return SILT_OK;
    if (g->depth >= LIMIT_TYPE_DEPTH)
        return error_set(err, SILT_LIMIT, NULL, "a column nests more than %d deep",
                         LIMIT_TYPE_DEPTH);
    g->seen |= is_array ? SEEN_ARRAY : SEEN_OBJECT;
    if (is_array && !g->element) g->element = new_part(g, g->known ? g->known->element : NULL);
    size_t i, count;
    yyjson_val *key, *part;
    yyjson_arr_foreach(value, i, count, part)
        TRY(guess_add_json(g->element, scratch, part, with_times, err));
    yyjson_obj_foreach(value, i, count, key, part) {
        TRY(guess_add_json(field_guess(g, json_str(key)), scratch, part, with_times, err));
        if (*g->field_count > LIMIT_COLUMNS)
            return error_set(err, SILT_LIMIT, "Make the column a MAP or a VARIANT.",
                             "a table can have at most %d columns", LIMIT_COLUMNS);
    }
    return SILT_OK;
}

silt_status guess_add_json(type_guess *g, arena *scratch, yyjson_val *value, bool with_times,
                           silt_error *err) {
    if (yyjson_is_ctn(value)) return add_parts(g, scratch, value, with_times, err);
    if (g->known || yyjson_is_null(value)) return SILT_OK;
    str text = json_plain_text(scratch, value);
    if (yyjson_is_bool(value)) g->seen |= SEEN_BOOLEAN;
    else if (yyjson_is_str(value)) g->seen |= with_times ? time_seen(g, scratch, text) : SEEN_TEXT;
    else if (!add_number(g, text) && !add_special_number(g, text)) g->seen |= SEEN_TEXT;
    return SILT_OK;
}

static bool saw_only(const type_guess *g, unsigned kinds) {
    return g->seen && !(g->seen & ~kinds);
}

static type_kind guess_kind(const type_guess *g, bool with_times) {
    if (g->seen == SEEN_ARRAY) return TYPE_ARRAY;
    if (g->seen == SEEN_OBJECT && g->fields.count > 0) return TYPE_STRUCT;
    if (g->seen == SEEN_BOOLEAN) return TYPE_BOOLEAN;
    if (g->seen == SEEN_INTEGER) return TYPE_LONG;
    if (saw_only(g, SEEN_INTEGER | SEEN_LONG_INTEGER | SEEN_FRACTION)) {
        if (g->seen & SEEN_FRACTION && !g->overflows_double) return TYPE_DOUBLE;
        bool fits = !g->overflows_decimal && g->whole + g->scale <= DECIMAL_MAX_PRECISION;
        return fits ? TYPE_DECIMAL : TYPE_STRING;
    }
    bool has_order = g->habits != HABIT_ORDERS && (g->habits || !g->needs_order);
    if (!with_times || !has_order) return TYPE_STRING;
    if (g->seen == SEEN_DATE) return TYPE_DATE;
    if (g->seen == SEEN_INSTANT) return TYPE_TIMESTAMP;
    return saw_only(g, SEEN_DATE | SEEN_WALL_CLOCK) ? TYPE_TIMESTAMP_NTZ : TYPE_STRING;
}

data_type *guess_type(const type_guess *g, bool with_times) {
    data_type *type =
        g->known ? type_copy(g->mem, g->known) : type_new(g->mem, guess_kind(g, with_times));
    if (!g->known && type->kind == TYPE_DECIMAL) {
        type->precision = DECIMAL_MAX_PRECISION;
        type->scale = (int)g->scale;
    }
    if (type->kind == TYPE_ARRAY && g->element) type->element = guess_type(g->element, with_times);
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < g->fields.count; i++) {
        const type_guess *part = g->fields.items[i];
        schema_field field = {part->name, guess_type(part, with_times), .nullable = true};
        schema_field *known = g->known ? fields_find(&type->fields, part->name) : NULL;
        if (known) known->type = field.type;
        else VEC_PUSH(g->mem, &type->fields, field);
    }
    return type;
}

unsigned guess_habits(const type_guess *g) {
    return g->habits;
}
