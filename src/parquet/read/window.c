#include "parquet/read/window.h"

#include <pthread.h>
#include <stdlib.h>

enum { NEXT_HEADER_BYTES = 1024 };

struct fetch_ahead {
    const parquet_file *file;
    parquet_extent extent;
    parquet_buffer bytes;
    pthread_t thread;
    silt_status status;
    silt_error error;
};

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static bool covers(parquet_extent extent, int64_t offset) {
    return offset >= extent.offset && offset < extent_end(extent);
}

/* The rest of the first wanted extent that ends after `offset`. */
static parquet_extent wanted_from(const byte_window *w, int64_t offset) {
    for (size_t i = 0; i < w->wanted.count; i++) {
        parquet_extent next = w->wanted.items[i];
        if (covers(next, offset)) return (parquet_extent){offset, extent_end(next) - offset};
        if (next.offset > offset) return next;
    }
    return (parquet_extent){offset, 0};
}

parquet_extent window_next_extent(const byte_window *window, int64_t offset) {
    parquet_extent next = wanted_from(window, offset);
    /* A small rest is not worth a request of its own. */
    if (next.length > window->usual_length + window->usual_length / 4)
        next.length = window->usual_length;
    return next;
}

void window_lend(byte_window *window, parquet_extent extent, const void *bytes) {
    window->held = extent;
    window->bytes = bytes;
}

/* --- Fetching ahead --- */

static void *run_fetch(void *argument) {
    fetch_ahead *ahead = argument;
    ahead->status =
        file_read(ahead->file, &(file_range){ahead->extent, ahead->bytes.bytes}, 1, &ahead->error);
    return NULL;
}

static void free_ahead(byte_window *w) {
    buffer_free(&w->ahead->bytes);
    free(w->ahead);
    w->ahead = NULL;
}

/* Where memory or a thread cannot be had, the bytes are fetched when they are needed. */
static void start_ahead(byte_window *w) {
    parquet_extent next = window_next_extent(w, extent_end(w->held));
    if (!next.length || file_at_hand(w->file, next).ptr) return;
    fetch_ahead *ahead = w->ahead = malloc(sizeof *ahead);
    if (!ahead) return;
    *ahead = (fetch_ahead){w->file, next, .bytes.memory = w->own.memory};
    if (buffer_renew(&ahead->bytes, (size_t)next.length, &ahead->error) != SILT_OK ||
        pthread_create(&ahead->thread, NULL, run_fetch, ahead) != 0)
        free_ahead(w);
}

/* Appends what was fetched ahead, if it goes on from the bytes held. */
static silt_status collect_ahead(byte_window *w, silt_error *err) {
    fetch_ahead *ahead = w->ahead;
    int64_t from = w->held.offset + (int64_t)w->own.size;
    if (from < ahead->extent.offset) return SILT_OK;
    pthread_join(ahead->thread, NULL);
    silt_status status = ahead->status;
    if (status != SILT_OK) *err = ahead->error;
    else if (covers(ahead->extent, from))
        status = buffer_append(&w->own, ahead->bytes.bytes + (from - ahead->extent.offset),
                               (size_t)(extent_end(ahead->extent) - from), err);
    free_ahead(w);
    return status;
}

/* --- Moving on --- */

static silt_status keep_from(byte_window *w, int64_t offset, silt_error *err) {
    size_t size = covers(w->held, offset) ? (size_t)(extent_end(w->held) - offset) : 0;
    const uint8_t *kept = size ? w->bytes + (offset - w->held.offset) : NULL;
    w->held = (parquet_extent){offset, 0};
    TRY(buffer_renew(&w->own, size, err)); /* which moves nothing if the bytes are its own */
    if (size) memmove(w->own.bytes, kept, size);
    return SILT_OK;
}

static silt_status read_more(byte_window *w, int64_t needed, silt_error *err) {
    int64_t from = w->held.offset + (int64_t)w->own.size, length = needed;
    parquet_extent usual = window_next_extent(w, from);
    if (usual.offset == from) {
        int64_t with_header = least(needed + NEXT_HEADER_BYTES, wanted_from(w, from).length);
        if (with_header > length) length = with_header;
        if (usual.length > length) length = usual.length;
    }
    TRY(buffer_reserve(&w->own, (size_t)length, err));
    TRY(file_read(w->file, &(file_range){{from, length}, buffer_end(&w->own)}, 1, err));
    w->own.size += (size_t)length;
    return SILT_OK;
}

static silt_status move_to(byte_window *w, parquet_extent extent, silt_error *err) {
    parquet_extent rest = {extent.offset, w->file->size - extent.offset};
    str at_hand = file_at_hand(w->file, rest);
    if (at_hand.ptr) {
        window_lend(w, rest, at_hand.ptr);
        return SILT_OK;
    }
    TRY(keep_from(w, extent.offset, err));
    if (w->ahead) TRY(collect_ahead(w, err));
    if ((int64_t)w->own.size < extent.length)
        TRY(read_more(w, extent.length - (int64_t)w->own.size, err));
    window_lend(w, (parquet_extent){extent.offset, (int64_t)w->own.size}, w->own.bytes);
    return SILT_OK;
}

silt_status window_view(byte_window *w, parquet_extent extent, byte_cursor *out, silt_error *err) {
    if (!w->bytes || extent.offset < w->held.offset || extent_end(extent) > extent_end(w->held))
        TRY(move_to(w, extent, err));
    /* Not at once, since a query with a LIMIT may want no more than the first pages. */
    if (w->file->is_remote && !w->ahead && extent_end(extent) - w->held.offset > w->held.length / 8)
        start_ahead(w);
    *out = (byte_cursor){w->bytes + (extent.offset - w->held.offset), w->bytes + w->held.length};
    return SILT_OK;
}

void window_close(byte_window *window) {
    if (window->ahead) {
        pthread_join(window->ahead->thread, NULL);
        free_ahead(window);
    }
    buffer_free(&window->own);
}
