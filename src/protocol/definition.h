/* definition.h: turning a new or changed table definition into the actions that commit it. Every
 * statement that changes a schema or a property goes through here.
 *
 *     table_definition d = definition_edit(mem, metadata, protocol, schema);
 *     ... change d.schema->fields, d.metadata->configuration ...
 *     TRY(definition_finish(mem, &d, err));    then stage d.metadata and d.protocol
 *
 * Ownership: a definition is a copy in `mem`, but borrows `previous` until it is finished. */
#pragma once

#include "protocol/feature.h"

typedef struct {
    table_metadata *metadata; /* definition_finish sets its schema_string and partition_columns */
    table_protocol *protocol;
    table_schema *schema;
    /* What is being altered; NULL for CREATE and REPLACE. */
    const table_metadata *previous;
    const table_schema *previous_schema;
    bool is_first; /* it is for CREATE */
} table_definition;

/* CREATE: a fresh id, no columns, no properties, the lowest protocol. */
table_definition definition_new(arena *mem);
/* REPLACE: the same, but the table keeps its id and protocol, and never reuses a column id. */
table_definition definition_replace(arena *mem, const table_metadata *metadata,
                                    const table_protocol *protocol);
/* ALTER, and schema evolution. */
table_definition definition_edit(arena *mem, const table_metadata *metadata,
                                 const table_protocol *protocol, const table_schema *schema);

/* Sets a property that a user gave: checks its value and corrects the case of a known key. Refuses
 * an unknown "delta." key, and one that only the engine may set. */
MUST_CHECK silt_status definition_set_property(arena *mem, table_definition *definition, str key,
                                               str value, silt_error *err);

/* Checks the schema (duplicate or unusable names, partition columns, limits). Gives new fields
 * their physical names and ids. Records widened types in the fields' metadata (change the type, no
 * more; whether widening is enabled is the caller's check). Turns delta.feature.* and
 * delta.min*Version into protocol, names the row tracking columns, and raises the protocol to the
 * lowest that the definition needs. For clustering, call protocol_add_feature. */
MUST_CHECK silt_status definition_finish(arena *mem, table_definition *definition, silt_error *err);

/* Schema evolution: appends the fields of `incoming` that `fields` lacks, at any depth, as
 * nullable. With `widen`, also takes a wider incoming type. Other differences are left for the
 * write's casts. Returns whether anything changed. */
bool fields_merge(arena *mem, field_list *fields, const field_list *incoming, bool widen);
