#include "catalog/atomic/folders.h"

#include "base/uri.h"
#include "catalog/warehouse_slots.h"

str folders_of_schema(catalog *w, str schema, arena *mem) {
    if (!warehouse_name_is_usable(mem, schema)) return STR_NULL;
    return warehouse_child(mem, ((warehouse *)w)->root, schema);
}

silt_status folders_check_schema(catalog *w, str schema, arena *mem, silt_error *err) {
    str found, usual = folders_of_schema(w, schema, mem);
    TRY(warehouse_find_schema((warehouse *)w, schema, mem, &found, err));
    if (str_eq(found, usual)) return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED, "Rename the folder.",
                     "its folder is \"%s\", and an atomic schema's must be \"%s\"", found.ptr,
                     usual.ptr);
}

silt_status folders_usual(catalog *w, str schema, str name, arena *mem, str *out, bool *is_free,
                          silt_error *err) {
    bool has_log;
    TRY(warehouse_check_name(mem, name, err));
    *out = warehouse_child(mem, folders_of_schema(w, schema, mem), name);
    TRY(warehouse_has_log((warehouse *)w, *out, mem, &has_log, err));
    *is_free = !has_log;
    return SILT_OK;
}

silt_status folders_delete(catalog *w, str location, arena *mem, silt_error *err) {
    warehouse *house = (warehouse *)w;
    store_entry folder;
    if (!slot_owns_files(house, &(slot){.link = {location, true}})) return SILT_OK;
    silt_status status =
        location_is_local(location) ? store_stat(house->files, location, &folder, err) : SILT_OK;
    if (status != SILT_OK) return status == SILT_NOT_FOUND ? SILT_OK : status;
    return warehouse_delete_table(house, location, mem, err);
}

silt_status folders_bind(catalog *w, str schema, str name, str location, arena *mem,
                         silt_error *err) {
    warehouse *house = (warehouse *)w;
    slot s;
    TRY(slot_open(house, warehouse_child(mem, folders_of_schema(w, schema, mem), name), mem, &s,
                  err));
    if (str_eq(s.link.location, location)) return SILT_OK;
    if (str_eq(s.folder, location)) return warehouse_delete_file(house, s.link_file, err);
    return warehouse_link_write(house->files, s.link_file, &(warehouse_link){location, true}, true,
                                mem, err);
}

silt_status folders_unbind(catalog *w, const catalog_table *table, bool if_gone, arena *mem,
                           silt_error *err) {
    bool stays = false;
    if (if_gone) TRY(warehouse_has_log((warehouse *)w, table->location, mem, &stays, err));
    return stays ? SILT_OK : slot_vacate((warehouse *)w, table->detail, mem, err);
}
