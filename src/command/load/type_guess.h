/* type_guess.h: a type for a column that the table does not give one, which holds every value seen
 * as it was written. Where no other type does, that is STRING. A guess lives in its arena. */
#pragma once

#include "base/json.h"
#include "protocol/schema.h"

typedef struct type_guess type_guess;

/* With a `known` type, only the fields that its structs lack are guessed. */
type_guess *guess_new(arena *mem, const data_type *known);
/* Text may be a number, a truth value, a date or a timestamp. */
void guess_add_text(type_guess *g, arena *scratch, str text);
/* With `with_times`, strings are looked at for dates and timestamps. */
MUST_CHECK silt_status guess_add_json(type_guess *g, arena *scratch, yyjson_val *value,
                                      bool with_times, silt_error *err);
data_type *guess_type(const type_guess *g, bool with_times);
unsigned guess_habits(const type_guess *g); /* the order of days and months, as in tidy.h */

/* Whether a FLOAT or DOUBLE gives a number back to its last digit. True for other text. */
bool real_keeps(type_kind kind, str number);
/* The digits before a number's point, once its exponent is applied; 0 for other text. */
int64_t number_whole_digits(str number);
