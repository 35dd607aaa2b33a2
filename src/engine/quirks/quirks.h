/* quirks.h: faults of DuckDB's own that silt steps around. Each has a file here and a test of the
 * same name in tests/quirks, which fails once DuckDB is cured, so that the file can go. What needs
 * DuckDB's classes is in adapter/quirks.cpp, as is all of one fault, retyped_bound. */
#pragma once

#include "engine/adapter/host.h"

MUST_CHECK silt_status quirks_install(engine *e, silt_error *err);

/* row_in.c */

/* How one column of a row is compared with that of a subquery's rows. */
typedef struct {
    const char *comparison; /* such as "=" */
    bool correlates;        /* it picks the subquery's rows instead, and NULL matches NULL */
} row_in_key;

/* A query over the tables `probes` (k0, k1, …, then c0, c1, …) and `members` (k0, k1, …). It gives
 * each probe's `carried` c columns, and then whether its keys compare so with ANY member's. */
str row_in_query(arena *mem, const row_in_key *keys, size_t count, size_t carried);

/* json_fraction.c */

/* JSON text with a zero before each number that starts at its point. May be `json` itself. */
str json_fraction_mend(arena *mem, str json);

/* variant_keys.c */

/* Whether an object with these keys survives being made a STRUCT. Sorts them. */
bool variant_keys_fit_struct(str *keys, size_t count);

/* lost_null.c */

/* Whether a rule that makes a constant of a comparison with this function has forgotten NULL. */
bool lost_null_follows_from(str function);
