/* cast.h: parts of casts that functions use too. spark_cast itself is in translate.h. */
#pragma once

#include "sql/spark/expression/template.h"

/* These four make templates. The first puts the point in a C function's unscaled decimal. */
const char *spark_from_unscaled(arena *mem, const data_type *type, const char *unscaled);
const char *spark_interval_count(const data_type *type); /* the months or microseconds of $1 */
const char *spark_interval_from(arena *mem, const data_type *type, const char *count);
/* The variant $1 as text to cast to `kind`; for TYPE_VARIANT, as JSON. */
const char *spark_variant_text(arena *mem, type_kind kind);

/* The key or the value of #x, which is an entry of a map. */
spark_value spark_entry_part(spark_scope *scope, const data_type *map, bool is_key);
