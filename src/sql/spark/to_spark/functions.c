/* The functions that may be stored from DuckDB's SQL. What is not listed here is refused. */
#include "sql/spark/to_spark/expr.h"

#include "sql/spark/kernels/kernel.h"

/* Arguments, a letter each; a final + allows more of the last:
 *   s string   b binary   n number   i integer   x decimal   f FLOAT or DOUBLE   ? boolean
 *   d DATE   t DATE or a timestamp   z TIMESTAMPTZ   T TIMESTAMP   l list   m map   * anything
 *   h what Spark can hash   = anything, and all such are brought to one type
 * and for those that must be written out:
 *   p a number from 1   w one from 0   N a negative one   k a string   e one that is not empty
 *   r a regular expression   W one for the whole string   c one character   2 the number 256
 *   j Java's date format   % strftime's   u a unit   U a unit of days   J a JSON path
 * Results: S string, I INT, L BIGINT, F DOUBLE, ? boolean, D DATE, Z TIMESTAMPTZ, T TIMESTAMP,
 * B binary, 1 the first argument's type, = the common one, [ a list of that, R a rounded decimal,
 * A a list of strings.
 *
 * In the templates $0 is the function's name, $1 to $3 are arguments, #1 to #3 the same as
 * operands, !1 a bare unit, $* all of them, and $| all of them joined by ||. A template says in
 * Spark's SQL what a user means by the call. */
typedef struct {
    const char *names, *arguments;
    char result;
    const char *to_spark;
} function_rule;

#define SAME "$0($*)"
#define SPLIT_BY_PATTERN "string_split_regex str_split_regex regexp_split_to_array"
#define SPLIT_BY_TEXT "split string_split str_split"

static const function_rule rules[] = {
    {"coalesce", "=+", '=', SAME},
    {"ifnull nvl", "==", '=', "coalesce($*)"},
    {"nullif", "==", '1', SAME},
    {"greatest least", "==+", '=', SAME},
    {"if", "?==", '=', SAME},
    {"isnull", "*", '?', SAME},
    {"isnotnull", "*", '?', SAME},

    {"abs", "n", '1', SAME},
    {"sign", "n", 'F', SAME},
    {"floor ceil ceiling", "f", 'L', SAME},
    {"floor ceil ceiling", "i", 'L', SAME},
    {"floor ceil ceiling round", "x", 'R', SAME},
    {"round", "xw", 'R', SAME},
    {"round", "i", '1', SAME},
    {"round", "f", '1', SAME},

    {"round", "fw", '1', SAME},
    {"rint", "n", 'F', SAME},
    {"sqrt", "n", 'F', SAME},
    {"ln log10 log2", "n", 'F', SAME},
    {"log", "n", 'F', "log10($1)"},
    {"exp sin cos tan atan cbrt degrees radians", "n", 'F', SAME},
    {"pow power", "nn", 'F', SAME},
    {"pmod", "ip", '1', SAME},
    {"isnan", "f", '?', SAME},

    {"length len char_length character_length", "s", 'I', "length($1)"},
    {"length octet_length", "b", 'I', "length($1)"},
    {"octet_length strlen", "s", 'I', "octet_length($1)"},
    {"upper lower ucase lcase md5 sha1", "s", 'S', SAME},
    {"sha2", "s2", 'S', SAME},
    {"sha256", "s", 'S', "sha2($1, 256)"},
    {"trim ltrim rtrim", "s", 'S', SAME},
    {"substring substr", "sp", 'S', "substring($*)"},
    {"substring substr", "spw", 'S', "substring($*)"},
    {"substring substr", "sN", 'S', "substring($*)"},
    {"left right", "sw", 'S', SAME},
    {"left right", "si", 'S', "$0($1, if(#2 < 0, length($1) + #2, $2))"},
    {"substring_index", "scp", 'S', SAME},
    {"substring_index", "scN", 'S', SAME},
    {"lpad rpad", "swe", 'S', SAME},
    {"repeat", "sw", 'S', SAME},
    {"replace", "sss", 'S', SAME},
    {"concat", "s+", 'S', "concat_ws('', $*)"}, /* DuckDB's passes over NULL */
    {"concat_ws", "ss+", 'S', SAME},
    {"contains", "ss", '?', SAME},
    {"startswith starts_with prefix", "ss", '?', "startswith($*)"},
    {"endswith ends_with suffix", "ss", '?', "endswith($*)"},
    {"instr strpos", "ss", 'I', "instr($*)"},
    {"split_part", "sep", 'S', SAME},
    {"regexp_like regexp_matches rlike regexp", "sr", '?', "(#1 RLIKE $2)"},
    {"regexp_full_match", "sW", '?', "(#1 RLIKE $2)"},
    {"unhex", "k", 'B', SAME},
    {"regexp_extract", "sk", 'S', SAME},
    {"regexp_extract", "skw", 'S', SAME},
    {"regexp_replace", "skk", 'S', SAME},
    {"regexp_replace", "skkk", 'S', "regexp_replace($1, $2, $3)"},
    {"split", "seN", 'A', SAME},
    {SPLIT_BY_TEXT, "se", 'A', "split($*)"},
    {SPLIT_BY_PATTERN, "se", 'A', "split($*)"},
    {"get_json_object", "sJ", 'S', SAME},

    /* DuckDB's own hash() may change with its release, so a typed one is Spark's too. */
    {"hash", "h+", 'I', SAME},
    {"xxhash64", "h+", 'L', SAME},
    {"crc32", "s", 'L', SAME},
    {"crc32", "b", 'L', SAME},
    {"current_user session_user user", "", 'S', "current_user()"},

    {"year quarter month day dayofmonth dayofyear weekofyear", "t", 'I', SAME},
    {"hour minute second", "t", 'I', SAME},
    {"week", "t", 'I', "weekofyear($1)"},
    {"dayofweek", "t", 'I', "(dayofweek($1) - 1)"},
    {"weekday", "t", 'I', "(dayofweek($1) - 1)"},
    {"isodow", "t", 'I', "(weekday($1) + 1)"},
    {"date to_date", "t", 'D', "CAST($1 AS DATE)"},
    {"date to_date", "s", 'D', "CAST($1 AS DATE)"},
    {"to_timestamp", "s", 'Z', "CAST($1 AS TIMESTAMP)"},
    {"to_timestamp timestamp_seconds", "i", 'Z', "to_timestamp($1)"},
    {"from_unixtime", "i", 'S', SAME},
    {"unix_timestamp", "t", 'L', SAME},
    {"last_day", "t", 'D', SAME},
    {"make_date", "iii", 'D', SAME},
    {"date_add", "ti", 'D', SAME},
    {"date_sub", "ti", 'D', SAME},
    {"add_months", "ti", 'D', SAME},
    {"datediff", "tt", 'I', SAME},
    {"date_format", "tj", 'S', SAME},
    {"strftime", "t%", 'S', "date_format($*)"},
    {"date_trunc datetrunc", "Ud", 'D', "CAST(date_trunc($*) AS DATE)"},
    {"date_trunc datetrunc", "uz", 'Z', "date_trunc($*)"},
    {"date_trunc datetrunc", "ut", 'T', "CAST(date_trunc($*) AS TIMESTAMP_NTZ)"},
    {"timestampadd", "uiz", 'Z', "timestampadd(!1, $2, $3)"},
    {"timestampadd", "uiT", 'T', "timestampadd(!1, $2, $3)"},
    {"trunc", "tU", 'D', SAME},
    {"from_utc_timestamp", "te", 'Z', SAME},
    {"current_date today", "", 'D', "current_date()"},
    {"current_timestamp now get_current_timestamp", "", 'Z', "current_timestamp()"},
    {"localtimestamp", "", 'T', SAME},

    {"array list_value", "", '[', "array()"},
    {"array list_value", "=+", '[', "array($*)"},
    {"size cardinality array_size array_length len length", "l", 'I', "array_size($1)"},
    {"size cardinality", "m", 'I', "size($1)"},
};

/* For a generated column, these take the place of the rules above that have the same names. */
static const function_rule generating_rules[] = {
    {"contains", "ss", '?', "(instr($*) > 0)"},
    {"startswith starts_with prefix", "ss", '?', "(instr($*) = 1)"},
    {"endswith ends_with suffix", "ss", '?', "(right($1, length($2)) = #2)"},
    {"split_part", "scp", 'S',
     "substring_index(substring_index(#1 || repeat($2, $3), $2, $3), $2, -1)"},
    {"split_part", "sep", 'S', NULL},
    {"size cardinality array_size array_length len length", "l", 'I',
     "CASE WHEN #1 IS NOT NULL THEN size($1) END"},
};

/* What more some rules' arguments need, by the rule's `names`. */
static const struct {
    const char *names;
    expr_fit *fit;
} fittings[] = {
    {"regexp_extract", expr_fit_extract},
    {"regexp_replace", expr_fit_replace},
    {SPLIT_BY_PATTERN, expr_fit_split},
    {SPLIT_BY_TEXT, expr_fit_plain_split},
    {"split", expr_fit_split},
    {"from_utc_timestamp", expr_fit_zone},
};

static const char *const units[][2] = {
    {"year", "year years yyyy yy"}, {"quarter", "quarter"},      {"month", "month months mm mon"},
    {"week", "week weeks"},         {"day", "day days dd"},      {"hour", "hour hours"},
    {"minute", "minute minutes"},   {"second", "second seconds"}};
enum { UNITS_OF_DAYS = 4 }; /* those that Spark's trunc() takes */

static const char *unit_of(expr e, size_t count) {
    for (size_t i = 0; e.type->kind == TYPE_STRING && i < count; i++)
        if (sql_word_in(e.literal, units[i][1])) return units[i][0];
    return NULL;
}

static bool literal_fits(expr e, char letter) {
    int64_t number = 0;
    if (!e.literal.ptr) return false;
    if (letter == '2') return type_is_integer(e.type) && str_is(e.literal, "256");
    if (strchr("pwN", letter)) {
        if (!type_is_integer(e.type) || !str_to_int64(e.literal, &number) || number > INT32_MAX)
            return false;
        return letter == 'N' ? number < 0 : number >= (letter == 'p');
    }
    if (letter == 'J') return e.type->kind == TYPE_STRING && spark_json_path_is_known(e.literal);
    if (letter == 'u') return unit_of(e, COUNT_OF(units));
    if (letter == 'U') return unit_of(e, UNITS_OF_DAYS);
    if (letter == 'c' && e.literal.len != 1) return false;
    return e.type->kind == TYPE_STRING && (letter != 'e' || e.literal.len > 0);
}

static bool argument_fits(expr e, char letter) {
    if (e.interval) return false;
    switch (letter) {
    case 's': return expr_is(e, TYPE_STRING);
    case 'b': return e.type->kind == TYPE_BINARY;
    case '?': return expr_is(e, TYPE_BOOLEAN);
    case 'n': return type_is_number(e.type);
    case 'i': return type_is_integer(e.type);
    case 'x': return e.type->kind == TYPE_DECIMAL;
    case 'f': return type_is_real(e.type);
    case 'd': return e.type->kind == TYPE_DATE;
    case 't': return type_is_time(e.type);
    case 'z': return e.type->kind == TYPE_TIMESTAMP;
    case 'T': return e.type->kind == TYPE_TIMESTAMP_NTZ;
    case 'l': return e.type->kind == TYPE_ARRAY;
    case 'm': return e.type->kind == TYPE_MAP;
    case 'h': return !type_contains(e.type, TYPE_MAP) && !type_contains(e.type, TYPE_VARIANT);
    case '*':
    case '=': return true;
    default: return literal_fits(e, letter);
    }
}

static char letter_at(const char *letters, size_t index) {
    size_t fixed = strcspn(letters, "+");
    return letters[index < fixed ? index : fixed - 1];
}

static bool rule_fits(const function_rule *rule, const expr_list *arguments) {
    size_t fixed = strcspn(rule->arguments, "+");
    if (arguments->count < fixed || (arguments->count > fixed && !rule->arguments[fixed]))
        return false;
    for (size_t i = 0; i < arguments->count; i++)
        if (!argument_fits(arguments->items[i], letter_at(rule->arguments, i))) return false;
    return true;
}

static silt_status respell_arguments(translator *t, const char *letters, expr_list *arguments) {
    for (size_t i = 0; i < arguments->count; i++) {
        expr *e = &arguments->items[i];
        char letter = letter_at(letters, i);
        if (letter == 'W') e->literal = str_format(t->p.mem, "^(?:%s)$", e->literal.ptr);
        if (letter == 'r' || letter == 'W') TRY(expr_regex(t, e));

        if (letter == 'j' || letter == '%') TRY(expr_date_pattern(t, letter == 'j', e));
        if (letter == 'u' || letter == 'U')
            *e = expr_string(t, str_from(unit_of(*e, COUNT_OF(units))));
    }
    return SILT_OK;
}

static const data_type *rounded_decimal(translator *t, const expr_list *arguments) {
    data_type *type = type_copy(t->p.mem, arguments->items[0].type);
    int64_t scale = 0;
    if (arguments->count > 1 && !str_to_int64(arguments->items[1].literal, &scale)) scale = 0;
    if (scale > type->scale) scale = type->scale;
    type->precision += (int)scale - type->scale + 1;
    if (type->precision > DECIMAL_MAX_PRECISION) type->precision = DECIMAL_MAX_PRECISION;
    type->scale = (int)scale;
    return type;
}

static const data_type *result_type(translator *t, char result, const expr_list *arguments,
                                    const data_type *common) {
    static const char letters[] = "SILF?DZTB";
    static const type_kind kinds[] = {TYPE_STRING,    TYPE_INTEGER,       TYPE_LONG,
                                      TYPE_DOUBLE,    TYPE_BOOLEAN,       TYPE_DATE,
                                      TYPE_TIMESTAMP, TYPE_TIMESTAMP_NTZ, TYPE_BINARY};
    if (result == '=') return common;
    if (result == '1') return arguments->items[0].type;
    if (result == 'R') return rounded_decimal(t, arguments);
    if (result == 'A') common = expr_type(t, TYPE_STRING);
    else if (result != '[') return expr_type(t, kinds[strchr(letters, result) - letters]);
    data_type *list = type_new(t->p.mem, TYPE_ARRAY);
    list->element = (data_type *)common; /* shared, as it may be large; nothing changes it */
    return list;
}

static str fill_template(translator *t, const char *template, str name,
                         const expr_list *arguments) {
    strbuf out = {.mem = t->p.mem};
    for (const char *c = template; *c; c++) {
        if (*c == '!') { /* only ever a unit, which is one of our own words by now */
            strbuf_add(&out, arguments->items[*++c - '1'].literal);
            continue;
        }
        if (*c != '$' && *c != '#') {
            strbuf_char(&out, *c);
            continue;
        }
        binding_power power = *c == '#' ? BINDS_ATOM : BINDS_OR;
        c++;
        if (*c == '0') strbuf_add(&out, name);
        if (*c >= '1' && *c <= '3')
            strbuf_text(&out, expr_text(t, arguments->items[*c - '1'], power));
        for (size_t i = 0; (*c == '*' || *c == '|') && i < arguments->count; i++) {
            if (i > 0) strbuf_text(&out, *c == '*' ? ", " : " || ");
            strbuf_text(&out, expr_text(t, arguments->items[i], *c == '*' ? BINDS_OR : BINDS_ATOM));
        }
    }
    return strbuf_str(&out);
}

static silt_status apply_rule(translator *t, const function_rule *rule, str name,
                              expr_list *arguments, expr *out) {
    if (sql_word_in(name,
                    "length len char_length character_length octet_length isnull isnotnull size"))
        t->foreign_uses -= arguments->items[0].is_foreign && !arguments->items[0].type->lacking.ptr;
    TRY(respell_arguments(t, rule->arguments, arguments));
    for (size_t i = 0; i < COUNT_OF(fittings); i++)
        if (strcmp(rule->names, fittings[i].names) == 0) TRY(fittings[i].fit(t, arguments));
    const data_type *common = expr_type(t, TYPE_VOID);
    size_t first = strcspn(rule->arguments, "=");
    if (rule->arguments[first])
        TRY(expr_unify(t, name.ptr, arguments->items + first, arguments->count - first, &common));
    *out = expr_make(t, result_type(t, rule->result, arguments, common), BINDS_ATOM, "%s",
                     fill_template(t, rule->to_spark, name, arguments).ptr);
    return expr_check_size(t);
}

/* Both dialects turn a number or a date into text for these. */
static silt_status stringify_arguments(translator *t, str name, expr_list *arguments) {
    if (!sql_word_in(name, "concat concat_ws")) return SILT_OK;
    for (size_t i = 0; i < arguments->count; i++)
        if (!expr_is(arguments->items[i], TYPE_STRING))
            TRY(expr_cast(t, expr_type(t, TYPE_STRING), false, &arguments->items[i]));
    return SILT_OK;
}

static const function_rule *find_rule(const function_rule *table, size_t count, str name,
                                      const expr_list *arguments) {
    for (size_t i = 0; i < count; i++) {
        if (sql_word_in(name, table[i].names) && (!arguments || rule_fits(&table[i], arguments)))
            return &table[i];
    }
    return NULL;
}

silt_status expr_call(translator *t, str name, expr_list *arguments, expr *out) {
    name = str_lower(t->p.mem, name);
    if (str_is(name, "mod") && arguments->count == 2) {
        *out = arguments->items[0];
        return expr_arithmetic(t, "%", out, arguments->items[1]);
    }
    TRY(stringify_arguments(t, name, arguments));
    const function_rule *rule =
        t->generates ? find_rule(generating_rules, COUNT_OF(generating_rules), name, arguments)
                     : NULL;
    if (!rule) rule = find_rule(rules, COUNT_OF(rules), name, arguments);
    if (rule && rule->to_spark) return apply_rule(t, rule, name, arguments, out);
    bool is_known = find_rule(rules, COUNT_OF(rules), name, NULL);
    return expr_refuse(t, "The manual's page on tables lists the functions that can be stored.",
                       "the function %.100s%s cannot be used in a stored expression" DIFFERS,
                       name.ptr, is_known ? ", with these arguments," : "");
}
