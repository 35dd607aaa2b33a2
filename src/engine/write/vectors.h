/* vectors.h: a query's rows as the vectors that the Parquet writer takes. */
#pragma once

#include "engine/adapter/host.h"
#include "parquet/vector.h"

/* The value of one of the table's columns, for a query's list. Variants come in Parquet's encoding,
 * and VOID fields are left out. */
const char *vectors_sql(arena *mem, const schema_field *field);
/* The types that those values have, for the fields of a file. */
field_list vectors_fields(arena *mem, const field_list *fields);

column_vector *vectors_new(arena *mem, const field_list *fields);
/* Points vectors from vectors_new at the first columns of a flat chunk. */
void vectors_point_at(duckdb_data_chunk chunk, const field_list *fields, column_vector *vectors);
