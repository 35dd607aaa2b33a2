/* An object that is written piece by piece, and put at the finish. */
#include "store/remote/remote.h"

typedef struct {
    store_upload base;
    remote *remote;
    str location;
    strbuf waiting;
} upload;

static silt_status upload_write(store_upload *base, str bytes, silt_error *err) {
    (void)err;
    strbuf_add(&((upload *)base)->waiting, bytes);
    return SILT_OK;
}

static silt_status upload_finish(store_upload *base, store_entry *out, silt_error *err) {
    upload *u = (upload *)base;
    TRY(remote_put(u->remote, u->location, strbuf_str(&u->waiting), err));
    TRY(remote_stat(u->remote, u->location, out, err));
    out->name = STR_NULL;
    return SILT_OK;
}

static void upload_close(store_upload *base, bool finished) {
    (void)finished;
    arena_free(((upload *)base)->waiting.mem);
}

silt_status remote_upload(remote *r, str location, store_upload **out, silt_error *err) {
    (void)err;
    arena *mem = arena_new();
    upload *u = NEW(mem, upload);
    *u = (upload){
        {upload_write, upload_finish, upload_close}, r, str_copy(mem, location), {.mem = mem}};
    *out = &u->base;
    return SILT_OK;
}
