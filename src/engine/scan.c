#include "engine/scan.h"

#include "engine/duck.h"
#include "sql/quote.h"
#include "sql/spark/time_parts.h"

typedef struct {
    scan *scan;
    const snapshot *named; /* if it came from scan_named */
    bool is_private;
} listed_scan;

struct scan_state {
    bool skipping, shows_origin;
    pthread_mutex_t lock; /* DuckDB binds views on its workers too, to list their columns */
    arena *mem;           /* the statement's scans; NULL until it has one */
    VEC(listed_scan) scans;
};

static void forget_scans(void *owner) {
    engine *e = owner;
    scan_function_stop(e->main);
    scan_function_stop(e->side);
    arena_free(e->scan->mem);
    e->scan->mem = NULL;
    e->scan->shows_origin = false;
    memset(&e->scan->scans, 0, sizeof e->scan->scans);
}

/* `table` has the root, metadata and schema, and perhaps a name and a snapshot. */
static silt_status make_scan(engine *e, scan_table table, const scan_options *options, scan **out,
                             silt_error *err) {
    struct scan_state *state = e->scan;
    if (!state->mem) {
        state->mem = arena_new();
        arena_defer(engine_statement_memory(e), forget_scans, e);
    }
    table.mem = state->mem;
    table.files = e->files;
    table.watch = e->watch;
    table.number = state->scans.count;
    table.name = str_copy(table.mem, table.name.ptr ? table.name : table.root);
    table.skipping |= state->skipping;
    table.shows_origin = &state->shows_origin;
    table.time_parts = sql_find_time_parts(table.mem, table.schema);
    snapshot_keep(snapshot_retain(table.snap), table.mem);
    TRY(scan_new(&table, options, out, err));
    VEC_PUSH(table.mem, &state->scans,
             (listed_scan){*out, table.by_name ? table.snap : NULL, false});
    return SILT_OK;
}

static scan_table table_of(snapshot *snap) {
    return (scan_table){.root = snapshot_root(snap),
                        .snap = snap,
                        .metadata = snapshot_metadata(snap),
                        .schema = snapshot_schema(snap)};
}

silt_status scan_add(engine *e, snapshot *snap, const scan_options *options, scan **out,
                     silt_error *err) {
    return make_scan(e, table_of(snap), options, out, err);
}

silt_status scan_add_files(engine *e, str root, const table_metadata *metadata,
                           const table_schema *schema, const scan_options *options, scan **out,
                           silt_error *err) {
    return make_scan(e, (scan_table){.root = root, .metadata = metadata, .schema = schema}, options,
                     out, err);
}

silt_status scan_named(engine *e, snapshot *snap, str name, scan **out, silt_error *err) {
    struct scan_state *state = e->scan;
    pthread_mutex_lock(&state->lock);
    *out = NULL;
    for (size_t i = 0; i < state->scans.count && !*out; i++) {
        const listed_scan *known = &state->scans.items[i];
        if (known->named == snap && str_eq(scan_name(known->scan), name)) *out = known->scan;
    }
    scan_table table = table_of(snap);
    table.name = name;
    table.by_name = true;
    silt_status status = *out ? SILT_OK : make_scan(e, table, NULL, out, err);
    pthread_mutex_unlock(&state->lock);
    return status;
}

scan_use *scan_use_by_number(engine *e, uint64_t number, uint64_t choice) {
    struct scan_state *state = e->scan;
    pthread_mutex_lock(&state->lock);
    scan_use *use =
        number < state->scans.count ? scan_use_new(state->scans.items[number].scan, choice) : NULL;
    pthread_mutex_unlock(&state->lock);
    return use;
}

bool scan_any_collates(engine *e) {
    struct scan_state *state = e->scan;
    pthread_mutex_lock(&state->lock);
    bool collates = false;
    for (size_t i = 0; i < state->scans.count; i++) {
        const scan *s = state->scans.items[i].scan;
        for (size_t column = 0; column < scan_shown_count(s); column++)
            collates |= type_ignores_case(scan_column_field(s, column)->type);
    }
    pthread_mutex_unlock(&state->lock);
    return collates;
}

void scan_warn_by_bytes(engine *e, const char *function) {
    monitor_warn(e->watch, "%s() takes collated text by its bytes, so case counts in it", function);
}

const char *scan_sql(const scan *s) {
    return str_format(scan_memory(s), "system.main.silt_scan(%zu)", scan_number(s)).ptr;
}

void scan_set_skipping(engine *e, bool on) {
    e->scan->skipping = on;
}

const scan_read *scan_reads(engine *e, size_t *count) {
    struct scan_state *state = e->scan;
    scan_read *reads = NEW_ARRAY(engine_statement_memory(e), scan_read, state->scans.count + 1);
    *count = 0;
    for (size_t i = 0; i < state->scans.count; i++)
        if (!state->scans.items[i].is_private)
            *count += scan_get_read(state->scans.items[i].scan, &reads[*count]);
    return reads;
}

str_list scan_summary(engine *e, arena *mem) {
    str_list lines = {0};
    for (size_t i = 0; i < e->scan->scans.count; i++) {
        const listed_scan *listed = &e->scan->scans.items[i];
        if (!listed->is_private) scan_describe(listed->scan, mem, &lines);
    }
    return lines;
}

bool scan_offer_origin(engine *e, silt_status status, const silt_error *err) {
    if (status == SILT_OK || !e->scan || !e->scan->mem || e->scan->shows_origin ||
        !str_has_prefix((str){err->message, strlen(err->message)}, STR("Binder Error")))
        return false;
    e->scan->shows_origin = strcasestr(err->message, "\"" SCAN_FILE_NAME "\"") ||
                            strcasestr(err->message, "\"file_row_number\"") ||
                            strcasestr(err->message, "\"_metadata\"");
    return e->scan->shows_origin;
}

silt_status scan_explain_failure(engine *e, silt_status status, silt_error *err) {
    for (size_t i = 0; status == SILT_NOT_FOUND && e->scan && i < e->scan->scans.count; i++)
        if (scan_explain_missing(e->scan->scans.items[i].scan, err)) break;
    return status;
}

silt_status scan_match_partitions(engine *e, snapshot *snap, str alias, str condition, bool *exact,
                                  scan_read *out, silt_error *err) {
    scan *s;
    scan_table table = table_of(snap);
    table.skipping = true;
    TRY(make_scan(e, table, NULL, &s, err));
    e->scan->scans.items[scan_number(s)].is_private = true;
    scan_use *use = scan_use_new(s, 0);
    TRY(scan_use_plan(use, err));
    *exact = !condition.ptr;
    if (condition.ptr) {
        arena *mem = scan_memory(s);
        TRY(engine_hold(e, err));
        str query =
            str_format(mem, "SELECT 1 FROM %s AS %s WHERE (%.*s\n)", scan_sql(s),
                       sql_name(mem, alias.len ? alias : STR("_silt_table")), STR_ARG(condition));
        TRY(scan_function_match(e, query, use, exact, err));
    }
    scan_get_read(s, out);
    return SILT_OK;
}

static void destroy_lock(void *lock) {
    pthread_mutex_destroy(lock);
}

silt_status scan_install(engine *e, silt_error *err) {
    e->scan = NEW(e->mem, struct scan_state);
    e->scan->skipping = true;
    pthread_mutex_init(&e->scan->lock, NULL);
    arena_defer(e->mem, destroy_lock, &e->scan->lock);
    return scan_function_install(e, err);
}
