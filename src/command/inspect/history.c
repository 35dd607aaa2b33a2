/* DESCRIBE HISTORY, with Spark's columns. */
#include "log/history.h"
#include "base/map.h"
#include "command/commands.h"
#include "engine/results/report.h"
#include "log/erased_history.h"
#include "sql/statement.h"

static const report_column columns[] = {
    {"version", "BIGINT"},
    {"timestamp", "TIMESTAMPTZ"},
    {"userId", "VARCHAR"},
    {"userName", "VARCHAR"},
    {"operation", "VARCHAR"},
    {"operationParameters", "MAP(VARCHAR, VARCHAR)"},
    {"job", "STRUCT(jobId VARCHAR, jobName VARCHAR, jobRunId VARCHAR, runId VARCHAR, jobOwnerId "
            "VARCHAR, triggerType VARCHAR)"},
    {"notebook", "STRUCT(notebookId VARCHAR)"},
    {"clusterId", "VARCHAR"},
    {"readVersion", "BIGINT"},
    {"isolationLevel", "VARCHAR"},
    {"isBlindAppend", "BOOLEAN"},
    {"operationMetrics", "MAP(VARCHAR, VARCHAR)"},
    {"userMetadata", "VARCHAR"},
    {"engineInfo", "VARCHAR"},
};
static const char *const job_fields[] = {"jobId",      "jobName",     "jobRunId", "runId",
                                         "jobOwnerId", "triggerType", NULL};
static const char *const notebook_fields[] = {"notebookId", NULL};

/* A cast to a struct wants each field, and no other. */
static void add_struct(report *r, arena *mem, yyjson_val *object, const char *const *fields) {
    if (!yyjson_is_obj(object)) {
        report_null(r);
        return;
    }
    str_pairs found = json_pairs(mem, object), wanted = {0};
    for (; *fields; fields++)
        VEC_PUSH(mem, &wanted,
                 (str_pair){str_from(*fields), str_pairs_get(&found, str_from(*fields))});
    report_map(r, &wanted);
}

static void add_map(report *r, arena *mem, yyjson_val *object) {
    str_pairs found = json_pairs(mem, object), distinct = {0};
    map last = {.mem = mem};
    for (size_t i = 0; i < found.count; i++) map_put(&last, found.items[i].key, &found.items[i]);
    for (size_t i = 0; i < found.count; i++) {
        const str_pair *pair = map_remove(&last, found.items[i].key);
        if (pair) VEC_PUSH(mem, &distinct, *pair);
    }
    if (yyjson_is_obj(object)) report_map(r, &distinct);
    else report_null(r);
}

static void add_row(report *r, arena *mem, const history_entry *entry) {
    const commit_info *info = &entry->info;
    report_int(r, entry->version);
    report_time(r, entry->timestamp_ms);
    report_text(r, json_get_str(info->json, "userId"));
    report_text(r, info->user_name);
    report_text(r, info->operation);
    add_map(r, mem, yyjson_obj_get(info->json, "operationParameters"));
    add_struct(r, mem, yyjson_obj_get(info->json, "job"), job_fields);
    add_struct(r, mem, yyjson_obj_get(info->json, "notebook"), notebook_fields);
    report_text(r, json_get_str(info->json, "clusterId"));
    if (info->has_read_version) report_int(r, info->read_version);
    else report_null(r);
    report_text(r, info->isolation_level);
    if (info->has_is_blind_append) report_bool(r, info->is_blind_append);
    else report_null(r);
    add_map(r, mem, yyjson_obj_get(info->json, "operationMetrics"));
    report_text(r, info->user_metadata);
    report_text(r, info->engine_info);
}

silt_status command_describe_history(command *c, const sql_statement *statement, silt_error *err) {
    session_table table;
    history_entries history;
    TRY(command_read_table(c, &statement->target, &table, err));
    size_t limit = statement->limit < 0 ? SIZE_MAX : (size_t)statement->limit;
    TRY(history_read(table.snapshot, limit, c->mem, &history, err));
    TRY(erased_history_add(table.snapshot, limit, c->mem, &history, err));
    report *r = report_new(c->engine, columns, COUNT_OF(columns));
    for (size_t i = 0; i < history.count; i++) add_row(r, c->mem, &history.items[i]);
    c->answer = report_sql(r);
    return SILT_OK;
}
