/* scan_function.hpp: a scan as DuckDB's table function. scan_function.cpp binds it,
 * scan_filters.cpp and scan_optimizer.cpp tell it what the plan wants, and scan_rows.cpp runs it.
 */
#pragma once

#include "engine/adapter/values.hpp"

#include <duckdb/function/table_function.hpp>

extern "C" {
#include "engine/adapter/scan_host.h"
}

namespace silt {

/* For a catalog's table, which is `entry`. */
TableFunction TableScan(engine *e, scan *s, optional_ptr<TableCatalogEntry> entry,
                        unique_ptr<FunctionData> &bind_data);
virtual_column_map_t VirtualColumns(const scan *s);

struct ScanData : FunctionData {
    ScanData(engine *e, uint64_t number, uint64_t choice);
    unique_ptr<FunctionData> Copy() const override;
    bool Equals(const FunctionData &other) const override;
    /* A scan dies with its statement. */
    bool SupportStatementCache() const override {
        return false;
    }

    scan *Scan() const {
        return scan_use_scan(use);
    }
    void Plan() const;
    LogicalType TypeOf(size_t column) const;

    engine *e;
    scan_use *use;
    optional_ptr<TableCatalogEntry> entry;
};

/* The scan's column that DuckDB's id stands for, or SCAN_NO_COLUMN. */
size_t ScanColumn(column_t id);

/* scan_filters.cpp. In `condition`, a BoundReferenceExpression's index is the scan's column. */
const term *ToTerm(ClientContext &context, const Expression &condition, arena *mem);
/* `condition` is over the columns of `get`, and every row that matters meets it. */
void Narrow(ClientContext &context, LogicalGet &get, const Expression &condition);

/* scan_optimizer.cpp */
void InstallScanOptimizer(DatabaseInstance &instance);

/* scan_rows.cpp */
void SetRowCallbacks(TableFunction &function);

engine *EngineOf(ClientContext &context);
/* Whether a table of this statement has a column that ignores case. */
inline bool ReadsCollatedText(ClientContext &context) {
    return scan_any_collates(EngineOf(context));
}
void CompleteCollations(ClientContext &context, LogicalOperator &plan);

} // namespace silt
