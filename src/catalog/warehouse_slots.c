#include "catalog/warehouse_slots.h"

#include "base/random.h"
#include "base/uri.h"
#include "log/listing.h"

enum { LONGEST_FOLDER_NAME = 200 }; /* file systems allow 255 bytes, and we add suffixes */

str warehouse_encode(arena *mem, str name) {
    strbuf out = {.mem = mem};
    str rest = str_lower(mem, name), piece;
    for (bool more = true; more;) {
        more = str_cut(rest, '.', &piece, &rest);
        uri_encode(&out, piece, "");
        if (more) strbuf_text(&out, "%2E");
    }
    return strbuf_str(&out);
}

bool warehouse_name_is_usable(arena *mem, str name) {
    return name.len && warehouse_encode(mem, name).len <= LONGEST_FOLDER_NAME;
}

silt_status warehouse_check_name(arena *mem, str name, silt_error *err) {
    if (warehouse_name_is_usable(mem, name)) return SILT_OK;
    return error_set(err, SILT_INVALID, "Choose a shorter name.",
                     "the name \"%.*s\" must be from 1 to %d bytes long as a folder's name",
                     STR_ARG(str_clip(name, LONGEST_FOLDER_NAME)), LONGEST_FOLDER_NAME);
}

str warehouse_child(arena *mem, str folder, str name) {
    return location_join(mem, folder, warehouse_encode(mem, name));
}

silt_status warehouse_list_names(warehouse *w, str folder, arena *mem, store_entries *out,
                                 silt_error *err) {
    TRY(store_list(w->files, folder, NULL, mem, out, err));
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++)
        if (!str_has_prefix(out->items[i].name, STR("."))) out->items[kept++] = out->items[i];
    out->count = kept;
    return SILT_OK;
}

/* A folder that was put there by hand may be spelled in another case, or not be encoded. Leaves
 * `*out` as it is if there is no such folder. */
static silt_status search_folder(warehouse *w, str parent, str name, arena *mem, str *out,
                                 bool *found, silt_error *err) {
    store_entries entries;
    TRY(warehouse_list_names(w, parent, mem, &entries, err));
    *found = false;
    for (size_t i = 0; i < entries.count; i++) {
        const store_entry *entry = &entries.items[i];
        if (!entry->is_folder || !str_eq_nocase(uri_decode(mem, entry->name), name)) continue;
        *out = location_join(mem, parent, entry->name);
        *found = true;
    }
    return SILT_OK;
}

silt_status warehouse_find_schema(warehouse *w, str schema, arena *mem, str *out, silt_error *err) {
    *out = warehouse_child(mem, w->root, schema);
    if (str_eq_nocase(schema, w->base.default_schema)) return SILT_OK;
    bool found;
    TRY(search_folder(w, w->root, schema, mem, out, &found, err));
    if (found) return SILT_OK;
    return error_set(err, SILT_NOT_FOUND, "CREATE SCHEMA makes one, and SHOW SCHEMAS lists them.",
                     "schema \"%.*s\" does not exist in the warehouse \"%s\"", STR_ARG(schema),
                     w->root.ptr);
}

silt_status warehouse_has_log(warehouse *w, str folder, arena *mem, bool *out, silt_error *err) {
    /* A local listing costs as much as the history is long, and one of these is nearly always
     * there. */
    static const char *const signs[] = {"_delta_log/00000000000000000000.json",
                                        "_delta_log/_last_checkpoint"};
    for (size_t i = 0; location_is_local(folder) && i < COUNT_OF(signs); i++) {
        store_entry sign;
        *out = store_stat(w->files, location_join(mem, folder, str_from(signs[i])), &sign, err) ==
               SILT_OK;
        if (*out) return SILT_OK;
    }
    store_entries entries;
    TRY(store_list(w->files, location_join(mem, folder, STR("_delta_log")),
                   &(store_listing){.limit = 1, .start_after = STR("0")}, mem, &entries, err));
    /* That folder sorts last, so it is alone: a creation that its atomic schema never ratified. */
    *out = entries.count > 0 && !str_is(entries.items[0].name, STAGED_FOLDER);
    return SILT_OK;
}

silt_status slot_open(warehouse *w, str folder, arena *mem, slot *out, silt_error *err) {
    *out = (slot){.folder = folder, .link_file = str_format(mem, "%s" LINK_SUFFIX, folder.ptr)};
    silt_status status = warehouse_link_read(w->files, out->link_file, mem, &out->link, err);
    out->has_link = status == SILT_OK;
    if (status != SILT_NOT_FOUND) return status;
    out->link = (warehouse_link){.location = folder, .owned = true};
    return SILT_OK;
}

silt_status slot_is_taken(warehouse *w, const slot *s, arena *mem, bool *out, silt_error *err) {
    if (!s->has_link) return warehouse_has_log(w, s->folder, mem, out, err);
    *out = s->link.location.ptr != NULL;
    return SILT_OK;
}

silt_status slot_search(warehouse *w, str schema, str name, arena *mem, slot *out, bool *taken,
                        silt_error *err) {
    str parent, folder;
    TRY(warehouse_find_schema(w, schema, mem, &parent, err));
    TRY(slot_open(w, warehouse_child(mem, parent, name), mem, out, err));
    TRY(slot_is_taken(w, out, mem, taken, err));
    if (*taken || out->has_link) return SILT_OK;
    bool found;
    TRY(search_folder(w, parent, name, mem, &folder, &found, err));
    if (!found || str_eq(folder, out->folder)) return SILT_OK;
    TRY(slot_open(w, folder, mem, out, err));
    return slot_is_taken(w, out, mem, taken, err);
}

bool slot_owns_files(const warehouse *w, const slot *s) {
    str location = s->link.location;
    return str_eq(location_parent(location_parent(location)), w->root) &&
           !str_eq(location_parent(location), w->root) && !str_eq(location, w->root) &&
           (s->link.owned || str_eq(location, s->folder));
}

silt_status warehouse_delete_file(warehouse *w, str file, silt_error *err) {
    return store_delete(w->files, w->root, &file, 1, err);
}

static silt_status check_really_inside(warehouse *w, str folder, silt_error *err) {
    store_entry schema;
    TRY(store_stat(w->files, location_parent(folder), &schema, err));
    if (!schema.is_link) return SILT_OK;
    return error_set(err, SILT_DENIED, "Delete the table's folder by hand if you mean to.",
                     "\"%.*s\" is not dropped: its schema is a symbolic link, so its files lie "
                     "outside the warehouse",
                     STR_ARG(folder));
}

/* A LOCATION may have put one there. */
static silt_status check_no_table_inside(warehouse *w, str folder, arena *mem, silt_error *err) {
    store_entry top = {0};
    if (location_is_local(folder)) TRY(store_stat(w->files, folder, &top, err));
    if (top.is_link) return SILT_OK; /* only the link goes */
    store_entries below;
    TRY(store_list(w->files, folder, &(store_listing){.recursive = true}, mem, &below, err));
    for (size_t i = 0; i < below.count; i++) {
        ptrdiff_t log = str_find(below.items[i].name, STR("/_delta_log/"));
        if (log >= 0)
            return error_set(err, SILT_DENIED, "Move or delete that table's folder first.",
                             "\"%.*s\" is not dropped: it holds another table, in \"%.*s\"",
                             STR_ARG(folder), (int)log, below.items[i].name.ptr);
    }
    return SILT_OK;
}

silt_status warehouse_delete_table(warehouse *w, str folder, arena *mem, silt_error *err) {
    str remains = folder;
    TRY(check_no_table_inside(w, folder, mem, err));
    if (location_is_local(folder)) {
        TRY(check_really_inside(w, folder, err));
        remains = location_join(mem, location_parent(folder),
                                str_format(mem, ".dropped-%s", uuid_new(mem).ptr));
        TRY(store_rename(w->files, folder, remains, err));
    } else {
        TRY(store_remove_tree(w->files, location_join(mem, folder, STR("_delta_log")), err));
    }
    if (store_remove_tree(w->files, remains, err) != SILT_OK)
        monitor_warn(w->watch, "the table is dropped, but files are left in \"%.*s\": %s",
                     STR_ARG(remains), err->message);
    return SILT_OK;
}

silt_status slot_vacate(warehouse *w, const slot *s, arena *mem, silt_error *err) {
    bool hides_table;
    TRY(warehouse_has_log(w, s->folder, mem, &hides_table, err));
    if (!hides_table) return s->has_link ? warehouse_delete_file(w, s->link_file, err) : SILT_OK;
    return warehouse_link_write(w->files, s->link_file, &(warehouse_link){0}, true, mem, err);
}

str warehouse_spare_folder(arena *mem, str usual) {
    return str_format(mem, "%.*s.%s", STR_ARG(usual), uuid_new(mem).ptr);
}

bool warehouse_is_spare_folder(str name) {
    enum { UUID_CHARACTERS = 36, FIRST_DASH = 8 };
    ptrdiff_t dot = str_find_last(name, '.');
    return dot > 0 && name.len - (size_t)dot - 1 == UUID_CHARACTERS &&
           name.ptr[dot + 1 + FIRST_DASH] == '-';
}
