/* convert_schema.h: the Delta columns of Parquet files that someone else wrote. */
#pragma once

#include "command/command.h"
#include "protocol/schema.h"

/* The columns of all the files together. Refuses files that disagree on a column's type, and types
 * that other engines would not read as the Delta type that we would give them. */
MUST_CHECK silt_status convert_schema(command *c, const str_list *locations,
                                      const store_entries *entries, field_list *out,
                                      silt_error *err);
