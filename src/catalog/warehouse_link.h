/* warehouse_link.h: the small JSON file that gives a warehouse name to a table outside its usual
 * folder. A link hides a folder of the same name. docs/sql.md describes the format. */
#pragma once

#include "store/store.h"

typedef struct {
    /* Absent if the name is free, though its folder holds a table: an object store cannot move a
     * folder, so a renamed table stays where it was. */
    str location;
    bool owned; /* DROP TABLE deletes its files */
} warehouse_link;

/* SILT_NOT_FOUND if there is no such file. */
MUST_CHECK silt_status warehouse_link_read(store *files, str file, arena *mem, warehouse_link *out,
                                           silt_error *err);
/* Unless it may `replace` one, SILT_EXISTS if there is such a file. */
MUST_CHECK silt_status warehouse_link_write(store *files, str file, const warehouse_link *link,
                                            bool replace, arena *mem, silt_error *err);
