#include "session/definitions.h"

#include "catalog/atomic/catalog.h"
#include "session/postponed.h"
#include "session/state.h"

bool definitions_kept_in(const schema_name *place, catalog_kind kind) {
    const catalog *c = place->in ? place->in->catalog : NULL;
    return c && place->schema.len && c->ops->get_definition &&
           (kind == CATALOG_VIEW || !c->lacks_macros);
}

static str memory_key(session *s, const schema_name *place, catalog_kind kind, str name) {
    arena *mem = engine_statement_memory(s->engine);
    return str_lower(mem, str_format(mem, "%d:%p:%zu:%.*s%.*s", (int)kind, (void *)place->in,
                                     place->schema.len, STR_ARG(place->schema), STR_ARG(name)));
}

silt_status definitions_get(session *s, const schema_name *place, catalog_kind kind, str name,
                            str *json, silt_error *err) {
    *json = STR_NULL;
    if (!definitions_kept_in(place, kind)) return SILT_OK;
    arena *mem = s->work.mem;
    const postponed_change *waiting = postponed_definition(s, place, kind, name);
    if (waiting) {
        *json = str_copy(mem, waiting->json);
        return SILT_OK;
    }
    str key = memory_key(s, place, kind, name), *known = map_get(&s->work.definitions, key), found;
    if (!known) {
        catalog *c = place->in->catalog;
        silt_error failure; /* a caller's account of what is missing stays in `err` */
        silt_status status = c->ops->get_definition(c, &(catalog_key){place->schema, kind, name},
                                                    mem, &found, &failure);
        if (status == SILT_NOT_FOUND) return SILT_OK;
        if (status != SILT_OK) {
            *err = failure;
            return status;
        }
        known = NEW(mem, str);
        *known = found;
        map_put(&s->work.definitions, str_copy(mem, key), known);
    }
    *json = *known;
    return SILT_OK;
}

silt_status definitions_list(session *s, const schema_name *place, catalog_kind kind, str_list *out,
                             silt_error *err) {
    *out = (str_list){0};
    if (!definitions_kept_in(place, kind)) return SILT_OK;
    catalog *c = place->in->catalog;
    arena *mem = engine_statement_memory(s->engine);
    str_list stored = {0};
    silt_status status = c->ops->list_definitions(c, place->schema, kind, mem, &stored, err);
    for (size_t i = 0; i < stored.count; i++)
        if (!postponed_definition(s, place, kind, stored.items[i]))
            VEC_PUSH(mem, out, stored.items[i]);
    size_t count;
    const postponed_change *changes = postponed_all(s, &count);
    for (size_t i = 0; i < count; i++)
        if (changes[i].json.ptr &&
            postponed_definition(s, place, kind, changes[i].name) == &changes[i])
            VEC_PUSH(mem, out, str_lower(mem, changes[i].name));
    return status == SILT_NOT_FOUND ? SILT_OK : status;
}

silt_status definitions_check_changeable(session *s, const schema_name *place, str name,
                                         const char *statement, silt_error *err) {
    TRY(tables_check_changeable(s, place->in, name, err));
    atomic_schema *atomic;
    TRY(atomic_catalog_find(place->in->catalog, place->schema, &atomic, err));
    return atomic || postponed_applies(s) ? SILT_OK
                                          : session_check_no_transaction(s, statement, err);
}

/* With absent `json`, it drops. */
static silt_status change(session *s, const schema_name *place, catalog_kind kind, str name,
                          str json, bool replace, silt_error *err) {
    catalog *c = place->in->catalog;
    atomic_schema *atomic = NULL;
    if (postponed_applies(s)) TRY(atomic_catalog_find(c, place->schema, &atomic, err));
    if (postponed_applies(s) && !atomic) {
        str earlier = STR_NULL;
        if (json.ptr && !replace) TRY(definitions_get(s, place, kind, name, &earlier, err));
        if (earlier.ptr)
            return error_set(err, SILT_EXISTS, NULL, "\"%.*s\" already exists", STR_ARG(name));
        postponed_add(s, &(postponed_change){place->database, place->schema, name, .kind = kind,
                                             .json = json, .replace = replace});
        return SILT_OK;
    }
    const catalog_key key = {place->schema, kind, name};
    map_remove(&s->work.definitions, memory_key(s, place, kind, name));
    return json.ptr ? c->ops->put_definition(c, &key, json, replace, s->work.mem, err)
                    : c->ops->drop_definition(c, &key, s->work.mem, err);
}

silt_status definitions_put(session *s, const schema_name *place, catalog_kind kind, str name,
                            str json, bool replace, silt_error *err) {
    return change(s, place, kind, name, json, replace, err);
}

silt_status definitions_drop(session *s, const schema_name *place, catalog_kind kind, str name,
                             silt_error *err) {
    return change(s, place, kind, name, STR_NULL, false, err);
}
