#include "engine/adapter/guesses.hpp"

#include "engine/adapter/used_columns.hpp"

extern "C" {
#include "sql/expression_text.h"
}

#include <duckdb/common/multi_file/multi_file_reader.hpp>
#include <duckdb/common/multi_file/multi_file_states.hpp>
#include <duckdb/function/table/read_csv.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression_binder.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_limit.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>

namespace silt {
namespace {

bool ReadsCsv(const LogicalGet &get) {
    return get.function.name == "read_csv" || get.function.name == "read_csv_auto";
}

bool ReadsJson(const LogicalGet &get) {
    return get.function.name == "read_json" || get.function.name == "read_json_auto" ||
           get.function.name == "read_ndjson" || get.function.name == "read_ndjson_auto";
}

bool IsReader(const LogicalOperator &op) {
    return op.type == LogicalOperatorType::LOGICAL_GET &&
           (ReadsCsv(op.Cast<LogicalGet>()) || ReadsJson(op.Cast<LogicalGet>()));
}

bool HasReader(const LogicalOperator &op) {
    for (auto &child : op.children)
        if (HasReader(*child)) return true;
    return IsReader(op);
}

const CSVReaderOptions &CsvOptions(const LogicalGet &get) {
    return get.bind_data->Cast<MultiFileBindData>().bind_data->Cast<ReadCSVData>().options;
}

/* Whether the column is in the files, with a type that the user did not give. */
bool IsGuessed(const LogicalGet &get, idx_t index) {
    auto &files = get.bind_data->Cast<MultiFileBindData>();
    if (index >= files.names.size() || get.named_parameters.count("columns")) return false;
    for (auto &folder : files.reader_bind.hive_partitioning_indexes)
        if (folder.index == index) return false;
    if (!ReadsCsv(get)) return true;
    auto &named = CsvOptions(get).sql_types_per_column;
    return named.empty() ? index >= CsvOptions(get).sql_type_list.size()
                         : !named.count(files.names[index]);
}

/* Text in place of a guess. */

struct Flow {
    unordered_map<idx_t, LogicalOperator *> makers; /* by table index */
    column_binding_map_t<idx_t> uses;
};

void Follow(LogicalOperator &op, Flow &flow) {
    for (idx_t table : op.GetTableIndex()) flow.makers[table] = &op;
    LogicalOperatorVisitor::EnumerateExpressions(op, [&](unique_ptr<Expression> *expression) {
        ExpressionIterator::VisitExpression<BoundColumnRefExpression>(
            **expression, [&](const BoundColumnRefExpression &use) { flow.uses[use.binding]++; });
    });
    for (auto &child : op.children) Follow(*child, flow);
}

/* With these options, a cast of the text would not do what the reader does. */
bool ReadsItsOwnWay(const LogicalGet &get) {
    for (const char *option : {"decimal_separator", "thousands", "ignore_errors", "store_rejects",
                               "rejects_table", "rejects_scan", "dateformat", "timestampformat"})
        if (get.named_parameters.count(option)) return true;
    return false;
}

/* Follows a column down to a CSV reader, as long as it is only passed on. */
template <class TAKES>
bool GiveText(ClientContext &context, Flow &flow, ColumnBinding column, TAKES takes_text) {
    LogicalOperator *maker = flow.makers[column.table_index];
    if (!maker || flow.uses[column] != 1) return false;
    if (maker->type == LogicalOperatorType::LOGICAL_PROJECTION) {
        Expression &value = *maker->expressions[column.column_index];
        if (value.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF ||
            !GiveText(context, flow, value.Cast<BoundColumnRefExpression>().binding, takes_text))
            return false;
        value.return_type = LogicalType::VARCHAR;
        return true;
    }
    if (maker->type != LogicalOperatorType::LOGICAL_GET) return false;
    auto &get = maker->Cast<LogicalGet>();
    if (!ReadsCsv(get) || ReadsItsOwnWay(get)) return false;
    idx_t index = get.GetColumnIds()[column.column_index].GetPrimaryIndex();
    if (!IsGuessed(get, index) || !takes_text(get.returned_types[index].ToString())) return false;
    get.function.type_pushdown(context, get.bind_data.get(), {{index, LogicalType::VARCHAR}});
    get.returned_types[index] = LogicalType::VARCHAR;
    return true;
}

void GiveTexts(Planner &planner, const query_use &use) {
    Flow flow;
    Follow(*planner.plan, flow);
    auto columns = planner.plan->GetColumnBindings();
    for (idx_t i = 0; i < planner.names.size(); i++) {
        flow.uses[columns[i]]++;
        auto takes_text = [&](const string &guess) {
            return use.takes_text(use.context, i, planner.names.size(), ToStr(planner.names[i]),
                                  ToStr(guess));
        };
        if (GiveText(planner.context, flow, columns[i], takes_text))
            planner.types[i] = LogicalType::VARCHAR;
    }
}

/* The guesses that stay. */

/* Those that the filter above the reader does not rule out by their paths. */
vector<string> FilesRead(ClientContext &context, LogicalGet &get, const LogicalOperator &parent) {
    auto &files = get.bind_data->Cast<MultiFileBindData>();
    vector<unique_ptr<Expression>> filters;
    if (parent.type == LogicalOperatorType::LOGICAL_FILTER)
        for (auto &filter : parent.expressions) filters.push_back(filter->Copy());
    ExtraOperatorInfo unused;
    vector<column_t> columns;
    for (auto &column : get.GetColumnIds()) columns.push_back(column.GetPrimaryIndex());
    MultiFilePushdownInfo where(get.table_index, get.names, columns, unused);
    auto kept = files.multi_file_reader->ComplexFilterPushdown(context, *files.file_list,
                                                               files.file_options, where, filters);
    vector<string> paths;
    for (auto &file : (kept ? *kept : *files.file_list).GetAllFiles()) paths.push_back(file.path);
    return paths;
}

sniffed_files Describe(LogicalGet &get, const column_binding_set_t &used, arena *mem) {
    sniffed_files out{};
    out.is_json = ReadsJson(get);
    if (!out.is_json) {
        auto &dialect = CsvOptions(get).dialect_options;
        auto &comment = dialect.state_machine_options.comment;
        if (!dialect.skip_rows.IsSetByUser())
            out.skipped_lines = static_cast<int64_t>(dialect.skip_rows.GetValue());
        if (!comment.IsSetByUser()) out.comment = comment.GetValue();
    }
    for (auto &option : get.named_parameters)
        str_pairs_set(mem, &out.options, str_copy(mem, ToStr(StringUtil::Lower(option.first))),
                      str_copy(mem, ToStr(option.second.ToSQLString())));
    vector<string> names, types;
    auto &own_names = get.bind_data->Cast<MultiFileBindData>().names; /* the plan has aliases */
    auto &columns = get.GetColumnIds();
    out.is_used = NEW_ARRAY(mem, bool, columns.size());
    for (idx_t i = 0; i < columns.size(); i++) {
        idx_t index = columns[i].GetPrimaryIndex();
        if (!IsGuessed(get, index)) continue;
        out.is_used[names.size()] = used.count({get.table_index, i}) > 0;
        names.push_back(own_names[index]);
        types.push_back(ExpressionBinder::ExchangeType(get.returned_types[index],
                                                       LogicalTypeId::TIME, LogicalType::VARCHAR)
                            .ToString());
    }
    out.names = ToList(mem, names);
    out.types = ToList(mem, types);
    return out;
}

/* How many rows of its child `op` needs, if `rows` of its own are needed. -1 stands for all. */
int64_t RowsNeeded(const LogicalOperator &op, int64_t rows) {
    if (op.type == LogicalOperatorType::LOGICAL_PROJECTION) return rows;
    if (op.type != LogicalOperatorType::LOGICAL_LIMIT) return -1;
    auto &limit = op.Cast<LogicalLimit>();
    if (limit.limit_val.Type() != LimitNodeType::CONSTANT_VALUE ||
        limit.offset_val.Type() != LimitNodeType::UNSET)
        return -1;
    return static_cast<int64_t>(limit.limit_val.GetConstantValue());
}

void ListGuesses(ClientContext &context, LogicalOperator &op, int64_t rows,
                 const column_binding_set_t &used, arena *mem, bound_query &out) {
    rows = RowsNeeded(op, rows);
    for (auto &child : op.children) {
        ListGuesses(context, *child, rows, used, mem, out);
        if (!IsReader(*child)) continue;
        auto &get = child->Cast<LogicalGet>();
        sniffed_files files = Describe(get, used, mem);
        files.paths = ToList(mem, FilesRead(context, get, op));
        files.row_limit = rows;
        auto &all = out.sniffed;
        all.items = static_cast<sniffed_files *>(
            vec_reserve(mem, all.items, all.count, &all.capacity, sizeof files));
        all.items[all.count++] = files;
    }
}

} // namespace

void SettleGuesses(Planner &planner, const query_use &use, arena *mem, bound_query &out) {
    if (!HasReader(*planner.plan)) return;
    if (use.takes_text) GiveTexts(planner, use);
    column_binding_set_t used;
    auto columns = planner.plan->GetColumnBindings();
    for (idx_t i = 0; i < planner.names.size(); i++)
        if (!use.wanted.ptr || sql_mentions(mem, use.wanted, ToStr(planner.names[i])))
            used.insert(columns[i]);
    AddUsedColumns(*planner.plan, used);
    ListGuesses(planner.context, *planner.plan, -1, used, mem, out);
}

} // namespace silt
