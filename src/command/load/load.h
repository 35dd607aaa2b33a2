/* load.h: what the parts of COPY INTO share. Everything lives until the statement ends. */
#pragma once

#include "base/map.h"
#include "base/tidy.h"
#include "command/insert/insert_mode.h"
#include "sql/dml.h"

typedef struct {
    str location;
    str_pairs folder_values; /* from name=value folders below the source */
} load_file;
typedef VEC(load_file) load_files;

/* How to read one file. Files with the same layout are read together. */
typedef struct {
    str reader_options; /* they follow the list of files, each after a comma */
    str filter;         /* the rows that count; absent for all */
    str_list values;    /* an expression over the reader's columns, for each of `source.columns` */
    row_source source;  /* it has no query */
    bool is_empty;      /* the file has no rows */
    /* CSV: */
    size_t lines_before_rows;
    bool guessed_no_header;
} load_layout;

typedef struct load load;

typedef struct {
    const char *name, *reader;
    const char *options; /* its FORMAT_OPTIONS, with spaces between them */
    silt_status (*lay_out)(const load *l, const load_file *file, load_layout *out, silt_error *err);
    /* Says where a file's row stands, given the reader's rows before it. Optional, as is `*out`. */
    silt_status (*locate)(const load *l, const load_file *file, const load_layout *layout, str rows,
                          int64_t number, str *out, silt_error *err);
} load_format;

extern const load_format LOAD_CSV, LOAD_JSON, LOAD_PARQUET;

struct load {
    command *command;
    arena *mem;
    const load_format *format;
    const sql_arguments *options; /* FORMAT_OPTIONS */
    const table_schema *schema;
    str_list listed;    /* the columns after the table's name */
    map loose_names;    /* see load_field */
    bool matches_table; /* false under a SELECT list, which takes the file's own columns */
    bool any_column;    /* the table need not have a file's columns */
    str date_format, timestamp_format; /* as strptime takes them; may be absent */
    unsigned habits;                   /* those that an option states */
};

/* load_files.c: the files that the statement names, as it would first load them. */
MUST_CHECK silt_status load_find_files(command *c, const sql_copy *copy, load_files *out,
                                       silt_error *err);
/* A file's path as DuckDB's readers take it, quoted. */
const char *load_path_sql(const load *l, const load_file *file);

/* load_errors.c: puts the file, and any `place` in it, before a failure. Returns `status`. */
MUST_CHECK silt_status load_name_place(const load_file *file, str place, silt_status status,
                                       silt_error *err);

/* load_columns.c */

MUST_CHECK silt_status load_read_options(load *l, silt_error *err);
/* The table's column that a file's name stands for: whatever its case, and failing that, whatever
 * its spaces, hyphens and underscores. NULL if there is none. */
const schema_field *load_field(const load *l, str name);
tidy_kind load_tidy_kind(const data_type *type);
/* Adds a column that the reader gives as `value`. `type` is NULL if `sql_type` has no Delta type.
 */
void load_add_column(const load *l, load_layout *layout, source_column column, const char *value);
/* The same for a column that the reader gives as text, to be read as a `type`. */
void load_add_text(const load *l, load_layout *layout, str name, const data_type *type,
                   unsigned habits, const char *text);
/* The number of the line that is the `nth` (from 1) with any text, after the first `skipped`.
 * `lines` can follow FROM, and has the column "line". */
MUST_CHECK silt_status load_nth_line(const load *l, const char *lines, size_t skipped, int64_t nth,
                                     str *out, silt_error *err);
/* A file's lines, NULL for an empty one, as something that can follow FROM. */
const char *load_lines_sql(const load *l, const load_file *file, str encoding);
