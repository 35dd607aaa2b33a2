/* scan.h: Delta tables as things that can follow FROM, and the choice of the files to read.
 *
 * A table appears in SQL as query(silt_scan_sql('<key>')). DuckDB calls that function while it
 * binds, and gets a read_parquet of the table's files. Keys that start with "#" come from scan_add;
 * any other goes to the engine's resolver, once in a statement. In SQL that starts with DESCRIBE or
 * CREATE VIEW a table is only its columns: its files are not listed, and it does not count as read.
 *
 * Ownership: a scan, and all that it hands out, lives until the user's next statement starts. */
#pragma once

#include "engine/engine.h"
#include "log/snapshot.h"
#include "protocol/deletion_vector.h"
#include "protocol/predicate.h"

typedef struct scan scan;

/* Hidden columns, which follow the table's own. All are BIGINT. */
#define SCAN_FILE "_silt_file"     /* the file's position in the snapshot, or in `files` if given */
#define SCAN_ROW "_silt_row"       /* the row's position in its file, counting deleted rows */
#define SCAN_ROW_ID "_silt_row_id" /* stable; NULL where the table has none */
#define SCAN_ROW_VERSION "_silt_row_version" /* likewise */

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
    /* Rules files out in every statement, beside what scan_plan finds. Copied; may be NULL. */
    const predicate *filter;
    /* One for each of `files`, borrowed. Adds _change_type, _commit_version, _commit_timestamp. */
    const scan_change *changes;
} scan_options;

/* Retains `snap`. `options` may be NULL. Rows come file by file, less the deleted ones. */
MUST_CHECK silt_status scan_add(engine *e, snapshot *snap, const scan_options *options, scan **out,
                                silt_error *err);
/* The same without a log: `options->files` of the table at `root`. All is borrowed. */
MUST_CHECK silt_status scan_add_files(engine *e, str root, const table_metadata *metadata,
                                      const table_schema *schema, const scan_options *options,
                                      scan **out, silt_error *err);
/* What follows FROM, without an alias. It may be used in any number of queries. */
const char *scan_sql(const scan *s);

/* The probe pass: finds the files and columns that `sql` needs of each table in it. Call it just
 * before running `sql`. What it finds holds only while the engine runs that very text; any other
 * text, or one that was not planned, reads every file. `sql` is one statement that EXPLAIN takes
 * (SELECT, COPY, CREATE TABLE AS, ...). It gets bound twice, so do not plan one that `binds_once`.
 * A statement that does not bind is no error here: running it will say why. */
MUST_CHECK silt_status scan_plan(engine *e, const char *sql, silt_error *err);

/* Off, scan_plan rules nothing out. It starts on. */
void scan_set_skipping(engine *e, bool on);

/* The probe knows the text of each view and macro that was ever made. Once these have piled up, the
 * session gives it the CREATE statements of those that are still there. */
bool scan_definitions_are_stale(const engine *e);
bool scan_has_macros(const engine *e); /* false only if there are none */
void scan_renew_definitions(engine *e, const str_list *live);

/* For EXPLAIN: a line for each table of the statement that was last planned and then bound, with
 * the files and bytes kept, of how many. */
str_list scan_summary(engine *e, arena *mem);

/* What the user's statement has read of one table so far, over all the SQL that ran for it. */
typedef struct {
    snapshot *snap;
    const predicate *condition; /* every row that mattered meets it; NULL: the whole table */
    const size_t *files;        /* positions in the snapshot, ascending */
    size_t file_count;
    bool by_name; /* it came through the resolver, and not from scan_add */
} scan_read;

/* One entry for each scan of a whole snapshot that was bound; none for scans of given `files`. */
const scan_read *scan_reads(engine *e, size_t *count);

/* The `condition` that scan_reads would give for this scan. */
const predicate *scan_condition(const scan *s);

/* If `condition` (bound DuckDB SQL, in which the table is called `alias`) is deterministic, has no
 * subquery and names no column but partition columns, sets `*exact` and gives in `out` the files
 * whose rows all meet it; no row of another file does. Opens no data file, and is not listed by
 * scan_reads. Otherwise `*exact` is false. An absent condition selects every file. */
MUST_CHECK silt_status scan_match_partitions(engine *e, snapshot *snap, str alias, str condition,
                                             bool *exact, scan_read *out, silt_error *err);
