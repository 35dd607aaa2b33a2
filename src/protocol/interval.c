/* interval.c: durations as Spark spells them in table properties. */
#include "base/clock.h"
#include "protocol/property.h"
#include "protocol/scalar.h"

#include <ctype.h>

#define INTERVAL_HINT "Write it like 'interval 7 days', in weeks, days, hours, minutes or seconds."

static const struct {
    const char *name;
    int64_t micros;
} units[] = {
    {"week", 7 * MICROS_PER_DAY},
    {"day", MICROS_PER_DAY},
    {"hour", 1000 * MS_PER_HOUR},
    {"minute", 60000 * MS_PER_SECOND},
    {"second", 1000 * MS_PER_SECOND},
    {"millisecond", 1000},
    {"microsecond", 1},
};

static str take_word(str *text) {
    *text = str_trim(*text);
    size_t end = 0;
    while (end < text->len && !isspace((unsigned char)text->ptr[end])) end++;
    str word = str_slice(*text, 0, end);
    *text = str_skip(*text, end);
    return word;
}

static str singular(str unit) {
    if (str_has_suffix(unit, STR("s")) || str_has_suffix(unit, STR("S"))) unit.len--;
    return unit;
}

/* Adds one "<amount> <unit>" to `micros`. */
static bool add_term(str amount, str unit, int128 *micros) {
    static const data_type millionths = {.kind = TYPE_DECIMAL, .precision = 24, .scale = 6};
    scalar value;
    if (!scalar_parse(&millionths, amount, &value)) return false;
    if (value.decimal % 1000000 != 0 && !str_is_nocase(unit, "second")) return false;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (!str_is_nocase(unit, units[i].name)) continue;
        *micros += value.decimal * units[i].micros / 1000000;
        return *micros <= INT64_MAX && *micros >= INT64_MIN;
    }
    return false;
}

silt_status interval_parse(str text, int64_t *ms, silt_error *err) {
    str rest = text, shown = str_clip(text, 100);
    if (!str_is_nocase(take_word(&rest), "interval")) rest = text;
    int128 micros = 0;
    do {
        str amount = take_word(&rest), unit = singular(take_word(&rest));
        if (str_is_nocase(unit, "month") || str_is_nocase(unit, "year"))
            return error_set(err, SILT_INVALID, "Use days instead, such as 'interval 365 days'.",
                             "'%.*s' counts months or years, which vary in length", STR_ARG(shown));
        if (!add_term(amount, unit, &micros))
            return error_set(err, SILT_INVALID, INTERVAL_HINT, "'%.*s' is not an interval",
                             STR_ARG(shown));
    } while (str_trim(rest).len > 0);
    if (micros < 0)
        return error_set(err, SILT_INVALID, INTERVAL_HINT, "'%.*s' is negative", STR_ARG(shown));
    *ms = (int64_t)(micros / 1000);
    return SILT_OK;
}
