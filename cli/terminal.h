/* terminal.h: text as a terminal shows it: how wide it is, and with nothing that the terminal
 * would obey. The locale's character set must be UTF-8. */
#pragma once

#include "cli/memory.h"

#include <stdbool.h>
#include <stdio.h>

/* The width of the window, or 0 if `stream` is not a terminal. */
size_t terminal_width(FILE *stream);
bool terminal_has_colour(FILE *stream);

/* Adds `text` with its control characters and broken UTF-8 spelled out, as \n or \x1B. */
void terminal_escape(buffer *out, const char *text, size_t len);
/* Writes `text` like that, but keeps its line breaks. */
void terminal_write_lines(FILE *stream, const char *text, size_t len);

/* How many bytes of `text` fit in `most` columns, and in `*width` how many columns they take. */
size_t terminal_fit(const char *text, size_t len, size_t most, size_t *width);
void terminal_repeat(FILE *stream, const char *piece, size_t times);
