/* What a key in query(silt_scan_sql('<key>')) stands for. */
#include "command/resolve.h"

#include "base/json.h"
#include "command/commands.h"
#include "command/open.h"
#include "session/lifecycle.h"
#include "session/mirror.h"
#include "sql/references.h"

static const struct {
    const char *name;
    table_function *run;
} functions[] = {
    {"delta_list_files", function_list_files},
    {"table_changes", function_table_changes},
    {"delta_get_transaction_version", function_get_transaction_version},
};

table_function *resolve_function(str name) {
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (str_is_nocase(name, functions[i].name)) return functions[i].run;
    return NULL;
}

str resolve_call_key(arena *mem, const function_call *call) {
    strbuf key = {.mem = mem};
    strbuf_text(&key, "{\"call\":");
    json_quote(&key, call->name);
    strbuf_text(&key, ",\"arguments\":[");
    for (size_t i = 0; i < call->arguments.count; i++) {
        const str pair[] = {call->arguments.items[i].key, call->arguments.items[i].value};
        if (i) strbuf_char(&key, ',');
        json_quote_list(&key, pair, COUNT_OF(pair));
    }
    strbuf_text(&key, "]}");
    return strbuf_str(&key);
}

str resolve_report_key(arena *mem, const sql_statement *report) {
    strbuf key = {.mem = mem};
    strbuf_text(&key, "{\"report\":");
    json_quote(&key, report->text);
    strbuf_char(&key, '}');
    return strbuf_str(&key);
}

static silt_status not_a_key(silt_error *err) {
    return error_set(err, SILT_INVALID, "Use delta_scan.", "silt_scan_sql is internal to silt");
}

static silt_status run_call(command *c, yyjson_val *key, silt_error *err) {
    function_call call = {.name = json_get_str(key, "call")};
    table_function *run = resolve_function(call.name);
    if (!run) return not_a_key(err);
    size_t i, count;
    yyjson_val *arguments = yyjson_obj_get(key, "arguments"), *pair;
    yyjson_arr_foreach(arguments, i, count, pair) {
        str_pair argument = {json_str(yyjson_arr_get(pair, 0)), json_str(yyjson_arr_get(pair, 1))};
        if (!argument.value.ptr) return not_a_key(err);
        VEC_PUSH(c->mem, &call.arguments, argument);
    }
    return run(c, &call, err);
}

/* The text goes through the finder again, which knows what a report is and nothing else passes. */
static silt_status run_report(command *c, str text, silt_error *err) {
    sql_references found;
    TRY(sql_find_references(c->mem, str_format(c->mem, "FROM (%.*s)", STR_ARG(text)), &found, err));
    if (!found.list.count || found.list.items[0].kind != SQL_REFERENCE_REPORT)
        return not_a_key(err);
    return command_run(c, found.list.items[0].report, err);
}

static silt_status work_out(command *c, str key, engine_source *out, silt_error *err) {
    sql_table_ref ref;
    table_moment at;
    if (mirror_parse_key(c->mem, key, &ref, &at)) {
        named_table *named;
        session_table table;
        TRY(command_find_table(c, &ref, at.kind == SQL_AS_OF_NONE ? LOOKUP_READ : LOOKUP_TRAVEL,
                               &named, err));
        TRY(tables_read(c->session, named, at, &table, err));
        *out = (engine_source){.name = table.name, .snapshot = table.snapshot};
        return SILT_OK;
    }
    yyjson_val *root;
    if (json_parse(c->mem, key, 0, &root, err) != SILT_OK) return not_a_key(err);
    str report = json_get_str(root, "report");
    TRY(report.ptr ? run_report(c, report, err) : run_call(c, root, err));
    *out =
        (engine_source){.name = report.ptr ? report : json_get_str(root, "call"), .sql = c->answer};
    return SILT_OK;
}

silt_status command_resolve(void *context, str key, engine_source *out, silt_error *err) {
    command c = command_new(context);
    map *known = session_sources(c.session);
    engine_source *source = map_get(known, key);
    if (source && !source->name.ptr)
        return error_set(err, SILT_INVALID, NULL, "a view over a report depends on itself");
    if (!source) {
        key = str_copy(c.mem, key);
        source = NEW(c.mem, engine_source);
        map_put(known, key, source);
        silt_status status = work_out(&c, key, source, err);
        if (status != SILT_OK) map_remove(known, key);
        TRY(status);
    }
    *out = *source;
    return SILT_OK;
}
