#include "base/tidy.h"

enum { GROUP_DIGITS = 3, YEAR_DIGITS = 4, MONTHS = 12, HALF_DAY = 12 };
enum { MICROSECOND_DIGITS = 6, MOST_EXPONENT = 40 };

#define NUMBER_HINT "Say which is meant: FORMAT_OPTIONS ('decimalSeparator' = ',') or '.'."
#define DATE_HINT                                                                                  \
    "Give the layout: FORMAT_OPTIONS ('dateFormat' = 'dd/MM/yyyy'), or 'timestampFormat'."

static str take_count(str *rest, size_t count) {
    str taken = {rest->ptr, count};
    *rest = (str){rest->ptr + count, rest->len - count};
    return taken;
}

/* Takes the characters that are among `set` off the front. */
static str take(str *rest, const char *set) {
    size_t count = 0;
    while (count < rest->len && rest->ptr[count] && strchr(set, rest->ptr[count])) count++;
    return take_count(rest, count);
}

static str take_digits(str *rest) {
    size_t count = 0;
    while (count < rest->len && rest->ptr[count] >= '0' && rest->ptr[count] <= '9') count++;
    return take_count(rest, count);
}

static bool take_text(str *rest, str text) {
    bool found = str_has_prefix(*rest, text);
    if (found) take_count(rest, text.len);
    return found;
}

static silt_status refuse(str text, const char *problem, const char *hint, silt_error *err) {
    enum { SHOWN_BYTES = 80 };
    return error_set(err, SILT_CONSTRAINT, hint, "the value \"%.*s\" %s",
                     STR_ARG(str_clip(text, SHOWN_BYTES)), problem);
}

/* Numbers. */

typedef struct {
    bool valid;
    str whole; /* with its sign and any marks between the thousands */
    str fraction, exponent;
} number;

static bool take_group(str *rest, str mark) {
    str after = *rest;
    if (!take_text(&after, mark) || take_digits(&after).len != GROUP_DIGITS) return false;
    *rest = after;
    return true;
}

/* Reads `text` on the assumption that `point` is its decimal separator. */
static number read_number(str text, char point) {
    const char *marks[] = {point == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2019"};
    str rest = text;
    if (!take_text(&rest, STR("-"))) take_text(&rest, STR("+"));
    str first = take_digits(&rest);
    bool may_group = first.len > 0 && first.len <= GROUP_DIGITS && first.ptr[0] != '0';
    for (size_t i = 0; may_group && rest.len > 0 && i < COUNT_OF(marks); i++)
        while (take_group(&rest, str_from(marks[i]))) may_group = false;
    number n = {.whole = str_slice(text, 0, text.len - rest.len)};
    if (take_text(&rest, (str){&point, 1})) n.fraction = take_digits(&rest);
    n.exponent = rest;
    bool has_digits = first.len + n.fraction.len > 0;
    if (take(&rest, "eE").len == 1) {
        take(&rest, "+-");
        has_digits &= take_digits(&rest).len > 0;
    }
    n.valid = has_digits && rest.len == 0;
    return n;
}

static unsigned number_habit(str text) {
    bool by_point = read_number(text, '.').valid, by_comma = read_number(text, ',').valid;
    if (by_point == by_comma) return 0;
    return by_point ? HABIT_DECIMAL_POINT : HABIT_DECIMAL_COMMA;
}

static str plain_number(arena *mem, const number *n, bool with_fraction) {
    strbuf out = {.mem = mem};
    for (size_t i = 0; i < n->whole.len; i++) {
        char c = n->whole.ptr[i];
        if (c == '-' || (c >= '0' && c <= '9')) strbuf_char(&out, c);
    }
    if (!with_fraction) return strbuf_str(&out);
    strbuf_char(&out, '.');
    strbuf_add(&out, n->fraction.len ? n->fraction : STR("0"));
    strbuf_add(&out, n->exponent);
    return strbuf_str(&out);
}

/* Applies the fraction and exponent to `*digits`, the part before the point. */
static bool make_whole(arena *mem, const number *n, str *digits) {
    int64_t shift = 0;
    str exponent = n->exponent, fraction = n->fraction.ptr ? n->fraction : STR("");
    take(&exponent, "eE+");
    if (exponent.len > 0 && (!str_to_int64(exponent, &shift) || shift < 0 || shift > MOST_EXPONENT))
        return false;
    strbuf whole = {.mem = mem};
    strbuf_add(&whole, *digits);
    for (; shift > 0; shift--)
        strbuf_add(&whole, fraction.len ? take_count(&fraction, 1) : STR("0"));
    if (whole.len == 0 || str_is(strbuf_str(&whole), "-")) strbuf_char(&whole, '0');
    *digits = strbuf_str(&whole);
    take(&fraction, "0");
    return fraction.len == 0;
}

static silt_status tidy_number(arena *mem, bool is_integer, unsigned habits, str text, str *out,
                               silt_error *err) {
    str rest = text;
    take_text(&rest, STR("-"));
    take_digits(&rest);
    if (rest.len == 0) return SILT_OK;

    bool is_exact = habits & HABIT_EXACT;
    habits &= HABIT_DECIMAL_POINT | HABIT_DECIMAL_COMMA;
    bool known = habits == HABIT_DECIMAL_POINT || habits == HABIT_DECIMAL_COMMA;
    number n = read_number(text, habits == HABIT_DECIMAL_COMMA ? ',' : '.');
    number other = read_number(text, habits == HABIT_DECIMAL_COMMA ? '.' : ',');
    if (!n.valid && other.valid)
        return refuse(text, "has another decimal separator than the file's first rows", NUMBER_HINT,
                      err);
    /* A spreadsheet shows a long number as 1.23457E+15, and has lost the other digits. */
    if (is_integer && n.valid && n.exponent.len > 0 && !is_exact)
        return refuse(text, "is not written as a whole number", NULL, err);
    if (!n.valid) return SILT_OK; /* NaN, infinity, or something that the cast refuses */
    /* With no habit to go by, 1.234 is taken as it is written, but not where it cannot be meant. */
    bool doubtful = n.fraction.ptr ? is_integer : str_find(n.whole, STR(",")) >= 0;
    if (!known && other.valid && doubtful)
        return refuse(text, "is ambiguous: its separator may mark decimals or thousands",
                      NUMBER_HINT, err);
    *out = plain_number(mem, &n, !is_integer);
    if (!is_integer || make_whole(mem, &n, out)) return SILT_OK;
    return refuse(text, "is not written as a whole number", NULL, err);
}

/* Dates. */

typedef struct {
    int value; /* a month's name counts as its number */
    size_t digits;
} date_part;

typedef struct {
    date_part parts[3];
    bool dotted;
    str time;
} loose_date;

static int digits_value(str digits) {
    int value = 0;
    for (size_t i = 0; i < digits.len; i++) value = value * 10 + (digits.ptr[i] - '0');
    return value;
}

static bool take_date_part(str *rest, date_part *out) {
    static const char *const NAMES[MONTHS] = {"january",   "february", "march",    "april",
                                              "may",       "june",     "july",     "august",
                                              "september", "october",  "november", "december"};
    str digits = take_digits(rest);
    if (digits.len > YEAR_DIGITS) return false;
    *out = (date_part){digits_value(digits), digits.len};
    if (digits.len > 0) return true;
    str word = take(rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    for (int i = 0; word.len >= 3 && i < MONTHS; i++)
        if (str_has_prefix_nocase(str_from(NAMES[i]), word)) out->value = i + 1;
    return out->value > 0;
}

static bool read_date(str text, loose_date *out) {
    *out = (loose_date){.time = text};
    str digits = take_digits(&out->time);
    if (digits.len == strlen("YYYYMMDD")) {
        out->parts[0] = (date_part){digits_value(take_count(&digits, YEAR_DIGITS)), YEAR_DIGITS};
        out->parts[1] = (date_part){digits_value(take_count(&digits, 2)), 2};
        out->parts[2] = (date_part){digits_value(digits), 2};
        return true;
    }
    out->time = text;
    for (size_t i = 0; i < COUNT_OF(out->parts); i++) {
        if (i > 0) out->dotted = str_has_prefix(take(&out->time, "-/., "), STR("."));
        if (!take_date_part(&out->time, &out->parts[i])) return false;
    }
    return true;
}

/* For a date that ends in its year. */
static unsigned date_habit(const loose_date *date) {
    const date_part *parts = date->parts;
    if (parts[2].digits != YEAR_DIGITS || parts[0].digits == 0 || parts[1].digits == 0) return 0;
    if ((parts[0].value > MONTHS) == (parts[1].value > MONTHS)) return 0;
    return parts[0].value > MONTHS ? HABIT_DAY_FIRST : HABIT_MONTH_FIRST;
}

/* Puts the parts in the order year, month, day. */
static silt_status order_date(loose_date *date, unsigned habits, str text, silt_error *err) {
    date_part *parts = date->parts, first = parts[0], second = parts[1];
    if (first.digits == YEAR_DIGITS) return SILT_OK;
    if (parts[2].digits != YEAR_DIGITS)
        return refuse(text, "is ambiguous: it has no year of four digits", DATE_HINT, err);
    unsigned order = (habits | date_habit(date)) & HABIT_ORDERS;
    if (first.digits == 0) order = HABIT_MONTH_FIRST;
    else if (second.digits == 0 || first.value == second.value || (!order && date->dotted))
        order = HABIT_DAY_FIRST;
    if (order != HABIT_DAY_FIRST && order != HABIT_MONTH_FIRST)
        return refuse(text, "is ambiguous: the file's dates may have the day or the month first",
                      DATE_HINT, err);
    parts[0] = parts[2];
    parts[1] = order == HABIT_DAY_FIRST ? second : first;
    parts[2] = order == HABIT_DAY_FIRST ? first : second;
    return SILT_OK;
}

/* "1:02 PM" becomes "13:02"; any other time stays. */
static str clock_24(arena *mem, str time) {
    str rest = time, hour = take_digits(&rest), minutes = take(&rest, ":.0123456789");
    rest = str_trim(rest);
    bool is_pm = str_is_nocase(rest, "PM");
    if ((!is_pm && !str_is_nocase(rest, "AM")) || hour.len > 2 || digits_value(hour) > HALF_DAY)
        return time;
    return str_format(mem, "%d%.*s", digits_value(hour) % HALF_DAY + (is_pm ? HALF_DAY : 0),
                      STR_ARG(minutes));
}

/* A cast would drop these parts of a time without a word. */
static silt_status check_time_kept(tidy_kind kind, str time, str text, silt_error *err) {
    if (kind == TIDY_DATE) {
        take(&time, "0:.");
        if (time.len == 0 || str_is(time, "Z")) return SILT_OK;
        return refuse(text, "has a time of day or other text that a date cannot keep", NULL, err);
    }
    take(&time, ":0123456789");
    str fraction = take_text(&time, STR(".")) ? take_digits(&time) : STR("");
    while (str_has_suffix(fraction, STR("0"))) fraction.len--;
    if (fraction.len > MICROSECOND_DIGITS)
        return refuse(text, "is finer than the microseconds that a timestamp keeps",
                      "Load it as text, or cut it with a cast in a SELECT list.", err);
    take(&time, " +-0:");
    if (kind == TIDY_TIMESTAMP || time.len == 0 || str_is_nocase(time, "Z") ||
        str_is_nocase(time, "UTC"))
        return SILT_OK;
    return refuse(text, "has a time zone or other text that a TIMESTAMP cannot keep",
                  "Make the column a TIMESTAMPTZ, or cast the value in a SELECT list.", err);
}

static silt_status tidy_date(arena *mem, tidy_kind kind, unsigned habits, str text, str *out,
                             silt_error *err) {
    loose_date date;
    if (!read_date(text, &date))
        return refuse(text, "is not a date in a known layout", DATE_HINT, err);
    bool is_iso = date.parts[0].digits == YEAR_DIGITS && text.len > YEAR_DIGITS &&
                  text.ptr[YEAR_DIGITS] == '-' && date.parts[1].digits > 0;
    TRY(order_date(&date, habits, text, err));
    take(&date.time, "T, ");
    str time = clock_24(mem, date.time);
    TRY(check_time_kept(kind, time, text, err));
    if (is_iso && time.ptr == date.time.ptr) return SILT_OK;
    *out = str_format(mem, "%04d-%02d-%02d%s%.*s", date.parts[0].value, date.parts[1].value,
                      date.parts[2].value, time.len ? " " : "", STR_ARG(time));
    return SILT_OK;
}

unsigned tidy_habit(tidy_kind kind, str text) {
    text = str_trim(text);
    if (text.len == 0) return 0;
    loose_date date;
    if (kind == TIDY_INTEGER || kind == TIDY_NUMBER) return number_habit(text);
    if (kind == TIDY_OTHER) return 0;
    return read_date(text, &date) ? date_habit(&date) : 0;
}

silt_status tidy_value(arena *mem, tidy_kind kind, unsigned habits, str text, str *out,
                       silt_error *err) {
    text = str_trim(text);
    *out = text.len ? text : STR_NULL;
    if (text.len == 0) return SILT_OK;
    switch (kind) {
    case TIDY_INTEGER:
    case TIDY_NUMBER: return tidy_number(mem, kind == TIDY_INTEGER, habits, text, out, err);
    case TIDY_DATE:
    case TIDY_WALL_CLOCK:
    case TIDY_TIMESTAMP: return tidy_date(mem, kind, habits, text, out, err);
    default: return SILT_OK;
    }
}
