/* values.hpp: Delta's types and values as DuckDB's, and back. */
#pragma once

#include "engine/adapter/bridge.hpp"

extern "C" {
#include "parquet/memory.h"
#include "protocol/scalar.h"
}

namespace silt {

LogicalType ToType(const data_type &type);
/* As a file holds it: an interval is its count, and text has no collation. */
LogicalType ToStoredType(const data_type &type);
/* `count` is of months for TYPE_INTEGER, and else of microseconds. */
interval_t ToInterval(type_kind kind, int64_t count);
/* `value` is NULL or of `type`. */
Value ToValue(const scalar &value, const LogicalType &type);
/* False if Delta has no type that holds and orders it as DuckDB does. Text is copied to `mem`. */
bool ToScalar(const Value &value, arena *mem, scalar &out);

/* Memory that counts against memory_limit. */
parquet_memory CountedMemory(engine *e);

} // namespace silt
