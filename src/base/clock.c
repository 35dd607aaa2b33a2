#include "base/clock.h"

#include "base/random.h"

#include <errno.h>
#include <inttypes.h>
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

int64_t days_from_civil(int64_t year, int month, int day) {
    struct tm date = {.tm_year = (int)(year - 1900), .tm_mon = month - 1, .tm_mday = day};
    return timegm(&date) / SECONDS_PER_DAY;
}

static civil_time civil_from_seconds(time_t seconds) {
    struct tm t = {0};
    gmtime_r(&seconds, &t);
    return (civil_time){
        t.tm_year + INT64_C(1900), t.tm_mon + 1, t.tm_mday, t.tm_hour, t.tm_min, t.tm_sec, 0};
}

civil_time civil_from_days(int64_t days) {
    return civil_from_seconds(days * SECONDS_PER_DAY);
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

static void add_date(strbuf *out, civil_time t) {
    const char *sign = t.year < 0 ? "-" : t.year > 9999 ? "+" : "";
    strbuf_format(out, "%s%04" PRId64 "-%02d-%02d", sign, t.year < 0 ? -t.year : t.year, t.month,
                  t.day);
}

str date_format(arena *mem, int64_t days) {
    strbuf out = {.mem = mem};
    add_date(&out, civil_from_days(days));
    return strbuf_str(&out);
}

str timestamp_format(arena *mem, int64_t micros, char separator, int digits) {
    civil_time t = civil_from_micros(micros);
    strbuf out = {.mem = mem};
    add_date(&out, t);
    strbuf_format(&out, "%c%02d:%02d:%02d.%06d", separator, t.hour, t.minute, t.second, t.micros);
    out.len -= (size_t)(digits ? 6 - digits : 7);
    return strbuf_str(&out);
}
