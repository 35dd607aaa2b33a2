/* state.h: an atomic schema as some entries leave it: its tables, their names and versions, and its
 * stored views and macros.
 *
 * Ownership: a state copies what it is given into its arena, and frees nothing. */
#pragma once

#include "base/map.h"
#include "catalog/atomic/entry.h"

typedef struct {
    arena *mem;
    int64_t version; /* of the last entry; -1 if there is none */
    int64_t timestamp_ms, since;
    str id;
    atomic_mode mode;
    map tables;      /* atomic_table, by folder */
    map names;       /* the live ones, by name */
    map definitions; /* atomic_definition, by atomic_definition_key */
} atomic_state;

atomic_state atomic_state_empty(arena *mem);
void atomic_state_apply(atomic_state *state, const atomic_entry *entry);
/* The one entry that leads from nothing to this state, in order of names. It borrows from it. */
atomic_entry atomic_state_summary(const atomic_state *state, arena *mem);

/* These keep what they are told is gone, so that a state can also hold changes to another. */
void atomic_state_put_table(atomic_state *state, const atomic_table *table);
void atomic_state_put_definition(atomic_state *state, const atomic_definition *definition);

str atomic_definition_key(arena *mem, str kind, str name);
/* Whether the log, and not the folders, says which tables there are. */
bool atomic_mode_names_tables(atomic_mode mode);
