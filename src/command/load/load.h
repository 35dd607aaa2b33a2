/* load.h: what the parts of COPY INTO share. Everything lives until the statement ends.
 *
 * Each file is looked at for its layout, and the files of one layout make a batch, which one query
 * reads. Bad rows are found by a screening: the same query, with checks that take note and go on.
 * It comes before the write if bad rows are to be set aside, and otherwise after a failed one. */
#pragma once

#include "command/insert/insert_mode.h"
#include "command/load/csv_records.h"
#include "command/load/json_records.h"
#include "command/load/type_guess.h"
#include "engine/feed.h"
#include "sql/dml.h"
#include "sql/select_list.h"

#include <pthread.h>

typedef struct {
    plain_file stored;
    str_pairs folder_values; /* from name=value folders below the source */
    int64_t earlier_load;    /* the version that has it already, or negative */
} load_file;
typedef VEC(load_file) load_files;

/* Where a file's column goes. */
typedef struct {
    str name;                  /* what the query calls it */
    const schema_field *field; /* the table's column that gets it as it is; may be NULL */
    bool is_output;            /* it becomes a column of this name, whatever any SELECT list is */
    bool is_stray;             /* and the table has none, and gets none */
} load_target;

typedef struct {
    load_target target;
    const char *cell; /* an expression over the reader's columns */
    enum { CELL_TEXT, CELL_JSON, CELL_TYPED } form;
    unsigned habits;       /* see tidy.h */
    type_guess *guess;     /* NULL if the target's type, or else text, will do */
    const data_type *type; /* what a Parquet file says; may be NULL */
    bool is_cast;          /* CELL_TYPED: to its target's type here, and not by the writer */
} load_column;

typedef struct {
    VEC(load_column) columns;
    size_t width;               /* how many cells the reader gives */
    str key;                    /* what else two files must share to be read together */
    bool is_empty;              /* the file has no rows */
    const char *first_row_hint; /* for when that row is bad; may be NULL */
    const void *details;        /* the format's own */
} load_layout;

typedef struct load load;

/* A row of a batch is known by its file's place there, and its own place in the file from 0. */
enum { ROW_BITS = 40 };
static inline int64_t row_in_file(int64_t row) {
    return row & ((INT64_C(1) << ROW_BITS) - 1);
}

typedef struct {
    int64_t row;
    str reason;
} bad_row;

typedef struct {
    load *load;
    load_layout layout;
    load_files files;
    str reader;             /* can follow FROM; has FEED_ROW and the cells */
    int64_t row_limit;      /* VALIDATE's */
    row_source selected[2]; /* the SELECT list's columns: in a write, and in a screening */

    bool is_screening;
    pthread_mutex_t lock; /* guards the rest during a screening */
    arena *notes;
    VEC(bad_row) bad_rows; /* those that are set aside; in order, after it */
    map by_row;
    /* The first row that fails the load, unless the status is SILT_OK: */
    int64_t first_row;
    silt_status first_status;
    silt_error first_failure;
} load_batch;

/* A CSV or JSON file, record by record. */
typedef struct {
    const load *load;
    const load_layout *layout;
    arena *mem, *scratch; /* the file's, and the record's */
    text_input input;
    csv_record csv;
    json_record json;
    /* The current record: */
    int64_t number, line;
    str text; /* absent at the end */
    str *cells;
    strbuf rescued;    /* JSON members for what has no column, each after a comma */
    silt_status fault; /* SILT_CONSTRAINT if it is malformed, SILT_INVALID if it lacks a column */
    silt_error flaw;
} load_reader;

/* A row as its file has it. `line` is 0 if the file has no lines. */
typedef struct {
    int64_t line;
    bool is_numbered; /* people would look for it by its number, and not by its line */
    str text;
} row_origin;
typedef silt_status origin_visitor(void *context, const bad_row *row, const row_origin *origin,
                                   silt_error *err);

typedef struct {
    const char *name;
    const char *options; /* its FORMAT_OPTIONS, with spaces between them */
    /* Reads all of a file. SILT_CORRUPT if that cannot be done. */
    silt_status (*check)(load *l, const load_file *file, silt_error *err);
    silt_status (*lay_out)(load *l, const load_file *file, load_layout *out, silt_error *err);
    void (*complete)(load *l, load_layout *layout); /* once all files are laid out; optional */
    str (*reader_sql)(load_batch *b);
    /* Visits these rows, which are in order and of one file. */
    silt_status (*trace)(load_batch *b, const bad_row *rows, size_t count, origin_visitor *visit,
                         void *context, silt_error *err);
    silt_status (*next)(load_reader *r, silt_error *err); /* CSV and JSON: reads a record */
} load_format;

extern const load_format LOAD_CSV, LOAD_JSON, LOAD_PARQUET;

struct load {
    command *command;
    arena *mem;
    const load_format *format;
    const sql_arguments *options; /* FORMAT_OPTIONS */
    const table_schema *schema;
    str_list listed; /* the columns after the table's name */
    str select_list; /* bound; may be absent */
    sql_select_list selection;
    row_mapping mapping;

    bool force, merge_schema, infer_schema;
    bool sets_aside;    /* bad rows are left out */
    bool is_permissive; /* bad values become NULL */
    bool skips_corrupt_files;
    str bad_records_path, rescued_column; /* these four may be absent */
    str date_format, timestamp_format;    /* as strptime takes them */
    str encoding;                         /* absent for UTF-8 */
    unsigned habits;                      /* those that an option states */

    map loose_names;    /* see load_field */
    map guesses;        /* see load_guess */
    bool guesses_times; /* dates and timestamps are told from other text */
    void *shared;       /* the format's own, for all files */
    VEC(load_batch *) batches;
    VEC(struct {
        load_file file;
        str reason;
    })
    corrupt_files;
    atomic_int_fast64_t blanked_rows; /* by PERMISSIVE */
};

/* load_options.c */
MUST_CHECK silt_status load_read_options(load *l, const sql_copy *copy, silt_error *err);

/* load_files.c: the files that the statement names, as it would first load them. Counts those in
 * folders that it does not enter. */
MUST_CHECK silt_status load_find_files(const load *l, const sql_copy *copy, load_files *out,
                                       size_t *nested, silt_error *err);
/* Puts the file, and any `place` in it, before a failure. Returns `status`. */
MUST_CHECK silt_status load_name_place(const load_file *file, str place, silt_status status,
                                       silt_error *err);

/* load_columns.c */

void load_index_columns(load *l);
/* The table's column that a file's name stands for: whatever its case, and failing that, whatever
 * its spaces, hyphens and underscores. NULL if there is none. */
const schema_field *load_field(const load *l, str name);
load_target load_target_of(const load *l, str name);
/* The guess that all files share for a column; NULL if its type is settled. */
type_guess *load_guess(load *l, const load_target *target);
const data_type *load_column_type(const load *l, const load_column *column);
const char *load_cell(const load *l, size_t index);
MUST_CHECK silt_status load_refuse_stray(str name, silt_error *err);
/* Lays the files out, and sorts them into batches. Corrupt ones may be taken off the list. */
MUST_CHECK silt_status load_make_batches(load *l, load_files *files, silt_error *err);

/* load_records.c: what CSV and JSON share. */

/* The cells that follow a layout's own, if bad values are rescued or made NULL. */
enum { CELL_RESCUED, CELL_RECORD, CELL_MALFORMED, EXTRA_CELLS };
/* The caller frees `out->mem`, after a failure too. */
MUST_CHECK silt_status reader_open(const load *l, const load_file *file, const load_layout *layout,
                                   load_reader *out, silt_error *err);
MUST_CHECK silt_status reader_next(load_reader *r, silt_error *err);
void reader_rescue(load_reader *r, str name, str json);
/* UTF-8, with \xNN for each byte that is not. */
str text_made_valid(arena *mem, str text);
str records_sql(load_batch *b);
MUST_CHECK silt_status records_trace(load_batch *b, const bad_row *rows, size_t count,
                                     origin_visitor *visit, void *context, silt_error *err);

/* load_query.c */

static inline bool load_salvages(const load *l) {
    return l->is_permissive || l->rescued_column.ptr;
}
/* The rows of `from`, which are the batch's reader's, for a write or its current screening. */
MUST_CHECK silt_status load_source(load_batch *b, str from, row_source *out, silt_error *err);

/* load_screen.c */

/* Any thread may call it during a screening. */
void batch_note(load_batch *b, int64_t row, silt_status status, const silt_error *failure);
feed_function batch_note_text; /* with the batch as its context, and the reason as its text */
feed_function batch_is_noted;  /* gives NULL for a good row */
/* Finds the bad rows. Unless they are set aside, the first is the failure. */
MUST_CHECK silt_status load_screen(load_batch *b, const write_target *target, silt_error *err);

/* bad_records.c */

MUST_CHECK silt_status bad_records_check_path(const load *l, const session_table *table,
                                              silt_error *err);
/* Brings badRecordsPath up to date for `files` and the corrupt ones. Call it before the commit. */
MUST_CHECK silt_status bad_records_write(load *l, const session_table *table,
                                         const load_files *files, silt_error *err);
