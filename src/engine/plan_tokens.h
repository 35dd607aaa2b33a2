/* plan_tokens.h: a printed filter as tokens, and the constants in it.
 *
 * Ownership: tokens borrow the text, and live in `mem`. */
#pragma once

#include "protocol/scalar.h"
#include "sql/lexer.h"

typedef struct {
    sql_token token;
    size_t width; /* to the token after its closing bracket, if it opens one; otherwise 1 */
} plan_token;

/* Some consecutive tokens. Brackets in a span are balanced. */
typedef struct {
    const plan_token *at;
    size_t count;
} token_span;

/* False if the text was cut short or is nested too deeply. */
MUST_CHECK bool span_from_text(arena *mem, str text, token_span *out);
str span_text(token_span s);
token_span span_skip(token_span s, size_t count);
/* Whether the span starts with these tokens, which are separated by spaces; if so, takes them. */
bool span_take(token_span *s, const char *tokens);
/* Takes a pair of round brackets off the front, and gives what was in it. */
bool span_take_group(token_span *s, token_span *inside);
/* The span without any round brackets that enclose all of it. */
token_span span_unwrap(token_span s);
/* Takes all before the first `separator` outside brackets, and that too. False if `*s` is empty. */
bool span_take_until(token_span *s, const char *separator, token_span *before);
bool span_has(token_span s, const char *word); /* outside brackets */

/* Whether the span is exactly a constant of `type`, as DuckDB prints one. */
MUST_CHECK bool span_constant(arena *mem, token_span s, const data_type *type, scalar *out);
/* Whether the span is exactly the name of DATE or one of the TIMESTAMPs. */
MUST_CHECK bool span_time_type(token_span s, type_kind *out);
