#include "sql/spark/regex.h"

#include "sql/text.h"

#include <ctype.h>

enum { MOST_NESTING = 100 };

/* Takes (?i), (?s) or both off the front. */
static str take_flags(str *pattern) {
    static const char *const flags[] = {"(?i)", "(?s)", "(?is)", "(?si)"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (!str_has_prefix(*pattern, str_from(flags[i]))) continue;
        *pattern = str_skip(*pattern, strlen(flags[i]));
        return str_from(flags[i]);
    }
    return STR("");
}

/* Shapes. */

/* The lower bound of the quantifier at the front, which is taken off; 1 if there is none. */
static int take_quantifier(str *rest, bool *repeats) {
    char c = rest->len ? rest->ptr[0] : ' ';
    *repeats = c == '*' || c == '+' || c == '{';
    if (!*repeats && c != '?') return 1;
    int least = c == '+';
    str bounds;
    if (c == '{') {
        (void)str_cut(*rest, '}', &bounds, rest);
        for (size_t i = 1; i < bounds.len && bounds.ptr[i] != ','; i++)
            least |= bounds.ptr[i] != '0';
    } else {
        *rest = str_skip(*rest, 1);
    }
    if (str_has_prefix(*rest, STR("?"))) *rest = str_skip(*rest, 1);
    return least;
}

static bool survey_branches(str *rest, int depth, regex_shape *shape);

/* Takes one character, class, anchor or group, and tells whether it can match no text. */
static bool survey_atom(str *rest, int depth, regex_shape *shape) {
    char c = rest->ptr[0];
    size_t end = c == '\\' && rest->len > 1 ? 2 : 1;
    bool is_anchor =
        c == '^' || c == '$' || (end == 2 && rest->ptr[1] && strchr("AzbB", rest->ptr[1]));
    shape->has_word_edge |= end == 2 && (rest->ptr[1] | 0x20) == 'b';
    if (end == 2 && rest->len > 2 && rest->ptr[2] == '{' && strchr("pPx", rest->ptr[1]))
        while (end < rest->len && rest->ptr[end - 1] != '}') end++;
    else if (end == 2 && (rest->ptr[1] == 'x' || rest->ptr[1] == 'u'))
        end += rest->ptr[1] == 'x' ? 2 : 4;
    while (c == '[' && end < rest->len && rest->ptr[end] != ']')
        end += rest->ptr[end] == '\\' ? 2 : 1;
    if (c == '[') end++;
    while (end < rest->len && (rest->ptr[end] & 0xC0) == 0x80) end++;
    *rest = str_skip(*rest, end < rest->len ? end : rest->len);
    shape->has_anchor |= is_anchor;
    shape->has_dollar |= c == '$';
    if (c != '(') return is_anchor;
    if (str_has_prefix(*rest, STR("?:"))) *rest = str_skip(*rest, 2);
    else shape->groups++;
    if (str_has_prefix(*rest, STR("?<"))) (void)str_cut(*rest, '>', &(str){0}, rest);
    shape->repeats_nothing |= depth == MOST_NESTING; /* so that it is refused */
    bool may_be_empty = depth == MOST_NESTING || survey_branches(rest, depth + 1, shape);
    if (rest->len) *rest = str_skip(*rest, 1);
    return may_be_empty;
}

static bool survey_branches(str *rest, int depth, regex_shape *shape) {
    bool some_empty = false, this_empty = true;
    while (rest->ptr && rest->len > 0 && (rest->ptr[0] != ')' || depth == 0)) {
        if (rest->ptr[0] == '|') {
            *rest = str_skip(*rest, 1);
            shape->has_branches |= depth == 0;
            some_empty |= this_empty;
            this_empty = true;
            continue;
        }
        bool repeats, atom_empty = survey_atom(rest, depth, shape);
        this_empty &= take_quantifier(rest, &repeats) == 0 || atom_empty;
        shape->repeats_nothing |= repeats && atom_empty;
    }
    return some_empty || this_empty;
}

regex_shape regex_shape_of(str pattern) {
    regex_shape shape = {0};
    (void)take_flags(&pattern);
    size_t anchor = str_has_prefix(pattern, STR("\\A")) ? 2 : str_has_prefix(pattern, STR("^"));
    bool is_optional = str_has_prefix(str_skip(pattern, anchor), STR("?"));
    shape.may_be_empty = survey_branches(&pattern, 0, &shape);
    shape.matches_once = anchor && !shape.has_branches && !is_optional;
    return shape;
}

/* Notations. */

typedef struct {
    strbuf out;
    bool from_java, in_class, any_case;
} speller;

/* Java's \p{Alpha} and its kin are ASCII's. Unicode's categories are spelled alike. */
static size_t add_property(speller *s, str rest) {
    static const char classes[] =
        "Lower Upper ASCII Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space";
    static const char categories[] = "L Lu Ll M Mn N Nd P S Sc Z Zs Cc";
    str name, after;
    if (!str_has_prefix(str_skip(rest, 1), STR("{")) ||
        !str_cut(str_skip(rest, 2), '}', &name, &after) || s->any_case)
        return 0;
    if (sql_word_in(name, classes))
        strbuf_format(&s->out, s->in_class ? "[:%s%s:]" : "[[:%s%s:]]",
                      rest.ptr[0] == 'P' ? "^" : "", str_lower(s->out.mem, name).ptr);
    else if (sql_word_in(name, categories))
        strbuf_format(&s->out, "\\%.*s", (int)name.len + 3, rest.ptr);
    else return 0;
    return name.len + 3;
}

static size_t add_java_escape(speller *s, str rest) {
    char c = rest.ptr[0];
    if ((c | 0x20) == 'p') return add_property(s, rest);
    if ((c | 0x20) == 'b' && !s->in_class) {
        strbuf_format(&s->out, "\\%c", c);
        return 1;
    }
    size_t digits = c == 'x' ? 2 : 4;
    if ((c != 'x' && c != 'u') || rest.len <= digits || s->any_case) return 0;
    for (size_t i = 1; i <= digits; i++)
        if (!isxdigit((unsigned char)rest.ptr[i])) return 0;
    if (c == 'u' && (rest.ptr[1] | 0x20) == 'd' && rest.ptr[2] > '7') return 0; /* half of a pair */
    strbuf_format(&s->out, "\\x{%.*s}", (int)digits, rest.ptr + 1);
    return digits + 1;
}

/* `rest` starts after a backslash. Returns how much of it was used: 0 if it cannot be carried. */
static size_t add_escape(speller *s, str rest) {
    if (rest.len == 0) return 0;
    char c = rest.ptr[0];
    const char *spaces =
        s->from_java ? "\\t-\\r " : "\\t\\n\\f\\r "; /* RE2's lack the vertical tab */
    if (c == 's') strbuf_format(&s->out, s->in_class ? "%s" : "[%s]", spaces);
    else if (c == 'S' && !s->in_class) strbuf_format(&s->out, "[^%s]", spaces);
    else if (c == 'S' && s->from_java) strbuf_text(&s->out, "[:^space:]");
    else if (c >= ' ' && c < 0x7F && (!isalnum((unsigned char)c) || strchr("dDwWtnrfAz", c)))
        strbuf_format(&s->out, "\\%c", c);
    else return s->from_java ? add_java_escape(s, rest) : 0;
    return 1;
}

/* Whether the text opens with something that only one of the two knows, or that they read apart. */
static bool differs(const speller *s, str rest) {
    char next = rest.len > 1 ? rest.ptr[1] : ' ';
    if (s->any_case && (rest.ptr[0] & 0x80)) return true; /* Java folds only ASCII */
    if (s->in_class) return rest.ptr[0] == '[' || (rest.ptr[0] == '&' && next == '&');
    if (rest.ptr[0] == '(' && next == '?')
        return !str_has_prefix(rest, STR("(?:")) &&
               !(s->from_java && rest.len > 3 && rest.ptr[2] == '<' &&
                 isalpha((unsigned char)rest.ptr[3]));
    if (rest.ptr[0] == '[') return next == ']' || str_has_prefix(rest, STR("[^]"));
    if (rest.ptr[0] == '{') return next < '0' || next > '9';
    return next == '+' && strchr("*+?}", rest.ptr[0]);
}

bool regex_respell(arena *mem, str pattern, regex_direction direction, str *out) {
    speller s = {.out = {.mem = mem}, .from_java = direction != REGEX_TO_JAVA};
    str flags = s.from_java ? take_flags(&pattern) : STR("");
    const char *dot = s.from_java ? "[^" JAVA_LINE_BREAKS "]" : "[^\\n]";
    if (str_find(flags, STR("s")) >= 0) dot = "(?s:.)";
    s.any_case = str_find(flags, STR("i")) >= 0;
    if (s.any_case) strbuf_text(&s.out, "(?i)");
    for (str rest = pattern; rest.ptr && rest.len > 0; rest = str_skip(rest, 1)) {
        char c = rest.ptr[0];
        size_t escaped = c == '\\' ? add_escape(&s, str_skip(rest, 1)) : 0;
        *out = str_clip(rest, 3);
        if (c == '\\' ? escaped == 0 : differs(&s, rest)) return false;
        if (escaped) {
            rest = str_skip(rest, escaped);
        } else if (c == '.' && !s.in_class) {
            strbuf_text(&s.out, dot);
        } else if (c == '$' && !s.in_class) {
            strbuf_text(&s.out,
                        direction == REGEX_TO_RE2 ? "(?:\\r\\n|[" JAVA_LINE_BREAKS "])?$" : "\\z");
        } else if (!s.in_class && str_has_prefix(rest, STR("(?<"))) {
            strbuf_text(&s.out, "(?P");
            rest = str_skip(rest, 1);
        } else {
            strbuf_char(&s.out, c);
            s.in_class = c == '[' || (s.in_class && c != ']');
        }
    }
    *out = s.out.len ? strbuf_str(&s.out) : STR("");
    return true;
}

bool regex_respell_replacement(arena *mem, str text, bool from_java, int groups, int shift,
                               str *out) {
    char mark = from_java ? '$' : '\\', new_mark = from_java ? '\\' : '$';
    strbuf spelled = {.mem = mem};
    if (shift) strbuf_text(&spelled, "$1");
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i], next = i + 1 < text.len ? text.ptr[i + 1] : '\0';
        if (c == mark && next >= '0' + shift && next <= '0' + groups) {
            strbuf_format(&spelled, "%c%c", new_mark, text.ptr[++i] + shift);
            /* Java reads on while the digits name a group, as in $01. */
            if (from_java && next == '0' && i + 1 < text.len &&
                strchr("0123456789", text.ptr[i + 1]))
                return false;
            continue;
        }
        if (c == '\\' && (from_java ? next != '\0' : next == '\\')) c = text.ptr[++i];
        else if (c == '\\' || c == mark) return false;
        if (c == '\\' || (!from_java && (c == '$' || (c >= '0' && c <= '9' && spelled.len))))
            strbuf_char(&spelled, '\\');
        strbuf_char(&spelled, c);
    }
    *out = spelled.len ? strbuf_str(&spelled) : STR("");
    return groups + shift <= REGEX_MOST_GROUPS;
}
