/* The functions that use what a regular expression matched, and not just whether it did. Java and
 * RE2 agree on that for fewer patterns: they part over matches of nothing, and over `$`. */
#include "sql/spark/to_spark/expr.h"

#include "sql/spark/regex.h"

static silt_status refuse(translator *t, const char *function, const char *cause) {
    return expr_refuse(t, NULL, "%s with %s cannot be stored" DIFFERS, function, cause);
}

static silt_status prepare(translator *t, const char *function, const regex_shape *shape,
                           expr *pattern) {
    if (shape->repeats_nothing)
        return refuse(t, function, "a repeated group that can match nothing");
    return expr_regex(t, pattern);
}

silt_status expr_fit_extract(translator *t, expr_list *arguments) {
    if (arguments->count == 2) {
        expr group;
        TRY(expr_number(t, STR("0"), STR_NULL, &group));
        VEC_PUSH(t->p.mem, arguments, group);
    }
    expr *given = arguments->items;
    regex_shape shape = regex_shape_of(given[1].literal);
    int64_t group = 0;
    if (!str_to_int64(given[2].literal, &group) || group > shape.groups ||
        group > REGEX_MOST_GROUPS)
        return refuse(t, "regexp_extract",
                      "a group that the pattern lacks, or one past the ninth,");
    return prepare(t, "regexp_extract", &shape, &given[1]);
}

silt_status expr_fit_replace(translator *t, expr_list *arguments) {
    expr *given = arguments->items;
    if (arguments->count == 4 && !str_is(given[3].literal, "g"))
        return refuse(t, "regexp_replace", "options other than 'g'");
    regex_shape shape = regex_shape_of(given[1].literal);
    /* Spark replaces every match, and DuckDB only the first unless it is told 'g'. */
    bool first_only = arguments->count == 3;
    str pattern = given[1].literal;

    if (shape.may_be_empty && !shape.matches_once && !first_only && given[2].literal.len > 0)
        return refuse(t, "regexp_replace", "a pattern that can match nothing");
    int shift = first_only && !shape.matches_once;
    if (shift) given[1].literal = str_format(t->p.mem, "^([\\d\\D]*?)(?:%.*s)", STR_ARG(pattern));
    str replacement = STR_NULL;
    if (!regex_respell_replacement(t->p.mem, given[2].literal, false, shape.groups, shift,
                                   &replacement))
        return refuse(t, "regexp_replace", "this replacement, or more than nine groups,");
    given[2] = expr_string(t, replacement);
    return prepare(t, "regexp_replace", &shape, &given[1]);
}

silt_status expr_fit_split(translator *t, expr_list *arguments) {
    regex_shape shape = regex_shape_of(arguments->items[1].literal);
    if (shape.may_be_empty || shape.has_anchor)
        return refuse(t, "split", "a pattern that has an anchor or can match nothing");
    return prepare(t, "split", &shape, &arguments->items[1]);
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
