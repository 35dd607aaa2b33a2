#include "cli/output.h"

#include "cli/grid.h"
#include "cli/progress.h"
#include "cli/shell.h"
#include "cli/terminal.h"

#include <errno.h>
#include <string.h>

enum { LEAST_NAME_WIDTH = 5 }; /* as in DuckDB's shell */

static bool to_terminal;

bool output_ready(const text_rows *rows, FILE *out) {
    if (to_terminal) progress_stop();
    return rows->status == SILT_OK && !ferror(out) && !shell_interrupted();
}

text_value output_null(const output_style *style) {
    const char *text = style->null_text ? style->null_text : "NULL";
    return (text_value){text, strlen(text)};
}

static text_value column_name(const text_rows *rows, size_t column) {
    const char *name = silt_result_column_name(rows->result, column);
    return (text_value){name, strlen(name)};
}

static void print_text(FILE *out, const char *text, size_t len) {
    if (to_terminal) terminal_write_lines(out, text, len);
    else fwrite(text, 1, len, out);
}

/* --- CSV, quoted where DuckDB's shell quotes it --- */

static bool needs_quotes(text_value value) {
    for (size_t i = 0; i < value.len; i++) {
        unsigned char c = (unsigned char)value.ptr[i];
        if (c < ' ' || c > '~' || c == '"' || c == '\'' || c == ',') return true;
    }
    return false;
}

static void print_csv_field(FILE *out, text_value value) {
    if (!needs_quotes(value)) {
        fwrite(value.ptr, 1, value.len, out);
        return;
    }
    putc_unlocked('"', out);
    for (const char *quote; (quote = memchr(value.ptr, '"', value.len));) {
        size_t len = (size_t)(quote - value.ptr) + 1;
        print_text(out, value.ptr, len);
        putc_unlocked('"', out);
        value = (text_value){quote + 1, value.len - len};
    }
    print_text(out, value.ptr, value.len);
    putc_unlocked('"', out);
}

static void print_csv_line(const text_rows *rows, const output_style *style,
                           text_value (*get)(const text_rows *, size_t)) {
    for (size_t i = 0; i < rows->columns; i++) {
        text_value value = get(rows, i);
        print_csv_field(style->out, value.ptr ? value : output_null(style));
        putc_unlocked(i + 1 < rows->columns ? ',' : '\n', style->out);
    }
}

static void print_csv(text_rows *rows, const output_style *style) {
    FILE *out = style->out;
    bool more = text_rows_next(rows);
    if (style->header && output_ready(rows, out)) print_csv_line(rows, style, column_name);
    for (; more && output_ready(rows, out); more = text_rows_next(rows))
        print_csv_line(rows, style, text_rows_get);
}

/* --- JSON: an array with one object to a line --- */

static void print_json_key(FILE *out, const char *name) {
    putc_unlocked('"', out);
    for (; *name; name++) {
        if (*name == '"' || *name == '\\') putc_unlocked('\\', out);
        if ((unsigned char)*name < ' ') fprintf(out, "\\u%04x", *name);
        else putc_unlocked(*name, out);
    }
    fputs("\":", out);
}

static void print_json(text_rows *rows, const output_style *style) {
    FILE *out = style->out;
    bool first = true;
    for (; text_rows_next(rows) && output_ready(rows, out); first = false) {
        fputs(first ? "[{" : ",\n{", out);
        for (size_t i = 0; i < rows->columns; i++) {
            text_value value = text_rows_get(rows, i);
            print_json_key(out, silt_result_column_name(rows->result, i));
            print_text(out, value.ptr ? value.ptr : "null", value.ptr ? value.len : 4);
            putc_unlocked(i + 1 < rows->columns ? ',' : '}', out);
        }
    }
    if (output_ready(rows, out)) fputs(first ? "[]\n" : "]\n", out);
}

/* --- Markdown, whose tables always have a header --- */

static void print_markdown_cell(const grid *g, size_t column, const grid_cell *cell,
                                grid_alignment alignment) {
    FILE *out = g->style->out;
    fputs("| ", out);
    grid_print_cell(out, cell, g->columns[column].width, alignment);
    fputs(column + 1 < g->column_count ? " " : " |\n", out);
}

static void print_markdown_header(const grid *g) {
    FILE *out = g->style->out;
    for (size_t i = 0; i < g->column_count; i++)
        print_markdown_cell(g, i, &g->columns[i].name, ALIGN_CENTRE);
    for (size_t i = 0; i < g->column_count; i++) {
        putc_unlocked('|', out);
        terminal_repeat(out, "-", g->columns[i].width + 1);
        putc_unlocked(g->columns[i].is_number ? ':' : '-', out);
    }
    fputs("|\n", out);
}

static void print_markdown(text_rows *rows, const output_style *style) {
    FILE *out = style->out;
    grid g;
    grid_init(&g, rows->result, style, GRID_MARKDOWN);
    for (bool first = true, more = true; more; first = false) {
        more = grid_read_block(&g, rows);
        if (!output_ready(rows, out)) break;
        grid_widen(&g);
        if (first) print_markdown_header(&g);
        for (size_t row = 0; row < g.row_count; row++)
            for (size_t i = 0; i < g.column_count; i++)
                print_markdown_cell(&g, i, &grid_row(&g, row)[i], ALIGN_LEFT);
    }
    grid_free(&g);
}

/* --- One value to a line, and an empty line between rows --- */

static void print_lines(text_rows *rows, const output_style *style) {
    FILE *out = style->out;
    grid g;
    grid_init(&g, rows->result, style, GRID_PLAIN);
    size_t width = LEAST_NAME_WIDTH;
    for (size_t i = 0; i < g.column_count; i++)
        if (g.columns[i].name.width > width) width = g.columns[i].name.width;
    for (bool first = true; text_rows_next(rows) && output_ready(rows, out); first = false) {
        if (!first) putc_unlocked('\n', out);
        for (size_t i = 0; i < rows->columns; i++) {
            text_value value = text_rows_get(rows, i);
            if (!value.ptr) value = output_null(style);
            grid_print_cell(out, &g.columns[i].name, width, ALIGN_RIGHT);
            fputs(" = ", out);
            print_text(out, value.ptr, value.len);
            putc_unlocked('\n', out);
        }
    }
    grid_free(&g);
}

/* --- A report that is already laid out, such as a plan --- */

static void print_report(text_rows *rows, const output_style *style) {
    FILE *out = style->out;
    while (text_rows_next(rows) && output_ready(rows, out)) {
        text_value value = text_rows_get(rows, rows->columns - 1);
        if (value.len) print_text(out, value.ptr, value.len);
        if (!value.len || value.ptr[value.len - 1] != '\n') putc_unlocked('\n', out);
    }
}

static const output_mode report_mode = {"report", SILT_VALUES_TEXT, print_report};
static const output_mode modes[] = {
    {"duckbox", SILT_VALUES_TEXT, output_duckbox}, {"box", SILT_VALUES_TEXT, output_box},
    {"csv", SILT_VALUES_TEXT, print_csv},          {"json", SILT_VALUES_JSON, print_json},
    {"line", SILT_VALUES_TEXT, print_lines},       {"markdown", SILT_VALUES_TEXT, print_markdown},
};

const output_mode *output_find_mode(const char *name) {
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (strcmp(name, modes[i].name) == 0) return &modes[i];
    return NULL;
}

const char *output_mode_name(size_t index) {
    return index < COUNT_OF(modes) ? modes[index].name : NULL;
}

silt_status output_flush(FILE *out, silt_error *error) {
    if (fflush(out) == 0 && !ferror(out)) return SILT_OK;
    /* A reader that has had enough, such as head, needs no message. */
    if (errno == EPIPE) return shell_fail(error, SILT_IO, "", "%s", "");
    return shell_fail(error, SILT_IO, "", "could not write the result: %s", strerror(errno));
}

silt_status output_print(silt_result *result, const output_style *style, silt_error *error) {
    silt_result_kind kind = silt_result_get_kind(result);
    if (kind == SILT_RESULT_NONE) return SILT_OK;
    const output_mode *mode = kind == SILT_RESULT_TEXT ? &report_mode : style->mode;
    to_terminal = terminal_width(style->out) > 0;

    text_rows rows;
    text_rows_open(&rows, result, mode->values);
    flockfile(style->out); /* makes each small write cheap */
    mode->print(&rows, style);
    funlockfile(style->out);
    silt_status written = output_flush(style->out, error), read = text_rows_close(&rows, error);
    if (read != SILT_OK) return read;
    return shell_interrupted() ? shell_fail(error, SILT_INTERRUPTED, "", "interrupted") : written;
}
