#include "engine/adapter/guard.hpp"

extern "C" {
#include "engine/adapter/statement.h"
}

#include <duckdb/main/database_path_and_type.hpp>
#include <duckdb/parser/statement/list.hpp>
#include <duckdb/planner/operator/logical_copy_to_file.hpp>
#include <duckdb/planner/planner_extension.hpp>

namespace silt {
namespace {

constexpr const char *JUDGE = "silt_judge";

struct Judge : ClientContextState {
    Judge(engine *e, effect_judge call, void *context) : e(e), call(call), context(context) {}
    engine *e;
    effect_judge call;
    void *context;
};

void Ask(ClientContext &context, effect_kind kind, string subject, statement_effect effect = {}) {
    auto judge = context.registered_state->Get<Judge>(JUDGE);
    if (!judge) return;
    if (kind != EFFECT_COPY_DATABASE)
        subject = FileSystem::GetFileSystem(context).ExpandPath(subject);
    effect.kind = kind;
    effect.subject = ToStr(subject);
    Check(judge->e, [&](silt_error *err) { return judge->call(judge->context, &effect, err); });
}

void JudgePlan(ClientContext &context, LogicalOperator &op) {
    for (auto &child : op.children) JudgePlan(context, *child);
    if (op.type != LogicalOperatorType::LOGICAL_COPY_TO_FILE) return;
    auto &copy = op.Cast<LogicalCopyToFile>();
    if (!copy.partition_output && !copy.per_thread_output && !copy.rotate)
        return Ask(context, EFFECT_WRITE_FILE, copy.file_path);
    string name = copy.filename_pattern.CreateFilename(FileSystem::GetFileSystem(context), "",
                                                       copy.file_extension, 0);
    bool empties = copy.overwrite_mode == CopyOverwriteMode::COPY_OVERWRITE;
    statement_effect effect{};
    effect.file_name = ToStr(name);
    effect.partitioned = copy.partition_output;
    effect.appends = copy.overwrite_mode == CopyOverwriteMode::COPY_APPEND;
    Ask(context, empties ? EFFECT_EMPTY_FOLDER : EFFECT_FILL_FOLDER, copy.file_path, effect);
}

} // namespace

void InstallGuard(DatabaseInstance &instance) {
    PlannerExtension hook;
    hook.post_bind_function = [](PlannerExtensionInput &input, BoundStatement &bound) {
        if (bound.plan) JudgePlan(input.context, *bound.plan);
    };
    PlannerExtension::Register(DBConfig::GetConfig(instance), hook);
}

void JudgeParsed(ClientContext &context, SQLStatement &statement) {
    if (statement.type == StatementType::EXPLAIN_STATEMENT) {
        JudgeParsed(context, *statement.Cast<ExplainStatement>().stmt);
    } else if (statement.type == StatementType::EXPORT_STATEMENT) {
        Ask(context, EFFECT_COPY_DATABASE, statement.Cast<ExportStatement>().database);
        Ask(context, EFFECT_FILL_FOLDER, statement.Cast<ExportStatement>().info->file_path);
    } else if (statement.type == StatementType::COPY_DATABASE_STATEMENT) {
        Ask(context, EFFECT_COPY_DATABASE, statement.Cast<CopyDatabaseStatement>().from_database);
        Ask(context, EFFECT_COPY_DATABASE, statement.Cast<CopyDatabaseStatement>().to_database);
    } else if (statement.type == StatementType::ATTACH_STATEMENT) {
        string path = statement.Cast<AttachStatement>().info->path, type;
        DBPathAndType::ExtractExtensionPrefix(path, type);
        Ask(context, EFFECT_ATTACH_FILE, path);
    }
}

} // namespace silt

using namespace silt;

silt_status statement_set_judge(engine *e, duckdb_connection on, effect_judge judge, void *context,
                                arena *mem, silt_error *err) {
    return Guard(e, err, [&] {
        RegisteredStateManager &states = *ContextOf(on).registered_state;
        states.Remove(JUDGE);
        states.Insert(JUDGE, make_shared_ptr<Judge>(e, judge, context));
        arena_defer(
            mem, [](void *handle) { static_cast<RegisteredStateManager *>(handle)->Remove(JUDGE); },
            &states);
    });
}
