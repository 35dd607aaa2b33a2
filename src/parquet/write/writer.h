/* writer.h: writing Parquet files from vectors.
 *
 * A layout says what the files hold. Each thread encodes row groups with an encoder of its own, and
 * a writer appends them to a file, in the order that the caller chooses:
 *
 *   parquet_encode ... parquet_encoder_finish -> parquet_append ... parquet_writer_finish
 *
 * Ownership: a layout lives in its arena, borrows its fields, and outlives all that is made from
 * it; threads may share it. The rest is freed by whoever made it, and serves one thread at a time.
 * After a failure an encoder or a writer can only be freed. */
#pragma once

#include "parquet/memory.h"
#include "parquet/vector.h"
#include "protocol/stats.h"

/* --- Layouts --- */

typedef enum {
    WRITE_SNAPPY,
    WRITE_UNCOMPRESSED,
    WRITE_GZIP,
    WRITE_LZ4_RAW,
    WRITE_ZSTD
} parquet_write_codec;

/* All zero gives what every reader takes. */
typedef struct {
    parquet_write_codec codec;
    bool field_ids;      /* from each field's `id`, where that is above 0 */
    bool delta_integers; /* DELTA_BINARY_PACKED, which Spark 3.2 cannot read */
    column_list bloom_filters;
} parquet_options;

/* The options that a table's properties ask for. */
parquet_options parquet_table_options(arena *mem, const table_metadata *metadata,
                                      const table_schema *schema);
const char *parquet_codec_name(parquet_write_codec codec); /* as in a file's name: "snappy" */

typedef struct parquet_layout parquet_layout;

/* A field is stored under its physical name, or its name if it has none, and is REQUIRED unless it
 * is nullable. VOID fields have a vector like any other, but are not stored. */
const parquet_layout *parquet_layout_new(arena *mem, const field_list *fields,
                                         const parquet_options *options);

/* --- Row groups --- */

/* The size at which a row group is best finished, whichever comes first. */
enum { PARQUET_GROUP_ROWS = 60 * VECTOR_ROWS, PARQUET_GROUP_BYTES = 64 << 20 };

typedef struct parquet_encoder parquet_encoder;
typedef struct encoded_group encoded_group;

parquet_encoder *parquet_encoder_new(const parquet_layout *layout, const parquet_memory *memory);
void parquet_encoder_free(parquet_encoder *encoder); /* accepts NULL */

/* Adds rows to one column of the group in progress, and keeps nothing of `vector`, whose count may
 * be any. A VARIANT may have two BINARY children, its metadata and its value, in place of `values`.
 * NULL in a REQUIRED field is SILT_CONSTRAINT, unless what holds the field is NULL too. */
MUST_CHECK silt_status parquet_encode_column(parquet_encoder *encoder, size_t position,
                                             const column_vector *vector, silt_error *err);
/* The same for at most VECTOR_ROWS of its rows, which rise. */
MUST_CHECK silt_status parquet_encode_rows(parquet_encoder *encoder, size_t position,
                                           const column_vector *vector, const uint32_t *rows,
                                           size_t count, silt_error *err);
/* The same for every column: `columns` has a vector for each of the layout's fields. */
MUST_CHECK silt_status parquet_encode(parquet_encoder *encoder, const column_vector *columns,
                                      silt_error *err);
int64_t parquet_encoder_rows(const parquet_encoder *encoder);
/* The memory that the group in progress fills, which is more than its size in a file. */
size_t parquet_encoder_bytes(const parquet_encoder *encoder);
/* Ends the group, and starts the next. Without rows `*out` is NULL. The group may outlive the
 * encoder, and pass to another thread. */
MUST_CHECK silt_status parquet_encoder_finish(parquet_encoder *encoder, encoded_group **out,
                                              silt_error *err);

int64_t encoded_group_rows(const encoded_group *group);
int64_t encoded_group_bytes(const encoded_group *group);
void encoded_group_free(encoded_group *group); /* accepts NULL */

/* --- Files --- */

/* Takes a file's bytes, in order. They are borrowed for the call. */
typedef struct {
    silt_status (*write)(void *context, str bytes, silt_error *err);
    void *context;
} parquet_output;

typedef struct parquet_writer parquet_writer;

parquet_writer *parquet_writer_new(const parquet_layout *layout, parquet_output output);
void parquet_writer_free(parquet_writer *writer); /* accepts NULL; never touches the output */

/* Keeps nothing of `group`, which may be NULL. */
MUST_CHECK silt_status parquet_append(parquet_writer *writer, const encoded_group *group,
                                      silt_error *err);
/* Writes the page index and the footer. A file may have no rows. */
MUST_CHECK silt_status parquet_writer_finish(parquet_writer *writer, silt_error *err);

int64_t parquet_writer_rows(const parquet_writer *writer);
int64_t parquet_writer_bytes(const parquet_writer *writer); /* so far */
/* Of the rows so far, as vector_stats.h defines them; the text is the writer's. Nothing is known of
 * an ARRAY or a MAP. */
column_stats parquet_writer_stats(const parquet_writer *writer, const column_ref *column);
/* Whether the layout has a FLOAT or a DOUBLE, at any depth, and none of their values is NaN. */
bool parquet_writer_has_no_nan(const parquet_writer *writer);
