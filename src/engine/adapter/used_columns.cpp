#include "engine/adapter/used_columns.hpp"

#include "engine/adapter/bridge.hpp"

#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_cteref.hpp>
#include <duckdb/planner/operator/logical_materialized_cte.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>

namespace silt {
namespace {

void AddReferences(const Expression &expression, column_binding_set_t &used) {
    ExpressionIterator::VisitExpression<BoundColumnRefExpression>(
        expression, [&](const BoundColumnRefExpression &column) { used.insert(column.binding); });
}

/* For a child whose columns become those of `table`, by position. */
void AddByPosition(LogicalOperator &child, idx_t table, column_binding_set_t &used) {
    auto columns = child.GetColumnBindings();
    for (idx_t i = 0; i < columns.size(); i++)
        if (used.count({table, i})) used.insert(columns[i]);
    AddUsedColumns(child, used);
}

bool UsesOnlyWhatItNames(LogicalOperatorType type) {
    using Type = LogicalOperatorType;
    for (Type known :
         {Type::LOGICAL_FILTER, Type::LOGICAL_ORDER_BY, Type::LOGICAL_LIMIT, Type::LOGICAL_SAMPLE,
          Type::LOGICAL_WINDOW, Type::LOGICAL_UNNEST, Type::LOGICAL_AGGREGATE_AND_GROUP_BY,
          Type::LOGICAL_COMPARISON_JOIN, Type::LOGICAL_ANY_JOIN, Type::LOGICAL_ASOF_JOIN,
          Type::LOGICAL_DELIM_JOIN, Type::LOGICAL_CROSS_PRODUCT, Type::LOGICAL_POSITIONAL_JOIN})
        if (type == known) return true;
    return false;
}

} // namespace

void AddUsedColumns(LogicalOperator &op, column_binding_set_t &used) {
    if (op.type == LogicalOperatorType::LOGICAL_PROJECTION) {
        for (idx_t i = 0; i < op.expressions.size(); i++)
            if (used.count({op.Cast<LogicalProjection>().table_index, i}))
                AddReferences(*op.expressions[i], used);
        AddUsedColumns(*op.children[0], used);
    } else if (op.type == LogicalOperatorType::LOGICAL_CTE_REF) {
        auto &reader = op.Cast<LogicalCTERef>();
        for (idx_t i = 0; i < reader.chunk_types.size(); i++)
            if (used.count({reader.table_index, i})) used.emplace(reader.cte_index, i);
    } else if (op.type == LogicalOperatorType::LOGICAL_MATERIALIZED_CTE) {
        AddUsedColumns(*op.children[1], used);
        AddByPosition(*op.children[0], op.Cast<LogicalMaterializedCTE>().table_index, used);
    } else if (op.type == LogicalOperatorType::LOGICAL_UNION &&
               op.Cast<LogicalSetOperation>().setop_all) {
        for (auto &child : op.children)
            AddByPosition(*child, op.Cast<LogicalSetOperation>().table_index, used);
    } else {
        LogicalOperatorVisitor::EnumerateExpressions(
            op, [&](unique_ptr<Expression> *expression) { AddReferences(**expression, used); });
        for (auto &child : op.children) {
            if (!UsesOnlyWhatItNames(op.type))
                for (auto &column : child->GetColumnBindings()) used.insert(column);
            AddUsedColumns(*child, used);
        }
    }
}

} // namespace silt
