/* names.h: the attached catalogs, and what a name stands for. Each catalog is also an in-memory
 * database in DuckDB, where the session's views and macros live (engine/catalogs.h). */
#pragma once

#include "session/session.h"
#include "sql/syntax.h"

#define WAREHOUSE_ALIAS "warehouse"

typedef struct {
    arena *mem;
    str alias;
    catalog *catalog;
    bool read_only;
    bool is_table;   /* one table, which also goes by the bare alias */
    snapshot *fixed; /* for such a table: the version it stays at, or NULL */
} attachment;

typedef struct {
    attachment *in; /* NULL for one of DuckDB's own databases */
    str database, schema;
} schema_name;

/* Takes `a->mem`, which holds `a`, and all that `a` holds, on failure too. It replaces an attached
 * table of the same alias if it is one itself. */
MUST_CHECK silt_status names_attach(session *s, attachment *a, silt_error *err);
MUST_CHECK silt_status names_detach(session *s, attachment *a, silt_error *err);
attachment *names_attachment(const session *s, str alias); /* NULL if there is none */
attachment *const *names_attachments(const session *s, size_t *count);

schema_name names_place(const session *s, str database, str schema);
MUST_CHECK silt_status names_current_schema(session *s, schema_name *out, silt_error *err);
/* What `s` or `c.s` stands for. The schema need not exist. */
MUST_CHECK silt_status names_schema(session *s, const sql_table_ref *ref, schema_name *out,
                                    silt_error *err);
/* The same, but a lone name is a catalog's default schema if there is such a catalog. That schema
 * is absent if it has none. */
MUST_CHECK silt_status names_catalog_or_schema(session *s, const sql_table_ref *ref,
                                               schema_name *out, silt_error *err);

typedef enum {
    LOOKUP_READ,   /* to read its latest version; as in DuckDB, "main" is searched last */
    LOOKUP_QUICK,  /* as LOOKUP_READ, but only where its catalog would usually keep it */
    LOOKUP_WRITE,  /* as LOOKUP_READ, but only where the name says */
    LOOKUP_ENTRY,  /* only whether it is there: its log is not read */
    LOOKUP_TRAVEL, /* as LOOKUP_ENTRY, searching as LOOKUP_READ does */
    LOOKUP_CREATE  /* as LOOKUP_ENTRY, in the one place where a new table would go */
} lookup_purpose;

/* Where a name with at least one part is searched for, in order. */
typedef VEC(schema_name) schema_names;
MUST_CHECK silt_status names_places(session *s, const sql_table_ref *ref, lookup_purpose purpose,
                                    schema_names *out, silt_error *err);

typedef struct named_table named_table;
typedef struct {
    enum { NAME_DELTA, NAME_DUCKDB, NAME_FREE } kind;
    bool is_view;       /* NAME_DUCKDB: a user's view */
    bool is_stored;     /* and one that its catalog stores; a table of its name would hide it */
    schema_name place;  /* for NAME_FREE, the first that was searched */
    named_table *table; /* NAME_DELTA; lives until the transaction ends */
} name_meaning;

/* For NAME_FREE, `*err` says what is missing. A path is always NAME_DELTA. */
MUST_CHECK silt_status names_lookup(session *s, const sql_table_ref *ref, lookup_purpose purpose,
                                    name_meaning *out, silt_error *err);
