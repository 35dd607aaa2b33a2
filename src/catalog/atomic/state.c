#include "catalog/atomic/state.h"

#include <stdlib.h>

atomic_state atomic_state_empty(arena *mem) {
    return (atomic_state){.mem = mem,
                          .version = -1,
                          .since = -1,
                          .tables.mem = mem,
                          .names.mem = mem,
                          .definitions.mem = mem};
}

bool atomic_mode_names_tables(atomic_mode mode) {
    return mode == ATOMIC_ON || mode == ATOMIC_LEAVING;
}

str atomic_definition_key(arena *mem, str kind, str name) {
    return str_lower(mem, str_format(mem, "%.*s %.*s", STR_ARG(kind), STR_ARG(name)));
}

void atomic_state_put_table(atomic_state *state, const atomic_table *table) {
    /* Another table of the same entry may have taken the name already. */
    const atomic_table *before = map_get(&state->tables, table->folder);
    if (before && map_get(&state->names, before->name) == before)
        map_remove(&state->names, before->name);
    atomic_table *copy = NEW(state->mem, atomic_table);
    *copy = *table;
    copy->folder = str_copy(state->mem, table->folder);
    copy->name = str_copy(state->mem, table->name);
    copy->staged = str_copy(state->mem, table->staged);
    map_put(&state->tables, copy->folder, copy);
    if (copy->standing == ATOMIC_LIVE) map_put(&state->names, copy->name, copy);
}

void atomic_state_put_definition(atomic_state *state, const atomic_definition *definition) {
    arena *mem = state->mem;
    atomic_definition *copy = NEW(mem, atomic_definition);
    *copy = (atomic_definition){str_copy(mem, definition->kind), str_copy(mem, definition->name),
                                str_copy(mem, definition->text)};
    map_put(&state->definitions, atomic_definition_key(mem, copy->kind, copy->name), copy);
}

void atomic_state_apply(atomic_state *state, const atomic_entry *entry) {
    arena *mem = state->mem;
    if (!atomic_mode_names_tables(entry->mode)) *state = atomic_state_empty(mem);
    state->version = entry->version;
    state->timestamp_ms = entry->timestamp_ms;
    state->since = entry->since;
    state->id = str_copy(mem, entry->id);
    state->mode = entry->mode;
    for (size_t i = 0; i < entry->tables.count; i++) {
        const atomic_table *table = &entry->tables.items[i];
        atomic_state_put_table(state, table);
        if (table->standing == ATOMIC_GONE) map_remove(&state->tables, table->folder);
    }
    for (size_t i = 0; i < entry->definitions.count; i++) {
        const atomic_definition *it = &entry->definitions.items[i];
        if (it->text.ptr) atomic_state_put_definition(state, it);
        else map_remove(&state->definitions, atomic_definition_key(mem, it->kind, it->name));
    }
}

static int table_order(const void *left, const void *right) {
    const atomic_table *a = left, *b = right;
    return str_eq(a->name, b->name) ? str_compare(a->folder, b->folder)
                                    : str_compare(a->name, b->name);
}

static int definition_order(const void *left, const void *right) {
    const atomic_definition *a = left, *b = right;
    return str_eq(a->name, b->name) ? str_compare(a->kind, b->kind) : str_compare(a->name, b->name);
}

atomic_entry atomic_state_summary(const atomic_state *state, arena *mem) {
    atomic_entry summary = {.version = state->version,
                            .timestamp_ms = state->timestamp_ms,
                            .id = state->id,
                            .mode = state->mode,
                            .since = state->since};
    const map_entry *it;
    for (size_t at = 0; (it = map_next(&state->tables, &at));)
        VEC_PUSH(mem, &summary.tables, *(const atomic_table *)it->value);
    for (size_t at = 0; (it = map_next(&state->definitions, &at));)
        VEC_PUSH(mem, &summary.definitions, *(const atomic_definition *)it->value);
    if (summary.tables.count)
        qsort(summary.tables.items, summary.tables.count, sizeof(atomic_table), table_order);
    if (summary.definitions.count)
        qsort(summary.definitions.items, summary.definitions.count, sizeof(atomic_definition),
              definition_order);
    return summary;
}
