#include "cli/grid.h"

#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>

/* A block bounds memory. Only a result longer than one can change its widths on the way. */
enum { BLOCK_BYTES = 8 << 20 };

/* What stands for a character that would end the cell, or begin a tag or a link; else NULL. */
static const char *markdown_spelling(text_value value, size_t at) {
    const char *text = value.ptr;
    switch (text[at]) {
    case '\n': return "<br>";
    case '|': return "\\|";
    case '\\': return at + 1 < value.len && strchr("\n|\\<(", text[at + 1]) ? "\\\\" : NULL;
    case '<': return "\\<";
    case '(': return at > 0 && text[at - 1] == ']' ? "\\(" : NULL;
    default: return NULL;
    }
}

static void escape_markdown(buffer *out, text_value value) {
    size_t copied = 0;
    for (size_t at = 0; at < value.len; at++) {
        const char *escape = markdown_spelling(value, at);
        if (!escape) continue;
        terminal_escape(out, value.ptr + copied, at - copied);
        buffer_add(out, escape, strlen(escape));
        copied = at + 1;
    }
    terminal_escape(out, value.ptr + copied, value.len - copied);
}

static grid_cell make_cell(const grid *g, text_value value) {
    grid_cell cell = {.is_null = !value.ptr};
    if (cell.is_null) value = output_null(g->style);
    buffer text = {0};
    if (g->spelling == GRID_MARKDOWN) escape_markdown(&text, value);
    else terminal_escape(&text, value.ptr, value.len);
    cell.text = text.ptr;
    cell.len = terminal_fit(text.ptr, text.len, SIZE_MAX, &cell.width);
    return cell;
}

static bool is_number(const char *type) {
    static const char *const names[] = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT",
                                        "HUGEINT", "FLOAT",    "DOUBLE",  "BIGNUM"};
    if (strncmp(type, "DECIMAL", strlen("DECIMAL")) == 0) return !strchr(type, '[');
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(type + (*type == 'U'), names[i]) == 0) return true;
    return false;
}

/* A type in a word or two: the fields of a struct would crowd out the values. */
static grid_cell make_type_cell(const grid *g, const char *type) {
    if (strcmp(type, "TIMESTAMP WITH TIME ZONE") == 0) type = "TIMESTAMPTZ";
    size_t len = strlen(type), word = strcspn(type, "(");
    bool shorten = word < len && strncmp(type, "DECIMAL", word) != 0;
    buffer text = {0};
    buffer_add(&text, type, shorten ? word : len);
    if (shorten && type[len - 1] == ']') buffer_add(&text, "[]", 2);
    for (char *c = text.ptr; *c; c++)
        if (*c >= 'A' && *c <= 'Z') *c += 'a' - 'A';
    grid_cell cell = make_cell(g, (text_value){text.ptr, text.len});
    buffer_free(&text);
    return cell;
}

void grid_init(grid *g, const silt_result *result, const output_style *style,
               grid_spelling spelling) {
    *g = (grid){
        .style = style, .spelling = spelling, .column_count = silt_result_column_count(result)};
    g->columns = memory_checked(calloc(g->column_count, sizeof *g->columns));
    for (size_t i = 0; i < g->column_count; i++) {
        const char *name = silt_result_column_name(result, i);
        const char *type = silt_result_column_type(result, i);
        g->columns[i] =
            (grid_column){.name = make_cell(g, (text_value){name, strlen(name)}),
                          .type = make_type_cell(g, type),
                          .is_number = is_number(type),
                          .is_time = strncmp(type, "TIME", 4) == 0 && !strchr(type, '[')};
    }
}

static void clear_rows(grid *g) {
    for (size_t i = 0; i < g->row_count * g->column_count; i++) free(g->cells[i].text);
    g->row_count = g->bytes = 0;
}

void grid_free(grid *g) {
    clear_rows(g);
    for (size_t i = 0; i < g->column_count; i++) {
        free(g->columns[i].name.text);
        free(g->columns[i].type.text);
    }
    free(g->columns);
    free(g->cells);
}

grid_cell *grid_row(const grid *g, size_t index) {
    return g->cells + index * g->column_count;
}

void grid_put(grid *g, size_t index, const text_rows *rows) {
    bool is_new = index == g->row_count;
    if (is_new && g->row_count++ == g->capacity) {
        g->capacity = 2 * g->row_count;
        g->cells =
            memory_checked(realloc(g->cells, g->capacity * g->column_count * sizeof *g->cells));
    }
    grid_cell *row = grid_row(g, index);
    for (size_t i = 0; i < g->column_count; i++) {
        if (!is_new) free(row[i].text);
        row[i] = make_cell(g, text_rows_get(rows, i));
        g->bytes += sizeof *row + row[i].len;
    }
}

bool grid_read_block(grid *g, text_rows *rows) {
    clear_rows(g);
    while (g->bytes < BLOCK_BYTES) {
        if (!text_rows_next(rows)) return false;
        grid_put(g, g->row_count, rows);
    }
    return true;
}

void grid_widen(grid *g) {
    for (size_t i = 0; i < g->column_count; i++) {
        grid_column *column = &g->columns[i];
        if (column->name.width > column->width) column->width = column->name.width;
        for (size_t row = 0; row < g->row_count; row++)
            if (grid_row(g, row)[i].width > column->width)
                column->width = grid_row(g, row)[i].width;
    }
}

void grid_print_cell(FILE *out, const grid_cell *cell, size_t width, grid_alignment alignment) {
    size_t len = cell->len, used = cell->width;
    bool cut = used > width;
    if (cut) len = terminal_fit(cell->text, cell->len, width - 1, &used);
    size_t spare = width - used - cut;
    size_t before = alignment == ALIGN_RIGHT ? spare : alignment == ALIGN_CENTRE ? spare / 2 : 0;
    terminal_repeat(out, " ", before);
    fwrite(cell->text, 1, len, out);
    if (cut) fputs("…", out);
    terminal_repeat(out, " ", spare - before);
}
