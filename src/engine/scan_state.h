/* scan_state.h: what the scan_*.c files share.
 *
 * Ownership: all but the state itself lives in the statement's arena. Binding happens on the
 * statement's thread; DuckDB's workers only read parts and lookups, which never change. */
#pragma once

#include "base/map.h"
#include "engine/function.h"
#include "engine/scan.h"
#include "engine/sql_facts.h"

typedef VEC(size_t) position_list;

typedef enum {
    ORIGIN_STORED,
    ORIGIN_PARTITION,
    ORIGIN_FILE,
    ORIGIN_ROW,
    ORIGIN_ROW_ID,
    ORIGIN_ROW_VERSION,
    ORIGIN_CHANGE_TYPE,
    ORIGIN_CHANGE_VERSION,
    ORIGIN_CHANGE_TIME
} column_origin;

typedef struct {
    column_origin origin;
    const schema_field *field; /* a hidden column has a physical name only if files may hold it */
} scan_column;

/* The files that one SQL text needs. */
typedef struct {
    const predicate *condition;
    position_list files;
    bool from_log;      /* only partition values and row counts matter, and the log has them */
    str sql;            /* the query that reads them, once it has been made */
    bool hides_filters; /* that query was made so */
} scan_choice;

struct scan {
    engine *engine;
    arena *mem;
    str key, name, root;
    snapshot *snap; /* NULL for scan_add_files */
    const table_metadata *metadata;
    const table_schema *schema;
    scan_options options;
    VEC(scan_column) columns; /* the table's, then the hidden ones */

    const file_list *list; /* unless `options.files` is set; see scan_load_files */
    size_t file_count;

    bool only_in_view; /* it has been bound to make a view, and for nothing else */
    scan_choice *planned, *unplanned;
    const scan_choice *last_bound;
    uint8_t *was_read; /* a flag for each file; NULL until the scan is bound */
    const predicate *read_condition;
};

/* One read_parquet call. DuckDB's file_index counts within `files`. */
typedef struct {
    const scan *scan;
    position_list files;
    str extra_path; /* of a file of no rows that follows a lone one; or absent */
    roaring64_bitmap_t **deleted, **only; /* for each file; either array may be NULL */
} scan_part;

/* What a function of ours is asked about: a part, and perhaps one of its columns. */
typedef struct {
    const scan_part *part;
    const scan_column *column;
} scan_lookup;

struct scan_state {
    bool skipping;
    sql_definitions definitions;
    size_t live_definitions; /* when they were last renewed */
    str running;             /* the SQL that the main connection is binding */
    bool running_is_read;    /* by note_pushdown_hazard */
    bool preparing;
    pthread_t thread;
    str empty_file; /* see scan_threads.c */

    /* The rest is cleared when the user's statement ends. */
    struct scan_statement {
        arena *mem;
        map by_key;
        VEC(scan *) scans;
        VEC(scan_lookup) lookups;
        bool hides_filters; /* from the Parquet reader, which would get one of them wrong */
        str planned_sql;
        bool only_counts; /* `planned_sql` counts all the rows of one table */
        str probe_prefix; /* present while a probe pass binds */
        VEC(scan *) probes;
    } statement;
};
typedef struct scan_state scan_state;
typedef struct scan_statement scan_statement;

/* scan.c */
scan_statement *scan_statement_of(engine *e);
/* A scan that SQL cannot name, and that is no part of the read set. */
MUST_CHECK silt_status scan_private(engine *e, snapshot *snap, scan **out, silt_error *err);

/* scan_files.c. Call scan_load_files before the others. */
MUST_CHECK silt_status scan_load_files(scan *s, silt_error *err);
str scan_file_location(const scan *s, size_t file, arena *mem);
int64_t scan_file_size(const scan *s, size_t file);
int64_t scan_file_records(const scan *s, size_t file);   /* -1 if unknown */
int64_t scan_file_live_rows(const scan *s, size_t file); /* likewise */
const dv_descriptor *scan_file_vector(const scan *s, size_t file);
const str_pairs *scan_file_partition(const scan *s, size_t file);
add_file scan_file_get(const scan *s, size_t file, arena *scratch);
/* The files that may hold a row that meets `condition`. */
MUST_CHECK silt_status scan_select_files(scan *s, const predicate *condition, position_list *out,
                                         silt_error *err);

/* Gives DuckDB the credentials for the chosen files, or for all if `choice` is NULL. A query sees
 * only those that were given before it started. */
MUST_CHECK silt_status scan_reach(scan *s, const scan_choice *choice, silt_error *err);

/* scan_query.c: a SELECT with the scan's columns. */
str scan_empty_query(const scan *s);
str scan_stand_in_query(const scan *s);
str scan_probe_query(const scan *s, str prefix, size_t number);
MUST_CHECK silt_status scan_query(scan *s, const scan_choice *choice, str *out, silt_error *err);

/* scan_functions.c: the functions through which SQL reaches what the log says of each file. */
MUST_CHECK silt_status scan_install_functions(engine *e, silt_error *err);
void scan_fail(duckdb_function_info info, silt_status status, const silt_error *err);
/* SQL for `part`: its files' paths; the live rows of `files`, to follow FROM; and what the log says
 * of `column`, from the column file_index. */
const char *scan_paths_sql(const scan_part *part);
const char *scan_live_sql(const scan_part *part, const char *files);
const char *scan_logged_sql(const scan_part *part, const scan_column *column);
/* The same value, from `carried`, which holds it as a scan_carrier. */
const char *scan_from_carrier(arena *mem, const data_type *type, const char *carried);
/* One of the four types in which such values travel to DuckDB. */
duckdb_type scan_carrier(const data_type *type);
/* As its carrier holds it. */
MUST_CHECK silt_status scan_logged_value(const scan *s, const scan_column *column, size_t file,
                                         arena *scratch, scalar *out, silt_error *err);
size_t scan_new_lookup(const scan_part *part, const scan_column *column);
const scan_lookup *scan_find_lookup(engine *e, uint64_t number); /* NULL if there is none */

/* scan_log_rows.c: the rows of a part with only their partition values, and no file opened. */
MUST_CHECK silt_status scan_install_log_rows(engine *e, silt_error *err);
str scan_log_rows_query(const scan_part *part);

/* scan_estimate.c. The query has the scan's columns and no rows, but is planned as having `rows`.
 */
MUST_CHECK silt_status scan_install_estimate(engine *e, silt_error *err);
int64_t scan_estimate_rows(const scan *s, const position_list *files);
str scan_estimate_query(const scan *s, int64_t rows);

/* scan_threads.c */
void scan_use_all_threads(scan_part *part);

/* scan_vectors.c */
MUST_CHECK silt_status scan_load_vectors(scan_part *part, silt_error *err);
/* Whether each of `rows`, which ascend, is wanted from the file at `index` in the part. */
void scan_mark_live(const scan_part *part, size_t index, const int64_t *rows, size_t count,
                    bool *live);

/* scan_partitions.c. Removes the files whose partition values rule `condition` out: those for which
 * it is not true, or with `keep_doubtful` only those for which it also does not fail. `names` are
 * what it calls the table's columns. `*evaluated` is false if it cannot be worked out so. */
typedef struct {
    str condition, alias;
    const str *names;
    bool keep_doubtful;
} partition_test;
MUST_CHECK silt_status scan_test_partitions(scan *s, const partition_test *test,
                                            position_list *files, bool *evaluated, silt_error *err);

/* Whether the log says how many rows the scan gives for each of `files`. */
bool scan_log_counts_rows(const scan *s, const position_list *files);

/* scan_plan.c. After a query has failed: whether the main connection's transaction still works. */
bool scan_connection_usable(engine *e);
/* What skipping understands of a WHERE clause over a private scan. */
MUST_CHECK silt_status scan_condition_of(scan *s, str alias, str condition, const predicate **out,
                                         silt_error *err);
