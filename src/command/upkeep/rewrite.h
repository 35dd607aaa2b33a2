/* rewrite.h: what OPTIMIZE and REORG share: writing the rows of some files again, laid out better.
 * The rows stay as they are, and keep their row ids.
 *
 * Ownership: all of it lives until the statement ends. */
#pragma once

#include "command/insert/new_rows.h"
#include "engine/write/curve.h"
#include "sql/statement.h"

typedef VEC(size_t) file_set; /* positions in the snapshot's files */

typedef struct {
    curve_kind curve;
    column_list columns;       /* with none, the rows keep their order */
    const file_extras *extras; /* for the new files; may be NULL */
} rewrite_order;

/* Files of one partition. Sorted, they may be cut into several; otherwise they become one. */
typedef struct {
    file_set files;
    rewrite_order order;
} rewrite_task;

typedef struct {
    session_table table;
    writing writing;
    const file_list *files;
    VEC(file_set) partitions; /* the files that the statement's WHERE selects */
    int64_t file_bytes;       /* the size to aim for */
    VEC(rewrite_task) tasks;
    bool may_land_in_part; /* a task whose files another writer changes is mended or left out */
} rewrite;

/* Past this share of deleted rows, a file is worth writing again for that alone. */
#define MANY_DELETED_ROWS 0.05

/* The size that a table's files aim for. */
int64_t rewrite_file_bytes(const table_metadata *metadata);
/* Whether silt can write every column's values as they were. */
bool rewrite_is_possible(const table_schema *schema);

/* `operation` is the statement's name, as the history shows it. */
MUST_CHECK silt_status rewrite_begin(command *c, const sql_statement *statement,
                                     const char *operation, rewrite *out, silt_error *err);
/* The same, once `r->table` is open, for a caller that chooses the files itself. */
MUST_CHECK silt_status rewrite_open(command *c, const char *operation, rewrite *r, silt_error *err);
/* After that: fills `r->partitions` by the statement's WHERE. */
MUST_CHECK silt_status rewrite_select(rewrite *r, const sql_statement *statement, silt_error *err);
/* The part of a file that its deletion vector removes, from 0 to 1; 1 if that is unknown. */
double rewrite_deleted_share(const rewrite *r, size_t file);
/* Adds tasks that join files of one partition into as few as the size allows. One that would stand
 * alone is left as it is, unless `always` or it has many deleted rows. */
void rewrite_pack(rewrite *r, file_set files, bool always);

/* Removes the task's files, and writes their rows again. */
MUST_CHECK silt_status rewrite_run(rewrite *r, const rewrite_task *task, silt_error *err);
/* Sets the metrics, and stages the change. */
MUST_CHECK silt_status rewrite_finish(rewrite *r, silt_error *err);
/* Runs every task, and finishes. */
MUST_CHECK silt_status rewrite_all(rewrite *r, silt_error *err);

/* optimize.c: begins an OPTIMIZE, and chooses its tasks. */
MUST_CHECK silt_status optimize_plan(command *c, const sql_statement *statement, rewrite *out,
                                     silt_error *err);
/* The same with no clause, once `r->table` is open, which may be for reading. */
MUST_CHECK silt_status optimize_plan_plain(command *c, rewrite *r, silt_error *err);
/* Chooses the tasks of an automatic one, for the small files in `r->partitions`. A clustered table
 * has them clustered, if `least_files` of them are due for that. */
MUST_CHECK silt_status optimize_plan_auto(rewrite *r, size_t least_files, silt_error *err);
