#include "session/postponed.h"

#include "catalog/atomic/catalog.h"
#include "session/state.h"
#include "txn/txn.h"

struct postponed {
    arena *mem; /* of the changes */
    VEC(postponed_change) changes;
    bool allowed;
    enum { IN_PLACE, REFUSED, STEPPING_ASIDE, ASIDE } statement;
};

postponed *postponed_new(arena *mem) {
    postponed *p = NEW(mem, postponed);
    p->mem = arena_child(mem);
    return p;
}

void postponed_allow(session *s, bool allowed) {
    s->postponed->allowed = allowed;
}

bool postponed_applies(const session *s) {
    return s->postponed->allowed && session_in_transaction(s);
}

static postponed_change copy(arena *mem, postponed_change change) {
    str *texts[] = {&change.database, &change.schema, &change.name, &change.json};
    for (size_t i = 0; i < COUNT_OF(texts); i++) *texts[i] = str_copy(mem, *texts[i]);
    return change;
}

void postponed_add(session *s, const postponed_change *change) {
    postponed *p = s->postponed;
    VEC_PUSH(p->mem, &p->changes, copy(p->mem, *change));
}

void postponed_remove(session *s, postponed_change *change) {
    postponed *p = s->postponed;
    size_t after = --p->changes.count - (size_t)(change - p->changes.items);
    memmove(change, change + 1, after * sizeof *change);
}

postponed_change *postponed_all(const session *s, size_t *count) {
    *count = s->postponed->changes.count;
    return s->postponed->changes.items;
}

bool postponed_is_in(const postponed_change *change, const schema_name *place) {
    return str_eq_nocase(change->database, place->database) &&
           str_eq_nocase(change->schema, place->schema);
}

static postponed_change *find(const session *s, const schema_name *place, bool is_table,
                              catalog_kind kind, str name) {
    for (size_t i = s->postponed->changes.count; i-- > 0;) {
        postponed_change *change = &s->postponed->changes.items[i];
        if (change->is_table == is_table && (is_table || change->kind == kind) &&
            str_eq_nocase(change->name, name) && postponed_is_in(change, place))
            return change;
    }
    return NULL;
}

postponed_change *postponed_table(const session *s, const schema_name *place, str name) {
    return find(s, place, true, CATALOG_VIEW, name);
}

postponed_change *postponed_definition(const session *s, const schema_name *place,
                                       catalog_kind kind, str name) {
    return find(s, place, false, kind, name);
}

void postponed_abort(session *s) {
    s->work.mode = WORK_ABORTED;
}

void postponed_forget(session *s) {
    arena_reset(s->postponed->mem);
    memset(&s->postponed->changes, 0, sizeof s->postponed->changes);
}

postponed_change *postponed_take(session *s, arena *mem, size_t *count) {
    postponed *p = s->postponed;
    *count = p->changes.count;
    postponed_change *taken = NEW_ARRAY(mem, postponed_change, *count);
    for (size_t i = 0; i < *count; i++) taken[i] = copy(mem, p->changes.items[i]);
    postponed_forget(s);
    return taken;
}

/* --- Stepping aside --- */

void postponed_note_refusal(const session *s) {
    if (s->postponed->allowed) s->postponed->statement = REFUSED;
}

static bool has_changes(session *s) {
    const work *w = &s->work;
    bool found = s->postponed->changes.count > 0 || engine_in_transaction(s->engine);
    for (size_t i = 0; i < w->named.count; i++)
        found |= w->named.items[i]->standing == NAME_CREATED;
    for (size_t i = 0; i < w->tables.count; i++)
        found |= w->tables.items[i]->writer && txn_has_changes(w->tables.items[i]->txn);
    size_t count;
    atomic_schema *const *schemas = atomic_catalog_in_use(s->attachments.items[0]->catalog, &count);
    for (size_t i = 0; i < count; i++) found |= atomic_schema_has_changes(schemas[i]);
    return found;
}

bool postponed_step_aside(session *s) {
    postponed *p = s->postponed;
    if (p->statement != REFUSED) return false;
    p->statement = IN_PLACE;
    if (s->work.mode != WORK_EXPLICIT || s->work.read_only || has_changes(s)) return false;
    /* Its snapshots go too: upkeep must not work from an old one. */
    silt_error ignored;
    if (session_end_statement(s, session_rollback(s, &ignored), NULL, NULL, &ignored) != SILT_OK) {
        s->work.mode = WORK_ABORTED;
        return false;
    }
    p->statement = STEPPING_ASIDE;
    return true;
}

bool postponed_is_aside(const session *s) {
    return s->postponed->statement == ASIDE || s->postponed->statement == STEPPING_ASIDE;
}

void postponed_resume(session *s) {
    postponed *p = s->postponed;
    if (p->statement == ASIDE) s->work.mode = WORK_EXPLICIT;
    p->statement = p->statement == STEPPING_ASIDE ? ASIDE : IN_PLACE;
}
