#include "session/settings.h"

#include "base/uri.h"
#include "engine/adapter/host.h"
#include "engine/option.h"
#include "engine/scan.h"
#include "session/postponed.h"
#include "session/state.h"
#include "sql/quote.h"
#include "store/cache/cache.h"
#include "txn/txn.h"

#include <limits.h>

static bool set_kernel_logging(session *s, str value) {
    s->watch.trace = str_is(value, "true") ? trace_add : NULL;
    return true;
}

static bool set_commit_retries(session *s, str value) {
    int64_t retries;
    if (!str_to_int64(value, &retries) || retries < 0 || retries > INT_MAX) return false;
    s->settings.commit_retries = (int)retries;
    return true;
}

static bool set_user_metadata(session *s, str value) {
    arena_reset(s->metadata_memory);
    s->settings.user_metadata = value.len ? str_copy(s->metadata_memory, value) : STR_NULL;
    return true;
}

static bool set_user_name(session *s, str value) {
    arena_reset(s->user_memory);
    s->settings.user_name = value.len ? str_copy(s->user_memory, value) : STR_NULL;
    return true;
}

static bool set_retention_check(session *s, str value) {
    s->settings.retention_check = str_is(value, "true");
    return true;
}

static bool set_log_cleanup(session *s, str value) {
    bool prompt = str_is_nocase(value, "prompt");
    if (!prompt && !str_is_nocase(value, "checkpoint")) return false;
    s->settings.prompt_log_cleanup = prompt;
    return true;
}

static bool set_skipping(session *s, str value) {
    s->settings.skipping = str_is(value, "true");
    scan_set_skipping(s->engine, s->settings.skipping);
    return true;
}

static bool set_ddl_in_transaction(session *s, str value) {
    postponed_allow(s, str_is(value, "true"));
    return true;
}

static bool set_persistent_views(session *s, str value) {
    s->settings.persistent_views = str_is(value, "true");
    return true;
}

static bool set_dialect(session *s, str value) {
    bool is_spark = str_is_nocase(value, "spark");
    if (!is_spark && !str_is_nocase(value, "duckdb")) return false;
    s->settings.is_spark = is_spark;
    return true;
}

static silt_status change_cache_directory(session *s, str value, silt_error *err) {
    str directory = STR("");
    if (value.len) {
        TRY(location_parse(engine_statement_memory(s->engine), value, &directory, err));
        if (!location_is_local(directory))
            return error_set(err, SILT_INVALID, NULL,
                             "delta_cache_directory must be on the local disk, not '%.*s'",
                             STR_ARG(value));
        TRY(duck_check_access(s->engine, directory, err));
    }
    return cache_set_directory(store_cache(s->files), directory, err);
}

static silt_status parse_size(session *s, const char *name, str value, int64_t *bytes,
                              silt_error *err) {
    arena *mem = engine_statement_memory(s->engine);
    str parse = str_format(mem, "SELECT TRY(parse_formatted_bytes(%s))", sql_text(mem, value));
    str number;
    TRY(engine_query_text(s->engine, parse, mem, &number, err));
    if (number.ptr && str_to_int64(number, bytes)) return SILT_OK;
    return error_set(err, SILT_INVALID, NULL, "%s must be a size such as '10GB', not '%.*s'", name,
                     STR_ARG(value));
}

static silt_status change_cache_size(session *s, str value, silt_error *err) {
    int64_t bytes;
    TRY(parse_size(s, "delta_cache_size", value, &bytes, err));
    cache_set_size(store_cache(s->files), bytes);
    return SILT_OK;
}

static silt_status change_file_list_limit(session *s, str value, silt_error *err) {
    int64_t bytes = INT64_MAX;
    if (value.len) TRY(parse_size(s, "delta_file_list_limit", value, &bytes, err));
    log_cache_limit_file_lists(s->logs, (size_t)bytes);
    return SILT_OK;
}

typedef struct {
    const char *name;
    option_type type;
    const char *initial;
    bool (*apply)(session *s, str value); /* false if the value is not `expected` */
    const char *expected, *description;
    /* In place of `apply`, where taking a value is work that can fail. Not called at the start. */
    silt_status (*change)(session *s, str value, silt_error *err);
} setting;

_Static_assert(TXN_DEFAULT_RETRIES == 1000, "the table below spells the default");
_Static_assert(CACHE_DEFAULT_BYTES == INT64_C(10000000000), "likewise");

static const setting known[] = {
    {"dialect", OPTION_VARCHAR, "duckdb", set_dialect, "'duckdb' or 'spark'",
     .description = "Whose SQL the statements are written in"},
    {"delta_kernel_logging", OPTION_BOOLEAN, "false", set_kernel_logging, "true or false",
     .description = "Report how snapshots load to duckdb_logs, under type DeltaKernel"},
    {"delta_commit_retries", OPTION_BIGINT, "1000", set_commit_retries, "a whole number from 0 up",
     .description = "How often a commit that lost a race is tried again"},
    {"delta_user_metadata", OPTION_VARCHAR, "", set_user_metadata, "text",
     .description = "A note that is added to each commit"},
    {"delta_user_name", OPTION_VARCHAR, "", set_user_name, "text",
     .description =
         "Who commits are said to be by; empty for the catalog's principal or the login"},
    {"delta_retention_check", OPTION_BOOLEAN, "true", set_retention_check, "true or false",
     .description = "Refuse to delete files sooner than a table's retention allows"},
    {"delta_log_cleanup", OPTION_VARCHAR, "prompt", set_log_cleanup, "'prompt' or 'checkpoint'",
     .description = "When expired log files are deleted"},
    {"delta_skipping", OPTION_BOOLEAN, "true", set_skipping, "true or false",
     .description = "Use partition values and statistics to leave files unread"},
    {"delta_ddl_in_transaction", OPTION_BOOLEAN, "false", set_ddl_in_transaction, "true or false",
     .description = "In a transaction, let DROP TABLE and stored views wait for the commit"},
    {"persistent_views", OPTION_BOOLEAN, "false", set_persistent_views, "true or false",
     .description = "Store each view that CREATE VIEW makes, as if it said PERSISTENT"},
    {"delta_cache_directory", OPTION_VARCHAR, "",
     .description = "Where ranges of data files from object stores are kept; empty for nowhere",
     .change = change_cache_directory},
    {"delta_cache_size", OPTION_VARCHAR, "10GB", .description = "The most that is kept there",
     .change = change_cache_size},
    {"delta_file_list_limit", OPTION_VARCHAR, "",
     .description = "The most memory for the list of one table's files; empty for no limit",
     .change = change_file_list_limit},
};

static const setting *find(str name) {
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (str_is_nocase(name, known[i].name)) return &known[i];
    return NULL;
}

bool settings_has(str name) {
    return find(name) != NULL;
}

silt_status settings_declare(session *s, silt_error *err) {
    for (const setting *it = known; it < known + COUNT_OF(known); it++) {
        TRY(option_declare(s->engine, it->name, it->type, it->initial, it->description, err));
        if (it->apply) it->apply(s, str_from(it->initial));
    }
    return SILT_OK;
}

silt_status settings_set(session *s, str name, str value, silt_error *err) {
    const setting *it = find(name);
    arena *mem = engine_statement_memory(s->engine);
    str taken = value.ptr ? value : str_from(it->initial);
    if (it->type == OPTION_BOOLEAN) {
        str cast = str_format(mem, "SELECT TRY_CAST(%s AS BOOLEAN)", sql_text(mem, taken));
        TRY(engine_query_text(s->engine, cast, mem, &taken, err));
    }
    /* A locked configuration refuses this, before anything has changed. */
    TRY(engine_exec(s->engine,
                    str_format(mem, "SET %s = current_setting('%s')", it->name, it->name), err));
    if (it->change) TRY(it->change(s, taken, err));
    else if (!taken.ptr || !it->apply(s, taken))
        return error_set(err, SILT_INVALID, NULL, "%s must be %s, not '%.*s'", it->name,
                         it->expected, STR_ARG(value));
    return engine_exec(s->engine, str_format(mem, "SET %s = %s", it->name, sql_text(mem, taken)),
                       err);
}
