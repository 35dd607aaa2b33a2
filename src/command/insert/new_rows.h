/* new_rows.h: one statement's new rows, from its queries to the change that it stages.
 *
 *     TRY(writing_source(c, statement->create.query, &source, err));
 *     TRY(writing_begin(c, &table, NULL, &w, err));
 *     TRY(writing_insert(&w, &source, &mapping, err));     or writer_rows, then writing_put
 *     w.change.operation = "WRITE";                        and parameters, removes...
 *     writing_metrics(&w);
 *     TRY(writing_stage(&w, err));
 *
 * Ownership: all of it lives until the statement ends. The transaction owns the files; a table
 * with none, as a worker of another process's statement has, leaves them to the caller. */
#pragma once

#include "command/insert/returning.h"
#include "engine/write/write.h"
#include "txn/txn.h"

typedef struct {
    command *command;
    session_table *table;
    write_target target; /* the table as it is once the change is made */
    writer *writer;
    txn_change change;
    int64_t rows, bytes; /* in the data files written so far */
    returning returned;  /* begun by a statement that may have the clause */
} writing;

/* The table's columns, as a select list. */
str columns_listed(arena *mem, const table_schema *schema);
/* A query for one row of NULLs, with the columns' names and types. */
str columns_as_nulls(arena *mem, const table_schema *schema);

/* A nameless column of this type, as DuckDB prints it; of an unknown one if that is absent. */
source_column source_column_of(arena *mem, str sql_type);
/* Binds a user's query, once, and learns its columns. `out->query` can be run only once. */
MUST_CHECK silt_status writing_source(command *c, str text, row_source *out, silt_error *err);
/* The same where it is known what becomes of the rows. */
MUST_CHECK silt_status writing_source_for(command *c, str text, source_use use, row_source *out,
                                          silt_error *err);

/* Schema evolution: the table's definition with the new columns and fields of `source`, matched by
 * name, and with its wider types if the table allows that. NULL if nothing changes. */
MUST_CHECK silt_status writing_merge_schema(command *c, const session_table *table,
                                            const row_source *source, table_definition **out,
                                            silt_error *err);

/* The same for a further source, on top of `*definition`, which may be NULL. */
MUST_CHECK silt_status writing_merge_more(command *c, const session_table *table,
                                          const row_source *source, table_definition **definition,
                                          silt_error *err);

/* `definition` is a finished one that the statement gives the table, and goes into the change; NULL
 * keeps the table's. */
MUST_CHECK silt_status writing_begin(command *c, session_table *table,
                                     const table_definition *definition, writing *out,
                                     silt_error *err);
/* For a statement that sets the clustering columns: call it before writing any rows, with the
 * configuration of the delta.clustering domain (absent for none). */
MUST_CHECK silt_status writing_cluster_by(writing *w, str configuration, silt_error *err);

/* Takes new files into `change.adds` or `change.change_files`. */
void writing_add(writing *w, const written_files *written, bool change_data);
/* writer_put, then writing_add. `options` may be NULL. */
MUST_CHECK silt_status writing_put(writing *w, str query, const put_options *options,
                                   silt_error *err);
/* writer_rows, then writing_put. A NULL `mapping` is by position. */
MUST_CHECK silt_status writing_insert(writing *w, const row_source *source,
                                      const row_mapping *mapping, silt_error *err);
/* Borrows what `file` points to. */
void writing_remove(writing *w, const add_file *file, bool data_change);
/* Removes every file that the table has, and so reads the whole table. */
MUST_CHECK silt_status writing_remove_all(writing *w, silt_error *err);

void writing_output_metrics(writing *w);  /* numFiles, numOutputRows, numOutputBytes */
void writing_removal_metrics(writing *w); /* numRemovedFiles, numRemovedBytes */
/* Both, the second only if files are removed; and counts the rows towards the statement's result.
 */
void writing_metrics(writing *w);
/* Answers any RETURNING, then stages the change, with the new high-water marks of identity columns.
 */
MUST_CHECK silt_status writing_stage(writing *w, silt_error *err);

/* Passes on the status of a query over new rows, with the table's name if one of them was refused.
 */
MUST_CHECK silt_status writing_name_table(const writing *w, silt_status status, silt_error *err);
