/* definitions.h: stored views and macros as DuckDB finds them. As with tables (catalogs.h), none is
 * kept in DuckDB: it asks the seam below for a name that nothing else has, and the answer lives
 * until the statement ends. A built-in function's name is never asked for. */
#pragma once

#include "engine/catalogs.h"

typedef struct {
    engine_name name; /* as its catalog spells it */
    bool is_macro;
    str statement; /* that would make it again */
    str comment;
    str_pairs column_comments;
    const void *detail; /* the seam's own */
    void *entry;        /* the adapter's own */
} engine_definition;

/* The context is that of `engine_catalogs`. */
typedef struct {
    silt_status (*list)(void *context, engine_name schema, bool macros, str_list *out,
                        silt_error *err);
    /* `*out` is NULL if there is none. */
    silt_status (*find)(void *context, engine_name name, bool macro, engine_definition **out,
                        silt_error *err);
    /* For DuckDB to parse: a view's query, or a macro's CREATE statement. */
    silt_status (*expand)(void *context, const engine_definition *definition, str *sql,
                          silt_error *err);
} engine_definitions;

/* Once, after catalogs_install. Borrows the seam. */
void catalogs_serve_definitions(engine *e, const engine_definitions *seam);

/* Binds a definition, which takes the place of any stored one for the rest of the statement. Gives
 * a view's columns, with their types as DESCRIBE prints them. */
MUST_CHECK silt_status catalogs_try_definition(engine *e, engine_definition *definition,
                                               str_pairs *columns, silt_error *err);

typedef enum { OBJECT_TABLE, OBJECT_FUNCTION, OBJECT_TYPE, OBJECT_SEQUENCE } object_kind;
/* Whether DuckDB itself holds one. What is built in counts only in the database "system". */
MUST_CHECK silt_status catalogs_holds(engine *e, engine_name name, object_kind kind, bool *out,
                                      silt_error *err);
