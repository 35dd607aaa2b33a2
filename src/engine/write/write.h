/* write.h: the rows of a query, as a table's Parquet files and the actions that add them. It takes
 * two steps: writer_rows makes a source's rows fit the table, and writer_put writes such rows.
 * Commands use command/insert/new_rows.h, which joins this to a transaction.
 *
 * Ownership: a writer, and all that it hands out, lives until the statement ends. */
#pragma once

#include "engine/engine.h"
#include "protocol/definition.h"

/* Sources. */

typedef struct {
    str name;
    str sql_type;    /* as DuckDB prints it; may be absent where columns match by position */
    data_type *type; /* NULL if unknown, or if no Delta type holds its values */
    str new_type;    /* for a new column, if not `sql_type`: text, where there is only NULL */
} source_column;

typedef struct {
    str query; /* DuckDB's SQL */
    VEC(source_column) columns;
    bool small;      /* known to be a few rows */
    bool repeatable; /* it has no volatile function, and reads no pipe or stream */
} row_source;

/* What becomes of a source's rows. Zero stands for all of its columns, as they are. */
typedef struct {
    str wanted; /* SQL that names the columns that are used, if not all are */
    /* The table whose types they are cast to, if that is settled; then as in row_mapping. */
    const table_schema *table;
    str_list columns;
    bool by_name;
    bool is_dry; /* no row will be read */
} source_use;

/* Binds a user's query, which can have effects. It reads no rows, except to check the types that
 * DuckDB has guessed for CSV and JSON files. `out->query` stands for the bound plan, and can be
 * used once in this statement. Calls engine_hold. */
MUST_CHECK silt_status source_bind(engine *e, str query, source_use use, row_source *out,
                                   silt_error *err);
/* The same for a query that it is harmless to bind again: `out->query` is `query`. */
MUST_CHECK silt_status source_describe(engine *e, str query, row_source *out, silt_error *err);
/* The columns of a new table for these rows. Refuses by name one that Delta has no type for. */
MUST_CHECK silt_status source_fields(arena *mem, const row_source *source, field_list *out,
                                     silt_error *err);

/* Refuses a column whose structs have a field that the table's column lacks. */
MUST_CHECK silt_status source_check_fields(arena *mem, const source_column *column,
                                           const schema_field *field, silt_error *err);

/* Writers. */

typedef struct writer writer;

/* All of it is borrowed. */
typedef struct {
    str name; /* for messages */
    str root;
    const table_protocol *protocol;
    const table_metadata *metadata;
    const table_schema *schema;
    column_list clustering; /* these always get statistics */
    /* Also refuses spaces past a column's length, and a NULL struct that has a NOT NULL field. */
    bool checks_as_spark;
} write_target;

writer *writer_new(engine *e, store *files, const write_target *target);

/* In change data files: insert, delete, update_preimage or update_postimage. */
#define CHANGE_TYPE_COLUMN "_change_type"

typedef struct {
    /* The table's column for each of the source's, in order. With neither this nor `by_name`, the
     * source has all of the table's columns, in the table's order. */
    str_list columns;
    bool by_name;
    /* Source columns that are passed on as they are, after the table's. Without `by_name`, they are
     * its last. */
    str_list carried;
    /* For UPDATE and MERGE, whose rows differ in what was given: a NULL in a generated or identity
     * column asks for a new value, and an identity that is there is kept. */
    bool fill_nulls;
    /* REPLACE WHERE's condition, bound, which every row must meet; it calls the table `label`. */
    str condition, label;
    /* NULL to fail on a bad row. Or the start of a call, which a message and a closing bracket
     * complete, that takes note of it instead. It may use the carried columns. */
    const char *refusal;
} row_mapping;

/* Gives a query with the table's columns, in its order and types, under their logical names.
 * Columns that the source lacks get their default, generated or identity value, or NULL. A value
 * that does not fit, or a row that breaks NOT NULL, a length, an invariant, a constraint or a
 * generation expression, fails that query with a message that names it. The query draws identity
 * values, so run it once: keep its rows in a scratch table to use them twice. */
MUST_CHECK silt_status writer_rows(writer *w, const row_source *source, const row_mapping *mapping,
                                   str *out, silt_error *err);
/* What DEFAULT stands for in a column: its default expression, or NULL. */
MUST_CHECK silt_status field_default_sql(arena *mem, const schema_field *field, str *out,
                                         silt_error *err);

/* `value`, an expression of any type, cast for a column as writer_rows does. Evaluates it once. */
str field_cast_sql(arena *mem, const schema_field *field, str value);
/* The same for a `value` that is cheap to repeat. `refusal` is as in row_mapping. */
const char *field_checked_cast(arena *mem, const schema_field *field, const char *value,
                               const char *refusal);
str_list columns_not_computed(arena *mem, const table_schema *schema);
/* The columns that `count` values go to when none are listed: all of them, or those that are not
 * computed if there are just so many. The caller compares the counts. */
str_list columns_by_position(arena *mem, const table_schema *schema, size_t count);
/* Whether a statement may leave the column out, to have its value worked out. */
bool field_is_computed(const schema_field *field);
/* Fails for an identity column that takes no value from the user. */
MUST_CHECK silt_status field_check_settable(const schema_field *field, silt_error *err);

typedef struct {
    /* Writes change data files, from rows that also have CHANGE_TYPE_COLUMN. */
    bool change_data;
    /* The rows also have SCAN_ROW_ID and SCAN_ROW_VERSION (NULL for a new one), to be stored in the
     * files. Ignored if the table names no columns for them. */
    bool row_tracking;
    bool one_file; /* of any size, with the rows in their order; needs `partition` if there are any
                    */
    bool small;    /* known to be a few rows, so not worth sorting by partition */
    int64_t file_bytes; /* 0 for the table's target size */
    /* The logged values of the one partition that all the rows belong to, if that is known. */
    const str_pairs *partition;
} put_options;

typedef struct {
    add_list files; /* with `data_change` set; change data files have no statistics */
    int64_t rows, bytes;
} written_files;

/* Writes the rows of `query`, which has the table's columns under their logical names and in their
 * types (others are ignored), and appends to `out`. Nothing is checked: the rows come from
 * writer_rows or from the table itself. No rows, no file. The files are not synced yet. A failure
 * leaves none of this call's files behind. `options` may be NULL. */
MUST_CHECK silt_status writer_put(writer *w, str query, const put_options *options,
                                  written_files *out, silt_error *err);

/* Whether identity values were drawn; and then, moves the high-water marks in `schema`. */
bool writer_drew_identities(const writer *w);
void writer_mark_identities(const writer *w, arena *mem, table_schema *schema);
