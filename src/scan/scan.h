/* scan.h: a table, or some of its files, as something to read: its columns and its files.
 *
 * A scan is data. choice.h picks the files that a condition leaves, and run.h reads them.
 *
 * Ownership: a scan, and all that it hands out, lives in the arena of its table. Only the
 * statement's thread makes choices, and no run has started by then. */
#pragma once

#include "protocol/predicate.h"

typedef struct scan scan;
typedef struct scan_table scan_table; /* see table.h */

/* Columns that a command can ask for, after the table's own. All are BIGINT. */
#define SCAN_FILE "_silt_file"     /* the file's position in the snapshot, or in `files` if given */
#define SCAN_ROW "_silt_row"       /* the row's position in its file, counting deleted rows */
#define SCAN_ROW_ID "_silt_row_id" /* stable; NULL where the table has none */
#define SCAN_ROW_VERSION "_silt_row_version" /* likewise */
/* The file's location, in a table that a user named and that has no column of this name. */
#define SCAN_FILE_NAME "filename"

/* Columns are numbered from 0. Those from scan_shown_count on are read only by name, not by `*`. */
size_t scan_column_count(const scan *s);
/* Whether filename, file_row_number and _metadata are among them. */
bool scan_shows_origin(const scan *s);
size_t scan_shown_count(const scan *s);
const schema_field *scan_column_field(const scan *s, size_t column);
/* Fails if the column holds a type that silt lacks. */
MUST_CHECK silt_status scan_check_column(const scan *s, size_t column, silt_error *err);
str scan_name(const scan *s);
arena *scan_memory(const scan *s);
/* The scan's place among those of its statement. */
size_t scan_number(const scan *s);
