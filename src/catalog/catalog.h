/* catalog.h: the seam between a table's name and its place in storage, and who has a say in its
 * commits. Behind it: one attached path, the warehouse folder, Unity Catalog.
 *
 * Names are matched without regard to case where the catalog allows. A missing schema or table is
 * SILT_NOT_FOUND, and one that is there already SILT_EXISTS. An operation that a catalog leaves
 * NULL is refused, or skipped where it says "optional". */
#pragma once

#include "log/log.h"

typedef struct catalog catalog;
typedef struct committer committer;
typedef struct atomic_schema atomic_schema;

typedef struct {
    str schema, name; /* as the catalog spells them */
    str location;
    /* From reserve_table: what the new table must have, features as "delta.feature.<name>". */
    str_pairs required_properties;
    /* What a new or replaced table gets where the user does not say. silt can write them all. */
    str_pairs suggested_properties;
    bool is_owned;         /* drop_table deletes its files */
    bool stays_in_place;   /* for rename_table: other tables read its files where they are */
    atomic_schema *atomic; /* the schema, if it is one: see atomic/schema.h */
    void *detail;          /* the catalog's own, in the same arena */
} catalog_table;

/* Upkeep that a catalog may forbid. */
typedef enum {
    UPKEEP_REORGANIZE = 1, /* OPTIMIZE, REORG */
    UPKEEP_VACUUM = 2,
    UPKEEP_CLEAN_LOG = 4,
} catalog_upkeep;

/* All zero for a table whose log alone has the say. */
typedef struct {
    const log_tail *tail;
    committer *committer;
    unsigned forbidden; /* catalog_upkeep flags */
    str principal;      /* whom the catalog takes a writer for; absent if unknown */
    bool is_fixed;      /* it is read at `version`, and not at its latest */
    int64_t version;
} catalog_access;

typedef struct {
    str name;
    str schema_json; /* the columns as Delta writes them, where known without opening the table */
} catalog_entry;
typedef VEC(catalog_entry) catalog_entries;

/* A stored view or macro. The two kinds do not share their names. */
typedef enum { CATALOG_VIEW, CATALOG_MACRO } catalog_kind;
typedef struct {
    str schema;
    catalog_kind kind;
    str name;
} catalog_key;

typedef struct {
    silt_status (*list_schemas)(catalog *c, arena *mem, str_list *out, silt_error *err);
    /* Gives the catalog's spelling of a schema's name. */
    silt_status (*find_schema)(catalog *c, str schema, arena *mem, str *out, silt_error *err);
    silt_status (*create_schema)(catalog *c, str schema, silt_error *err);
    silt_status (*drop_schema)(catalog *c, str schema, bool cascade, silt_error *err);

    /* Unless `certain`, it may add names that find_table will refuse, if that spares it work. */
    silt_status (*list_tables)(catalog *c, str schema, bool certain, arena *mem,
                               catalog_entries *out, silt_error *err);
    /* Called once in each statement or transaction that names the table. Unless `certain`, the
     * answer may come from memory, and is asked again if there is no log at its location. */
    silt_status (*find_table)(catalog *c, str schema, str name, bool certain, arena *mem,
                              catalog_table *out, silt_error *err);
    /* Optional. Follows find_table or reserve_table, with the same arena, before storage is
     * touched: hands the store its credentials. Called again if a reader goes on to write. */
    silt_status (*open_table)(catalog *c, const catalog_table *table, bool writing, arena *mem,
                              catalog_access *out, silt_error *err);
    /* Optional. The columns of a table that is registered but has no log yet, for its first
     * write. */
    silt_status (*describe_unwritten)(catalog *c, const catalog_table *table, arena *mem,
                                      str *schema_json, str_list *partition_columns,
                                      str_pairs *properties, silt_error *err);

    /* Creating takes two steps, with version 0 written in between. `location` is absent unless
     * the user gave one. */
    silt_status (*reserve_table)(catalog *c, str schema, str name, str location, arena *mem,
                                 catalog_table *out, silt_error *err);
    /* `created` is NULL for a catalog without table_committed, which keeps no definitions. */
    silt_status (*register_table)(catalog *c, const catalog_table *table, snapshot *created,
                                  silt_error *err);
    /* Optional. Follows each commit to a registered table; a failure is only a warning. */
    silt_status (*table_committed)(catalog *c, const catalog_table *table, snapshot *before,
                                   snapshot *after, silt_error *err);
    silt_status (*drop_table)(catalog *c, const catalog_table *table, silt_error *err);
    silt_status (*rename_table)(catalog *c, const catalog_table *table, str schema, str name,
                                silt_error *err);

    /* Optional, all four or none. A definition is a JSON text (definition_record.h), which comes
     * back as it was put, even if damaged. Unless it may `replace` one, put gives SILT_EXISTS.
     * The caller keeps views off the names of tables. */
    silt_status (*list_definitions)(catalog *c, str schema, catalog_kind kind, arena *mem,
                                    str_list *out, silt_error *err);
    silt_status (*get_definition)(catalog *c, const catalog_key *key, arena *mem, str *json,
                                  silt_error *err);
    silt_status (*put_definition)(catalog *c, const catalog_key *key, str json, bool replace,
                                  arena *mem, silt_error *err);
    silt_status (*drop_definition)(catalog *c, const catalog_key *key, arena *mem, silt_error *err);
    void (*close)(catalog *c);
} catalog_ops;

struct catalog { /* first member of each kind */
    const catalog_ops *ops;
    str root;           /* the warehouse's folder; absent for other kinds */
    str default_schema; /* absent if it has none */
    bool lists_cheaply; /* so that a mistaken name is worth a listing, to suggest another */
    bool lacks_macros;  /* of definitions, it stores only views */
};
