#include "log/retention/past_files.h"

#include "base/uri.h"
#include "log/checkpoint/read.h"
#include "log/replay/cache.h"

#include <pthread.h>

typedef struct {
    snapshot *latest;
    arena *mem;
    map live; /* by location */
    past_files *found;
    pthread_mutex_t lock;
} past_reader;

static void note_file(past_reader *r, add_file file) {
    str location = location_resolve(r->mem, snapshot_root(r->latest), file.path);
    const add_file *known = map_get(&r->found->files, location);
    if (map_get(&r->live, location) || (known && (known->stats.ptr || !file.stats.ptr))) return;
    add_file *copy = NEW(r->mem, add_file);
    file.deletion_vector = NULL;
    *copy = add_file_copy(r->mem, &file);
    map_put(&r->found->files, location, copy);
}

static bool finds_fields(const field_list *now, const field_list *then);

static bool finds_type(const data_type *now, const data_type *then) {
    if (!type_is_nested(then)) return true;
    return now->kind == then->kind && finds_fields(&now->fields, &then->fields) &&
           (!then->key || finds_type(now->key, then->key)) &&
           (!then->element || finds_type(now->element, then->element));
}

static bool finds_fields(const field_list *now, const field_list *then) {
    for (size_t i = 0, at = 0; i < then->count; i++, at = 0) {
        const schema_field *old = &then->items[i];
        while (at < now->count && !str_eq(now->items[at].physical_name, old->physical_name)) at++;
        if (at == now->count || now->items[at].is_partition != old->is_partition ||
            !finds_type(now->items[at].type, old->type))
            return false;
    }
    return true;
}

static bool finds_every_column(const past_reader *r, const table_metadata *metadata) {
    table_schema *then;
    silt_error ignored;
    if (schema_from_metadata(r->mem, metadata, snapshot_protocol(r->latest), &then, &ignored) !=
        SILT_OK)
        return false;
    return finds_fields(&snapshot_schema(r->latest)->fields, &then->fields);
}

static void note_predicates(past_reader *r, const str_pairs *parameters) {
    for (size_t i = 0; i < parameters->count; i++)
        if (str_find(str_lower(r->mem, parameters->items[i].key), STR("predicate")) >= 0)
            VEC_PUSH(r->mem, &r->found->predicates, str_copy(r->mem, parameters->items[i].value));
}

static silt_status note_action(void *context, const action *entry, silt_error *err) {
    (void)err;
    past_reader *r = context;
    pthread_mutex_lock(&r->lock);
    if (entry->kind == ACTION_ADD) note_file(r, entry->add);
    if (entry->kind == ACTION_REMOVE) note_file(r, entry->remove.file);
    if (entry->kind == ACTION_CDC)
        note_file(r, (add_file){.path = entry->cdc.path,
                                .partition_values = entry->cdc.partition_values});
    if (entry->kind == ACTION_METADATA)
        r->found->has_unknowns |= !finds_every_column(r, &entry->metadata);
    if (entry->kind == ACTION_COMMIT_INFO)
        note_predicates(r, &entry->commit_info.operation_parameters);
    pthread_mutex_unlock(&r->lock);
    return SILT_OK;
}

static silt_status note_commit(void *context, size_t index, size_t worker, str text,
                               silt_error *err) {
    (void)index, (void)worker;
    return actions_visit(text, note_action, context, err);
}

static silt_status note_checkpoint(past_reader *r, const log_checkpoint *checkpoint,
                                   silt_error *err) {
    arena *scratch = arena_new();
    checkpoint_content content = {0};
    silt_status status =
        checkpoint_read(snapshot_log(r->latest), checkpoint, WITH_FILES, scratch, &content, err);
    for (size_t i = 0; status == SILT_OK && i < content.head_actions.count; i++)
        status = note_action(r, &content.head_actions.items[i], err);
    for (size_t i = 0; status == SILT_OK && i < content.files.records.count; i++) {
        const file_record *record = content.files.records.items[i];
        note_file(r, record->is_remove ? record_as_remove(record).file
                                       : record_as_add(record, scratch));
    }
    arena_free(scratch);
    return status;
}

static silt_status read_log(past_reader *r, silt_error *err) {
    const delta_log *log = snapshot_log(r->latest);
    log_listing listing;
    TRY(listing_read(log, 0, r->mem, &listing, err));
    int64_t end = snapshot_version(r->latest) + 1;
    TRY(log_visit_files(log, listing.commits.items, log_files_from(&listing.commits, end),
                        note_commit, r, err));
    TRY(log_visit_files(log, listing.compactions.items, log_files_from(&listing.compactions, end),
                        note_commit, r, err));
    /* Others only repeat the commits, unless another engine has brought old tombstones back. */
    for (size_t i = 0; i < listing.checkpoints.count; i++) {
        const log_checkpoint *checkpoint = &listing.checkpoints.items[i];
        if (checkpoint->version < end &&
            (i + 1 == listing.checkpoints.count ||
             !log_files_find(&listing.commits, checkpoint->version - 1)))
            TRY(note_checkpoint(r, checkpoint, err));
    }
    return SILT_OK;
}

silt_status past_files_read(snapshot *latest, arena *mem, past_files *out, silt_error *err) {
    *out = (past_files){.files.mem = mem};
    past_reader r = {latest, mem, {.mem = mem}, out, PTHREAD_MUTEX_INITIALIZER};
    const file_list *files;
    TRY(snapshot_files(latest, &files, err));
    for (size_t i = 0; i < file_list_count(files); i++)
        map_put(&r.live, location_resolve(mem, snapshot_root(latest), file_list_path(files, i)),
                &r);
    silt_status status = SILT_NOT_FOUND;
    for (int attempt = 0; status == SILT_NOT_FOUND && attempt < LISTING_ATTEMPTS; attempt++)
        status = read_log(&r, err);
    out->has_unknowns |= status == SILT_CORRUPT;
    return status == SILT_CORRUPT ? SILT_OK : status;
}
