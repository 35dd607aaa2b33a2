/* atomic.h: what the statements about atomic schemas share. Results live until the statement ends.
 */
#pragma once

#include "catalog/atomic/catalog.h"
#include "catalog/atomic/switch.h"
#include "command/command.h"
#include "session/tables.h"

/* The schema that a statement names, which must be atomic or, with `or_was`, have been so once. */
MUST_CHECK silt_status atomic_open(command *c, const sql_table_ref *ref, bool or_was,
                                   schema_name *place, atomic_schema **out, silt_error *err);
/* Its state at a version or time, since it last became atomic. */
MUST_CHECK silt_status atomic_state_as_of(command *c, const atomic_schema *a, const sql_as_of *at,
                                          arena *mem, atomic_state *out, silt_error *err);
atomic_job atomic_job_for(command *c, const schema_name *place, atomic_schema *a,
                          const char *operation);

/* The steps of CREATE SCHEMA and DROP SCHEMA that concern an atomic one. */
MUST_CHECK silt_status atomic_create_schema(command *c, const schema_name *place,
                                            bool if_not_exists, silt_error *err);
MUST_CHECK silt_status atomic_before_drop(command *c, const schema_name *place, bool cascade,
                                          bool *had_log, silt_error *err);
/* DROP TABLE, as part of the transaction. */
MUST_CHECK silt_status atomic_drop_table(command *c, named_table *table, silt_error *err);
/* How many dropped tables VACUUM SCHEMA would delete; none if the schema is not atomic. */
MUST_CHECK silt_status atomic_count_expired(command *c, const sql_table_ref *ref, int64_t *out,
                                            silt_error *err);
/* ATTACH of the schema at `path`, or of that name. SILT_NOT_FOUND if there is none, and `err` is
 * then left as it was. */
MUST_CHECK silt_status atomic_attach(command *c, const sql_attach *attach, const sql_as_of *at,
                                     bool pinned, silt_error *err);
