/* clustering.h: the clustering columns of a table, which a metadata domain holds. */
#pragma once

#include "protocol/schema.h"

#define CLUSTERING_DOMAIN "delta.clustering"

/* Reads the domain's configuration; absent text has no columns. They borrow from `schema`. */
MUST_CHECK silt_status clustering_parse(arena *mem, const table_schema *schema, str configuration,
                                        column_list *out, silt_error *err);
str clustering_format(arena *mem, const column_list *columns);
