#include "cli/output.h"

#include "cli/grid.h"
#include "cli/progress.h"
#include "cli/shell.h"
#include "cli/terminal.h"

#include <errno.h>
#include <string.h>

static bool to_terminal;

bool output_ready(const text_rows *rows) {
    if (to_terminal) progress_stop();
    return rows->status == SILT_OK && !ferror_unlocked(stdout) && !shell_interrupted();
}

static text_value column_name(const text_rows *rows, size_t column) {
    const char *name = silt_result_column_name(rows->result, column);
    return (text_value){name, strlen(name)};
}

static void print_text(const char *text, size_t len) {
    if (to_terminal) terminal_write_lines(stdout, text, len);
    else fwrite_unlocked(text, 1, len, stdout);
}

/* --- CSV, quoted where DuckDB's shell quotes it --- */

static bool needs_quotes(text_value value) {
    for (size_t i = 0; i < value.len; i++) {
        unsigned char c = (unsigned char)value.ptr[i];
        if (c < ' ' || c > '~' || c == '"' || c == '\'' || c == ',') return true;
    }
    return false;
}

static void print_csv_field(text_value value) {
    if (!value.ptr) value = (text_value){"NULL", 4};
    if (!needs_quotes(value)) {
        fwrite_unlocked(value.ptr, 1, value.len, stdout);
        return;
    }
    putchar_unlocked('"');
    for (const char *quote; (quote = memchr(value.ptr, '"', value.len));) {
        size_t len = (size_t)(quote - value.ptr) + 1;
        print_text(value.ptr, len);
        putchar_unlocked('"');
        value = (text_value){quote + 1, value.len - len};
    }
    print_text(value.ptr, value.len);
    putchar_unlocked('"');
}

static void print_csv_line(const text_rows *rows, text_value (*get)(const text_rows *, size_t)) {
    for (size_t i = 0; i < rows->columns; i++) {
        print_csv_field(get(rows, i));
        putchar_unlocked(i + 1 < rows->columns ? ',' : '\n');
    }
}

static void print_csv(text_rows *rows, bool header) {
    bool more = text_rows_next(rows);
    if (header && output_ready(rows)) print_csv_line(rows, column_name);
    for (; more && output_ready(rows); more = text_rows_next(rows))
        print_csv_line(rows, text_rows_get);
}

/* --- JSON: an array with one object to a line --- */

static void print_json_key(const char *name) {
    putchar_unlocked('"');
    for (; *name; name++) {
        if (*name == '"' || *name == '\\') putchar_unlocked('\\');
        if ((unsigned char)*name < ' ') printf("\\u%04x", *name);
        else putchar_unlocked(*name);
    }
    fputs_unlocked("\":", stdout);
}

static void print_json(text_rows *rows, bool header) {
    (void)header;
    bool first = true;
    for (; text_rows_next(rows) && output_ready(rows); first = false) {
        fputs_unlocked(first ? "[{" : ",\n{", stdout);
        for (size_t i = 0; i < rows->columns; i++) {
            text_value value = text_rows_get(rows, i);
            print_json_key(silt_result_column_name(rows->result, i));
            print_text(value.ptr ? value.ptr : "null", value.ptr ? value.len : 4);
            putchar_unlocked(i + 1 < rows->columns ? ',' : '}');
        }
    }
    if (output_ready(rows)) puts(first ? "[]" : "]");
}

/* --- Markdown, whose tables always have a header --- */

static void print_markdown_cell(const grid *g, size_t column, const grid_cell *cell,
                                grid_alignment alignment) {
    fputs_unlocked("| ", stdout);
    grid_print_cell(cell, g->columns[column].width, alignment);
    fputs_unlocked(column + 1 < g->column_count ? " " : " |\n", stdout);
}

static void print_markdown_header(const grid *g) {
    for (size_t i = 0; i < g->column_count; i++)
        print_markdown_cell(g, i, &g->columns[i].name, ALIGN_CENTRE);
    for (size_t i = 0; i < g->column_count; i++) {
        putchar_unlocked('|');
        terminal_repeat(stdout, "-", g->columns[i].width + 1);
        putchar_unlocked(g->columns[i].is_number ? ':' : '-');
    }
    puts("|");
}

static void print_markdown(text_rows *rows, bool header) {
    (void)header;
    grid g;
    grid_init(&g, rows->result, GRID_MARKDOWN);
    for (bool first = true, more = true; more; first = false) {
        more = grid_read_block(&g, rows);
        if (!output_ready(rows)) break;
        grid_widen(&g);
        if (first) print_markdown_header(&g);
        for (size_t row = 0; row < g.row_count; row++)
            for (size_t i = 0; i < g.column_count; i++)
                print_markdown_cell(&g, i, &grid_row(&g, row)[i], ALIGN_LEFT);
    }
    grid_free(&g);
}

/* --- A report that is already laid out, such as a plan --- */

static void print_report(text_rows *rows, bool header) {
    (void)header;
    while (text_rows_next(rows) && output_ready(rows)) {
        text_value value = text_rows_get(rows, rows->columns - 1);
        if (value.len) print_text(value.ptr, value.len);
        if (!value.len || value.ptr[value.len - 1] != '\n') putchar_unlocked('\n');
    }
}

static const output_mode report_mode = {"report", SILT_VALUES_TEXT, print_report};
static const output_mode modes[] = {
    {"duckbox", SILT_VALUES_TEXT, output_duckbox},  {"box", SILT_VALUES_TEXT, output_box},
    {"csv", SILT_VALUES_TEXT, print_csv},           {"json", SILT_VALUES_JSON, print_json},
    {"markdown", SILT_VALUES_TEXT, print_markdown},
};

const output_mode *output_find_mode(const char *name) {
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (strcmp(name, modes[i].name) == 0) return &modes[i];
    return NULL;
}

silt_status output_flush(silt_error *error) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return SILT_OK;
    /* A reader that has had enough, such as head, needs no message. */
    if (errno == EPIPE) return shell_fail(error, SILT_IO, "", "%s", "");
    return shell_fail(error, SILT_IO, "", "could not write the result: %s", strerror(errno));
}

silt_status output_print(silt_result *result, const output_mode *mode, bool header,
                         silt_error *error) {
    silt_result_kind kind = silt_result_get_kind(result);
    if (kind == SILT_RESULT_NONE) return SILT_OK;
    if (kind == SILT_RESULT_TEXT) mode = &report_mode;
    to_terminal = terminal_width(stdout) > 0;

    text_rows rows;
    text_rows_open(&rows, result, mode->values);
    mode->print(&rows, header);
    silt_status written = output_flush(error), read = text_rows_close(&rows, error);
    if (read != SILT_OK) return read;
    return shell_interrupted() ? shell_fail(error, SILT_INTERRUPTED, "", "interrupted") : written;
}
