#include "catalog/atomic/catalog.h"

#include "base/uri.h"
#include "catalog/atomic/folders.h"
#include "catalog/warehouse_slots.h"

const char *const atomic_definition_kinds[] = {[CATALOG_VIEW] = "view", [CATALOG_MACRO] = "macro"};

typedef struct {
    catalog base;
    catalog *warehouse;  /* NULL for one attached schema */
    atomic_schema *only; /* which is this */
    arena *mem;
    store *files;
    const monitor *watch;
    bool read_only;
    map schemas; /* every one that was asked for, by name */
    VEC(atomic_schema *) in_use;
} atomic_catalog;

static const catalog_ops ops;

static atomic_catalog *as_ours(const catalog *c) {
    return c->ops == &ops ? (atomic_catalog *)c : NULL;
}

static atomic_schema *schema_named(atomic_catalog *c, str name) {
    if (c->only)
        return str_is_nocase(name, "main") || str_eq_nocase(name, c->only->name) ? c->only : NULL;
    arena *scratch = arena_new();
    name = str_lower(scratch, name);
    atomic_schema *a = map_get(&c->schemas, name);
    str folder = a ? STR_NULL : folders_of_schema(c->warehouse, name, scratch);
    if (folder.ptr) {
        a = atomic_schema_new(c->mem, c->files, c->watch, name, folder, !c->read_only);
        map_put(&c->schemas, a->name, a);
    }
    arena_free(scratch);
    return a;
}

silt_status atomic_catalog_schema(catalog *base, str schema, atomic_schema **out, silt_error *err) {
    atomic_catalog *c = as_ours(base);
    atomic_schema *a = *out = c ? schema_named(c, schema) : NULL;
    if (!a || a->is_pinned) return SILT_OK;
    TRY(atomic_schema_pin(a, err));
    VEC_PUSH(c->mem, &c->in_use, a);
    return SILT_OK;
}

silt_status atomic_catalog_find(catalog *c, str schema, atomic_schema **out, silt_error *err) {
    TRY(atomic_catalog_schema(c, schema, out, err));
    if (*out && !atomic_mode_names_tables((*out)->log->state.mode)) *out = NULL;
    return SILT_OK;
}

catalog *atomic_catalog_warehouse(const catalog *c) {
    return as_ours(c) ? as_ours(c)->warehouse : NULL;
}

atomic_schema *const *atomic_catalog_in_use(const catalog *base, size_t *count) {
    const atomic_catalog *c = as_ours(base);
    *count = c ? c->in_use.count : 0;
    return c ? c->in_use.items : NULL;
}

void atomic_catalog_end_transaction(catalog *base) {
    atomic_catalog *c = as_ours(base);
    while (c && c->in_use.count > 0)
        atomic_schema_end_transaction(c->in_use.items[--c->in_use.count]);
}

/* With `*a` NULL, the warehouse is there to be asked. */
static silt_status route(catalog *c, str schema, atomic_schema **a, catalog **warehouse,
                         silt_error *err) {
    TRY(atomic_catalog_find(c, schema, a, err));
    *warehouse = as_ours(c)->warehouse;
    if (*a || *warehouse) return SILT_OK;
    return error_set(err, SILT_NOT_FOUND, NULL, "there is no atomic schema \"%.*s\" at \"%s\"",
                     STR_ARG(schema), as_ours(c)->only->log->place.schema_folder.ptr);
}

/* The same for a change, which a switch that is under way would miss. */
static silt_status route_change(catalog *c, str schema, atomic_schema **a, catalog **warehouse,
                                silt_error *err) {
    TRY(atomic_catalog_schema(c, schema, a, err));
    if (*a && (*a)->log->state.mode != ATOMIC_OFF) TRY(atomic_schema_check_open(*a, err));
    return route(c, schema, a, warehouse, err);
}

/* --- Schemas --- */

static silt_status list_schemas(catalog *c, arena *mem, str_list *out, silt_error *err) {
    catalog *w = as_ours(c)->warehouse;
    if (w) return w->ops->list_schemas(w, mem, out, err);
    *out = (str_list){0};
    VEC_PUSH(mem, out, c->default_schema);
    return SILT_OK;
}

static silt_status find_schema(catalog *c, str schema, arena *mem, str *out, silt_error *err) {
    catalog *w = as_ours(c)->warehouse;
    atomic_schema *a = schema_named(as_ours(c), schema);
    bool is_known = a && atomic_mode_names_tables(a->log->state.mode);
    if (w && !is_known) return w->ops->find_schema(w, schema, mem, out, err);
    TRY(route(c, schema, &a, &w, err));
    if (!a) return w->ops->find_schema(w, schema, mem, out, err);
    *out = str_lower(mem, schema);
    return SILT_OK;
}

static silt_status create_schema(catalog *c, str schema, silt_error *err) {
    catalog *w = as_ours(c)->warehouse;
    return w->ops->create_schema(w, schema, err);
}

static silt_status drop_schema(catalog *c, str schema, bool cascade, silt_error *err) {
    catalog *w = as_ours(c)->warehouse;
    return w->ops->drop_schema(w, schema, cascade, err);
}

/* --- Tables --- */

static silt_status list_tables(catalog *c, str schema, bool certain, arena *mem,
                               catalog_entries *out, silt_error *err) {
    atomic_schema *a;
    catalog *w;
    TRY(route(c, schema, &a, &w, err));
    if (!a) return w->ops->list_tables(w, schema, certain, mem, out, err);
    str_list names = atomic_schema_names(a, mem);
    *out = (catalog_entries){0};
    for (size_t i = 0; i < names.count; i++)
        VEC_PUSH(mem, out, (catalog_entry){.name = names.items[i]});
    return SILT_OK;
}

static catalog_table describe(atomic_schema *a, str schema, str name, str location, arena *mem) {
    return (catalog_table){.schema = str_lower(mem, schema),
                           .name = name,
                           .location = location,
                           .is_owned = true,
                           .atomic = a};
}

/* Asking an object store whether a schema is atomic would cost every statement a request. A table
 * that is in one says so itself, and is then asked for again. */
static bool seems_ordinary(atomic_catalog *c, str schema) {
    const atomic_schema *a = schema_named(c, schema);
    return c->warehouse && a && !a->is_pinned && !location_is_local(a->log->place.folder) &&
           !atomic_mode_names_tables(a->log->state.mode);
}

static silt_status find_table(catalog *c, str schema, str name, bool certain, arena *mem,
                              catalog_table *out, silt_error *err) {
    atomic_schema *a;
    catalog *w = as_ours(c)->warehouse;
    if (!certain && seems_ordinary(as_ours(c), schema)) {
        silt_status status = w->ops->find_table(w, schema, name, false, mem, out, err);
        if (status != SILT_NOT_FOUND) return status;
    }
    TRY(route(c, schema, &a, &w, err));
    if (!a) return w->ops->find_table(w, schema, name, certain, mem, out, err);
    name = str_lower(mem, name);
    const atomic_table *table = atomic_schema_find(a, name);
    if (!table)
        return error_set(err, SILT_NOT_FOUND, "SHOW TABLES lists the tables.",
                         "table \"%s\" does not exist in the atomic schema \"%s\"", name.ptr,
                         a->name.ptr);
    *out = describe(a, schema, name, atomic_schema_location(a, table->folder, mem), mem);
    out->detail = (void *)str_cstr(mem, table->folder);
    return SILT_OK;
}

static silt_status open_table(catalog *c, const catalog_table *table, bool writing, arena *mem,
                              catalog_access *out, silt_error *err) {
    (void)mem;
    atomic_schema *a = table->atomic;
    *out = (catalog_access){0};
    if (!a) return SILT_OK;
    str folder = str_from(table->detail);
    if (writing) TRY(atomic_schema_check_open(a, err));
    TRY(atomic_schema_open(a, folder, table->name, out, err));
    if (!as_ours(c)->only) return SILT_OK;
    const atomic_table *then = atomic_schema_find_folder(a, folder);
    TRY(atomic_schema_check_kept(a, then, err));
    out->committer = NULL;
    out->is_fixed = true;
    out->version = then->version;
    return SILT_OK;
}

static silt_status check_free(atomic_schema *a, str name, silt_error *err) {
    if (!atomic_schema_find(a, name)) return SILT_OK;
    return error_set(err, SILT_EXISTS, NULL, "table \"%s\" already exists", name.ptr);
}

static silt_status reserve_table(catalog *c, str schema, str name, str location, arena *mem,
                                 catalog_table *out, silt_error *err) {
    atomic_schema *a;
    catalog *w;
    TRY(route_change(c, schema, &a, &w, err));
    if (!a) return w->ops->reserve_table(w, schema, name, location, mem, out, err);
    if (location.ptr)
        return error_set(err, SILT_UNSUPPORTED,
                         "DEEP CLONE copies a table into it. Or use an ordinary schema.",
                         "table \"%.*s\" cannot have a LOCATION: the atomic schema \"%s\" keeps "
                         "its tables in its own folder",
                         STR_ARG(name), a->name.ptr);
    name = str_lower(mem, name);
    TRY(check_free(a, name, err));
    bool is_free;
    TRY(folders_usual(w, schema, name, mem, &location, &is_free, err));
    if (!is_free || atomic_schema_find_folder(a, atomic_schema_folder(a, location, mem)))
        location = warehouse_spare_folder(mem, location);
    *out = describe(a, schema, name, location, mem);
    out->detail = (void *)atomic_schema_folder(a, location, mem).ptr;
    return SILT_OK;
}

static silt_status register_table(catalog *c, const catalog_table *table, snapshot *created,
                                  silt_error *err) {
    if (table->atomic) {
        atomic_schema_set(table->atomic, str_from(table->detail), table->name, ATOMIC_LIVE, NULL);
        return SILT_OK;
    }
    catalog *w = as_ours(c)->warehouse;
    TRY(w->ops->register_table(w, table, created, err));
    atomic_log *log = schema_named(as_ours(c), table->schema)->log;
    silt_error ignored; /* the table stands, whatever this look finds */
    if (atomic_log_refresh(log, &ignored) != SILT_OK || log->state.mode == ATOMIC_OFF ||
        map_get(&log->state.names, table->name))
        return SILT_OK;
    return error_set(err, SILT_ERROR, "Switch atomic off and on again to take the table in.",
                     "its schema was made atomic meanwhile");
}

static silt_status drop_table(catalog *c, const catalog_table *table, silt_error *err) {
    atomic_schema *a;
    catalog *w;
    TRY(route_change(c, table->schema, &a, &w, err));
    if (!table->atomic) return w->ops->drop_table(w, table, err);
    atomic_schema_set(a, str_from(table->detail), table->name, ATOMIC_DROPPED, "DROP TABLE");
    return SILT_OK;
}

static silt_status rename_table(catalog *c, const catalog_table *table, str schema, str name,
                                silt_error *err) {
    atomic_schema *from, *to;
    catalog *w;
    TRY(route_change(c, table->schema, &from, &w, err));
    TRY(route_change(c, schema, &to, &w, err));
    if (from != to)
        return error_set(err, SILT_UNSUPPORTED, "DEEP CLONE copies it there.",
                         "table \"%s\" cannot be moved into or out of the atomic schema \"%s\"",
                         table->name.ptr, (from ? from : to)->name.ptr);
    if (!to) return w->ops->rename_table(w, table, schema, name, err);
    name = str_lower(to->mem, name);
    TRY(warehouse_check_name(to->mem, name, err));
    TRY(check_free(to, name, err));
    atomic_schema_set(to, str_from(table->detail), name, ATOMIC_LIVE, "RENAME TABLE");
    return SILT_OK;
}

/* --- Definitions --- */

static str kind_of(const catalog_key *key) {
    return str_from(atomic_definition_kinds[key->kind]);
}

static silt_status list_definitions(catalog *c, str schema, catalog_kind kind, arena *mem,
                                    str_list *out, silt_error *err) {
    atomic_schema *a;
    catalog *w;
    TRY(route(c, schema, &a, &w, err));
    if (!a) return w->ops->list_definitions(w, schema, kind, mem, out, err);
    *out = atomic_schema_definitions(a, str_from(atomic_definition_kinds[kind]), mem);
    return SILT_OK;
}

static silt_status find_definition(atomic_schema *a, const catalog_key *key, str *out,
                                   silt_error *err) {
    *out = atomic_schema_definition(a, kind_of(key), key->name);
    if (out->ptr) return SILT_OK;
    return error_set(err, SILT_NOT_FOUND, NULL, "%s \"%.*s\" does not exist in schema \"%s\"",
                     kind_of(key).ptr, STR_ARG(key->name), a->name.ptr);
}

static silt_status get_definition(catalog *c, const catalog_key *key, arena *mem, str *out,
                                  silt_error *err) {
    atomic_schema *a;
    catalog *w;
    TRY(route(c, key->schema, &a, &w, err));
    return a ? find_definition(a, key, out, err) : w->ops->get_definition(w, key, mem, out, err);
}

static void define(atomic_schema *a, const catalog_key *key, str json) {
    static const char *const operations[][2] = {[CATALOG_VIEW] = {"DROP VIEW", "CREATE VIEW"},
                                                [CATALOG_MACRO] = {"DROP MACRO", "CREATE MACRO"}};
    atomic_schema_define(a, &(atomic_definition){kind_of(key), str_lower(a->mem, key->name), json},
                         operations[key->kind][json.ptr != NULL]);
}

static silt_status put_definition(catalog *c, const catalog_key *key, str json, bool replace,
                                  arena *mem, silt_error *err) {
    atomic_schema *a;
    catalog *w;
    TRY(route_change(c, key->schema, &a, &w, err));
    if (!a) return w->ops->put_definition(w, key, json, replace, mem, err);
    TRY(warehouse_check_name(mem, key->name, err));
    if (!replace && atomic_schema_definition(a, kind_of(key), key->name).ptr)
        return error_set(err, SILT_EXISTS, NULL, "%s \"%.*s\" already exists", kind_of(key).ptr,
                         STR_ARG(key->name));
    define(a, key, json);
    return SILT_OK;
}

static silt_status drop_definition(catalog *c, const catalog_key *key, arena *mem,
                                   silt_error *err) {
    atomic_schema *a;
    catalog *w;
    TRY(route_change(c, key->schema, &a, &w, err));
    if (!a) return w->ops->drop_definition(w, key, mem, err);
    str present;
    TRY(find_definition(a, key, &present, err));
    define(a, key, STR_NULL);
    return SILT_OK;
}

static const catalog_ops ops = {.list_schemas = list_schemas,
                                .find_schema = find_schema,
                                .create_schema = create_schema,
                                .drop_schema = drop_schema,
                                .list_tables = list_tables,
                                .find_table = find_table,
                                .open_table = open_table,
                                .reserve_table = reserve_table,
                                .register_table = register_table,
                                .drop_table = drop_table,
                                .rename_table = rename_table,
                                .list_definitions = list_definitions,
                                .get_definition = get_definition,
                                .put_definition = put_definition,
                                .drop_definition = drop_definition};

catalog *atomic_catalog_over(arena *mem, catalog *warehouse, store *files, const monitor *watch,
                             bool read_only) {
    atomic_catalog *c = NEW(mem, atomic_catalog);
    *c = (atomic_catalog){.base = *warehouse,
                          .warehouse = warehouse,
                          .mem = mem,
                          .files = files,
                          .watch = watch,
                          .read_only = read_only,
                          .schemas.mem = mem};
    c->base.ops = &ops;
    return &c->base;
}

catalog *atomic_catalog_of(arena *mem, atomic_schema *schema) {
    atomic_catalog *c = NEW(mem, atomic_catalog);
    *c = (atomic_catalog){
        .base = {.ops = &ops, .default_schema = STR("main"), .lists_cheaply = true},
        .only = schema,
        .mem = mem};
    return &c->base;
}
