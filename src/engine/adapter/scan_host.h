/* scan_host.h: where the table function meets the engine's list of scans. */
#pragma once

#include "scan/choice.h"

typedef struct engine engine;

/* The engine provides this, to any thread. NULL if the statement has no such scan or choice. */
scan_use *scan_use_by_number(engine *e, uint64_t number, uint64_t choice);
/* Likewise: whether one of the statement's tables has text that DuckDB is told to collate. */
bool scan_any_collates(engine *e);
/* On the statement's thread: tells the user that `function` passes over that collation. */
void scan_warn_by_bytes(engine *e, const char *function);

/* The adapter provides these. */
MUST_CHECK silt_status scan_function_install(engine *e, silt_error *err);
/* Ends a query that was left unfinished, whose threads may still be reading. */
void scan_function_stop(void *connection);
/* Binds `query`, a SELECT from one scan, but does not run it. If its WHERE clause can be worked out
 * for each partition, narrows `use` by it and sets `*exact`. */
MUST_CHECK silt_status scan_function_match(engine *e, str query, scan_use *use, bool *exact,
                                           silt_error *err);
