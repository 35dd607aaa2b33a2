/* borrowers.h: the tables of the warehouse that read files in another table's folder, as shallow
 * clones do. Whatever deletes or moves a table's files asks here first.
 *
 * Ownership: all of it lives until the statement ends. */
#pragma once

#include "base/map.h"
#include "command/warehouse_tables.h"
#include "log/retention/vacuum.h"

/* A table, with the files outside its folder that its latest version reads. */
typedef struct {
    sql_table_ref ref;
    str name, location;
    str_list files; /* data files and deletion vectors, with links in their locations followed */
} borrower;
typedef VEC(borrower) borrower_list;

typedef struct {
    bool in_every_table; /* or else in those of the warehouse's record, once that is complete */
    bool is_dry;         /* leaves that record as it is */
} borrower_search;

/* A table or schema that silt cannot open gets a warning. */
MUST_CHECK silt_status borrowers_find(command *c, borrower_search how, borrower_list *out,
                                      silt_error *err);
/* For a CREATE or CLONE that has opened `table`: records it if it is to be a borrower. */
MUST_CHECK silt_status borrowers_expect(command *c, const sql_statement *statement,
                                        const session_table *table, silt_error *err);
/* Those of them that read a file below `root`. */
borrower_list borrowers_of(command *c, const borrower_list *all, str root);
/* Takes the files that they read out of a plan for the table at `root`. Gives how many. */
size_t borrowers_spare(command *c, const borrower_list *all, str root, vacuum_plan *plan);
/* Has `b` commit copies of its own in the place of those of its files that are in `doomed` or,
 * if that is NULL, below `root`. */
MUST_CHECK silt_status borrower_take_copies(command *c, const borrower *b, str root,
                                            const store_entries *doomed, silt_error *err);
/* Before tables' folders are deleted: does that for each of their borrowers that is to stay. */
MUST_CHECK silt_status borrowers_outlive(command *c, const str *roots, size_t count,
                                         silt_error *err);
