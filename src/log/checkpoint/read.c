#include "log/checkpoint/read.h"

#include "base/uri.h"
#include "log/checkpoint/parquet_read.h"
#include "log/replay/cache.h"
#include "log/replay/head.h"
#include "log/replay/segment.h"

#include <inttypes.h>

str sidecar_location(const delta_log *log, const sidecar_file *sidecar, arena *mem) {
    /* Sidecars are always in the table's own folder, so an absolute path that was written before
     * the table was copied still finds its file. */
    str folder = log_path(log, SIDECAR_FOLDER, mem);
    return location_join(mem, folder, location_name(location_resolve(mem, folder, sidecar->path)));
}

void checkpoint_keep_action(arena *mem, const action *entry, checkpoint_content *out) {
    if (entry->kind != ACTION_SIDECAR) {
        head_keep_action(mem, entry, &out->head_actions);
        return;
    }
    sidecar_file sidecar = entry->sidecar;
    sidecar.path = str_copy(mem, sidecar.path);
    VEC_PUSH(mem, &out->sidecars, sidecar);
}

typedef struct {
    arena *mem;
    record_packer packer;
    checkpoint_content *out;
} json_reader;

static silt_status take_action(void *context, const action *entry, silt_error *err) {
    json_reader *reader = context;
    checkpoint_content *out = reader->out;
    const file_record *record = NULL;
    if (entry->kind == ACTION_ADD && out->has_files)
        TRY(record_pack_add(&reader->packer, &entry->add, &record, err));
    else if (entry->kind == ACTION_REMOVE && out->has_files)
        TRY(record_pack_remove(&reader->packer, &entry->remove, &record, err));
    else checkpoint_keep_action(reader->mem, entry, out);
    if (record) VEC_PUSH(reader->mem, &out->files.records, record);
    return SILT_OK;
}

static silt_status take_lines(void *context, size_t index, size_t worker, str text,
                              silt_error *err) {
    (void)index, (void)worker;
    return actions_visit(text, take_action, context, err);
}

static silt_status read_sidecars(const delta_log *log, int64_t files_up_to, arena *mem,
                                 checkpoint_content *out, silt_error *err) {
    size_t count = out->sidecars.count;
    log_file *files = NEW_ARRAY(mem, log_file, count);
    for (size_t i = 0; i < count; i++) {
        const sidecar_file *sidecar = &out->sidecars.items[i];
        files[i] = (log_file){.location = sidecar_location(log, sidecar, mem),
                              .size = sidecar->size_in_bytes > 0 ? sidecar->size_in_bytes : 0};
    }
    out->has_files = log_files_bytes(files, count) <= files_up_to;
    if (!out->has_files) return SILT_OK;
    silt_status status = checkpoint_read_parquet(log, files, count, mem, out, err);
    return status == SILT_NOT_FOUND ? error_prefix(err, SILT_CORRUPT, "a sidecar is missing")
                                    : status;
}

static bool has_action(const action_list *actions, action_kind kind) {
    for (size_t i = 0; i < actions->count; i++)
        if (actions->items[i].kind == kind) return true;
    return false;
}

static silt_status read_content(const delta_log *log, const log_checkpoint *checkpoint,
                                int64_t files_up_to, arena *mem, checkpoint_content *out,
                                silt_error *err) {
    const action_list *head = &out->head_actions;
    out->has_files = log_files_bytes(checkpoint->parts, checkpoint->part_count) <= files_up_to;
    if (str_has_suffix(checkpoint->parts->location, STR(".json"))) {
        json_reader reader = {
            mem, record_packer_new(out->files.pool, log->root, cache_file_list_limit(log)), out};
        monitor_trace(log->watch, "Reading %.*s", STR_ARG(checkpoint->parts->location));
        TRY(log_visit_files(log, checkpoint->parts, 1, take_lines, &reader, err));
    } else {
        TRY(checkpoint_read_parquet(log, checkpoint->parts, checkpoint->part_count, mem, out, err));
    }
    if (!has_action(head, ACTION_PROTOCOL) || !has_action(head, ACTION_METADATA))
        return error_set(err, SILT_CORRUPT, NULL, "it has no %s action",
                         has_action(head, ACTION_PROTOCOL) ? "metaData" : "protocol");
    return out->has_files && out->sidecars.count > 0
               ? read_sidecars(log, files_up_to, mem, out, err)
               : SILT_OK;
}

silt_status checkpoint_read(const delta_log *log, const log_checkpoint *checkpoint,
                            int64_t files_up_to, arena *mem, checkpoint_content *out,
                            silt_error *err) {
    *out = (checkpoint_content){.files = file_changes_new(mem)};
    silt_status status = read_content(log, checkpoint, files_up_to, mem, out, err);
    if (status != SILT_CORRUPT) return status;
    return error_set(err, status,
                     "Restore the checkpoint, or the commits before it, from a backup.",
                     "the checkpoint of version %" PRId64 ", \"%.*s\", is damaged: %s",
                     checkpoint->version, STR_ARG(checkpoint->parts->location), err->message);
}
