/* arrow_schema.h: copying an Arrow schema, since each reader takes one of its own. */
#pragma once

#include "silt.h"

void arrow_schema_copy(const struct ArrowSchema *schema, struct ArrowSchema *out);
