/* guesses.hpp: what DuckDB's CSV and JSON readers have guessed in a bound plan. */
#pragma once

#include "engine/adapter/bridge.hpp"

extern "C" {
#include "engine/adapter/statement.h"
}

#include <duckdb/planner/planner.hpp>

namespace silt {

/* Has CSV readers give as text the columns that `use` takes so, and lists the other guesses. */
void SettleGuesses(Planner &planner, const query_use &use, arena *mem, bound_query &out);

} // namespace silt
