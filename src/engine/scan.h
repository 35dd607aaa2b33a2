/* scan.h: the scans of the current statement, as things that can follow FROM.
 *
 * A scan appears in SQL as silt_scan(number). The files that it reads are chosen while DuckDB plans
 * the query. A query that is only bound, as by DESCRIBE or CREATE VIEW, lists no files and does not
 * count as a read.
 *
 * Ownership: a scan, and all that it hands out, lives until the user's statement ends. */
#pragma once

#include "engine/adapter/scan_host.h"
#include "engine/engine.h"
#include "scan/table.h"

/* Retains `snap`. `options` may be NULL. Rows come file by file, less the deleted ones. */
MUST_CHECK silt_status scan_add(engine *e, snapshot *snap, const scan_options *options, scan **out,
                                silt_error *err);
/* The same without a log: `options->files` of the table at `root`. All is borrowed. */
MUST_CHECK silt_status scan_add_files(engine *e, str root, const table_metadata *metadata,
                                      const table_schema *schema, const scan_options *options,
                                      scan **out, silt_error *err);
/* The statement's one scan of a table that a user named. Any thread may ask. */
MUST_CHECK silt_status scan_named(engine *e, snapshot *snap, str name, scan **out, silt_error *err);
/* What follows FROM, without an alias. It may be used in any number of queries. */
const char *scan_sql(const scan *s);

/* Off, a query's conditions rule nothing out. It starts on. */
void scan_set_skipping(engine *e, bool on);

/* For EXPLAIN: lines for each table that the statement has planned to read. */
str_list scan_summary(engine *e, arena *mem);
/* One entry for each scan of a whole snapshot that was planned, over all the statement's SQL. */
const scan_read *scan_reads(engine *e, size_t *count);

/* If `condition` (bound DuckDB SQL, in which the table is called `alias`) is deterministic, has no
 * subquery and names no column but partition columns, sets `*exact` and gives in `out` the files
 * whose rows all meet it; no row of another file does. Opens no data file, and is not listed by
 * scan_reads. Otherwise `*exact` is false. An absent condition selects every file. */
MUST_CHECK silt_status scan_match_partitions(engine *e, snapshot *snap, str alias, str condition,
                                             bool *exact, scan_read *out, silt_error *err);
