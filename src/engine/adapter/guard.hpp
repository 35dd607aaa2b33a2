/* guard.hpp: where the judge of engine/guard.h is asked. */
#pragma once

#include "engine/adapter/bridge.hpp"

namespace silt {

/* Has each bound plan judged. */
void InstallGuard(DatabaseInstance &instance);
/* For the statements that take no expressions, and act while they are bound or leave no trace. */
void JudgeParsed(ClientContext &context, SQLStatement &statement);

} // namespace silt
