/* table.h: an attached Unity Catalog and its tables, shared by the unity_*.c files.
 *
 * Ownership: a table lives in the arena that it was found or reserved in, and borrows its catalog.
 */
#pragma once

#include "catalog/catalog.h"
#include "catalog/unity/client.h"
#include "txn/committer.h"

typedef struct {
    catalog base;
    arena *mem;
    store *files;
    const monitor *watch;
    unity_client *client;
    str name;
    bool has_delta_api, takes_metrics;
    map schema_spellings; /* as typed -> str *, as the server has it */
    map vendors;          /* see unity_vending.c */
} unity_catalog;

typedef struct {
    committer base;
    unity_catalog *catalog;
    arena *mem;
    str schema, name;
    unity_state state;
    bool is_registered;
    bool uses_delta_api; /* not on an old server, or for a table that this interface declines */
    str first_metrics;   /* of version 0, which wait until the table is registered */
} unity_table;

enum { UNITY_PROPERTY_BYTES = 255 }; /* release 0.6 fails a request with a longer value */

/* Paths of requests. `rest` follows the schema's. */
str unity_delta_path(arena *mem, const unity_catalog *c, str schema, const char *rest);
str unity_delta_table_path(arena *mem, const unity_table *table);
str unity_core_table_path(arena *mem, const unity_catalog *c, str schema, str name);

/* What the Delta interface says now of whichever table has this one's name. */
MUST_CHECK silt_status unity_table_load(const unity_table *table, arena *mem, unity_state *out,
                                        silt_error *err);

/* unity_table.c: catalog_ops for tables. */
silt_status unity_find_table(catalog *c, str schema, str name, bool certain, arena *mem,
                             catalog_table *out, silt_error *err);
silt_status unity_open_table(catalog *c, const catalog_table *table, bool writing, arena *mem,
                             catalog_access *out, silt_error *err);
silt_status unity_describe_unwritten(catalog *c, const catalog_table *table, arena *mem,
                                     str *schema_json, str_list *partition_columns,
                                     str_pairs *properties, silt_error *err);
silt_status unity_reserve_table(catalog *c, str schema, str name, str location, arena *mem,
                                catalog_table *out, silt_error *err);
silt_status unity_register_table(catalog *c, const catalog_table *table, snapshot *created,
                                 silt_error *err);
silt_status unity_table_committed(catalog *c, const catalog_table *table, snapshot *before,
                                  snapshot *after, silt_error *err);
silt_status unity_drop_table(catalog *c, const catalog_table *table, silt_error *err);
silt_status unity_rename_table(catalog *c, const catalog_table *table, str schema, str name,
                               silt_error *err);

/* view.c: catalog_ops for definitions, which are all views. */
silt_status unity_list_views(catalog *c, str schema, catalog_kind kind, arena *mem, str_list *out,
                             silt_error *err);
silt_status unity_get_view(catalog *c, const catalog_key *key, arena *mem, str *json,
                           silt_error *err);
silt_status unity_put_view(catalog *c, const catalog_key *key, str json, bool replace, arena *mem,
                           silt_error *err);
silt_status unity_drop_view(catalog *c, const catalog_key *key, arena *mem, silt_error *err);

/* unity.c. Names that the server could not hold are refused here, since a dot in one would make
 * the core interface address something else. New names are kept in lower case. */
bool unity_name_is_valid(str name);
MUST_CHECK silt_status unity_new_name(arena *mem, str name, str *out, silt_error *err);
MUST_CHECK silt_status unity_find_schema(catalog *c, str schema, arena *mem, str *out,
                                         silt_error *err);
/* Visits a schema's tables and views, described without their properties. */
MUST_CHECK silt_status unity_each_table(catalog *c, str schema, arena *mem,
                                        unity_item_visitor visit, void *context, silt_error *err);
/* Passes `status` on. The server's refusals name nothing, so a failure gains `could not <verb>
 * "<name>"`. */
MUST_CHECK silt_status unity_name_failure(silt_status status, const char *verb, str name,
                                          silt_error *err);

/* unity_commit.c */
extern const committer unity_committer;

/* metrics.c. The report on a commit with these `lines`, absent if the catalog takes none; and its
 * sending, which may fail unseen. */
str unity_metrics_of(const unity_table *table, str lines, arena *mem);
void unity_metrics_send(const unity_table *table, str metrics, arena *mem);

/* unity_vending.c: has the store ask the catalog for this table's credentials. */
MUST_CHECK silt_status unity_vend(const unity_table *table, bool writing, silt_error *err);
void unity_stop_vending(unity_catalog *c);
