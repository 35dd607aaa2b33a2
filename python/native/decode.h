/* decode.h: an Arrow batch as Python values, read with nanoarrow so that pyarrow is optional.
 *
 * Numbers, text and bytes come as they are, a list as a list and a struct as a tuple. The rest come
 * as they are stored, to be given their Python form by what silt._values.converter returns. */
#pragma once

#include "python/native/module.h"

/* A list of each column's values, cut to `limit` rows. */
PyObject *decode_columns(const struct ArrowSchema *schema, const struct ArrowArray *batch,
                         int64_t limit);
