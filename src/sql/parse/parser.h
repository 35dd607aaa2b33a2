/* parser.h: the cursor over tokens that this folder's parsers share, and the phrases that recur.
 * A parser is a plain value: copy it to look ahead, and assign the copy back to go on from there.
 */
#pragma once

#include "sql/lexer.h"
#include "sql/syntax.h"

typedef struct {
    arena *mem;
    silt_error *err;
    str text, rest;
    sql_token token;    /* the next one to be taken */
    sql_token previous; /* the last one taken */
    bool secret;        /* errors must not quote the text */
    bool may_defer;     /* the target is known, and may be DuckDB's: see sql_statement */
    bool is_spark;      /* tokens are read as Spark reads them */
    bool is_stored;     /* other engines write a table's expressions too, with type names that Spark
                           lacks */
} parser;

parser parser_start(arena *mem, str text, silt_error *err);
parser parser_start_spark(arena *mem, str text, silt_error *err);
/* Refuses text that is too long or too deep, or whose quotes or brackets are not closed. */
MUST_CHECK silt_status parser_check_shape(parser p);

void parser_advance(parser *p);
sql_token parser_peek(const parser *p); /* the token after `token` */
/* `words` are keywords and symbols in a row, separated by spaces: "IF NOT EXISTS". */
bool parser_at(const parser *p, const char *words);
bool parser_accept(parser *p, const char *words);
/* Takes one token if it is among `choices`. */
bool parser_accept_any(parser *p, const char *choices);
MUST_CHECK silt_status parser_expect(parser *p, const char *words);
/* The span from `start` to the end of the last token taken. */
str parser_since(const parser *p, const char *start);

/* "line 1, column 8", for a place in `text`. */
const char *parser_position(arena *mem, str text, const char *place);
void parser_describe_error(const parser *p, const char *expected);
/* A syntax error at the current token. */
#define parser_fail(p, expected) (parser_describe_error((p), (expected)), SILT_INVALID)
/* For what DuckDB or Spark has, and a Delta table here does not. */
#define parser_refuse(p, what, hint)                                                               \
    error_set((p)->err, SILT_UNSUPPORTED, (hint), "%s is not supported on a Delta table", (what))

/* Whether the token can name a table or be an alias without quotes or AS. */
bool parser_at_plain_name(const parser *p);
/* Whether a query starts here, perhaps inside brackets. */
bool parser_at_query(const parser *p);

/* Takes one token, or a bracket with all that it encloses. */
void parser_skip(parser *p);
/* Takes an expression: up to one of `stops` or an unmatched bracket, outside brackets and CASE. */
MUST_CHECK silt_status parser_span(parser *p, const char *stops, str *out);
/* Takes "(expression)" and gives what is inside. */
MUST_CHECK silt_status parser_bracketed(parser *p, str *out);
/* Takes a type, without looking at what it means. Gives an absent span if none stands here. */
str parser_type_span(parser *p);

MUST_CHECK silt_status parser_name(parser *p, str *out);
/* 'text', or "text" as Spark allows. */
MUST_CHECK silt_status parser_string(parser *p, str *out);
MUST_CHECK silt_status parser_integer(parser *p, int64_t *out);
MUST_CHECK silt_status parser_path(parser *p, str_list *out);   /* a.b.c */
MUST_CHECK silt_status parser_paths(parser *p, sql_paths *out); /* a, b.c; brackets optional */
MUST_CHECK silt_status parser_names(parser *p, str_list *out);  /* (a, b) */
MUST_CHECK silt_status parser_key(parser *p, str *out);         /* a.b or 'a.b' */
MUST_CHECK silt_status parser_options(parser *p, sql_arguments *out);   /* (a 1, b = 2, c) */
MUST_CHECK silt_status parser_arguments(parser *p, sql_arguments *out); /* (1, b => 2) */
/* Ends an item of a list in brackets: true if another follows. A trailing comma is allowed. */
bool parser_more(parser *p);
/* One argument of a call, from its span. */
sql_argument parser_argument_of(arena *mem, str span);

/* table_ref.c */

/* A name, or a path as 'dir' or as `format`.`dir`. */
MUST_CHECK silt_status parser_table_in(parser *p, const char *format, sql_table_ref *out);
MUST_CHECK silt_status parser_table(parser *p, sql_table_ref *out); /* the format is delta */
/* Time travel in any spelling; leaves `out` alone if there is none. */
MUST_CHECK silt_status parser_as_of(parser *p, sql_as_of *out);
bool parser_at_as_of(const parser *p);
/* Just after a table's name, where it may also be @v3 or @yyyyMMddHHmmssSSS. */
MUST_CHECK silt_status parser_table_as_of(parser *p, sql_as_of *out);
/* Takes "[AS] name" if it stands here. */
bool parser_alias(parser *p, str *out);
/* What may follow a table in FROM: an alias with its columns, and time travel, in either order. */
typedef struct {
    const char *end; /* of the time travel, or else of the name */
    str inner_alias; /* span, if the alias came before the time travel */
} table_tail;
MUST_CHECK silt_status parser_table_tail(parser *p, sql_table_ref *table, table_tail *out);
