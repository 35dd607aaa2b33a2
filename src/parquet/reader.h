/* reader.h: reading a Parquet file as the columns of a table.
 *
 * Open the file, find each wanted column in it, then read row groups through a parquet_reader.
 * Values come in the table's type, whatever the file's: widened, on the Gregorian calendar,
 * variants unshredded. Errors name the file and the column; damage is SILT_CORRUPT.
 *
 * Ownership: a file and its columns live in the arena that it was opened in. Once the columns have
 * been found, threads may share them, each with a reader of its own. */
#pragma once

#include "parquet/memory.h"
#include "parquet/vector.h"
#include "protocol/stats.h"

typedef struct store store;

/* --- Files --- */

typedef struct parquet_file parquet_file;

/* Reads the footer. `size` is what the log says, to spare a request, or -1. */
MUST_CHECK silt_status parquet_open(store *files, str location, int64_t size, arena *mem,
                                    parquet_file **out, silt_error *err);

/* One of a table's data files, as its log describes it. */
typedef struct {
    str location;
    int64_t size;
    str table_id;
    int64_t modified_ms;
    const parquet_memory *memory; /* for what comes from an object store with the footer; copied */
} parquet_source;

/* As parquet_open. Such a file never changes, so the store may cache it. */
MUST_CHECK silt_status parquet_open_data(store *files, const parquet_source *source, arena *mem,
                                         parquet_file **out, silt_error *err);
/* The bytes that opening a file fetches and keeps. */
size_t parquet_open_bytes(str location, int64_t size);

typedef struct {
    int64_t first, count;
} parquet_rows; /* numbered from the start of the file */
typedef VEC(parquet_rows) parquet_row_list;

int64_t parquet_row_count(const parquet_file *file);
size_t parquet_group_count(const parquet_file *file);
parquet_rows parquet_group_rows(const parquet_file *file, size_t group);
/* The bytes fetched from the file so far, by all threads and for any purpose. */
int64_t parquet_bytes_read(const parquet_file *file);

/* Fetches a whole row group, and serves reads of it from memory until it is dropped, or the file is
 * freed. Threads may hold and drop different groups of one file. */
MUST_CHECK silt_status parquet_hold_group(parquet_file *file, size_t group, silt_error *err);
void parquet_drop_group(parquet_file *file, size_t group); /* fine if it is not held */

typedef struct {
    size_t bytes, requests;
} parquet_cost;
parquet_cost parquet_hold_cost(const parquet_file *file, size_t group);

/* The file's own columns in Delta's types, with `id` set where they have field ids. A column that
 * no Delta type holds is SILT_UNSUPPORTED. */
MUST_CHECK silt_status parquet_fields(const parquet_file *file, arena *mem, field_list *out,
                                      silt_error *err);
/* The same, but such a column or field is VOID. */
MUST_CHECK silt_status parquet_known_fields(const parquet_file *file, arena *mem, field_list *out,
                                            silt_error *err);

/* --- Columns --- */

typedef struct parquet_column parquet_column;

/* Matches `field`, and the fields inside it, by id under MAPPING_ID, and otherwise by physical name
 * in any letter case. Whatever the file lacks reads as NULL. A stored type whose values the field's
 * type cannot hold exactly is an error. `field` is borrowed. */
MUST_CHECK silt_status parquet_find_column(parquet_file *file, const schema_field *field,
                                           column_mapping mapping, const parquet_column **out,
                                           silt_error *err);
bool parquet_column_is_stored(const parquet_column *column);
/* One field of a STRUCT column, by its position in the table's type. For bounds, not for reading.
 */
const parquet_column *parquet_column_field(const parquet_column *column, size_t position);

/* --- Bounds. They are in the table's type and safe to prune with, though not always values of the
 * column. Whatever is absent or cannot be trusted is unknown; a column that is not stored is all
 * NULL. Text is borrowed from the file or lives in `scratch`. --- */

column_stats parquet_group_stats(const parquet_column *column, size_t group, arena *scratch);

typedef struct {
    parquet_rows rows;
    column_stats stats;
} parquet_page;
typedef VEC(parquet_page) parquet_pages;

/* Fetches the page index. Without a usable one `out` is empty. */
MUST_CHECK silt_status parquet_page_stats(const parquet_column *column, size_t group,
                                          arena *scratch, parquet_pages *out, silt_error *err);
/* Fetches the bloom filter. False only if the group holds no value that SQL finds equal to one of
 * `values`, which are of the table's type. */
MUST_CHECK silt_status parquet_may_contain(const parquet_column *column, size_t group,
                                           const scalar *values, size_t count, arena *scratch,
                                           bool *out, silt_error *err);

/* --- Rows --- */

/* One thread's buffers, which serve group after group and file after file. Their size is bounded by
 * the pages and a window of each open column, and not by the row group. */
typedef struct parquet_reader parquet_reader;

parquet_reader *parquet_reader_new(const parquet_memory *memory);
void parquet_reader_free(parquet_reader *reader); /* accepts NULL; never touches a file */

/* Leaves the last group, and starts on one. `ranges` ascend, and are the only rows that may be
 * asked for; NULL means all. Both arrays are copied. A column may be listed twice. */
MUST_CHECK silt_status parquet_start_group(parquet_reader *reader, const parquet_file *file,
                                           size_t group, const parquet_column *const *columns,
                                           size_t column_count, const parquet_row_list *ranges,
                                           silt_error *err);
/* About what that fetches from an object store, if all rows are wanted. */
parquet_cost parquet_start_cost(const parquet_file *file, size_t group,
                                const parquet_column *const *columns, size_t column_count,
                                arena *scratch);
/* At most VECTOR_ROWS rows, within one range, of the column at `position` in that list. Each column
 * moves forward by itself, and pages that hold none of the rows asked for are not decoded. The
 * vector holds until that column is read again, or the reader leaves the group. */
MUST_CHECK silt_status parquet_read(parquet_reader *reader, size_t position, parquet_rows rows,
                                    const column_vector **out, silt_error *err);
/* Waits for whatever is being fetched ahead. After this the group's file may be freed. */
void parquet_leave_group(parquet_reader *reader);
