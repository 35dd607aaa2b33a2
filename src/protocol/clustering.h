/* clustering.h: the clustering columns of a table, which a metadata domain holds. */
#pragma once

#include "protocol/action.h"

#define CLUSTERING_DOMAIN "delta.clustering"

/* Reads the domain's configuration; absent text has no columns. They borrow from `schema`. */
MUST_CHECK silt_status clustering_parse(arena *mem, const table_schema *schema, str configuration,
                                        column_list *out, silt_error *err);
str clustering_format(arena *mem, const column_list *columns);
/* Refuses a column that the table's properties give no statistics. Spark cannot cluster by one. */
MUST_CHECK silt_status clustering_check_stats(arena *mem, const table_schema *schema,
                                              const table_metadata *metadata,
                                              const column_list *columns, silt_error *err);
