/* piece.h: the text that passes between the session that plans a statement and those that run its
 * pieces. Pieces and outcomes are both a line of JSON followed by lines of Delta actions.
 *
 * A piece's actions are the table's definition and the files to read, which is enough to stand in
 * for the log. An outcome's are the files that were added and removed.
 *
 * Ownership: all of it lives until the statement ends. */
#pragma once

#include "command/insert/insert_mode.h"
#include "sql/references.h"

typedef enum {
    PIECE_QUERY,
    PIECE_INSERT,
    PIECE_OPTIMIZE,
    PIECE_OUTCOME,
    PIECE_TARGET, /* DELETE, UPDATE and MERGE: the roles of rows/row_share.h */
    PIECE_SOURCE,
    PIECE_STAGE,  /* puts a part of a MERGE's source into files: see piece_source.h */
    PIECE_STAGED, /* its outcome */
    PIECE_KINDS
} piece_kind;

/* A MERGE's source. */
typedef struct {
    str location;
    str actions;       /* its definition and files */
    str_pairs columns; /* if it is staged: their names and SQL types */
    str_pairs credential;
} piece_source;

typedef struct {
    piece_kind kind;
    str statement;
    str table, location;  /* the table's name, for messages, and its root */
    int64_t base_version; /* what the plan's transaction started from; -1 for a new table */
    str definition;       /* outcomes: piece_definition of the table that they were written for */
    int64_t rows;         /* outcomes: how many were written */
    str_pairs parameters; /* OPTIMIZE and its outcomes: for the history */
    str_pairs credential; /* pieces: see piece_credential.h */
    /* OPTIMIZE: */
    int64_t file_bytes, curve;
    str order; /* the columns to sort by, as a JSON list of lists of names */
    str clustering_provider;
    str_pairs tags;
    /* DELETE, UPDATE and MERGE, and their outcomes: */
    int64_t number, count; /* its place among the pieces of its plan */
    int64_t now;           /* what now() gives, in microseconds; it also tells plans apart */
    int64_t files_digest;  /* piece_files_digest of the whole table */
    str_pairs metrics;     /* outcomes */
    piece_source source;   /* of the outcomes, only number 0 has it */

    str actions;
} piece;

str piece_write(arena *mem, const piece *p);
MUST_CHECK silt_status piece_parse(arena *mem, str text, piece *out, silt_error *err);
/* The actions that decide how the table's files are read and written. */
str piece_definition(arena *mem, const snapshot *snap);

/* Tells apart the states that one transaction's statements give a table. */
int64_t piece_files_digest(arena *mem, const file_list *files);
/* A table made of a piece's actions, which stand in for the log at `location`. */
MUST_CHECK silt_status piece_open_table(command *c, str name, str location, str actions,
                                        session_table *out, silt_error *err);

/* Makes the data, vector and change files of a writing durable. SILT_NOT_FOUND if one is missing.
 */
MUST_CHECK silt_status piece_sync_files(const writing *w, silt_error *err);

/* The one table that a query reads, among its `references`. */
MUST_CHECK silt_status piece_find_table(arena *mem, str query, sql_references *references,
                                        sql_reference **out, silt_error *err);
/* The options of an INSERT. Refuses those that need all of the rows in one place. */
MUST_CHECK silt_status piece_insertion(command *c, const sql_statement *statement, insertion *out,
                                       silt_error *err);

/* The steps, as silt.h describes them. All but the last set `c->answer`. */
MUST_CHECK silt_status pieces_plan(command *c, str sql, size_t least, silt_error *err);
MUST_CHECK silt_status pieces_plan_next(command *c, const char *const *outcomes, size_t count,
                                        size_t least, silt_error *err);
MUST_CHECK silt_status piece_run(command *c, str text, silt_error *err);
MUST_CHECK silt_status pieces_commit(command *c, const char *const *outcomes, size_t count,
                                     silt_error *err);
