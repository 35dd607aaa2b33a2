/* DuckDB applies a collation in most places that compare text. For statements that read a table's
 * collated column, this applies it in some more, and warns of the rest. */
#include "engine/adapter/scan_function.hpp"

#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_binder.hpp>
#include <duckdb/planner/expression_iterator.hpp>

namespace silt {
namespace {

bool IsCollated(const unique_ptr<Expression> &value) {
    const LogicalType &type = value->return_type;
    if (type.id() != LogicalTypeId::VARCHAR) return false;
    string collation = StringType::GetCollation(type);
    return !collation.empty() && collation != "binary";
}

struct Collator {
    ClientContext &context;
    set<string> by_bytes{};

    void Collate(unique_ptr<Expression> &value) {
        LogicalType type = value->return_type;
        if (IsCollated(value)) ExpressionBinder::PushCollation(context, value, type);
    }

    void Aggregate(BoundAggregateExpression &call) {
        const string &name = call.function.name;
        for (idx_t i = 0; call.order_bys && i < call.order_bys->orders.size(); i++)
            Collate(call.order_bys->orders[i].expression);
        if (std::none_of(call.children.begin(), call.children.end(), IsCollated)) return;
        if (name == "count" ? call.IsDistinct() : name == "approx_count_distinct")
            Collate(call.children[0]);
        else if (call.IsDistinct() || name == "mode" || name == "histogram") by_bytes.insert(name);
    }

    void Function(BoundFunctionExpression &call) {
        static const unordered_set<string> searches = {
            "replace",       "split",          "split_part", "string_split",   "str_split",
            "translate",     "list_contains",  "list_has",   "array_contains", "array_has",
            "list_position", "array_position", "row"};
        const string &name = call.function.name;
        auto collated = std::find_if(call.children.begin(), call.children.end(), IsCollated);
        if (collated == call.children.end()) return;
        if (name == "ends_with" || name == "suffix") {
            LogicalType type = (*collated)->return_type;
            for (auto &child : call.children) ExpressionBinder::PushCollation(context, child, type);
        } else if (searches.count(name) || StringUtil::StartsWith(name, "regexp_") ||
                   (name == "contains" && call.children[0]->return_type.IsNested())) {
            by_bytes.insert(name);
        }
    }

    void Visit(Expression &expression) {
        ExpressionIterator::EnumerateChildren(expression, [&](Expression &child) { Visit(child); });
        if (expression.GetExpressionClass() == ExpressionClass::BOUND_AGGREGATE)
            Aggregate(expression.Cast<BoundAggregateExpression>());
        if (expression.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION)
            Function(expression.Cast<BoundFunctionExpression>());
        if (expression.GetExpressionClass() != ExpressionClass::BOUND_WINDOW) return;
        auto &window = expression.Cast<BoundWindowExpression>();
        if (window.distinct && window.aggregate && window.aggregate->name == "count")
            Collate(window.children[0]);
    }

    void Visit(LogicalOperator &op) {
        for (auto &child : op.children) Visit(*child);
        LogicalOperatorVisitor::EnumerateExpressions(
            op, [&](unique_ptr<Expression> *expression) { Visit(**expression); });
    }
};

} // namespace

void CompleteCollations(ClientContext &context, LogicalOperator &plan) {
    if (!ReadsCollatedText(context)) return;
    Collator collator{context};
    collator.Visit(plan);
    for (const string &function : collator.by_bytes)
        scan_warn_by_bytes(EngineOf(context), function.c_str());
}

} // namespace silt
