#include "parquet/calendar.h"

#include "base/clock.h"

/* In seconds since 1970. From then on, Java's two ways to keep time agree in every zone. */
#define IN_1900 INT64_C(-2208988800)
#define MICROS_PER_SECOND INT64_C(1000000)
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

/* Before 1900 the hybrid calendar gives a zone today's standard offset, where the Gregorian one
 * gives it the offsets that it really had, such as local mean time. All are in seconds. */
typedef struct {
    const char *names; /* with spaces between */
    int32_t standard;
    struct {
        int64_t until; /* as stored; 0 ends the list */
        int32_t offset;
    } past[3];
} zone;

static const zone ZONES[] = {
#include "parquet/calendar_zones.inc"
};

static bool is_named(const zone *z, str name) {
    str rest = str_from(z->names), one;
    for (bool more = true; more;) {
        more = str_cut(rest, ' ', &one, &rest);
        if (str_eq(one, name)) return true;
    }
    return false;
}

/* "GMT+08:00". Java's old time zones do not know "+08:00" or "UTC+08:00", and take them for UTC. */
static bool find_fixed_zone(str name, zone *out) {
    bool is_gmt = str_has_prefix(name, STR("GMT"));
    if (is_gmt || str_has_prefix(name, STR("UTC"))) name = str_skip(name, strlen("GMT"));
    char text[] = "1970-01-01T00:00+hh:mm";
    if (!name.ptr || name.len != strlen("+hh:mm") || !strchr("+-", name.ptr[0])) return false;
    memcpy(strchr(text, '+'), name.ptr, name.len);
    int64_t midnight;
    if (!timestamp_parse((str){text, sizeof text - 1}, &midnight)) return false;
    *out = (zone){.standard = is_gmt ? (int32_t)(-midnight / MICROS_PER_SECOND) : 0};
    return true;
}

static silt_status find_zone(str name, zone *out, silt_error *err) {
    static _Thread_local const zone *last = ZONES;
    if (!name.ptr)
        return error_set(err, SILT_UNSUPPORTED, REWRITE_HINT,
                         "a timestamp before 1900 is on Spark's legacy calendar, and the file does "
                         "not name the time zone that its value depends on");
    for (size_t tried = 0; tried < COUNT_OF(ZONES); tried++) {
        *out = *last;
        if (is_named(last, name)) return SILT_OK;
        if (++last == ZONES + COUNT_OF(ZONES)) last = ZONES;
    }
    if (find_fixed_zone(name, out)) return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED, REWRITE_HINT,
                     "a timestamp before 1900 is on Spark's legacy calendar, and silt does not "
                     "know how Spark kept time in zone \"%.*s\" then",
                     STR_ARG(str_clip(name, 100)));
}

static int32_t true_offset(const zone *z, int64_t micros) {
    for (size_t i = 0; i < COUNT_OF(z->past) && z->past[i].until; i++)
        if (micros < z->past[i].until * MICROS_PER_SECOND) return z->past[i].offset;
    return z->standard;
}

silt_status calendar_rebase_micros(const parquet_calendar *calendar, int64_t *micros, size_t count,
                                   const uint64_t *validity, silt_error *err) {
    zone z;
    bool has_zone = false;
    for (size_t i = 0; i < count; i++) {
        int64_t stored = micros[i];
        if (stored >= IN_1900 * MICROS_PER_SECOND || is_null(validity, i)) continue;
        if (!has_zone) TRY(find_zone(calendar->zone, &z, err));
        has_zone = true;
        /* In seconds, since the earliest value has no room for an offset in microseconds. */
        int64_t wall = floor_divide(stored, MICROS_PER_SECOND) + z.standard;
        int64_t day = floor_divide(wall, MICROS_PER_DAY / MICROS_PER_SECOND);
        micros[i] += (gregorian_day(day) - day) * MICROS_PER_DAY +
                     (z.standard - true_offset(&z, stored)) * MICROS_PER_SECOND;
    }
    return SILT_OK;
}
