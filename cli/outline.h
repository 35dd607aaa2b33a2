/* outline.h: a rough reading of an unfinished statement, which is all that the Tab key needs. A
 * wrong guess costs only a suggestion.
 *
 * Ownership: an outline points into the text that it was read from. */
#pragma once

#include "frontend/text_rows.h"

enum { OUTLINE_MOST_TABLES = 16 };

typedef enum { WANTS_KEYWORD, WANTS_TABLE, WANTS_VALUE, WANTS_PATH, WANTS_NOTHING } outline_wish;

typedef struct {
    text_value name;  /* as typed: dotted, quoted, or a file in a string */
    text_value alias; /* if it has none, the last part of its name */
} outline_table;

typedef struct {
    outline_wish wants;
    text_value word;      /* what is typed of the word at the cursor, without its quote */
    char quote;           /* the quote that it began with, or 0 */
    text_value qualifier; /* what stands before its dot; empty if there is none */
    outline_table tables[OUTLINE_MOST_TABLES];
    size_t table_count;
} outline;

bool is_word_byte(char c);

/* Reads the statement of `text` that the cursor is in. */
outline outline_read(const char *text, const char *cursor);
