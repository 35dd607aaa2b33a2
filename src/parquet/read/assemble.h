/* assemble.h: a column's vectors, from the levels and values of its leaves. */
#pragma once

#include "parquet/read/leaf.h"

typedef VEC(leaf_reader *) leaf_list;
typedef struct assembly assembly;

/* It lives in `mem`, which gives its buffers back too. Its leaves are added to `leaves`. */
assembly *assembly_new(arena *mem, leaf_tools *tools, const parquet_column *column, size_t group,
                       leaf_list *leaves);
/* `rows` are as leaf_read takes them. Errors name the column. */
MUST_CHECK silt_status assembly_read(assembly *a, parquet_rows rows, const column_vector **out,
                                     silt_error *err);
