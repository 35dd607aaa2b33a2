/* csv_records.h: CSV text as records. DuckDB's reader cannot say which line a row came from, stops
 * at mixed line ends, and loses the rows that follow an open quote. */
#pragma once

#include "command/load/text_input.h"

typedef struct {
    str separator;
    char quote, escape; /* 0 for none */
} csv_dialect;

/* Takes the next record, and gives its text without the line end; absent at the end of the file.
 * `cells` borrows from the input and from `scratch`, and grows in `mem`. Where a quote is left open
 * or is out of place, the record is only that line, and `*is_sound` is false. */
typedef struct {
    arena *mem, *scratch;
    str text;
    str_list cells;
    bool is_sound;
} csv_record;
MUST_CHECK silt_status csv_take_record(const csv_dialect *dialect, text_input *in, csv_record *out,
                                       silt_error *err);
/* The cells of one line, whatever its quotes are like. */
str_list csv_split_line(arena *mem, const csv_dialect *dialect, str line);
