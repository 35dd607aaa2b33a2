#include "session/prepared.h"

#include "session/state.h"

typedef struct {
    arena *mem;
    str text;
} prepared;

static str key_of(session *s, str name) {
    return str_lower(engine_statement_memory(s->engine), name);
}

void prepared_save(session *s, str name, str text) {
    prepared_forget(s, name);
    arena *mem = arena_new();
    prepared *saved = NEW(mem, prepared);
    *saved = (prepared){mem, str_copy(mem, text)};
    map_put(&s->prepared, str_lower(mem, name), saved);
}

str prepared_find(session *s, str name) {
    const prepared *saved = map_get(&s->prepared, key_of(s, name));
    return saved ? saved->text : STR_NULL;
}

void prepared_forget(session *s, str name) {
    if (name.ptr) {
        const prepared *saved = map_remove(&s->prepared, key_of(s, name));
        if (saved) arena_free(saved->mem);
        return;
    }
    const map_entry *entry;
    for (size_t at = 0; (entry = map_next(&s->prepared, &at));)
        arena_free(((prepared *)entry->value)->mem);
    arena_reset(s->prepared.mem);
    s->prepared = (map){.mem = s->prepared.mem};
}
