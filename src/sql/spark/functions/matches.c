/* Regular expressions. */
#include "sql/spark/functions/function.h"

#include "sql/spark/regex.h"

enum { MOST_REPEATS = 1000 }; /* that RE2 takes in {n} */

/* Makes the call fail for a text on which the two libraries would part. */
static void guard_text(spark_call *c, const char *texts, const char *cause) {
    arena *mem = c->scope->mem;
    const char *sql =
        str_format(mem, "CASE WHEN regexp_matches($1, $2) THEN ^{%.*s with %s} ELSE $1 END",
                   STR_ARG(c->name), cause)
            .ptr;
    c->args[0] = SPARK_FILL(c->scope, c->args[0].type, sql, c->args[0],
                            spark_text(c->scope, str_from(texts)));
}

/* Rewrites the pattern at `index` for RE2. */
static silt_status respell(spark_call *c, size_t index, bool uses_match) {
    str pattern = c->args[index].literal, spelled = STR_NULL;
    regex_shape shape = regex_shape_of(pattern);
    if (uses_match && shape.repeats_nothing)
        return spark_refuse(c, "a repeated group that can match nothing");
    if (!regex_respell(c->scope->mem, pattern,
                       uses_match ? REGEX_TO_RE2_DOLLAR_IS_END : REGEX_TO_RE2, &spelled))
        return spark_refuse(
            c, str_format(c->scope->mem, "\"%.*s\" in a regular expression", STR_ARG(spelled)).ptr);
    c->args[index] = spark_text(c->scope, spelled);
    if (uses_match && shape.has_dollar)
        guard_text(c, "[" JAVA_LINE_BREAKS "]$",
                   "$ cannot give Spark's value for text that ends in a line break");
    if (shape.has_word_edge)
        guard_text(c, "[^\\x00-\\x7F\\P{L}]|[^0-9\\P{Nd}]|\\p{Mn}",
                   "\\b cannot give Spark's value for letters outside ASCII");
    if (str_has_prefix(spelled, STR("(?i)")))
        guard_text(c, "[\\x{17F}\\x{212A}]",
                   "(?i) cannot give Spark's value for a long s or a Kelvin sign");
    return SILT_OK;
}

static silt_status test(spark_call *c) {
    return respell(c, 1, false);
}

static silt_status extract(spark_call *c) {
    regex_shape shape = regex_shape_of(c->args[1].literal);
    int64_t group = 0;
    if (c->count > 2 && (!spark_literal_integer(&c->args[2], &group) || group < 0 ||
                         group > shape.groups || group > REGEX_MOST_GROUPS))
        return spark_refuse(c, "a group that the pattern lacks, or one past the ninth,");
    if (sql_word_in(c->name, "regexp_extract_all regexp_count") && shape.may_be_empty)
        return spark_refuse(c, "a pattern that can match nothing");
    return respell(c, 1, true);
}

static silt_status replace(spark_call *c) {
    regex_shape shape = regex_shape_of(c->args[1].literal);
    str replacement = c->args[2].literal;
    if (!str_is(c->args[3].literal, "1")) return spark_refuse(c, "a position");
    if (shape.may_be_empty && !shape.matches_once && replacement.len > 0)
        return spark_refuse(c, "a pattern that can match nothing");
    if (!regex_respell_replacement(c->scope->mem, replacement, true, shape.groups, 0, &replacement))
        return spark_refuse(c, "this replacement, or more than nine groups,");
    c->args[2] = spark_text(c->scope, replacement);
    return respell(c, 1, true);
}

static silt_status prepare_split(spark_call *c, size_t index) {
    regex_shape shape = regex_shape_of(c->args[index].literal);
    if (shape.may_be_empty || shape.has_anchor)
        return spark_refuse(c, "a pattern that has an anchor or can match nothing");
    return respell(c, index, true);
}

/* What follows that many matches. */
static spark_value skipper(spark_call *c, size_t index, int64_t matches) {
    return spark_text(c->scope, str_format(c->scope->mem, "\\A(?:(?s:.)*?(?:%.*s)){%d}",
                                           STR_ARG(c->args[index].literal), (int)matches));
}

static silt_status split(spark_call *c) {
    int64_t limit = 0;
    if (!spark_literal_integer(&c->args[2], &limit) || limit > MOST_REPEATS)
        return spark_refuse(c, "such a limit");
    if (c->args[1].literal.len == 0 && limit <= 0) {
        c->sql = "CASE WHEN $1 = '' THEN [''] ELSE regexp_extract_all($1, '(?s:.)') END";
        return SILT_OK;
    }
    TRY(prepare_split(c, 1));
    if (limit <= 0) return SILT_OK;
    spark_push_argument(c, skipper(c, 1, limit - 1));
    c->sql = "CASE WHEN len(string_split_regex($1, $2)) > $3 THEN string_split_regex($1, $2)[:$3 - "
             "1] || "
             "[regexp_replace($1, $4, '')] ELSE string_split_regex($1, $2) END";
    return SILT_OK;
}

static silt_status split_to_map(spark_call *c) {
    TRY(prepare_split(c, 1));
    TRY(prepare_split(c, 2));
    spark_push_argument(c, skipper(c, 2, 1));
    c->type = spark_map_of(c->scope->mem, c->args[0].type, c->args[0].type);
    return SILT_OK;
}

/* Java's reading of a URL is followed only for those with a scheme and a plain host. */
#define URL_CHARACTER(more) "(?:[-\\w.~!$&'()*+,;=:" more "]|%[0-9a-fA-F]{2})"
#define HOST_LABEL(first) "[" first "](?:[-a-zA-Z0-9]*[a-zA-Z0-9])?"
#define URL                                                                                                        \
    "^([a-zA-Z][-a-zA-Z0-9+.]*)://((?:(" URL_CHARACTER("") "*)@)?((?:" HOST_LABEL("a-zA-Z0-9") "\\.)*" HOST_LABEL( \
        "a-zA-Z") ")(?::\\d{1,5})?)(((?:/" URL_CHARACTER("@/") "*)?)(?:\\?(" URL_CHARACTER("@/?") "*))?)(?:#(" URL_CHARACTER("@/?") "*))?$"

static silt_status parse_url(spark_call *c) {
    static const struct {
        const char *name, *mark; /* without which the part is NULL */
    } parts[] = {{"PROTOCOL", ""},       {"AUTHORITY", ""}, {"USERINFO", "^[^/]*//[^/?#]*@"},
                 {"HOST", ""},           {"FILE", ""},      {"PATH", ""},
                 {"QUERY", "^[^#]*\\?"}, {"REF", "#"}};
    size_t part = 0;
    while (part < COUNT_OF(parts) && !str_is(c->args[1].literal, parts[part].name)) part++;
    if (part == COUNT_OF(parts) || (c->count == 3 && !str_is(c->args[1].literal, "QUERY")))
        return spark_refuse(c, "this part");
    c->args[0] = SPARK_FILL(
        c->scope, c->type,
        "CASE WHEN NOT regexp_matches($1, $2) THEN ^{parse_url cannot give Spark's value without a "
        "scheme and a host name, or with characters that are not escaped} "
        "WHEN regexp_matches($1, $3) THEN regexp_extract($1, $2, $4) END",
        c->args[0], spark_text(c->scope, STR(URL)),
        spark_text(c->scope, str_from(parts[part].mark)),
        spark_integer(c->scope, (int64_t)part + 1));
    if (c->count == 2) return SILT_OK;
    c->args[2] = spark_text(
        c->scope, str_format(c->scope->mem, "(?:&|^)%.*s=([^&]*)", STR_ARG(c->args[2].literal)));
    c->sql = "CASE WHEN regexp_matches($1, $3) THEN regexp_extract($1, $3, 1) END";
    return respell(c, 2, true);
}

static const spark_function rows[] = {
    {"rlike regexp regexp_like", "sk", "?", "regexp_matches($1, $2)", test, .shown = "$U($*)"},
    {"regexp_extract", "sk|K", "s", "regexp_extract($1, $2, CAST($3 AS INTEGER))", extract, "1"},
    {"regexp_extract_all", "sk|K", "[s",
     "list_transform(regexp_extract_all($1, $2, CAST($3 AS INTEGER)), lambda #x: coalesce(#x, ''))",
     extract, "1"},
    {"regexp_substr", "sk", "s", "nullif(regexp_extract($1, $2), '')", extract},
    {"regexp_count", "sk", "i", "CAST(len(regexp_extract_all($1, $2)) AS INTEGER)", extract},
    {"regexp_replace", "skk|K", "s", "regexp_replace($1, $2, $3, 'g')", replace, "1"},
    {"split", "sk|K", "[s", "string_split_regex($1, $2)", split, "-1"},
    {"parse_url", "sk|k", "s", "$1", parse_url},
    {"str_to_map", "s|kk", "-",
     "map_from_entries(list_transform(string_split_regex($1, $2), lambda #x: "
     "row(string_split_regex(#x, $3)[1], "
     "CASE WHEN regexp_matches(#x, $3) THEN regexp_replace(#x, $4, '') END)))",
     split_to_map, "',', ':'"},
};
SPARK_FAMILY(spark_matches, rows);
