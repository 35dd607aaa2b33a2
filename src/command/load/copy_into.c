/* COPY INTO: loads each file once. A loaded file is recorded as an application's transaction, in
 * the commit that adds its rows: every engine carries those into checkpoints, and two writers that
 * record the same one conflict. */
#include "base/uri.h"
#include "command/commands.h"
#include "command/load/load.h"
#include "command/options.h"
#include "sql/quote.h"

#include <inttypes.h>

#define LOADED_PREFIX "silt.copyInto:"
/* The end of the year 9999, so that delta.setTransactionRetentionDuration never expires one. */
#define LOADED_FOR_GOOD INT64_C(253402300799000)

/* Files of one layout. */
typedef struct {
    load_layout layout;
    load_files files;
    row_source source;
} batch;

typedef struct {
    load load;
    str select_list; /* bound */
    VEC(batch *) batches;
    row_mapping mapping;
    writing writing;
} loading;

/* Queries. */

static str reader_sql(const loading *g, const batch *b, const load_file *files, size_t count) {
    strbuf sql = {.mem = g->load.mem};
    strbuf_format(&sql, "%s([", g->load.format->reader);
    for (size_t i = 0; i < count; i++)
        strbuf_format(&sql, "%s%s", i ? ", " : "", load_path_sql(&g->load, &files[i]));
    strbuf_format(&sql, "]%s)", b->layout.reader_options.ptr);
    return strbuf_str(&sql);
}

/* The source's rows, given the reader's. */
static str source_sql(const loading *g, const load_layout *layout, str from) {
    arena *mem = g->load.mem;
    strbuf sql = {.mem = mem};
    for (size_t i = 0; i < layout->values.count; i++)
        strbuf_format(&sql, "%s%s AS %s", i ? ", " : "SELECT ", layout->values.items[i].ptr,
                      sql_name(mem, layout->source.columns.items[i].name));
    strbuf_format(&sql, " FROM %.*s", STR_ARG(from));
    if (layout->filter.ptr) strbuf_format(&sql, " WHERE %s", layout->filter.ptr);
    if (!g->select_list.ptr) return strbuf_str(&sql);
    return str_format(mem, "SELECT %.*s FROM (%s)", STR_ARG(g->select_list), strbuf_str(&sql).ptr);
}

/* Failures. */

/* Runs the rows of `from` through all of the table's checks, and writes nothing. */
static silt_status try_rows(loading *g, const batch *b, str from, silt_error *err) {
    row_source source = b->source;
    source.query = source_sql(g, &b->layout, from);
    str rows;
    TRY(writer_rows(g->writing.writer, &source, &g->mapping, &rows, err));
    return engine_exec(g->load.command->engine,
                       str_format(g->load.mem, "SELECT max(hash(COLUMNS(*))) FROM (%s)", rows.ptr),
                       err);
}

static str rows_between(arena *mem, str scratch, int64_t first, int64_t last) {
    return str_format(mem,
                      "(SELECT * EXCLUDE (_silt_place) FROM %s WHERE _silt_place BETWEEN %" PRId64
                      " AND %" PRId64 ")",
                      scratch.ptr, first, last);
}

/* Finds a file's first bad row by halving. `err` then has that row's failure. */
static silt_status find_bad_row(loading *g, const batch *b, const load_file *file, str *place,
                                silt_error *err) {
    const load *l = &g->load;
    str scratch = engine_scratch_table(l->command->engine);
    int64_t first = 1, last = 0;
    TRY(engine_query_int(
        l->command->engine,
        str_format(l->mem,
                   "CREATE TEMP TABLE %s AS SELECT *, row_number() OVER () AS _silt_place FROM %s",
                   scratch.ptr, reader_sql(g, b, file, 1).ptr),
        &last, err));
    while (first < last) {
        int64_t middle = first + (last - first) / 2;
        silt_status status = try_rows(g, b, rows_between(l->mem, scratch, first, middle), err);
        if (status == SILT_INTERRUPTED) return status;
        if (status == SILT_OK) first = middle + 1;
        else last = middle;
    }
    if (l->format->locate)
        TRY(l->format->locate(l, file, &b->layout, rows_between(l->mem, scratch, 1, first - 1),
                              first, place, err));
    if (!place->ptr) *place = str_format(l->mem, "record %" PRId64, first);
    silt_status status = try_rows(g, b, rows_between(l->mem, scratch, first, first), err);
    if (status != SILT_OK && first == 1 && b->layout.guessed_no_header)
        error_format(err,
                     "No line names the table's columns, so this one was read as a row. If it is a "
                     "header, use the table's names in it.",
                     "%s", err->message);
    return status;
}

/* The write does not know which row it failed on, so the files are tried again, one by one. */
static silt_status explain_failure(loading *g, const batch *b, silt_status status,
                                   silt_error *err) {
    if (status == SILT_INTERRUPTED) return status;
    /* Nothing more runs in a DuckDB transaction that has failed. */
    silt_error cause;
    if (engine_exec(g->load.command->engine, STR("SELECT 1"), &cause) != SILT_OK) return status;
    for (size_t i = 0; i < b->files.count; i++) {
        const load_file *file = &b->files.items[i];
        if (try_rows(g, b, reader_sql(g, b, file, 1), &cause) == SILT_OK) continue;
        str place = STR_NULL;
        silt_status found = find_bad_row(g, b, file, &place, &cause);
        if (found == SILT_OK) return load_name_place(file, STR_NULL, status, err);
        *err = cause;
        return load_name_place(file, place, found, err);
    }
    return status;
}

/* Batches. */

static bool has_column(const load_layout *layout, str name) {
    for (size_t i = 0; i < layout->source.columns.count; i++)
        if (str_eq_nocase(layout->source.columns.items[i].name, name)) return true;
    return false;
}

static silt_status lay_out(const load *l, const load_file *file, load_layout *out,
                           silt_error *err) {
    TRY(l->format->lay_out(l, file, out, err));
    for (size_t i = 0; i < file->folder_values.count; i++) {
        const str_pair *folder = &file->folder_values.items[i];
        const schema_field *field = load_field(l, folder->key);
        if (field && !has_column(out, field->name))
            load_add_text(l, out, field->name, field->type, HABIT_DECIMAL_POINT,
                          sql_text(l->mem, folder->value));
    }
    for (size_t i = 0; !l->any_column && i < out->source.columns.count; i++)
        if (!load_field(l, out->source.columns.items[i].name))
            return error_set(
                err, SILT_INVALID,
                "Rename it in the file, or add it with COPY_OPTIONS ('mergeSchema' = 'true').",
                "the table has no column \"%.*s\"", STR_ARG(out->source.columns.items[i].name));
    return SILT_OK;
}

static str layout_key(const loading *g, const load_layout *layout) {
    strbuf key = {.mem = g->load.mem};
    strbuf_add(&key, source_sql(g, layout, layout->reader_options));
    for (size_t i = 0; i < layout->source.columns.count; i++)
        json_quote(&key, layout->source.columns.items[i].sql_type);
    return strbuf_str(&key);
}

static silt_status make_batches(loading *g, const load_files *files, silt_error *err) {
    arena *mem = g->load.mem;
    map by_layout = {.mem = mem};
    for (size_t i = 0; i < files->count; i++) {
        const load_file *file = &files->items[i];
        load_layout layout = {0};
        TRY(load_name_place(file, STR_NULL, lay_out(&g->load, file, &layout, err), err));
        if (layout.is_empty) continue;
        str key = layout_key(g, &layout);
        batch *b = map_get(&by_layout, key);
        if (!b) {
            b = NEW(mem, batch);
            *b = (batch){.layout = layout, .source = layout.source};
            map_put(&by_layout, key, b);
            VEC_PUSH(mem, &g->batches, b);
        }
        VEC_PUSH(mem, &b->files, *file);
    }
    for (size_t i = 0; i < g->batches.count; i++) {
        batch *b = g->batches.items[i];
        b->source.query =
            source_sql(g, &b->layout, reader_sql(g, b, b->files.items, b->files.count));
        if (g->select_list.ptr)
            TRY(load_name_place(
                b->files.items, STR_NULL,
                source_describe(g->load.command->engine, b->source.query, &b->source, err), err));
    }
    return SILT_OK;
}

/* The statement. */

static silt_status begin_writing(loading *g, session_table *table, bool merge_schema,
                                 silt_error *err) {
    command *c = g->load.command;
    table_definition *definition = NULL;
    for (size_t i = 0; merge_schema && i < g->batches.count; i++)
        TRY(writing_merge_more(c, table, &g->batches.items[i]->source, &definition, err));
    return writing_begin(c, table, definition, &g->writing, err);
}

/* Keeps the files that are yet to be loaded, and lists them as loaded. */
static void keep_new_files(arena *mem, const snapshot *snap, bool force, load_files *files,
                           app_txn_list *loaded) {
    map seen = {.mem = mem};
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        str id =
            str_format(mem, LOADED_PREFIX "%s", location_to_uri(mem, files->items[i].location).ptr);
        const app_txn *before = snapshot_app_txn(snap, id);
        if ((before && !force) || map_get(&seen, id)) continue;
        map_put(&seen, id, files);
        VEC_PUSH(mem, loaded, (app_txn){.app_id = id, .last_updated = LOADED_FOR_GOOD});
        files->items[kept++] = files->items[i];
    }
    files->count = kept;
}

static silt_status choose_format(str name, const load_format **out, silt_error *err) {
    static const load_format *const FORMATS[] = {&LOAD_CSV, &LOAD_JSON, &LOAD_PARQUET};
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        *out = FORMATS[i];
        if (str_is_nocase(name, FORMATS[i]->name)) return SILT_OK;
    }
    return error_set(err, SILT_UNSUPPORTED, NULL,
                     "FILEFORMAT is CSV, JSON or PARQUET, not \"%.*s\"", STR_ARG(name));
}

static silt_status load_new_files(command *c, const sql_copy *copy, session_table *table,
                                  silt_error *err) {
    bool force = false, merge_schema = false;
    TRY(options_check(&copy->options, "force mergeSchema", err));
    TRY(sql_argument_flag(&copy->options, "force", &force, err));
    TRY(sql_argument_flag(&copy->options, "mergeSchema", &merge_schema, err));
    loading g = {.load = {.command = c,
                          .mem = c->mem,
                          .options = &copy->format_options,
                          .schema = snapshot_schema(table->snapshot),
                          .listed = copy->columns,
                          .matches_table = !copy->select_list.ptr,
                          .any_column = merge_schema || copy->select_list.ptr},
                 .mapping = {.by_name = true}};
    if (copy->select_list.ptr) {
        TRY(command_bind(c, copy->select_list, &g.select_list, err));
        g.mapping = (row_mapping){.columns = copy->columns, .by_name = copy->columns.count == 0};
    }
    TRY(choose_format(copy->format, &g.load.format, err));
    TRY(load_read_options(&g.load, err));

    load_files files = {0};
    app_txn_list loaded = {0};
    TRY(load_find_files(c, copy, &files, err));
    keep_new_files(c->mem, table->snapshot, force, &files, &loaded);
    if (files.count == 0) return SILT_OK;
    TRY(make_batches(&g, &files, err));
    TRY(begin_writing(&g, table, merge_schema, err));
    for (size_t i = 0; i < g.batches.count; i++) {
        const batch *b = g.batches.items[i];
        silt_status status = writing_insert(&g.writing, &b->source, &g.mapping, err);
        if (status != SILT_OK) return explain_failure(&g, b, status, err);
    }
    g.writing.change.operation = "COPY INTO";
    g.writing.change.apps = loaded;
    writing_metrics(&g.writing);
    txn_change_metric(c->mem, &g.writing.change, "numSkippedCorruptFiles", 0);
    return writing_stage(&g.writing, err);
}

silt_status command_copy_into(command *c, const sql_statement *statement, silt_error *err) {
    session_table table;
    TRY(command_write_table(c, &statement->target, &table, err));
    if (session_in_transaction(c->session)) return load_new_files(c, &statement->copy, &table, err);
    /* The winner of a race may have loaded some of the files, or all: look again. */
    for (int retries = session_settings(c->session)->commit_retries;; retries--) {
        TRY(load_new_files(c, &statement->copy, &table, err));
        silt_status status = session_commit_last(c->session, &table, err);
        if (status != SILT_CONFLICT || retries <= 0) return status;
    }
}
