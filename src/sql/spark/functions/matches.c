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

/* Gives the pattern's shape, which means nothing until its notation is known to be one of ours. */
static silt_status survey(const spark_call *c, size_t index, regex_shape *out) {
    str pattern = c->args[index].literal, part = STR_NULL;
    *out = regex_shape_of(pattern);
    if (regex_respell(c->scope->mem, pattern, REGEX_TO_RE2, &part)) return SILT_OK;
    return spark_refuse(
        c, str_format(c->scope->mem, "\"%.*s\" in a regular expression", STR_ARG(part)).ptr);
}

/* Rewrites the pattern at `index` for RE2. */
static silt_status respell(spark_call *c, size_t index, bool uses_match) {
    str pattern = c->args[index].literal, spelled = STR_NULL;
    regex_shape shape;
    TRY(survey(c, index, &shape));
    if (uses_match && shape.repeats_nothing)
        return spark_refuse(c, "a repeated group that can match nothing");
    regex_direction direction = uses_match ? REGEX_TO_RE2_DOLLAR_IS_END : REGEX_TO_RE2;
    if (!regex_respell(c->scope->mem, pattern, direction, &spelled))
        return spark_refuse(c, "this pattern");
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
    regex_shape shape;
    TRY(survey(c, 1, &shape));
    int64_t group = 0;
    if (c->count > 2 && (!spark_literal_integer(&c->args[2], &group) || group < 0 ||
                         group > shape.groups || group > REGEX_MOST_GROUPS))
        return spark_refuse(c, "a group that the pattern lacks, or one past the ninth,");
    if (sql_word_in(c->name, "regexp_extract_all regexp_count") && shape.may_be_empty)
        return spark_refuse(c, "a pattern that can match nothing");
    return respell(c, 1, true);
}

static silt_status replace(spark_call *c) {
    regex_shape shape;
    TRY(survey(c, 1, &shape));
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
    regex_shape shape;
    TRY(survey(c, index, &shape));
    if (shape.may_be_empty || shape.has_anchor)
        return spark_refuse(c, "a pattern that has an anchor or can match nothing");
    return respell(c, index, true);
}

/* What follows that many matches. */
static spark_value skipper(spark_call *c, size_t index, int64_t matches) {
    return spark_text(c->scope, str_format(c->scope->mem, "\\A(?:(?s:.)*?(?:%.*s)){%d}",
                                           STR_ARG(c->args[index].literal), (int)matches));
}

/* Java counts a character of four bytes as two. */
static silt_status find_match(spark_call *c) {
    TRY(respell(c, 1, true));
    spark_push_argument(c, spark_text(c->scope, str_format(c->scope->mem, "\\A((?s:.)*?)(?:%.*s)",
                                                           STR_ARG(c->args[1].literal))));
    return SILT_OK;
}

/* The formats of to_number that are S, $, nines with commas, and a fraction, in that order. */
static silt_status read_number(spark_call *c) {
    arena *mem = c->scope->mem;
    str format = c->args[1].literal, whole, fraction, group;
    strbuf groups = {.mem = mem};
    bool has_sign = str_has_prefix(format, STR("S")),
         has_dollar = str_has_prefix(str_skip(format, has_sign), STR("$"));
    if (!str_cut(str_skip(format, (size_t)has_sign + has_dollar), '.', &whole, &fraction))
        fraction = STR("");
    size_t digits = 0;
    for (bool more = true; more; digits += group.len) {
        more = str_cut(whole, ',', &group, &whole);
        if (group.len == 0 || strspn(group.ptr, "9") < group.len ||
            digits + group.len + fraction.len > DECIMAL_MAX_PRECISION ||
            strspn(fraction.ptr, "09") < fraction.len)
            return spark_refuse(c, "this format");
        /* Either what came before and then a full group, or only this one. */
        str before = str_copy(mem, strbuf_str(&groups));
        groups.len = 0;
        if (before.len) strbuf_format(&groups, "(?:%s),\\d{%zu}|", before.ptr, group.len);
        strbuf_format(&groups, "\\d{1,%zu}", group.len);
    }
    const char *tail = fraction.len ? str_format(mem, "(?:\\.\\d{1,%zu})?", fraction.len).ptr : "";
    c->args[1] =
        spark_text(c->scope, str_format(mem, "^%s%s(?:%s)%s$", has_sign ? "[-+]?" : "",
                                        has_dollar ? "\\$" : "", strbuf_str(&groups).ptr, tail));
    c->type = spark_decimal(mem, (int)(digits + fraction.len), (int)fraction.len);
    return SILT_OK;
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

#define NUMBER_IF_PLAIN(is_unclear)                                                                \
    "CASE WHEN regexp_matches($1, $2) THEN CAST(regexp_replace($1, '[$$,]', '', 'g') AS $T) "      \
    "WHEN " is_unclear " THEN ^{to_number cannot give Spark's value for text that does not "       \
    "plainly follow its format} END"

static const spark_function rows[] = {
    {"rlike regexp regexp_like", "sk", "?", "regexp_matches($1, $2)", test, .shown = "$U($*)"},
    {"regexp_extract", "sk|K", "s", "regexp_extract($1, $2, CAST($3 AS INTEGER))", extract, "1"},
    {"regexp_extract_all", "sk|K", "[s",
     "list_transform(regexp_extract_all($1, $2, CAST($3 AS INTEGER)), lambda #x: coalesce(#x, ''))",
     extract, "1"},
    {"regexp_substr", "sk", "s", "nullif(regexp_extract($1, $2), '')", extract},
    {"regexp_count", "sk", "i", "CAST(len(regexp_extract_all($1, $2)) AS INTEGER)", extract},
    {"regexp_instr", "sk", "i",
     "CAST(CASE WHEN regexp_matches($1, $2) THEN length(regexp_replace(regexp_extract($1, $3, 1), "
     "'[\\x{10000}-\\x{10FFFF}]', '..', 'g')) + 1 "
     "WHEN $1 IS NOT NULL THEN 0 END AS INTEGER)",
     find_match, .shown = "$0($*, 0)"},
    {"to_number", "sk", "-", NUMBER_IF_PLAIN("$1 IS NOT NULL"), read_number},
    {"try_to_number", "sk", "-",
     NUMBER_IF_PLAIN("regexp_matches($1, '^[-+$$.,\\d\\s\\pZ\\pC]*\\d[-+$$.,\\d\\s\\pZ\\pC]*$$')"),
     read_number},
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
