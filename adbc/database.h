/* database.h: an AdbcDatabase, which only says where the warehouse is and how to open it. */
#pragma once

#include "adbc/errors.h"

typedef struct {
    char *uri; /* NULL for the default warehouse */
    bool read_only;
} database;

/* The folder or URL, as silt_open takes it. */
const char *database_warehouse(const database *self);
void adbc_install_database(struct AdbcDriver *driver);
