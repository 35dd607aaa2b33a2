/* text.h: small questions about SQL text, for the layers that walk no tokens. What comes back
 * without an arena is borrowed from the text. */
#pragma once

#include "base/str.h"

/* The text from its first token on. */
str sql_skip_space(str text);
/* Whether `word`, in any case, is among `choices`: upper-case words separated by spaces. */
bool sql_word_in(str word, const char *choices);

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
/* Whether `text` is a name and nothing else, such as s."t". */
bool sql_is_name(str text);
/* Whether an expression has a query in it. */
bool sql_has_subquery(arena *mem, str expression);
