/* Dates and times as casts read them, time zones, and counts of months. All work on wall clocks. */
#include "sql/spark/kernels/parts.h"

#include "base/clock.h"
#include "protocol/interval_type.h"
#include "sql/text.h"

#include <math.h>

enum { MOST_OFFSET = 18 * 3600, MOST_DAYS = 36500000, SECONDS_PER_DAY = 86400 };

bool days_of(int64_t year, int64_t month, int64_t day, int64_t *out) {
    if (month < 1 || month > 12 || day < 1 || day > 31 || year > 5000000 || year < -5000000)
        return false;
    *out = days_from_civil(year, (int)month, (int)day);
    return civil_from_days(*out).day == day;
}

static bool take_digits(str *rest, size_t least, size_t most, int64_t *out) {
    size_t count = 0;
    for (*out = 0; count < most && count < rest->len && is_digit(rest->ptr[count]); count++)
        *out = (*out * 10) + (rest->ptr[count] - '0');
    *rest = str_skip(*rest, count);
    return count >= least;
}

bool spark_zone_offset(str zone, int *seconds) {
    static const char *const prefixes[] = {"UTC", "GMT", "UT"};
    *seconds = 0;
    if (str_is(zone, "Z")) return true;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!str_has_prefix(zone, str_from(prefixes[i]))) continue;
        zone = str_skip(zone, strlen(prefixes[i]));
        if (zone.len == 0) return true;
        break;
    }
    bool is_negative = kernel_accept(&zone, '-');
    int64_t parts[3] = {0};
    if ((!is_negative && !kernel_accept(&zone, '+')) || !take_digits(&zone, 1, 2, &parts[0]))
        return false;
    for (size_t i = 1; i < COUNT_OF(parts) && zone.len; i++)
        if (!take_digits(&zone, kernel_accept(&zone, ':') ? 1 : 2, 2, &parts[i]) || parts[i] > 59)
            return false;
    int64_t size = (parts[0] * 3600) + (parts[1] * 60) + parts[2];
    *seconds = (int)(is_negative ? -size : size);
    return zone.len == 0 && size <= MOST_OFFSET;
}

static silt_status zone_offset(kernel_call *k) {
    int seconds = 0;
    return spark_zone_offset(k->args[0].bytes, &seconds) ? give_long(k, seconds * MICROS_PER_SECOND)
                                                         : give_null(k);
}

/* Short names stand for different places in different libraries. These are Java's. */
static str place_of(str zone) {
    static const char *const places[][2] = {{"PST", "America/Los_Angeles"},
                                            {"CST", "America/Chicago"},
                                            {"MST", "Etc/GMT+7"},
                                            {"EST", "Etc/GMT+5"},
                                            {"HST", "Etc/GMT+10"},
                                            {"JST", "Asia/Tokyo"},
                                            {"IST", "Asia/Kolkata"},
                                            {"CET", "CET"},
                                            {"EET", "EET"},
                                            {"WET", "WET"},
                                            {"EST5EDT", "EST5EDT"},
                                            {"PST8PDT", "PST8PDT"}};
    if (str_find(zone, STR("/")) > 0 && zone.ptr[0] <= 'Z') return zone;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (str_is(zone, places[i][0])) return str_from(places[i][1]);
    return STR_NULL;
}

silt_status spark_check_zone(str zone, silt_error *err) {
    if (spark_zone_offset(zone, &(int){0}) || place_of(zone).ptr) return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED,
                     "Name a place, such as 'Asia/Tokyo', or an offset, such as '+09:00'.",
                     "the time zone \"%.*s\" is not known", STR_ARG(str_clip(zone, 100)));
}

static silt_status zone_place(kernel_call *k) {
    TRY(spark_check_zone(k->args[0].bytes, k->err));
    str place = place_of(k->args[0].bytes);
    return place.ptr ? give_text(k, place) : give_null(k);
}

/* Reading. */

typedef struct {
    int64_t days, micros;
    str zone;
} clock_reading;

/* 2024, 2024-3 or 2024-3-1. Only the last may have something after it. */
static bool take_date(str *rest, size_t year_digits, int64_t *days) {
    int64_t parts[3] = {0, 1, 1};
    bool is_negative = !kernel_accept(rest, '+') && kernel_accept(rest, '-');
    if (!take_digits(rest, 4, year_digits, &parts[0])) return false;
    for (size_t i = 1; i < COUNT_OF(parts) && rest->len; i++)
        if (!kernel_accept(rest, '-') || !take_digits(rest, 1, 2, &parts[i])) return false;
    return days_of(is_negative ? -parts[0] : parts[0], parts[1], parts[2], days);
}

static bool parse_date(str text, int64_t *days) {
    text = kernel_trim(text);
    return take_date(&text, 7, days) && (text.len == 0 || text.ptr[0] == ' ' || text.ptr[0] == 'T');
}

static bool parse_clock(str text, clock_reading *out) {
    *out = (clock_reading){0};
    text = kernel_trim(text);
    if (!take_date(&text, 6, &out->days)) return false;
    if (text.len == 0) return true;
    int64_t parts[3] = {0};
    if ((!kernel_accept(&text, ' ') && !kernel_accept(&text, 'T')) ||
        !take_digits(&text, 1, 2, &parts[0]))
        return false;
    for (size_t i = 1; i < COUNT_OF(parts) && text.len; i++)
        if (!kernel_accept(&text, ':') || !take_digits(&text, 1, 2, &parts[i])) return false;
    out->micros = ((parts[0] * 3600) + (parts[1] * 60) + parts[2]) * MICROS_PER_SECOND;
    bool has_fraction = kernel_accept(&text, '.');
    for (int64_t size = MICROS_PER_SECOND; text.len && is_digit(text.ptr[0]);
         text = str_skip(text, 1)) {
        if (!has_fraction) return false;
        size /= 10;
        out->micros += size * (text.ptr[0] - '0');
    }
    out->zone = str_trim(text);
    return parts[0] < 24 && parts[1] < 60 && parts[2] < 60;
}

bool spark_time_has_zone(str text) {
    clock_reading read;
    return parse_clock(text, &read) && read.zone.len > 0;
}

str spark_respell_time(arena *mem, type_kind kind, str text) {
    clock_reading read;
    if (kind == TYPE_DATE)
        return parse_date(text, &read.days) ? date_format(mem, read.days) : STR_NULL;
    if (!parse_clock(text, &read) || read.days > MOST_DAYS || read.days < -MOST_DAYS)
        return STR_NULL;
    return spark_show(mem, &(scalar){.kind = TYPE_TIMESTAMP_NTZ,
                                     .integer = (read.days * MICROS_PER_DAY) + read.micros});
}

static silt_status read_date(kernel_call *k) {
    int64_t days = 0;
    return parse_date(k->args[0].bytes, &days) ? give_long(k, days) : kernel_cannot_cast(k, "DATE");
}

silt_status give_moment(kernel_call *k, int64_t days, int64_t micros, const int *offset) {
    if (days > MOST_DAYS || days < -MOST_DAYS)
        return error_set(k->err, SILT_UNSUPPORTED, NULL, "a timestamp is over 100,000 years away");
    micros += (days * MICROS_PER_DAY) - (offset ? *offset * MICROS_PER_SECOND : 0);
    return give_long(k, (micros * 2) + (offset != NULL));
}

static silt_status read_timestamp(kernel_call *k, bool keeps_offset) {
    str text = kernel_trim(k->args[0].bytes), time = text;
    clock_reading read;
    int64_t hour = 0;
    int offset = 0;
    bool has_mark = kernel_accept(&time, 'T');
    if (keeps_offset && take_digits(&time, 1, 2, &hour) && hour < 24 &&
        (has_mark || kernel_accept(&time, ':')))
        return error_set(k->err, SILT_UNSUPPORTED, NULL,
                         "a time with no date, '%.*s', cannot be cast to TIMESTAMP",
                         STR_ARG(str_clip(text, 100)));
    if (!parse_clock(text, &read)) return kernel_cannot_cast(k, "TIMESTAMP");
    if (read.zone.len && !spark_zone_offset(read.zone, &offset)) {
        if (read.zone.ptr[0] < 'A' || read.zone.ptr[0] > 'Z' || read.zone.len < 3)
            return kernel_cannot_cast(k, "TIMESTAMP");
        return error_set(
            k->err, SILT_UNSUPPORTED, NULL,
            "'%.*s' names its time zone, which a cast cannot look up. Use to_utc_timestamp.",
            STR_ARG(str_clip(text, 100)));
    }
    TRY(give_moment(k, read.days, read.micros, keeps_offset && read.zone.len ? &offset : NULL));
    if (!keeps_offset) k->result.integer /= 2;
    return SILT_OK;
}

static silt_status read_moment(kernel_call *k) {
    return read_timestamp(k, true);
}

static silt_status read_clock(kernel_call *k) {
    return read_timestamp(k, false);
}

/* From a year, month, day, hour and minute, and the microseconds of that minute. */
static silt_status make_clock(kernel_call *k) {
    const scalar *a = k->args;
    int64_t days = 0;
    if (!days_of(a[0].integer, a[1].integer, a[2].integer, &days) || (uint64_t)a[3].integer > 23 ||
        (uint64_t)a[4].integer > 59 || (uint64_t)a[5].integer > 60 * MICROS_PER_SECOND)
        return error_set(k->err, SILT_INVALID, NULL, "a field of a timestamp is out of its range");
    TRY(give_moment(k, days,
                    (((a[3].integer * 60) + a[4].integer) * 60 * MICROS_PER_SECOND) + a[5].integer,
                    NULL));
    return give_long(k, k->result.integer / 2);
}

/* Counting. */

static int64_t months_apart(civil_time from, civil_time to) {
    return ((to.year - from.year) * 12) + to.month - from.month;
}

static silt_status whole_months(kernel_call *k) {
    civil_time from = civil_from_micros(k->args[0].integer),
               to = civil_from_micros(k->args[1].integer);
    int64_t times[2];
    for (size_t i = 0; i < 2; i++)
        times[i] = ((k->args[i].integer % MICROS_PER_DAY) + MICROS_PER_DAY) % MICROS_PER_DAY;
    int64_t start = days_from_civil(from.year, from.month, from.day),
            end = days_from_civil(to.year, to.month, to.day);
    to = civil_from_days(end - (end > start && times[1] < times[0]) +
                         (end < start && times[1] > times[0]));
    return give_long(k, ((months_apart(from, to) * 32) + to.day - from.day) / 32);
}

/* Two dates, each with the microseconds since its start, and whether to round. */
static silt_status months_between(kernel_call *k) {
    int64_t days[] = {(int32_t)k->args[0].integer, (int32_t)k->args[2].integer};
    civil_time a = civil_from_days(days[0]), b = civil_from_days(days[1]);
    double months = (double)months_apart(b, a);
    if (a.day == b.day ||
        (civil_from_days(days[0] + 1).day == 1 && civil_from_days(days[1] + 1).day == 1))
        return give_real(k, months);
    int64_t seconds = ((int64_t)(a.day - b.day) * SECONDS_PER_DAY) +
                      (k->args[1].integer / MICROS_PER_SECOND) -
                      (k->args[3].integer / MICROS_PER_SECOND);
    months += (double)seconds / (31.0 * SECONDS_PER_DAY);
    return give_real(k, k->args[4].integer ? floor((months * 1e8) + 0.5) / 1e8 : months);
}

/* From 1 for Monday. */
static silt_status day_number(kernel_call *k) {
    static const char *const days[] = {"MO MON MONDAY",   "TU TUE TUESDAY", "WE WED WEDNESDAY",
                                       "TH THU THURSDAY", "FR FRI FRIDAY",  "SA SAT SATURDAY",
                                       "SU SUN SUNDAY"};
    for (size_t i = 0; i < COUNT_OF(days); i++)
        if (sql_word_in(k->args[0].bytes, days[i])) return give_long(k, (int64_t)i + 1);
    return error_set(k->err, SILT_INVALID, NULL, "\"%.*s\" is not a day of the week",
                     STR_ARG(str_clip(k->args[0].bytes, 100)));
}

static silt_status show_interval(kernel_call *k) {
    int64_t first = k->args[1].integer, last = k->args[2].integer;
    if (first < UNIT_OF_YEARS || first > last || last > UNIT_OF_SECONDS) return give_null(k);
    int64_t size = last == UNIT_OF_SECONDS ? 1 : interval_unit_size((interval_unit)last);
    return give_text(k, interval_literal(k->mem, (interval_fields){(uint8_t)first, (uint8_t)last},
                                         k->args[0].integer / size * size));
}

const spark_kernel time_kernels[] = {{"zone_offset", "s", KERNEL_LONG, zone_offset},
                                     {"zone_place", "s", KERNEL_TEXT, zone_place},
                                     {"read_date", "s", KERNEL_LONG, read_date},
                                     {"read_moment", "s", KERNEL_LONG, read_moment},
                                     {"read_clock", "s", KERNEL_LONG, read_clock},
                                     {"make_clock", "llllll", KERNEL_LONG, make_clock},
                                     {"whole_months", "ll", KERNEL_LONG, whole_months},
                                     {"months_between", "lllll", KERNEL_REAL, months_between},
                                     {"day_number", "s", KERNEL_LONG, day_number},
                                     {"show_interval", "lll", KERNEL_TEXT, show_interval},
                                     {0}};
