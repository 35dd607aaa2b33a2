#include "engine/adapter/seal.hpp"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/parser/expression/conjunction_expression.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_comparison_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_binder/returning_binder.hpp>
#include <duckdb/planner/expression_iterator.hpp>

extern "C" {
#include "engine/adapter/expression.h"
}

struct frozen_condition {
    duckdb::unique_ptr<duckdb::Expression> expression;
};

namespace silt {
namespace {

struct Scope {
    ClientContext &context;
    shared_ptr<Binder> binder;
    BoundStatement tables;

    Scope(ClientContext &context, str from)
        : context(context), binder(Binder::CreateBinder(context)) {
        auto query = ParseSealedQuery(context, ToStr("FROM " + ToString(from)));
        tables = binder->Bind(*query->node->Cast<SelectNode>().from_table);
    }

    Binding &Table(idx_t position) {
        return *binder->bind_context.GetBindingsList()[position];
    }

    /* Null for what is not understood. */
    template <class BODY> static auto Attempt(BODY body) -> decltype(body()) {
        try {
            return body();
        } catch (const std::exception &thrown) {
            ExceptionType type = ErrorData(thrown).Type();
            if (type == ExceptionType::INTERRUPT || Exception::InvalidatesDatabase(type)) throw;
            return nullptr;
        }
    }

    unique_ptr<ParsedExpression> Parse(str text) {
        return Attempt([&] {
            auto query = ParseSealedQuery(context, ToStr("SELECT (" + ToString(text) + "\n)"));
            return std::move(query->node->Cast<SelectNode>().select_list[0]);
        });
    }

    /* This binder refuses a subquery before it looks inside. */
    unique_ptr<Expression> Bind(unique_ptr<ParsedExpression> parsed, LogicalType as = {}) {
        if (!parsed) return nullptr;
        return Attempt([&] {
            ReturningBinder plain(*binder, context);
            plain.target_type = as;
            ExpressionBinder::QualifyColumnNames(plain, parsed);
            return plain.Bind(parsed);
        });
    }
};

template <class BODY> silt_status InScope(engine *e, str from, silt_error *err, BODY body) {
    return Guard(e, err, [&] {
        ClientContext &context = ContextOf(duck_current(e));
        context.RunFunctionInTransaction([&] {
            Scope scope(context, from);
            body(scope);
        });
    });
}

/* The column that `side` is, or is a cast of. A collation would have put a function around it. */
const ColumnBinding *ColumnOf(const Expression &side) {
    const Expression *inner = &side;
    if (side.GetExpressionClass() == ExpressionClass::BOUND_CAST) {
        auto &cast = side.Cast<BoundCastExpression>();
        if (!cast.try_cast) inner = cast.child.get();
    }
    if (inner->GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return nullptr;
    return &inner->Cast<BoundColumnRefExpression>().binding;
}

void FindKeys(Scope &scope, unique_ptr<ParsedExpression> parsed, arena *mem, join_keys *out) {
    if (parsed && parsed->GetExpressionType() == ExpressionType::CONJUNCTION_AND) {
        for (auto &child : parsed->Cast<ConjunctionExpression>().children)
            FindKeys(scope, std::move(child), mem, out);
        return;
    }
    auto bound = scope.Bind(std::move(parsed));
    if (!bound) return;
    bool null_matches = bound->GetExpressionType() == ExpressionType::COMPARE_NOT_DISTINCT_FROM;
    if (!null_matches && bound->GetExpressionType() != ExpressionType::COMPARE_EQUAL) return;
    auto &comparison = bound->Cast<BoundComparisonExpression>();
    const ColumnBinding *first = ColumnOf(*comparison.left), *second = ColumnOf(*comparison.right);
    if (!first || !second || first->table_index == second->table_index) return;
    if (first->table_index != scope.Table(0).GetIndex()) std::swap(first, second);
    str type = str_copy(mem, ToStr(comparison.left->return_type.ToString()));
    join_key key = {first->column_index, second->column_index, type, null_matches};
    out->items = static_cast<join_key *>(
        vec_reserve(mem, out->items, out->count, &out->capacity, sizeof key));
    out->items[out->count++] = key;
}

} // namespace
} // namespace silt

using namespace silt;

silt_status expression_survey(engine *e, str from, const str *texts, size_t count, arena *mem,
                              expression_facts *out, silt_error *err) {
    return InScope(e, from, err, [&](Scope &scope) {
        for (size_t i = 0; i < count; i++) {
            auto bound = scope.Bind(scope.Parse(texts[i]));
            out[i] = {};
            if (bound)
                out[i] = {true, bound->IsVolatile(),
                          str_copy(mem, ToStr(bound->return_type.ToString()))};
        }
    });
}

silt_status expression_find_keys(engine *e, str from, str condition, arena *mem, join_keys *out,
                                 silt_error *err) {
    return InScope(e, from, err,
                   [&](Scope &scope) { FindKeys(scope, scope.Parse(condition), mem, out); });
}

silt_status expression_freeze(engine *e, str from, str condition, arena *mem,
                              frozen_condition **out, str_list *columns, silt_error *err) {
    *out = nullptr;
    return InScope(e, from, err, [&](Scope &scope) {
        auto bound = scope.Bind(scope.Parse(condition), LogicalType::BOOLEAN);
        if (!bound || !bound->IsConsistent()) return;
        auto &names = scope.Table(0).GetColumnNames();
        *columns = {NEW_ARRAY(mem, str, names.size()), 0, names.size()};
        unordered_map<idx_t, idx_t> places;
        ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
            bound, [&](BoundColumnRefExpression &column, unique_ptr<Expression> &slot) {
                auto [place, is_new] = places.emplace(column.binding.column_index, places.size());
                if (is_new)
                    columns->items[columns->count++] = str_copy(mem, ToStr(names[place->first]));
                slot = make_uniq<BoundReferenceExpression>(column.return_type, place->second);
            });
        *out = new frozen_condition{std::move(bound)};
        arena_defer(
            mem, [](void *frozen) { delete static_cast<frozen_condition *>(frozen); }, *out);
    });
}

silt_status frozen_match_chunk(engine *e, const frozen_condition *condition,
                               duckdb_data_chunk chunk, frozen_match *visit, void *context,
                               silt_error *err) {
    return Guard(e, err, [&] {
        auto &rows = *reinterpret_cast<DataChunk *>(chunk);
        ExpressionExecutor executor(ContextOf(duck_current(e)), *condition->expression);
        SelectionVector met(STANDARD_VECTOR_SIZE);
        idx_t count = executor.SelectExpression(rows, met);
        rows.Flatten();
        auto first = FlatVector::GetData<int64_t>(rows.data[rows.ColumnCount() - 2]);
        auto second = FlatVector::GetData<int64_t>(rows.data[rows.ColumnCount() - 1]);
        for (idx_t i = 0; i < count; i++)
            visit(context, first[met.get_index(i)], second[met.get_index(i)]);
    });
}

void scalar_function_set_fallible(duckdb_scalar_function function) {
    reinterpret_cast<duckdb::ScalarFunction *>(function)->SetFallible();
}
