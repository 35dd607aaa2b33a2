/* warehouse_slots.h: the warehouse's names as files and folders. Results live in `mem`. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/warehouse_link.h"

#define LINK_SUFFIX ".link"

typedef struct {
    catalog base;
    store *files;
    const monitor *watch;
    str root;
} warehouse;

/* A table's name, as files. It is a catalog_table's `detail`. */
typedef struct {
    str folder, link_file;
    bool has_link;
    warehouse_link link;
} slot;

str warehouse_encode(arena *mem, str name);
bool warehouse_name_is_usable(arena *mem, str name);
MUST_CHECK silt_status warehouse_check_name(arena *mem, str name, silt_error *err);
str warehouse_child(arena *mem, str folder, str name);
/* Lists the names that a folder's entries spell. Hidden entries spell none. */
MUST_CHECK silt_status warehouse_list_names(warehouse *w, str folder, arena *mem,
                                            store_entries *out, silt_error *err);
MUST_CHECK silt_status warehouse_find_schema(warehouse *w, str schema, arena *mem, str *out,
                                             silt_error *err);
MUST_CHECK silt_status warehouse_has_log(warehouse *w, str folder, arena *mem, bool *out,
                                         silt_error *err);
MUST_CHECK silt_status slot_open(warehouse *w, str folder, arena *mem, slot *out, silt_error *err);
MUST_CHECK silt_status slot_is_taken(warehouse *w, const slot *s, arena *mem, bool *out,
                                     silt_error *err);
/* The slot of the table with this name, or else the one that a new table would take. */
MUST_CHECK silt_status slot_search(warehouse *w, str schema, str name, arena *mem, slot *out,
                                   bool *taken, silt_error *err);
/* Whatever a link says, only a folder at a table's depth in the warehouse is ours. */
bool slot_owns_files(const warehouse *w, const slot *s);
MUST_CHECK silt_status warehouse_delete_file(warehouse *w, str file, silt_error *err);
/* The table vanishes in the first step, since half a log would read as an older version. */
MUST_CHECK silt_status warehouse_delete_table(warehouse *w, str folder, arena *mem,
                                              silt_error *err);
/* Frees a name without laying bare a table in its folder. */
MUST_CHECK silt_status slot_vacate(warehouse *w, const slot *s, arena *mem, silt_error *err);

/* For a new table whose usual folder is another's. Such a folder spells no name. */
str warehouse_spare_folder(arena *mem, str usual);
bool warehouse_is_spare_folder(str name);
