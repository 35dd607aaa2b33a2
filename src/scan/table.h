/* table.h: making a scan. */
#pragma once

#include "base/monitor.h"
#include "log/snapshot.h"
#include "protocol/deletion_vector.h"
#include "scan/scan.h"

typedef struct store store;

/* What a file stands for in a change feed. */
typedef struct {
    const char *type; /* "insert" or "delete"; NULL for a change data file, whose rows say */
    int64_t version, timestamp_ms;
    const dv_descriptor *only; /* if set, rows outside this vector are left out */
} scan_change;

typedef struct {
    /* The files to read, in this order, which need not be the snapshot's. NULL means all of the
     * snapshot's. The array is copied; what the files point to must last as long as the scan. */
    const add_file *files;
    size_t file_count;
    /* One for each of `files`, borrowed: row numbers to leave out in place of its deletion vector,
     * or with `only_rows` the only ones to give. May be NULL. */
    roaring64_bitmap_t *const *rows;
    bool only_rows;
    bool unlisted;          /* left out by scan_reads */
    bool with_position;     /* adds SCAN_FILE and SCAN_ROW */
    bool with_row_tracking; /* adds SCAN_ROW_ID and SCAN_ROW_VERSION */
    bool hides_extras;      /* those four are read only by name */
    /* A condition that every wanted row meets, in every query. Copied; may be NULL. */
    const predicate *filter;
    /* One for each of `files`, borrowed. Adds _change_type, _commit_version, _commit_timestamp. */
    const scan_change *changes;
    const char *if_missing; /* with `changes`, borrowed: the hint for a file that is gone */
} scan_options;

/* What a generated partition column tells of the date or timestamp that it is made from. */
typedef enum { TIME_YEAR, TIME_QUARTER, TIME_MONTH, TIME_WEEK, TIME_DAY, TIME_HOUR } time_unit;
typedef struct {
    column_ref partition, source;
    time_unit unit;
    /* The value is the unit's number, such as 3 for March. Otherwise it is when the unit starts, as
     * a date, a timestamp, or text like "2031-03-04-15". */
    bool is_number;
} time_part;
typedef VEC(time_part) time_parts;

/* All of it is borrowed. */
struct scan_table {
    arena *mem;
    store *files;
    const monitor *watch;
    size_t number;
    str name, root;
    snapshot *snap; /* NULL if the options list the files */
    const table_metadata *metadata;
    const table_schema *schema;
    time_parts time_parts;
    bool by_name;             /* a user named it, so it has filename and file_row_number */
    const bool *shows_origin; /* whether those and _metadata can be named now */
    bool skipping;            /* or else the conditions of queries rule nothing out */
};

/* `options` may be NULL. */
MUST_CHECK silt_status scan_new(const scan_table *table, const scan_options *options, scan **out,
                                silt_error *err);

/* What the statement's plans read of one table, together. */
typedef struct {
    snapshot *snap;
    const predicate *condition; /* every row that mattered meets it; NULL: the whole table */
    const size_t *files;        /* positions in the snapshot, ascending */
    size_t file_count;
    bool by_name;
} scan_read;

/* False if no plan has it, or if it is unlisted or of given files. */
bool scan_get_read(const scan *s, scan_read *out);
/* The `condition` of that, also for such scans. */
const predicate *scan_condition(const scan *s);
/* Appends what EXPLAIN says of the files read and kept, if a query has the scan. */
void scan_describe(scan *s, arena *mem, str_list *lines);
/* If a run found a file missing, says what became of it. Call it on the statement's thread. */
bool scan_explain_missing(const scan *s, silt_error *err);
