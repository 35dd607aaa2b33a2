/* lexer.h: SQL text as tokens. Strings, comments and quoted names end exactly where DuckDB ends
 * them; Spark's `backticks` are the one addition. Tokens are borrowed from the text. */
#pragma once

#include "base/str.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,      /* a keyword or a bare name */
    TOKEN_QUOTED,    /* "a name" */
    TOKEN_BACKTICK,  /* `a name` */
    TOKEN_STRING,    /* 'text', E'text', $tag$text$tag$, X'00' */
    TOKEN_NUMBER,    /* without a sign */
    TOKEN_PARAMETER, /* ?, ?1, $1, $name */
    TOKEN_SYMBOL,    /* one character, or one of :: := => -> ->> <= >= <> != == <=> || */
    TOKEN_UNCLOSED   /* a string, name or comment that runs to the end of the text */
} sql_token_kind;

typedef struct {
    sql_token_kind kind;
    str text; /* as written, quotes included */
} sql_token;

/* Takes the next token off the front of `*rest`, passing over white space and comments. */
sql_token sql_next_token(str *rest);
/* The text from its first token on. */
str sql_skip_space(str text);

/* Whether the token is this keyword (given in upper case) or this symbol. */
bool sql_token_is(sql_token token, const char *text);
/* The same, for any of several that are separated by spaces: "WHERE GROUP ;". */
bool sql_token_in(sql_token token, const char *choices);
/* The same for any text, in any case. */
bool sql_word_in(str word, const char *choices);
bool sql_token_is_name(sql_token token);
/* 1 for an opening bracket of any kind, -1 for a closing one, otherwise 0. */
int sql_token_nesting(sql_token token);
/* What a name or string stands for, with quotes and escapes undone. Other tokens are copied. */
str sql_token_value(arena *mem, sql_token token);

/* The length of the first statement, its semicolon included; 0 if no semicolon ends one. */
size_t sql_statement_length(str script);
/* Takes the next statement off the front of `*script`, without its semicolon or the comments
 * around it, and passes over empty ones. False when none is left. */
bool sql_next_statement(str *script, str *statement);
/* Takes the next item off the front of a list, cutting at a comma outside all brackets. */
bool sql_next_item(str *list, str *item);
/* If one pair of round brackets encloses all of `text`, gives what is between them. */
bool sql_unwrap(str text, str *inside);
/* If `text` is one string, name or number (with any sign) and nothing else, gives its value. */
bool sql_constant(arena *mem, str text, str *value);
