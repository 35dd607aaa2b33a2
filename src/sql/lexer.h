/* lexer.h: SQL text as tokens. Strings, comments and quoted names end exactly where DuckDB ends
 * them; Spark's `backticks` are the one addition. Tokens are borrowed from the text.
 *
 * Only this layer includes it. The others ask text.h, or read a parsed statement. */
#pragma once

#include "sql/text.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,         /* a keyword or a bare name */
    TOKEN_QUOTED,       /* "a name" */
    TOKEN_BACKTICK,     /* `a name` */
    TOKEN_STRING,       /* 'text', E'text', $tag$text$tag$, X'00' */
    TOKEN_SPARK_STRING, /* 'a\'b', "text", r'raw' */
    TOKEN_NUMBER,       /* without a sign */
    TOKEN_PARAMETER,    /* ?, ?1, $1, $name */
    TOKEN_SYMBOL,       /* one character, or one of :: := => -> ->> <= >= <> != == <=> || */
    TOKEN_UNCLOSED      /* a string, name or comment that runs to the end of the text */
} sql_token_kind;

typedef struct {
    sql_token_kind kind;
    str text; /* as written, quotes included */
} sql_token;

/* Takes the next token off the front of `*rest`, passing over white space and comments. */
sql_token sql_next_token(str *rest);
/* The same as Spark reads it. Strings are all TOKEN_SPARK_STRING, and the X before one is a word. A
 * number includes its suffix, such as L or BD. `<` and `>` are never doubled, and :name is two. */
sql_token spark_next_token(str *rest);

/* Whether the token is this keyword (given in upper case) or this symbol. */
bool sql_token_is(sql_token token, const char *text);
/* The same, for any of several that are separated by spaces: "WHERE GROUP ;". */
bool sql_token_in(sql_token token, const char *choices);
bool sql_token_is_name(sql_token token);
/* 1 for an opening bracket of any kind, -1 for a closing one, otherwise 0. */
int sql_token_nesting(sql_token token);
/* What a name or string stands for, with quotes and escapes undone. Other tokens are copied. */
str sql_token_value(arena *mem, sql_token token);
