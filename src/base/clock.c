#include "base/clock.h"

#include "base/random.h"

#include <errno.h>
#include <time.h>

enum { MICROS_PER_SECOND = 1000000, SECONDS_PER_DAY = 86400 };

static int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * MS_PER_SECOND + now.tv_nsec / 1000000;
}

int64_t clock_now_ms(void) {
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_steady_ms(void) {
    return read_clock(CLOCK_MONOTONIC);
}

void clock_sleep_ms(int64_t ms) {
    struct timespec left = {.tv_sec = ms / MS_PER_SECOND, .tv_nsec = ms % MS_PER_SECOND * 1000000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

int64_t clock_backoff_ms(int attempt, int64_t first_ms, int64_t most_ms) {
    int64_t ceiling = first_ms;
    for (int i = 0; i < attempt && ceiling < most_ms; i++) ceiling *= 2;
    if (ceiling > most_ms) ceiling = most_ms;
    return ceiling / 2 + (int64_t)(random_u64() % (uint64_t)(ceiling - ceiling / 2 + 1));
}

/* Both conversions count in years that start in March, so that a leap day comes last. The C
 * library's take a lock, and the log has millions of dates. */
enum { DAYS_IN_400_YEARS = 146097, DAYS_BEFORE_1970 = 719468 /* from March of the year 0 */ };

static int64_t floor_divide(int64_t value, int64_t by) {
    return value / by - (value % by < 0);
}

static int64_t days_before_year(int64_t year) {
    return 365 * year + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
}

/* From March on, every five months have 153 days. */
static int days_before_month(int since_march) {
    return (153 * since_march + 2) / 5;
}

int64_t days_from_civil(int64_t year, int month, int day) {
    int64_t months = 12 * year + month - 3;
    year = floor_divide(months, 12);
    return days_before_year(year) + days_before_month((int)(months - 12 * year)) + day - 1 -
           DAYS_BEFORE_1970;
}

civil_time civil_from_days(int64_t days) {
    days += DAYS_BEFORE_1970;
    int64_t year = floor_divide(400 * (days + 2), DAYS_IN_400_YEARS);
    if (days_before_year(year) > days) year--;
    int day = (int)(days - days_before_year(year)), since_march = (5 * day + 2) / 153;
    return (civil_time){.year = year + (since_march >= 10),
                        .month = (since_march + 2) % 12 + 1,
                        .day = day - days_before_month(since_march) + 1};
}

static civil_time civil_from_seconds(int64_t seconds) {
    int64_t days = floor_divide(seconds, SECONDS_PER_DAY);
    int of_day = (int)(seconds - days * SECONDS_PER_DAY);
    civil_time t = civil_from_days(days);
    t.hour = of_day / 3600;
    t.minute = of_day / 60 % 60;
    t.second = of_day % 60;
    return t;
}

civil_time civil_from_micros(int64_t micros) {
    int fraction = (int)(micros % MICROS_PER_SECOND);
    civil_time t = civil_from_seconds(micros / MICROS_PER_SECOND - (fraction < 0));
    t.micros = fraction < 0 ? fraction + MICROS_PER_SECOND : fraction;
    return t;
}

/* Each take_* consumes the start of `*text` if it matches. */

static bool take_char(str *text, char c) {
    if (!text->len || text->ptr[0] != c) return false;
    *text = str_skip(*text, 1);
    return true;
}

static bool take_digits(str *text, size_t fewest, size_t most, int *out) {
    size_t count = 0;
    int value = 0;
    for (; count < most && count < text->len; count++) {
        if (text->ptr[count] < '0' || text->ptr[count] > '9') break;
        value = value * 10 + (text->ptr[count] - '0');
    }
    if (count < fewest) return false;
    *text = str_skip(*text, count);
    *out = value;
    return true;
}

static bool take_date(str *text, int64_t *days) {
    static const int month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool negative = !take_char(text, '+') && take_char(text, '-');
    int year, month, day;
    if (!take_digits(text, 4, 7, &year) || !take_char(text, '-') ||
        !take_digits(text, 1, 2, &month) || !take_char(text, '-') ||
        !take_digits(text, 1, 2, &day) || month < 1 || month > 12)
        return false;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day < 1 || day > month_days[month - 1] + (month == 2 && leap)) return false;
    *days = days_from_civil(negative ? -year : year, month, day);
    return true;
}

static bool take_time(str *text, int64_t *micros) {
    int hour, minute, second = 0, fraction = 0;
    if (!take_digits(text, 1, 2, &hour) || !take_char(text, ':') ||
        !take_digits(text, 2, 2, &minute))
        return false;
    if (take_char(text, ':') && !take_digits(text, 2, 2, &second)) return false;
    if (take_char(text, '.')) {
        int digit;
        for (int weight = MICROS_PER_SECOND / 10; take_digits(text, 1, 1, &digit); weight /= 10)
            fraction += digit * weight;
    }
    *micros = (hour * INT64_C(3600) + minute * INT64_C(60) + second) * MICROS_PER_SECOND + fraction;
    return hour < 24 && minute < 60 && second < 60;
}

static bool take_offset(str *text, int64_t *micros) {
    if (!text->len || take_char(text, 'Z')) return true;
    bool negative = take_char(text, '-');
    if (!negative && !take_char(text, '+')) return false;
    int64_t seconds = 0;
    int part;
    for (int weight = 3600; weight == 3600 || (weight && text->len); weight /= 60) {
        if (weight < 3600) take_char(text, ':');
        if (!take_digits(text, 2, 2, &part) || part > 59) return false;
        seconds += (int64_t)part * weight;
    }
    *micros = (negative ? -seconds : seconds) * MICROS_PER_SECOND;
    return true;
}

bool date_parse(str text, int64_t *days) {
    return take_date(&text, days) && !text.len;
}

bool timestamp_parse(str text, int64_t *micros) {
    int64_t days, time = 0, offset = 0;
    if (!take_date(&text, &days)) return false;
    if ((take_char(&text, 'T') || take_char(&text, ' ')) && !take_time(&text, &time)) return false;
    return take_offset(&text, &offset) && !text.len &&
           !__builtin_mul_overflow(days, MICROS_PER_DAY, micros) &&
           !__builtin_add_overflow(*micros, time - offset, micros);
}

enum { TIMESTAMP_TEXT_BYTES = 48 };

/* Writes `before`, unless that is a NUL, and then at least `width` digits. */
static char *put_digits(char *out, char before, int64_t number, int width) {
    if (before) *out++ = before;
    int count = 1;
    for (int64_t rest = number / 10; rest > 0; rest /= 10) count++;
    if (count < width) count = width;
    for (int i = count; i-- > 0; number /= 10) out[i] = (char)('0' + number % 10);
    return out + count;
}

static char *put_date(char *out, civil_time t) {
    if (t.year < 0 || t.year > 9999) *out++ = t.year < 0 ? '-' : '+';
    out = put_digits(out, '\0', t.year < 0 ? -t.year : t.year, 4);
    return put_digits(put_digits(out, '-', t.month, 2), '-', t.day, 2);
}

str date_format(arena *mem, int64_t days) {
    char text[TIMESTAMP_TEXT_BYTES], *end = put_date(text, civil_from_days(days));
    return str_copy(mem, (str){text, (size_t)(end - text)});
}

str timestamp_format(arena *mem, int64_t micros, char separator, int digits) {
    civil_time t = civil_from_micros(micros);
    char text[TIMESTAMP_TEXT_BYTES], *end = put_digits(put_date(text, t), separator, t.hour, 2);
    end = put_digits(put_digits(end, ':', t.minute, 2), ':', t.second, 2);
    end = put_digits(end, '.', t.micros, 6) - (digits ? 6 - digits : 7);
    return str_copy(mem, (str){text, (size_t)(end - text)});
}
