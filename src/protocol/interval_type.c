#include "protocol/interval_type.h"

#include "base/clock.h"
#include "protocol/scalar.h"

#include <ctype.h>
#include <inttypes.h>

enum { FRACTION_DIGITS = 6 };

static const struct {
    const char *name, *keyword;
    int64_t size;
    char separator; /* before it, in a literal */
} units[] = {
    [UNIT_OF_YEARS] = {"year", "YEAR", 12, 0},
    [UNIT_OF_MONTHS] = {"month", "MONTH", 1, '-'},
    [UNIT_OF_DAYS] = {"day", "DAY", MICROS_PER_DAY, 0},
    [UNIT_OF_HOURS] = {"hour", "HOUR", INT64_C(3600000000), ' '},
    [UNIT_OF_MINUTES] = {"minute", "MINUTE", 60000000, ':'},
    [UNIT_OF_SECONDS] = {"second", "SECOND", 1000000, ':'},
};

int64_t interval_unit_size(interval_unit unit) {
    return units[unit].size;
}

static bool counts_months(interval_unit unit) {
    return unit <= UNIT_OF_MONTHS;
}

static uint8_t find_unit(str word, bool any_case) {
    for (interval_unit unit = UNIT_OF_YEARS; unit <= UNIT_OF_SECONDS; unit++)
        if (any_case ? str_is_nocase(word, units[unit].name) : str_is(word, units[unit].name))
            return (uint8_t)unit;
    return UNIT_OF_NOTHING;
}

static bool parse_fields(str text, bool any_case, interval_fields *out) {
    str first, rest, to, last;
    if (!str_cut(text, ' ', &first, &rest)) {
        out->first = out->last = find_unit(text, any_case);
        return out->first;
    }
    if (!str_cut(rest, ' ', &to, &last) || !(any_case ? str_is_nocase(to, "to") : str_is(to, "to")))
        return false;
    *out = (interval_fields){find_unit(first, any_case), find_unit(last, any_case)};
    return out->first && out->first < out->last &&
           counts_months(out->first) == counts_months(out->last);
}

bool interval_type_parse(str name, data_type *out) {
    const str prefix = STR("interval ");
    interval_fields fields;
    if (!str_has_prefix(name, prefix) || !parse_fields(str_skip(name, prefix.len), false, &fields))
        return false;
    *out = (data_type){counts_months(fields.first) ? TYPE_INTEGER : TYPE_LONG, .interval = fields};
    return true;
}

str interval_type_name(arena *mem, interval_fields fields) {
    if (fields.first == fields.last)
        return str_format(mem, "interval %s", units[fields.first].name);
    return str_format(mem, "interval %s to %s", units[fields.first].name, units[fields.last].name);
}

/* One field's number, in months or microseconds. */
static bool take_field(str *text, interval_unit unit, int128 *out) {
    bool has_fraction = unit == UNIT_OF_SECONDS, was_cut;
    size_t end = 0;
    while (end < text->len &&
           (isdigit((unsigned char)text->ptr[end]) || (has_fraction && text->ptr[end] == '.')))
        end++;
    if (!decimal_parse(str_slice(*text, 0, end), has_fraction ? FRACTION_DIGITS : 0, out,
                       &was_cut) ||
        was_cut || *out > (int128)INT64_MAX + 1)
        return false;
    if (!has_fraction) *out *= units[unit].size;
    *text = str_skip(*text, end);
    return true;
}

static int take_sign(str *text) {
    if (text->len == 0 || (text->ptr[0] != '-' && text->ptr[0] != '+')) return 1;
    int sign = text->ptr[0] == '-' ? -1 : 1;
    *text = str_skip(*text, 1);
    return sign;
}

bool interval_literal_parse(interval_fields family, str text, int64_t *out) {
    const str prefix = STR("INTERVAL ");
    str before, quoted, body, after;
    interval_fields fields;
    if (!str_has_prefix_nocase(text, prefix) ||
        !str_cut(str_skip(text, prefix.len), '\'', &before, &quoted) ||
        !str_cut(quoted, '\'', &body, &after) || !parse_fields(str_trim(after), true, &fields) ||
        counts_months(fields.first) != counts_months(family.first))
        return false;
    before = str_trim(before);
    int sign = take_sign(&before) * take_sign(&body);
    int128 total = 0;
    for (interval_unit unit = fields.first; unit <= fields.last; unit++) {
        bool follows = unit > fields.first;
        if (follows && (body.len == 0 || body.ptr[0] != units[unit].separator)) return false;
        if (follows) body = str_skip(body, 1);
        int128 part;
        if (!take_field(&body, unit, &part) || (follows && part >= units[unit - 1].size))
            return false;
        total += sign * part;
    }
    int128 most = counts_months(fields.first) ? INT32_MAX : INT64_MAX;
    *out = (int64_t)total;
    return before.len == 0 && body.len == 0 && total <= most && total >= -most - 1;
}

str interval_literal(arena *mem, interval_fields fields, int64_t count) {
    strbuf out = {.mem = mem};
    strbuf_text(&out, count < 0 ? "INTERVAL '-" : "INTERVAL '");
    uint64_t rest = count < 0 ? -(uint64_t)count : (uint64_t)count;
    for (interval_unit unit = fields.first; unit <= fields.last; unit++) {
        if (unit > fields.first) strbuf_char(&out, units[unit].separator);
        uint64_t size = (uint64_t)units[unit].size;
        strbuf_format(&out, "%0*" PRIu64, unit >= UNIT_OF_HOURS ? 2 : 1, rest / size);
        rest %= size;
    }
    int digits = FRACTION_DIGITS;
    for (; rest && rest % 10 == 0; rest /= 10) digits--;
    if (rest) strbuf_format(&out, ".%0*" PRIu64, digits, rest);
    strbuf_format(&out, "' %s", units[fields.first].keyword);
    if (fields.first != fields.last) strbuf_format(&out, " TO %s", units[fields.last].keyword);
    return strbuf_str(&out);
}
