#include "catalog/atomic/schema.h"

#include "base/clock.h"
#include "base/uri.h"

#include <stdlib.h>

atomic_schema *atomic_schema_new(arena *mem, store *files, const monitor *watch, str name,
                                 str folder, bool may_publish) {
    atomic_schema *a = NEW(mem, atomic_schema);
    *a = (atomic_schema){.joint = {atomic_schema_commit},
                         .name = str_copy(mem, name),
                         .log = atomic_log_new(mem, files, watch, folder),
                         .may_publish = may_publish,
                         .mem = arena_child(mem)};
    atomic_schema_end_transaction(a);
    return a;
}

void atomic_schema_clear_changes(atomic_schema *a) {
    a->changes = atomic_state_empty(a->mem);
    a->seen_names = a->seen_definitions = (map){.mem = a->mem};
    a->operations = (str_list){0};
    a->statement = STR_NULL;
    a->exclusive_from = -1;
}

void atomic_schema_end_transaction(atomic_schema *a) {
    arena_reset(a->mem);
    a->is_pinned = false;
    a->members = (map){.mem = a->mem};
    atomic_schema_clear_changes(a);
}

silt_status atomic_schema_pin(atomic_schema *a, silt_error *err) {
    if (a->is_pinned) return SILT_OK;
    TRY(atomic_log_refresh(a->log, err));
    a->since = a->log->state.since;
    if (a->fixed && a->fixed->since != a->since)
        return error_set(err, SILT_NOT_FOUND, "Its tables can still be read at their own versions.",
                         "schema \"%s\" has been switched off or dropped since that version",
                         a->name.ptr);
    a->is_pinned = true;
    return SILT_OK;
}

bool atomic_schema_has_changes(const atomic_schema *a) {
    return a->changes.tables.count > 0 || a->changes.definitions.count > 0;
}

const atomic_state *atomic_schema_base(const atomic_schema *a) {
    return a->fixed ? a->fixed : &a->log->state;
}

silt_status atomic_schema_check_open(const atomic_schema *a, silt_error *err) {
    if (a->log->state.mode == ATOMIC_ON) return SILT_OK;
    return error_set(err, SILT_DENIED,
                     "If that was cut short, run its ALTER SCHEMA or DROP SCHEMA again.",
                     "schema \"%s\" is being switched to or from atomic", a->name.ptr);
}

silt_status atomic_schema_check_kept(const atomic_schema *a, const atomic_table *then,
                                     silt_error *err) {
    const atomic_table *now = map_get(&a->log->state.tables, then->folder);
    if (now && now->joined == then->joined && now->standing != ATOMIC_DOOMED) return SILT_OK;
    return error_set(err, SILT_ERROR, "Choose a later version.",
                     "table \"%s\" has been dropped from schema \"%s\" since, and VACUUM SCHEMA "
                     "has deleted its files",
                     then->name.ptr, a->name.ptr);
}

str atomic_schema_location(const atomic_schema *a, str folder, arena *mem) {
    return location_resolve(mem, a->log->place.schema_folder, folder);
}

str atomic_schema_folder(const atomic_schema *a, str location, arena *mem) {
    str relative;
    if (!location_within(a->log->place.schema_folder, location, &relative))
        return location_to_uri(mem, location);
    strbuf uri = {.mem = mem};
    uri_encode(&uri, relative, "/");
    return strbuf_str(&uri);
}

static const atomic_table *find_name(const atomic_schema *a, str name) {
    const atomic_table *table = map_get(&a->changes.names, name);
    if (table) return table;
    table = map_get(&atomic_schema_base(a)->names, name);
    return table && !map_get(&a->changes.tables, table->folder) ? table : NULL;
}

const atomic_table *atomic_schema_find(atomic_schema *a, str name) {
    if (!map_get(&a->seen_names, name)) {
        const atomic_table *logged = map_get(&atomic_schema_base(a)->names, name);
        str *folder = NEW(a->mem, str);
        if (logged) *folder = str_copy(a->mem, logged->folder);
        map_put(&a->seen_names, str_copy(a->mem, name), folder);
    }
    return find_name(a, name);
}

const atomic_table *atomic_schema_find_folder(const atomic_schema *a, str folder) {
    const atomic_table *table = map_get(&a->changes.tables, folder);
    return table ? table : map_get(&atomic_schema_base(a)->tables, folder);
}

static str_list sorted(str_list names) {
    if (names.count) qsort(names.items, names.count, sizeof(str), str_order);
    return names;
}

str_list atomic_schema_names(const atomic_schema *a, arena *mem) {
    const map *layers[] = {&atomic_schema_base(a)->names, &a->changes.names};
    str_list names = {0};
    const map_entry *it;
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        for (size_t at = 0; (it = map_next(layers[i], &at));)
            if (find_name(a, it->key) == it->value) VEC_PUSH(mem, &names, str_copy(mem, it->key));
    return sorted(names);
}

static void note_operation(atomic_schema *a, const char *operation) {
    if (operation) VEC_PUSH(a->mem, &a->operations, str_copy(a->mem, str_from(operation)));
}

void atomic_schema_set(atomic_schema *a, str folder, str name, atomic_standing standing,
                       const char *operation) {
    atomic_state_put_table(&a->changes, &(atomic_table){.folder = folder,
                                                        .name = name,
                                                        .standing = standing,
                                                        .dropped_ms = clock_now_ms()});
    note_operation(a, operation);
}

str atomic_schema_definition(atomic_schema *a, str kind, str name) {
    str key = atomic_definition_key(a->mem, kind, name);
    atomic_definition *seen = map_get(&a->seen_definitions, key);
    if (!seen) {
        const atomic_definition *logged = map_get(&atomic_schema_base(a)->definitions, key);
        seen = NEW(a->mem, atomic_definition);
        *seen = (atomic_definition){str_copy(a->mem, kind), str_copy(a->mem, name),
                                    logged ? str_copy(a->mem, logged->text) : STR_NULL};
        map_put(&a->seen_definitions, key, seen);
    }
    const atomic_definition *changed = map_get(&a->changes.definitions, key);
    return changed ? changed->text : seen->text;
}

str_list atomic_schema_definitions(const atomic_schema *a, str kind, arena *mem) {
    const map *layers[] = {&atomic_schema_base(a)->definitions, &a->changes.definitions};
    str_list names = {0};
    const map_entry *it;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        for (size_t at = 0; (it = map_next(layers[i], &at));) {
            const atomic_definition *definition = it->value;
            bool is_covered = i == 0 && map_get(layers[1], it->key);
            if (!is_covered && definition->text.ptr && str_eq(definition->kind, kind))
                VEC_PUSH(mem, &names, str_copy(mem, definition->name));
        }
    }
    return sorted(names);
}

void atomic_schema_define(atomic_schema *a, const atomic_definition *definition,
                          const char *operation) {
    atomic_state_put_definition(&a->changes, definition);
    note_operation(a, operation);
}
