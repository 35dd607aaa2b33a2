/* variant_layout.h: Parquet's variant values in the layout of DuckDB's VARIANT. DuckDB's own
 * decoder drops one of two keys that differ only in case. */
#pragma once

#include "parquet/vector.h"

/* `variants` come from the reader, which has checked their bytes. The result is a struct of `keys`,
 * `children`, `values` and `data`. It lives in `mem`, and borrows the keys. */
const column_vector *variant_layout(const column_vector *variants, arena *mem);
