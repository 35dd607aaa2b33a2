#include "log/checkpoint/read.h"

#include "base/scratch.h"
#include "base/uri.h"
#include "log/replay/cache.h"
#include "log/replay/head.h"
#include "log/replay/segment.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

str sidecar_location(const delta_log *log, const sidecar_file *sidecar, arena *mem) {
    /* Sidecars are always in the table's own folder, so an absolute path that was written before
     * the table was copied still finds its file. */
    str folder = log_path(log, SIDECAR_FOLDER, mem);
    return location_join(mem, folder, location_name(location_resolve(mem, folder, sidecar->path)));
}

typedef struct {
    uint64_t position;
    const file_record **records;
    size_t count;
} add_batch;

typedef struct {
    const delta_log *log;
    bool with_files;
    arena *mem;
    record_packer packer;
    checkpoint_content *out;

    pthread_mutex_t lock; /* for the next two, `mem` and the pool, while batches come in */
    VEC(record_packer *) idle_packers;
    VEC(add_batch) batches;
} checkpoint_reader;

static silt_status take_action(void *context, const action *entry, silt_error *err) {
    checkpoint_reader *reader = context;
    checkpoint_content *out = reader->out;
    const file_record *record = NULL;
    if (entry->kind == ACTION_ADD && reader->with_files) {
        TRY(record_pack_add(&reader->packer, &entry->add, &record, err));
    } else if (entry->kind == ACTION_REMOVE && reader->with_files) {
        TRY(record_pack_remove(&reader->packer, &entry->remove, &record, err));
    } else if (entry->kind == ACTION_SIDECAR) {
        sidecar_file sidecar = entry->sidecar;
        sidecar.path = str_copy(reader->mem, sidecar.path);
        VEC_PUSH(reader->mem, &out->sidecars, sidecar);
    } else {
        head_keep_action(reader->mem, entry, &out->head_actions);
    }
    if (record) VEC_PUSH(out->files.pool->mem, &out->files.records, record);
    return SILT_OK;
}

static record_packer *borrow_packer(checkpoint_reader *reader) {
    if (reader->idle_packers.count > 0)
        return reader->idle_packers.items[--reader->idle_packers.count];
    record_packer *packer = NEW(reader->mem, record_packer);
    *packer = record_packer_new(arena_child(reader->out->files.pool->mem), reader->log->root);
    return packer;
}

static silt_status take_adds(void *context, uint64_t position, const add_file *files, size_t count,
                             silt_error *err) {
    checkpoint_reader *reader = context;
    pthread_mutex_lock(&reader->lock);
    record_packer *packer = borrow_packer(reader);
    add_batch batch = {position, NEW_ARRAY(reader->mem, const file_record *, count), count};
    VEC_PUSH(reader->mem, &reader->batches, batch);
    pthread_mutex_unlock(&reader->lock);

    silt_status status = SILT_OK;
    for (size_t i = 0; status == SILT_OK && i < count; i++)
        status = record_pack_add(packer, &files[i], &batch.records[i], err);

    pthread_mutex_lock(&reader->lock);
    VEC_PUSH(reader->mem, &reader->idle_packers, packer);
    pthread_mutex_unlock(&reader->lock);
    return status;
}

static int by_position(const void *left, const void *right) {
    const add_batch *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

static void gather_batches(checkpoint_reader *reader) {
    file_changes *files = &reader->out->files;
    if (reader->batches.count == 0) return;
    qsort(reader->batches.items, reader->batches.count, sizeof(add_batch), by_position);
    for (size_t b = 0; b < reader->batches.count; b++)
        for (size_t i = 0; i < reader->batches.items[b].count; i++)
            VEC_PUSH(files->pool->mem, &files->records, reader->batches.items[b].records[i]);
    reader->batches.count = 0;
}

static silt_status take_lines(void *context, size_t index, size_t worker, str text,
                              silt_error *err) {
    (void)index, (void)worker;
    return actions_visit(text, take_action, context, err);
}

static silt_status download(const delta_log *log, const log_file *files, size_t count, str *paths,
                            arena *mem, silt_error *err) {
    str folder;
    TRY(scratch_folder_new(mem, &folder, err));
    arena *bodies = arena_child(mem);
    store_read *reads = NEW_ARRAY(mem, store_read, count);
    for (size_t i = 0; i < count; i++) reads[i].location = files[i].location;
    TRY(store_get_many(log->files, reads, count, bodies, err));
    for (size_t i = 0; i < count; i++) {
        paths[i] = str_format(mem, "%s/%zu.parquet", folder.ptr, i);
        TRY(store_put(log->files, paths[i], reads[i].body, err));
    }
    arena_reset(bodies);
    return SILT_OK;
}

static silt_status check_present(const delta_log *log, const log_file *files, size_t count,
                                 silt_error *err) {
    for (size_t i = 0; i < count; i++) {
        store_entry entry;
        TRY(store_stat(log->files, files[i].location, &entry, err));
    }
    return SILT_OK;
}

static silt_status read_parquet(checkpoint_reader *reader, const log_file *files, size_t count,
                                silt_error *err) {
    const delta_log *log = reader->log;
    arena *mem = arena_new();
    str *paths = NEW_ARRAY(mem, str, count);
    for (size_t i = 0; i < count; i++) {
        paths[i] = files[i].location;
        monitor_trace(log->watch, "Reading %.*s", STR_ARG(files[i].location));
    }
    bool local = location_is_local(log->root);
    silt_status status = local ? check_present(log, files, count, err)
                               : download(log, files, count, paths, mem, err);
    checkpoint_sink sink = {take_action, take_adds, reader, reader->with_files};
    if (status == SILT_OK)
        status = log->parquet->read(log->parquet, paths, count, log_files_bytes(files, count),
                                    &sink, err);
    if (status == SILT_OK) gather_batches(reader);
    /* What looks like damage may be a clean-up that ran meanwhile. */
    silt_error gone;
    if (status == SILT_CORRUPT && local &&
        check_present(log, files, count, &gone) == SILT_NOT_FOUND)
        status = error_set(err, SILT_NOT_FOUND, NULL, "%s", gone.message);
    arena_free(mem);
    return status;
}

static silt_status read_sidecars(checkpoint_reader *reader, silt_error *err) {
    size_t count = reader->out->sidecars.count;
    log_file *files = NEW_ARRAY(reader->mem, log_file, count);
    for (size_t i = 0; i < count; i++) {
        const sidecar_file *sidecar = &reader->out->sidecars.items[i];
        files[i] = (log_file){.location = sidecar_location(reader->log, sidecar, reader->mem),
                              .size = sidecar->size_in_bytes};
    }
    silt_status status = read_parquet(reader, files, count, err);
    return status == SILT_NOT_FOUND ? error_prefix(err, SILT_CORRUPT, "a sidecar is missing")
                                    : status;
}

static bool has_action(const action_list *actions, action_kind kind) {
    for (size_t i = 0; i < actions->count; i++)
        if (actions->items[i].kind == kind) return true;
    return false;
}

static silt_status read_content(checkpoint_reader *reader, const log_checkpoint *checkpoint,
                                silt_error *err) {
    const action_list *head = &reader->out->head_actions;
    if (str_has_suffix(checkpoint->parts->location, STR(".json"))) {
        monitor_trace(reader->log->watch, "Reading %.*s", STR_ARG(checkpoint->parts->location));
        TRY(log_visit_files(reader->log, checkpoint->parts, 1, take_lines, reader, err));
    } else {
        TRY(read_parquet(reader, checkpoint->parts, checkpoint->part_count, err));
    }
    if (!has_action(head, ACTION_PROTOCOL) || !has_action(head, ACTION_METADATA))
        return error_set(err, SILT_CORRUPT, NULL, "it has no %s action",
                         has_action(head, ACTION_PROTOCOL) ? "metaData" : "protocol");
    return reader->with_files && reader->out->sidecars.count > 0 ? read_sidecars(reader, err)
                                                                 : SILT_OK;
}

silt_status checkpoint_read(const delta_log *log, const log_checkpoint *checkpoint, bool with_files,
                            arena *mem, checkpoint_content *out, silt_error *err) {
    *out = (checkpoint_content){.files = file_changes_new(mem)};
    checkpoint_reader reader = {.log = log,
                                .with_files = with_files,
                                .mem = mem,
                                .packer = record_packer_new(out->files.pool->mem, log->root),
                                .out = out,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    silt_status status = read_content(&reader, checkpoint, err);
    if (status != SILT_CORRUPT) return status;
    return error_set(err, status,
                     "Restore the checkpoint, or the commits before it, from a backup.",
                     "the checkpoint of version %" PRId64 ", \"%.*s\", is damaged: %s",
                     checkpoint->version, STR_ARG(checkpoint->parts->location), err->message);
}
