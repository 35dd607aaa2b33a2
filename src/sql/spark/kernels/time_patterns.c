/* Spark's patterns for dates and times, such as yyyy-MM-dd'T'HH:mm:ssXXX, to print and to read. */
#include "sql/spark/kernels/parts.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    char letter; /* 0 for plain text; or [ and ], around what is optional */
    size_t count;
    str text;
} pattern_part;
typedef VEC(pattern_part) pattern_parts;

enum { MOST_PARTS = 200, SHORT_NAME = 3, FULL_NAME = 4, NUMBER_DIGITS = 18 };

static const char *const months[] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
static const char *const weekdays[] = {"Thursday", "Friday",  "Saturday", "Sunday",
                                       "Monday",   "Tuesday", "Wednesday"};
static const char *const halves[] = {"AM", "PM"};

static bool is_known(pattern_part part, bool to_parse) {
    static const struct {
        const char *letters;
        size_t most;
        bool can_be_read;
    } fields[] = {{"y", 6, true},   {"ML", 4, true}, {"dHhkKms", 2, true},
                  {"D", 3, true},   {"a", 1, true},  {"S", 9, true},
                  {"XxZ", 3, true}, {"E", 4, false}, {"Qq", 3, false}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (strchr(fields[i].letters, part.letter))
            return part.count <= fields[i].most && (fields[i].can_be_read || !to_parse) &&
                   !(part.letter == 'q' && part.count > 2);
    return false;
}

/* `rest` starts after the quote. Two in a row stand for one. */
static bool take_quoted(arena *mem, str *rest, str *out) {
    strbuf text = {.mem = mem};
    for (str piece; str_cut(*rest, '\'', &piece, rest); strbuf_char(&text, '\'')) {
        strbuf_add(&text, piece);
        if (kernel_accept(rest, '\'')) continue;
        *out = text.len ? strbuf_str(&text) : STR("'");
        return true;
    }
    return false;
}

static silt_status compile(arena *mem, str pattern, bool to_parse, pattern_parts *out,
                           silt_error *err) {
    int depth = 0;
    for (str rest = pattern; rest.len;) {
        char c = rest.ptr[0];
        pattern_part part = {.text = str_slice(rest, 0, 1)};
        bool is_fine = c && !strchr("{}#", c) && out->count < MOST_PARTS;
        if (kernel_digit_value(c) >= 10 && kernel_digit_value(c) < 36) {
            for (part.letter = c; kernel_accept(&rest, c);) part.text.len = ++part.count;
            is_fine &= is_known(part, to_parse);
        } else {
            rest = str_skip(rest, 1);
            if (c == '\'') is_fine &= take_quoted(mem, &rest, &part.text);
            if (c == '[' || c == ']') part.letter = c;
            depth += (c == '[') - (c == ']');
        }
        if (!is_fine || depth < 0)
            return error_set(err, SILT_UNSUPPORTED, NULL,
                             "\"%.*s\" in a date format is not supported%s",
                             STR_ARG(str_clip(part.text, 20)), to_parse ? " for reading" : "");
        VEC_PUSH(mem, out, part);
    }
    return SILT_OK;
}

silt_status spark_check_time_pattern(arena *mem, str pattern, bool to_parse, silt_error *err) {
    return compile(mem, pattern, to_parse, &(pattern_parts){0}, err);
}

/* The pattern is the last argument, and is nearly always the same as in the row before. */
static silt_status pattern_of(kernel_call *k, bool to_parse, const pattern_parts **out) {
    struct memo {
        str text;
        pattern_parts parts;
    } *memo = k->memo;
    str text = k->args[k->count - 1].bytes;
    if (!memo || !str_eq(memo->text, text)) {
        k->memo = NULL;
        arena_reset(k->lasting);
        memo = NEW(k->lasting, struct memo);
        memo->text = str_copy(k->lasting, text);
        TRY(compile(k->lasting, memo->text, to_parse, &memo->parts, k->err));
        k->memo = memo;
    }
    *out = &memo->parts;
    return SILT_OK;
}

/* Printing. */

static void print_number(strbuf *out, size_t width, int64_t number) {
    char digits[20];
    size_t first = sizeof digits;
    for (; number || sizeof digits - first < width; number /= 10)
        digits[--first] = (char)('0' + (number % 10));
    strbuf_add(out, (str){digits + first, sizeof digits - first});
}

static void print_name(strbuf *out, pattern_part part, const char *name) {
    strbuf_add(out, str_clip(str_from(name), part.count == FULL_NAME ? SIZE_MAX : SHORT_NAME));
}

static void print_offset(strbuf *out, pattern_part part, int64_t seconds) {
    int minutes = abs((int)(seconds / 60));
    if (minutes == 0 && part.letter == 'X') {
        strbuf_char(out, 'Z');
        return;
    }
    strbuf_format(out, "%c%02d", seconds < 0 && minutes ? '-' : '+', minutes / 60);
    if (part.letter == 'Z' || part.count > 1 || minutes % 60)
        strbuf_format(out, "%s%02d", part.letter != 'Z' && part.count == 3 ? ":" : "",
                      minutes % 60);
}

static void print_year(strbuf *out, size_t count, int64_t year) {
    size_t start = out->len;
    if (year < 0 && count != 2) strbuf_char(out, '-');
    print_number(out, count, count == 2 ? llabs(year) % 100 : llabs(year));
    if (year < 0 || count < 4 || out->len - start == count) return;
    out->len = start;
    strbuf_format(out, "+%" PRId64, year);
}

static int64_t number_of(char letter, civil_time t, int64_t days) {
    switch (letter) {
    case 'd': return t.day;
    case 'D': return days - days_from_civil(t.year, 1, 1) + 1;
    case 'H': return t.hour;
    case 'k': return t.hour ? t.hour : 24;
    case 'K': return t.hour % 12;
    case 'h': return t.hour % 12 ? t.hour % 12 : 12;
    case 'm': return t.minute;
    case 's': return t.second;
    case 'Q':
    case 'q': return (t.month + 2) / 3;
    default: return t.month;
    }
}

static void print_part(strbuf *out, pattern_part part, civil_time t, int64_t offset) {
    int64_t days = days_from_civil(t.year, t.month, t.day);
    char letter = part.letter;
    if (!letter) strbuf_add(out, part.text);
    else if (letter == 'y') print_year(out, part.count, t.year);
    else if (letter == 'E') print_name(out, part, weekdays[((days % 7) + 7) % 7]);
    else if (letter == 'a') print_name(out, part, t.hour < 12 ? halves[0] : halves[1]);
    else if (strchr("ML", letter) && part.count >= SHORT_NAME)
        print_name(out, part, months[(size_t)(t.month - 1) % COUNT_OF(months)]);
    else if (letter == 'Q' && part.count == SHORT_NAME)
        strbuf_format(out, "Q%d", (t.month + 2) / 3);
    else if (strchr("XxZ", letter)) print_offset(out, part, offset);
    else if (letter == 'S')
        strbuf_add(out, str_clip(str_format(out->mem, "%06d000", t.micros), part.count));
    else if (!strchr("[]", letter)) print_number(out, part.count, number_of(letter, t, days));
}

/* A wall clock, the instant that it shows, and a pattern. */
static silt_status format_time(kernel_call *k) {
    const pattern_parts *parts = NULL;
    TRY(pattern_of(k, false, &parts));
    civil_time t = civil_from_micros(k->args[0].integer);
    int64_t offset = (int64_t)((uint64_t)k->args[0].integer - (uint64_t)k->args[1].integer) /
                     MICROS_PER_SECOND % 86400;
    strbuf out = {.mem = k->mem};
    for (size_t i = 0; i < parts->count; i++) print_part(&out, parts->items[i], t, offset);
    return give_text(k, strbuf_str(&out));
}

/* Reading. */

/* Each field has the place of its letter in FIELDS. */
#define FIELDS "yMdDHKamsSX"
enum {
    YEAR,
    MONTH,
    DAY,
    DAY_OF_YEAR,
    HOUR,
    HOUR_OF_HALF,
    HALF,
    MINUTE,
    SECOND,
    MICROS,
    OFFSET,
    FIELD_COUNT
};

typedef struct {
    str rest;
    int64_t values[FIELD_COUNT];
    bool has[FIELD_COUNT];
} reading;

static bool set_field(reading *r, size_t field, int64_t value) {
    bool agrees = !r->has[field] || r->values[field] == value;
    r->has[field] = true;
    r->values[field] = value;
    return agrees;
}

static bool is_number(pattern_part part) {
    return part.letter && (strchr("ydDHhkKmsS", part.letter) ||
                           (strchr("ML", part.letter) && part.count < SHORT_NAME));
}

static bool has_fixed_width(pattern_part part) {
    if (part.letter == 'S') return part.count == 1;
    return is_number(part) && part.count == (part.letter == 'D' ? 3 : 2);
}

/* It leaves `reserved` digits for the fields that follow with nothing between. */
static size_t take_number(str *rest, size_t least, size_t most, size_t reserved, int64_t *out) {
    size_t count = 0;
    while (count < most + reserved && count < rest->len && is_digit(rest->ptr[count])) count++;
    if (count < least) return 0;
    count = count > least + reserved ? count - reserved : least;
    if (!str_to_int64(str_slice(*rest, 0, count), out)) return 0;
    *rest = str_skip(*rest, count);
    return count;
}

static bool read_name(reading *r, size_t field, const char *const *names, size_t count,
                      bool is_full) {
    for (size_t i = 0; i < count; i++) {
        str name = str_clip(str_from(names[i]), is_full ? SIZE_MAX : SHORT_NAME);
        if (!str_has_prefix_nocase(r->rest, name)) continue;
        r->rest = str_skip(r->rest, name.len);
        return set_field(r, field, (int64_t)i + (field == MONTH));
    }
    return false;
}

static bool read_offset(reading *r, pattern_part part) {
    if (part.letter == 'X' && (kernel_accept(&r->rest, 'Z') || kernel_accept(&r->rest, 'z')))
        return set_field(r, OFFSET, 0);
    bool is_negative = kernel_accept(&r->rest, '-'), is_java = part.letter != 'Z';
    int64_t hours = 0, minutes = 0;
    if ((!is_negative && !kernel_accept(&r->rest, '+')) || !take_number(&r->rest, 2, 2, 0, &hours))
        return false;
    if (is_java && part.count == 3 && !kernel_accept(&r->rest, ':')) return false;
    if (!take_number(&r->rest, 2, 2, 0, &minutes) && !(is_java && part.count == 1)) return false;
    int64_t seconds = ((hours * 60) + minutes) * 60;
    return minutes < 60 && seconds <= INT64_C(18) * 3600 &&
           set_field(r, OFFSET, is_negative ? -seconds : seconds);
}

static bool read_year(reading *r, size_t count, size_t reserved) {
    int64_t year = 0;
    if (count == 2) return take_number(&r->rest, 2, 2, 0, &year) && set_field(r, YEAR, 2000 + year);
    bool is_negative = kernel_accept(&r->rest, '-'),
         has_plus = !is_negative && count > 3 && kernel_accept(&r->rest, '+');
    size_t digits = take_number(&r->rest, count, NUMBER_DIGITS, reserved, &year);
    /* More digits than the pattern has need a sign. */
    return digits && (is_negative ? year > 0 : count < 4 || has_plus == (digits > count)) &&
           set_field(r, YEAR, is_negative ? -year : year);
}

static bool read_number(reading *r, pattern_part part, size_t reserved) {
    int64_t value = 0;
    if (part.letter == 'y') return read_year(r, part.count, reserved);
    if (part.letter == 'S') {
        size_t digits = take_number(&r->rest, 1, part.count, 0, &value);
        for (size_t i = digits; i < 9; i++) value *= 10;
        return digits && set_field(r, MICROS, value / 1000);
    }
    size_t most =
        part.count == 1 ? NUMBER_DIGITS : part.count + (part.letter == 'D' && part.count == 2);
    if (!take_number(&r->rest, part.count, most, has_fixed_width(part) ? 0 : reserved, &value))
        return false;
    if (part.letter == 'h')
        return value >= 1 && value <= 12 && set_field(r, HOUR_OF_HALF, value % 12);
    if (part.letter == 'k') return value >= 1 && value <= 24 && set_field(r, HOUR, value % 24);
    return set_field(r, part.letter == 'L' ? MONTH : (size_t)(strchr(FIELDS, part.letter) - FIELDS),
                     value);
}

static bool read_part(reading *r, const pattern_parts *parts, size_t index) {
    pattern_part part = parts->items[index];
    if (is_number(part)) {
        size_t reserved = 0;
        while (++index < parts->count && has_fixed_width(parts->items[index]))
            reserved += parts->items[index].count;
        return read_number(r, part, reserved);
    }
    if (part.letter == 'a') return read_name(r, HALF, halves, COUNT_OF(halves), true);
    if (part.letter && strchr("ML", part.letter))
        return read_name(r, MONTH, months, COUNT_OF(months), part.count == FULL_NAME);
    if (part.letter) return read_offset(r, part);
    if (!str_has_prefix_nocase(r->rest, part.text)) return false;
    r->rest = str_skip(r->rest, part.text.len);
    return true;
}

/* Up to the end, or through the ] that closes this level. */
static bool read_parts(reading *r, const pattern_parts *parts, size_t *index) {
    bool matches = true;
    while (*index < parts->count) {
        size_t at = (*index)++;
        if (parts->items[at].letter == ']') break;
        if (parts->items[at].letter == '[') {
            reading trial = *r;
            if (read_parts(&trial, parts, index)) *r = trial;
        } else {
            matches = matches && read_part(r, parts, at);
        }
    }
    return matches;
}

static bool resolve(reading *r, int64_t *days, int64_t *micros) {
    int64_t *v = r->values;
    if (r->has[DAY_OF_YEAR]) {
        if (!days_of(v[YEAR], 1, 1, days) || v[DAY_OF_YEAR] > 366) return false;
        civil_time t = civil_from_days(*days + v[DAY_OF_YEAR] - 1);
        if (t.year != v[YEAR] || !set_field(r, MONTH, t.month) || !set_field(r, DAY, t.day))
            return false;
    }
    if (v[HOUR] > 23 || v[HOUR_OF_HALF] > 11 || v[MINUTE] > 59 || v[SECOND] > 59) return false;
    if (r->has[HOUR] &&
        (!set_field(r, HALF, v[HOUR] / 12) || !set_field(r, HOUR_OF_HALF, v[HOUR] % 12)))
        return false;
    int64_t hour = (v[HALF] * 12) + v[HOUR_OF_HALF];
    *micros = (((((hour * 60) + v[MINUTE]) * 60) + v[SECOND]) * MICROS_PER_SECOND) + v[MICROS];
    return days_of(v[YEAR], v[MONTH], v[DAY], days);
}

static silt_status parse_time(kernel_call *k, bool takes_offset) {
    const pattern_parts *parts = NULL;
    TRY(pattern_of(k, true, &parts));
    reading r = {.rest = k->args[0].bytes, .values = {[YEAR] = 1970, [MONTH] = 1, [DAY] = 1}};
    int64_t days = 0, micros = 0;
    if (!read_parts(&r, parts, &(size_t){0}) || r.rest.len || !resolve(&r, &days, &micros) ||
        (r.has[OFFSET] && !takes_offset))
        return error_set(
            k->err, SILT_INVALID, NULL,
            "'%.*s' is not a time in the format '%.*s'. Use try_to_timestamp to get NULL instead.",
            STR_ARG(str_clip(k->args[0].bytes, 100)), STR_ARG(str_clip(k->args[1].bytes, 100)));
    return give_moment(k, days, micros, r.has[OFFSET] ? &(int){(int)r.values[OFFSET]} : NULL);
}

static silt_status parse_moment(kernel_call *k) {
    return parse_time(k, true);
}

static silt_status parse_clock(kernel_call *k) {
    TRY(parse_time(k, false));
    return give_long(k, k->result.integer / 2);
}

const spark_kernel time_pattern_kernels[] = {{"format_time", "lls", KERNEL_TEXT, format_time},
                                             {"parse_moment", "ss", KERNEL_LONG, parse_moment},
                                             {"parse_clock", "ss", KERNEL_LONG, parse_clock},
                                             {0}};
