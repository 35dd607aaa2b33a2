/* The DuckDB instance and its transactions. */
#include "engine/duck.h"
#include "engine/spark_functions.h"

#include "base/random.h"
#include "engine/adapter/statement.h"
#include "engine/feed.h"
#include "engine/quirks/quirks.h"
#include "sql/quote.h"

#include <sched.h>
#include <stdlib.h>

/* Instances that share DuckDB's default folder overwrite each other's spill files. */
static const char *spill_folder(arena *mem) {
    const char *parent = getenv("TMPDIR");
    return str_format(mem, "%s/silt-%s", parent && *parent ? parent : "/tmp", uuid_new(mem).ptr)
        .ptr;
}

static silt_status start_database(engine *e, silt_error *err) {
    duckdb_config config;
    char *failure = NULL;
    bool started =
        duckdb_create_config(&config) == DuckDBSuccess &&
        duckdb_set_config(config, "temp_directory", spill_folder(e->mem)) == DuckDBSuccess &&
        /* It takes a local file that was rewritten within a second for the one that it holds. */
        duckdb_set_config(config, "enable_external_file_cache", "false") == DuckDBSuccess &&
        duckdb_open_ext(NULL, &e->database, config, &failure) == DuckDBSuccess &&
        duckdb_connect(e->database, &e->main) == DuckDBSuccess &&
        duckdb_connect(e->database, &e->side) == DuckDBSuccess;
    duckdb_destroy_config(&config);
    if (started) return SILT_OK;
    return error_set(err, SILT_ERROR, NULL, "could not start DuckDB: %.*s",
                     STR_ARG(duck_take_text(e->mem, failure)));
}

static silt_status start(engine *e, silt_error *err) {
    if (strcmp(duckdb_library_version(), DUCK_RELEASE) != 0)
        return error_set(err, SILT_UNSUPPORTED,
                         "Take the other libduckdb.so off the library path, or install silt again.",
                         "silt is built for DuckDB " DUCK_RELEASE ", but %s was loaded",
                         duckdb_library_version());
    TRY(start_database(e, err));
    TRY(statement_install(e, err));
    TRY(quirks_install(e, err));
    TRY(buckets_install(e, err));
    TRY(scan_install(e, err));
    TRY(write_install(e, err));
    TRY(feed_install(e, err));
    TRY(spark_functions_install(e, err));
    TRY(report_install(e, err));
    TRY(convert_install(e, err));
    TRY(arrow_source_install(e, err));
    cursor_install(e);
    /* DuckDB only measures progress for a bar, which is the front end's to draw. */
    return engine_exec(
        e, STR("SET enable_progress_bar_print = false; SET enable_progress_bar = true"), err);
}

silt_status engine_open(store *files, monitor *watch, engine **out, silt_error *err) {
    arena *own = arena_new();
    engine *e = NEW(own, engine);
    *e = (engine){
        .own = own, .mem = arena_new(), .statement = arena_new(), .files = files, .watch = watch};
    pthread_mutex_init(&e->failure_lock, NULL);
    silt_status status = start(e, err);
    if (status == SILT_OK) *out = e;
    else engine_close(e);
    return status;
}

void engine_close(engine *e) {
    if (!e) return;
    arena_free(e->statement);
    arena_free(e->mem);
    duckdb_disconnect(&e->side);
    duckdb_disconnect(&e->main);
    duckdb_close(&e->database);
    pthread_mutex_destroy(&e->failure_lock);
    arena_free(e->own);
}

duckdb_database duck_database(const engine *e) {
    return e->database;
}

duckdb_connection duck_main(const engine *e) {
    return e->main;
}

arena *engine_statement_memory(engine *e) {
    return e->statement;
}

bool duck_run_regardless(engine *e, duckdb_connection on, const char *sql, duckdb_result *out) {
    /* Not a mutex, since a signal handler may interrupt. */
    while (atomic_exchange(&e->interrupts_held, true)) sched_yield();
    duckdb_state state = duckdb_query(on, sql, out);
    atomic_store(&e->interrupts_held, false);
    return state == DuckDBSuccess;
}

/* Stopped half-way, BEGIN or COMMIT would leave DuckDB in a transaction that we do not know of. */
static silt_status change_transaction(engine *e, const char *sql, silt_error *err) {
    duckdb_result result;
    silt_status status = SILT_OK;
    if (!duck_run_regardless(e, e->main, sql, &result))
        status = duck_error(e, duckdb_result_error(&result), err);
    duckdb_destroy_result(&result);
    return status;
}

static silt_status end_transaction(engine *e, bool commit, silt_error *err) {
    e->transaction = TRANSACTION_NONE;
    if (commit) return change_transaction(e, "COMMIT", err);
    duck_run_regardless(e, e->main, "ROLLBACK", NULL);
    return SILT_OK;
}

silt_status engine_hold(engine *e, silt_error *err) {
    if (e->transaction != TRANSACTION_NONE || e->answering) return SILT_OK;
    TRY(change_transaction(e, "BEGIN", err));
    e->transaction = TRANSACTION_STATEMENT;
    return SILT_OK;
}

silt_status engine_end_statement(engine *e, bool succeeded, silt_error *err) {
    silt_status status = SILT_OK;
    if (e->transaction == TRANSACTION_STATEMENT) status = end_transaction(e, succeeded, err);
    arena_reset(e->statement);
    e->failure_status = SILT_OK;
    return status;
}

silt_status engine_begin(engine *e, silt_error *err) {
    TRY(engine_hold(e, err));
    e->transaction = TRANSACTION_USER;
    return SILT_OK;
}

silt_status engine_finish(engine *e, bool commit, silt_error *err) {
    return engine_in_transaction(e) ? end_transaction(e, commit, err) : SILT_OK;
}

bool engine_in_transaction(const engine *e) {
    return e->transaction == TRANSACTION_USER;
}

typedef struct {
    engine *engine;
    const char *drop_sql;
} scratch_table;

static void drop_scratch_table(void *handle) {
    const scratch_table *table = handle;
    /* This fails only in an aborted transaction, whose rollback takes the table with it. */
    duck_run_regardless(table->engine, table->engine->main, table->drop_sql, NULL);
}

str engine_scratch_table(engine *e) {
    str name = str_format(e->statement, "\"silt_scratch_%u\"", ++e->scratch_tables);
    scratch_table *table = NEW(e->statement, scratch_table);
    *table =
        (scratch_table){e, str_format(e->statement, "DROP TABLE IF EXISTS temp.%s", name.ptr).ptr};
    arena_defer(e->statement, drop_scratch_table, table);
    return name;
}

void engine_interrupt(engine *e) {
    /* If it is held back, the next query hears of it from the monitor. */
    if (atomic_exchange(&e->interrupts_held, true)) return;
    duckdb_interrupt(e->main);
    duckdb_interrupt(e->side);
    atomic_store(&e->interrupts_held, false);
}

double engine_progress(engine *e) {
    double percent = duckdb_query_progress(e->main).percentage;
    return percent < 0 ? -1 : percent > 100 ? 1 : percent / 100;
}

duckdb_connection duck_side(engine *e) {
    arena *mem = arena_new();
    str zone = duck_setting(mem, e->main, "TimeZone");
    if (zone.ptr && zone.len < sizeof e->side_time_zone && !str_is(zone, e->side_time_zone)) {
        str sql = str_format(mem, "SET TimeZone = %s", sql_text(mem, zone));
        if (duckdb_query(e->side, sql.ptr, NULL) == DuckDBSuccess)
            memcpy(e->side_time_zone, zone.ptr, zone.len + 1);
    }
    arena_free(mem);
    return e->side;
}

duckdb_connection duck_current(engine *e) {
    return e->answering ? duck_side(e) : e->main;
}
