/* seal.hpp: silt's own SQL runs on the user's connection, often in one text with the user's.
 * Sealing rewrites the parsed nodes outside the user's marks (sql/marks.h), so that no macro,
 * search path, collation or default order can change them. */
#pragma once

#include "engine/adapter/bridge.hpp"

#include <duckdb/parser/statement/select_statement.hpp>

extern "C" {
#include "sql/marks.h"
}

namespace silt {

struct MarkedText {
    explicit MarkedText(str marked);
    bool IsUsers(idx_t offset) const;
    bool IsAllUsers() const;

    string sql; /* to be parsed: it has no marks */
    vector<sql_border> borders;
};

void InstallSeal(DatabaseInstance &instance);

/* Both need an open transaction, as there is while binding. */
void Seal(ClientContext &context, const MarkedText &text, SQLStatement &statement);
unique_ptr<SelectStatement> ParseSealedQuery(ClientContext &context, str marked);

} // namespace silt
