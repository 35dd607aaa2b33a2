/* path.h: the catalog behind ATTACH 'dir' (TYPE delta): one table, in a schema called "main". */
#pragma once

#include "catalog/catalog.h"

/* Lives in `mem`, with copies of the name and location. */
catalog *path_catalog_new(arena *mem, str name, str location);
