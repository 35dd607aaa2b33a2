/* What a finished plan wants of its scans, beyond what DuckDB pushes down. */
#include "engine/adapter/scan_function.hpp"

#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_join.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>

#include <sys/stat.h>

namespace silt {
namespace {

LogicalGet *AsScan(LogicalOperator &op) {
    if (op.type != LogicalOperatorType::LOGICAL_GET) return nullptr;
    auto &get = op.Cast<LogicalGet>();
    return get.function.name == "silt_scan" ? &get : nullptr;
}

/* `above` in terms of the projection's input. Null if it uses more than a column of that. */
unique_ptr<Expression> Below(const LogicalProjection &projection, const Expression &above) {
    auto copy = above.Copy();
    bool is_lost = false;
    ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
        copy, [&](BoundColumnRefExpression &ref, unique_ptr<Expression> &slot) {
            auto source = ref.binding.table_index == projection.table_index
                              ? projection.expressions[ref.binding.column_index].get()
                              : nullptr;
            if (!source || source->IsVolatile()) is_lost = true;
            else slot = source->Copy();
        });
    return is_lost ? nullptr : std::move(copy);
}

/* A filter that can fail, as most casts can, stays above a view's projection. A file none of whose
 * rows meet it is of no use all the same. */
void FollowDown(ClientContext &context, LogicalOperator &op, const Expression &condition,
                int projections) {
    enum { MOST_PROJECTIONS = 8 }; /* each can multiply the condition's size */
    switch (op.type) {
    case LogicalOperatorType::LOGICAL_GET:
        if (AsScan(op) && projections) Narrow(context, *AsScan(op), condition);
        break;
    case LogicalOperatorType::LOGICAL_PROJECTION:
        if (projections == MOST_PROJECTIONS) break;
        if (auto below = Below(op.Cast<LogicalProjection>(), condition))
            FollowDown(context, *op.children[0], *below, projections + 1);
        break;
    case LogicalOperatorType::LOGICAL_COMPARISON_JOIN:
        if (op.Cast<LogicalJoin>().join_type != JoinType::INNER) break;
        [[fallthrough]];
    case LogicalOperatorType::LOGICAL_CROSS_PRODUCT:
    case LogicalOperatorType::LOGICAL_FILTER:
        for (auto &child : op.children) FollowDown(context, *child, condition, projections);
        break;
    default: break;
    }
}

/* The scan that the aggregate reads all of, and what it asks of its columns; or null. */
LogicalGet *FindAggregates(LogicalAggregate &aggregate, vector<scan_aggregate> &out) {
    static const unordered_map<string, aggregate_kind> kinds = {{"count_star", AGGREGATE_ROWS},
                                                                {"count", AGGREGATE_COUNT},
                                                                {"min", AGGREGATE_MIN},
                                                                {"max", AGGREGATE_MAX}};
    vector<reference<LogicalProjection>> projections;
    LogicalOperator *source = aggregate.children[0].get();
    for (; source->type == LogicalOperatorType::LOGICAL_PROJECTION;
         source = source->children[0].get())
        projections.push_back(source->Cast<LogicalProjection>());
    LogicalGet *get = AsScan(*source);
    if (!get || !aggregate.groups.empty() || aggregate.grouping_sets.size() > 1 ||
        !aggregate.grouping_functions.empty() || aggregate.expressions.empty() ||
        !get->table_filters.filters.empty() || get->dynamic_filters ||
        get->extra_info.sample_options)
        return nullptr;
    for (auto &expression : aggregate.expressions) {
        auto &call = expression->Cast<BoundAggregateExpression>();
        auto kind = kinds.find(call.function.name);
        if (kind == kinds.end() || call.filter || call.IsDistinct() || call.children.size() > 1)
            return nullptr;
        out.push_back({call.children.empty() ? AGGREGATE_ROWS : kind->second, 0, false, {}});
        if (call.children.empty()) continue;
        auto input = call.children[0]->Copy();
        for (LogicalProjection &projection : projections)
            if (input) input = Below(projection, *input);
        if (!input || input->GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF)
            return nullptr;
        idx_t position = input->Cast<BoundColumnRefExpression>().binding.column_index;
        out.back().column = ScanColumn(get->GetColumnIds()[position].GetPrimaryIndex());
    }
    return get;
}

/* The aggregate stays, over fewer files or none, under a projection with the known answers. */
void AnswerFromLog(Binder &binder, unique_ptr<LogicalOperator> &op) {
    auto &aggregate = op->Cast<LogicalAggregate>();
    vector<scan_aggregate> wanted;
    LogicalGet *get = FindAggregates(aggregate, wanted);
    if (!get) return;
    auto &data = get->bind_data->Cast<ScanData>();
    Check(data.e, [&](silt_error *err) {
        return scan_use_aggregate(data.use, wanted.data(), wanted.size(), err);
    });
    idx_t outer_index = std::exchange(aggregate.aggregate_index, binder.GenerateTableIndex());
    vector<unique_ptr<Expression>> answers;
    for (idx_t i = 0; i < wanted.size(); i++) {
        const LogicalType &type = aggregate.expressions[i]->return_type;
        if (wanted[i].is_known)
            answers.push_back(make_uniq<BoundConstantExpression>(ToValue(wanted[i].value, type)));
        else
            answers.push_back(make_uniq<BoundColumnRefExpression>(
                type, ColumnBinding(aggregate.aggregate_index, i)));
    }
    auto projection = make_uniq<LogicalProjection>(outer_index, std::move(answers));
    projection->SetEstimatedCardinality(1);
    projection->children.push_back(std::move(op));
    op = std::move(projection);
}

void FollowConjuncts(ClientContext &context, LogicalOperator &input, const Expression &condition) {
    if (condition.GetExpressionType() == ExpressionType::CONJUNCTION_AND)
        ExpressionIterator::EnumerateChildren(
            condition, [&](const Expression &part) { FollowConjuncts(context, input, part); });
    else if (condition.CanThrow()) FollowDown(context, input, condition, 0);
}

/* Before the optimizer, which makes a join of a long IN list, and after it has inlined CTEs. */
void FollowFilters(OptimizerExtensionInput &input, unique_ptr<LogicalOperator> &op) {
    if (op->type == LogicalOperatorType::LOGICAL_FILTER)
        for (auto &condition : op->expressions)
            FollowConjuncts(input.context, *op->children[0], *condition);
    for (auto &child : op->children) FollowFilters(input, child);
}

void UseLog(OptimizerExtensionInput &input, unique_ptr<LogicalOperator> &op) {
    for (auto &child : op->children) UseLog(input, child);
    if (op->type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY)
        AnswerFromLog(input.optimizer.binder, op);
    if (LogicalGet *get = AsScan(*op)) {
        auto &data = get->bind_data->Cast<ScanData>();
        data.Plan();
        vector<size_t> columns;
        for (auto &id : get->GetColumnIds()) columns.push_back(ScanColumn(id.GetPrimaryIndex()));
        scan_use_columns(data.use, columns.data(), columns.size());
    }
}

/* A statement that asks where rows are from has been bound twice, which empties a pipe. */
void RefusePipe(LogicalOperator &op, const scan *&asked, string &pipe) {
    for (auto &child : op.children) RefusePipe(*child, asked, pipe);
    if (op.type != LogicalOperatorType::LOGICAL_GET) return;
    auto &get = op.Cast<LogicalGet>();
    if (AsScan(op) && scan_shows_origin(get.bind_data->Cast<ScanData>().Scan()))
        asked = get.bind_data->Cast<ScanData>().Scan();
    for (const Value &path : get.parameters) {
        struct stat file;
        if (path.type() == LogicalType::VARCHAR && !path.IsNull() &&
            stat(StringValue::Get(path).c_str(), &file) == 0 && S_ISFIFO(file.st_mode))
            pipe = StringValue::Get(path);
    }
    if (asked && !pipe.empty())
        throw BinderException("a statement that names filename, file_row_number or _metadata of "
                              "\"%s\" cannot read the pipe \"%s\". Load that into a table first.",
                              ToString(scan_name(asked)), pipe);
}

} // namespace

void InstallScanOptimizer(DatabaseInstance &instance) {
    OptimizerExtension extension;
    extension.pre_optimize_function = [](OptimizerExtensionInput &input,
                                         unique_ptr<LogicalOperator> &plan) {
        const scan *asked = nullptr;
        string pipe;
        RefusePipe(*plan, asked, pipe);
        CompleteCollations(input.context, *plan);
        FollowFilters(input, plan);
    };
    extension.optimize_function = [](OptimizerExtensionInput &input,
                                     unique_ptr<LogicalOperator> &plan) {
        FollowFilters(input, plan);
        UseLog(input, plan);
    };
    OptimizerExtension::Register(DBConfig::GetConfig(instance), extension);
}

} // namespace silt
