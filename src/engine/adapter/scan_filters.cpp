/* DuckDB's bound expressions as a scan's terms, and run on partition values. */
#include "engine/adapter/scan_function.hpp"
#include "engine/adapter/seal.hpp"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/function/scalar/struct_utils.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_binder/returning_binder.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

namespace silt {
namespace {

struct Translator {
    ClientContext &context;
    arena *mem;

    term *Make(term_kind kind, const vector<const term *> &children = {}) {
        auto made = NEW(mem, term);
        made->kind = kind;
        made->count = children.size();
        made->children = NEW_ARRAY(mem, const term *, children.size() + 1);
        std::copy(children.begin(), children.end(), made->children);
        return made;
    }

    const term *Not(const term *inner) {
        return Make(TERM_NOT, {inner});
    }

    vector<const term *> Each(const vector<unique_ptr<Expression>> &expressions) {
        vector<const term *> terms;
        for (auto &expression : expressions) terms.push_back(Of(*expression));
        return terms;
    }

    const term *Constant(const Value &value) {
        if (value.type().id() == LogicalTypeId::STRUCT && !value.IsNull()) {
            vector<const term *> fields;
            for (auto &field : StructValue::GetChildren(value)) fields.push_back(Constant(field));
            return Make(TERM_ROW, fields);
        }
        term *made = Make(TERM_CONSTANT);
        return ToScalar(value, mem, made->value) ? made : nullptr;
    }

    bool Fold(const Expression &expression, Value &out) {
        return expression.IsFoldable() &&
               ExpressionExecutor::TryEvaluateScalar(context, expression, out);
    }

    const term *Cast(const term *inner, const LogicalType &from, const LogicalType &to) {
        if (from == to) return inner;
        Value calendar; /* any other gives dates other numbers */
        if (from.IsTemporal() && context.TryGetCurrentSetting("Calendar", calendar) &&
            !StringUtil::CIEquals(calendar.ToString(), "gregorian"))
            return nullptr;
        if (to.id() != LogicalTypeId::STRUCT) return Make(TERM_CAST, {inner});
        /* Only a struct without names is cast by position. */
        if (!inner || inner->kind != TERM_ROW || !StructType::IsUnnamed(from) ||
            inner->count != StructType::GetChildCount(to))
            return nullptr;
        vector<const term *> fields;
        for (idx_t i = 0; i < inner->count; i++)
            fields.push_back(Cast(inner->children[i], StructType::GetChildType(from, i),
                                  StructType::GetChildType(to, i)));
        return Make(TERM_ROW, fields);
    }

    const term *Compare(ExpressionType type, const term *left, const term *right) {
        switch (type) {
        case ExpressionType::COMPARE_EQUAL: return Make(TERM_EQ, {left, right});
        case ExpressionType::COMPARE_NOTEQUAL: return Not(Make(TERM_EQ, {left, right}));
        case ExpressionType::COMPARE_LESSTHAN: return Make(TERM_LT, {left, right});
        case ExpressionType::COMPARE_LESSTHANOREQUALTO: return Make(TERM_LE, {left, right});
        case ExpressionType::COMPARE_GREATERTHAN: return Make(TERM_LT, {right, left});
        case ExpressionType::COMPARE_GREATERTHANOREQUALTO: return Make(TERM_LE, {right, left});
        case ExpressionType::COMPARE_NOT_DISTINCT_FROM: return Make(TERM_SAME, {left, right});
        case ExpressionType::COMPARE_DISTINCT_FROM: return Not(Make(TERM_SAME, {left, right}));
        default: return nullptr;
        }
    }

    const term *Function(const BoundFunctionExpression &call) {
        static const unordered_set<string> prefixes = {"prefix", "starts_with", "^@"};
        static const unordered_set<string> searches = {"contains", "list_contains", "list_has",
                                                       "array_contains", "array_has"};
        const string &name = call.function.name;
        if (name == "row") return Make(TERM_ROW, Each(call.children));
        if (call.children.size() != 2) return nullptr;
        const Expression &first = *call.children[0];
        if (prefixes.count(name)) return Make(TERM_PREFIX, Each(call.children));
        if (name == "~~") return Make(TERM_LIKE, Each(call.children));
        if ((name == "struct_extract" || name == "struct_extract_at") && call.bind_info) {
            term *field = Make(TERM_FIELD, {Of(first)});
            field->index = call.bind_info->Cast<StructExtractBindData>().index;
            return field;
        }
        /* The Spark dialect adds 0 to a float that it groups by. That changes no comparison. */
        Value added;
        if (name == "+" && first.return_type.IsFloating() && Fold(*call.children[1], added) &&
            added.type() == first.return_type && !added.IsNull() && added.GetValue<double>() == 0)
            return Of(first);
        Value list;
        if (!searches.count(name) || first.return_type.id() != LogicalTypeId::LIST ||
            !Fold(first, list) || list.IsNull())
            return nullptr;
        vector<const term *> terms = {Of(*call.children[1])};
        for (auto &item : ListValue::GetChildren(list)) terms.push_back(Constant(item));
        return Make(TERM_IN, terms);
    }

    const term *Operator(const BoundOperatorExpression &op) {
        switch (op.GetExpressionType()) {
        case ExpressionType::OPERATOR_NOT: return Make(TERM_NOT, Each(op.children));
        case ExpressionType::OPERATOR_IS_NULL: return Make(TERM_IS_NULL, Each(op.children));
        case ExpressionType::OPERATOR_IS_NOT_NULL:
            return Not(Make(TERM_IS_NULL, Each(op.children)));
        case ExpressionType::COMPARE_IN: return Make(TERM_IN, Each(op.children));
        case ExpressionType::COMPARE_NOT_IN: return Not(Make(TERM_IN, Each(op.children)));
        default: return nullptr;
        }
    }

    const term *Of(const Expression &expression) {
        Value value;
        if (Fold(expression, value)) return Constant(value);
        switch (expression.GetExpressionClass()) {
        case ExpressionClass::BOUND_REF: {
            term *column = Make(TERM_COLUMN);
            column->index = expression.Cast<BoundReferenceExpression>().index;
            return column;
        }
        case ExpressionClass::BOUND_CAST: {
            auto &child = *expression.Cast<BoundCastExpression>().child;
            return Cast(Of(child), child.return_type, expression.return_type);
        }
        case ExpressionClass::BOUND_CONJUNCTION:
            return Make(expression.type == ExpressionType::CONJUNCTION_AND ? TERM_AND : TERM_OR,
                        Each(expression.Cast<BoundConjunctionExpression>().children));
        case ExpressionClass::BOUND_COMPARISON: {
            auto &comparison = expression.Cast<BoundComparisonExpression>();
            return Compare(comparison.type, Of(*comparison.left), Of(*comparison.right));
        }
        case ExpressionClass::BOUND_BETWEEN: {
            auto &between = expression.Cast<BoundBetweenExpression>();
            const term *input = Of(*between.input);
            return Make(
                TERM_AND,
                {Make(between.lower_inclusive ? TERM_LE : TERM_LT, {Of(*between.lower), input}),
                 Make(between.upper_inclusive ? TERM_LE : TERM_LT, {input, Of(*between.upper)})});
        }
        case ExpressionClass::BOUND_OPERATOR:
            return Operator(expression.Cast<BoundOperatorExpression>());
        case ExpressionClass::BOUND_FUNCTION:
            return Function(expression.Cast<BoundFunctionExpression>());
        default: return nullptr;
        }
    }
};

/* A copy of `condition` in which each column of `get` is a reference to `index(scan's column)`. */
template <class INDEX>
unique_ptr<Expression> Resolve(const LogicalGet &get, const Expression &condition, INDEX index) {
    auto copy = condition.Copy();
    bool is_foreign = false;
    ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
        copy, [&](BoundColumnRefExpression &ref, unique_ptr<Expression> &slot) {
            is_foreign = is_foreign || ref.depth || ref.binding.table_index != get.table_index;
            if (is_foreign) return;
            column_t id = get.GetColumnIds()[ref.binding.column_index].GetPrimaryIndex();
            slot = make_uniq<BoundReferenceExpression>(ref.return_type, index(ScanColumn(id)));
        });
    return is_foreign ? nullptr : std::move(copy);
}

struct PartitionJudge {
    ExpressionExecutor executor;
    DataChunk row;
    bool doubted;

    /* A partition on which the condition fails is kept, and the query itself will say why. */
    static bool Judge(void *context, const scalar *values) noexcept {
        auto &judge = *static_cast<PartitionJudge *>(context);
        try {
            judge.row.Reset();
            for (idx_t i = 0; i < judge.row.ColumnCount(); i++)
                judge.row.data[i].Reference(ToValue(values[i], judge.row.data[i].GetType()));
            judge.row.SetCardinality(1);
            SelectionVector met(1);
            return judge.executor.SelectExpression(judge.row, met) == 1;
        } catch (const std::exception &) {
            judge.doubted = true;
            return true;
        }
    }
};

/* Whether the files that are left are exactly those whose rows meet the condition. */
bool NarrowUse(ClientContext &context, const LogicalGet &get, scan_use *use,
               const Expression &condition) {
    auto &data = get.bind_data->Cast<ScanData>();
    auto by_column = Resolve(get, condition, [](size_t column) { return column; });
    if (!by_column) return false;
    std::unique_ptr<arena, void (*)(arena *)> mem(arena_new(), arena_free);
    const term *translated = ToTerm(context, *by_column, mem.get());
    Check(data.e, [&](silt_error *err) { return scan_use_narrow(use, translated, err); });

    if (condition.IsVolatile() || condition.HasParameter()) return false;
    vector<size_t> columns;
    auto by_position = Resolve(get, condition, [&](size_t column) {
        auto known = std::find(columns.begin(), columns.end(), column);
        if (known == columns.end()) known = columns.insert(known, column);
        return static_cast<idx_t>(known - columns.begin());
    });
    vector<LogicalType> types;
    for (size_t column : columns) {
        if (!scan_is_partition_column(data.Scan(), column)) return false;
        types.push_back(data.TypeOf(column));
    }
    PartitionJudge judge{ExpressionExecutor(context, *by_position), {}, false};
    if (!types.empty()) judge.row.Initialize(context, types, 1);
    Check(data.e, [&](silt_error *err) {
        return scan_use_judge_partitions(use, columns.data(), columns.size(), PartitionJudge::Judge,
                                         &judge, err);
    });
    return !judge.doubted;
}

} // namespace

const term *ToTerm(ClientContext &context, const Expression &condition, arena *mem) {
    return Translator{context, mem}.Of(condition);
}

void Narrow(ClientContext &context, LogicalGet &get, const Expression &condition) {
    NarrowUse(context, get, get.bind_data->Cast<ScanData>().use, condition);
}

} // namespace silt

using namespace silt;

silt_status scan_function_match(engine *e, str query, scan_use *use, bool *exact, silt_error *err) {
    return Guard(e, err, [&] {
        ClientContext &context = ContextOf(duck_current(e));
        context.RunFunctionInTransaction([&] {
            auto binder = Binder::CreateBinder(context);
            BoundStatement table;
            unique_ptr<Expression> condition;
            try {
                auto statement = ParseSealedQuery(context, query);
                auto &select = statement->node->Cast<SelectNode>();
                table = binder->Bind(*select.from_table);
                ReturningBinder plain(*binder, context); /* it refuses a subquery unseen */
                plain.target_type = LogicalType::BOOLEAN;
                ExpressionBinder::QualifyColumnNames(plain, select.where_clause);
                condition = plain.Bind(select.where_clause);
            } catch (const std::exception &) { /* left to the query that reads the rows */
                return;
            }
            *exact = NarrowUse(context, table.plan->Cast<LogicalGet>(), use, *condition);
        });
    });
}
