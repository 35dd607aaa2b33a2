/* parameters.h: bound Arrow rows as sets of silt's parameters. The session itself prints each value
 * and names its type, so whatever Arrow data it can read is a parameter, with no loss. */
#pragma once

#include "adbc/connection.h"

#include <nanoarrow.h>

typedef struct {
    silt_param *items; /* set after set */
    size_t width, count;
    char **names, **types;   /* of each column */
    struct ArrowBuffer text; /* of all the values */
} parameters;

/* Takes `bound`; if that has been released, there is one set with nothing in it.
 * Text, integers and NULL become bare literals, which fit wherever a typed one does. With
 * `same_types`, they keep their types if there are several sets, whose results are then alike. */
AdbcStatusCode parameters_read(connection *owner, struct ArrowArrayStream *bound, bool by_name,
                               bool same_types, parameters *out, struct AdbcError *error);
const silt_param *parameters_set(const parameters *self, size_t index);
void parameters_free(parameters *self); /* after a failure too */
