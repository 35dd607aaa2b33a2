/* state.h: what the files of src/scan share. */
#pragma once

#include "scan/choice.h"
#include "scan/table.h"

typedef VEC(size_t) position_list;

/* Where a column's values come from. */
typedef enum {
    ORIGIN_STORED,
    ORIGIN_PARTITION,
    ORIGIN_FIELDS, /* a struct of other origins */
    ORIGIN_FILE,
    ORIGIN_PATH,
    ORIGIN_URI,
    ORIGIN_FILE_NAME,
    ORIGIN_FILE_START,
    ORIGIN_FILE_SIZE,
    ORIGIN_FILE_TIME,
    ORIGIN_ROW,
    ORIGIN_ROW_ID,
    ORIGIN_ROW_VERSION,
    ORIGIN_CHANGE_TYPE,
    ORIGIN_CHANGE_VERSION,
    ORIGIN_CHANGE_TIME
} column_origin;

typedef struct scan_column scan_column;
typedef VEC(scan_column) scan_columns;
struct scan_column {
    column_origin origin;
    const schema_field *field; /* one of ours has a physical name only if files may hold it */
    scan_columns fields;
    bool was_warned_of;
};

struct scan_choice {
    size_t number;
    const predicate *condition;
    position_list files;
};

struct scan_use {
    scan *scan;
    const scan_choice *choice; /* NULL until the files are listed */
    bool is_planned, needs_no_file;
    const position_list *enough; /* fewer files that give the same aggregates; or NULL */
    bool is_ordered, descending;
    size_t order_column;
};

struct scan {
    scan_table table;
    scan_options options;
    scan_columns columns; /* the table's, then ours */
    size_t shown_count, first_origin;

    const file_list *list; /* unless `options.files` is set */
    size_t file_count;
    VEC(const scan_choice *) choices; /* the first is what the options leave */
    VEC(scan_use *) uses;

    atomic_bool has_run;
    _Atomic int64_t files_read, groups_read, groups_seen, bytes_read;
    atomic_size_t missing; /* one more than the position of a file that was not there */
};

/* files.c. Call scan_load_files before the others; any thread may call those. */
MUST_CHECK silt_status scan_load_files(scan *s, silt_error *err);
str scan_file_location(const scan *s, size_t file, arena *mem);
int64_t scan_file_size(const scan *s, size_t file);
int64_t scan_file_records(const scan *s, size_t file); /* -1 if unknown */
/* The rows that the scan gives of the file, if the log says; or -1. */
int64_t scan_file_live_rows(const scan *s, size_t file);
const dv_descriptor *scan_file_vector(const scan *s, size_t file);
const str_pairs *scan_file_partition(const scan *s, size_t file);
add_file scan_file_get(const scan *s, size_t file, arena *scratch);
/* What the log says of a column in a file: its value, or for a row id the first. */
MUST_CHECK silt_status scan_logged_value(const scan *s, const scan_column *column, size_t file,
                                         arena *scratch, scalar *out, silt_error *err);

/* scan.c: the table's column at that position, and a field of a struct. */
/* Once for a column, if its collation is not the one that DuckDB will use. */
void scan_warn_of_collation(scan *s, size_t column);
column_ref scan_column_ref(const scan *s, size_t column);
column_ref scan_field_ref(arena *mem, const column_ref *parent, size_t field);

/* file_bounds.c */
value_range scan_file_range(const scan *s, size_t file, const column_ref *column, arena *scratch);
bool scan_file_may_match(const scan *s, size_t file, const predicate *condition, arena *scratch);
/* Those of `among` that may hold a row that meets `condition`, on all cores. */
MUST_CHECK silt_status scan_select_files(const scan *s, const position_list *among,
                                         const predicate *condition, arena *mem, position_list *out,
                                         silt_error *err);

/* time_parts.c: narrows `range`, of `column` in `file`, by the partitions generated from it. */
void range_narrow_by_partition(value_range *range, const time_parts *parts,
                               const column_ref *column, const str_pairs *partition);

/* choice.c: the conjuncts of `condition` that `known` does not have already. */
const predicate *predicate_beyond(arena *mem, const predicate *condition, const predicate *known);
