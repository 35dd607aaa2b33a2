/* output.h: prints results in memory that does not grow with their size. */
#pragma once

#include "frontend/text_rows.h"

#include <stdio.h>

typedef struct output_style output_style;

typedef struct {
    const char *name;
    silt_values values;
    /* Prints no closing bracket or border after a failure, so that a part cannot pass for all. */
    void (*print)(text_rows *rows, const output_style *style);
} output_mode;

struct output_style {
    FILE *out;
    const output_mode *mode;
    bool header;
    char *null_text;   /* NULL for the word itself */
    size_t most_rows;  /* that duckbox shows; SIZE_MAX for all */
    bool limits_files; /* `most_rows` holds away from a terminal too */
};

enum { OUTPUT_DEFAULT_ROWS = 40 };

/* NULL if there is no such mode. */
const output_mode *output_find_mode(const char *name);
/* The name of the `index`th mode; NULL past the last. */
const char *output_mode_name(size_t index);
#define OUTPUT_DEFAULT_MODE "duckbox"
#define OUTPUT_MODE_NAMES "duckbox, box, csv, json, line and markdown"

silt_status output_print(silt_result *result, const output_style *style, silt_error *error);
/* Fails if anything written so far has been lost. */
silt_status output_flush(FILE *out, silt_error *error);

/* Called before rows are printed; false if there is no use in printing any more. */
bool output_ready(const text_rows *rows, FILE *out);
text_value output_null(const output_style *style);

void output_box(text_rows *rows, const output_style *style);
void output_duckbox(text_rows *rows, const output_style *style);
