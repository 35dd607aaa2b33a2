/* plan.h: what DuckDB's physical plan, as JSON, says about each probe in it. A probe is a
 * read_parquet whose columns have our names, filtered on a marker column that tells which it is.
 * Whatever is not understood means "may match".
 *
 * Ownership: results live in `mem`, and borrow from the schemas. */
#pragma once

#include "engine/sql_facts.h"
#include "protocol/predicate.h"

typedef struct {
    const table_schema *schema; /* the caller sets this; the rest are results */
    bool found;
    bool needs_data; /* a column other than the partition columns is used */
    const predicate *condition;
    /* SQL that every wanted row meets, over partition columns under their probe names; absent if
     * it would add nothing to `condition`. */
    str partition_condition;
} plan_probe;

typedef struct {
    str prefix; /* of the probes' column names */
    const sql_facts *facts;
    plan_probe *probes;
    size_t probe_count;
    bool hides_lists; /* a result: DuckDB made a join of a long IN list, which a filter needs */
} plan;

void plan_read(arena *mem, str json, plan *p);
