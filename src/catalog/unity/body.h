/* body.h: the JSON of requests that describe a table to Unity Catalog. No I/O.
 *
 * Ownership: the text lives in the arena passed in, or the builder's. */
#pragma once

#include "catalog/unity/reply.h"

/* An object of text members. Those with an absent value are left out. */
str unity_object(arena *mem, const str_pair *members, size_t count);

/* Registers `table` as `name`: through the Delta interface, or as an external table through the
 * core one. */
str unity_body_create(arena *mem, str name, const unity_state *state, const snapshot *table);
str unity_body_create_core(arena *mem, str catalog_name, str schema, str name,
                           const snapshot *table);

/* `members` are as for unity_object, and at least one is present. */
str unity_body_create_view(arena *mem, const str_pair *members, size_t count,
                           const str_pairs *properties, const table_schema *columns);

/* An update of one table: begin it, add to it, and end it. */
typedef struct {
    strbuf text;
    size_t count;
} unity_updates;

unity_updates unity_updates_begin(arena *mem, str table_id);
str unity_updates_end(unity_updates *updates);

void unity_update_add_commit(unity_updates *updates, const ratified_commit *commit,
                             int64_t modified_ms);
void unity_update_published(unity_updates *updates, int64_t version);
/* Of an external table: the version that the other updates describe. */
void unity_update_described_version(unity_updates *updates, const snapshot *table);
/* Only what differs between the two. */
void unity_update_metadata(unity_updates *updates, const table_metadata *before,
                           const table_metadata *after);
void unity_update_protocol(unity_updates *updates, const table_protocol *protocol);
/* Those that the catalog keeps, and that differ from `before`'s (which may be NULL). */
void unity_update_domains(unity_updates *updates, const snapshot *before,
                          const domain_metadata *domains, size_t count);

/* Whether the server works this property out for itself, so that it is neither sent nor logged. */
bool unity_property_is_derived(str key);
