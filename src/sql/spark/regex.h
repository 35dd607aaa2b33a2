/* regex.h: regular expressions in Java's notation and in RE2's, as far as the two agree. They agree
 * on whether a text matches for more patterns than on what it is that matched. */
#pragma once

#include "base/str.h"

#define JAVA_LINE_BREAKS "\\n\\r\\x{85}\\x{2028}\\x{2029}"

typedef struct {
    int groups;
    bool may_be_empty, has_branches; /* both of the whole pattern */
    bool repeats_nothing;            /* a repeated group can match no text */
    bool has_anchor, has_dollar, has_word_edge;
    bool matches_once; /* it starts with ^ or \A */
} regex_shape;
enum { REGEX_MOST_GROUPS = 9 }; /* that RE2 can name in a replacement */

regex_shape regex_shape_of(str pattern);

typedef enum {
    REGEX_TO_JAVA,
    REGEX_TO_RE2,
    /* Java's $ also stands before a last line break without taking it, which RE2 cannot do. Here
     * the caller sees to it that the text does not end in one. */
    REGEX_TO_RE2_DOLLAR_IS_END
} regex_direction;
/* If it cannot be carried over, `*out` is the part that cannot. */
MUST_CHECK bool regex_respell(arena *mem, str pattern, regex_direction direction, str *out);
/* Java names a group $1 and RE2 \1. With `shift`, one more group now stands before them all. */
MUST_CHECK bool regex_respell_replacement(arena *mem, str text, bool from_java, int groups,
                                          int shift, str *out);
