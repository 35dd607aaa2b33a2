#include "parquet/calendar.h"

#include "base/clock.h"

/* Java's two ways to keep time agree in every zone from 1900 on. */
#define ZONES_AGREE_FROM_MICROS INT64_C(-2208988800000000)
#define JULIAN_MARCH_OF_YEAR_0 INT64_C(-719470) /* in days since 1970 */

static const char REWRITE_HINT[] =
    "Rewrite the file with Spark, in the time zone that wrote it, with datetimeRebaseModeInWrite "
    "and int96RebaseModeInWrite set to CORRECTED.";

static bool has_key(const str_pairs *pairs, const char *key) {
    for (size_t i = 0; i < pairs->count; i++)
        if (str_is(pairs->items[i].key, key)) return true;
    return false;
}

/* Versions are compared as text, as Spark does. */
parquet_calendar calendar_of_footer(const str_pairs *key_values) {
    str version = str_pairs_get(key_values, STR("org.apache.spark.version"));
    bool before_3_0 = version.ptr && str_compare(version, STR("3.0.0")) < 0;
    bool before_3_1 = version.ptr && str_compare(version, STR("3.1.0")) < 0;
    return (parquet_calendar){
        .hybrid = before_3_0 || has_key(key_values, "org.apache.spark.legacyDateTime"),
        .hybrid_int96 = before_3_1 || has_key(key_values, "org.apache.spark.legacyINT96"),
        .zone = str_pairs_get(key_values, STR("org.apache.spark.timeZone")),
    };
}

static int64_t floor_divide(int64_t value, int64_t by) {
    return value / by - (value % by < 0);
}

/* A 29 February that only the Julian calendar has becomes 1 March. */
static int64_t gregorian_day(int64_t day) {
    if (day >= CALENDAR_SAME_FROM_DAY) return day;
    /* Years that start in March end with their leap day, and four of them have 1461 days. */
    int64_t since = day - JULIAN_MARCH_OF_YEAR_0;
    int64_t year = floor_divide(4 * since + 3, 1461);
    return days_from_civil(year, 3, 1) + since - floor_divide(1461 * year, 4);
}

static bool is_null(const uint64_t *validity, size_t row) {
    return validity && !(validity[row / 64] >> (row % 64) & 1);
}

void calendar_rebase_days(int32_t *days, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (days[i] < CALENDAR_SAME_FROM_DAY) days[i] = (int32_t)gregorian_day(days[i]);
}

static bool is_utc(str zone) {
    static const char *const names[] = {"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_is(zone, names[i])) return true;
    return false;
}

silt_status calendar_rebase_micros(const parquet_calendar *calendar, int64_t *micros, size_t count,
                                   const uint64_t *validity, silt_error *err) {
    for (size_t i = 0; i < count; i++) {
        if (micros[i] >= ZONES_AGREE_FROM_MICROS || is_null(validity, i)) continue;
        if (!is_utc(calendar->zone))
            return error_set(err, SILT_UNSUPPORTED, REWRITE_HINT,
                             "a timestamp before 1900 is on Spark's legacy calendar, and its value "
                             "depends on the writer's time zone");
        int64_t day = floor_divide(micros[i], MICROS_PER_DAY);
        micros[i] += (gregorian_day(day) - day) * MICROS_PER_DAY;
    }
    return SILT_OK;
}
