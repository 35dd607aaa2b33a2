/* deletion_vector.h: the row numbers deleted from a data file, to and from their stored forms.
 *
 * Ownership: a bitmap returned here is freed with `mem`. Errors are SILT_CORRUPT or SILT_LIMIT, and
 * the caller adds the file. */
#pragma once

#include "protocol/action.h"

#include <roaring/roaring.h>

roaring64_bitmap_t *dv_new_bitmap(arena *mem);

/* With the path, this identifies a logical file. Both accept NULL, whose id is empty. */
str dv_unique_id(arena *mem, const dv_descriptor *dv);
bool dv_equal(const dv_descriptor *a, const dv_descriptor *b);

/* The file that holds it, in the table at `root`; absent if it is inline. */
MUST_CHECK silt_status dv_location(arena *mem, str root, const dv_descriptor *dv, str *out,
                                   silt_error *err);
/* The same vector, named by absolute path, for a shallow clone. */
MUST_CHECK silt_status dv_make_absolute(arena *mem, str root, const dv_descriptor *dv,
                                        const dv_descriptor **out, silt_error *err);
/* `file` is the whole content of dv_location, and is ignored for an inline vector. Checks the size,
 * checksum, structure and cardinality. */
MUST_CHECK silt_status dv_decode(arena *mem, const dv_descriptor *dv, str file,
                                 roaring64_bitmap_t **out, silt_error *err);

/* A new file of vectors: add some, then store `content` as `name` in the table's root. */
typedef struct {
    str name;
    strbuf content;
    str encoded_id;
} dv_file;

dv_file dv_file_new(arena *mem);
/* Compacts `rows` in place. Start another file once this one passes a few megabytes. */
MUST_CHECK silt_status dv_file_add(dv_file *file, roaring64_bitmap_t *rows,
                                   const dv_descriptor **out, silt_error *err);
