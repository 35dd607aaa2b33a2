/* partition_key.h: which partition a file belongs to, however its writer spelled the values. */
#pragma once

#include "protocol/predicate.h"

typedef struct {
    str text;                   /* the same for all the files of one partition, and for no other */
    const predicate *condition; /* selects the partition; borrows from the schema and the values */
} partition_key;

MUST_CHECK silt_status partition_key_of(arena *mem, const table_schema *schema,
                                        const str_pairs *values, partition_key *out,
                                        silt_error *err);
