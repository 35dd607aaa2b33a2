#include "engine/adapter/guard.hpp"
#include "engine/adapter/guesses.hpp"
#include "engine/adapter/seal.hpp"

extern "C" {
#include "engine/adapter/statement.h"
}

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/execution/executor.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/statement/logical_plan_statement.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression_binder.hpp>
#include <duckdb/planner/operator/logical_dummy_scan.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/planner/planner.hpp>

namespace silt {
namespace {

/* Running. */

vector<unique_ptr<SQLStatement>> Parse(ClientContext &context, str sql) {
    context.CancelTransaction(); /* despite its name, this only ends a stream that is still open */
    MarkedText text(sql);
    auto statements = context.ParseStatements(text.sql);
    if (statements.empty()) throw ParserException("there is no statement");
    if (text.IsAllUsers()) return statements;
    context.RunFunctionInTransaction([&] {
        for (auto &statement : statements) Seal(context, text, *statement);
    });
    return statements;
}

unique_ptr<QueryResult> Run(engine *e, duckdb_connection on, unique_ptr<SQLStatement> statement,
                            bool streaming) {
    ClientContext &context = ContextOf(on);
    JudgeParsed(context, *statement);
    auto pending = context.PendingQuery(std::move(statement), streaming);
    if (duck_is_interrupted(e)) context.Interrupt(); /* starting has forgotten it */
    auto result = pending->HasError() ? nullptr : pending->Execute();
    if (result && !result->HasError()) return result;
    /* DuckDB puts a transaction of its own around the parts of one statement. */
    if (context.transaction.HasActiveTransaction() && context.transaction.GetAutoRollback())
        duck_run_regardless(e, on, "ROLLBACK", nullptr);
    (result ? result->GetErrorObject() : pending->GetErrorObject()).Throw();
}

bool Answers(const QueryResult &result) {
    return result.properties.return_type != StatementReturnType::NOTHING;
}

/* A worker that fails interrupts the others, and Fetch would report that, and drop the cause. */
void AwaitChunk(StreamQueryResult &stream) {
    shared_ptr<ClientContext> context = stream.context;
    try {
        for (StreamExecutionResult step;
             !StreamQueryResult::IsChunkReady(step = stream.ExecuteTask());)
            if (step == StreamExecutionResult::BLOCKED) stream.WaitForTask();
    } catch (const InterruptException &) {
        if (!context->GetExecutor().HasError()) return;
        ErrorData cause = context->GetExecutor().GetError();
        stream.Fetch(); /* ends the query as a failed one */
        cause.Throw();
    }
    if (stream.HasError()) stream.ThrowError();
}

/* What one text leaves for a later one. */

struct Kept {
    Value argument;
    unique_ptr<LogicalOperator> plan;
    vector<string> names;
    StatementProperties properties;
};

struct Shelf : ClientContextState {
    unordered_map<int64_t, weak_ptr<Kept>> items;
    int64_t numbers_used = 0;
};

Shelf &ShelfOf(ClientContext &context) {
    return *context.registered_state->GetOrCreate<Shelf>("silt_shelf");
}

Kept &Keep(ClientContext &context, arena *mem, int64_t &number) {
    Shelf &shelf = ShelfOf(context);
    for (auto item = shelf.items.begin(); item != shelf.items.end();)
        item = item->second.expired() ? shelf.items.erase(item) : std::next(item);
    auto *owner = new shared_ptr<Kept>(make_shared_ptr<Kept>());
    arena_defer(
        mem, [](void *handle) { delete static_cast<shared_ptr<Kept> *>(handle); }, owner);
    shelf.items[number = shelf.numbers_used++] = *owner;
    return **owner;
}

shared_ptr<Kept> Find(ClientContext &context, const Value &number) {
    auto &items = ShelfOf(context).items;
    auto found = number.IsNull() ? items.end() : items.find(number.GetValue<int64_t>());
    if (found != items.end() && !found->second.expired()) return found->second.lock();
    throw BinderException("this value or query belonged to a statement that has ended");
}

void NoteTexts(const Value &value, vector<string> &texts) {
    if (value.IsNull()) return;
    if (value.type().id() == LogicalTypeId::VARCHAR) texts.push_back(StringValue::Get(value));
    if (value.type().id() != LogicalTypeId::LIST) return;
    for (const Value &item : ListValue::GetChildren(value)) NoteTexts(item, texts);
}

void NoteTexts(LogicalOperator &op, vector<string> &texts) {
    if (op.type == LogicalOperatorType::LOGICAL_GET)
        for (const Value &argument : op.Cast<LogicalGet>().parameters) NoteTexts(argument, texts);
    for (auto &child : op.children) NoteTexts(*child, texts);
}

/* Look-ups also show the calls that leave no trace in the plan, such as range(nextval('s')). */
void NoteLookUp(CatalogEntry &entry, bound_query &out) {
    out.reads_arrow |=
        entry.type == CatalogType::TABLE_FUNCTION_ENTRY && entry.name == "silt_arrow";
    if (entry.type != CatalogType::SCALAR_FUNCTION_ENTRY || entry.name == "error") return;
    for (auto &overload : entry.Cast<ScalarFunctionCatalogEntry>().functions.functions)
        out.is_volatile |= overload.GetStability() == FunctionStability::VOLATILE;
}

void Bind(ClientContext &context, unique_ptr<SQLStatement> query, const query_use &use, arena *mem,
          bound_query &out) {
    Planner planner(context);
    /* Plans that are joined must share no table index, and a binder goes on from a plan's last. */
    auto far_index = static_cast<idx_t>(ShelfOf(context).numbers_used + 1) << 24;
    LogicalPlanStatement start(make_uniq<LogicalDummyScan>(far_index));
    planner.binder->Bind(static_cast<SQLStatement &>(start));
    planner.binder->SetCanContainNulls(true); /* a bare NULL can still take any type */
    planner.binder->SetCatalogLookupCallback([&](CatalogEntry &entry) { NoteLookUp(entry, out); });
    planner.CreatePlan(std::move(query));
    if (!planner.plan || planner.properties.parameter_count)
        throw BinderException("the query has a parameter that was given no value");
    SettleGuesses(planner, use, mem, out);

    vector<string> types, new_types, texts;
    for (auto &type : planner.types) {
        types.push_back(ExpressionBinder::ExchangeNullType(type).ToString());
        new_types.push_back(
            ExpressionBinder::ExchangeType(type, LogicalTypeId::SQLNULL, LogicalType::VARCHAR)
                .ToString());
    }
    out.new_types = ToList(mem, new_types);
    NoteTexts(*planner.plan, texts);
    out.names = ToList(mem, planner.names);
    out.types = ToList(mem, types);
    out.texts = ToList(mem, texts);
    Keep(context, mem, out.number) = {Value(), std::move(planner.plan), planner.names,
                                      planner.properties};
}

unique_ptr<LogicalOperator> TakePlan(ClientContext &context, TableFunctionBindInput &input,
                                     idx_t table_index, vector<string> &names) {
    auto kept = Find(context, input.inputs[0]);
    if (!kept->plan) throw BinderException("the statement's query cannot be run a second time");
    StatementProperties &properties = input.binder->GetStatementProperties();
    properties.read_databases.merge(kept->properties.read_databases);
    properties.modified_databases.merge(kept->properties.modified_databases);
    names = kept->names;
    QueryResult::DeduplicateColumns(names);

    kept->plan->ResolveOperatorTypes();
    auto bindings = kept->plan->GetColumnBindings();
    vector<unique_ptr<Expression>> columns;
    for (idx_t i = 0; i < names.size(); i++)
        columns.push_back(
            make_uniq<BoundColumnRefExpression>(names[i], kept->plan->types[i], bindings[i]));
    unique_ptr<LogicalOperator> rows =
        make_uniq<LogicalProjection>(table_index, std::move(columns));
    rows->AddChild(std::move(kept->plan));
    return rows;
}

unique_ptr<Expression> TakeValue(FunctionBindExpressionInput &input) {
    if (input.children[0]->GetExpressionClass() != ExpressionClass::BOUND_CONSTANT)
        throw BinderException("silt_argument is internal to silt");
    auto kept = Find(input.context, input.children[0]->Cast<BoundConstantExpression>().value);
    return make_uniq_base<Expression, BoundConstantExpression>(kept->argument);
}

QueryResult &ResultOf(duckdb_result *result) {
    return *static_cast<DuckDBResultData *>(result->internal_data)->result;
}

} // namespace
} // namespace silt

using namespace silt;

silt_status statement_install(engine *e, silt_error *err) {
    return Guard(e, err, [&] {
        TableFunction source("silt_source", {LogicalType::BIGINT}, nullptr);
        source.bind_operator = TakePlan;
        ScalarFunction argument("silt_argument", {LogicalType::ANY}, LogicalType::SQLNULL, nullptr);
        argument.SetBindExpressionCallback(TakeValue);
        ExtensionLoader loader(InstanceOf(e), "silt");
        loader.RegisterFunction(source);
        loader.RegisterFunction(argument);
        InstallSeal(InstanceOf(e));
        InstallGuard(InstanceOf(e));
    });
}

silt_status statement_run(engine *e, duckdb_connection on, str sql, bool streaming,
                          duckdb_result *out, silt_error *err) {
    return Guard(e, err, [&] {
        auto statements = Parse(ContextOf(on), sql);
        unique_ptr<QueryResult> answer;
        for (auto &statement : statements) {
            bool streams = streaming && &statement == &statements.back();
            auto result = Run(e, on, std::move(statement), streams);
            if (!answer || !Answers(*answer) || Answers(*result)) answer = std::move(result);
        }
        DuckDBTranslateResult(std::move(answer), out);
    });
}

silt_status statement_fetch(engine *e, duckdb_result *result, duckdb_data_chunk *out,
                            silt_error *err) {
    *out = nullptr;
    return Guard(e, err, [&] {
        QueryResult &rows = ResultOf(result);
        if (rows.type == QueryResultType::STREAM_RESULT && rows.Cast<StreamQueryResult>().IsOpen())
            AwaitChunk(rows.Cast<StreamQueryResult>());
        *out = duckdb_fetch_chunk(*result);
        if (!*out && rows.HasError()) rows.ThrowError();
    });
}

silt_status statement_bind(engine *e, duckdb_connection on, str sql, const query_use *use,
                           arena *mem, bound_query *out, silt_error *err) {
    *out = bound_query{};
    return Guard(e, err, [&] {
        ClientContext &context = ContextOf(on);
        auto statements = Parse(context, sql);
        if (statements.back()->type != StatementType::SELECT_STATEMENT)
            throw ParserException("the rows must come from a query");
        for (idx_t i = 0; i + 1 < statements.size(); i++)
            Run(e, on, std::move(statements[i]), false);
        context.RunFunctionInTransaction(
            [&] { Bind(context, std::move(statements.back()), *use, mem, *out); });
    });
}

silt_status statement_keep_value(engine *e, duckdb_connection on, duckdb_result *result, arena *mem,
                                 int64_t *number, silt_error *err) {
    return Guard(e, err, [&] {
        Keep(ContextOf(on), mem, *number).argument =
            ResultOf(result).Cast<MaterializedQueryResult>().GetValue(0, 0);
    });
}
