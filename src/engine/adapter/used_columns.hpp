/* used_columns.hpp: which columns of a bound plan matter. Until it is optimized, a subquery's *
 * reads every column, whatever the query above does with them. */
#pragma once

#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/logical_operator.hpp>

namespace silt {

/* `used` starts with some of the plan's own columns, and gains all that their values or the choice
 * of rows may depend on. */
void AddUsedColumns(duckdb::LogicalOperator &op, duckdb::column_binding_set_t &used);

} // namespace silt
