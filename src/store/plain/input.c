/* Reading a plain file. */
#include "store/plain/plain.h"

#include "store/store.h"

#include <pthread.h>

enum { FIRST_AHEAD_BYTES = 256 << 10, MOST_AHEAD_BYTES = 8 << 20 };

struct plain_input {
    arena *mem;
    store *store;
    plain_file file;

    pthread_mutex_t lock; /* guards the rest */
    int64_t last_end;
    arena *window_mem;
    str window; /* what was read ahead */
    int64_t window_start;
};

plain_input *plain_input_open(store *s, const plain_file *file) {
    arena *mem = arena_new();
    plain_input *in = NEW(mem, plain_input);
    *in = (plain_input){.mem = mem,
                        .store = s,
                        .file = *file,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .window_mem = arena_child(mem)};
    in->file.location = str_copy(mem, file->location);
    return in;
}

void plain_input_close(plain_input *in) {
    if (in) arena_free(in->mem);
}

static silt_status fetch(const plain_input *in, store_read *read, arena *mem, silt_error *err) {
    read->location = in->file.location;
    TRY(store_get_many(in->store, read, 1, mem, err));
    if (read->body.len == (size_t)read->length && read->entry.tag == in->file.tag) return SILT_OK;
    return error_set(err, SILT_IO, "Run the statement again.",
                     "\"%.*s\" changed while it was being read", STR_ARG(read->location));
}

static silt_status move_window(plain_input *in, int64_t offset, int64_t length, silt_error *err) {
    int64_t size = length + FIRST_AHEAD_BYTES + 2 * (int64_t)in->window.len;
    if (size > MOST_AHEAD_BYTES) size = MOST_AHEAD_BYTES;
    if (size > in->file.size - offset) size = in->file.size - offset;
    in->window = STR_NULL;
    arena_reset(in->window_mem);
    store_read read = {.offset = offset, .length = size};
    TRY(fetch(in, &read, in->window_mem, err));
    in->window = read.body;
    in->window_start = offset;
    return SILT_OK;
}

static void take_from_window(const plain_input *in, store_read *wanted) {
    int64_t skipped = wanted->offset - in->window_start, held = (int64_t)in->window.len - skipped;
    if (!in->window.ptr || skipped < 0 || held <= 0) return;
    if (held > wanted->length) held = wanted->length;
    memcpy(wanted->into, in->window.ptr + skipped, (size_t)held);
    wanted->into += held;
    wanted->offset += held;
    wanted->length -= held;
}

silt_status plain_input_read(plain_input *in, int64_t offset, int64_t length, char *into,
                             silt_error *err) {
    if (offset < 0 || length < 0 || length > in->file.size - offset)
        return error_set(err, SILT_IO, NULL, "could not read \"%.*s\": it ends too early",
                         STR_ARG(in->file.location));
    store_read wanted = {.offset = offset, .length = length};
    wanted.into = into;
    silt_status status = SILT_OK;
    pthread_mutex_lock(&in->lock);
    take_from_window(in, &wanted);
    if (wanted.length && length < FIRST_AHEAD_BYTES && offset == in->last_end) {
        status = move_window(in, wanted.offset, wanted.length, err);
        take_from_window(in, &wanted);
    }
    in->last_end = offset + length;
    pthread_mutex_unlock(&in->lock);
    return status == SILT_OK && wanted.length ? fetch(in, &wanted, NULL, err) : status;
}
