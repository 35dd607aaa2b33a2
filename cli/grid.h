/* grid.h: some rows of a result, held so that their columns can be lined up.
 *
 * Ownership: a grid owns the text of its cells, which is safe to show on a terminal. */
#pragma once

#include "cli/output.h"

typedef struct {
    char *text;
    size_t len, width;
    bool is_null;
} grid_cell;

typedef struct {
    grid_cell name, type;
    bool is_number, is_time;
    bool hidden;
    size_t width; /* a wider cell is cut */
} grid_column;

typedef enum { GRID_PLAIN, GRID_MARKDOWN } grid_spelling;
typedef enum { ALIGN_LEFT, ALIGN_RIGHT, ALIGN_CENTRE } grid_alignment;

typedef struct {
    const output_style *style;
    grid_spelling spelling;
    grid_column *columns;
    size_t column_count;
    grid_cell *cells;
    size_t row_count, capacity, bytes;
} grid;

void grid_init(grid *g, const silt_result *result, const output_style *style,
               grid_spelling spelling);
void grid_free(grid *g);

/* Stores the current row of `rows` as row `index`, which is an existing row or the next one. */
void grid_put(grid *g, size_t index, const text_rows *rows);
/* Replaces the rows with the next block of `rows`. False if that was the last block. */
bool grid_read_block(grid *g, text_rows *rows);
grid_cell *grid_row(const grid *g, size_t index);

/* Widens each column to its name and its cells. */
void grid_widen(grid *g);
/* Prints `cell` in exactly `width` columns. */
void grid_print_cell(FILE *out, const grid_cell *cell, size_t width, grid_alignment alignment);
