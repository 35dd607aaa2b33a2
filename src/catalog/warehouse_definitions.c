#include "catalog/warehouse_definitions.h"

#include "base/uri.h"

#define SUFFIX ".json"

static const char *const kinds[] = {[CATALOG_VIEW] = "view", [CATALOG_MACRO] = "macro"};

static str folder_of(arena *mem, str schema_folder, catalog_kind kind) {
    return location_join(mem, schema_folder, str_format(mem, ".%ss", kinds[kind]));
}

str warehouse_definition_file(arena *mem, str folder, catalog_kind kind, str stem) {
    return location_join(mem, folder_of(mem, folder, kind),
                         str_format(mem, "%.*s" SUFFIX, STR_ARG(stem)));
}

silt_status warehouse_definitions_list(store *files, str folder, catalog_kind kind, arena *mem,
                                       str_list *out, silt_error *err) {
    store_entries entries;
    TRY(store_list(files, folder_of(mem, folder, kind), NULL, mem, &entries, err));
    *out = (str_list){0};
    for (size_t i = 0; i < entries.count; i++) {
        str stem, suffix;
        str_cut(entries.items[i].name, '.', &stem, &suffix);
        str name = uri_decode(mem, stem);
        if (!entries.items[i].is_folder && stem.len && str_eq(suffix, str_skip(STR(SUFFIX), 1)) &&
            str_is_utf8(name))
            VEC_PUSH(mem, out, name);
    }
    return SILT_OK;
}

silt_status warehouse_definition_write(store *files, str file, str json, bool replace,
                                       silt_error *err) {
    if (!replace) return store_put_new(files, file, json, NULL, err);
    store_upload *upload;
    TRY(store_upload_open(files, file, UPLOAD_REPLACE, &upload, err));
    silt_status status = store_upload_write(upload, json, err);
    if (status == SILT_OK) return store_upload_finish(upload, NULL, err);
    store_upload_abort(upload);
    return status;
}

silt_status warehouse_definitions_clear(store *files, str folder, str schema, bool cascade,
                                        arena *mem, silt_error *err) {
    for (catalog_kind kind = CATALOG_VIEW; kind <= CATALOG_MACRO && !cascade; kind++) {
        str_list names;
        TRY(warehouse_definitions_list(files, folder, kind, mem, &names, err));
        if (names.count)
            return error_set(err, SILT_INVALID, "Add CASCADE to drop what is in it too.",
                             "schema \"%.*s\" still holds %s \"%.*s\"", STR_ARG(schema),
                             kinds[kind], STR_ARG(names.items[0]));
    }
    TRY(store_remove_tree(files, folder_of(mem, folder, CATALOG_VIEW), err));
    return store_remove_tree(files, folder_of(mem, folder, CATALOG_MACRO), err);
}
