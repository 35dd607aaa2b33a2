/* catalogs.h: silt's tables and table functions as DuckDB finds them, and DuckDB's own names as
 * silt finds them.
 *
 * Each attached catalog is an in-memory database, which keeps the session's views and macros.
 * For a table that it does not hold it asks the seam below, so nothing is copied or kept in step.
 * Calls come one at a time, while DuckDB binds; the queries that they run use a second connection.
 * All that they give lives until the statement ends. */
#pragma once

#include "base/str.h"

typedef struct engine engine;
typedef struct snapshot snapshot;

/* What is left off the end is absent. */
typedef struct {
    str database, schema, table;
} engine_name;

/* A value that DuckDB has worked out: a table function's argument, or that of an AT clause. */
typedef struct {
    str name;     /* in lower case; absent if it is positional */
    str text;     /* as a cast to VARCHAR gives it; absent for NULL */
    bool is_time; /* it casts to a TIMESTAMPTZ, which is then `epoch_ms` */
    int64_t epoch_ms;
} engine_argument;

typedef struct {
    engine_name name; /* as its catalog spells it */
    str label;        /* for messages */
    snapshot *snapshot;
    bool may_suggest; /* with no snapshot: its catalog may be listed for a similar name */
} engine_table;

typedef struct {
    /* Gives the catalog's spelling, or SILT_NOT_FOUND. */
    silt_status (*find_schema)(void *context, engine_name name, str *out, silt_error *err);
    /* The schemas of a database, or what may be tables in a schema. It opens none of them. */
    silt_status (*list)(void *context, engine_name parent, str_list *out, silt_error *err);
    /* `at` is NULL, a "version" or a "timestamp". If there is no such table this succeeds with no
     * snapshot, and `*err` says what is missing. */
    silt_status (*find_table)(void *context, engine_name name, const engine_argument *at,
                              engine_table *out, silt_error *err);
} engine_catalogs;

/* Once, before the first attachment. Both are borrowed. */
MUST_CHECK silt_status catalogs_install(engine *e, const engine_catalogs *seam, void *context,
                                        silt_error *err);
/* With `is_table`, the bare alias stands for the table of that name in the default schema. */
MUST_CHECK silt_status catalogs_attach(engine *e, str alias, str default_schema, bool is_table,
                                       silt_error *err);

/* duckdb_schemas(), duckdb_tables() and their kin, but no catalog of silt's is asked. */
#define OWN_SCHEMAS "silt_own_schemas()"
#define OWN_TABLES "silt_own_tables()"
#define OWN_COLUMNS "silt_own_columns()"
#define OWN_VIEWS "silt_own_views()"
#define OWN_FUNCTIONS "silt_own_functions()"

/* A table's domains with their configurations, less Delta's own. They are its tags in DuckDB. */
str_pairs catalogs_user_domains(engine *e, const snapshot *snap);

/* --- Table functions. Each answers with a query, which takes the call's place. --- */

typedef struct {
    str name;
    const engine_argument *arguments; /* the positional ones first */
    size_t count, positional;
    bool for_listing; /* of a view's columns: the statement will not read its rows */
    /* A statement's equal calls share one answer, unless the function sets this. */
    bool *is_stand_in;
} engine_call;
typedef silt_status (*engine_function)(void *context, const engine_call *call, str *sql,
                                       silt_error *err);
/* `options` are the names of its named arguments, and end with NULL. It gets the seam's context. */
MUST_CHECK silt_status catalogs_add_function(engine *e, const char *name,
                                             const char *const *options, engine_function run,
                                             silt_error *err);

/* --- DuckDB's own names, as the user's connection sees them. These run no SQL. --- */

typedef enum { OWN_NOTHING, OWN_TABLE, OWN_VIEW } own_object;
typedef struct {
    engine_name *items;
    size_t count;
} engine_names;

/* One of silt's, or of DuckDB's. */
MUST_CHECK silt_status catalogs_have_database(engine *e, str name, bool *out, silt_error *err);
MUST_CHECK silt_status catalogs_find_own(engine *e, engine_name name, own_object *out,
                                         silt_error *err);
/* The schemas that USE or SET search_path gave, at least one, in the statement's memory. */
MUST_CHECK silt_status catalogs_search_path(engine *e, engine_names *out, silt_error *err);
