/* Running a scan: its batches as DuckDB's vectors, less the rows that DuckDB's filters reject. */
#include "engine/adapter/scan_function.hpp"

#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/execution/partition_info.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/filter/selectivity_optional_filter.hpp>
#include <duckdb/planner/table_filter_state.hpp>
#include <duckdb/storage/table/column_segment.hpp>

extern "C" {
#include "engine/variant_layout.h"
#include "scan/run.h"
}

namespace silt {
namespace {

static_assert(VECTOR_ROWS == STANDARD_VECTOR_SIZE && sizeof(vector_text) == sizeof(string_t) &&
              sizeof(vector_span) == sizeof(list_entry_t) && sizeof(sel_t) == sizeof(uint32_t));

/* In the order in which they are applied. */
enum class FilterKind { PARTITION, NUMBER, TEXT, EXPRESSION, MAY_FAIL, JOIN, TOP_N, ADVICE };

struct Filter {
    idx_t position; /* among the scan's columns */
    const TableFilter *filter;
    FilterKind kind;
};

bool IsTopN(const TableFilter &filter) {
    if (auto optional = dynamic_cast<const OptionalFilter *>(&filter))
        return IsTopN(*optional->child_filter);
    if (auto either = dynamic_cast<const ConjunctionOrFilter *>(&filter))
        return std::any_of(either->child_filters.begin(), either->child_filters.end(),
                           [](auto &child) { return IsTopN(*child); });
    return filter.filter_type == TableFilterType::DYNAMIC_FILTER;
}

struct Shared : GlobalTableFunctionState {
    Shared(ClientContext &context, const ScanData &data) : context(context), data(data) {}

    ClientContext &context;
    const ScanData &data;
    vector<size_t> columns;
    vector<LogicalType> types;
    vector<const data_type *> log_types;
    vector<Filter> filters;
    std::shared_ptr<scan_run> run;
    std::atomic<scan_run *> started{}; /* hands all this to other threads in a sanitizer's sight */

    idx_t MaxThreads() const override {
        return scan_run_width(started);
    }

    FilterKind KindOf(idx_t position, const TableFilter &filter) const {
        if (dynamic_cast<const SelectivityOptionalFilter *>(&filter)) return FilterKind::JOIN;
        if (IsTopN(filter)) return FilterKind::TOP_N;
        if (filter.filter_type == TableFilterType::OPTIONAL_FILTER) return FilterKind::ADVICE;
        auto general = dynamic_cast<const ExpressionFilter *>(&filter);
        if (general && general->expr->CanThrow()) return FilterKind::MAY_FAIL;
        if (scan_is_partition_column(data.Scan(), columns[position])) return FilterKind::PARTITION;
        if (general) return FilterKind::EXPRESSION;
        return TypeIsConstantSize(types[position].InternalType()) ? FilterKind::NUMBER
                                                                  : FilterKind::TEXT;
    }

    void AddFilter(idx_t position, const TableFilter &filter) {
        if (filter.filter_type != TableFilterType::CONJUNCTION_AND)
            return filters.push_back({position, &filter, KindOf(position, filter)});
        for (auto &child : filter.Cast<ConjunctionAndFilter>().child_filters)
            AddFilter(position, *child);
    }

    unique_ptr<Expression> AsExpression(const Filter &filter, idx_t index) const {
        return filter.filter->ToExpression(BoundReferenceExpression(types[filter.position], index));
    }

    static silt_status CheckAccess(void *self, str location, silt_error *err) {
        return duck_check_access(static_cast<Shared *>(self)->data.e, location, err);
    }

    static const term *Condition(void *self, arena *mem) noexcept {
        auto &shared = *static_cast<Shared *>(self);
        try {
            BoundConjunctionExpression all(ExpressionType::CONJUNCTION_AND);
            for (auto &filter : shared.filters)
                all.children.push_back(
                    shared.AsExpression(filter, shared.columns[filter.position]));
            return all.children.empty() ? nullptr : ToTerm(shared.context, all, mem);
        } catch (const std::exception &) {
            return nullptr;
        }
    }
};

void CopyValidity(const column_vector &from, Vector &to) {
    if (!from.validity) return;
    auto &mask = FlatVector::Validity(to);
    mask.Initialize(MaxValue<idx_t>(from.count, mask.Capacity()));
    memcpy(mask.GetData(), from.validity, ValidityMask::EntryCount(from.count) * sizeof(uint64_t));
}

void CopyIntervals(const column_vector &from, type_kind kind, Vector &to) {
    auto intervals = FlatVector::GetData<interval_t>(to);
    for (idx_t i = 0; i < from.count; i++)
        intervals[i] =
            ToInterval(kind, kind == TYPE_INTEGER ? static_cast<const int32_t *>(from.values)[i]
                                                  : static_cast<const int64_t *>(from.values)[i]);
}

/* `to` is flat, and has room. Text stays where it is. `of` is the type of `given`, but for the
 * parts of a variant, which have none. */
void CopyVector(const column_vector &given, const data_type *of, Vector &to, arena *mem) {
    bool is_variant = to.GetType().id() == LogicalTypeId::VARIANT;
    const column_vector &from = is_variant ? *variant_layout(&given, mem) : given;
    if (is_variant) of = nullptr;
    CopyValidity(from, to);
    PhysicalType type = to.GetType().InternalType();
    if (type == PhysicalType::STRUCT) {
        auto &fields = StructVector::GetEntries(to);
        for (idx_t i = 0; i < fields.size(); i++)
            CopyVector(from.children[i], of ? of->fields.items[i].type : nullptr, *fields[i], mem);
        return;
    }
    if (from.count == 0) return;
    if (!from.values) return FlatVector::Validity(to).SetAllInvalid(from.count);
    if (of && of->interval.first) return CopyIntervals(from, of->kind, to);
    memcpy(FlatVector::GetData(to), from.values, from.count * GetTypeIdSize(type));
    if (type != PhysicalType::LIST) return;
    ListVector::Reserve(to, from.children->count);
    ListVector::SetListSize(to, from.children->count);
    Vector &items = ListVector::GetEntry(to);
    if (to.GetType().id() != LogicalTypeId::MAP)
        return CopyVector(*from.children, of ? of->element : nullptr, items, mem);
    auto &parts = StructVector::GetEntries(items);
    CopyVector(from.children[0], of ? of->key : nullptr, *parts[0], mem);
    CopyVector(from.children[1], of ? of->element : nullptr, *parts[1], mem);
}

struct LoadedColumn {
    bool is_loaded = false;
    buffer_ptr<VectorChildBuffer> dictionary;
    idx_t dictionary_size = 0;
    uint64_t dictionary_id = 0;
    const uint32_t *indexes = nullptr; /* if the batch is of that dictionary */
};

struct FilterState {
    unique_ptr<TableFilter> bound; /* of a top-N, as it stood when the part began */
    unique_ptr<TableFilterState> state;
    buffer_ptr<VectorChildBuffer> judged; /* the dictionary whose entries `verdicts` is about */
    vector<uint8_t> verdicts;
};

struct Worker : LocalTableFunctionState {
    std::shared_ptr<scan_run> run; /* outlives `rows` */
    std::unique_ptr<scan_worker, void (*)(scan_worker *)> rows{nullptr, scan_worker_free};
    std::unique_ptr<arena, void (*)(arena *)> scratch{arena_new(), arena_free};
    scan_batch batch{};
    uint64_t part = 0;
    SelectionVector kept;
    idx_t waiting = 0; /* rows of the batch, in `kept`, that have not been given out */
    DataChunk chunk;
    vector<LoadedColumn> columns;
    vector<FilterState> states;
    vector<idx_t> output;

    void UseDictionary(const column_vector &from, const data_type *of, LoadedColumn &column,
                       Vector &to) {
        if (!column.dictionary || column.dictionary_id != from.dictionary_id) {
            idx_t size = column.dictionary_size = from.dictionary->count;
            column.dictionary_id = from.dictionary_id;
            column.dictionary = DictionaryVector::CreateReusableDictionary(to.GetType(), size);
            Vector &entries = column.dictionary->data;
            CopyVector(*from.dictionary, of, entries, scratch.get());
            if (to.GetType().InternalType() == PhysicalType::VARCHAR) { /* operators may keep it */
                auto texts = FlatVector::GetData<string_t>(entries);
                for (idx_t i = 0; i + 1 < size; i++)
                    texts[i] = StringVector::AddStringOrBlob(entries, texts[i]);
            }
        }
        column.indexes = from.indexes;
        to.Dictionary(column.dictionary, SelectionVector(const_cast<sel_t *>(from.indexes)));
    }

    void Fill(const scan_values &from, const data_type *of, LoadedColumn &column, Vector &to) {
        if (from.constant) return to.Reference(ToValue(*from.constant, to.GetType()));
        if (from.fields) {
            auto &fields = StructVector::GetEntries(to);
            for (idx_t i = 0; i < fields.size(); i++) {
                Fill(from.fields[i], of->fields.items[i].type, column, *fields[i]);
                fields[i]->Flatten(batch.rows);
            }
        } else if (from.vector->dictionary) {
            UseDictionary(*from.vector, of, column, to);
        } else if (from.vector->values && !to.GetType().IsNested() && !of->interval.first) {
            FlatVector::SetData(to, data_ptr_cast(const_cast<void *>(from.vector->values)));
            CopyValidity(*from.vector, to);
        } else {
            CopyVector(*from.vector, of, to, scratch.get());
        }
    }

    Vector &Load(const Shared &shared, idx_t position) {
        LoadedColumn &column = columns[position];
        if (!std::exchange(column.is_loaded, true)) {
            scan_values values;
            Check(shared.data.e, [&](silt_error *err) {
                return scan_get_values(rows.get(), position, &values, err);
            });
            column.indexes = nullptr;
            Fill(values, shared.log_types[position], column, chunk.data[position]);
        }
        return chunk.data[position];
    }

    static idx_t Select(const TableFilter &filter, FilterState &state, Vector &values, idx_t count,
                        SelectionVector &kept, idx_t kept_count) {
        UnifiedVectorFormat format;
        values.ToUnifiedFormat(count, format);
        ColumnSegment::FilterSelection(kept, values, format, filter, *state.state, count,
                                       kept_count);
        return kept_count;
    }

    /* Each entry is judged once, so the filter must not fail on one that no live row has. */
    static idx_t SelectByDictionary(const TableFilter &filter, FilterState &state,
                                    const LoadedColumn &column, SelectionVector &kept,
                                    idx_t kept_count) {
        if (state.judged != column.dictionary) {
            idx_t size = column.dictionary_size;
            SelectionVector met;
            state.judged = column.dictionary;
            state.verdicts.assign(size, 0);
            for (idx_t i = Select(filter, state, state.judged->data, size, met, size); i-- > 0;)
                state.verdicts[met.get_index(i)] = 1;
        }
        SelectionVector met(kept_count);
        idx_t count = 0;
        const uint8_t *verdicts = state.verdicts.data();
        for (idx_t i = 0; i < kept_count; i++) {
            idx_t row = kept.get_index(i);
            met.set_index(count, row);
            count += verdicts[column.indexes[row]];
        }
        kept.Initialize(met);
        return count;
    }

    idx_t Apply(const Shared &shared, idx_t index, SelectionVector &kept, idx_t kept_count) {
        const Filter &filter = shared.filters[index];
        FilterState &state = states[index];
        if (filter.kind == FilterKind::ADVICE) return kept_count;
        const TableFilter &test = state.bound ? *state.bound : *filter.filter;
        Vector &values = Load(shared, filter.position);
        const LoadedColumn &column = columns[filter.position];
        if (values.GetVectorType() == VectorType::CONSTANT_VECTOR) {
            SelectionVector one;
            return Select(test, state, values, 1, one, 1) ? kept_count : 0;
        }
        if (column.indexes && filter.kind < FilterKind::MAY_FAIL &&
            column.dictionary_size <= STANDARD_VECTOR_SIZE)
            return SelectByDictionary(test, state, column, kept, kept_count);
        return Select(test, state, values, batch.rows, kept, kept_count);
    }

    void RenewTopN(const Shared &shared) {
        for (idx_t i = 0; i < states.size(); i++) {
            if (shared.filters[i].kind != FilterKind::TOP_N) continue;
            states[i].state.reset();
            states[i].bound =
                make_uniq<ExpressionFilter>(shared.AsExpression(shared.filters[i], 0));
            states[i].state = TableFilterState::Initialize(shared.context, *states[i].bound);
        }
    }
};

unique_ptr<GlobalTableFunctionState> StartRun(ClientContext &context,
                                              TableFunctionInitInput &input) {
    auto &data = input.bind_data->Cast<ScanData>();
    auto shared = make_uniq<Shared>(context, data);
    for (column_t id : input.column_ids) {
        static const data_type NO_COLUMN = [] {
            data_type type{};
            type.kind = TYPE_BOOLEAN;
            return type;
        }();
        size_t column = ScanColumn(id);
        if (column != SCAN_NO_COLUMN)
            Check(data.e,
                  [&](silt_error *err) { return scan_check_column(data.Scan(), column, err); });
        shared->log_types.push_back(
            column == SCAN_NO_COLUMN ? &NO_COLUMN : scan_column_field(data.Scan(), column)->type);
        shared->columns.push_back(column);
        shared->types.push_back(data.TypeOf(column));
    }
    if (input.filters)
        for (auto &[position, filter] : input.filters->filters)
            shared->AddFilter(position, *filter);
    auto &filters = shared->filters;
    std::stable_sort(filters.begin(), filters.end(),
                     [](const Filter &a, const Filter &b) { return a.kind < b.kind; });
    bool tightens = std::any_of(filters.begin(), filters.end(),
                                [](const Filter &f) { return f.kind == FilterKind::TOP_N; });
    scan_request request = {shared->columns.data(), shared->columns.size(), Shared::Condition,
                            Shared::CheckAccess,    shared.get(),           tightens,
                            CountedMemory(data.e)};
    scan_run *run = nullptr;
    Check(data.e, [&](silt_error *err) { return scan_run_start(data.use, &request, &run, err); });
    shared->run.reset(run, scan_run_free);
    shared->started = run;
    return std::move(shared);
}

unique_ptr<LocalTableFunctionState> StartWorker(ExecutionContext &context,
                                                TableFunctionInitInput &input,
                                                GlobalTableFunctionState *global) {
    auto &shared = global->Cast<Shared>();
    auto worker = make_uniq<Worker>();
    worker->rows.reset(scan_worker_new(shared.started));
    worker->run = shared.run;
    worker->chunk.Initialize(context.client, shared.types);
    worker->columns.resize(shared.types.size());
    worker->states.resize(shared.filters.size());
    for (idx_t i = 0; i < shared.filters.size(); i++)
        worker->states[i].state =
            TableFilterState::Initialize(context.client, *shared.filters[i].filter);
    worker->output = input.projection_ids;
    for (idx_t i = 0; input.projection_ids.empty() && i < shared.types.size(); i++)
        worker->output.push_back(i);
    worker->RenewTopN(shared);
    return std::move(worker);
}

/* Moves to the next batch in which the filters leave rows. `waiting` is 0 at the end. */
void NextRows(const Shared &shared, Worker &w, bool same_part) {
    for (w.waiting = 0; w.waiting == 0;) {
        if (shared.context.IsInterrupted()) throw InterruptException();
        Check(shared.data.e,
              [&](silt_error *err) { return scan_next(w.rows.get(), same_part, &w.batch, err); });
        if (w.batch.rows == 0) return;
        if (std::exchange(w.part, w.batch.part) != w.batch.part) w.RenewTopN(shared);
        w.chunk.Reset();
        arena_reset(w.scratch.get());
        for (LoadedColumn &column : w.columns) column.is_loaded = false;
        w.kept.Initialize(const_cast<sel_t *>(w.batch.live));
        w.waiting = w.batch.live_count;
        for (idx_t i = 0; i < shared.filters.size() && w.waiting; i++)
            w.waiting = w.Apply(shared, i, w.kept, w.waiting);
    }
}

/* Every operator above pays for each chunk, so a part's batches of few rows are gathered into one.
 * A batch that does not fit waits for the next call. */
void Produce(ClientContext &, TableFunctionInput &input, DataChunk &out) {
    constexpr idx_t FEW_ROWS = 64;
    auto &shared = input.global_state->Cast<Shared>();
    auto &w = input.local_state->Cast<Worker>();
    if (w.waiting == 0) NextRows(shared, w, false);
    if (w.waiting > FEW_ROWS) {
        idx_t count = std::exchange(w.waiting, 0);
        for (idx_t i = 0; i < w.output.size(); i++)
            out.data[i].Reference(w.Load(shared, w.output[i]));
        out.SetCardinality(w.batch.rows);
        if (count < w.batch.rows) out.Slice(w.kept, count);
        return;
    }
    while (w.waiting && w.waiting <= FEW_ROWS && out.size() + w.waiting <= STANDARD_VECTOR_SIZE) {
        for (idx_t i = 0; i < w.output.size(); i++)
            VectorOperations::Copy(w.Load(shared, w.output[i]), out.data[i], w.kept, w.waiting, 0,
                                   out.size());
        out.SetCardinality(out.size() + w.waiting);
        NextRows(shared, w, true);
    }
}

} // namespace

void SetRowCallbacks(TableFunction &function) {
    function.init_global = StartRun;
    function.init_local = StartWorker;
    function.function = Produce;
    function.get_partition_data = [](ClientContext &, TableFunctionGetPartitionInput &input) {
        return OperatorPartitionData(input.local_state->Cast<Worker>().part);
    };
    function.table_scan_progress = [](ClientContext &, const FunctionData *,
                                      const GlobalTableFunctionState *state) {
        return 100 * scan_run_progress(state->Cast<Shared>().started);
    };
}

} // namespace silt
