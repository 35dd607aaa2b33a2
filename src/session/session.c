#include "base/uri.h"
#include "catalog/atomic/catalog.h"
#include "catalog/warehouse.h"
#include "engine/adapter/sink.h"
#include "log/log.h"
#include "session/postponed.h"
#include "session/prepared.h"
#include "session/state.h"
#include "store/ahead.h"

void session_notify(session *s, const silt_notice *notice) {
    if (s->on_notice) s->on_notice(s->notice_context, notice);
}

static void warn(void *context, const char *message) {
    session_notify(
        context,
        &(silt_notice){.kind = SILT_NOTICE_WARNING, .message = message, .version = -1, .rows = -1});
}

static size_t memory_limit(void *context) {
    return sink_means_of(context).memory_limit;
}

static void *take_memory(void *context, size_t size) {
    parquet_memory memory = sink_means_of(context).memory;
    void *block;
    return memory_take(&memory, size, &block, &(silt_error){0}) == SILT_OK ? block : NULL;
}

static void give_memory_back(void *context, void *block, size_t size) {
    parquet_memory memory = sink_means_of(context).memory;
    memory_give_back(&memory, block, size);
}

static silt_status start(session *s, str warehouse, silt_error *err) {
    str root;
    TRY(location_parse(s->mem, warehouse, &root, err));
    s->files = store_open(&s->watch);
    TRY(engine_open(s->files, &s->watch, &s->engine, err));
    store_allow_ahead(s->files,
                      (limited_memory){memory_limit, take_memory, give_memory_back, s->engine});
    TRY(catalogs_install(s->engine, &session_lookups, s, err));
    s->logs = log_cache_new(s->files, &s->watch);
    TRY(settings_declare(s, err));
    catalog *folders = warehouse_new(s->mem, s->files, &s->watch, root);
    TRY(session_attach(s, STR(WAREHOUSE_ALIAS),
                       atomic_catalog_over(s->mem, folders, s->files, &s->watch, s->read_only),
                       false, err));
    return engine_exec(s->engine, STR("USE " WAREHOUSE_ALIAS), err);
}

silt_status session_open(str warehouse, bool read_only, session **out, silt_error *err) {
    arena *mem = arena_new();
    session *s = NEW(mem, session);
    s->mem = mem;
    s->watch.warn = warn;
    s->watch.context = s;
    s->read_only = read_only;
    s->rows_changed = -1;
    s->metadata_memory = arena_child(mem);
    s->user_memory = arena_child(mem);
    s->trace.mem = arena_child(mem);
    s->prepared.mem = arena_child(mem);
    s->work.mem = arena_child(mem);
    work_reset(&s->work);
    s->postponed = postponed_new(mem);
    pthread_mutex_init(&s->trace.lock, NULL);
    silt_status status = start(s, warehouse, err);
    if (status == SILT_OK) *out = s;
    else session_close(s);
    return status;
}

void session_close(session *s) {
    if (!s) return;
    atomic_store(&s->watch.interrupted, false);
    if (s->engine) arena_reset(engine_statement_memory(s->engine));
    work_reset(&s->work);
    for (size_t i = 0; i < s->attachments.count; i++) attachment_free(s->attachments.items[i]);
    prepared_forget(s, STR_NULL);
    engine_close(s->engine);
    log_cache_free(s->logs);
    store_close(s->files);
    pthread_mutex_destroy(&s->trace.lock);
    arena_free(s->mem);
}

void session_on_notice(session *s, silt_notice_handler handler, void *context) {
    s->on_notice = handler;
    s->notice_context = context;
}

engine *session_engine(session *s) {
    return s->engine;
}

store *session_store(session *s) {
    return s->files;
}

monitor *session_monitor(session *s) {
    return &s->watch;
}

log_cache *session_logs(session *s) {
    return s->logs;
}

const settings *session_settings(const session *s) {
    return &s->settings;
}

bool session_is_read_only(const session *s) {
    return s->read_only;
}

int *session_argument_depth(session *s) {
    return &s->argument_depth;
}

struct consumption **session_consumption(session *s) {
    return &s->consumption;
}
