/* The functions that use what a regular expression matched, and not just whether it did. Java and
 * RE2 agree on that for fewer patterns: they part over matches of nothing, and over `$`. */
#include "sql/spark/expr.h"

#include "sql/quote.h"

enum { MOST_GROUPS = 9, MOST_NESTING = 100 };

typedef struct {
    int groups;
    bool may_be_empty, has_branches; /* both of the whole pattern */
    bool repeats_nothing;            /* a repeated group can match no text */
    bool has_anchor, has_dollar;
} regex_shape;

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
    bool is_anchor = c == '^' || c == '$' || (end == 2 && strchr("Az", rest->ptr[1]));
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

static regex_shape shape_of(str pattern) {
    regex_shape shape = {0};
    shape.may_be_empty = survey_branches(&pattern, 0, &shape);
    return shape;
}

static silt_status refuse(translator *t, const char *function, const char *cause) {
    return expr_refuse(t, NULL, "%s with %s cannot be stored" DIFFERS, function, cause);
}

/* Rewrites the pattern. Java's `$` also stands before a last line break without taking it, which
 * RE2 cannot do: so such a text fails its statement, and for all others the two agree. */
static silt_status prepare(translator *t, const char *function, const regex_shape *shape,
                           expr *text, expr *pattern) {
    if (shape->repeats_nothing)
        return refuse(t, function, "a repeated group that can match nothing");
    TRY(expr_regex(t, true, pattern));
    if (!shape->has_dollar || t->from != SQL_SPARK) return SILT_OK;
    arena *mem = t->p.mem;
    str problem = str_format(
        mem, "%s with $ cannot give Spark's value for text that ends in a line break", function);
    *text = expr_make(t, text->type, BINDS_ATOM,
                      "CASE WHEN CASE WHEN regexp_matches(%s, '[" JAVA_LINE_BREAKS
                      "]$') THEN silt_refuse(%s) END THEN NULL ELSE %s END",
                      text->text.ptr, sql_text(mem, problem), text->text.ptr);
    return SILT_OK;
}

silt_status expr_fit_extract(translator *t, expr_list *arguments) {
    if (arguments->count == 2) {
        expr group;
        TRY(expr_number(t, t->from == SQL_SPARK ? STR("1") : STR("0"), STR_NULL, &group));
        VEC_PUSH(t->p.mem, arguments, group);
    }
    expr *given = arguments->items;
    regex_shape shape = shape_of(given[1].literal);
    int64_t group = 0;
    if (!str_to_int64(given[2].literal, &group) || group > shape.groups || group > MOST_GROUPS)
        return refuse(t, "regexp_extract",
                      "a group that the pattern lacks, or one past the ninth,");
    return prepare(t, "regexp_extract", &shape, &given[0], &given[1]);
}

/* Java names a group $1 and RE2 \1. With `shift`, one more group now stands before them all. */
static bool respell_replacement(translator *t, int groups, int shift, expr *replacement) {
    bool from_java = t->from == SQL_SPARK;
    char mark = from_java ? '$' : '\\', new_mark = from_java ? '\\' : '$';
    str text = replacement->literal;
    strbuf out = {.mem = t->p.mem};
    if (shift) strbuf_text(&out, "$1");
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i], next = i + 1 < text.len ? text.ptr[i + 1] : '\0';
        if (c == mark && next >= '0' + shift && next <= '0' + groups) {
            strbuf_format(&out, "%c%c", new_mark, text.ptr[++i] + shift);
            /* Java reads on while the digits name a group, as in $01. */
            if (from_java && next == '0' && i + 1 < text.len &&
                strchr("0123456789", text.ptr[i + 1]))
                return false;
            continue;
        }
        if (c == '\\' && (from_java ? next != '\0' : next == '\\')) c = text.ptr[++i];
        else if (c == '\\' || c == mark) return false;
        if (c == '\\' || (!from_java && (c == '$' || (c >= '0' && c <= '9' && out.len))))
            strbuf_char(&out, '\\');
        strbuf_char(&out, c);
    }
    *replacement = expr_string(t, strbuf_str(&out));
    return groups + shift <= MOST_GROUPS;
}

silt_status expr_fit_replace(translator *t, expr_list *arguments) {
    expr *given = arguments->items;
    if (arguments->count == 4 && !str_is(given[3].literal, "g"))
        return refuse(t, "regexp_replace", "options other than 'g'");
    regex_shape shape = shape_of(given[1].literal);
    /* Spark replaces every match, and DuckDB only the first unless it is told 'g'. */
    bool first_only = t->from == SQL_DUCKDB && arguments->count == 3;
    str pattern = given[1].literal;
    size_t anchor = str_has_prefix(pattern, STR("^"))     ? 1
                    : str_has_prefix(pattern, STR("\\A")) ? 2
                                                          : 0;
    bool matches_once =
        anchor && !shape.has_branches && !str_has_prefix(str_skip(pattern, anchor), STR("?"));
    if (shape.may_be_empty && !matches_once && !first_only && given[2].literal.len > 0)
        return refuse(t, "regexp_replace", "a pattern that can match nothing");
    int shift = first_only && !matches_once;
    if (shift) given[1].literal = str_format(t->p.mem, "^([\\d\\D]*?)(?:%.*s)", STR_ARG(pattern));
    if (!respell_replacement(t, shape.groups, shift, &given[2]))
        return refuse(t, "regexp_replace", "this replacement, or more than nine groups,");
    return prepare(t, "regexp_replace", &shape, &given[0], &given[1]);
}

silt_status expr_fit_split(translator *t, expr_list *arguments) {
    regex_shape shape = shape_of(arguments->items[1].literal);
    if (shape.may_be_empty || shape.has_anchor)
        return refuse(t, "split", "a pattern that has an anchor or can match nothing");
    return prepare(t, "split", &shape, &arguments->items[0], &arguments->items[1]);
}

silt_status expr_fit_plain_split(translator *t, expr_list *arguments) {
    str separator = arguments->items[1].literal;
    strbuf pattern = {.mem = t->p.mem};
    for (size_t i = 0; i < separator.len; i++) {
        if (strchr("\\.[]{}()*+?^$|", separator.ptr[i])) strbuf_char(&pattern, '\\');
        strbuf_char(&pattern, separator.ptr[i]);
    }
    arguments->items[1] = expr_string(t, strbuf_str(&pattern));
    return SILT_OK;
}
