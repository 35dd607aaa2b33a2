/* Results in a box, which at a terminal fits the window. The mode `box` looks like DuckDB's.
 * `duckbox` adds types and a count, and at a terminal shows only the two ends of a long result. */
#include "cli/grid.h"
#include "cli/output.h"
#include "cli/terminal.h"

enum {
    WRAPPED_LINES = 20,  /* of one value, in a row that goes down the page */
    READABLE_WIDTH = 20, /* columns are hidden sooner than cut below this */
    WIDEST_NUMBER = 42,  /* a wider column of numbers has only a long name */
    COLUMN_FRAME = 3,    /* a bar and two spaces */
    COUNTED_FROM = 10,   /* fewer rows need no count */
};

typedef struct {
    FILE *out;
    grid grid;
    size_t window; /* 0 if there is none to fit */
    bool header, detailed, colour;
    size_t total_rows;
    size_t head, tail; /* how many rows are shown from each end of a long result */
} box;

/* --- Fitting the window --- */

/* Numbers and times are not cut: a part of one reads as another. */
static size_t capped_width(const grid_column *column, size_t cap) {
    bool whole = (column->is_number || column->is_time) && column->width <= WIDEST_NUMBER;
    return whole || column->width <= cap ? column->width : cap;
}

static size_t box_width(const grid *g, size_t cap) {
    size_t total = 1;
    for (size_t i = 0; i < g->column_count; i++)
        if (!g->columns[i].hidden) total += capped_width(&g->columns[i], cap) + COLUMN_FRAME;
    return total;
}

static size_t shown_columns(const grid *g) {
    size_t count = 0;
    for (size_t i = 0; i < g->column_count; i++) count += !g->columns[i].hidden;
    return count;
}

static bool is_all_null(const grid *g, size_t column) {
    for (size_t row = 0; row < g->row_count; row++)
        if (!grid_row(g, row)[column].is_null) return false;
    return g->row_count > 0;
}

/* Hides columns of NULLs first and then those on the right, and cuts the widest of the rest. */
static void fit_window(grid *g, size_t window) {
    size_t needed = box_width(g, READABLE_WIDTH), shown = g->column_count;
    for (int any = 0; any <= 1; any++) {
        for (size_t i = g->column_count; i-- > 0 && needed > window && shown > 1;) {
            grid_column *column = &g->columns[i];
            if (column->hidden || !(any || is_all_null(g, i))) continue;
            column->hidden = true;
            needed -= capped_width(column, READABLE_WIDTH) + COLUMN_FRAME;
            shown--;
        }
    }
    size_t cap = window;
    while (cap > 2 && box_width(g, cap) > window) cap--;
    for (size_t i = 0; i < g->column_count; i++)
        g->columns[i].width = capped_width(&g->columns[i], cap);
}

static void measure(box *b) {
    grid *g = &b->grid;
    for (size_t i = 0; i < g->column_count; i++) {
        grid_column *column = &g->columns[i];
        size_t least = b->detailed && b->header ? column->type.width : 1;
        if (column->width < least) column->width = least;
        column->hidden = false;
    }
    grid_widen(g);
}

/* --- Drawing --- */

static void print_rule(const box *b, const grid *g, const char *left, const char *middle,
                       const char *right) {
    for (size_t i = 0; i < g->column_count; i++) {
        if (g->columns[i].hidden) continue;
        fputs(left, b->out);
        terminal_repeat(b->out, "─", g->columns[i].width + 2);
        left = middle;
    }
    fprintf(b->out, "%s\n", right);
}

static void print_cell(const box *b, const grid_cell *cell, size_t width, grid_alignment alignment,
                       bool faint) {
    faint = b->colour && (faint || cell->is_null);
    fputs(faint ? "│ \033[2m" : "│ ", b->out);
    grid_print_cell(b->out, cell, width, alignment);
    fputs(faint ? "\033[0m " : " ", b->out);
}

typedef enum { LINE_NAMES, LINE_TYPES, LINE_GAP, LINE_VALUES } line_kind;

static void print_line(const box *b, line_kind kind, size_t row) {
    static const grid_cell gap = {.text = "·", .len = sizeof "·" - 1, .width = 1};
    for (size_t i = 0; i < b->grid.column_count; i++) {
        const grid_column *column = &b->grid.columns[i];
        if (column->hidden) continue;
        grid_alignment side = b->detailed && column->is_number ? ALIGN_RIGHT : ALIGN_LEFT;
        switch (kind) {
        case LINE_NAMES: print_cell(b, &column->name, column->width, ALIGN_CENTRE, false); break;
        case LINE_TYPES: print_cell(b, &column->type, column->width, ALIGN_CENTRE, true); break;
        case LINE_GAP: print_cell(b, &gap, column->width, side, true); break;
        case LINE_VALUES: print_cell(b, &grid_row(&b->grid, row)[i], column->width, side, false);
        }
    }
    fputs("│\n", b->out);
}

static void print_top(box *b) {
    if (b->window) fit_window(&b->grid, b->window);
    print_rule(b, &b->grid, "┌", "┬", "┐");
    if (!b->header) return;
    print_line(b, LINE_NAMES, 0);
    if (b->detailed) print_line(b, LINE_TYPES, 0);
    if (b->total_rows || !b->detailed) print_rule(b, &b->grid, "├", "┼", "┤");
}

static void print_bottom(const box *b, size_t shown_rows) {
    print_rule(b, &b->grid, "└", "┴", "┘");
    size_t columns = shown_columns(&b->grid);
    bool all_columns = columns == b->grid.column_count;
    bool counted = b->detailed && (b->total_rows == 0 || b->total_rows >= COUNTED_FROM);
    if (all_columns && shown_rows == b->total_rows && !counted) return;
    fprintf(b->out, "  %zu row%s", b->total_rows, b->total_rows == 1 ? "" : "s");
    if (shown_rows < b->total_rows) fprintf(b->out, " (%zu shown)", shown_rows);
    if (!all_columns) fprintf(b->out, ", %zu columns (%zu shown)", b->grid.column_count, columns);
    fputs(all_columns && shown_rows == b->total_rows ? "\n" : "; .mode csv shows all\n", b->out);
}

/* One row that is too wide goes down the page instead, with long values wrapped. */
static void print_record(const box *b) {
    const grid *g = &b->grid;
    grid_column sides[2] = {{.width = 1}, {.width = 2}};
    for (size_t i = 0; i < g->column_count; i++) {
        if (g->columns[i].name.width > sides[0].width) sides[0].width = g->columns[i].name.width;
        if (g->cells[i].width > sides[1].width) sides[1].width = g->cells[i].width;
    }
    size_t room = b->window - 2 * COLUMN_FRAME - 1;
    if (sides[0].width > room / 2) sides[0].width = room / 2;
    if (sides[1].width > room - sides[0].width) sides[1].width = room - sides[0].width;
    const grid frame = {.columns = sides, .column_count = 2};

    print_rule(b, &frame, "┌", "┬", "┐");
    for (size_t i = 0; i < g->column_count; i++) {
        grid_cell name = g->columns[i].name, rest = g->cells[i];
        size_t lines = 0;
        do {
            grid_cell part = rest; /* the last line that there is room for ends in an ellipsis */
            if (++lines < WRAPPED_LINES)
                part.len = terminal_fit(rest.text, rest.len, sides[1].width, &part.width);
            print_cell(b, &name, sides[0].width, ALIGN_LEFT, false);
            print_cell(b, &part, sides[1].width, ALIGN_LEFT, false);
            fputs("│\n", b->out);
            name.len = name.width = 0;
            rest = (grid_cell){rest.text + part.len, rest.len - part.len, rest.width - part.width,
                               false};
        } while (rest.len);
    }
    print_rule(b, &frame, "└", "┴", "┘");
}

/* --- The two ways to read a result --- */

static void print_every_row(box *b, text_rows *rows) {
    for (bool first = true, more = true; more; first = false) {
        more = grid_read_block(&b->grid, rows);
        if (!output_ready(rows, b->out)) return;
        b->total_rows += b->grid.row_count;
        /* A window fixes the widths. Elsewhere they grow, since nothing may be cut. */
        if (first || !b->window) measure(b);
        if (first) print_top(b);
        for (size_t row = 0; row < b->grid.row_count && output_ready(rows, b->out); row++)
            print_line(b, LINE_VALUES, row);
    }
    print_bottom(b, b->total_rows);
}

/* Where the `row`th row of a result is kept: the last rows go round in the grid's second half. */
static size_t slot_of(const box *b, size_t row) {
    return row < b->head ? row : b->head + (row - b->head) % b->tail;
}

static void print_ends(box *b, text_rows *rows) {
    for (; text_rows_next(rows); b->total_rows++) {
        /* Most rows are followed by enough others in their batch that they need not be kept. */
        bool overtaken = b->total_rows >= b->head + b->tail &&
                         (size_t)(rows->batch.length - rows->row) > b->tail;
        if (!overtaken) grid_put(&b->grid, slot_of(b, b->total_rows), rows);
    }
    if (!output_ready(rows, b->out)) return;
    measure(b);
    bool too_wide = box_width(&b->grid, SIZE_MAX) > b->window;
    if (b->total_rows == 1 && b->head && too_wide && b->header && b->window > READABLE_WIDTH) {
        print_record(b);
        return;
    }
    print_top(b);
    for (size_t row = 0; row < b->total_rows && output_ready(rows, b->out); row++) {
        if (row == b->head && b->total_rows > b->grid.row_count) {
            print_line(b, LINE_GAP, 0);
            row = b->total_rows - b->tail;
            if (!b->tail) break;
        }
        print_line(b, LINE_VALUES, slot_of(b, row));
    }
    print_bottom(b, b->grid.row_count);
}

static void print_box(text_rows *rows, const output_style *style, bool detailed) {
    box b = {.out = style->out,
             .window = terminal_width(style->out),
             .header = style->header,
             .detailed = detailed,
             .colour = terminal_has_colour(style->out),
             .head = style->most_rows - style->most_rows / 2,
             .tail = style->most_rows / 2};
    grid_init(&b.grid, rows->result, style, GRID_PLAIN);
    if (detailed && (b.window || style->limits_files) && style->most_rows != SIZE_MAX)
        print_ends(&b, rows);
    else print_every_row(&b, rows);
    grid_free(&b.grid);
}

void output_box(text_rows *rows, const output_style *style) {
    print_box(rows, style, false);
}

void output_duckbox(text_rows *rows, const output_style *style) {
    print_box(rows, style, true);
}
