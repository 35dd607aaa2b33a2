/* insert_mode.h: what INSERT and the COPY statements share: their options, and putting a source's
 * rows beside or in the place of the table's. */
#pragma once

#include "command/insert/new_rows.h"
#include "sql/syntax.h"

typedef struct {
    bool merge_schema;
    bool overwrite;
    bool dynamic;      /* overwrites only the partitions that get rows */
    str replace_where; /* span: overwrites only the rows that meet it */
    str label;         /* what that condition calls the table */
    /* An exactly-once batch. */
    str app_id; /* absent if it is not one */
    int64_t app_version;
    bool streaming;
} insertion;

/* Reads WITH (...) into `how`, whose `overwrite` is set already. `also` lists the names that the
 * caller reads itself, with spaces between them; any other is refused. */
MUST_CHECK silt_status insertion_options(command *c, const sql_arguments *options, const char *also,
                                         insertion *how, silt_error *err);
/* Whether the table has this batch already, so that the statement must do nothing. */
MUST_CHECK silt_status insertion_is_replay(const session_table *table, const insertion *how,
                                           bool *out, silt_error *err);
/* Evolves the schema if `how` asks for that, and begins the writing. May change `mapping`. */
MUST_CHECK silt_status insertion_begin(command *c, session_table *table, const insertion *how,
                                       const row_source *source, row_mapping *mapping, writing *out,
                                       silt_error *err);
/* Writes the rows, removes those that they replace, and describes the change as a WRITE or a
 * STREAMING UPDATE. The caller stages it. */
MUST_CHECK silt_status insertion_write(writing *w, const insertion *how, const row_source *source,
                                       const row_mapping *mapping, silt_error *err);

/* All of that but the writing, for rows that are in the change already. `condition` is
 * `how->replace_where`, bound. */
MUST_CHECK silt_status insertion_finish(writing *w, const insertion *how, str condition,
                                        silt_error *err);

/* Stages the change. A batch outside a transaction is committed too, so that losing a race to a
 * writer of the same batch is no more of a failure than coming after it. */
MUST_CHECK silt_status insertion_stage(writing *w, const insertion *how, silt_error *err);

/* overwrite.c: each follows the writing of the new rows. */

MUST_CHECK silt_status overwrite_partitions(writing *w, silt_error *err);
/* `condition` is bound. */
MUST_CHECK silt_status overwrite_where(writing *w, str label, str condition, silt_error *err);

/* app_version.c */

/* The version that an application last recorded; NULL if it has none, or that has expired. */
MUST_CHECK silt_status app_version_find(const snapshot *snap, str app_id, const app_txn **out,
                                        silt_error *err);
