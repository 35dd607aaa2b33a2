/* What running out of memory does to a session: its statement stops as if it were interrupted. */
#include "api/handles.h"
#include "protocol/deletion_vector.h"

static void stop_statement(void *context) {
    silt_session *handle = context;
    handle->is_short_of_memory = true;
    silt_interrupt(handle);
}

static void *bitmap_zeroed(size_t count, size_t size) {
    return sure_zeroed(count * size);
}

/* CRoaring does not always look whether it got what it asked for. */
__attribute__((constructor)) static void give_bitmaps_sure_memory(void) {
    roaring_init_memory_hook((roaring_memory_t){sure_alloc, sure_realloc, bitmap_zeroed, sure_free,
                                                sure_aligned, sure_free});
}

void api_watch_memory(silt_session *handle) {
    handle->listener = (shortage_listener){.notify = stop_statement, .context = handle};
    reserve_listen(&handle->listener);
}

silt_status api_name_shortage(const silt_session *handle, silt_status status, silt_error *err) {
    if (status != SILT_INTERRUPTED || !handle->is_short_of_memory) return status;
    return error_set(err, SILT_LIMIT,
                     "Free memory, lower memory_limit, or do the work in smaller statements.",
                     "the statement was stopped, because the process ran out of memory");
}
