/* snappy_words.h: Snappy for pages of 8-byte numbers, with one look for a match in each word. A
 * word is its first few bytes, and a copy of the rest from a word shortly before it. */
#pragma once

#include "base/str.h"

enum { SNAPPY_WORDS_LEAST_BYTES = 4200 };

typedef struct {
    uint8_t phase;   /* bytes after the last word, so that a double's exponent and zeros join */
    uint8_t literal; /* no word gets a shorter one: readers are quickest on a steady length */
} word_plan;

/* Any bytes will do, if there are enough. `out` has room for a seventh more. */
word_plan snappy_words_plan(str page, uint8_t *out);
size_t snappy_words_pack(word_plan plan, str page, uint8_t *out); /* gives the size */
