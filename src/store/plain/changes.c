/* Writing and deleting plain files. DuckDB closes a file in the same way whether its query worked
 * or not, and empties a folder before it overwrites it, so all of that waits here. */
#include "store/plain/plain.h"

#include "base/map.h"
#include "base/parallel.h"
#include "base/uri.h"
#include "store/store.h"

#include <pthread.h>

enum { MOST_HELD_BYTES = 64 << 20, REQUESTS_IN_FLIGHT = 16 };

struct plain_changes {
    store *store;
    pthread_mutex_t lock;
    uint64_t discards;

    arena *mem; /* holds the rest */
    VEC(store_upload *) uploads;
    map written;
    str_list deletes;
    str folder; /* if it ends in a slash */
    int64_t held_bytes;
    silt_status status; /* of the first file that could not be written */
    silt_error failure;
};

struct plain_output {
    arena *mem;
    plain_changes *changes;
    uint64_t discards; /* as they stood at its opening: a failed query's file may be closed late */
    str location;
    store_upload *upload;
    int64_t size;
    silt_status status;
    silt_error failure;
};

static void empty(plain_changes *c) {
    for (size_t i = 0; i < c->uploads.count; i++) store_upload_abort(c->uploads.items[i]);
    arena_reset(c->mem);
    memset(&c->uploads, 0, sizeof c->uploads);
    c->written = (map){.mem = c->mem};
    c->deletes = (str_list){0};
    c->folder = STR_NULL;
    c->held_bytes = 0;
    c->status = SILT_OK;
}

static void end_changes(void *changes) {
    empty(changes);
}

plain_changes *plain_changes_new(arena *mem, store *s) {
    plain_changes *c = NEW(mem, plain_changes);
    *c = (plain_changes){.store = s, .lock = PTHREAD_MUTEX_INITIALIZER, .mem = arena_child(mem)};
    empty(c);
    arena_defer(mem, end_changes, c);
    return c;
}

void plain_changes_discard(plain_changes *c) {
    pthread_mutex_lock(&c->lock);
    c->discards++;
    empty(c);
    pthread_mutex_unlock(&c->lock);
}

static silt_status finish_item(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    store_upload **uploads = context, *upload = uploads[item];
    uploads[item] = NULL;
    return store_upload_finish(upload, NULL, err);
}

/* One call for each run of files below one folder. */
static silt_status delete_unwritten(plain_changes *c, silt_error *err) {
    str *doomed = c->deletes.items;
    size_t count = 0;
    for (size_t i = 0; i < c->deletes.count; i++)
        if (!map_get(&c->written, doomed[i])) doomed[count++] = doomed[i];
    for (size_t first = 0, end; first < count; first = end) {
        str folder = location_parent(doomed[first]);
        for (end = first + 1; end < count && location_within(folder, doomed[end], NULL);) end++;
        TRY(store_delete(c->store, folder, doomed + first, end - first, err));
    }
    return SILT_OK;
}

static silt_status publish(plain_changes *c, silt_error *err) {
    if (c->status != SILT_OK) {
        *err = c->failure;
        return c->status;
    }
    if (c->uploads.count)
        TRY(parallel_for(c->uploads.count, REQUESTS_IN_FLIGHT, finish_item, c->uploads.items, err));
    return delete_unwritten(c, err);
}

silt_status plain_changes_publish(plain_changes *c, silt_error *err) {
    pthread_mutex_lock(&c->lock);
    silt_status status = publish(c, err);
    empty(c);
    pthread_mutex_unlock(&c->lock);
    return status;
}

void plain_use_folder(plain_changes *c, str folder) {
    if (!str_has_suffix(folder, STR("/"))) return;
    pthread_mutex_lock(&c->lock);
    c->folder = str_format(c->mem, "%.*s/", STR_ARG(folder));
    pthread_mutex_unlock(&c->lock);
}

static str as_meant(const plain_changes *c, str location, arena *mem) {
    str folder = c->folder;
    if (!folder.len || !str_has_prefix(location, folder)) return str_copy(mem, location);
    while (str_has_suffix(folder, STR("/"))) folder.len--;
    return location_join(mem, folder, str_skip(location, c->folder.len));
}

void plain_delete(plain_changes *c, str location) {
    pthread_mutex_lock(&c->lock);
    VEC_PUSH(c->mem, &c->deletes, as_meant(c, location, c->mem));
    pthread_mutex_unlock(&c->lock);
}

silt_status plain_output_open(plain_changes *c, str location, plain_output **out, silt_error *err) {
    arena *mem = arena_new();
    plain_output *o = NEW(mem, plain_output);
    pthread_mutex_lock(&c->lock);
    *o = (plain_output){
        .mem = mem, .changes = c, .discards = c->discards, .location = as_meant(c, location, mem)};
    pthread_mutex_unlock(&c->lock);
    silt_status status = store_upload_open(c->store, o->location, UPLOAD_REPLACE, &o->upload, err);
    if (status == SILT_OK) *out = o;
    else arena_free(mem);
    return status;
}

silt_status plain_output_write(plain_output *o, str bytes, silt_error *err) {
    if (o->status == SILT_OK) o->status = store_upload_write(o->upload, bytes, &o->failure);
    o->size += (int64_t)bytes.len;
    if (o->status != SILT_OK) *err = o->failure;
    return o->status;
}

/* A file that waits in memory costs one request, and a parked one three. */
static bool must_park(const plain_output *o) {
    plain_changes *c = o->changes;
    pthread_mutex_lock(&c->lock);
    bool is_wanted = o->discards == c->discards, fits = c->held_bytes + o->size <= MOST_HELD_BYTES;
    if (is_wanted && fits) c->held_bytes += o->size;
    pthread_mutex_unlock(&c->lock);
    return is_wanted && !fits;
}

void plain_output_close(plain_output *o) {
    if (!o) return;
    plain_changes *c = o->changes;
    if (o->status == SILT_OK && must_park(o)) o->status = store_upload_park(o->upload, &o->failure);
    pthread_mutex_lock(&c->lock);
    bool is_wanted = o->discards == c->discards;
    if (is_wanted) {
        VEC_PUSH(c->mem, &c->uploads, o->upload);
        map_put(&c->written, str_copy(c->mem, o->location), c);
        if (c->status == SILT_OK) c->status = o->status, c->failure = o->failure;
    }
    pthread_mutex_unlock(&c->lock);
    if (!is_wanted) store_upload_abort(o->upload);
    arena_free(o->mem);
}
