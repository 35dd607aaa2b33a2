#include "engine/adapter/scan_function.hpp"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/common/serializer/deserializer.hpp>
#include <duckdb/common/serializer/serializer.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/storage/table/row_group_reorderer.hpp>

namespace silt {

/* Past the ids of DuckDB's own virtual columns. */
static const column_t FIRST_VIRTUAL_ID = (UINT64_C(1) << 63) + 1000;
/* A join with up to so many keys gives the scan each of them, and not only their range. */
static const idx_t LISTED_JOIN_KEYS = 2048;

size_t ScanColumn(column_t id) {
    if (id == COLUMN_IDENTIFIER_EMPTY) return SCAN_NO_COLUMN;
    return id >= FIRST_VIRTUAL_ID ? id - FIRST_VIRTUAL_ID : id;
}

ScanData::ScanData(engine *e, uint64_t number, uint64_t choice)
    : e(e), use(scan_use_by_number(e, number, choice)) {
    if (!use) throw BinderException("silt_scan is for silt's own use");
}

unique_ptr<FunctionData> ScanData::Copy() const {
    auto copy = make_uniq<ScanData>(e, scan_number(Scan()), scan_use_choice(use));
    copy->entry = entry;
    return std::move(copy);
}

bool ScanData::Equals(const FunctionData &other) const {
    auto &that = other.Cast<ScanData>();
    return Scan() == that.Scan() && scan_use_choice(use) == scan_use_choice(that.use);
}

void ScanData::Plan() const {
    Check(e, [&](silt_error *err) { return scan_use_plan(use, err); });
}

LogicalType ScanData::TypeOf(size_t column) const {
    if (column == SCAN_NO_COLUMN) return LogicalType::BOOLEAN;
    return ToType(*scan_column_field(Scan(), column)->type);
}

virtual_column_map_t VirtualColumns(const scan *s) {
    virtual_column_map_t columns;
    columns.emplace(COLUMN_IDENTIFIER_EMPTY, TableColumn("", LogicalType::BOOLEAN));
    for (size_t i = scan_shown_count(s); i < scan_column_count(s); i++) {
        const schema_field *field = scan_column_field(s, i);
        columns.emplace(FIRST_VIRTUAL_ID + i,
                        TableColumn(ToString(field->name), ToType(*field->type)));
    }
    return columns;
}

namespace {

struct ScanInfo : TableFunctionInfo {
    explicit ScanInfo(engine *e) : e(e) {}
    engine *e;
};

unique_ptr<FunctionData> BindScan(ClientContext &, TableFunctionBindInput &input,
                                  vector<LogicalType> &types, vector<string> &names) {
    uint64_t number = input.inputs[0].IsNull() ? UINT64_MAX : BigIntValue::Get(input.inputs[0]);
    auto data = make_uniq<ScanData>(input.info->Cast<ScanInfo>().e, number, 0);
    for (size_t i = 0; i < scan_shown_count(data->Scan()); i++) {
        names.push_back(ToString(scan_column_field(data->Scan(), i)->name));
        types.push_back(data->TypeOf(i));
    }
    return std::move(data);
}

/* DuckDB copies and compares plans by their serialised form, which must tell the choices apart. */
void Serialize(Serializer &out, const optional_ptr<FunctionData> data, const TableFunction &) {
    out.WriteProperty<uint64_t>(100, "scan", scan_number(data->Cast<ScanData>().Scan()));
    out.WriteProperty<uint64_t>(101, "choice", scan_use_choice(data->Cast<ScanData>().use));
}

unique_ptr<FunctionData> Deserialize(Deserializer &in, TableFunction &function) {
    auto number = in.ReadProperty<uint64_t>(100, "scan");
    auto choice = in.ReadProperty<uint64_t>(101, "choice");
    return make_uniq<ScanData>(function.function_info->Cast<ScanInfo>().e, number, choice);
}

unique_ptr<NodeStatistics> Cardinality(ClientContext &, const FunctionData *bound) {
    auto &data = bound->Cast<ScanData>();
    data.Plan();
    return make_uniq<NodeStatistics>(MaxValue<idx_t>(scan_estimate_rows(data.use), 1));
}

/* DuckDB would believe bounds, and another writer's may be wrong. So it gets only an estimate. */
unique_ptr<BaseStatistics> Statistics(ClientContext &, const FunctionData *bound, column_t id) {
    auto &data = bound->Cast<ScanData>();
    data.Plan();
    int64_t distinct = scan_estimate_distinct(data.use, ScanColumn(id));
    if (distinct == 0) return nullptr;
    auto statistics = BaseStatistics::CreateUnknown(data.TypeOf(id));
    statistics.SetDistinctCount(distinct);
    return statistics.ToUnique();
}

TableFunction ScanFunction(engine *e) {
    TableFunction function("silt_scan", {LogicalType::BIGINT}, nullptr, BindScan);
    function.function_info = make_shared_ptr<ScanInfo>(e);
    function.projection_pushdown = function.filter_pushdown = function.filter_prune = true;
    function.serialize = Serialize;
    function.deserialize = Deserialize;
    function.cardinality = Cardinality;
    function.statistics = Statistics;
    /* The one call that comes before every run, even with the optimizer off. */
    function.dependency = [](LogicalDependencyList &, const FunctionData *data) {
        data->Cast<ScanData>().Plan();
    };
    function.pushdown_complex_filter = [](ClientContext &context, LogicalGet &get, FunctionData *,
                                          vector<unique_ptr<Expression>> &filters) {
        for (auto &filter : filters) Narrow(context, get, *filter);
    };
    function.pushdown_expression = [](ClientContext &, const LogicalGet &, Expression &) {
        return true;
    };
    /* Only advice, since there is no get_partition_stats from which DuckDB could cut an OFFSET. */
    function.set_scan_order = [](unique_ptr<RowGroupOrderOptions> order,
                                 optional_ptr<FunctionData> data) {
        scan_use_order(data->Cast<ScanData>().use, ScanColumn(order->column_idx.GetPrimaryIndex()),
                       order->order_type == OrderType::DESCENDING);
    };
    function.get_virtual_columns = [](ClientContext &, optional_ptr<FunctionData> data) {
        return VirtualColumns(data->Cast<ScanData>().Scan());
    };
    function.get_bind_info = [](const optional_ptr<FunctionData> data) {
        auto entry = data->Cast<ScanData>().entry;
        return entry ? BindInfo(*entry) : BindInfo(ScanType::EXTERNAL);
    };
    function.to_string = [](TableFunctionToStringInput &input) {
        InsertionOrderPreservingMap<string> lines;
        lines["Table"] = ToString(scan_name(input.bind_data->Cast<ScanData>().Scan()));
        return lines;
    };
    SetRowCallbacks(function);
    return function;
}

} // namespace

engine *EngineOf(ClientContext &context) {
    auto &entry = Catalog::GetEntry<TableFunctionCatalogEntry>(context, SYSTEM_CATALOG,
                                                               DEFAULT_SCHEMA, "silt_scan");
    return entry.functions.functions[0].function_info->Cast<ScanInfo>().e;
}

TableFunction TableScan(engine *e, scan *s, optional_ptr<TableCatalogEntry> entry,
                        unique_ptr<FunctionData> &bind_data) {
    auto data = make_uniq<ScanData>(e, scan_number(s), 0);
    data->entry = entry;
    bind_data = std::move(data);
    return ScanFunction(e);
}

} // namespace silt

using namespace silt;

silt_status scan_function_install(engine *e, silt_error *err) {
    return Guard(e, err, [&] {
        ExtensionLoader(InstanceOf(e), "silt").RegisterFunction(ScanFunction(e));
        InstallScanOptimizer(InstanceOf(e));
        DBConfig::GetConfig(InstanceOf(e))
            .SetOptionByName("dynamic_or_filter_threshold", Value::UBIGINT(LISTED_JOIN_KEYS));
    });
}

void scan_function_stop(void *connection) {
    try {
        ContextOf(static_cast<duckdb_connection>(connection)).CancelTransaction();
    } catch (const std::exception &) { /* only a rollback can fail, and the threads end before it */
    }
}

silt_status duck_check_access(engine *e, str location, silt_error *err) {
    return Guard(e, err, [&] {
        string path = ToString(location);
        if (!DBConfig::GetConfig(InstanceOf(e)).CanAccessFile(path, FileType::FILE_TYPE_DIR))
            throw PermissionException(
                "Cannot access file \"%s\" - file system operations are disabled by configuration",
                path);
    });
}
