/* Mathematics. */
#include "sql/spark/functions/function.h"

enum { HALF_UP, HALF_TO_EVEN, DOWN, UP };

static const data_type *rounded_type(arena *mem, const data_type *type, int64_t places) {
    int whole = spark_whole_digits(type) + 1;
    if (places < 0) return spark_decimal(mem, -places + 1 > whole ? (int)-places + 1 : whole, 0);
    int scale = places < type->scale ? (int)places : type->scale;
    return spark_decimal(mem, whole + scale, scale);
}

static silt_status round_to(spark_call *c) {
    arena *mem = c->scope->mem;
    int64_t places = 0;
    if (c->count > 1 &&
        (!spark_literal_integer(&c->args[1], &places) || places < -1000 || places > 1000))
        return spark_refuse(c, "so many places");
    int how = str_is(c->name, "round")    ? HALF_UP
              : str_is(c->name, "bround") ? HALF_TO_EVEN
              : str_is(c->name, "floor")  ? DOWN
                                          : UP;
    const data_type *from = c->args[0].type;
    if (how >= DOWN && type_is_real(from)) /* as Spark takes one for a decimal */
        TRY(spark_cast_argument(c, 0,
                                from = from->kind == TYPE_FLOAT ? spark_decimal(mem, 14, 7)
                                                                : spark_decimal(mem, 30, 15)));
    if (type_is_real(from)) {
        c->sql = str_format(mem, "CAST(@round_real($1, $2, %d) AS $T)", how).ptr;
        return SILT_OK;
    }
    if (from->kind == TYPE_DECIMAL || how >= DOWN) c->type = rounded_type(mem, from, places);
    if (c->count == 1 && from->scale == 0) c->type = from;
    if (places >= from->scale || (places >= 0 && how == HALF_UP)) c->sql = "CAST($1 AS $T)";
    else
        c->sql = spark_from_unscaled(
            mem, c->type,
            str_format(mem, "@round_exact($1, %d, %d, 38, %d)", (int)places, how, c->type->scale)
                .ptr);
    return SILT_OK;
}

static silt_status round_to_whole(spark_call *c) {
    if (!str_is(c->name, "ceiling")) c->shown = "$U($*)";
    if (type_is_integer(c->args[0].type)) c->sql = "CAST($1 AS BIGINT)";
    return c->args[0].type->kind == TYPE_DECIMAL ? round_to(c) : SILT_OK;
}

#define NOT_A_NUMBER "CAST('nan' AS DOUBLE)"
#define SIGN "CASE WHEN isnan($1) OR $1 = 0 THEN $1 ELSE CAST(sign($1) AS DOUBLE) END"
#define UPPER_NAME "$U($*)"

static const spark_function rows[] = {
    {"abs", "n", "1", "abs($1)"},
    {"abs", "D", "1", "@day_time(abs(epoch_us($1)))"},
    {"negative", "n", "1", "(- $1)"},
    {"positive", "n", "1", "$1", .shown = "(+ $1)"},
    {"sign", "f", "f", SIGN},
    {"signum", "f", "f", SIGN, .shown = UPPER_NAME},
    {"mod pmod", "**", "-", NULL, spark_arithmetic},
    {"try_add try_subtract try_multiply try_divide try_mod", "**", "-", NULL, spark_arithmetic,
     .traits = SPARK_LENIENT},
    {"round bround", "n|K", "1", NULL, round_to, "0"},
    {"floor ceil ceiling", "n", "l", "@saturate($0($1))", round_to_whole},
    {"floor ceil ceiling", "nK", "-", NULL, round_to, .traits = SPARK_EXACT},
    {"rint", "f", "f",
     "CASE WHEN abs($1 - trunc($1)) = 0.5 THEN round($1 / 2) * 2 ELSE round($1) END"},
    {"sqrt", "f", "f", "CASE WHEN $1 < 0 THEN " NOT_A_NUMBER " ELSE sqrt($1) END",
     .shown = UPPER_NAME},
    {"cbrt exp atan sinh cosh tanh degrees radians", "f", "f", "$0($1)", .shown = UPPER_NAME},
    {"sin cos tan", "f", "f", "CASE WHEN isinf($1) THEN " NOT_A_NUMBER " ELSE $0($1) END",
     .shown = UPPER_NAME},
    {"asin acos", "f", "f", "CASE WHEN abs($1) > 1 THEN " NOT_A_NUMBER " ELSE $0($1) END",
     .shown = UPPER_NAME},
    {"atan2", "ff", "f", "atan2($1 + 0.0, $2 + 0.0)", .shown = UPPER_NAME},
    {"cot", "f", "f", "CASE WHEN isinf($1) THEN " NOT_A_NUMBER " ELSE 1 / tan($1) END",
     .shown = UPPER_NAME},
    {"width_bucket", "fffl", "l",
     "CASE WHEN $4 <= 0 OR isnan($1) OR $2 = $3 OR NOT isfinite($2) OR NOT isfinite($3) OR $1 + $2 "
     "+ $3 + $4 IS NULL THEN NULL "
     "WHEN $2 < $3 AND $1 < $2 OR $2 > $3 AND $1 > $2 THEN 0 WHEN $2 < $3 AND $1 >= $3 OR $2 > $3 "
     "AND $1 <= $3 THEN $4 + 1 "
     "ELSE @saturate($4 * ($1 - $2) / ($3 - $2)) + 1 END"},
    {"expm1", "f", "f", "@expm1($1)", .shown = UPPER_NAME},
    {"hypot", "ff", "f", "@hypot($*)", .shown = UPPER_NAME},
    {"ln", "f", "f", "@ln($1)"},
    {"log", "f", "f", "@ln($1)", .shown = "LOG(E(), $1)"},
    {"log", "ff", "f", "(@ln($2) / @ln($1))", .shown = UPPER_NAME},
    {"log10", "f", "f", "CASE WHEN $1 > 0 THEN log10($1) END", .shown = UPPER_NAME},
    {"log2", "f", "f", "(@ln($1) / ln(2))", .shown = UPPER_NAME},
    {"log1p", "f", "f",
     "CASE WHEN $1 + 1 = 1 OR isinf($1) AND $1 > 0 THEN $1 ELSE @ln($1 + 1) * ($1 / ($1 + 1 - 1)) "
     "END",
     .shown = UPPER_NAME},
    {"pow", "ff", "f", "@power($1, $2)"},
    {"power", "ff", "f", "@power($1, $2)", .shown = UPPER_NAME},
    {"pi", "", "f", "pi()", .shown = UPPER_NAME},
    {"e", "", "f", "exp(1)", .shown = UPPER_NAME},
    {"factorial", "i", "l", "CASE WHEN $1 BETWEEN 0 AND 20 THEN CAST(factorial($1) AS BIGINT) END"},
    {"rand random", "", "f", "random()", .shown = "rand()", .traits = SPARK_VOLATILE},
    {"randn", "", "f", "(sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()))",
     .traits = SPARK_VOLATILE},
    {"conv", "sii", "s", "@change_base($*)"},
    {"bin", "l", "s", "bin($1)"},
    {"bit_count", "I", "i", "CAST(bit_count(CAST($1 AS BIGINT)) AS INTEGER)"},
    {"shiftleft", "ii", "i", "CAST(@shift($1, $2, 0) AS $T)"},
    {"shiftleft", "li", "l", "@shift($1, $2, 0)"},
    {"shiftright", "ii", "i", "CAST(@shift($1, $2, 1) AS $T)"},
    {"shiftright", "li", "l", "@shift($1, $2, 1)"},
    {"shiftrightunsigned", "ii", "i", "CAST(@shift($1, $2, 2) AS $T)"},
    {"shiftrightunsigned", "li", "l", "@shift($1, $2, 2)"},
};
SPARK_FAMILY(spark_maths, rows);
