/* tables.h: the tables that a statement or transaction has opened. Each name is looked up once in
 * it, and each log's latest version is fixed at first use. */
#pragma once

#include "engine/catalogs.h"
#include "session/names.h"
#include "txn/txn.h"

/* A table under one of its names. Lives until the transaction ends. */
struct named_table {
    attachment *in; /* NULL for a path */
    str label;      /* for messages */
    catalog_table entry;
    catalog_access access;
    enum { ACCESS_NONE, ACCESS_READ, ACCESS_WRITE } granted;
    /* A new name is RESERVED while its statement runs, CREATED if that succeeded, and LISTED by its
     * catalog at the commit; an atomic schema lists it at once. It is ABANDONED if its statement
     * failed, or the transaction has dropped or renamed it. */
    enum { NAME_LISTED, NAME_RESERVED, NAME_CREATED, NAME_ABANDONED } standing;
    struct open_table *opened;
};

/* Neither need hold a table yet. */
MUST_CHECK silt_status tables_by_path(session *s, str typed, named_table **out, silt_error *err);
MUST_CHECK silt_status tables_reserve(session *s, const schema_name *place, str name, str location,
                                      named_table **out, silt_error *err);
MUST_CHECK silt_status tables_by_name(session *s, const schema_name *place, str name,
                                      lookup_purpose purpose, named_table **out, silt_error *err);

typedef struct {
    sql_as_of_kind kind;
    int64_t value; /* a version, or epoch milliseconds */
} table_moment;

/* From a "version" or "timestamp" that DuckDB has worked out. NULL is the latest. */
MUST_CHECK silt_status tables_moment(const engine_argument *at, table_moment *out, silt_error *err);
MUST_CHECK silt_status tables_read(session *s, named_table *table, table_moment at,
                                   session_table *out, silt_error *err);
/* With `may_create`, a location that holds no table is not an error. */
MUST_CHECK silt_status tables_write(session *s, named_table *table, bool may_create,
                                    session_table *out, silt_error *err);
/* The transaction depends on all the rows of a table that no query of it reads. */
void session_read_whole(session *s, const session_table *table);
txn_options session_txn_options(session *s, const catalog_access *access);
/* Fails if the session, transaction or attachment is read-only. `in` may be NULL. */
MUST_CHECK silt_status tables_check_changeable(const session *s, const attachment *in, str label,
                                               silt_error *err);
/* The tables of a schema: its catalog's, and those that the transaction has created. Unless
 * `certain`, some may turn out to be none. */
MUST_CHECK silt_status tables_list(session *s, const schema_name *place, bool certain, arena *mem,
                                   catalog_entries *out, silt_error *err);
