#include "command/table/clone_record.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/uri.h"

#define FOLDER ".clones"
#define COMPLETE "complete"
#define SCHEMA_SUFFIX ".schema"
#define TABLE_SUFFIX ".table"

/* Up to this many tables, each is looked at every time, which also finds other engines' clones. */
enum { FEW_TABLES = 20 };

static str warehouse_root(command *c) {
    return names_attachment(c->session, STR(WAREHOUSE_ALIAS))->catalog->root;
}

static str in_folder(command *c, str name) {
    return location_join(c->mem, location_join(c->mem, warehouse_root(c), STR(FOLDER)), name);
}

static str entry_name(arena *mem, str schema, str name) {
    strbuf out = {.mem = mem};
    uri_encode(&out, str_lower(mem, schema), "");
    strbuf_text(&out, SCHEMA_SUFFIX "/");
    uri_encode(&out, str_lower(mem, name), "");
    strbuf_text(&out, TABLE_SUFFIX);
    return strbuf_str(&out);
}

static silt_status list_entries(command *c, store_entries *out, silt_error *err) {
    return store_list(c->files, location_join(c->mem, warehouse_root(c), STR(FOLDER)),
                      &(store_listing){.recursive = true}, c->mem, out, err);
}

static silt_status has_entry(command *c, str name, bool *out, silt_error *err) {
    store_entry entry;
    silt_status status = store_stat(c->files, in_folder(c, name), &entry, err);
    *out = status == SILT_OK;
    /* A record that the user may not read is not relied on. */
    return status == SILT_NOT_FOUND || status == SILT_DENIED ? SILT_OK : status;
}

static silt_status put_entry(command *c, str name, silt_error *err) {
    str location = in_folder(c, name);
    TRY(store_put(c->files, location, STR("\n"), err));
    return store_sync(c->files, warehouse_root(c), &location, 1, err);
}

static str decoded(arena *mem, str name, const char *suffix) {
    return uri_decode(mem, str_slice(name, 0, name.len - strlen(suffix)));
}

silt_status clone_record_read(command *c, table_refs *out, bool *is_complete, silt_error *err) {
    store_entries entries = {0};
    *out = (table_refs){0};
    *is_complete = false;
    TRY(list_entries(c, &entries, err));
    for (size_t i = 0; i < entries.count; i++) {
        str schema, name;
        *is_complete |= str_is(entries.items[i].name, COMPLETE);
        if (str_cut(entries.items[i].name, '/', &schema, &name) &&
            str_has_suffix(schema, STR(SCHEMA_SUFFIX)) && str_has_suffix(name, STR(TABLE_SUFFIX)))
            VEC_PUSH(c->mem, out,
                     table_ref_of(c->mem, STR(WAREHOUSE_ALIAS),
                                  decoded(c->mem, schema, SCHEMA_SUFFIX),
                                  decoded(c->mem, name, TABLE_SUFFIX)));
    }
    return SILT_OK;
}

silt_status clone_record_add(command *c, str schema, str name, silt_error *err) {
    silt_status status = put_entry(c, entry_name(c->mem, schema, name), err);
    bool is_relied_on = true;
    if (status == SILT_DENIED) /* the user may have leave to write in one schema alone */
        (void)!has_entry(c, STR(COMPLETE), &is_relied_on, &(silt_error){0});
    if (status == SILT_OK || !is_relied_on) return SILT_OK;
    return error_prefix(err, status == SILT_OUTCOME_UNKNOWN ? SILT_IO : status,
                        "could not record that \"%.*s\" is a shallow clone", STR_ARG(name));
}

silt_status clone_record_rename(command *c, const catalog_table *from, str schema, str name,
                                silt_error *err) {
    bool is_recorded;
    TRY(has_entry(c, entry_name(c->mem, from->schema, from->name), &is_recorded, err));
    return is_recorded ? clone_record_add(c, schema, name, err) : SILT_OK;
}

silt_status clone_record_doubt(command *c, str location, silt_error *err) {
    str root = warehouse_root(c), mark = in_folder(c, STR(COMPLETE));
    if (!location_within(root, location, NULL) &&
        !location_within(location_real(c->mem, root),
                         location_real(c->mem, location_parent(location)), NULL))
        return SILT_OK;
    return store_delete(c->files, root, &mark, 1, err);
}

static map entry_names(command *c, const table_refs *tables) {
    map names = {.mem = c->mem};
    for (size_t i = 0; i < tables->count; i++)
        map_put(&names, entry_name(c->mem, tables->items[i].parts[1], tables->items[i].parts[2]),
                c);
    return names;
}

silt_status clone_record_renew(command *c, const table_refs *all, const table_refs *clones,
                               silt_error *err) {
    store_entries entries = {0};
    str_list stale = {0};
    map present = entry_names(c, all), wanted = entry_names(c, clones);
    bool is_complete = false;
    TRY(list_entries(c, &entries, err));
    for (size_t i = 0; i < entries.count; i++) {
        const store_entry *entry = &entries.items[i];
        is_complete |= str_is(entry->name, COMPLETE);
        map_remove(&wanted, entry->name);
        /* A young one may be of a clone that is about to commit. */
        if (str_has_suffix(entry->name, STR(TABLE_SUFFIX)) && !map_get(&present, entry->name) &&
            entry->modified_ms < clock_now_ms() - MS_PER_DAY)
            VEC_PUSH(c->mem, &stale, in_folder(c, entry->name));
    }
    TRY(store_delete(c->files, warehouse_root(c), stale.items, stale.count, err));
    if (!is_complete && all->count <= FEW_TABLES) return SILT_OK;
    const map_entry *missing;
    for (size_t at = 0; (missing = map_next(&wanted, &at));) TRY(put_entry(c, missing->key, err));
    return is_complete ? SILT_OK : put_entry(c, STR(COMPLETE), err);
}
