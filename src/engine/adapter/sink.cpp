#include "engine/adapter/values.hpp"

extern "C" {
#include "engine/adapter/sink.h"
}

#include <duckdb/execution/physical_plan_generator.hpp>
#include <duckdb/parallel/task_scheduler.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/operator/logical_extension_operator.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/planner/planner_extension.hpp>
#include <duckdb/storage/buffer_manager.hpp>

struct spilled {
    duckdb::shared_ptr<duckdb::BlockHandle> block;
};

namespace silt {
namespace {

struct Expected : ClientContextState {
    const sink_request *request = nullptr;
};

Expected &ExpectedOf(ClientContext &context) {
    return *context.registered_state->GetOrCreate<Expected>("silt_sink");
}

struct PhysicalSink : PhysicalOperator {
    struct Lane : LocalSinkState {
        sink_lane *lane = nullptr;
    };
    const sink_request &request;
    bool in_batches = false, parallel = true;

    PhysicalSink(PhysicalPlan &plan, const sink_request &wanted)
        : PhysicalOperator(plan, PhysicalOperatorType::EXTENSION, {LogicalType::BIGINT}, 0),
          request(wanted) {}

    static constexpr PhysicalOperatorType TYPE = PhysicalOperatorType::EXTENSION;
    string GetName() const override {
        return "DELTA_WRITE";
    }
    bool IsSink() const override {
        return true;
    }
    bool IsSource() const override {
        return true;
    }
    bool ParallelSink() const override {
        return parallel;
    }
    bool SinkOrderDependent() const override {
        return true;
    }
    OperatorPartitionInfo RequiredPartitionInfo() const override {
        return OperatorPartitionInfo(in_batches);
    }

    unique_ptr<LocalSinkState> GetLocalSinkState(ExecutionContext &) const override {
        auto state = make_uniq<Lane>();
        state->lane = sink_lane_new(request.sink);
        return unique_ptr<LocalSinkState>(state.release());
    }

    sink_place PlaceOf(const LocalSinkState &state) const {
        if (!in_batches) return {0, 0};
        return {state.partition_info.batch_index.GetIndex(),
                state.partition_info.min_batch_index.GetIndex()};
    }

    void EndBatch(LocalSinkState &state) const {
        Check(request.engine, [&](silt_error *err) {
            return sink_end_batch(state.Cast<Lane>().lane, PlaceOf(state).lowest, err);
        });
    }

    SinkResultType Sink(ExecutionContext &, DataChunk &chunk,
                        OperatorSinkInput &input) const override {
        chunk.Flatten();
        sink_place place = PlaceOf(input.local_state);
        Check(request.engine, [&](silt_error *err) {
            return sink_take(input.local_state.Cast<Lane>().lane,
                             reinterpret_cast<duckdb_data_chunk>(&chunk), place, err);
        });
        return SinkResultType::NEED_MORE_INPUT;
    }

    SinkNextBatchType NextBatch(ExecutionContext &,
                                OperatorSinkNextBatchInput &input) const override {
        EndBatch(input.local_state);
        return SinkNextBatchType::READY;
    }

    SinkCombineResultType Combine(ExecutionContext &,
                                  OperatorSinkCombineInput &input) const override {
        EndBatch(input.local_state);
        sink_lane_rest(input.local_state.Cast<Lane>().lane);
        return SinkCombineResultType::FINISHED;
    }

    SourceResultType GetDataInternal(ExecutionContext &, DataChunk &,
                                     OperatorSourceInput &) const override {
        return SourceResultType::FINISHED;
    }
};

struct LogicalSink : LogicalExtensionOperator {
    const sink_request &request;
    idx_t table_index;

    LogicalSink(const sink_request &wanted, idx_t index) : request(wanted), table_index(index) {}

    void ResolveTypes() override {
        types = {LogicalType::BIGINT};
    }
    vector<ColumnBinding> GetColumnBindings() override {
        return {{table_index, 0}};
    }
    vector<idx_t> GetTableIndex() const override {
        return {table_index};
    }
    bool SupportSerialization() const override {
        return false;
    }

    PhysicalOperator &CreatePlan(ClientContext &context, PhysicalPlanGenerator &planner) override {
        PhysicalOperator &rows = planner.CreatePlan(*children[0]);
        auto &sink = planner.Make<PhysicalSink>(request).Cast<PhysicalSink>();
        bool is_ordered =
            request.takes_batches &&
            (request.needs_order || PhysicalPlanGenerator::PreserveInsertionOrder(context, rows));
        sink.in_batches = is_ordered && PhysicalPlanGenerator::UseBatchIndex(context, rows);
        sink.parallel = sink.in_batches || !request.needs_order;
        sink.children.push_back(rows);
        return sink;
    }
};

void AddSink(PlannerExtensionInput &input, BoundStatement &statement) {
    if (statement.names.empty() || statement.names.back() != SINK_MARK) return;
    const sink_request *request = ExpectedOf(input.context).request;
    if (!request || statement.names.size() != request->columns->count + 1) return;
    auto bindings = statement.plan->GetColumnBindings();
    vector<unique_ptr<Expression>> columns;
    for (idx_t i = 0; i < request->columns->count; i++)
        columns.push_back(BoundCastExpression::AddCastToType(
            input.context, make_uniq<BoundColumnRefExpression>(statement.types[i], bindings[i]),
            ToStoredType(*request->columns->items[i].type)));
    auto cast = make_uniq<LogicalProjection>(input.binder.GenerateTableIndex(), std::move(columns));
    cast->AddChild(std::move(statement.plan));
    statement.plan = make_uniq<LogicalSink>(*request, input.binder.GenerateTableIndex());
    statement.plan->AddChild(std::move(cast));
    statement.names = {SINK_MARK};
    statement.types = {LogicalType::BIGINT};
}

BufferManager &BuffersOf(engine *e) {
    return BufferManager::GetBufferManager(InstanceOf(e));
}

} // namespace
} // namespace silt

using namespace silt;

silt_status sink_install(engine *e, silt_error *err) {
    return Guard(e, err, [&] {
        PlannerExtension extension;
        extension.post_bind_function = AddSink;
        PlannerExtension::Register(DBConfig::GetConfig(InstanceOf(e)), extension);
    });
}

void sink_expect(duckdb_connection on, const sink_request *request) {
    ExpectedOf(ContextOf(on)).request = request;
}

sink_means sink_means_of(engine *e) {
    auto threads = TaskScheduler::GetScheduler(InstanceOf(e)).NumberOfThreads();
    return {CountedMemory(e), BuffersOf(e).GetMaxMemory(), static_cast<size_t>(threads),
            BuffersOf(e).GetBlockSize()};
}

silt_status spill_put(engine *e, str bytes, spilled **out, silt_error *err) {
    return Guard(e, err, [&] {
        /* Blocks of the usual size share a temporary file; any other gets its own. */
        idx_t size = MaxValue<idx_t>(bytes.len, BuffersOf(e).GetBlockSize());
        BufferHandle pinned = BuffersOf(e).Allocate(MemoryTag::EXTENSION, size, false);
        memcpy(pinned.Ptr(), bytes.ptr, bytes.len);
        *out = new spilled{pinned.GetBlockHandle()};
    });
}

silt_status spill_read(engine *e, spilled *from, size_t offset, size_t size, void *into,
                       silt_error *err) {
    return Guard(e, err, [&] { memcpy(into, BuffersOf(e).Pin(from->block).Ptr() + offset, size); });
}

void spill_free(spilled *bytes) {
    delete bytes;
}
