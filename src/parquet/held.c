/* Row groups that were fetched whole, ahead of whoever copies or decodes them. */
#include "parquet/file.h"

#include <pthread.h>

typedef struct {
    size_t group;
    parquet_extent extent;
    parquet_buffer bytes;
} held_group;

struct held_groups {
    pthread_mutex_t lock;
    arena *mem;
    VEC(held_group) groups;
};

static void drop_all(void *handle) {
    held_groups *held = handle;
    for (size_t i = 0; i < held->groups.count; i++) buffer_free(&held->groups.items[i].bytes);
}

held_groups *held_groups_new(parquet_file *file) {
    held_groups *held = NEW(file->mem, held_groups);
    *held = (held_groups){.lock = PTHREAD_MUTEX_INITIALIZER, .mem = arena_child(file->mem)};
    arena_defer(held->mem, drop_all, held);
    return held;
}

bool held_groups_fill(held_groups *held, file_range range) {
    bool found = false;
    pthread_mutex_lock(&held->lock);
    for (size_t i = 0; i < held->groups.count && !found; i++) {
        const held_group *it = &held->groups.items[i];
        int64_t place = range.extent.offset - it->extent.offset;
        found = place >= 0 && extent_end(range.extent) <= extent_end(it->extent);
        if (found) memcpy(range.into, it->bytes.bytes + place, (size_t)range.extent.length);
    }
    pthread_mutex_unlock(&held->lock);
    return found;
}

/* From its first chunk to its last. It is empty if there is nothing to fetch. */
static parquet_extent group_extent(const parquet_file *file, size_t group) {
    int64_t from = file->data_end, to = 0;
    for (size_t i = 0; file->held && i < file->footer.root.leaf_count; i++) {
        parquet_extent pages = file->footer.groups[group].chunks[i].pages;
        if (pages.length && pages.offset < from) from = pages.offset;
        if (pages.length && extent_end(pages) > to) to = extent_end(pages);
    }
    parquet_extent all = {from, to - from};
    return to > from && !file_at_hand(file, all).ptr ? all : (parquet_extent){0};
}

parquet_cost parquet_hold_cost(const parquet_file *file, size_t group) {
    size_t bytes = (size_t)group_extent(file, group).length;
    return (parquet_cost){bytes, (bytes + LONGEST_REQUEST - 1) / LONGEST_REQUEST};
}

static silt_status fetch(const parquet_file *file, held_group *it, size_t requests,
                         silt_error *err) {
    TRY(buffer_renew(&it->bytes, (size_t)it->extent.length, err));
    arena *scratch = arena_new();
    file_range *ranges = NEW_ARRAY(scratch, file_range, requests);
    for (size_t i = 0; i < requests; i++) {
        int64_t done = (int64_t)i * LONGEST_REQUEST, left = it->extent.length - done;
        ranges[i] = (file_range){
            {it->extent.offset + done, left < LONGEST_REQUEST ? left : LONGEST_REQUEST},
            it->bytes.bytes + done};
    }
    silt_status status = file_read(file, ranges, requests, err);
    arena_free(scratch);
    return status;
}

silt_status parquet_hold_group(parquet_file *file, size_t group, silt_error *err) {
    held_group it = {group, group_extent(file, group), {.memory = &file->memory}};
    if (it.extent.length == 0) return SILT_OK;
    silt_status status = fetch(file, &it, parquet_hold_cost(file, group).requests, err);
    if (status != SILT_OK) {
        buffer_free(&it.bytes);
        return error_prefix(err, status, "could not read file \"%.*s\"", STR_ARG(file->location));
    }
    pthread_mutex_lock(&file->held->lock);
    VEC_PUSH(file->held->mem, &file->held->groups, it);
    pthread_mutex_unlock(&file->held->lock);
    return SILT_OK;
}

void parquet_drop_group(parquet_file *file, size_t group) {
    held_groups *held = file->held;
    if (!held) return;
    pthread_mutex_lock(&held->lock);
    for (size_t i = 0; i < held->groups.count; i++) {
        if (held->groups.items[i].group != group) continue;
        buffer_free(&held->groups.items[i].bytes);
        held->groups.items[i] = held->groups.items[--held->groups.count];
    }
    pthread_mutex_unlock(&held->lock);
}
