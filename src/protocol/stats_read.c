/* stats_read.c: picking one column's values out of a file's statistics. A query asks about a few
 * columns of up to a million files, so the text is scanned in place and no tree is built. */
#include "protocol/stats.h"

#include "base/clock.h"

#include <math.h>

/* 1973-01-01. Until the year before, some zones were not a whole number of minutes from UTC. */
#define WHOLE_MINUTE_ZONES_SINCE (1096 * MICROS_PER_DAY)
#define MICROS_PER_MINUTE INT64_C(60000000)
/* A double keeps 15 digits, so a decimal that went through one is off by less than this part. */
#define DOUBLE_ERROR_DIVISOR INT64_C(100000000000000)

typedef enum { BOUND_MIN = -1, BOUND_MAX = 1 } bound_side;

typedef struct {
    const char *at, *end;
} cursor;

/* Scanning. */

static void skip_spaces(cursor *c) {
    while (c->at < c->end && (unsigned char)*c->at <= ' ') c->at++;
}

static bool take(cursor *c, char expected) {
    skip_spaces(c);
    if (c->at == c->end || *c->at != expected) return false;
    c->at++;
    return true;
}

static bool skip_string(cursor *c) {
    for (const char *at = c->at + 1; at < c->end; at++) {
        if (*at == '\\' && at + 1 < c->end) at++;
        else if (*at == '"') {
            c->at = at + 1;
            return true;
        }
    }
    return false;
}

/* Stops at the comma or brace after the value, so text that was cut short yields nothing. */
static bool take_value(cursor *c, str *out) {
    skip_spaces(c);
    const char *start = c->at;
    for (size_t depth = 0; c->at < c->end;) {
        char next = *c->at;
        if (next == '"') {
            if (!skip_string(c)) return false;
            continue;
        }
        if (depth == 0 && (next == ',' || next == '}' || next == ']')) {
            *out = str_trim((str){start, (size_t)(c->at - start)});
            return out->len > 0;
        }
        if (next == '{' || next == '[') depth++;
        else if (next == '}' || next == ']') depth--;
        c->at++;
    }
    return false;
}

static cursor open_object(str text) {
    if (!text.ptr) return (cursor){NULL, NULL};
    cursor c = {text.ptr, text.ptr + text.len};
    if (!take(&c, '{')) c.at = c.end;
    return c;
}

/* Both come as written: the key keeps its quotes. */
static bool next_member(cursor *c, str_pair *out) {
    skip_spaces(c);
    const char *start = c->at;
    if (c->at == c->end || *c->at != '"' || !skip_string(c)) return false;
    out->key = (str){start, (size_t)(c->at - start)};
    if (!take(c, ':') || !take_value(c, &out->value)) return false;
    if (!take(c, ',')) c->at = c->end;
    return true;
}

/* The text of a JSON string; absent for anything else. */
static str unquote(arena *scratch, str token) {
    if (token.len < 2 || token.ptr[0] != '"' || token.ptr[token.len - 1] != '"') return STR_NULL;
    if (!memchr(token.ptr, '\\', token.len)) return str_slice(token, 1, token.len - 1);
    yyjson_val *value;
    silt_error ignored;
    return json_parse(scratch, token, 0, &value, &ignored) == SILT_OK ? json_str(value) : STR_NULL;
}

static str find_column(arena *scratch, str object, const column_ref *column) {
    for (size_t level = 0; level < column->depth; level++) {
        cursor c = open_object(object);
        str_pair member;
        do {
            if (!next_member(&c, &member)) return STR_NULL;
        } while (!str_eq(unquote(scratch, member.key), column->physical_names[level]));
        object = member.value;
    }
    return object;
}

static bool parse_count(str token, int64_t *out) {
    int64_t count;
    if (!token.ptr || !str_to_int64(token, &count) || count < 0) return false;
    *out = count;
    return true;
}

bool stats_num_records(str stats, int64_t *out) {
    cursor c = open_object(stats);
    for (str_pair member; next_member(&c, &member);)
        if (str_eq(member.key, STR("\"numRecords\""))) return parse_count(member.value, out);
    return false;
}

bool add_file_has_no_nan(const add_file *file) {
    return file->extras && str_is(str_pairs_get(&file->extras->tags, STR(TAG_NO_NAN)), "true");
}

bool stats_are_tight(str stats) {
    cursor c = open_object(stats);
    for (str_pair member; next_member(&c, &member);)
        if (str_eq(member.key, STR("\"tightBounds\""))) return str_is(member.value, "true");
    return true;
}

/* Making bounds safe. Each of these moves a bound outwards by what some writer may have lost. */

/* Writers cut strings to a prefix, and not all raise the maximum afterwards; some raise it with
 * U+FFFD, which sorts below emoji. No UTF-8 holds the byte FF, so it tops every continuation. */
static void loosen_string(arena *scratch, bound_side side, str *bound) {
    const str replacement = STR("\xEF\xBF\xBD");
    if (str_has_suffix(*bound, replacement)) bound->len -= replacement.len;
    if (side == BOUND_MIN) return;
    char *raised = arena_bytes(scratch, bound->len + 1);
    memcpy(raised, bound->ptr, bound->len);
    raised[bound->len] = '\xFF';
    *bound = (str){raised, bound->len + 1};
}

/* Timestamps are cut to milliseconds, by some writers towards 1970 rather than down. */
static bool loosen_timestamp(str text, bound_side side, scalar *bound) {
    int64_t slack = side == BOUND_MAX || bound->integer <= 0 ? 999 : 0;
    if (bound->kind == TYPE_TIMESTAMP && bound->integer < WHOLE_MINUTE_ZONES_SINCE &&
        !str_has_suffix(text, STR("Z")))
        slack += MICROS_PER_MINUTE;
    return !__builtin_add_overflow(bound->integer, side * slack, &bound->integer);
}

/* delta-rs writes decimals through a double, and whole ones through a saturating 64-bit integer. */
static bool read_decimal_bound(const data_type *type, str text, bound_side side, scalar *out) {
    *out = (scalar){.kind = TYPE_DECIMAL, .scale = type->scale};
    bool was_cut;
    if (!decimal_parse(text, type->scale, &out->decimal, &was_cut)) return false;
    if (out->decimal == INT64_MAX || out->decimal == INT64_MIN) return false;
    int128 magnitude = out->decimal < 0 ? -out->decimal : out->decimal;
    out->decimal += side * (magnitude / DOUBLE_ERROR_DIVISOR + was_cut);
    return true;
}

/* A FLOAT's shortest text, read as the DOUBLE that the column has become, is another number. */
static void loosen_widened_float(bound_side side, double *bound) {
    if (isinf(*bound)) return;
    double slack = fabs(*bound) * 0x1p-23 + 0x1p-149;
    *bound += side == BOUND_MAX ? slack : -slack;
}

static bool read_bound(arena *scratch, str token, const column_ref *column, bound_side side,
                       scalar *out) {
    const data_type *type = column->type;
    str text = unquote(scratch, token);
    if (!text.ptr && type->kind != TYPE_STRING) text = token;
    if (!text.ptr) return false;
    if (type->kind == TYPE_DECIMAL) return read_decimal_bound(type, text, side, out);
    if (!scalar_parse(type, text, out) || scalar_is_nan(out)) return false;
    if (type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIMESTAMP_NTZ)
        return loosen_timestamp(text, side, out);
    if (type->kind == TYPE_STRING) loosen_string(scratch, side, &out->bytes);
    if (type->kind == TYPE_DOUBLE && column->was_widened) loosen_widened_float(side, &out->real);
    return true;
}

column_stats stats_read(arena *scratch, str stats, const column_ref *column) {
    column_stats out = {0};
    /* Writers disagree on whether these count NULL values or NULLs inside the values. */
    if (type_is_nested(column->type) || column->type->kind == TYPE_VARIANT) return out;
    bool has_bounds = stats_json_has_bounds(column->type);
    cursor c = open_object(stats);
    for (str_pair member; next_member(&c, &member);) {
        bool is_min = str_eq(member.key, STR("\"minValues\""));
        bool is_max = str_eq(member.key, STR("\"maxValues\""));
        bool is_count = str_eq(member.key, STR("\"nullCount\""));
        if (!is_count && !(has_bounds && (is_min || is_max))) continue;
        str token = find_column(scratch, member.value, column);
        if (is_count) out.has_null_count = parse_count(token, &out.null_count);
        else if (is_min) out.has_min = read_bound(scratch, token, column, BOUND_MIN, &out.min);
        else out.has_max = read_bound(scratch, token, column, BOUND_MAX, &out.max);
    }
    if (out.has_min && out.has_max && scalar_compare(&out.min, &out.max) > 0)
        out.has_min = out.has_max = false;
    return out;
}
