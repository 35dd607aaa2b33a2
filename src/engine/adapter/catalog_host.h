/* catalog_host.h: between engine/catalogs.c and the adapter's catalog. */
#pragma once

#include "engine/adapter/host.h"
#include "engine/definitions.h"
#include "log/snapshot.h"

typedef struct scan scan;

/* The seam's one lock, which its holder may take again. Everything below needs it. */
void catalogs_enter(engine *e);
void catalogs_leave(engine *e);

arena *catalogs_memory(engine *e); /* the statement's; this one needs no lock */

/* The seam's calls. A missing schema is absent, and a missing table has no snapshot. */
MUST_CHECK silt_status catalogs_find_schema(engine *e, engine_name name, str *out, silt_error *err);
MUST_CHECK silt_status catalogs_list(engine *e, engine_name parent, str_list *out, silt_error *err);
MUST_CHECK silt_status catalogs_find_table(engine *e, engine_name name, const engine_argument *at,
                                           engine_table *out, silt_error *err);
/* The same for a listing, which leaves out a table that cannot be opened, and warns of it. */
MUST_CHECK silt_status catalogs_find_listed(engine *e, engine_name name, engine_table *out,
                                            silt_error *err);
MUST_CHECK silt_status catalogs_list_definitions(engine *e, engine_name schema, bool macros,
                                                 str_list *out, silt_error *err);
/* The same one each time in a statement; NULL if there is none. */
MUST_CHECK silt_status catalogs_find_definition(engine *e, engine_name name, bool macro,
                                                engine_definition **out, silt_error *err);
MUST_CHECK silt_status catalogs_expand(engine *e, const engine_definition *definition, str *sql,
                                       silt_error *err);
/* Takes the outcome of opening a `what` for a listing, and makes a warning of a failure. */
MUST_CHECK silt_status catalogs_leave_out(engine *e, const char *what, str name, silt_status status,
                                          const silt_error *failure, silt_error *err);
/* Whether the statement has looked in vain for a table there: DuckDB then wants names to suggest.
 */
bool catalogs_missed_in(engine *e, str database);
MUST_CHECK silt_status catalogs_scan(engine *e, const engine_table *table, scan **out,
                                     silt_error *err);
MUST_CHECK silt_status catalogs_call(engine *e, engine_function run, const engine_call *call,
                                     str *sql, silt_error *err);

/* What DuckDB shows of a table. Each is absent if there is none. */
str catalogs_default_sql(engine *e, const schema_field *field);
str catalogs_comment(engine *e, const schema_field *field);

/* In the adapter. */
MUST_CHECK silt_status adapter_catalog_install(engine *e, silt_error *err);
MUST_CHECK silt_status adapter_definition_bind(engine *e, engine_definition *definition,
                                               str_pairs *columns, silt_error *err);
