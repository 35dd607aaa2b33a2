/* The scans of the current statement, and silt_scan_sql, through which DuckDB asks for them. */
#include "engine/scan_layout.h"
#include "engine/scan_state.h"

#include "protocol/property.h"
#include "sql/quote.h"

#include <inttypes.h>

static void forget_statement(void *state) {
    ((scan_state *)state)->statement = (scan_statement){0};
}

scan_statement *scan_statement_of(engine *e) {
    scan_statement *current = &e->scan->statement;
    if (!current->mem) {
        current->mem = current->by_key.mem = engine_statement_memory(e);
        arena_defer(current->mem, forget_statement, e->scan);
    }
    return current;
}

static silt_status add_hidden(scan *s, column_origin origin, const char *name, type_kind kind,
                              str physical_name, silt_error *err) {
    if (fields_find(&s->schema->fields, str_from(name)))
        return error_set(err, SILT_UNSUPPORTED, "Rename the column.",
                         "table \"%.*s\" has a column \"%s\", a name that this statement needs",
                         STR_ARG(s->name), name);
    schema_field *field = NEW(s->mem, schema_field);
    *field = (schema_field){
        .name = str_from(name), .type = type_new(s->mem, kind), .physical_name = physical_name};
    VEC_PUSH(s->mem, &s->columns, (scan_column){origin, field});
    return SILT_OK;
}

static silt_status list_columns(scan *s, silt_error *err) {
    for (size_t i = 0; i < s->schema->fields.count; i++) {
        const schema_field *field = &s->schema->fields.items[i];
        VEC_PUSH(s->mem, &s->columns,
                 (scan_column){field->is_partition ? ORIGIN_PARTITION : ORIGIN_STORED, field});
    }
    if (s->columns.count == 0)
        return error_set(err, SILT_UNSUPPORTED, "Add one with ALTER TABLE ... ADD COLUMN.",
                         "table \"%.*s\" has no columns", STR_ARG(s->name));
    if (s->options.with_position) {
        TRY(add_hidden(s, ORIGIN_FILE, SCAN_FILE, TYPE_LONG, STR_NULL, err));
        TRY(add_hidden(s, ORIGIN_ROW, SCAN_ROW, TYPE_LONG, STR_NULL, err));
    }
    if (s->options.with_row_tracking) {
        TRY(add_hidden(s, ORIGIN_ROW_ID, SCAN_ROW_ID, TYPE_LONG,
                       property_text(s->metadata, PROPERTY_ROW_ID_COLUMN), err));
        TRY(add_hidden(s, ORIGIN_ROW_VERSION, SCAN_ROW_VERSION, TYPE_LONG,
                       property_text(s->metadata, PROPERTY_ROW_COMMIT_VERSION_COLUMN), err));
    }
    if (s->options.changes) {
        TRY(add_hidden(s, ORIGIN_CHANGE_TYPE, "_change_type", TYPE_STRING, STR("_change_type"),
                       err));
        TRY(add_hidden(s, ORIGIN_CHANGE_VERSION, "_commit_version", TYPE_LONG, STR_NULL, err));
        TRY(add_hidden(s, ORIGIN_CHANGE_TIME, "_commit_timestamp", TYPE_TIMESTAMP, STR_NULL, err));
    }
    return SILT_OK;
}

/* `table` has the root, metadata and schema, and perhaps a name and a snapshot. */
static silt_status make_scan(engine *e, scan table, const scan_options *options, scan **out,
                             silt_error *err) {
    arena *mem = scan_statement_of(e)->mem;
    scan *s = NEW(mem, scan);
    *s = table;
    s->engine = e;
    s->mem = mem;
    if (!s->name.ptr) s->name = s->root;
    if (options) s->options = *options;
    s->options.filter = predicate_copy(mem, s->options.filter);
    if (s->options.files) {
        s->file_count = s->options.file_count;
        add_file *files = NEW_ARRAY(mem, add_file, s->file_count + 1);
        memcpy(files, s->options.files, s->file_count * sizeof *files);
        s->options.files = files;
    }
    TRY(list_columns(s, err));
    *out = s;
    return SILT_OK;
}

static scan table_of(engine *e, snapshot *snap, str name) {
    return (scan){.name = name,
                  .root = snapshot_root(snap),
                  .snap = snapshot_keep(snapshot_retain(snap), scan_statement_of(e)->mem),
                  .metadata = snapshot_metadata(snap),
                  .schema = snapshot_schema(snap)};
}

/* An absent key gets a new one. */
static void publish(scan *s, str key) {
    scan_statement *current = scan_statement_of(s->engine);
    s->key = key.ptr ? str_copy(s->mem, key) : str_format(s->mem, "#%zu", current->scans.count);
    map_put(&current->by_key, s->key, s);
    VEC_PUSH(s->mem, &current->scans, s);
}

silt_status scan_private(engine *e, snapshot *snap, scan **out, silt_error *err) {
    return make_scan(e, table_of(e, snap, STR_NULL), NULL, out, err);
}

silt_status scan_add(engine *e, snapshot *snap, const scan_options *options, scan **out,
                     silt_error *err) {
    TRY(make_scan(e, table_of(e, snap, STR_NULL), options, out, err));
    publish(*out, STR_NULL);
    return SILT_OK;
}

silt_status scan_add_files(engine *e, str root, const table_metadata *metadata,
                           const table_schema *schema, const scan_options *options, scan **out,
                           silt_error *err) {
    TRY(make_scan(e, (scan){.root = root, .metadata = metadata, .schema = schema}, options, out,
                  err));
    publish(*out, STR_NULL);
    return SILT_OK;
}

const char *scan_sql(const scan *s) {
    return str_format(s->mem, "query(silt_scan_sql(%s))", sql_text(s->mem, s->key)).ptr;
}

void scan_set_skipping(engine *e, bool on) {
    e->scan->skipping = on;
}

void scan_set_running(engine *e, str sql) {
    if (!e->scan) return;
    e->scan->running = sql;
    e->scan->running_is_read = false;
    e->scan->thread = pthread_self();
    if (sql.ptr) sql_definitions_note(&e->scan->definitions, sql);
}

bool scan_definitions_are_stale(const engine *e) {
    enum { SLACK = 128 };
    return e->scan->definitions.count >= 2 * e->scan->live_definitions + SLACK;
}

bool scan_has_macros(const engine *e) {
    return e->scan->definitions.has_macros || e->scan->definitions.incomplete;
}

void scan_renew_definitions(engine *e, const str_list *live) {
    sql_definitions *known = &e->scan->definitions;
    arena_reset(known->by_name.mem);
    *known = (sql_definitions){.by_name.mem = known->by_name.mem, .incomplete = known->incomplete};
    for (size_t i = 0; i < live->count; i++) sql_definitions_note(known, live->items[i]);
    e->scan->live_definitions = known->count;
}

void scan_set_preparing(engine *e, bool on) {
    if (e->scan) e->scan->preparing = on;
}

static void record_read(scan *s, const scan_choice *choice) {
    s->last_bound = choice;
    s->read_condition = s->was_read ? predicate_or(s->mem, s->read_condition, choice->condition)
                                    : choice->condition;
    if (!s->was_read) s->was_read = NEW_ARRAY(s->mem, uint8_t, s->file_count + 1);
    for (size_t i = 0; i < choice->files.count; i++) s->was_read[choice->files.items[i]] = 1;
}

const predicate *scan_condition(const scan *s) {
    return s->was_read ? s->read_condition : s->options.filter;
}

const scan_read *scan_reads(engine *e, size_t *count) {
    scan_statement *current = scan_statement_of(e);
    scan_read *reads = NEW_ARRAY(current->mem, scan_read, current->scans.count + 1);
    *count = 0;
    for (size_t i = 0; i < current->scans.count; i++) {
        const scan *s = current->scans.items[i];
        if (!s->was_read || !s->list || s->options.unlisted) continue;
        position_list files = {0};
        for (size_t file = 0; file < s->file_count; file++)
            if (s->was_read[file]) VEC_PUSH(s->mem, &files, file);
        reads[(*count)++] = (scan_read){s->snap, s->read_condition, files.items, files.count,
                                        .by_name = !str_has_prefix(s->key, STR("#"))};
    }
    return reads;
}

static str summary_line(const scan *s, arena *mem) {
    const position_list *kept = &s->last_bound->files;
    int64_t kept_bytes = 0;
    int64_t bytes = 0;
    for (size_t i = 0; i < kept->count; i++) kept_bytes += scan_file_size(s, kept->items[i]);
    for (size_t i = 0; i < s->file_count; i++) bytes += scan_file_size(s, i);
    return str_format(mem, "%.*s: kept %zu of %zu files, %" PRId64 " of %" PRId64 " bytes%s",
                      STR_ARG(s->name), kept->count, s->file_count, kept_bytes, bytes,
                      s->last_bound->from_log ? "; answered from the log" : "");
}

str_list scan_summary(engine *e, arena *mem) {
    scan_statement *current = scan_statement_of(e);
    str_list lines = {0};
    for (size_t i = 0; i < current->scans.count; i++)
        if (current->scans.items[i]->last_bound)
            VEC_PUSH(mem, &lines, summary_line(current->scans.items[i], mem));
    return lines;
}

static silt_status choose_all(scan *s, scan_choice **out, silt_error *err) {
    scan_choice *choice = NEW(s->mem, scan_choice);
    choice->condition = s->options.filter;
    TRY(scan_select_files(s, choice->condition, &choice->files, err));
    *out = choice;
    return SILT_OK;
}

/* For "a = 1 OR a IS DISTINCT FROM 2", DuckDB's reader skips the row groups in which a is NULL. */
static void note_pushdown_hazard(engine *e) {
    scan_state *state = e->scan;
    if (state->running_is_read || !state->running.ptr) return;
    state->running_is_read = true;
    arena *scratch = arena_new();
    sql_facts facts = sql_facts_gather(scratch, &state->definitions, state->running);
    state->statement.hides_filters |= facts.has_or && facts.has_distinct_from;
    arena_free(scratch);
}

static silt_status bind_rows(scan *s, scan_choice *planned, str *sql, silt_error *err) {
    if (!planned && !s->unplanned) TRY(choose_all(s, &s->unplanned, err));
    scan_choice *choice = planned ? planned : s->unplanned;
    record_read(s, choice);
    note_pushdown_hazard(s->engine);
    bool hides_filters = s->engine->scan->statement.hides_filters;
    if (!choice->sql.ptr || choice->hides_filters != hides_filters)
        TRY(scan_query(s, choice, &choice->sql, err));
    choice->hides_filters = hides_filters;
    *sql = choice->sql;
    return SILT_OK;
}

static bool is_planned(str running, str planned) {
    return str_eq(running, planned) || (planned.ptr && str_has_suffix(running, planned) &&
                                        str_has_prefix_nocase(running, STR("EXPLAIN")));
}

/* For a statement that is about to run. */
static silt_status bind_to_run(scan *s, str *sql, silt_error *err) {
    const scan_state *state = s->engine->scan;
    bool has_plan = is_planned(state->running, state->statement.planned_sql);
    if (has_plan && state->statement.only_counts && !s->planned) {
        TRY(choose_all(s, &s->planned, err));
        s->planned->from_log = scan_log_counts_rows(s, &s->planned->files);
    }
    scan_choice *planned = has_plan ? s->planned : NULL;
    if (!state->preparing || (planned && planned->from_log)) return bind_rows(s, planned, sql, err);
    *sql = scan_stand_in_query(s);
    return scan_reach(s, planned, err);
}

static silt_status answer_key(engine *e, str key, str *sql, silt_error *err) {
    scan_state *state = e->scan;
    if (!key.ptr || !pthread_equal(state->thread, pthread_self()))
        return error_set(err, SILT_INVALID, NULL, "silt_scan_sql is for silt's own use");
    scan_statement *current = scan_statement_of(e);
    scan *s = map_get(&current->by_key, key);
    if (!s) {
        engine_source source;
        TRY(duck_resolve(e, key, &source, err));
        if (!source.snapshot) {
            *sql = source.sql;
            current->only_counts = false; /* that query may want more of a table than its rows */
            return SILT_OK;
        }
        TRY(make_scan(e, table_of(e, source.snapshot, source.name), NULL, &s, err));
        publish(s, key);
        s->only_in_view = true;
    }
    /* A query that the resolver runs is not the one that was planned or probed. */
    bool is_running = !e->resolving && state->running.ptr;
    bool needs_no_rows = is_running && sql_needs_no_rows(state->running);
    if (!needs_no_rows || !str_has_prefix_nocase(state->running, STR("CREATE")))
        s->only_in_view = false;
    if (!is_running) return bind_rows(s, NULL, sql, err);
    if (current->probe_prefix.ptr) {
        *sql = scan_probe_query(s, current->probe_prefix, current->probes.count);
        VEC_PUSH(s->mem, &current->probes, s);
        return SILT_OK;
    }
    if (!needs_no_rows) return bind_to_run(s, sql, err);
    *sql = scan_empty_query(s);
    return SILT_OK;
}

static void scan_sql_function(duckdb_function_info info, duckdb_data_chunk input,
                              duckdb_vector output) {
    engine *e = duckdb_scalar_function_get_extra_info(info);
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(input); row++) {
        str sql;
        silt_error err;
        silt_status status =
            answer_key(e, duck_text_at(duckdb_data_chunk_get_vector(input, 0), row), &sql, &err);
        if (status != SILT_OK) {
            scan_fail(info, status, &err);
            return;
        }
        duckdb_vector_assign_string_element_len(output, row, sql.ptr, sql.len);
    }
}

silt_status scan_install(engine *e, silt_error *err) {
    static const duck_scalar_function function = {"silt_scan_sql", scan_sql_function,
                                                  DUCKDB_TYPE_VARCHAR,
                                                  .parameters = {DUCKDB_TYPE_VARCHAR}};
    e->scan = NEW(e->mem, scan_state);
    *e->scan = (scan_state){
        .skipping = true, .definitions.by_name.mem = arena_child(e->mem), .thread = pthread_self()};
    TRY(duck_register_scalar(duck_home(e), &function, err));
    TRY(scan_install_functions(e, err));
    TRY(scan_install_log_rows(e, err));
    TRY(scan_install_unshred(e, err));
    return scan_install_clock_types(e, err);
}
