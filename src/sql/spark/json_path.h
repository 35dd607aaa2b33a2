/* json_path.h: Spark's get_json_object(), for paths of names and positions, with no wildcard. */
#pragma once

#include "base/error.h"
#include "base/str.h"

bool spark_json_path_is_plain(str path);
/* `*out` is absent where Spark gives NULL, as for text that is no JSON. It lives in `mem`. */
MUST_CHECK silt_status spark_json_get(arena *mem, str json, str path, str *out, silt_error *err);
