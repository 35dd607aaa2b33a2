/* Operators. */
#include "sql/spark/functions/function.h"

#include "protocol/scalar.h"

enum { LEAST_SCALE = 6, LONG_DECIMAL_DIGITS = 18, MOST_INSTANTS = 16 };

#define INFIX "($1 $0 $2)"
#define BY_ZERO "^{division by zero. Use try_divide or try_mod to get NULL instead.}"

static int larger(int a, int b) {
    return a > b ? a : b;
}

/* Arithmetic. */

static char operation_of(const spark_call *c) {
    static const char *const names[][2] = {{"+", "+ try_add"},      {"-", "- try_subtract"},
                                           {"*", "* try_multiply"}, {"/", "/ try_divide"},
                                           {"%", "% mod try_mod"},  {"d", "div"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (sql_word_in(c->name, names[i][1])) return names[i][0][0];
    return 'p'; /* pmod */
}

/* Past 38 digits, Spark gives up the fraction's, down to six. */
static const data_type *adjusted(arena *mem, int whole, int scale) {
    if (whole + scale > DECIMAL_MAX_PRECISION)
        scale = larger(DECIMAL_MAX_PRECISION - whole, scale < LEAST_SCALE ? scale : LEAST_SCALE);
    return spark_decimal(mem, larger(whole + scale, 1), scale);
}

static const data_type *decimal_result(arena *mem, char operation, const data_type *a,
                                       const data_type *b) {
    int whole[] = {spark_whole_digits(a), spark_whole_digits(b)},
        scale = larger(a->scale, b->scale);
    if (operation == '*') return adjusted(mem, whole[0] + whole[1] + 1, a->scale + b->scale);
    if (operation == '/')
        return adjusted(mem, whole[0] + b->scale, larger(LEAST_SCALE, a->scale + b->precision + 1));
    if (operation == '+' || operation == '-')
        return adjusted(mem, larger(whole[0], whole[1]) + 1, scale);
    return adjusted(mem, whole[0] < whole[1] ? whole[0] : whole[1], scale);
}

static const char *by_kernel(const spark_call *c, const data_type *type, const char *name,
                             const char *right) {
    arena *mem = c->scope->mem;
    return spark_from_unscaled(
        mem, type,
        str_format(mem, "@decimal_%s($1, %s, %d, %d)", name, right, type->precision, type->scale)
            .ptr);
}

/* It gives NULL for a divisor of zero, as before ANSI mode. */
static bool spares_zero(const spark_call *c) {
    return c->scope->is_stored || (c->function->traits & SPARK_LENIENT);
}

/* DuckDB has no DIV of decimals. Less the remainder, the quotient is whole. */
static silt_status divide_whole(spark_call *c) {
    spark_value rest;
    TRY(spark_apply(c->scope, c->at, "%", c->args, 2, &rest));
    if (c->args[0].is_volatile || c->args[1].is_volatile ||
        c->args[0].type->precision + rest.type->scale - c->args[0].type->scale >=
            DECIMAL_MAX_PRECISION)
        return spark_refuse_types(c);
    TRY(spark_apply(c->scope, c->at, "-", (spark_value[]){c->args[0], rest}, 2, &c->args[0]));
    c->type = spark_type(TYPE_LONG);
    c->sql = "CAST(@decimal_divide($1, $2, 38, 0) AS $T)";
    return SILT_OK;
}

static silt_status decimal_arithmetic(spark_call *c, char operation) {
    arena *mem = c->scope->mem;
    for (size_t i = 0; i < 2; i++) {
        const spark_value *value = &c->args[c->args[i].type->kind == TYPE_VOID ? 1 - i : i];
        TRY(spark_cast_argument(c, i, spark_as_decimal(mem, value)));
    }
    if (operation == 'd') return divide_whole(c);
    const data_type *a = c->args[0].type, *b = c->args[1].type;
    const data_type *type = c->type = decimal_result(mem, operation, a, b);
    const char *divisor = spares_zero(c) ? "nullif($2, 0)" : "$2";
    bool is_roomy = type->precision < DECIMAL_MAX_PRECISION;
    if (operation == '/') {
        c->sql = by_kernel(c, type, "divide", divisor);
    } else if (operation == '%') {
        c->sql = by_kernel(c, type, "remainder", divisor);
    } else if (operation == 'p') {
        spark_value rest, lifted;
        if (c->args[0].is_volatile || c->args[1].is_volatile)
            return spark_refuse(c, "a random value");
        TRY(spark_apply(c->scope, c->at, "%", c->args, 2, &rest));
        TRY(spark_apply(c->scope, c->at, "+", (spark_value[]){rest, c->args[1]}, 2, &lifted));
        c->args[0] = rest;
        spark_push_argument(c, lifted);
        c->sql = "CASE WHEN $1 < 0 AND $2 > 0 THEN CAST($3 AS $T) ELSE $1 END";
    } else if (operation != '*') {
        c->sql =
            is_roomy
                ? str_format(mem, "CAST(CAST($1 AS $T) %c CAST($2 AS $T) AS $T)", operation).ptr
                : by_kernel(c, type, "add", operation == '+' ? "$2" : "-$2");
    } else if (is_roomy) { /* DuckDB would keep the product of two narrow ones in 18 digits */
        int precision = type->precision > LONG_DECIMAL_DIGITS
                            ? larger(a->precision, LONG_DECIMAL_DIGITS + 1)
                            : a->precision;
        c->sql =
            str_format(mem, "CAST(CAST($1 AS DECIMAL(%d,%d)) * $2 AS $T)", precision, a->scale).ptr;
    } else {
        c->sql = by_kernel(c, type, "multiply", "$2");
    }
    return SILT_OK;
}

static bool is_safe_divisor(const spark_value *value) {
    scalar number;
    return type_is_number(value->type) && value->literal.ptr &&
           scalar_parse(spark_type(TYPE_DOUBLE), value->literal, &number) && number.real > 0;
}

/* Spark adds the divisor to a negative remainder, and lets that sum wrap around. */
static const char *wrapping_pmod(const spark_call *c, const char *otherwise) {
    const char *half =
        c->type->kind == TYPE_LONG ? "CAST(9223372036854775808 AS HUGEINT)" : "2147483648";
    const char *sum = "CAST($1 % $2 AS HUGEINT) + $2";
    return str_format(c->scope->mem,
                      "CASE WHEN %s < -%s THEN CAST((%s + 2 * %s) %% $2 AS $T) ELSE %s END", sum,
                      half, sum, half, otherwise)
        .ptr;
}

static const char *division(const spark_call *c, char operation, bool is_safe) {
    const char *sql = operation == '/'   ? "($1 / $2)"
                      : operation == 'd' ? "($1 // $2)"
                                         : "($1 % $2)";
    if (operation == 'p') sql = "CASE WHEN $1 % $2 < 0 THEN ($1 % $2 + $2) % $2 ELSE $1 % $2 END";
    if (operation == 'p' && type_is_integer(c->type))
        sql = "CAST(CASE WHEN $1 % $2 < 0 AND $2 > 0 THEN $1 % $2 + $2 ELSE $1 % $2 END AS $T)";
    if (is_safe) return sql;
    if (operation == 'p' && (c->type->kind == TYPE_INTEGER || c->type->kind == TYPE_LONG))
        sql = wrapping_pmod(c, sql);
    /* DuckDB fails on the remainder of the least integer by -1. */
    bool has_remainder = type_is_integer(c->type) && operation != 'd';
    return str_format(c->scope->mem, "CASE WHEN $2 = 0 AND $1 IS NOT NULL THEN %s%s ELSE %s END",
                      spares_zero(c) ? "NULL" : BY_ZERO,
                      has_remainder ? " WHEN $2 = -1 THEN $1 - $1" : "", sql)
        .ptr;
}

silt_status spark_arithmetic(spark_call *c) {
    char operation = operation_of(c);
    const data_type *a = c->args[0].type, *b = c->args[1].type;
    const data_type *type = spark_wider_type(c->scope->mem, a, b);
    if (type && type->kind == TYPE_VOID)
        type = spark_type(operation == 'd' ? TYPE_LONG : TYPE_DOUBLE);
    if (type && operation == '/' &&
        (type->kind == TYPE_STRING || (a->kind == TYPE_VOID && type_is_number(type))))
        type = spark_type(TYPE_DOUBLE);
    if (!type || !type_is_number(type) || (operation == 'd' && type_is_real(type)))
        return spark_refuse_types(c);
    if (type->kind == TYPE_DECIMAL) return decimal_arithmetic(c, operation);
    bool is_safe = is_safe_divisor(&c->args[1]);
    for (size_t i = 0; i < 2; i++) TRY(spark_cast_argument(c, i, type));
    c->type = operation == '/'   ? spark_type(TYPE_DOUBLE)
              : operation == 'd' ? spark_type(TYPE_LONG)
                                 : type;
    for (size_t i = 0; i < 2; i++) TRY(spark_cast_argument(c, i, c->type));
    if (!strchr("+-*", operation)) c->sql = division(c, operation, is_safe);
    else
        c->sql = str_format(c->scope->mem, "%s($1 %c $2)",
                            c->function->traits & SPARK_LENIENT ? "TRY" : "", operation)
                     .ptr;
    return SILT_OK;
}

/* Times and intervals. */

static void swap_operands(spark_call *c) {
    spark_value first = c->args[0];
    c->args[0] = c->args[1];
    c->args[1] = first;
}

static silt_status shift_text(spark_call *c) {
    spark_value shifted;
    TRY(spark_cast_argument(c, 0, spark_type(TYPE_TIMESTAMP)));
    TRY(spark_apply(c->scope, c->at, c->name.ptr, c->args, 2, &shifted));
    spark_become(c, shifted);
    return spark_cast_argument(c, 0, c->type = spark_type(TYPE_STRING));
}

static silt_status shift_time(spark_call *c) {
    if (type_is_time(c->args[1].type)) swap_operands(c);
    if (!type_is_time(c->args[0].type)) return spark_refuse_types(c);
    const data_type *by = c->args[1].type;
    bool is_back = str_is(c->name, "-"), is_date = c->args[0].type->kind == TYPE_DATE;
    if (type_is_integer(by)) {
        c->shown = is_back ? "date_sub($*)" : "date_add($*)";
        return is_date ? spark_become_call(c, is_back ? "date_sub" : "date_add", c->args, 2)
                       : spark_refuse_types(c);
    }
    c->args[1] = SPARK_FILL(c->scope, spark_type(TYPE_LONG), spark_interval_count(by), c->args[1]);
    if (is_back) c->args[1] = SPARK_FILL(c->scope, spark_type(TYPE_LONG), "(-$1)", c->args[1]);
    if (is_date && by->interval.last > UNIT_OF_DAYS)
        TRY(spark_cast_argument(c, 0, spark_type(TYPE_TIMESTAMP)));
    c->type = c->args[0].type;
    if (c->type->kind == TYPE_TIMESTAMP)
        c->sql = by->kind == TYPE_INTEGER ? "@add_months($1, $2)" : "@add_micros($1, $2)";
    else
        c->sql = by->kind == TYPE_INTEGER ? "CAST($1 + @year_month($2) AS $T)"
                                          : "CAST($1 + @day_time($2) AS $T)";
    if (c->type->kind == TYPE_DATE && by->kind == TYPE_LONG)
        c->shown = is_back ? "date_add($1, (- extractansiintervaldays($2)))"
                           : "date_add($1, extractansiintervaldays($2))";
    return SILT_OK;
}

static silt_status subtract(spark_call *c) {
    if (!type_is_time(c->args[0].type) && !type_is_time(c->args[1].type))
        return spark_arithmetic(c);
    /* Of an instant and a wall clock, it is the instant that is converted. */
    type_kind a = c->args[0].type->kind, b = c->args[1].type->kind;
    if ((a == TYPE_TIMESTAMP && b == TYPE_TIMESTAMP_NTZ) ||
        (a == TYPE_TIMESTAMP_NTZ && b == TYPE_TIMESTAMP))
        return SILT_OK;
    TRY(spark_unify(c->scope, c->at, "-", c->args, 2));
    if (c->args[0].type->kind == TYPE_DATE)
        c->type = spark_interval(c->scope->mem, UNIT_OF_DAYS, UNIT_OF_DAYS);
    return SILT_OK;
}

static void take_counts(spark_call *c) {
    for (size_t i = 0; i < c->count; i++)
        if (type_is_interval(c->args[i].type))
            c->args[i] = SPARK_FILL(c->scope, spark_type(TYPE_LONG),
                                    spark_interval_count(c->args[i].type), c->args[i]);
}

static silt_status add_intervals(spark_call *c) {
    c->type = spark_wider_type(c->scope->mem, c->args[0].type, c->args[1].type);
    take_counts(c);
    c->sql = spark_interval_from(c->scope->mem, c->type, "$1 $0 $2");
    return SILT_OK;
}

static silt_status scale_interval(spark_call *c) {
    if (!type_is_interval(c->args[0].type)) swap_operands(c);
    take_counts(c);
    const data_type *by = c->args[1].type;
    bool divides = str_is(c->name, "/");
    const char *count =
        divides ? "@half_up($1 / CASE WHEN $2 <> 0 THEN $2 WHEN $2 = 0 THEN 'nan'::DOUBLE END)"
                : "@half_up($1 * CAST($2 AS DOUBLE))";
    if (!type_is_real(by)) {
        TRY(spark_cast_argument(c, 0, spark_decimal(c->scope->mem, 20, 0)));
        TRY(spark_cast_argument(c, 1, spark_as_decimal(c->scope->mem, &c->args[1])));
        count = divides ? "CAST(@decimal_divide($1, $2, 38, 0) AS BIGINT)"
                        : "CAST(@decimal_multiply($1, $2, 38, 0) AS BIGINT)";
    }
    c->sql = spark_interval_from(c->scope->mem, c->type, count);
    return SILT_OK;
}

/* Comparisons. */

/* A CHAR(n) is compared with a literal as if both were padded to one length. */
static silt_status pad_for_char(spark_call *c, size_t index) {
    const data_type *type = c->args[index].type;
    int64_t length = type->max_length;
    if (!type->is_char) return SILT_OK;
    for (size_t i = 0; i < c->count; i++) {
        const spark_value *other = &c->args[i];
        if (other->type->kind != TYPE_STRING || !(other->type->is_char || spark_is_constant(other)))
            return SILT_OK;
        if (other->type->max_length > length) length = other->type->max_length;
    }
    spark_value size = spark_integer(c->scope, length);
    for (size_t i = 0; i < c->count; i++)
        if (c->args[i].type->max_length < length)
            c->args[i] = SPARK_FILL(
                c->scope, spark_type(TYPE_STRING),
                "rpad(rtrim($1, ' '), CAST(greatest($2, length(rtrim($1, ' '))) AS INTEGER), ' ')",
                c->args[i], size);
    return SILT_OK;
}

/* The index of a DATE or TIMESTAMP_NTZ that is compared with constant instants; `count` if none is.
 */
static size_t find_wall_clock(const spark_call *c) {
    size_t index = c->count == 2 && spark_is_constant(&c->args[0]);
    const spark_value *clock = &c->args[index];
    if (!type_is_time(clock->type) || clock->type->kind == TYPE_TIMESTAMP || clock->is_volatile ||
        clock->sql.len > REPEATED_BYTES || c->count > MOST_INSTANTS)
        return c->count;
    for (size_t i = 0; i < c->count; i++)
        if (i != index &&
            (c->args[i].type->kind != TYPE_TIMESTAMP || !spark_is_constant(&c->args[i])))
            return c->count;
    return index;
}

/* Away from a change of the clocks, the instants can be read as wall clocks instead. DuckDB picks
 * the branch ahead of time, and then sees the bare column. */
static silt_status compare_wall_clocks(spark_call *c, size_t index) {
    spark_value clocks[MOST_INSTANTS], calm[MOST_INSTANTS], all_calm;
    for (size_t i = 0, count = 0; i < c->count; i++) {
        clocks[i] = SPARK_FILL(c->scope, spark_type(TYPE_TIMESTAMP_NTZ),
                               i == index ? "$1" : "@local($1)", c->args[i]);
        if (i != index) calm[count++] = SPARK_FILL(c->scope, c->type, "@is_calm($1)", c->args[i]);
    }
    TRY(spark_apply(c->scope, c->at, "and", calm, c->count - 1, &all_calm));
    TRY(spark_cast_argument(c, index, spark_type(TYPE_TIMESTAMP)));
    spark_template test = {.scope = c->scope,
                           .sql = c->sql,
                           .type = c->type,
                           .args = c->args,
                           .count = c->count,
                           .name = c->name};
    spark_value exact = spark_fill(&test);
    test.args = clocks;
    spark_become(c, SPARK_FILL(c->scope, c->type, "CASE WHEN $1 THEN $2 ELSE $3 END", all_calm,
                               spark_fill(&test), exact));
    return SILT_OK;
}

/* Integers are left as they are, which is exact, so that nothing hides a column from skipping. */
static silt_status compare(spark_call *c) {
    size_t clock = find_wall_clock(c);
    if (clock < c->count) return compare_wall_clocks(c, clock);
    bool all_integers = true;
    TRY(pad_for_char(c, c->args[1].type->is_char));
    for (size_t i = 0; i < c->count; i++) all_integers &= type_is_integer(c->args[i].type);
    for (size_t i = 0; c->count == 2 && i < 2; i++)
        if (type_is_integer(c->args[i].type) && c->args[1 - i].type->kind == TYPE_DECIMAL)
            TRY(spark_cast_argument(c, i, spark_as_decimal(c->scope->mem, &c->args[i])));
    if (!all_integers) TRY(spark_unify(c->scope, c->at, "a comparison", c->args, c->count));
    TRY(spark_check_order(c));
    bool needs_order = sql_word_in(c->name, "< <= > >= between");
    for (size_t i = 0; needs_order && i < c->count; i++)
        c->args[i] = spark_order_key(c->scope, c->args[i]);
    return SILT_OK;
}

/* Each bound is brought to one type with the value by itself, and none is padded. */
static silt_status between(spark_call *c) {
    for (size_t i = 0; i < c->count; i++)
        if (c->args[i].type->is_char) c->args[i].type = spark_type(TYPE_STRING);
    if (type_equal(c->args[1].type, c->args[2].type)) return compare(c);
    spark_value held = c->args[0], tests[2];
    if (held.is_volatile) return compare(c);
    for (size_t i = 0; i < 2; i++)
        TRY(spark_apply(c->scope, c->at, i ? "<=" : ">=", (spark_value[]){held, c->args[i + 1]}, 2,
                        &tests[i]));
    return spark_become_call(c, "and", tests, 2);
}

/* Spark reads a backslash as an escape even with no ESCAPE. */
static silt_status like(spark_call *c) {
    str pattern = c->args[1].literal;
    bool is_plain = c->count == 2 && pattern.ptr && !memchr(pattern.ptr, '\\', pattern.len);
    if (c->count == 2) spark_push_argument(c, spark_text(c->scope, STR("\\")));
    if (c->args[2].literal.len != 1)
        return spark_refuse(c, "an ESCAPE that is not one plain character");
    for (size_t i = 0; str_is(c->name, "ilike") && i < 2; i++)
        c->args[i] = SPARK_FILL(c->scope, c->args[i].type, "@lower($1)", c->args[i]);
    if (c->given == 3 && str_is(c->name, "like") && !str_is(c->args[2].literal, "\\"))
        c->shown = "$1 LIKE $2 ESCAPE '$3'";
    if (is_plain) c->sql = "($1 LIKE $2)";
    return SILT_OK;
}

/* Its name is as in not-ilike-all. */
static silt_status like_several(spark_call *c) {
    spark_value subject = c->args[0], held = spark_hold(subject), all;
    size_t count = c->count - 1;
    spark_value *tests = NEW_ARRAY(c->scope->mem, spark_value, count);
    for (size_t i = 0; i < count; i++)
        if (!spark_is_constant(&c->args[i + 1])) held = subject;
    if (held.is_volatile) return spark_refuse(c, "a random value");
    held.name = subject.name;
    for (size_t i = 0; i < count; i++) {
        TRY(spark_apply(c->scope, c->at, str_find(c->name, STR("ilike")) < 0 ? "like" : "ilike",
                        (spark_value[]){held, c->args[i + 1]}, 2, &tests[i]));
        if (str_has_prefix(c->name, STR("not")))
            TRY(spark_apply(c->scope, c->at, "not", &tests[i], 1, &tests[i]));
    }
    TRY(spark_apply(c->scope, c->at, str_has_suffix(c->name, STR("all")) ? "and" : "or", tests,
                    count, &all));
    c->names[0] = all.name;
    if (str_find(c->name, STR("ilike")) < 0)
        c->names[0] = str_format(c->scope->mem, "%slike%s(%.*s)",
                                 str_has_prefix(c->name, STR("not")) ? "not" : "",
                                 c->name.ptr + c->name.len - strlen("all"), STR_ARG(subject.name));
    spark_become(c, held.sql.ptr == subject.sql.ptr ? all : spark_release(c->scope, subject, all));
    return SILT_OK;
}

static silt_status test_null(spark_call *c) {
    return c->args[0].type->kind == TYPE_VARIANT && !c->scope->is_stored
               ? spark_refuse(c, "a variant, whose JSON null silt takes for NULL,")
               : SILT_OK;
}

/* Bits. */

static silt_status of_integers(spark_call *c) {
    if (c->type->kind == TYPE_VOID)
        TRY(spark_cast_argument(c, 0, c->type = spark_type(TYPE_INTEGER)));
    return type_is_integer(c->type) ? SILT_OK : spark_refuse_types(c);
}

static const spark_function rows[] = {
    {"and or", "?+", "?", NULL, spark_join_tests, .shown = "$1"},
    {"not", "?", "?", "(NOT $1)", .shown = "(NOT $1)"},
    {"= < <= > >=", "**", "?", INFIX, compare, .shown = INFIX},
    {"!=", "**", "?", "($1 <> $2)", compare, .shown = "(NOT ($1 = $2))"},
    {"<=>", "**", "?", "($1 IS NOT DISTINCT FROM $2)", compare, .shown = INFIX,
     .traits = SPARK_NEVER_NULL},
    {"equal_null", "**", "?", "($1 IS NOT DISTINCT FROM $2)", compare, .traits = SPARK_NEVER_NULL},
    {"isnull", "*", "?", "($1 IS NULL)", test_null, .shown = "($1 IS NULL)",
     .traits = SPARK_NEVER_NULL},
    {"isnotnull", "*", "?", "($1 IS NOT NULL)", test_null, .shown = "($1 IS NOT NULL)",
     .traits = SPARK_NEVER_NULL},
    {"in", "**+", "?", "($1 IN ($+))", compare, .shown = "($1 IN ($+))"},
    {"between", "***", "?", "($1 BETWEEN $2 AND $3)", between},
    {"like", "ss|k", "?", "($1 LIKE $2 ESCAPE $3)", like, .shown = "$1 LIKE $2"},
    {"ilike", "ss|k", "?", "($1 LIKE $2 ESCAPE $3)", like, .shown = "ilike($1, $2)"},
    {"like-any like-all ilike-any ilike-all not-like-any not-like-all not-ilike-any not-ilike-all",
     "ss+", "?", NULL, like_several, .shown = "$1"},

    {"+ -", "dI", "-", NULL, shift_time, .traits = SPARK_EXACT},
    {"+", "Id", "-", NULL, shift_time, .traits = SPARK_EXACT},
    {"+ -", "YY", "-", NULL, add_intervals, .shown = INFIX, .traits = SPARK_EXACT},
    {"+ -", "DD", "-", NULL, add_intervals, .shown = INFIX, .traits = SPARK_EXACT},
    {"+ -", "sD", "-", NULL, shift_text, .shown = "$1 $0 $2", .traits = SPARK_EXACT},
    {"+ -", "*Y", "-", NULL, shift_time, .shown = "$1 $0 $2"},
    {"+ -", "*D", "-", NULL, shift_time, .shown = "$1 $0 $2"},
    {"+", "Y*", "-", NULL, shift_time, .shown = "$2 $0 $1"},
    {"+", "D*", "-", NULL, shift_time, .shown = "$2 $0 $1"},
    {"* /", "Yn", "Y", NULL, scale_interval, .shown = INFIX, .traits = SPARK_EXACT},
    {"* /", "Dn", "D", NULL, scale_interval, .shown = INFIX, .traits = SPARK_EXACT},
    {"*", "nY", "Y", NULL, scale_interval, .shown = "($2 * $1)", .traits = SPARK_EXACT},
    {"*", "nD", "D", NULL, scale_interval, .shown = "($2 * $1)", .traits = SPARK_EXACT},
    {"-", "**", "D", "@day_time(epoch_us(@local($1)) - epoch_us(@local($2)))", subtract,
     .shown = INFIX},
    {"+ * / % div", "**", "-", NULL, spark_arithmetic, .shown = INFIX},
    {"-", "n", "1", "(- $1)", .shown = "(- $1)"},
    {"-", "Y", "1", "(- $1)", .shown = "(- $1)"},
    {"-", "D", "1", "(- $1)", .shown = "(- $1)"},
    {"+", "n", "1", "$1", .shown = "(+ $1)"},

    {"& |", "==", "1", INFIX, of_integers, .shown = INFIX},
    {"^", "==", "1", "xor($1, $2)", of_integers, .shown = INFIX},
    {"~", "I", "1", "(~ $1)", .shown = "~$1"},
    {"<<", "ii", "i", "CAST(@shift($1, $2, 0) AS $T)", .shown = INFIX},
    {"<<", "li", "l", "@shift($1, $2, 0)", .shown = INFIX},
    {">>", "ii", "i", "CAST(@shift($1, $2, 1) AS $T)", .shown = INFIX},
    {">>", "li", "l", "@shift($1, $2, 1)", .shown = INFIX},
    {">>>", "ii", "i", "CAST(@shift($1, $2, 2) AS $T)", .shown = INFIX},
    {">>>", "li", "l", "@shift($1, $2, 2)", .shown = INFIX},
};
SPARK_FAMILY(spark_operators, rows);
