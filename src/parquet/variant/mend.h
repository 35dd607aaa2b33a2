/* mend.h: two faults in the variants that DuckDB 1.5 encodes. A string of just 64 bytes gets the
 * header of an empty one, though its bytes follow. And an object's fields are not in the order of
 * their names, so Spark does not find them in a large one. */
#pragma once

#include "parquet/decode/text.h"
#include "parquet/variant/encoding.h"

bool variant_has_lost_text(str value);
/* Appends `value` without either fault. Damage is passed on, for variant_is_sound to find. */
MUST_CHECK silt_status variant_mend(const variant_table *keys, str value, parquet_buffer *out,
                                    silt_error *err);
/* The same in place, for values beside their metadata that are to be stored: one that could not be
 * read back is refused. The new text lives in `heap`. */
MUST_CHECK silt_status variant_mend_each(const vector_text *metadata, vector_text *values,
                                         size_t count, text_heap *heap, silt_error *err);
