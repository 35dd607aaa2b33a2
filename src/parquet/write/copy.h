/* copy.h: row groups whose column chunks come from another file, as they are. */
#pragma once

#include "parquet/reader.h"
#include "parquet/write/writer.h"

/* Whether the layout's column at `position` can have `source`'s chunks of this row group: they are
 * of the same Parquet types, hold nothing that the layout's options forbid and all that they ask
 * for, and exact statistics can be had. `source` was found for that same field. */
bool parquet_can_copy(const parquet_layout *layout, size_t position, const parquet_column *source,
                      size_t group);
/* What the row group takes in its file. */
int64_t parquet_group_size(const parquet_file *file, size_t group);

typedef struct {
    const parquet_layout *layout;
    const parquet_memory *memory;
    parquet_reader *reader; /* decodes a column whose stored statistics will not do */
    const parquet_file *file;
    size_t group;
    const parquet_column *const *columns; /* one for each of the layout's; NULL if not copied */
} parquet_copy;

/* Completes `*group`, for which all other columns were encoded. If it is NULL, makes it. It is the
 * caller's to free, even after a failure. */
MUST_CHECK silt_status parquet_copy_chunks(const parquet_copy *copy, encoded_group **group,
                                           silt_error *err);
