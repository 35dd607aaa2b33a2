/* silt's table functions: DuckDB works out the arguments, and C answers with a query. */
#include "engine/adapter/catalog.hpp"
#include "engine/adapter/seal.hpp"

#include <duckdb/common/types/timestamp.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>
#include <duckdb/planner/binder.hpp>

namespace silt {

engine_argument Seam::Argument(ClientContext &context, const string &name,
                               const Value &value) const {
    arena *mem = catalogs_memory(e);
    engine_argument argument{};
    if (!name.empty()) argument.name = str_lower(mem, ToStr(name));
    if (value.IsNull()) return argument;
    argument.text =
        str_copy(mem, ToStr(StringValue::Get(value.CastAs(context, LogicalType::VARCHAR))));
    Value instant;
    string failure;
    if (!value.TryCastAs(context, LogicalType::TIMESTAMP_TZ, instant, &failure) || instant.IsNull())
        return argument;
    timestamp_t micros = TimestampTZValue::Get(instant);
    argument.is_time = Timestamp::IsFinite(micros);
    argument.epoch_ms = micros.value / 1000 - (micros.value % 1000 < 0);
    return argument;
}

namespace {

struct Answerer : TableFunctionInfo {
    Answerer(engine *e, engine_function run) : e(e), run(run) {}
    engine *e;
    engine_function run;
};

string Answer(ClientContext &context, TableFunctionBindInput &input) {
    const auto &answerer = input.info->Cast<Answerer>();
    Seam seam(answerer.e);
    vector<engine_argument> arguments;
    for (const Value &value : input.inputs) arguments.push_back(seam.Argument(context, "", value));
    for (const auto &[name, value] : input.named_parameters)
        arguments.push_back(seam.Argument(context, name, value));
    engine_call call{
        ToStr(input.table_function.name), arguments.data(), arguments.size(), input.inputs.size(),
        Listing::Current() != nullptr,    nullptr};
    str sql;
    seam.Ask(
        [&](silt_error *err) { return catalogs_call(answerer.e, answerer.run, &call, &sql, err); });
    return ToString(sql);
}

unique_ptr<TableRef> Replace(ClientContext &context, TableFunctionBindInput &input) {
    /* AT on a view goes down to its tables, and must not pass this one by. */
    if (input.binder && input.binder->EntryRetriever().GetAtClause() &&
        !input.named_parameters.count("version") && !input.named_parameters.count("timestamp"))
        throw BinderException("a view that reads a path or a report has no versions");
    return make_uniq<SubqueryRef>(ParseSealedQuery(context, ToStr(Answer(context, input))),
                                  input.table_function.name);
}

} // namespace
} // namespace silt

silt_status catalogs_add_function(engine *e, const char *name, const char *const *options,
                                  engine_function run, silt_error *err) {
    using namespace silt;
    return Guard(e, err, [&] {
        TableFunction function(name, {}, nullptr);
        function.varargs = LogicalType::ANY;
        for (; *options; options++) function.named_parameters[*options] = LogicalType::ANY;
        function.bind_replace = Replace;
        function.function_info = make_shared_ptr<Answerer>(e, run);
        ExtensionLoader(InstanceOf(e), "silt").RegisterFunction(std::move(function));
    });
}
