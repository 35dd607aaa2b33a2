#include "catalog/warehouse.h"

#include "base/map.h"
#include "base/uri.h"
#include "catalog/warehouse_definitions.h"
#include "catalog/warehouse_slots.h"

#define SCHEMA_MARKER ".schema"

/* --- Schemas --- */

static silt_status list_schemas(catalog *c, arena *mem, str_list *out, silt_error *err) {
    warehouse *w = (warehouse *)c;
    store_entries entries;
    TRY(warehouse_list_names(w, w->root, mem, &entries, err));
    *out = (str_list){0};
    VEC_PUSH(mem, out, c->default_schema);
    for (size_t i = 0; i < entries.count; i++) {
        str name = str_lower(mem, uri_decode(mem, entries.items[i].name));
        if (entries.items[i].is_folder && str_is_utf8(name) && !str_eq(name, c->default_schema))
            VEC_PUSH(mem, out, name);
    }
    return SILT_OK;
}

static silt_status find_schema(catalog *c, str schema, arena *mem, str *out, silt_error *err) {
    str folder;
    TRY(warehouse_find_schema((warehouse *)c, schema, mem, &folder, err));
    *out = str_lower(mem, schema);
    return SILT_OK;
}

static silt_status make_schema(warehouse *w, str schema, arena *mem, silt_error *err) {
    TRY(warehouse_check_name(mem, schema, err));
    str folder;
    silt_status status = warehouse_find_schema(w, schema, mem, &folder, err);
    if (status == SILT_OK)
        return error_set(err, SILT_EXISTS, NULL, "schema \"%.*s\" already exists", STR_ARG(schema));
    if (status != SILT_NOT_FOUND) return status;
    if (location_is_local(folder)) return store_make_folder(w->files, folder, err);
    return store_put(w->files, location_join(mem, folder, STR(SCHEMA_MARKER)), STR("\n"), err);
}

/* --- Finding tables --- */

static catalog_table describe(const warehouse *w, arena *mem, str schema, str name, slot *s) {
    return (catalog_table){.schema = str_lower(mem, schema),
                           .name = str_lower(mem, name),
                           .location = s->link.location,
                           .is_owned = slot_owns_files(w, s),
                           .detail = s};
}

static silt_status find_table(catalog *c, str schema, str name, bool certain, arena *mem,
                              catalog_table *out, silt_error *err) {
    warehouse *w = (warehouse *)c;
    slot *s = NEW(mem, slot);
    bool taken = false;
    if (warehouse_name_is_usable(mem, schema) && warehouse_name_is_usable(mem, name)) {
        /* Opening the log tells soon enough whether the usual folder holds a table. */
        if (certain) TRY(slot_search(w, schema, name, mem, s, &taken, err));
        else
            TRY(slot_open(w, warehouse_child(mem, warehouse_child(mem, w->root, schema), name), mem,
                          s, err));
        if (!certain) taken = s->link.location.ptr != NULL;
    }
    if (!taken)
        return error_set(err, SILT_NOT_FOUND, "SHOW TABLES lists the tables.",
                         "table \"%.*s\" does not exist in schema \"%.*s\" of the warehouse \"%s\"",
                         STR_ARG(name), STR_ARG(schema), w->root.ptr);
    *out = describe(w, mem, schema, name, s);
    return SILT_OK;
}

static silt_status list_tables(catalog *c, str schema, bool certain, arena *mem,
                               catalog_entries *out, silt_error *err) {
    warehouse *w = (warehouse *)c;
    str parent;
    store_entries entries;
    TRY(warehouse_find_schema(w, schema, mem, &parent, err));
    TRY(warehouse_list_names(w, parent, mem, &entries, err));
    *out = (catalog_entries){0};
    map seen = {.mem = mem};
    /* Backwards, so that a link comes before the folder that it hides. */
    for (size_t i = entries.count; i-- > 0;) {
        store_entry *entry = &entries.items[i];
        bool is_link = !entry->is_folder && str_has_suffix(entry->name, STR(LINK_SUFFIX));
        str stem = str_slice(entry->name, 0, entry->name.len - (is_link ? strlen(LINK_SUFFIX) : 0));
        str name = str_lower(mem, uri_decode(mem, stem));
        if ((!is_link && !entry->is_folder) || !str_is_utf8(name) || map_get(&seen, name) ||
            warehouse_is_spare_folder(stem))
            continue;
        map_put(&seen, name, entry);
        slot s = {.folder = location_join(mem, parent, stem)};
        if (certain && is_link) TRY(slot_open(w, s.folder, mem, &s, err));
        bool taken = true;
        if (certain) TRY(slot_is_taken(w, &s, mem, &taken, err));
        if (taken) VEC_PUSH(mem, out, (catalog_entry){.name = name});
    }
    return SILT_OK;
}

/* --- Changing tables --- */

static silt_status already_exists(str name, silt_error *err) {
    return error_set(err, SILT_EXISTS, NULL, "table \"%.*s\" already exists", STR_ARG(name));
}

static silt_status free_slot(warehouse *w, str schema, str name, arena *mem, slot *out,
                             silt_error *err) {
    bool taken;
    TRY(warehouse_check_name(mem, name, err));
    TRY(slot_search(w, schema, name, mem, out, &taken, err));
    return taken ? already_exists(name, err) : SILT_OK;
}

static silt_status reserve_table(catalog *c, str schema, str name, str location, arena *mem,
                                 catalog_table *out, silt_error *err) {
    slot *s = NEW(mem, slot);
    TRY(free_slot((warehouse *)c, schema, name, mem, s, err));
    if (location.ptr) s->link = (warehouse_link){.location = location};
    else if (s->has_link) /* a renamed table still fills the folder */
        s->link = (warehouse_link){warehouse_spare_folder(mem, s->folder), true};
    *out = describe((warehouse *)c, mem, schema, name, s);
    return SILT_OK;
}

static silt_status write_link(warehouse *w, const slot *s, str name, arena *mem, silt_error *err) {
    silt_status status =
        warehouse_link_write(w->files, s->link_file, &s->link, s->has_link, mem, err);
    return status == SILT_EXISTS ? already_exists(name, err) : status;
}

static silt_status remove_table(warehouse *w, const slot *s, arena *mem, silt_error *err) {
    if (slot_owns_files(w, s)) TRY(warehouse_delete_table(w, s->link.location, mem, err));
    return s->has_link ? slot_vacate(w, s, mem, err) : SILT_OK;
}

static silt_status move_table(warehouse *w, const catalog_table *table, str schema, str name,
                              arena *mem, silt_error *err) {
    const slot *from = table->detail;
    slot to;
    TRY(free_slot(w, schema, name, mem, &to, err));
    if (!from->has_link && !to.has_link && !table->stays_in_place && location_is_local(w->root)) {
        TRY(store_make_folder(w->files, location_parent(to.folder), err));
        return store_rename(w->files, from->folder, to.folder, err);
    }
    to.link = from->link;
    TRY(write_link(w, &to, name, mem, err));
    return slot_vacate(w, from, mem, err);
}

/* Only what the warehouse put in the schema's folder goes. */
static silt_status remove_schema(warehouse *w, str schema, bool cascade, arena *mem,
                                 silt_error *err) {
    if (str_eq_nocase(schema, w->base.default_schema))
        return error_set(err, SILT_INVALID, "Drop its tables instead.",
                         "the default schema \"%.*s\" cannot be dropped", STR_ARG(schema));
    str folder;
    catalog_entries tables;
    TRY(warehouse_find_schema(w, schema, mem, &folder, err));
    TRY(list_tables(&w->base, schema, true, mem, &tables, err));
    if (tables.count && !cascade)
        return error_set(err, SILT_INVALID, "Add CASCADE to drop its tables too.",
                         "schema \"%.*s\" still holds table \"%s\"", STR_ARG(schema),
                         tables.items[0].name.ptr);
    for (size_t i = 0; i < tables.count; i++) {
        catalog_table table;
        TRY(find_table(&w->base, schema, tables.items[i].name, true, mem, &table, err));
        TRY(remove_table(w, table.detail, mem, err));
    }
    TRY(warehouse_definitions_clear(w->files, folder, schema, cascade, mem, err));
    store_entries left;
    TRY(store_list(w->files, folder, &(store_listing){.recursive = true}, mem, &left, err));
    str_list ours = {0};
    for (size_t i = left.count; i-- > 0;) {
        const store_entry *entry = &left.items[i];
        str location = location_join(mem, folder, entry->name);
        bool is_stale_link = str_has_suffix(entry->name, STR(LINK_SUFFIX));
        if (!(entry->is_folder && !entry->is_link) && !is_stale_link &&
            !str_is(entry->name, SCHEMA_MARKER))
            return error_set(err, SILT_INVALID, "Move or delete what is left by hand.",
                             "the tables of schema \"%.*s\" are dropped, but its folder holds "
                             "\"%s\", which is part of none of them",
                             STR_ARG(schema), location.ptr);
        VEC_PUSH(mem, &ours, location);
    }
    if (location_is_local(folder)) VEC_PUSH(mem, &ours, folder);
    return store_delete(w->files, w->root, ours.items, ours.count, err);
}

/* --- Views and macros --- */

static silt_status list_definitions(catalog *c, str schema, catalog_kind kind, arena *mem,
                                    str_list *out, silt_error *err) {
    warehouse *w = (warehouse *)c;
    str folder;
    TRY(warehouse_find_schema(w, schema, mem, &folder, err));
    return warehouse_definitions_list(w->files, folder, kind, mem, out, err);
}

static silt_status definition_file(catalog *c, const catalog_key *key, arena *mem, str *out,
                                   silt_error *err) {
    if (warehouse_check_name(mem, key->name, err) != SILT_OK) return SILT_NOT_FOUND;
    TRY(warehouse_find_schema((warehouse *)c, key->schema, mem, out, err));
    *out = warehouse_definition_file(mem, *out, key->kind, warehouse_encode(mem, key->name));
    return SILT_OK;
}

static silt_status get_definition(catalog *c, const catalog_key *key, arena *mem, str *json,
                                  silt_error *err) {
    str file;
    TRY(definition_file(c, key, mem, &file, err));
    return store_get(((warehouse *)c)->files, file, mem, json, err);
}

static silt_status put_definition(catalog *c, const catalog_key *key, str json, bool replace,
                                  arena *mem, silt_error *err) {
    str file;
    TRY(warehouse_check_name(mem, key->name, err));
    TRY(definition_file(c, key, mem, &file, err));
    return warehouse_definition_write(((warehouse *)c)->files, file, json, replace, err);
}

static silt_status drop_definition(catalog *c, const catalog_key *key, arena *mem,
                                   silt_error *err) {
    str file;
    TRY(definition_file(c, key, mem, &file, err));
    return warehouse_delete_file((warehouse *)c, file, err);
}

/* The seam gives these no arena, so each makes its own. */

static silt_status finish(arena *mem, silt_status status) {
    arena_free(mem);
    return status;
}

static silt_status create_schema(catalog *c, str schema, silt_error *err) {
    arena *mem = arena_new();
    return finish(mem, make_schema((warehouse *)c, schema, mem, err));
}

static silt_status drop_schema(catalog *c, str schema, bool cascade, silt_error *err) {
    arena *mem = arena_new();
    return finish(mem, remove_schema((warehouse *)c, schema, cascade, mem, err));
}

static silt_status register_table(catalog *c, const catalog_table *table, snapshot *created,
                                  silt_error *err) {
    (void)created;
    const slot *s = table->detail;
    if (!s->has_link && str_eq(s->link.location, s->folder)) return SILT_OK;
    arena *mem = arena_new();
    return finish(mem, write_link((warehouse *)c, s, table->name, mem, err));
}

static silt_status drop_table(catalog *c, const catalog_table *table, silt_error *err) {
    arena *mem = arena_new();
    return finish(mem, remove_table((warehouse *)c, table->detail, mem, err));
}

static silt_status rename_table(catalog *c, const catalog_table *table, str schema, str name,
                                silt_error *err) {
    arena *mem = arena_new();
    return finish(mem, move_table((warehouse *)c, table, schema, name, mem, err));
}

catalog *warehouse_new(arena *mem, store *files, const monitor *watch, str root) {
    static const catalog_ops ops = {.list_schemas = list_schemas,
                                    .find_schema = find_schema,
                                    .create_schema = create_schema,
                                    .drop_schema = drop_schema,
                                    .list_tables = list_tables,
                                    .find_table = find_table,
                                    .reserve_table = reserve_table,
                                    .register_table = register_table,
                                    .drop_table = drop_table,
                                    .rename_table = rename_table,
                                    .list_definitions = list_definitions,
                                    .get_definition = get_definition,
                                    .put_definition = put_definition,
                                    .drop_definition = drop_definition};
    warehouse *w = NEW(mem, warehouse);
    *w = (warehouse){.base = {.ops = &ops, .default_schema = STR("main"), .lists_cheaply = true},
                     .files = files,
                     .watch = watch,
                     .root = str_copy(mem, root)};
    w->base.root = w->root;
    return &w->base;
}
