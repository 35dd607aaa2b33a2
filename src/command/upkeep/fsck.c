/* FSCK REPAIR TABLE: takes out of the table the files that storage no longer has. */
#include "command/commands.h"
#include "command/insert/new_rows.h"

#include "base/parallel.h"
#include "base/uri.h"
#include "engine/results/report.h"
#include "sql/statement.h"

enum { STAT_WORKERS = 8 };

typedef struct {
    str location;
    bool missing;
} sought_file;

typedef struct {
    const command *c;
    map listed;                /* what one listing of the table's folder shows */
    VEC(sought_file *) others; /* what it does not: each is asked for by itself */
} search;

typedef struct {
    sought_file data, vector;
} file_state;

static silt_status ask_for(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    const search *s = context;
    store_entry entry;
    TRY(monitor_check(s->c->watch, err));
    silt_status status = store_stat(s->c->files, s->others.items[item]->location, &entry, err);
    s->others.items[item]->missing = status == SILT_NOT_FOUND;
    return status == SILT_NOT_FOUND ? SILT_OK : status;
}

static void seek(search *s, sought_file *file) {
    if (file->location.ptr && !map_get(&s->listed, file->location))
        VEC_PUSH(s->c->mem, &s->others, file);
}

static silt_status find_missing(command *c, str root, const file_list *files, file_state *states,
                                silt_error *err) {
    search s = {.c = c, .listed.mem = c->mem};
    store_entries entries = {0};
    TRY(store_list(c->files, root, &(store_listing){.recursive = true}, c->mem, &entries, err));
    for (size_t i = 0; i < entries.count; i++)
        if (!entries.items[i].is_link)
            map_put(&s.listed, location_join(c->mem, root, entries.items[i].name),
                    &entries.items[i]);
    for (size_t i = 0; i < file_list_count(files); i++) {
        const dv_descriptor *vector = file_list_vector(files, i);
        states[i].data.location = location_resolve(c->mem, root, file_list_path(files, i));
        if (vector) TRY(dv_location(c->mem, root, vector, &states[i].vector.location, err));
        seek(&s, &states[i].data);
        seek(&s, &states[i].vector);
    }
    return parallel_for(s.others.count, STAT_WORKERS, ask_for, &s, err);
}

static bool is_damaged(const file_state *state) {
    return state->data.missing || state->vector.missing;
}

static void report_missing(command *c, const file_state *states, size_t count) {
    static const report_column columns[] = {{"dataFilePath", "VARCHAR"},
                                            {"dataFileMissing", "BOOLEAN"},
                                            {"deletionVectorPath", "VARCHAR"},
                                            {"deletionVectorFileMissing", "BOOLEAN"}};
    report *r = report_new(c->engine, columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++) {
        if (!is_damaged(&states[i])) continue;
        report_text(r, states[i].data.location);
        report_bool(r, states[i].data.missing);
        report_text(r, states[i].vector.location);
        report_bool(r, states[i].vector.missing);
    }
    c->answer = report_sql(r);
}

static silt_status remove_missing(command *c, session_table *table, const file_list *files,
                                  const file_state *states, silt_error *err) {
    writing w;
    TRY(writing_begin(c, table, NULL, &w, err));
    for (size_t i = 0; i < file_list_count(files); i++) {
        if (!is_damaged(&states[i])) continue;
        add_file file = file_list_get(files, i, c->mem);
        writing_remove(&w, &file, true);
    }
    w.change.operation = "FSCK";
    txn_change_metric(c->mem, &w.change, "numRemovedFiles", (int64_t)w.change.removes.count);
    TRY(writing_stage(&w, err));
    if (w.change.removes.count > 0)
        monitor_warn(c->watch,
                     "table \"%.*s\" loses the rows of %zu of its %zu files, which are missing or "
                     "lack their deletion vector",
                     STR_ARG(table->name), w.change.removes.count, file_list_count(files));
    return SILT_OK;
}

silt_status command_fsck(command *c, const sql_statement *s, silt_error *err) {
    session_table table;
    const file_list *files = NULL;
    TRY(s->dry_run ? command_read_table(c, &s->target, &table, err)
                   : command_write_table(c, &s->target, &table, err));
    if (!table.snapshot) return SILT_OK;
    TRY(snapshot_files(table.snapshot, &files, err));
    file_state *states = NEW_ARRAY(c->mem, file_state, file_list_count(files));
    TRY(find_missing(c, table.location, files, states, err));
    if (!s->dry_run) return remove_missing(c, &table, files, states, err);
    report_missing(c, states, file_list_count(files));
    return SILT_OK;
}
