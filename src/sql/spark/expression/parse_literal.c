/* Literals, and the parameters that stand for them. */
#include "sql/spark/expression/grammar.h"

#include "base/clock.h"
#include "protocol/interval_type.h"
#include "protocol/scalar.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

static void set_literal(arena *mem, spark_node *node, type_kind kind, str text) {
    node->type = type_new(mem, kind);
    node->text = text;
}

spark_node *spark_string_node(spark_parser *s, str value) {
    spark_node *node = spark_begin(s, SPARK_LITERAL, NULL);
    set_literal(s->p.mem, node, TYPE_STRING, value.len ? value : STR(""));
    return node;
}

/* Numbers. */

/* It has the digits that were written, less the leading zeros. */
static bool make_decimal(arena *mem, str digits, spark_node *node) {
    size_t end = strcspn(digits.ptr, "eE"), point = strcspn(digits.ptr, ".");
    int64_t exponent = 0;
    if (end < digits.len && (!str_to_int64(str_skip(digits, end + 1), &exponent) ||
                             exponent > INT32_MAX || exponent < INT32_MIN))
        return false;
    int64_t scale = (point < end ? (int64_t)(end - point - 1) : 0) - exponent;
    if (scale > DECIMAL_MAX_PRECISION) return false;
    scalar value = {.kind = TYPE_DECIMAL, .scale = scale < 0 ? 0 : (int)scale};
    bool was_cut = false;
    if (!decimal_parse(digits, value.scale, &value.decimal, &was_cut)) return false;
    data_type *type = type_new(mem, TYPE_DECIMAL);
    for (int128 rest = value.decimal; rest || !type->precision; rest /= 10) type->precision++;
    type->scale = value.scale;
    if (type->precision < type->scale) type->precision = type->scale;
    node->type = type;
    node->text = scalar_format(mem, &value);
    return true;
}

static bool make_number(arena *mem, type_kind kind, str digits, spark_node *node) {
    scalar value;
    if (kind == TYPE_DECIMAL) return make_decimal(mem, digits, node);
    if (!scalar_parse(&(data_type){.kind = kind}, digits, &value)) return false;
    set_literal(mem, node, kind, scalar_format(mem, &value));
    return kind < TYPE_FLOAT || isfinite(value.real);
}

static silt_status parse_number(parser *p, spark_node *node) {
    static const struct {
        const char *suffix;
        type_kind kind;
    } suffixes[] = {{"Y", TYPE_BYTE},  {"S", TYPE_SHORT},  {"L", TYPE_LONG},
                    {"F", TYPE_FLOAT}, {"D", TYPE_DOUBLE}, {"BD", TYPE_DECIMAL}};
    const char *sign = parser_accept(p, "-") ? "-" : "";
    str digits = p->token.text;
    while (isalpha((unsigned char)digits.ptr[digits.len - 1])) digits.len--;
    str suffix = str_skip(p->token.text, digits.len);
    digits = str_format(p->mem, "%s%.*s", sign, STR_ARG(digits));
    bool fits = false;
    for (size_t i = 0; suffix.len && i < COUNT_OF(suffixes); i++)
        if (str_is_nocase(suffix, suffixes[i].suffix))
            fits = make_number(p->mem, suffixes[i].kind, digits, node);
    if (!suffix.len && strpbrk(digits.ptr, "eE"))
        fits = make_number(p->mem, TYPE_DOUBLE, digits, node);
    else if (!suffix.len)
        fits = (!strchr(digits.ptr, '.') && (make_number(p->mem, TYPE_INTEGER, digits, node) ||
                                             make_number(p->mem, TYPE_LONG, digits, node))) ||
               make_decimal(p->mem, digits, node);
    if (!fits) return parser_fail(p, "a number that fits its type, without too many digits");
    node->is_position = node->type->kind == TYPE_INTEGER;
    parser_advance(p);
    return SILT_OK;
}

/* Intervals. */

static const struct {
    const char *names;
    interval_unit field;
    int64_t size; /* in months or microseconds; 0 for that of `field` */
} interval_units[] = {{"YEAR YEARS", UNIT_OF_YEARS, 0},
                      {"MONTH MONTHS", UNIT_OF_MONTHS, 0},
                      {"WEEK WEEKS", UNIT_OF_DAYS, 7 * MICROS_PER_DAY},
                      {"DAY DAYS", UNIT_OF_DAYS, 0},
                      {"HOUR HOURS", UNIT_OF_HOURS, 0},
                      {"MINUTE MINUTES", UNIT_OF_MINUTES, 0},
                      {"SECOND SECONDS", UNIT_OF_SECONDS, 0},
                      {"MILLISECOND MILLISECONDS", UNIT_OF_SECONDS, 1000},
                      {"MICROSECOND MICROSECONDS", UNIT_OF_SECONDS, 1}};

/* A sign, then a number or a string. */
static bool accept_amount(parser *p, int *sign, str *amount) {
    parser ahead = *p;
    *sign = parser_accept_any(&ahead, "- +") && sql_token_is(ahead.previous, "-") ? -1 : 1;
    if (ahead.token.kind != TOKEN_NUMBER && ahead.token.kind != TOKEN_SPARK_STRING) return false;
    *amount = str_trim(sql_token_value(p->mem, ahead.token));
    parser_advance(&ahead);
    *p = ahead;
    return true;
}

/* Adds an amount and its unit, such as 3 DAYS, if they stand here. */
static bool accept_interval_part(parser *p, data_type *type, int128 *total) {
    parser ahead = *p;
    int sign = 1;
    str amount = STR_NULL;
    if (!accept_amount(&ahead, &sign, &amount)) return false;
    for (size_t i = 0; i < COUNT_OF(interval_units); i++) {
        if (!parser_accept_any(&ahead, interval_units[i].names)) continue;
        uint8_t field = (uint8_t)interval_units[i].field;
        type_kind kind = field <= UNIT_OF_MONTHS ? TYPE_INTEGER : TYPE_LONG;
        int64_t size = interval_units[i].size ? interval_units[i].size : interval_unit_size(field);
        bool has_fraction = size == interval_unit_size(UNIT_OF_SECONDS), was_cut = false;
        int128 count = 0;
        if (!decimal_parse(amount, has_fraction ? 6 : 0, &count, &was_cut) || was_cut ||
            count > INT64_MAX || count < -INT64_MAX || (type->kind && type->kind != kind))
            return false;
        *total += sign * count * (has_fraction ? 1 : size);
        if (!type->kind || field < type->interval.first) type->interval.first = field;
        if (field > type->interval.last) type->interval.last = field;
        type->kind = kind;
        int128 most = kind == TYPE_INTEGER ? INT32_MAX : INT64_MAX;
        if (*total > most || *total < -most) return false;
        *p = ahead;
        return true;
    }
    return false;
}

static silt_status parse_interval(parser *p, spark_node *node) {
    static const char expected[] = "an interval of years and months, or of days and time";
    data_type *type = type_new(p->mem, TYPE_VOID);
    parser ahead = *p;
    int sign = 1;
    str amount = STR_NULL;
    int128 total = 0;
    bool is_string = p->token.kind == TOKEN_SPARK_STRING;
    if (!accept_amount(&ahead, &sign, &amount)) return parser_fail(p, expected);
    if (sql_token_is(parser_peek(&ahead), "TO")) {
        TRY(spark_parse_interval_fields(&ahead, type));
        int64_t count = 0;
        str fields = str_skip(interval_type_name(p->mem, type->interval), strlen("interval"));
        str literal = str_format(p->mem, "INTERVAL '%.*s'%.*s", STR_ARG(amount), STR_ARG(fields));
        if (!interval_literal_parse(type->interval, literal, &count) || count == INT64_MIN)
            return parser_fail(p, expected);
        total = (int128)sign * count;
        *p = ahead;
    } else if (is_string && amount.len && isalpha((unsigned char)amount.ptr[amount.len - 1])) {
        parser inner = parser_start_spark(p->mem, amount, p->err);
        parser_accept(&inner, "INTERVAL");
        while (accept_interval_part(&inner, type, &total)) continue;
        if (inner.token.kind != TOKEN_END || !type->kind) return parser_fail(p, expected);
        *p = ahead;
    } else {
        if (!accept_interval_part(p, type, &total)) return parser_fail(p, expected);
        while (accept_interval_part(p, type, &total)) continue;
        if (p->token.kind == TOKEN_NUMBER) return parser_fail(p, expected);
    }
    node->type = type;
    node->text = str_format(p->mem, "%" PRId64, (int64_t)total);
    return SILT_OK;
}

/* Parameters. */

static bool at_parameter(const parser *p) {
    return p->token.kind == TOKEN_PARAMETER ||
           (sql_token_is(p->token, ":") && parser_peek(p).kind == TOKEN_WORD);
}

static const silt_param *find_parameter(spark_parser *s, str name) {
    int64_t position = 0;
    if (name.len == 0) position = (int64_t)s->params_taken + 1;
    if (name.len == 0 || str_to_int64(name, &position)) {
        if (position < 1 || (size_t)position > s->param_count) return NULL;
        if ((size_t)position > s->params_taken) s->params_taken = (size_t)position;
        return &s->params[position - 1];
    }
    s->params_taken = s->param_count;
    for (size_t i = 0; i < s->param_count; i++)
        if (s->params[i].name && str_is_nocase(name, s->params[i].name)) return &s->params[i];
    return NULL;
}

static bool set_parameter(arena *mem, const silt_param *param, spark_node *node) {
    str data = param->size > 0 ? (str){param->data, param->size} : STR("");
    switch (param->kind) {
    case SILT_PARAM_NULL: set_literal(mem, node, TYPE_VOID, STR_NULL); return true;
    case SILT_PARAM_BOOL:
        set_literal(mem, node, TYPE_BOOLEAN, str_from(param->integer ? "true" : "false"));
        return true;
    case SILT_PARAM_INT:
        set_literal(mem, node, param->integer == (int32_t)param->integer ? TYPE_INTEGER : TYPE_LONG,
                    str_format(mem, "%" PRId64, param->integer));
        return true;
    case SILT_PARAM_DOUBLE:
        set_literal(mem, node, TYPE_DOUBLE,
                    scalar_format(mem, &(scalar){.kind = TYPE_DOUBLE, .real = param->real}));
        return true;
    case SILT_PARAM_TEXT:
    case SILT_PARAM_BLOB:
        set_literal(mem, node, param->kind == SILT_PARAM_TEXT ? TYPE_STRING : TYPE_BINARY,
                    str_copy(mem, data));
        return data.ptr && (param->kind == SILT_PARAM_BLOB || str_is_utf8(data));
    }
    return false;
}

static silt_status parse_parameter(spark_parser *s, spark_node *node) {
    parser *p = &s->p;
    str name = parser_accept(p, ":") ? p->token.text : str_skip(p->token.text, 1);
    const silt_param *param = find_parameter(s, name);
    if (!param || !set_parameter(p->mem, param, node))
        return error_set(p->err, SILT_INVALID, NULL, "no %svalue was given for parameter %.*s (%s)",
                         param ? "valid " : "", STR_ARG(str_clip(p->token.text, 100)),
                         parser_position(p->mem, p->text, p->token.text.ptr));
    parser_advance(p);
    if (!param->type) return SILT_OK;
    /* The type and the text of its value are DuckDB's, in either dialect. */
    node->type = sql_type_with_intervals(p->mem, str_from(param->type));
    node->is_duckdb_text = true;
    if (node->type && param->kind != SILT_PARAM_BLOB) return SILT_OK;
    return error_set(p->err, SILT_UNSUPPORTED, NULL,
                     "a parameter of type %.100s is not supported in Spark's SQL", param->type);
}

/* Strings. */

silt_status spark_parse_string(spark_parser *s, str *out) {
    parser *p = &s->p;
    if (at_parameter(p)) {
        spark_node value = {0};
        parser before = *p;
        TRY(parse_parameter(s, &value));
        *out = value.text;
        return value.type->kind == TYPE_STRING && out->ptr ? SILT_OK
                                                           : parser_fail(&before, "a string");
    }
    if (p->token.kind != TOKEN_SPARK_STRING) return parser_fail(p, "a string in quotes");
    strbuf text = {.mem = p->mem};
    for (; p->token.kind == TOKEN_SPARK_STRING; parser_advance(p)) {
        str part = sql_token_value(p->mem, p->token);
        if (!str_is_utf8(part)) return parser_fail(p, "valid UTF-8");
        strbuf_add(&text, part);
    }
    *out = text.len ? strbuf_str(&text) : STR("");
    return SILT_OK;
}

static silt_status parse_typed(spark_parser *s, spark_node *node) {
    static const char *const names[] = {[TYPE_BINARY] = "X",
                                        [TYPE_DATE] = "DATE",
                                        [TYPE_TIMESTAMP] = "TIMESTAMP TIMESTAMP_LTZ",
                                        [TYPE_TIMESTAMP_NTZ] = "TIMESTAMP_NTZ"};
    for (type_kind kind = TYPE_BINARY; kind <= TYPE_TIMESTAMP_NTZ; kind++) {
        bool is_foreign =
            kind == TYPE_TIMESTAMP && s->p.is_stored && parser_accept(&s->p, "TIMESTAMPTZ");
        if (!is_foreign && !parser_accept_any(&s->p, names[kind])) continue;
        node->type = type_new(s->p.mem, kind);
        node->is_hex = kind == TYPE_BINARY;
        return spark_parse_string(s, &node->text);
    }
    return error_set(s->p.err, SILT_UNSUPPORTED, NULL,
                     "a literal of type %.*s is not supported in Spark's SQL (%s)",
                     STR_ARG(str_clip(s->p.token.text, 100)),
                     parser_position(s->p.mem, s->p.text, s->p.token.text.ptr));
}

static bool at_interval(const parser *p) {
    parser ahead = *p;
    if (!parser_accept(&ahead, "INTERVAL")) return false;
    if (!parser_accept_any(&ahead, "- +"))
        return ahead.token.kind == TOKEN_NUMBER || ahead.token.kind == TOKEN_SPARK_STRING;
    for (size_t i = 0; i < COUNT_OF(interval_units); i++)
        if (sql_token_in(parser_peek(&ahead), interval_units[i].names)) return true;
    return false;
}

silt_status spark_parse_literal(spark_parser *s, spark_node **out) {
    parser *p = &s->p;
    spark_node node = {.kind = SPARK_LITERAL, .span = p->token.text};
    *out = NULL;
    if (p->token.kind == TOKEN_NUMBER ||
        (sql_token_is(p->token, "-") && parser_peek(p).kind == TOKEN_NUMBER)) {
        TRY(parse_number(p, &node));
    } else if (p->token.kind == TOKEN_SPARK_STRING) {
        node.type = type_new(p->mem, TYPE_STRING);
        TRY(spark_parse_string(s, &node.text));
    } else if (at_parameter(p)) {
        TRY(parse_parameter(s, &node));
    } else if (parser_accept(p, "NULL")) {
        set_literal(p->mem, &node, TYPE_VOID, STR_NULL);
    } else if (parser_accept_any(p, "TRUE FALSE")) {
        set_literal(p->mem, &node, TYPE_BOOLEAN, str_lower(p->mem, p->previous.text));
    } else if (at_interval(p)) {
        parser_advance(p);
        TRY(parse_interval(p, &node));
    } else if (p->token.kind == TOKEN_WORD && parser_peek(p).kind == TOKEN_SPARK_STRING &&
               !sql_token_is(p->token, "CASE")) {
        TRY(parse_typed(s, &node));
    } else {
        return SILT_OK;
    }
    *out = NEW(p->mem, spark_node);
    **out = node;
    return spark_finish(s, *out, out);
}
