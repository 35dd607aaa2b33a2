/* duckdb_tables() and its kin, on which information_schema and pg_catalog rest, would open every
 * table whatever the WHERE clause says. Here they learn the conditions on names first. */
#include "engine/adapter/catalog.hpp"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_comparison_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

namespace silt {
namespace {

constexpr const char *LEVELS[] = {"database_name", "schema_name", "table_name"};
constexpr idx_t LEVEL_COUNT = 3;

thread_local const Listing *current = nullptr;

struct Original : TableFunctionInfo {
    explicit Original(TableFunction function) : function(std::move(function)) {}
    TableFunction function;
};

struct Wanted : TableFunctionData, Listing {
    table_function_init_global_t init = nullptr;
    vector<string> columns;
    /* By the last of LEVELS that each reads. They stay in the plan as well. */
    vector<shared_ptr<Expression>> conditions[LEVEL_COUNT];

    unique_ptr<FunctionData> Copy() const override {
        return make_uniq<Wanted>(*this);
    }

    bool Admits(ClientContext &context, const vector<string> &path) const override {
        const auto &here = conditions[path.size() - 1];
        if (here.empty()) return true;
        DataChunk row;
        row.InitializeEmpty(vector<LogicalType>(path.size(), LogicalType::VARCHAR));
        for (idx_t i = 0; i < path.size(); i++) row.data[i].Reference(Value(path[i]));
        row.SetCardinality(1);
        SelectionVector kept(1);
        try {
            return std::all_of(here.begin(), here.end(), [&](const auto &condition) {
                return ExpressionExecutor(context, *condition).SelectExpression(row, kept) > 0;
            });
        } catch (const Exception &) {
            return true; /* another condition may spare the query this failure */
        }
    }

    /* Makes the expression read a path. Gives its level, or LEVEL_COUNT if it reads anything else.
     */
    idx_t Rebase(const LogicalGet &get, unique_ptr<Expression> &expression) const {
        idx_t level = 0;
        ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
            expression, [&](BoundColumnRefExpression &column, unique_ptr<Expression> &place) {
                idx_t id = get.GetColumnIds()[column.binding.column_index].GetPrimaryIndex(),
                      at = 0;
                while (at < LEVEL_COUNT && (id >= columns.size() || columns[id] != LEVELS[at]))
                    at++;
                level = std::max(level, at);
                place = make_uniq<BoundReferenceExpression>(LogicalType::VARCHAR, at);
            });
        return level;
    }

    void NoteOnlyTable(const Expression &condition) {
        if (condition.type != ExpressionType::COMPARE_EQUAL) return;
        const auto &equal = condition.Cast<BoundComparisonExpression>();
        if (equal.left->type == ExpressionType::BOUND_REF &&
            equal.right->type == ExpressionType::VALUE_CONSTANT)
            only_table = equal.right->Cast<BoundConstantExpression>().value;
    }
};

unique_ptr<FunctionData> Bind(ClientContext &context, TableFunctionBindInput &input,
                              vector<LogicalType> &types, vector<string> &names) {
    const TableFunction &original = input.info->Cast<Original>().function;
    original.bind(context, input, types, names); /* none of them keeps any data */
    auto wanted = make_uniq<Wanted>();
    wanted->init = original.init_global;
    wanted->what = original.name.substr(strlen("duckdb_"));
    wanted->columns = names;
    for (const char *own_name : {"view_name", "function_name"})
        std::replace(wanted->columns.begin(), wanted->columns.end(), string(own_name),
                     string(LEVELS[2]));
    return std::move(wanted);
}

void Learn(ClientContext &, LogicalGet &get, FunctionData *data,
           vector<unique_ptr<Expression>> &filters) {
    auto &wanted = static_cast<Wanted &>(*data);
    for (const auto &filter : filters) {
        if (filter->IsVolatile() || filter->HasParameter() || filter->HasSubquery()) continue;
        auto condition = filter->Copy();
        idx_t level = wanted.Rebase(get, condition);
        if (level == LEVEL_COUNT) continue;
        if (level == LEVEL_COUNT - 1) wanted.NoteOnlyTable(*condition);
        wanted.conditions[level].push_back(std::move(condition));
    }
}

unique_ptr<GlobalTableFunctionState> Init(ClientContext &context, TableFunctionInitInput &input) {
    const auto &wanted = static_cast<const Wanted &>(*input.bind_data);
    struct Restore {
        const Listing *outer = current;
        ~Restore() {
            current = outer;
        }
    } restore;
    current = &wanted;
    return wanted.init(context, input);
}

} // namespace

optional_ptr<const Listing> Listing::Current() {
    return current;
}

void Listing::Install(engine *e) {
    ExtensionLoader loader(InstanceOf(e), "silt");
    for (const string what :
         {"schemas", "tables", "columns", "constraints", "views", "functions"}) {
        TableFunction &function = loader.GetTableFunction("duckdb_" + what).functions.functions[0];
        TableFunction original = function;
        function.function_info = make_shared_ptr<Original>(original);
        function.bind = Bind;
        function.pushdown_complex_filter = Learn;
        function.init_global = Init;
        /* On the statement's thread, before any scan runs. */
        function.global_initialization = TableFunctionInitialization::INITIALIZE_ON_SCHEDULE;
        original.name = "silt_own_" + what;
        if (what != "constraints") loader.RegisterFunction(std::move(original));
    }
}

} // namespace silt
