#include "store/store.h"

void store_close(store *s) {
    if (s) s->ops->close(s);
}

silt_status store_get(store *s, str location, arena *mem, str *out, silt_error *err) {
    store_read read = {.location = location};
    TRY(s->ops->get(s, &read, 1, mem, err));
    *out = read.body;
    return SILT_OK;
}

silt_status store_get_many(store *s, store_read *reads, size_t count, arena *mem, silt_error *err) {
    return count ? s->ops->get(s, reads, count, mem, err) : SILT_OK;
}

silt_status store_stat(store *s, str location, store_entry *out, silt_error *err) {
    return s->ops->stat(s, location, out, err);
}

silt_status store_list(store *s, str folder, const store_listing *how, arena *mem,
                       store_entries *out, silt_error *err) {
    const store_listing one_level = {0};
    return s->ops->list(s, folder, how ? how : &one_level, mem, out, err);
}

silt_status store_put_new(store *s, str location, str body, store_entry *out, silt_error *err) {
    store_entry unwanted;
    return s->ops->put_new(s, location, body, out ? out : &unwanted, err);
}

silt_status store_put(store *s, str location, str body, silt_error *err) {
    return s->ops->put(s, location, body, err);
}

silt_status store_copy(store *s, str from, str to, silt_error *err) {
    return s->ops->copy(s, from, to, err);
}

silt_status store_link(store *s, str from, str to, silt_error *err) {
    return s->ops->link(s, from, to, err);
}

silt_status store_rename(store *s, str from, str to, silt_error *err) {
    return s->ops->rename(s, from, to, err);
}

silt_status store_sync(store *s, str root, const str *locations, size_t count, silt_error *err) {
    return count ? s->ops->sync(s, root, locations, count, err) : SILT_OK;
}

silt_status store_make_folder(store *s, str folder, silt_error *err) {
    return s->ops->make_folder(s, folder, err);
}

silt_status store_delete(store *s, str root, const str *locations, size_t count, silt_error *err) {
    return count ? s->ops->remove(s, root, locations, count, err) : SILT_OK;
}

silt_status store_remove_tree(store *s, str folder, silt_error *err) {
    return s->ops->remove_tree(s, folder, err);
}

silt_status store_upload_open(store *s, str location, store_upload_kind kind, store_upload **out,
                              silt_error *err) {
    return s->ops->upload(s, location, kind, out, err);
}

silt_status store_upload_write(store_upload *u, str bytes, silt_error *err) {
    return bytes.len ? u->write(u, bytes, err) : SILT_OK;
}

silt_status store_upload_park(store_upload *u, silt_error *err) {
    return u->park ? u->park(u, err) : SILT_OK;
}

size_t store_upload_buffered(const store_upload *u) {
    return u->buffered;
}

silt_status store_upload_finish(store_upload *u, store_entry *out, silt_error *err) {
    store_entry unwanted;
    silt_status status = u->finish(u, out ? out : &unwanted, err);
    u->close(u, status == SILT_OK);
    return status;
}

void store_upload_abort(store_upload *u) {
    if (u) u->close(u, false);
}
