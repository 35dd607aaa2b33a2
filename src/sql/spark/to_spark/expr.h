/* expr.h: the other way round from expression/translate.h. What a user types for a table to store
 * is DuckDB's SQL, and the log wants Spark's. It is written as it is parsed, so there is no tree: a
 * parsed part is its new text and its type. No input is ever copied through. Every word of the
 * output comes from this folder, and names and strings are quoted afresh. */
#pragma once

#include "sql/spark/expression/coerce.h"
#include "sql/spark/stored.h"

/* How tightly an expression's text holds together, to know where it needs brackets. */
typedef enum {
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_TEST, /* comparisons, IS, IN, LIKE, BETWEEN */
    BINDS_CONCAT,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_ATOM
} binding_power;

typedef enum { INTERVAL_NONE, INTERVAL_OF_DAYS, INTERVAL_OF_TIME } interval_kind;

typedef struct {
    str text;
    binding_power power;
    const data_type *type; /* VOID for NULL, and for an interval */
    interval_kind interval;
    const char *unit; /* of an interval, which is `count` of them */
    int64_t count;
    bool is_foreign; /* it is just one of the translator's `foreign_uses` */
    str literal;     /* the value, if it is a string or a whole number written out */
} expr;
typedef VEC(expr) expr_list;

typedef struct {
    parser p;

    const table_schema *schema;

    bool generates; /* Spark allows a generated column fewer functions than a constraint */
    int depth;
    /* Mentions of columns whose types mean more to Spark than they would here, less the harmless.
     */
    size_t foreign_uses;
    column_ref last_foreign;
    size_t written; /* bytes of text made so far; see expr_check_size */
} translator;

#define expr_refuse(t, hint, ...) error_set((t)->p.err, SILT_UNSUPPORTED, (hint), __VA_ARGS__)
#define DIFFERS ": it could mean something else in Spark, whose SQL a table stores"

/* parse.c */
MUST_CHECK silt_status expr_parse(translator *t, expr *out);

/* value.c */
expr expr_make(translator *t, const data_type *type, binding_power power, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Rules that repeat an operand could make text grow without bound. */
MUST_CHECK silt_status expr_check_size(const translator *t);
/* Its text, in brackets unless it binds at least as tightly as `power`. */
const char *expr_text(translator *t, expr e, binding_power power);
const data_type *expr_type(translator *t, type_kind kind);
const char *expr_type_text(translator *t, const data_type *type);
expr expr_string(translator *t, str value);
MUST_CHECK silt_status expr_number(translator *t, str digits, str suffix, expr *out);
MUST_CHECK silt_status expr_interval(translator *t, str amount, str unit, expr *out);
MUST_CHECK silt_status expr_column(translator *t, const str_list *path, expr *out);

/* types.c */
bool expr_is(expr e, type_kind kind); /* NULL is of every type */
/* Brings operands to the one type that DuckDB would give them, which is `*type`. */
MUST_CHECK silt_status expr_unify(translator *t, const char *what, expr *items, size_t count,
                                  const data_type **type);
MUST_CHECK silt_status expr_cast(translator *t, const data_type *to, bool lenient, expr *e);
/* `*left` becomes `left op right`, for + - * / % DIV and ||. */
MUST_CHECK silt_status expr_arithmetic(translator *t, const char *op, expr *left, expr right);

/* functions.c */
MUST_CHECK silt_status expr_call(translator *t, str name, expr_list *arguments, expr *out);

/* patterns.c: each rewrites a string literal into Java's notation. */
MUST_CHECK silt_status expr_regex(translator *t, expr *pattern);
MUST_CHECK silt_status expr_date_pattern(translator *t, bool is_java, expr *pattern);

/* A step that checks and rewrites a call's arguments before its template is filled. */
typedef silt_status expr_fit(translator *t, expr_list *arguments);
/* For from_utc_timestamp. */
expr_fit expr_fit_zone;
/* matches.c. The last is for DuckDB's split(), whose separator is no pattern. */
expr_fit expr_fit_extract, expr_fit_replace, expr_fit_split, expr_fit_plain_split;
