#include "log/checkpoint_read.h"

#include "base/scratch.h"
#include "base/uri.h"
#include "log/cache.h"
#include "log/head.h"

#include <inttypes.h>

str sidecar_location(const delta_log *log, const sidecar_file *sidecar, arena *mem) {
    /* Sidecars are always in the table's own folder, so an absolute path that was written before
     * the table was copied still finds its file. */
    str folder = log_path(log, SIDECAR_FOLDER, mem);
    return location_join(mem, folder, location_name(location_resolve(mem, folder, sidecar->path)));
}

typedef struct {
    const delta_log *log;
    bool with_files;
    arena *mem;
    record_packer packer;
    checkpoint_content *out;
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
    if (status == SILT_OK)
        status = log->parquet->read(log->parquet, paths, count, reader->with_files, take_action,
                                    reader, err);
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
    for (size_t i = 0; i < count; i++)
        files[i].location =
            sidecar_location(reader->log, &reader->out->sidecars.items[i], reader->mem);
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
    checkpoint_reader reader = {log, with_files, mem,
                                record_packer_new(out->files.pool->mem, log->root), out};
    silt_status status = read_content(&reader, checkpoint, err);
    if (status != SILT_CORRUPT) return status;
    return error_set(err, status,
                     "Restore the checkpoint, or the commits before it, from a backup.",
                     "the checkpoint of version %" PRId64 ", \"%.*s\", is damaged: %s",
                     checkpoint->version, STR_ARG(checkpoint->parts->location), err->message);
}
