/* Regular expressions (Java's and RE2's), date formats (Java's and strftime's) and time zones. */
#include "sql/spark/expr.h"

enum { MOST_OFFSET_MINUTES = 18 * 60 };

static bool is_alphanumeric(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9');
}

/* `rest` starts after a backslash. Returns how much of it was used: 0 if it cannot be carried. */
static size_t add_regex_escape(strbuf *out, str rest, bool from_java, bool in_class) {
    if (rest.len == 0) return 0;
    char c = rest.ptr[0];
    const char *spaces = from_java ? "\\t-\\r " : "\\t\\n\\f\\r "; /* RE2's lack the vertical tab */
    if (c == 's') strbuf_format(out, in_class ? "%s" : "[%s]", spaces);
    else if (c == 'S' && !in_class) strbuf_format(out, "[^%s]", spaces);
    else if (c > ' ' && (!is_alphanumeric(c) || strchr("dDwWtnrfAz", c)))
        strbuf_format(out, "\\%c", c);
    else return 0;
    return 1;
}

/* Whether the text opens with something that only one of the two knows, or that they read apart. */
static bool regex_differs(str rest, bool in_class) {
    char next = rest.len > 1 ? rest.ptr[1] : ' ';
    if (in_class) return rest.ptr[0] == '[' || (rest.ptr[0] == '&' && next == '&');
    if (rest.ptr[0] == '(' && next == '?') return !str_has_prefix(rest, STR("(?:"));
    if (rest.ptr[0] == '[') return next == ']' || str_has_prefix(rest, STR("[^]"));
    if (rest.ptr[0] == '{') return next < '0' || next > '9';
    return next == '+' && strchr("*+?}", rest.ptr[0]);
}

silt_status expr_regex(translator *t, bool dollar_is_end, expr *pattern) {
    bool from_java = t->from == SQL_SPARK;
    strbuf out = {.mem = t->p.mem};
    bool in_class = false;
    for (str rest = pattern->literal; rest.len > 0; rest = str_skip(rest, 1)) {
        char c = rest.ptr[0];
        size_t escaped =
            c == '\\' ? add_regex_escape(&out, str_skip(rest, 1), from_java, in_class) : 0;
        if (c == '\\' ? escaped == 0 : regex_differs(rest, in_class))
            return expr_refuse(t, NULL, "\"%.*s\" in a regular expression cannot be stored" DIFFERS,
                               STR_ARG(str_clip(rest, 3)));
        if (escaped) {
            rest = str_skip(rest, escaped);
        } else if (c == '.' && !in_class) {
            strbuf_text(&out, from_java ? "[^" JAVA_LINE_BREAKS "]" : "[^\\n]");
        } else if (c == '$' && !in_class) { /* Java's also matches before a final line break */
            strbuf_text(&out, from_java && !dollar_is_end ? "(?:\\r\\n|[" JAVA_LINE_BREAKS "])?$"
                                                          : "\\z");
        } else {
            strbuf_char(&out, c);
            in_class = c == '[' || (in_class && c != ']');
        }
    }
    *pattern = expr_string(t, strbuf_str(&out));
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
    int to = t->from == SQL_SPARK ? STRFTIME : JAVA;
    strbuf out = {.mem = t->p.mem};
    for (str rest = pattern->literal; rest.ptr && rest.len > 0;) {
        int field = find_date_field(rest, from);
        bool merges = field >= 0 && to == JAVA &&
                      str_has_suffix(strbuf_str(&out), (str){date_fields[field][JAVA], 1});
        if (merges || (field < 0 && !strchr(" -/:.,_0123456789", rest.ptr[0])))
            return expr_refuse(t, NULL, "\"%.*s\" in a date format cannot be stored" DIFFERS,
                               STR_ARG(str_clip(rest, 4)));
        strbuf_add(&out, field < 0 ? str_slice(rest, 0, 1) : str_from(date_fields[field][to]));
        rest = str_skip(rest, field < 0 ? 1 : strlen(date_fields[field][from]));
    }
    *pattern = expr_string(t, strbuf_str(&out));
    return SILT_OK;
}

/* An offset such as +08:00 or UTC-5, in minutes. */
static bool parse_offset(str zone, int64_t *minutes) {
    if (str_has_prefix(zone, STR("UTC")) || str_has_prefix(zone, STR("GMT")))
        zone = str_skip(zone, 3);
    *minutes = 0;
    if (!zone.ptr || zone.len == 0) return true;
    str hours = str_skip(zone, 1), rest = STR("00");
    const char *colon = memchr(hours.ptr, ':', hours.len);
    if (colon) {
        rest = str_skip(hours, (size_t)(colon - hours.ptr) + 1);
        hours.len -= rest.len + 1;
    }
    int64_t whole, part;
    if (!strchr("+-", zone.ptr[0]) || hours.len == 0 || hours.len > 2 || rest.len != 2 ||
        hours.ptr[0] < '0' || rest.ptr[0] < '0' || !str_to_int64(hours, &whole) ||
        !str_to_int64(rest, &part) || part >= 60)
        return false;
    *minutes = (zone.ptr[0] == '-' ? -1 : 1) * (whole * 60 + part);
    return whole * 60 + part <= MOST_OFFSET_MINUTES;
}

silt_status expr_fit_zone(translator *t, expr_list *arguments) {
    expr *time = &arguments->items[0], zone = arguments->items[1];
    int64_t minutes = 0;
    bool is_offset = str_is(zone.literal, "Z") || parse_offset(zone.literal, &minutes);
    /* Short names, such as IST, stand for different places in different libraries. */
    if (!is_offset && (str_find(zone.literal, STR("/")) < 0 || zone.literal.ptr[0] > 'Z'))
        return expr_refuse(t, "Name a place, such as 'Asia/Tokyo', or an offset, such as '+09:00'.",
                           "the time zone \"%.*s\" cannot be stored" DIFFERS,
                           STR_ARG(str_clip(zone.literal, 100)));
    if (t->from != SQL_SPARK) return SILT_OK;
    const char *instant = str_format(t->p.mem, "CAST(%s AS TIMESTAMPTZ)", time->text.ptr).ptr;
    *time = is_offset
                ? expr_make(t, time->type, BINDS_ATOM, "(timezone('UTC', %s) + to_minutes(%d))",
                            instant, (int)minutes)
                : expr_make(t, time->type, BINDS_ATOM, "timezone(%s, %s)", zone.text.ptr, instant);
    return SILT_OK;
}
