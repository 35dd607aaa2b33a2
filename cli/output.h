/* output.h: prints results on standard output, in memory that does not grow with their size. */
#pragma once

#include "frontend/text_rows.h"

typedef struct {
    const char *name;
    silt_values values;
    /* Prints no closing bracket or border after a failure, so that a part cannot pass for all. */
    void (*print)(text_rows *rows, bool header);
} output_mode;

/* NULL if there is no such mode. */
const output_mode *output_find_mode(const char *name);
#define OUTPUT_DEFAULT_MODE "duckbox"
#define OUTPUT_MODE_NAMES "duckbox, box, csv, json and markdown"

silt_status output_print(silt_result *result, const output_mode *mode, bool header,
                         silt_error *error);
/* Fails if anything written so far has been lost. */
silt_status output_flush(silt_error *error);

/* Called before rows are printed; false if there is no use in printing any more. */
bool output_ready(const text_rows *rows);

void output_box(text_rows *rows, bool header);
void output_duckbox(text_rows *rows, bool header);
