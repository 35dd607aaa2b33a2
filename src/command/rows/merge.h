/* merge.h: what the files of MERGE share. All of it lives until the statement ends. */
#pragma once

#include "command/rows/row_pass.h"

/* The source: read once into a scratch table, or a share's files. */
typedef struct {
    str label;
    row_source rows;
    const char *from; /* with its label, and with SOURCE_ROW */
    str scope;        /* with its label and just its own columns */
    int64_t count;    /* negative if a dry EXPLAIN could not read it */
} merge_source;

/* merge_clauses.c */

/* NULL if the source has none of that name. */
const source_column *merge_source_column(const merge_source *source, str name);
/* The table's definition once it has the source's columns that the clauses set; NULL if it has. */
MUST_CHECK silt_status merge_evolve(command *c, const session_table *table, str label,
                                    const sql_merge *merge, const merge_source *source,
                                    table_definition **out, silt_error *err);
/* Adds the clauses of one kind to a pass. */
MUST_CHECK silt_status merge_add_clauses(const row_edit *edit, str label, const sql_merge *merge,
                                         const merge_source *source, sql_merge_case when,
                                         row_pass *pass, silt_error *err);
/* Fails where Spark would for a target row in several of the `matched` pairs. */
MUST_CHECK silt_status merge_check_pairs_as_spark(const writing *w, const sql_merge *merge,
                                                  const row_pass *matched, silt_error *err);
/* Spark's operation parameters, from the statement as it was written. */
void merge_describe(arena *mem, const sql_merge *merge, txn_change *change);

/* merge_with.c */

/* May put scratch tables in the place of CTEs in `*clause`, the statement's bound WITH. `used`
 * is as `wanted` in source_use. */
MUST_CHECK silt_status merge_share_ctes(command *c, const sql_merge *merge, str used, str *clause,
                                        silt_error *err);

/* merge_keys.c */

/* What the source's keys say of the target rows that can match, in two forms. */
typedef struct {
    const predicate *filter;
    str condition; /* SQL that needs no source; absent outside a transaction, or with no keys */
} merge_keys;

MUST_CHECK silt_status merge_find_keys(const row_edit *edit, str label, const sql_merge *merge,
                                       const merge_source *source, merge_keys *out,
                                       silt_error *err);
