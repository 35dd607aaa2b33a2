/* schema_copy.h: a deep copy of an Arrow schema, which its receiver releases. */
#pragma once

#include "silt.h"

/* False if memory ran out; `out` is then released. */
bool schema_copy(const struct ArrowSchema *from, struct ArrowSchema *out);
