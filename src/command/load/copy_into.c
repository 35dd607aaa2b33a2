/* COPY INTO: loads each file once. */
#include "command/commands.h"
#include "command/load/load.h"
#include "command/load/loaded_files.h"
#include "command/table/defining.h"

#include <inttypes.h>

enum { PREVIEW_ROWS = 50 };

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

/* Keeps the files that are yet to be loaded, and counts the others. */
static int64_t keep_new_files(const load *l, const snapshot *snap, load_files *files) {
    map seen = {.mem = l->mem};
    size_t kept = 0;
    int64_t loaded = 0;
    for (size_t i = 0; i < files->count; i++) {
        load_file file = files->items[i];
        if (map_get(&seen, file.stored.location)) continue;
        map_put(&seen, file.stored.location, files);
        file.earlier_load = loaded_version(l->mem, snap, file.stored.location);
        if (file.earlier_load < 0 || l->force) files->items[kept++] = file;
        else loaded++;
    }
    files->count = kept;
    return loaded;
}

static silt_status find_new_files(const load *l, const sql_copy *copy, const snapshot *snap,
                                  load_files *out, silt_error *err) {
    const monitor *watch = l->command->watch;
    size_t nested = 0;
    TRY(load_find_files(l, copy, out, &nested, err));
    if (out->count == 0) monitor_warn(watch, "no file matches \"%.*s\"", STR_ARG(copy->source));
    int64_t loaded = keep_new_files(l, snap, out);
    if (loaded > 0)
        monitor_warn(watch,
                     "skipped %" PRId64 " file%s that the table has already loaded; COPY_OPTIONS "
                     "('force' = 'true') loads a file again",
                     loaded, plural(loaded));
    if (nested > 0)
        monitor_warn(watch,
                     "%zu files in folders below \"%.*s\" were not loaded; FORMAT_OPTIONS "
                     "('recursiveFileLookup' = 'true') loads them",
                     nested, STR_ARG(copy->source));
    return SILT_OK;
}

/* JSON's strings stay text, unless the SELECT list makes sense only of dates and timestamps. */
static silt_status first_source(load_batch *b, row_source *out, silt_error *err) {
    load *l = b->load;
    silt_status status = load_source(b, b->reader, out, err);
    if (status == SILT_INVALID && l->select_list.ptr && !l->guesses_times &&
        !engine_in_transaction(l->command->engine)) {
        l->guesses_times = true;
        status = load_source(b, b->reader, out, err);
    }
    return load_name_place(b->files.items, STR_NULL, status, err);
}

/* A table's first columns may have any names, as they may in CREATE TABLE. */
static table_definition *first_definition(command *c, const session_table *table,
                                          const row_source *sources, size_t count) {
    const snapshot *snap = table->snapshot;
    table_definition *definition = NEW(c->mem, table_definition);
    *definition = definition_edit(c->mem, snapshot_metadata(snap), snapshot_protocol(snap),
                                  snapshot_schema(snap));
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < sources[i].columns.count; k++)
            VEC_PUSH(c->mem, &definition->schema->fields,
                     (schema_field){sources[i].columns.items[k].name, type_new(c->mem, TYPE_STRING),
                                    .nullable = true});
    if (definition->schema->fields.count == 0) return NULL;
    defining_allow_names(c, &(session_table){.name = table->name}, definition);
    definition->schema->fields.count = 0;
    return definition;
}

static silt_status begin_writing(load *l, session_table *table, writing *out, silt_error *err) {
    size_t count = l->batches.count;
    row_source *sources = NEW_ARRAY(l->mem, row_source, count);
    for (size_t i = 0; i < count; i++) TRY(first_source(l->batches.items[i], &sources[i], err));
    table_definition *definition =
        l->schema->fields.count ? NULL : first_definition(l->command, table, sources, count);
    for (size_t i = 0; l->merge_schema && i < count; i++)
        TRY(load_name_place(l->batches.items[i]->files.items, STR_NULL,
                            writing_merge_more(l->command, table, &sources[i], &definition, err),
                            err));
    return writing_begin(l->command, table, definition, out, err);
}

/* The write does not know which row it failed on, so a screening looks for it. */
static silt_status explain_failure(load_batch *b, const writing *w, silt_status status,
                                   silt_error *err) {
    if (status == SILT_INTERRUPTED || b->load->sets_aside ||
        engine_in_transaction(w->command->engine))
        return status;
    silt_error cause;
    silt_status found = load_screen(b, &w->target, &cause);
    if (found == SILT_INTERRUPTED || b->first_status != SILT_OK) {
        *err = cause;
        return found;
    }
    if (str_has_prefix(str_from(err->message), STR("could not load"))) return status;
    for (size_t i = 0; found != SILT_OK && i < b->files.count; i++)
        if (b->load->format->check(b->load, &b->files.items[i], &cause) == SILT_CORRUPT)
            return load_name_place(&b->files.items[i], STR_NULL, status, err);
    return b->files.count == 1 && found != SILT_OK
               ? load_name_place(b->files.items, STR_NULL, status, err)
               : status;
}

static silt_status write_batch(load_batch *b, writing *w, silt_error *err) {
    row_source source;
    if (b->load->sets_aside) TRY(load_screen(b, &w->target, err));
    TRY(load_source(b, b->reader, &source, err));
    silt_status status = writing_insert(w, &source, &b->load->mapping, err);
    return status == SILT_OK ? SILT_OK : explain_failure(b, w, status, err);
}

static int64_t count_bad_rows(const load *l) {
    int64_t count = 0;
    for (size_t i = 0; i < l->batches.count; i++)
        count += (int64_t)l->batches.items[i]->bad_rows.count;
    return count;
}

static void warn_of_bad_input(const load *l, bool is_trial) {
    const monitor *watch = l->command->watch;
    int64_t bad = count_bad_rows(l), blanked = l->blanked_rows;
    for (size_t i = 0; i < l->corrupt_files.count; i++)
        monitor_warn(watch, "skipped the corrupt file \"%.*s\": %s",
                     STR_ARG(l->corrupt_files.items[i].file.stored.location),
                     l->corrupt_files.items[i].reason.ptr);
    if (bad > 0 && is_trial)
        monitor_warn(watch, "%" PRId64 " bad row%s would be left out", bad, plural(bad));
    else if (bad > 0 && l->bad_records_path.ptr)
        monitor_warn(watch, "left out %" PRId64 " bad row%s: see \"%.*s\"", bad, plural(bad),
                     STR_ARG(l->bad_records_path));
    else if (bad > 0) monitor_warn(watch, "dropped %" PRId64 " bad row%s", bad, plural(bad));
    if (blanked > 0 && !is_trial)
        monitor_warn(watch,
                     "loaded %" PRId64 " malformed row%s, with NULL for what could not be read",
                     blanked, plural(blanked));
}

static silt_status write_files(load *l, const load_files *files, writing *w, silt_error *err) {
    for (size_t i = 0; i < l->batches.count; i++) TRY(write_batch(l->batches.items[i], w, err));
    TRY(bad_records_write(l, w->table, files, err));
    warn_of_bad_input(l, false);
    for (size_t i = 0; i < files->count; i++)
        VEC_PUSH(l->mem, &w->change.apps, loaded_record(l->mem, files->items[i].stored.location));
    w->change.operation = "COPY INTO";
    writing_metrics(w);
    txn_change_metric(l->mem, &w->change, "numSkippedCorruptFiles",
                      (int64_t)l->corrupt_files.count);
    if (l->sets_aside) txn_change_metric(l->mem, &w->change, "numBadRecords", count_bad_rows(l));
    return writing_stage(w, err);
}

/* VALIDATE: checks up to `limit` rows, writes nothing, and answers with the first of them. */
static silt_status validate(load *l, int64_t limit, writing *w, silt_error *err) {
    command *c = l->command;
    str preview = engine_scratch_table(c->engine);
    TRY(engine_exec(c->engine,
                    str_format(l->mem, "CREATE TEMP TABLE %s AS %s LIMIT 0", preview.ptr,
                               columns_as_nulls(l->mem, w->target.schema).ptr),
                    err));
    for (size_t i = 0; i < l->batches.count && limit > 0; i++) {
        load_batch *b = l->batches.items[i];
        row_source source;
        str rows;
        int64_t good = 0;
        b->row_limit = limit;
        TRY(load_screen(b, &w->target, err));
        TRY(load_source(b, b->reader, &source, err));
        TRY(writer_rows(w->writer, &source, &l->mapping, &rows, err));
        TRY(engine_query_int(c->engine,
                             str_format(l->mem, "INSERT INTO %s FROM (%s) LIMIT %" PRId64,
                                        preview.ptr, rows.ptr,
                                        limit < INT64_MAX ? limit : PREVIEW_ROWS),
                             &good, err));
        if (limit < INT64_MAX) limit -= good + (int64_t)b->bad_rows.count;
    }
    warn_of_bad_input(l, true);
    c->computed_memory = arena_new();
    return cursor_open(c->engine, str_format(l->mem, "FROM %s LIMIT %d", preview.ptr, PREVIEW_ROWS),
                       false, c->computed_memory, &c->computed, err);
}

static silt_status load_new_files(command *c, const sql_copy *copy, session_table *table,
                                  silt_error *err) {
    load *l = NEW(c->mem, load);
    *l = (load){.command = c,
                .mem = c->mem,
                .options = &copy->format_options,
                .schema = snapshot_schema(table->snapshot),
                .listed = copy->columns,
                .mapping = {.by_name = true}};
    if (copy->select_list.ptr) {
        TRY(command_bind(c, copy->select_list, &l->select_list, err));
        l->selection = sql_read_select_list(c->mem, copy->select_list);
        l->mapping = (row_mapping){.columns = copy->columns, .by_name = copy->columns.count == 0};
    }
    TRY(load_read_options(l, copy, err));
    TRY(bad_records_check_path(l, table, err));
    load_index_columns(l);

    load_files files = {0};
    writing w;
    TRY(find_new_files(l, copy, table->snapshot, &files, err));
    if (files.count == 0 && !copy->validated_rows) return SILT_OK;
    TRY(load_make_batches(l, &files, err));
    TRY(begin_writing(l, table, &w, err));
    return copy->validated_rows ? validate(l, copy->validated_rows, &w, err)
                                : write_files(l, &files, &w, err);
}

silt_status command_copy_into(command *c, const sql_statement *statement, silt_error *err) {
    session_table table;
    bool is_trial = statement->copy.validated_rows > 0;
    TRY((is_trial ? command_read_table : command_write_table)(c, &statement->target, &table, err));
    if (is_trial || session_in_transaction(c->session))
        return load_new_files(c, &statement->copy, &table, err);
    /* The winner of a race may have loaded some of the files, or all: look again. */
    for (int retries = session_settings(c->session)->commit_retries;; retries--) {
        TRY(load_new_files(c, &statement->copy, &table, err));
        silt_status status = session_commit_last(c->session, &table, err);
        if (status != SILT_CONFLICT || retries <= 0) return status;
    }
}
