/* CREATE TABLE ... SHALLOW | DEEP CLONE. */
#include "command/table/clone.h"
#include "command/insert/bookmarks.h"

#include "command/commands.h"
#include "command/open.h"
#include "command/table/defining.h"

#include "base/parallel.h"
#include "base/uri.h"
#include "catalog/atomic/catalog.h"
#include "engine/data_file.h"
#include "log/files/vectors.h"
#include "log/retention/availability.h"
#include "protocol/partition.h"
#include "protocol/property.h"

#include <inttypes.h>

enum { COPY_WORKERS = 8, VECTORS_PER_FILE = 256 };

static silt_status define(command *c, const sql_create_table *create, const session_table *table,
                          const snapshot *source, table_definition *out, silt_error *err) {
    *out = defining_start_as(c, table, source);
    out->metadata->description = create->comment;
    /* As for an ALTER of the source: its files must still be read rightly, and its rows still fit.
     */
    out->previous = snapshot_metadata(source);
    out->previous_schema = snapshot_schema(source);
    TRY(defining_set_properties(c, out, &create->properties, err));
    TRY(defining_finish(c, table, out, err));
    out->previous = NULL;
    return SILT_OK;
}

static silt_status refer_to_files(writing *w, str source_root, silt_error *err) {
    arena *mem = w->command->mem;
    for (size_t i = 0; i < w->change.adds.count; i++) {
        add_file *file = &w->change.adds.items[i];
        file->path = location_to_uri(mem, location_resolve(mem, source_root, file->path));
        if (file->deletion_vector)
            TRY(dv_make_absolute(mem, source_root, file->deletion_vector, &file->deletion_vector,
                                 err));
    }
    return SILT_OK;
}

typedef struct {
    const command *c;
    str *from, *to;
} copying;

static silt_status copy_one(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    const copying *job = context;
    TRY(monitor_check(job->c->watch, err));
    silt_status status = store_copy(job->c->files, job->from[item], job->to[item], err);
    /* Whether this file landed says nothing of the commit, which has not been tried. */
    return status == SILT_OUTCOME_UNKNOWN ? SILT_IO : status;
}

/* Copies get new names: the source's may lie anywhere, or be taken by a table that is replaced. */
static silt_status copy_data_files(writing *w, str source_root, silt_error *err) {
    arena *mem = w->command->mem;
    size_t count = w->change.adds.count;
    copying job = {w->command, NEW_ARRAY(mem, str, count), NEW_ARRAY(mem, str, count)};
    for (size_t i = 0; i < count; i++) {
        add_file *file = &w->change.adds.items[i];
        str folder = partition_folder(mem, &file->partition_values);
        str name = str_format(mem, "%.*s%s%s.parquet", STR_ARG(folder), folder.len > 0 ? "/" : "",
                              data_file_stem(mem, "part").ptr);
        job.from[i] = location_resolve(mem, source_root, file->path);
        job.to[i] = location_join(mem, w->target.root, name);
        txn_own_file(w->table->txn, job.to[i]);
        strbuf path = {.mem = mem};
        uri_encode(&path, name, "/=");
        file->path = strbuf_str(&path);
    }
    return parallel_for(count, COPY_WORKERS, copy_one, &job, err);
}

static silt_status write_vectors(writing *w, delta_log *source, add_file **files, size_t count,
                                 arena *scratch, silt_error *err) {
    arena *mem = w->command->mem;
    const dv_descriptor *vectors[VECTORS_PER_FILE];
    roaring64_bitmap_t *rows[VECTORS_PER_FILE];
    for (size_t i = 0; i < count; i++) vectors[i] = files[i]->deletion_vector;
    TRY(log_load_vectors(source, vectors, count, scratch, rows, err));
    dv_file out = dv_file_new(scratch);
    for (size_t i = 0; i < count; i++) {
        TRY(dv_file_add(&out, rows[i], &files[i]->deletion_vector, err));
        *files[i] = add_file_copy(mem, files[i]);
    }
    return txn_put_vectors(w->table->txn, &out, err);
}

static silt_status copy_vectors(writing *w, delta_log *source, silt_error *err) {
    arena *scratch = arena_child(w->command->mem);
    add_file *batch[VECTORS_PER_FILE];
    size_t count = 0;
    for (size_t i = 0; i < w->change.adds.count; i++) {
        add_file *file = &w->change.adds.items[i];
        if (file->deletion_vector) batch[count++] = file;
        if (count == 0 || (count < VECTORS_PER_FILE && i + 1 < w->change.adds.count)) continue;
        TRY(write_vectors(w, source, batch, count, scratch, err));
        arena_reset(scratch);
        count = 0;
    }
    return SILT_OK;
}

silt_status clone_copy_files(writing *w, const session_table *source, silt_error *err) {
    TRY(copy_data_files(w, source->location, err));
    return copy_vectors(w, source->log, err);
}

static silt_status take_files(writing *w, const session_table *source, bool deep, silt_error *err) {
    arena *mem = w->command->mem;
    const file_list *files = NULL;
    TRY(snapshot_files(source->snapshot, &files, err));
    TRY(snapshot_check_files(source->snapshot, err));
    for (size_t i = 0; i < file_list_count(files); i++) {
        add_file file = file_list_get(files, i, mem);
        file.data_change = true;
        file.has_base_row_id = file.has_default_row_commit_version = false;
        VEC_PUSH(mem, &w->change.adds, file);
    }
    int64_t count = (int64_t)file_list_count(files);
    txn_change_metric(mem, &w->change, "sourceTableSize", file_list_bytes(files));
    txn_change_metric(mem, &w->change, "sourceNumOfFiles", count);
    txn_change_metric(mem, &w->change, "numCopiedFiles", deep ? count : 0);
    txn_change_metric(mem, &w->change, "copiedFilesSize", deep ? file_list_bytes(files) : 0);
    return deep ? clone_copy_files(w, source, err) : refer_to_files(w, source->location, err);
}

static silt_status check_source(const session_table *table, const session_table *source,
                                silt_error *err) {
    if (str_eq(table->location, source->location))
        return error_set(err, SILT_INVALID, "To go back to an earlier version, use RESTORE.",
                         "a table cannot be cloned onto itself");
    /* Its newest files are not committed, and may never be. */
    if (snapshot_committed(source->snapshot) != source->snapshot)
        return error_set(err, SILT_INVALID, "COMMIT first, or use CREATE TABLE ... AS.",
                         "this transaction has changed the source");
    /* A VACUUM of the outer table would take the inner one's files for its own waste. */
    if (location_within(source->location, table->location, NULL))
        return error_set(err, SILT_INVALID, "Choose another LOCATION.",
                         "a clone cannot be inside the folder of its source");
    return SILT_OK;
}

static silt_status clone_table(command *c, const sql_create_table *create, session_table *table,
                               const session_table *source, silt_error *err) {
    table_definition definition;
    column_list clustering;
    writing w;
    TRY(check_source(table, source, err));
    TRY(define(c, create, table, source->snapshot, &definition, err));
    TRY(clustering_of(c->mem, source->snapshot, &clustering, err));
    TRY(writing_begin(c, table, &definition, &w, err));
    TRY(defining_cluster(&w, &clustering, err));
    TRY(writing_remove_all(&w, err));
    bookmarks_follow(&w, source->snapshot);
    TRY(take_files(&w, source, create->clone == SQL_CLONE_DEEP, err));
    change_removal_metrics(c->mem, &w.change);
    w.change.operation = "CLONE";
    w.change.exclusive = true;
    str_pairs_set(c->mem, &w.change.parameters, STR("source"), source->name);
    str_pairs_set(c->mem, &w.change.parameters, STR("sourceVersion"),
                  str_format(c->mem, "%" PRId64, snapshot_version(source->snapshot)));
    return writing_stage(&w, err);
}

silt_status command_clone(command *c, const sql_statement *s, silt_error *err) {
    session_table table;
    session_table source;
    bool skip = false;
    name_meaning target;
    atomic_schema *atomic = NULL;
    TRY(command_find_place(c, &s->target, &target, err));
    if (target.place.in)
        TRY(atomic_catalog_find(target.place.in->catalog, target.place.schema, &atomic, err));
    if (!atomic) TRY(session_check_no_transaction(c->session, "CLONE", err));
    TRY(defining_open(c, s, &table, &skip, err));
    if (skip) return SILT_OK;
    TRY(command_read_source(c, &s->create.source, &source, err));
    if (atomic && s->create.source.as_of.kind == SQL_AS_OF_NONE)
        session_read_whole(c->session, &source);
    silt_status status = clone_table(c, &s->create, &table, &source, err);
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, status, "could not clone \"%.*s\" as \"%.*s\"", STR_ARG(source.name),
                        STR_ARG(table.name));
}
