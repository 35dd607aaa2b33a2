/* Bounds on a date or timestamp, from the partition values that were generated from it. */
#include "base/clock.h"
#include "protocol/partition.h"
#include "scan/state.h"

#define MICROS_PER_HOUR (1000 * MS_PER_HOUR)
/* The log does not say in which zone a writer made a day of an instant. */
#define FARTHEST_ZONE (18 * MICROS_PER_HOUR)
/* Writers disagree on the calendar before this. */
enum { FIRST_YEAR = 1900, LAST_YEAR = 9999 };

typedef struct {
    int64_t first, last; /* in microseconds */
} span;

static bool span_of(civil_time start, time_unit unit, span *out) {
    static const int months[] = {[TIME_YEAR] = 12, [TIME_QUARTER] = 3, [TIME_MONTH] = 1};
    static const int hours[] = {[TIME_WEEK] = 7 * 24, [TIME_DAY] = 24, [TIME_HOUR] = 1};
    if (start.year < FIRST_YEAR || start.year > LAST_YEAR || start.month < 1 || start.month > 12 ||
        start.day < 1 || start.day > 31 || start.hour < 0 || start.hour > 23)
        return false;
    out->first = days_from_civil(start.year, start.month, start.day) * MICROS_PER_DAY +
                 start.hour * MICROS_PER_HOUR;
    int64_t length = hours[unit] * MICROS_PER_HOUR;
    if (unit <= TIME_MONTH) {
        int next = start.month - 1 + months[unit];
        length = (days_from_civil(start.year + next / 12, next % 12 + 1, 1) -
                  days_from_civil(start.year, start.month, 1)) *
                 MICROS_PER_DAY;
    }
    out->last = out->first + length - 1;
    return true;
}

static void narrow(value_range *range, const data_type *type, span within, int64_t margin) {
    scalar min = {type->kind, .integer = within.first - margin};
    scalar max = {type->kind, .integer = within.last + margin};
    if (type->kind == TYPE_DATE) { /* rounded outwards */
        min.integer = min.integer / MICROS_PER_DAY - (min.integer % MICROS_PER_DAY < 0);
        max.integer /= MICROS_PER_DAY;
    }
    column_stats *stats = &range->stats;
    if (!stats->has_min || stats->min.integer < min.integer) stats->min = min;
    if (!stats->has_max || stats->max.integer > max.integer) stats->max = max;
    stats->has_min = stats->has_max = true;
}

/* Text such as "2031-03" or "2031-03-04-15", with as many numbers as the unit has. */
static bool parse_start(str text, time_unit unit, civil_time *out) {
    int64_t numbers[] = {0, 1, 1, 0};
    size_t count = unit == TIME_YEAR ? 1 : unit == TIME_MONTH ? 2 : unit == TIME_DAY ? 3 : 4;
    for (size_t i = 0; i < count; i++) {
        str digits;
        bool more = str_cut(text, '-', &digits, &text);
        if (more != (i + 1 < count) || !str_to_int64(digits, &numbers[i]) || numbers[i] > LAST_YEAR)
            return false;
    }
    *out = (civil_time){numbers[0], (int)numbers[1], (int)numbers[2], .hour = (int)numbers[3]};
    return true;
}

static bool start_of(const scalar *value, time_unit unit, civil_time *out) {
    if (value->kind == TYPE_STRING) return parse_start(value->bytes, unit, out);
    if (value->kind == TYPE_DATE) *out = civil_from_days(value->integer);
    else *out = civil_from_micros(value->integer);
    return true;
}

void range_narrow_by_partition(value_range *range, const time_parts *parts,
                               const column_ref *column, const str_pairs *partition) {
    int64_t zone = column->type->kind == TYPE_TIMESTAMP ? FARTHEST_ZONE : 0;
    int numbers[] = {[TIME_YEAR] = -1, [TIME_MONTH] = -1, [TIME_DAY] = -1, [TIME_HOUR] = -1};
    civil_time start;
    span within;
    for (size_t i = 0; i < parts->count; i++) {
        const time_part *part = &parts->items[i];
        str text = partition_text(partition, part->partition.physical_names[0]);
        scalar value;
        if (!text.ptr || !column_is_same(&part->source, column) ||
            !scalar_parse(part->partition.type, text, &value))
            continue;
        if (part->is_number) {
            if (value.integer >= 0 && value.integer <= LAST_YEAR)
                numbers[part->unit] = (int)value.integer;
        } else if (start_of(&value, part->unit, &start) && span_of(start, part->unit, &within)) {
            /* A unit that starts at an instant may start, in UTC, in the month before. */
            int64_t margin = value.kind != TYPE_TIMESTAMP ? zone
                             : part->unit <= TIME_MONTH   ? 4 * MICROS_PER_DAY
                                                          : 2 * MICROS_PER_DAY;
            narrow(range, column->type, within, margin);
        }
    }
    time_unit unit = numbers[TIME_MONTH] < 0  ? TIME_YEAR
                     : numbers[TIME_DAY] < 0  ? TIME_MONTH
                     : numbers[TIME_HOUR] < 0 ? TIME_DAY
                                              : TIME_HOUR;
    start = (civil_time){numbers[TIME_YEAR], unit >= TIME_MONTH ? numbers[TIME_MONTH] : 1,
                         unit >= TIME_DAY ? numbers[TIME_DAY] : 1,
                         .hour = unit == TIME_HOUR ? numbers[TIME_HOUR] : 0};
    if (span_of(start, unit, &within)) narrow(range, column->type, within, zone);
}
