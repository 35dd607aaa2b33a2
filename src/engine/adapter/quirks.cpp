/* The hooks by which engine/quirks steps around DuckDB's faults. Each fault is told of there. */
#include "engine/adapter/bridge.hpp"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/function/cast/cast_function_set.hpp>
#include <duckdb/function/scalar/variant_utils.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/optimizer/column_binding_replacer.hpp>
#include <duckdb/optimizer/join_filter_pushdown_optimizer.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/select_statement.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_comparison_join.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_materialized_cte.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/planner/operator/logical_top_n.hpp>
#include <duckdb/planner/planner_extension.hpp>
#include <duckdb/planner/subquery/flatten_dependent_join.hpp>

extern "C" {
#include "engine/quirks/quirks.h"
}

namespace silt {
namespace {

using Plan = unique_ptr<LogicalOperator>;
using Scratch = std::unique_ptr<arena, decltype(&arena_free)>;

/* row_in.c */

bool Correlates(const JoinCondition &condition) {
    return condition.comparison == ExpressionType::COMPARE_NOT_DISTINCT_FROM;
}

/* A join with `mark_types` counts NULLs for each outer row, and has one compared column. */
bool IsRowIn(LogicalOperator &op) {
    if (op.type != LogicalOperatorType::LOGICAL_COMPARISON_JOIN) return false;
    auto &join = op.Cast<LogicalComparisonJoin>();
    return join.join_type == JoinType::MARK && join.mark_types.empty() &&
           join.conditions.size() > 1 &&
           !std::all_of(join.conditions.begin(), join.conditions.end(), Correlates);
}

/* One side of the join, as a table that the replacing query can name. */
struct Side {
    string name;
    vector<string> names;
    vector<LogicalType> types;
    vector<unique_ptr<Expression>> columns;
    idx_t index = 0;

    void Add(const string &column, unique_ptr<Expression> value) {
        names.push_back(column);
        types.push_back(value->return_type);
        columns.push_back(std::move(value));
    }
    void AddKey(unique_ptr<Expression> key) {
        /* Text has been collated already, and as bytes escapes the default collation. */
        if (key->return_type.id() == LogicalTypeId::VARCHAR)
            key = make_uniq<BoundCastExpression>(std::move(key), LogicalType::BLOB,
                                                 DefaultCasts::ReinterpretCast);
        Add("k" + to_string(names.size()), std::move(key));
    }
    void Declare(Binder &binder) {
        index = binder.GenerateTableIndex();
        binder.bind_context.AddCTEBinding(index, BindingAlias(name), names, types);
    }
    Plan Define(Binder &binder, Plan source, Plan user) {
        auto rows = make_uniq<LogicalProjection>(binder.GenerateTableIndex(), std::move(columns));
        rows->AddChild(std::move(source));
        return make_uniq<LogicalMaterializedCTE>(name, index, types.size(), std::move(rows),
                                                 std::move(user),
                                                 CTEMaterialize::CTE_MATERIALIZE_ALWAYS);
    }
};

void ReplaceRowIn(Binder &outer, Plan &root, Plan &op) {
    auto &join = op->Cast<LogicalComparisonJoin>();
    join.ResolveOperatorTypes();
    auto outputs = join.GetColumnBindings(); /* the mark is the last */
    Side probes{"probes", {}, {}, {}}, members{"members", {}, {}, {}};
    Scratch mem(arena_new(), arena_free);
    vector<row_in_key> keys;
    for (auto &condition : join.conditions) {
        str comparison = str_copy(mem.get(), ToStr(ExpressionTypeToOperator(condition.comparison)));
        keys.push_back({comparison.ptr, Correlates(condition)});
        probes.AddKey(std::move(condition.left));
        members.AddKey(std::move(condition.right));
    }
    for (idx_t i = 0; i + 1 < outputs.size(); i++)
        probes.Add("c" + to_string(i),
                   make_uniq<BoundColumnRefExpression>(join.types[i], outputs[i]));

    Parser parser;
    parser.ParseQuery(row_in_query(mem.get(), keys.data(), keys.size(), outputs.size() - 1).ptr);
    auto binder = Binder::CreateBinder(outer.context, &outer);
    probes.Declare(*binder);
    members.Declare(*binder);
    Plan plan = binder->Bind(*parser.statements[0]->Cast<SelectStatement>().node).plan;
    plan = FlattenDependentJoins::DecorrelateIndependent(*binder, std::move(plan));
    plan = probes.Define(*binder, std::move(join.children[0]), std::move(plan));
    op = members.Define(*binder, std::move(join.children[1]), std::move(plan));

    ColumnBindingReplacer replacer;
    auto replacements = op->GetColumnBindings();
    for (idx_t i = 0; i < outputs.size(); i++)
        replacer.replacement_bindings.emplace_back(outputs[i], replacements[i]);
    replacer.stop_operator = op.get();
    replacer.VisitOperator(*root);
}

void MendJoins(Binder &binder, Plan &root, Plan &op) {
    for (auto &child : op->children) MendJoins(binder, root, child);
    if (IsRowIn(*op)) ReplaceRowIn(binder, root, op);
}

/* json_fraction.c */

bool MayLoseZero(const LogicalType &type) {
    if (type.id() != LogicalTypeId::DECIMAL) return type.id() == LogicalTypeId::VARIANT;
    const int widest_double = 15;
    return DecimalType::GetScale(type) == DecimalType::GetWidth(type) &&
           DecimalType::GetWidth(type) > widest_double;
}

bool CastToJson(Vector &source, Vector &result, idx_t count, CastParameters &parameters) {
    Vector text(result.GetType(), count);
    bool cast = VectorOperations::DefaultTryCast(source, text, count, parameters.error_message);
    Scratch mem(arena_new(), arena_free);
    UnaryExecutor::Execute<string_t, string_t>(text, result, count, [&](string_t json) {
        str mended = json_fraction_mend(mem.get(), str{json.GetData(), json.GetSize()});
        return StringVector::AddString(result, mended.ptr, mended.len);
    });
    return cast;
}

/* What builds JSON of nested values ignores registered casts, so it is given JSON leaves. */
void CastLeavesToJson(ClientContext &context, unique_ptr<Expression> &value) {
    if (!TypeVisitor::Contains(value->return_type, MayLoseZero)) return;
    auto type = TypeVisitor::VisitReplace(value->return_type, [](const LogicalType &part) {
        return MayLoseZero(part) ? LogicalType::JSON() : part;
    });
    value = BoundCastExpression::AddCastToType(context, std::move(value), type);
}

/* As an argument, a NULL variant stays NULL. The cast alone makes it JSON's null. */
bool CastArgumentToJson(Vector &source, Vector &result, idx_t count, CastParameters &parameters) {
    bool cast = CastToJson(source, result, count, parameters);
    UnifiedVectorFormat rows;
    source.ToUnifiedFormat(count, rows);
    result.Flatten(count);
    for (idx_t row = 0; row < count; row++)
        if (!rows.validity.RowIsValid(rows.sel->get_index(row)))
            FlatVector::SetNull(result, row, true);
    return cast;
}

struct JsonBuilder : ScalarFunctionInfo {
    bind_scalar_function_t bind = nullptr; /* DuckDB's own */
};

unique_ptr<FunctionData> BindJsonBuilder(ClientContext &context, ScalarFunction &function,
                                         vector<unique_ptr<Expression>> &arguments) {
    for (auto &value : arguments) {
        if (value->return_type.id() != LogicalTypeId::VARIANT) CastLeavesToJson(context, value);
        else
            value = make_uniq<BoundCastExpression>(std::move(value), LogicalType::JSON(),
                                                   CastArgumentToJson);
    }
    return function.function_info->Cast<JsonBuilder>().bind(context, function, arguments);
}

void WrapJsonBuilders(DatabaseInstance &instance) {
    ExtensionLoader loader(instance, "silt");
    for (auto name :
         {"to_json", "json_quote", "json_object", "json_array", "array_to_json", "row_to_json"})
        for (auto &function : loader.GetFunction(name).functions.functions) {
            auto builder = make_shared_ptr<JsonBuilder>();
            builder->bind = std::exchange(function.bind, BindJsonBuilder);
            function.function_info = std::move(builder);
        }
}

/* variant_keys.c */

bool FitsStruct(const UnifiedVariantVectorData &variant, idx_t row, uint32_t value) {
    if (!VariantUtils::IsNestedType(variant, row, value)) return true;
    bool is_object = variant.GetTypeId(row, value) == VariantLogicalType::OBJECT;
    auto nested = VariantUtils::DecodeNestedData(variant, row, value);
    vector<str> keys;
    for (idx_t i = nested.children_idx; i < nested.children_idx + nested.child_count; i++) {
        if (!FitsStruct(variant, row, variant.GetValuesIndex(row, i))) return false;
        if (!is_object) continue;
        auto &key = variant.GetKey(row, variant.GetKeysIndex(row, i));
        keys.push_back({key.GetData(), key.GetSize()});
    }
    return variant_keys_fit_struct(keys.data(), keys.size());
}

bool CastToText(Vector &source, Vector &result, idx_t count, CastParameters &parameters) {
    RecursiveUnifiedVectorFormat format;
    Vector::RecursiveToUnifiedFormat(source, count, format);
    UnifiedVariantVectorData variant(format);
    auto fits = [&](idx_t row) { return !variant.RowIsValid(row) || FitsStruct(variant, row, 0); };
    idx_t fitting = 0;
    while (fitting < count && fits(fitting)) fitting++;
    if (fitting == count)
        return VectorOperations::DefaultTryCast(source, result, count, parameters.error_message);
    for (idx_t row = 0; row < count; row++) {
        Vector one(source.GetValue(row)), text(LogicalType::JSON(), 1);
        if (!fits(row)) CastToJson(one, text, 1, parameters);
        result.SetValue(row, (fits(row) ? one : text).GetValue(0).DefaultCastAs(result.GetType()));
    }
    if (source.GetVectorType() == VectorType::CONSTANT_VECTOR)
        result.SetVectorType(VectorType::CONSTANT_VECTOR);
    return true;
}

struct UnfoldedCast : BoundCastExpression {
    explicit UnfoldedCast(BoundCastExpression &cast)
        : BoundCastExpression(cast.child->Copy(), cast.return_type, cast.bound_cast.Copy(),
                              cast.try_cast) {
        CopyProperties(cast);
    }
    bool IsFoldable() const override {
        return false;
    }
    unique_ptr<Expression> Copy() const override {
        return make_uniq<UnfoldedCast>(BoundCastExpression::Copy()->Cast<BoundCastExpression>());
    }
};

struct CastMender : LogicalOperatorVisitor {
    ClientContext &context;
    explicit CastMender(ClientContext &context) : context(context) {}

    unique_ptr<Expression> VisitReplace(BoundCastExpression &cast,
                                        unique_ptr<Expression> *) override {
        auto from = cast.source_type();
        if (cast.return_type.IsJSONType() && from.IsNested() && !MayLoseZero(from) &&
            TypeVisitor::Contains(from, MayLoseZero)) {
            CastLeavesToJson(context, cast.child);
            GetCastFunctionInput input(context);
            cast.bound_cast = CastFunctionSet::Get(context).GetCastFunction(
                cast.source_type(), cast.return_type, input);
        }
        if (TypeVisitor::Contains(cast.return_type, LogicalTypeId::VARIANT) &&
            TypeVisitor::Contains(from, std::mem_fn(&LogicalType::IsJSONType)) && cast.IsFoldable())
            return make_uniq<UnfoldedCast>(cast);
        return nullptr;
    }
};

/* lost_null.c */

struct GuardedRule : Rule {
    unique_ptr<Rule> rule;
    explicit GuardedRule(unique_ptr<Rule> own) : Rule(own->rewriter), rule(std::move(own)) {
        root = std::move(rule->root);
    }

    unique_ptr<Expression> Apply(LogicalOperator &op, vector<reference<Expression>> &matched,
                                 bool &changed, bool is_root) override {
        bool tries = false, truncates = false;
        ExpressionIterator::EnumerateChildren(matched[0].get(), [&](Expression &operand) {
            if (operand.IsFoldable()) return;
            if (operand.GetExpressionClass() == ExpressionClass::BOUND_CAST)
                tries |= operand.Cast<BoundCastExpression>().try_cast;
            if (operand.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION)
                truncates |= lost_null_follows_from(
                    ToStr(operand.Cast<BoundFunctionExpression>().function.name));
        });
        auto result = tries ? nullptr : rule->Apply(op, matched, changed, is_root);
        if (result && truncates && result->IsFoldable()) return nullptr;
        return result;
    }
};

void BeforeOptimizing(OptimizerExtensionInput &input, Plan &) {
    for (auto &rule : input.optimizer.rewriter.rules)
        if (rule->root->expr_class == ExpressionClass::BOUND_COMPARISON ||
            rule->root->expr_class == ExpressionClass::BOUND_OPERATOR)
            rule = make_uniq<GuardedRule>(std::move(rule));
}

/* ORDER BY … LIMIT hands its bound to the scan even through a cast, and so in a type that is not
 * the column's. The scan would fail, or skip wanted rows. Such a bound is never set. */
void DropRetypedBounds(LogicalOperator &op) {
    for (auto &child : op.children) DropRetypedBounds(*child);
    if (op.type != LogicalOperatorType::LOGICAL_TOP_N) return;
    auto &top = op.Cast<LogicalTopN>();
    auto &key = *top.orders[0].expression;
    if (!top.dynamic_filter || key.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF)
        return;
    vector<JoinFilterPushdownColumn> columns(1);
    columns[0].probe_column_index = key.Cast<BoundColumnRefExpression>().binding;
    vector<PushdownFilterTarget> scans;
    JoinFilterPushdownOptimizer::GetPushdownFilterTargets(*op.children[0], columns, scans);
    for (auto &scan : scans) {
        auto &column = scan.get.GetColumnIds()[scan.columns[0].probe_column_index.column_index];
        if (scan.get.GetColumnType(column) != key.return_type) top.dynamic_filter = nullptr;
    }
}

/* The optimizer first pushes filters below such joins, and turns those of a plain IN into semi
 * joins, which are sound. */
void AfterOptimizing(OptimizerExtensionInput &input, Plan &plan) {
    DropRetypedBounds(*plan);
    MendJoins(input.optimizer.binder, plan, plan);
}

void AfterBinding(PlannerExtensionInput &input, BoundStatement &statement) {
    Plan &plan = statement.plan;
    if (!plan) return;
    CastMender(input.context).VisitOperator(*plan);
    if (ClientConfig::GetConfig(input.context).enable_optimizer &&
        !Optimizer::OptimizerDisabled(input.context, OptimizerType::EXTENSION))
        return;
    plan = FlattenDependentJoins::DecorrelateIndependent(input.binder, std::move(plan));
    MendJoins(input.binder, plan, plan);
}

void Install(DatabaseInstance &instance) {
    auto &config = DBConfig::GetConfig(instance);
    PlannerExtension planner;
    planner.post_bind_function = AfterBinding;
    PlannerExtension::Register(config, planner);
    OptimizerExtension optimizer;
    optimizer.pre_optimize_function = BeforeOptimizing;
    optimizer.optimize_function = AfterOptimizing;
    OptimizerExtension::Register(config, optimizer);

    WrapJsonBuilders(instance);
    auto &casts = config.GetCastFunctions();
    auto replace = [&](const LogicalType &from, const LogicalType &to, cast_function_t cast) {
        casts.RegisterCastFunction(from, to, cast, casts.ImplicitCastCost(nullptr, from, to));
    };
    replace(LogicalType::VARIANT(), LogicalType::VARCHAR, CastToText);
    replace(LogicalType::VARIANT(), LogicalType::JSON(), CastToJson);
    for (uint8_t width = 1; width <= DecimalType::MaxWidth(); width++)
        if (auto type = LogicalType::DECIMAL(width, width); MayLoseZero(type))
            replace(type, LogicalType::JSON(), CastToJson);
}

} // namespace
} // namespace silt

silt_status quirks_install(engine *e, silt_error *err) {
    return silt::Guard(e, err, [&] { silt::Install(silt::InstanceOf(e)); });
}
