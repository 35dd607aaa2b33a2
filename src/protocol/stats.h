/* stats.h: the statistics of a data file. They stay JSON text, and a question scans that text for
 * the one column it is about. Whatever is absent, damaged or in doubt reads as unknown. */
#pragma once

#include "protocol/action.h"
#include "protocol/scalar.h"

typedef struct {
    scalar min, max;
    int64_t null_count;
    bool has_min, has_max, has_null_count;
    bool has_no_nan; /* FLOAT, DOUBLE: otherwise NaN may be present whatever the bounds say */
} column_stats;

/* The rows in the Parquet file, those under a deletion vector included. */
MUST_CHECK bool stats_num_records(str stats, int64_t *out);
/* Whether it has TAG_NO_NAN. */
bool add_file_has_no_nan(const add_file *file);
/* False if they say that they cover rows which are gone. */
bool stats_are_tight(str stats);
/* Bounds that are safe to prune with, which need not be values in the file, or even valid UTF-8:
 * they allow for cut timestamps and strings, rounded decimals and widened types. NaN may be present
 * whatever they say. The null count may include deleted rows. Text borrows from `stats` or lives in
 * `scratch`. */
column_stats stats_read(arena *scratch, str stats, const column_ref *column);

/* The columns that a writer keeps statistics for, by delta.dataSkippingStatsColumns or
 * delta.dataSkippingNumIndexedCols, and also `required` (clustering columns; may be NULL). */
column_list stats_columns(arena *mem, const table_schema *schema, const table_metadata *metadata,
                          const column_list *required);
/* Whether statistics hold a minimum and maximum for this type, and not just a null count. */
bool stats_has_bounds(const data_type *type);
/* The same for statistics as JSON, where booleans have them too. Spark passes those by. */
bool stats_json_has_bounds(const data_type *type);
/* Takes exact values, one for each of `columns` (in the schema's order), and does the cutting;
 * bounds that JSON cannot hold are left out. Clear `has_max` for a float column that may hold NaN.
 */
str stats_write(arena *mem, int64_t num_records, const column_list *columns,
                const column_stats *values);
/* The statistics for a file that gains a deletion vector: tightBounds is false, and numRecords,
 * which such a file must have, is `num_records` (deleted rows included). `stats` may be absent. */
str stats_with_wide_bounds(arena *mem, str stats, int64_t num_records);

/* Reads and writes delta.dataSkippingStatsColumns: names with dots and backticks, and commas. */
typedef VEC(str_list) column_paths;
MUST_CHECK bool column_paths_parse(arena *mem, str text, column_paths *out);
str column_paths_format(arena *mem, const column_paths *paths);

/* The key of the tag on an add action whose FLOAT and DOUBLE values, at any depth, are never NaN.
 */
#define TAG_NO_NAN "silt.noNaN"
