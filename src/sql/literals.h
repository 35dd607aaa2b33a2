/* literals.h: lists that are written out in a statement, and the constants in them. Spans borrow
 * the text. */
#pragma once

#include "base/str.h"

typedef struct {
    str_list cells; /* spans, row by row */
    size_t width, height;
} sql_values;

/* `rows` is what follows the word VALUES. */
MUST_CHECK silt_status sql_split_values(arena *mem, str rows, sql_values *out, silt_error *err);
/* Reads a, (a, b) or ['a', 'b'], as the value of `option`. */
MUST_CHECK silt_status sql_split_names(arena *mem, const char *option, str list, str_list *out,
                                       silt_error *err);

bool sql_is_number(str value);
/* True only if two expressions are sure to have one type: they are the same, or they are literals,
 * casts, lists and structs that differ in nothing but values of one kind. */
bool sql_same_type(str a, str b);
