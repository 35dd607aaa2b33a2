/* Regular expressions (Java's and RE2's), date formats (Java's and strftime's) and time zones. */
#include "sql/spark/to_spark/expr.h"

#include "sql/spark/kernels/kernel.h"
#include "sql/spark/regex.h"

silt_status expr_regex(translator *t, expr *pattern) {
    str spelled = STR_NULL;
    if (!regex_respell(t->p.mem, pattern->literal, REGEX_TO_JAVA, &spelled))
        return expr_refuse(t, NULL, "\"%.*s\" in a regular expression cannot be stored" DIFFERS,
                           STR_ARG(spelled));
    *pattern = expr_string(t, spelled);
    return SILT_OK;
}

enum { JAVA, STRFTIME };
static const char *const date_fields[][2] = {
    {"yyyy", "%Y"}, {"yy", "%y"},   {"MMMM", "%B"}, {"MMM", "%b"}, {"MM", "%m"},
    {"M", "%-m"},   {"dd", "%d"},   {"d", "%-d"},   {"DDD", "%j"}, {"HH", "%H"},
    {"H", "%-H"},   {"hh", "%I"},   {"mm", "%M"},   {"ss", "%S"},  {"SSSSSS", "%f"},
    {"SSS", "%g"},  {"EEEE", "%A"}, {"EEE", "%a"},  {"a", "%p"},   {"'T'", "T"}};

/* The field that `rest` opens with, or -1. In Java's notation a run of one letter is one field. */
static int find_date_field(str rest, int notation) {
    for (size_t i = 0; i < COUNT_OF(date_fields); i++) {
        str field = str_from(date_fields[i][notation]);
        bool runs_on =
            notation == JAVA && rest.len > field.len && rest.ptr[field.len] == rest.ptr[0];
        if (str_has_prefix(rest, field) && !runs_on) return (int)i;
    }
    return -1;
}

silt_status expr_date_pattern(translator *t, bool is_java, expr *pattern) {
    int from = is_java ? JAVA : STRFTIME;

    strbuf out = {.mem = t->p.mem};
    for (str rest = pattern->literal; rest.ptr && rest.len > 0;) {
        int field = find_date_field(rest, from);
        bool merges =
            field >= 0 && str_has_suffix(strbuf_str(&out), (str){date_fields[field][JAVA], 1});
        if (merges || (field < 0 && !strchr(" -/:.,_0123456789", rest.ptr[0])))
            return expr_refuse(t, NULL, "\"%.*s\" in a date format cannot be stored" DIFFERS,
                               STR_ARG(str_clip(rest, 4)));
        strbuf_add(&out, field < 0 ? str_slice(rest, 0, 1) : str_from(date_fields[field][JAVA]));
        rest = str_skip(rest, field < 0 ? 1 : strlen(date_fields[field][from]));
    }
    *pattern = expr_string(t, strbuf_str(&out));
    return SILT_OK;
}

silt_status expr_fit_zone(translator *t, expr_list *arguments) {
    expr zone = arguments->items[1];
    int seconds = 0;
    bool is_offset = spark_zone_offset(zone.literal, &seconds);
    /* Short names, such as IST, stand for different places in different libraries. */
    if (!is_offset && (str_find(zone.literal, STR("/")) < 0 || zone.literal.ptr[0] > 'Z'))
        return expr_refuse(t, "Name a place, such as 'Asia/Tokyo', or an offset, such as '+09:00'.",
                           "the time zone \"%.*s\" cannot be stored" DIFFERS,
                           STR_ARG(str_clip(zone.literal, 100)));
    return SILT_OK;
}
