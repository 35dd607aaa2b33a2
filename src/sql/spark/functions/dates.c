/* Dates and times. */
#include "sql/spark/functions/function.h"

#include "sql/spark/kernels/kernel.h"

typedef struct {
    const char *names, *sql;
} unit_rule;

static const char *find_unit(const unit_rule *units, size_t count, const spark_value *unit) {
    for (size_t i = 0; i < count; i++)
        if (sql_word_in(unit->literal, units[i].names)) return units[i].sql;
    return NULL;
}

static silt_status refuse_unit(const spark_call *c, size_t index) {
    return spark_refuse(c, str_format(c->scope->mem, "the unit '%.*s'",
                                      STR_ARG(str_clip(c->args[index].literal, 40)))
                               .ptr);
}

/* Patterns. */

static silt_status check_pattern(const spark_call *c, bool to_parse) {
    str pattern = c->args[c->count - 1].literal;
    silt_status status = spark_check_time_pattern(c->scope->mem, pattern, to_parse, c->scope->err);
    if (status != SILT_OK) spark_locate_error(c->scope, c->at);
    return status;
}

static silt_status prints(spark_call *c) {
    return check_pattern(c, false);
}

static silt_status prints_time(spark_call *c) {
    if (!type_is_time(c->args[0].type)) return spark_refuse(c, "a format for numbers");
    TRY(spark_cast_argument(c, 0, spark_type(TYPE_TIMESTAMP)));
    return prints(c);
}

static silt_status cast_to_result(spark_call *c) {
    bool is_lenient = c->function->traits & SPARK_LENIENT;
    return spark_cast(c->scope, c->at, c->type, is_lenient ? SPARK_CAST_TRY : SPARK_CAST_EXPLICIT,
                      &c->args[0]);
}

/* A date or a timestamp is taken as it is, whatever the pattern. */
static silt_status parses(spark_call *c) {
    const data_type *from = c->args[0].type;
    if (!type_is_time(from)) {
        if (!type_is_atomic(from)) return spark_refuse_types(c);
        TRY(spark_cast_argument(c, 0, spark_type(TYPE_STRING)));
        return check_pattern(c, true);
    }
    if (from->kind == TYPE_TIMESTAMP_NTZ && c->type->kind != TYPE_LONG)
        return spark_refuse_types(c);
    c->sql = c->type->kind == TYPE_LONG ? "(epoch_us($1) // 1000000)" : "$1";
    if (c->type->kind != TYPE_LONG) return cast_to_result(c);
    return from->kind == TYPE_DATE ? spark_cast_argument(c, 0, spark_type(TYPE_TIMESTAMP))
                                   : SILT_OK;
}

static silt_status check_zones(spark_call *c) {
    for (size_t i = 0; i < c->count; i++) {
        if (c->args[i].type->kind != TYPE_STRING || !c->args[i].literal.ptr) continue;
        silt_status status = spark_check_zone(c->args[i].literal, c->scope->err);
        if (status != SILT_OK) spark_locate_error(c->scope, c->at);
        TRY(status);
    }
    return SILT_OK;
}

/* Units. */

static const unit_rule whole_days[] = {
    {"year yyyy yy", "year"}, {"quarter", "quarter"}, {"month mm mon", "month"}, {"week", "week"}};

static silt_status truncate_date(spark_call *c) {
    const char *unit = find_unit(whole_days, COUNT_OF(whole_days), &c->args[1]);
    if (unit) c->args[1] = spark_text(c->scope, str_from(unit));
    else c->sql = "CASE WHEN $1 IS NULL THEN CAST(NULL AS $T) END";
    return SILT_OK;
}

static silt_status truncate_time(spark_call *c) {
    static const unit_rule units[] = {
        {"day dd", "@reset($2, date_trunc('day', @local($2)))"},
        {"hour minute", "@reset($2, date_trunc($1, @local($2)))"},
        {"second", "make_timestamptz(@floor_div(epoch_us($2), 1000000) * 1000000)"},
        {"millisecond", "make_timestamptz(@floor_div(epoch_us($2), 1000) * 1000)"},
        {"microsecond", "$2"}};
    const char *unit = find_unit(whole_days, COUNT_OF(whole_days), &c->args[0]);
    if (unit) c->args[0] = spark_text(c->scope, str_from(unit));
    else c->sql = find_unit(units, COUNT_OF(units), &c->args[0]);
    if (!c->sql) c->sql = "CASE WHEN $2 IS NULL THEN CAST(NULL AS $T) END";
    return SILT_OK;
}

static const unit_rule months_in[] = {{"year", "12"}, {"quarter", "3"}, {"month", "1"}};
static const unit_rule micros_in[] = {{"week", "604800000000"}, {"day dayofyear", "86400000000"},
                                      {"hour", "3600000000"},   {"minute", "60000000"},
                                      {"second", "1000000"},    {"millisecond", "1000"},
                                      {"microsecond", "1"}};

/* The unit becomes its size. */
static silt_status size_unit(spark_call *c, const char *by_months, const char *by_micros) {
    const char *size = find_unit(months_in, COUNT_OF(months_in), &c->args[0]);
    c->sql = size ? by_months : by_micros;
    if (!size) size = find_unit(micros_in, COUNT_OF(micros_in), &c->args[0]);
    if (!size) return refuse_unit(c, 0);
    c->args[0].sql = str_from(size);
    return SILT_OK;
}

static silt_status add_units(spark_call *c) {
    TRY(spark_cast_argument(c, 1, spark_type(TYPE_LONG)));
    if (c->type->kind == TYPE_TIMESTAMP)
        return size_unit(c, "@add_months($3, $2 * $1)", "@add_micros($3, $2 * $1)");
    return size_unit(c, "($3 + @year_month($2 * $1))", "($3 + @day_time($2 * $1))");
}

static silt_status count_units(spark_call *c) {
    return size_unit(c, "(@whole_months(@local($2), @local($3)) // $1)",
                     "((epoch_us(@local($3)) - epoch_us(@local($2))) // $1)");
}

static silt_status extract_from_interval(spark_call *c) {
    static const unit_rule parts[] = {
        [UNIT_OF_YEARS] = {"year y years yr yrs", "CAST(@months($2) // 12 AS $T)"},
        [UNIT_OF_MONTHS] = {"month mon mons months", "CAST(@months($2) % 12 AS $T)"},
        [UNIT_OF_DAYS] = {"day d days", "CAST(epoch_us($2) // 86400000000 AS $T)"},
        [UNIT_OF_HOURS] = {"hour h hours hr hrs", "CAST(epoch_us($2) // 3600000000 % 24 AS $T)"},
        [UNIT_OF_MINUTES] = {"minute m min mins minutes",
                             "CAST(epoch_us($2) // 60000000 % 60 AS $T)"},
        [UNIT_OF_SECONDS] = {"second s sec seconds secs",
                             "CAST(epoch_us($2) % 60000000 * 0.000001 AS $T)"}};
    interval_fields fields = c->args[1].type->interval;
    for (interval_unit unit = fields.first; unit <= fields.last; unit++) {
        if (!sql_word_in(c->args[0].literal, parts[unit].names)) continue;
        c->sql = parts[unit].sql;
        if (unit != UNIT_OF_YEARS && unit != UNIT_OF_DAYS)
            c->type = unit == UNIT_OF_SECONDS ? spark_decimal(c->scope->mem, 8, 6)
                                              : spark_type(TYPE_BYTE);
        return SILT_OK;
    }
    return refuse_unit(c, 0);
}

static silt_status extract(spark_call *c) {
    static const unit_rule functions[] = {{"year y years yr yrs", "year"},
                                          {"quarter qtr", "quarter"},
                                          {"month mon mons months", "month"},
                                          {"week w weeks", "weekofyear"},
                                          {"day d days", "day"},
                                          {"dayofweek dow", "dayofweek"},
                                          {"doy", "dayofyear"},
                                          {"hour h hours hr hrs", "hour"},
                                          {"minute m min mins minutes", "minute"}};
    static const unit_rule others[] = {
        {"yearofweek", "CAST(isoyear(@local($2)) AS $T)"},
        {"dayofweek_iso dow_iso", "CAST(isodow(@local($2)) AS $T)"},
        {"second s sec seconds secs", "CAST(microsecond(@local($2)) * 0.000001 AS $T)"}};
    if (type_is_interval(c->args[1].type)) return extract_from_interval(c);
    const char *function = find_unit(functions, COUNT_OF(functions), &c->args[0]);
    if (function) return spark_become_call(c, function, &c->args[1], 1);
    if (c->args[1].type->kind == TYPE_STRING)
        TRY(spark_cast_argument(c, 1, spark_type(TYPE_TIMESTAMP)));
    if (!type_is_time(c->args[1].type)) return spark_refuse_types(c);
    c->sql = find_unit(others, COUNT_OF(others), &c->args[0]);
    if (!c->sql) return refuse_unit(c, 0);
    if (strstr(c->sql, "microsecond")) c->type = spark_decimal(c->scope->mem, 8, 6);
    return SILT_OK;
}

/* The seconds, which are the argument at `index`, become microseconds. */
static silt_status to_micros(spark_call *c, size_t index) {
    spark_value *seconds = &c->args[index];
    *seconds = SPARK_FILL(c->scope, spark_type(TYPE_LONG), "CAST(@to_decimal($1, 18, 6) AS BIGINT)",
                          *seconds);
    return SILT_OK;
}

static silt_status make_time(spark_call *c) {
    return to_micros(c, 5);
}

static silt_status make_interval(spark_call *c) {
    return to_micros(c, 3);
}

/* A time, and then the arguments of the make_interval that is added to it or taken from it. */
static silt_status add_calendar(spark_call *c) {
    const data_type *count = spark_type(TYPE_LONG);
    const spark_value *a = c->args;
    if (!type_is_time(c->type)) return spark_refuse_types(c);
    TRY(to_micros(c, 7));
    spark_value sign = spark_integer(c->scope, c->name.ptr[0] == '-' ? -1 : 1);
    spark_value months = SPARK_FILL(c->scope, count, "(($1 * 12 + $2) * $3)", a[1], a[2], sign);
    spark_value days = SPARK_FILL(c->scope, count, "(($1 * 7 + $2) * $3)", a[3], a[4], sign);
    c->args[3] =
        SPARK_FILL(c->scope, count, "(((CAST($1 AS BIGINT) * 60 + $2) * 60000000 + $3) * $4)", a[5],
                   a[6], a[7], sign);
    c->args[1] = months;
    c->args[2] = days;
    c->shown = str_format(c->scope->mem, c->name.ptr[0] == '-' ? "$1 - %s" : "$1 + %s",
                          "make_interval($+)")
                   .ptr;
    if (c->type->kind == TYPE_TIMESTAMP)
        c->sql = "make_timestamptz(epoch_us(@add_days(@add_months($1, $2), $3)) + $4)";
    if (c->type->kind == TYPE_DATE)
        c->sql = "CASE WHEN $4 = 0 THEN CAST($1 + to_months($2) AS DATE) + $3 WHEN $1 + $2 + $3 IS "
                 "NOT NULL AND $4 <> 0 "
                 "THEN ^{hours, minutes and seconds cannot be added to a DATE} END";
    return SILT_OK;
}

#define AS_INT "CAST($0($1) AS INTEGER)"
#define USUAL_FORMAT "'yyyy-MM-dd HH:mm:ss'"
#define SECONDS_OF(time) "@floor_div(epoch_us(" time "), 1000000)"
#define MADE_CLOCK "make_timestamp(@make_clock($1, $2, $3, $4, $5, $6))"
#define SINCE_MIDNIGHT(time)                                                                       \
    "CAST(" time " AS DATE), epoch_us(" time ") - epoch_us(@instant(@local(CAST(" time             \
    " AS DATE))))"

static const spark_function rows[] = {
    {"current_date curdate", "", "d", "CAST(now() AS DATE)", .shown = "current_date()",
     .traits = SPARK_OF_SESSION},
    {"current_timestamp now", "", "z", "now()", .traits = SPARK_OF_SESSION},
    {"localtimestamp", "", "w", "@local(now())", .traits = SPARK_OF_SESSION},
    {"current_timezone", "", "s", "current_setting('TimeZone')", .traits = SPARK_OF_SESSION},

    {"year quarter month day dayofmonth dayofyear weekofyear", "d", "i", AS_INT},
    {"hour minute second", "w", "i", AS_INT},
    {"dayofweek", "d", "i", "CAST(dayofweek($1) + 1 AS INTEGER)"},
    {"weekday", "d", "i", "CAST(isodow($1) - 1 AS INTEGER)"},
    {"dayname monthname", "d", "s", "left($0($1), 3)"},
    {"extract datepart", "k*", "i", NULL, extract, .shown = "$0($1 FROM $2)"},
    {"date_part", "k*", "i", NULL, extract},

    {"date_add dateadd", "di", "d", "($1 + $2)", .shown = "date_add($*)"},
    {"date_sub", "di", "d", "($1 - $2)"},
    {"add_months", "di", "d", "CAST($1 + to_months($2) AS DATE)"},
    {"datediff date_diff", "dd", "i", "CAST($1 - $2 AS INTEGER)"},
    {"months_between", "zz|?", "f",
     "@months_between(" SINCE_MIDNIGHT("$1") ", " SINCE_MIDNIGHT("$2") ", CAST($3 AS INTEGER))",
     NULL, "true"},
    {"timestampadd dateadd date_add", "klz", "3", NULL, add_units, .shown = "timestampadd($*)"},
    {"timestampadd dateadd date_add", "kIw", "3", NULL, add_units, .shown = "timestampadd($*)",
     .traits = SPARK_EXACT},
    {"timestampdiff datediff date_diff timediff", "kzz", "l", NULL, count_units,
     .shown = "timestampdiff($*)"},
    {"last_day", "d", "d", "last_day($1)"},
    {"next_day", "ds", "d",
     "CASE WHEN $1 IS NOT NULL THEN $1 + CAST((@day_number($2) + 6 - isodow($1)) % 7 + 1 AS "
     "INTEGER) END"},
    {"trunc", "dk", "d", "CAST(date_trunc($2, $1) AS DATE)", truncate_date},
    {"date_trunc", "kz", "z", "@instant(date_trunc($1, @local($2)))", truncate_time},

    {"date_format", "zs", "s", "@format_time(@local($1), $1, $2)", prints},
    {"to_char to_varchar", "*s", "s", "@format_time(@local($1), $1, $2)", prints_time,
     .shown = "date_format($*)"},
    {"from_unixtime", "l|s", "s",
     "@format_time(@local(make_timestamptz($1 * 1000000)), $1 * 1000000, $2)", prints,
     USUAL_FORMAT},
    {"to_date", "*", "d", "$1", cast_to_result},
    {"to_date", "*s", "d", "CAST(@moment(@parse_moment($*)) AS DATE)", parses},
    {"try_to_date", "*", "d", "$1", cast_to_result, .traits = SPARK_LENIENT},
    {"try_to_date", "*s", "d", "CAST(@moment(@parse_moment($*)) AS DATE)", parses,
     .traits = SPARK_LENIENT},
    {"to_timestamp to_timestamp_ltz", "*", "z", "$1", cast_to_result},
    {"to_timestamp to_timestamp_ltz", "*s", "z", "@moment(@parse_moment($*))", parses},
    {"try_to_timestamp", "*", "z", "$1", cast_to_result, .traits = SPARK_LENIENT},
    {"try_to_timestamp", "*s", "z", "@moment(@parse_moment($*))", parses, .traits = SPARK_LENIENT},
    {"to_timestamp_ntz", "*", "w", "$1", cast_to_result},
    {"to_timestamp_ntz", "*s", "w", "make_timestamp(@parse_clock($*))", parses},
    {"unix_timestamp", "", "l", SECONDS_OF("now()"),
     .shown = "unix_timestamp(current_timestamp(), yyyy-MM-dd HH:mm:ss)",
     .traits = SPARK_OF_SESSION},
    {"unix_timestamp to_unix_timestamp", "*|s", "l",
     "(epoch_us(@moment(@parse_moment($*))) // 1000000)", parses, USUAL_FORMAT},

    {"unix_date", "d", "i", "CAST($1 - DATE '1970-01-01' AS INTEGER)"},
    {"date_from_unix_date", "i", "d", "@date($1)"},
    {"unix_seconds", "z", "l", SECONDS_OF("$1")},
    {"unix_millis", "z", "l", "@floor_div(epoch_us($1), 1000)"},
    {"unix_micros", "z", "l", "epoch_us($1)"},
    {"timestamp_seconds", "n", "z", "$1", cast_to_result},
    {"timestamp_millis", "I", "z", "make_timestamptz(CAST($1 AS BIGINT) * 1000)"},
    {"timestamp_micros", "I", "z", "make_timestamptz(CAST($1 AS BIGINT))"},
    {"make_date", "iii", "d", "make_date($*)"},
    {"make_timestamp make_timestamp_ltz", "iiiiin", "z", "@instant(" MADE_CLOCK ")", make_time},
    {"make_timestamp make_timestamp_ltz", "iiiiins", "z", "@from_zone(" MADE_CLOCK ", $7)",
     make_time},
    {"make_timestamp_ntz", "iiiiin", "w", MADE_CLOCK, make_time},
    {"make_dt_interval", "|iiin", "D",
     "@day_time(((CAST($1 AS BIGINT) * 24 + $2) * 60 + $3) * 60000000 + $4)", make_interval,
     "0, 0, 0, 0.000000"},
    {"+make_interval -make_interval", "*|iiiiiin", "1",
     "($1 + to_months($2) + to_days($3) + to_microseconds($4))", add_calendar,
     "0, 0, 0, 0, 0, 0, 0.000000"},
    {"make_ym_interval", "|ii", "Y", "@year_month($1 * 12 + $2)", NULL, "0, 0"},

    {"from_utc_timestamp", "zs", "z", "make_timestamptz(epoch_us(@in_zone($1, $2)))", check_zones},
    {"to_utc_timestamp", "zs", "z", "@from_zone(make_timestamp(epoch_us($1)), $2)", check_zones},
    {"convert_timezone", "ssw", "w", "@in_zone(@from_zone($3, $1), $2)", check_zones},
};
SPARK_FAMILY(spark_dates, rows);
