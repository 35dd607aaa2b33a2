/* The engine's side of the seam to the session's catalogs. */
#include "engine/adapter/catalog_host.h"

#include "base/map.h"
#include "engine/duck.h"
#include "engine/scan.h"
#include "sql/expression_text.h"
#include "sql/quote.h"
#include "sql/spark/stored.h"

/* DuckDB asks for a name several times, so a statement remembers the answers. */
typedef struct {
    engine_name asked;
    engine_table table;
    const char *missing; /* if there is no such table: why */
} answer;

struct catalogs_state {
    const engine_catalogs *seam;
    const engine_definitions *definitions;
    void *context;
    pthread_mutex_t lock;

    /* The current statement's; `known.mem` is NULL until it asks something. */
    map known;
    VEC(const answer *) misses;
    str_pairs expanded; /* stored definitions, as named in messages, and their SQL */
};

static void destroy_lock(void *lock) {
    pthread_mutex_destroy(lock);
}

silt_status catalogs_install(engine *e, const engine_catalogs *seam, void *context,
                             silt_error *err) {
    struct catalogs_state *state = e->catalogs = NEW(e->own, struct catalogs_state);
    *state = (struct catalogs_state){.seam = seam, .context = context};
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&state->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    arena_defer(e->own, destroy_lock, &state->lock);
    return adapter_catalog_install(e, err);
}

silt_status catalogs_attach(engine *e, str alias, str default_schema, bool is_table,
                            silt_error *err) {
    arena *mem = e->statement;
    str sql = str_format(
        mem, "ATTACH ':memory:' AS %s (TYPE silt, HOME %s, IS_TABLE %d)", sql_name(mem, alias),
        sql_text(mem, default_schema.ptr ? default_schema : STR("main")), is_table);
    return engine_exec(e, sql, err);
}

void catalogs_enter(engine *e) {
    pthread_mutex_lock(&e->catalogs->lock);
    e->answering++;
}

void catalogs_leave(engine *e) {
    e->answering--;
    pthread_mutex_unlock(&e->catalogs->lock);
}

arena *catalogs_memory(engine *e) {
    return e->statement;
}

static void forget_statement(void *handle) {
    struct catalogs_state *state = handle;
    state->known = (map){0};
    state->expanded = (str_pairs){0};
    state->misses.items = NULL;
    state->misses.count = state->misses.capacity = 0;
}

static map *known(engine *e) {
    if (!e->catalogs->known.mem) {
        e->catalogs->known.mem = e->statement;
        arena_defer(e->statement, forget_statement, e->catalogs);
    }
    return &e->catalogs->known;
}

static void add_to_key(strbuf *key, str part) {
    strbuf_format(key, "%zu:", part.ptr ? part.len + 1 : 0);
    strbuf_add(key, part);
}

static str key_of(engine *e, const char *question, engine_name name,
                  const engine_argument *arguments, size_t count) {
    strbuf key = {.mem = e->statement};
    const str parts[] = {str_from(question), name.database, name.schema, name.table};
    for (size_t i = 0; i < COUNT_OF(parts); i++) add_to_key(&key, parts[i]);
    for (size_t i = 0; i < count; i++) {
        add_to_key(&key, arguments[i].name);
        add_to_key(&key, arguments[i].text);
    }
    return strbuf_str(&key);
}

silt_status catalogs_find_schema(engine *e, engine_name name, str *out, silt_error *err) {
    str key = key_of(e, "schema", name, NULL, 0), *found = map_get(known(e), key);
    if (!found) {
        found = NEW(e->statement, str);
        silt_status status = e->catalogs->seam->find_schema(e->catalogs->context, name, found, err);
        if (status == SILT_NOT_FOUND) *found = STR_NULL;
        else TRY(status);
        map_put(known(e), key, found);
    }
    *out = *found;
    return SILT_OK;
}

silt_status catalogs_list(engine *e, engine_name parent, str_list *out, silt_error *err) {
    str key = key_of(e, "list", parent, NULL, 0);
    str_list *found = map_get(known(e), key);
    if (!found) {
        found = NEW(e->statement, str_list);
        silt_status status = e->catalogs->seam->list(e->catalogs->context, parent, found, err);
        if (status != SILT_NOT_FOUND || !parent.schema.ptr) TRY(status); /* dropped meanwhile */
        map_put(known(e), key, found);
    }
    *out = *found;
    return SILT_OK;
}

static silt_status ask_for_table(engine *e, engine_name name, const engine_argument *at,
                                 const answer **out, silt_error *err) {
    str key = key_of(e, "table", name, at, at != NULL);
    if ((*out = map_get(known(e), key))) return SILT_OK;
    answer *found = NEW(e->statement, answer);
    found->asked =
        (engine_name){str_copy(e->statement, name.database), str_copy(e->statement, name.schema),
                      str_copy(e->statement, name.table)};
    TRY(e->catalogs->seam->find_table(e->catalogs->context, found->asked, at, &found->table, err));
    if (!found->table.snapshot) found->missing = str_cstr(e->statement, str_from(err->message));
    /* A statement that writes goes on to later snapshots, which the session has at hand. */
    if (at || found->missing) map_put(known(e), key, found);
    *out = found;
    return SILT_OK;
}

silt_status catalogs_find_table(engine *e, engine_name name, const engine_argument *at,
                                engine_table *out, silt_error *err) {
    const answer *found;
    TRY(ask_for_table(e, name, at, &found, err));
    if (found->missing) VEC_PUSH(e->statement, &e->catalogs->misses, found);
    *out = found->table;
    return SILT_OK;
}

silt_status catalogs_find_listed(engine *e, engine_name name, engine_table *out, silt_error *err) {
    TRY(monitor_check(e->watch, err));
    const answer *found;
    silt_status status = ask_for_table(e, name, NULL, &found, err);
    *out = status == SILT_OK ? found->table : (engine_table){0};
    return catalogs_leave_out(e, "table", name.table, status, err, err);
}

silt_status catalogs_leave_out(engine *e, const char *what, str name, silt_status status,
                               const silt_error *failure, silt_error *err) {
    if (status == SILT_INTERRUPTED) return error_set(err, status, NULL, "%s", failure->message);
    if (status != SILT_OK)
        monitor_warn(e->watch, "%s \"%.*s\" is left out: %s", what, STR_ARG(name),
                     failure->message);
    return monitor_check(e->watch, err);
}

void catalogs_serve_definitions(engine *e, const engine_definitions *seam) {
    e->catalogs->definitions = seam;
}

silt_status catalogs_list_definitions(engine *e, engine_name schema, bool macros, str_list *out,
                                      silt_error *err) {
    str key = key_of(e, macros ? "macros" : "views", schema, NULL, 0);
    str_list *found = map_get(known(e), key);
    if (!found) {
        found = NEW(e->statement, str_list);
        const engine_definitions *seam = e->catalogs->definitions;
        if (seam) TRY(seam->list(e->catalogs->context, schema, macros, found, err));
        map_put(known(e), key, found);
    }
    *out = *found;
    return SILT_OK;
}

static str definition_key(engine *e, engine_name name, bool macro) {
    return str_lower(e->statement, key_of(e, macro ? "macro" : "view", name, NULL, 0));
}

silt_status catalogs_find_definition(engine *e, engine_name name, bool macro,
                                     engine_definition **out, silt_error *err) {
    const engine_definitions *seam = e->catalogs->definitions;
    str key = definition_key(e, name, macro);
    engine_definition **found = map_get(known(e), key);
    if (!found) {
        found = NEW(e->statement, engine_definition *);
        if (seam) TRY(seam->find(e->catalogs->context, name, macro, found, err));
        map_put(known(e), key, found);
    }
    *out = *found;
    return SILT_OK;
}

silt_status catalogs_expand(engine *e, const engine_definition *definition, str *sql,
                            silt_error *err) {
    /* A version that is read from the view itself would be worked out for ever. */
    str key = key_of(e, "expanding", definition->name, NULL, 0);
    if (map_get(known(e), key))
        return error_set(err, SILT_INVALID, NULL, "\"%.*s\" depends on itself",
                         STR_ARG(definition->name.table));
    map_put(known(e), key, e);
    silt_status status =
        e->catalogs->definitions->expand(e->catalogs->context, definition, sql, err);
    map_remove(known(e), key);
    str label =
        str_format(e->statement, "stored %s \"%.*s\"", definition->is_macro ? "macro" : "view",
                   STR_ARG(definition->name.table));
    if (status != SILT_OK) return error_prefix(err, status, "in %s", label.ptr);
    VEC_PUSH(e->statement, &e->catalogs->expanded, (str_pair){label, *sql});
    return SILT_OK;
}

silt_status catalogs_try_definition(engine *e, engine_definition *definition, str_pairs *columns,
                                    silt_error *err) {
    engine_definition **kept = NEW(e->statement, engine_definition *);
    *kept = definition;
    *columns = (str_pairs){0};
    map_put(known(e), definition_key(e, definition->name, definition->is_macro), kept);
    return adapter_definition_bind(e, definition, columns, err);
}

bool catalogs_missed_in(engine *e, str database) {
    for (size_t i = 0; i < e->catalogs->misses.count; i++)
        if (str_eq(e->catalogs->misses.items[i]->asked.database, database))
            return e->catalogs->misses.items[i]->table.may_suggest;
    return false;
}

const char *catalogs_why_missing(engine *e, str message) {
    if (!e->catalogs || !e->catalogs->misses.count) return NULL;
    /* The last name that was asked for, in the first place where it was. */
    const answer *const *misses = e->catalogs->misses.items;
    size_t at = e->catalogs->misses.count - 1;
    while (at > 0 && str_eq(misses[at - 1]->asked.table, misses[at]->asked.table)) at--;
    str named = str_format(e->statement, "%.*s does not exist", STR_ARG(misses[at]->asked.table));
    str quoted =
        str_format(e->statement, "%.*s\" does not exist", STR_ARG(misses[at]->asked.table));
    if (str_find(message, named) < 0 && str_find(message, quoted) < 0) return NULL;
    for (size_t i = e->catalogs->expanded.count; i-- > 0;) {
        const str_pair *definition = &e->catalogs->expanded.items[i];
        if (sql_mentions(e->statement, definition->value, misses[at]->asked.table))
            return str_format(e->statement, "%s, and %s names it", misses[at]->missing,
                              definition->key.ptr)
                .ptr;
    }
    return misses[at]->missing;
}

silt_status catalogs_scan(engine *e, const engine_table *table, scan **out, silt_error *err) {
    return scan_named(e, table->snapshot, table->label, out, err);
}

silt_status catalogs_call(engine *e, engine_function run, const engine_call *call, str *sql,
                          silt_error *err) {
    str key = key_of(e, "call", (engine_name){.table = call->name}, call->arguments, call->count);
    str *found = map_get(known(e), key);
    if (found && !found->ptr)
        return error_set(err, SILT_INVALID, NULL, "a view over a report depends on itself");
    if (!found) {
        found = NEW(e->statement, str);
        map_put(known(e), key, found);
        bool is_stand_in = false;
        engine_call asked = *call;
        asked.is_stand_in = &is_stand_in;
        silt_status status = run(e->catalogs->context, &asked, found, err);
        if (status != SILT_OK || is_stand_in) map_remove(known(e), key);
        TRY(status);
    }
    *sql = *found;
    return SILT_OK;
}

str catalogs_default_sql(engine *e, const schema_field *field) {
    str stored = field_get_text(e->statement, field, FIELD_DEFAULT);
    return stored.ptr ? sql_stored_as_typed(e->statement, stored, NULL) : STR_NULL;
}

str catalogs_comment(engine *e, const schema_field *field) {
    str comment = field_get_text(e->statement, field, FIELD_COMMENT);
    return str_is_utf8(comment) ? comment : STR_NULL;
}

str_pairs catalogs_user_domains(engine *e, const snapshot *snap) {
    size_t count;
    const domain_metadata *domains = snapshot_domains(snap, &count);
    str_pairs found = {0};
    for (const domain_metadata *it = domains; count-- > 0; it++)
        if (!str_has_prefix(it->domain, STR("delta.")) && str_is_utf8(it->domain) &&
            str_is_utf8(it->configuration))
            VEC_PUSH(e->statement, &found, (str_pair){it->domain, it->configuration});
    return found;
}
