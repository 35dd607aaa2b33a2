/* An object that is written piece by piece: with one put if it stays small, and otherwise in parts,
 * which the store shows to nobody until they are joined. */
#include "store/remote/upload.h"

#include "base/errand.h"
#include "base/random.h"
#include "store/ahead.h"
#include "store/remote/xml.h"

enum {
    /* S3 and GCS take 10,000 parts, of 5 MB to 5 GB but for the last. Azure takes more. */
    FIRST_PART_BYTES = 8 << 20,
    MOST_PARTS = 10000,
    PARTS_OF_ONE_SIZE = 1000,
};

typedef struct upload upload;

typedef struct {
    const upload *upload;
    size_t number;
    strbuf body; /* in an arena of its own, which is freed once it is sent */
    arena *mem;
    errand sending;
    ahead_room room; /* if it goes in the background */
    atomic_bool is_done;
    str etag;
} part;

struct upload {
    store_upload base;
    arena *mem;
    remote *remote;
    store *owner;
    object_name name;
    store_upload_kind kind;
    int64_t size;
    strbuf waiting;
    str id, mark;
    VEC(part *) parts;
    size_t collected; /* so many parts have no thread any more */
};

static silt_status call(const upload *u, object_call what, arena *mem, http_reply *reply,
                        silt_error *err) {
    what.upload_id = u->id;
    what.mark = u->mark;
    return remote_call(u->remote, u->name.location, what, mem, reply, err);
}

/* --- Parts --- */

/* R2 insists on parts of one size. */
static size_t part_size(const upload *u) {
    size_t doublings = str_is(u->name.scheme, "r2") ? 0 : u->parts.count / PARTS_OF_ONE_SIZE;
    return (size_t)FIRST_PART_BYTES << doublings;
}

static silt_status begin(upload *u, silt_error *err) {
    u->mark = uuid_new(u->mem);
    if (u->name.cloud == CLOUD_AZURE) return SILT_OK;
    http_reply reply;
    TRY(call(u, (object_call){.verb = OBJECT_BEGIN}, u->mem, &reply, err));
    u->id = xml_text(xml_parse(u->mem, reply.body), "UploadId");
    return u->id.len ? SILT_OK : remote_bad_reply(u->name.location, err);
}

static silt_status send_part(void *context, silt_error *err) {
    part *p = context;
    http_reply reply;
    object_call put = {.verb = OBJECT_PART, .part = p->number, .body = strbuf_str(&p->body)};
    silt_status status = call(p->upload, put, p->body.mem, &reply, err);
    p->etag = str_copy(p->mem, str_pairs_get(&reply.headers, STR("etag")));
    arena_free(p->body.mem);
    if (p->room.block) store_unreserve_ahead(p->upload->owner, p->room);
    atomic_store(&p->is_done, true);
    return status;
}

/* Takes the results of the parts that are done, or waits for all. Stops at a failure. */
static silt_status collect(upload *u, bool wait, silt_error *err) {
    while (u->collected < u->parts.count) {
        part *p = u->parts.items[u->collected];
        if (!wait && !atomic_load(&p->is_done)) break;
        u->collected++;
        TRY(errand_wait(&p->sending, err));
    }
    return SILT_OK;
}

static silt_status send_waiting(upload *u, silt_error *err) {
    if (!u->parts.count) TRY(begin(u, err));
    if (u->parts.count == MOST_PARTS)
        return error_set(err, SILT_LIMIT, "Write several smaller files.",
                         "could not write \"%.*s\": it is too large for the store",
                         STR_ARG(u->name.location));
    part *p = NEW(u->mem, part);
    *p = (part){
        .upload = u, .number = u->parts.count + 1, .body = u->waiting, .mem = arena_child(u->mem)};
    VEC_PUSH(u->mem, &u->parts, p);
    u->waiting = (strbuf){.mem = arena_new()};
    u->base.buffered = 0;
    if (!store_reserve_ahead(u->owner, p->body.len, &p->room) ||
        !errand_start(&p->sending, send_part, p))
        TRY(send_part(p, err));
    return collect(u, false, err);
}

static silt_status upload_write(store_upload *base, str bytes, silt_error *err) {
    upload *u = (upload *)base;
    u->size += (int64_t)bytes.len;
    while (bytes.len) {
        if (u->waiting.len == part_size(u)) TRY(send_waiting(u, err));
        size_t room = part_size(u) - u->waiting.len, taken = bytes.len < room ? bytes.len : room;
        strbuf_add(&u->waiting, str_slice(bytes, 0, taken));
        u->base.buffered = u->waiting.len;
        bytes = str_skip(bytes, taken);
    }
    return SILT_OK;
}

static silt_status upload_park(store_upload *base, silt_error *err) {
    upload *u = (upload *)base;
    if (u->waiting.len) TRY(send_waiting(u, err));
    return collect(u, true, err);
}

/* --- Finishing --- */

static silt_status put_whole(upload *u, store_entry *out, silt_error *err) {
    str location = u->name.location, body = strbuf_str(&u->waiting);
    if (u->kind == UPLOAD_NEW) return remote_put_new(u->remote, location, body, out, err);
    http_reply reply;
    TRY(call(u, (object_call){.verb = OBJECT_PUT, .body = body}, u->mem, &reply, err));
    *out = remote_entry(&reply, location, u->size);
    return SILT_OK;
}

static bool look(const upload *u, http_reply *reply) {
    silt_error ignored;
    return remote_call(u->remote, u->name.location, (object_call){.verb = OBJECT_STAT}, u->mem,
                       reply, &ignored) == SILT_OK;
}

static silt_status exists_already(const upload *u, silt_error *err) {
    return error_set(err, SILT_EXISTS, NULL, "\"%.*s\" exists already", STR_ARG(u->name.location));
}

/* A completion that is repeated, after a lost reply, fails though the first one worked. */
static silt_status settle(const upload *u, silt_status status, const http_reply *failed,
                          store_entry *out, silt_error *err) {
    http_reply there;
    bool seen = look(u, &there);
    str header = str_from(dialect_mark_header(u->name.cloud));
    if (seen && str_eq(str_pairs_get(&there.headers, header), u->mark)) {
        *out = remote_entry(&there, u->name.location, u->size);
        return SILT_OK;
    }
    if (u->kind != UPLOAD_NEW) return status;
    if (seen || (remote_says_exists(failed) && !failed->in_doubt)) return exists_already(u, err);
    if (!failed->in_doubt) return status;
    return error_set(err, SILT_OUTCOME_UNKNOWN, NULL, "%s; it may or may not have been written",
                     err->message);
}

static silt_status join_parts(upload *u, store_entry *out, silt_error *err) {
    TRY(upload_park(&u->base, err));
    http_reply reply;
    /* GCS takes no condition on an upload in parts. */
    if (u->kind == UPLOAD_NEW && u->name.cloud == CLOUD_GCS && look(u, &reply))
        return exists_already(u, err);
    str *etags = NEW_ARRAY(u->mem, str, u->parts.count);
    for (size_t i = 0; i < u->parts.count; i++) etags[i] = u->parts.items[i]->etag;
    object_call complete = {.verb = u->kind == UPLOAD_NEW ? OBJECT_COMPLETE_NEW : OBJECT_COMPLETE,
                            .part = u->parts.count,
                            .etags = etags};
    silt_status status = call(u, complete, u->mem, &reply, err);
    if (status != SILT_OK) return settle(u, status, &reply, out, err);
    *out = remote_entry(&reply, u->name.location, u->size);
    str etag = xml_text(xml_parse(u->mem, reply.body), "ETag");
    if (etag.len) out->tag = dialect_tag(etag);
    return SILT_OK;
}

static silt_status upload_finish(store_upload *base, store_entry *out, silt_error *err) {
    upload *u = (upload *)base;
    TRY(u->parts.count ? join_parts(u, out, err) : put_whole(u, out, err));
    out->name = STR_NULL;
    return SILT_OK;
}

/* Azure has no abort: it drops blocks that were never joined after a week. */
static void upload_close(store_upload *base, bool finished) {
    upload *u = (upload *)base;
    silt_error ignored;
    http_reply reply;
    while (collect(u, true, &ignored) != SILT_OK) continue;
    if (!finished && u->id.len)
        (void)!call(u, (object_call){.verb = OBJECT_ABORT}, u->mem, &reply, &ignored);
    arena_free(u->waiting.mem);
    arena_free(u->mem);
}

silt_status upload_to_remote(remote *r, store *owner, str location, store_upload_kind kind,
                             store_upload **out, silt_error *err) {
    arena *mem = arena_new();
    upload *u = NEW(mem, upload);
    *u = (upload){.base = {upload_write, upload_park, upload_finish, upload_close, 0},
                  .mem = mem,
                  .remote = r,
                  .owner = owner,
                  .kind = kind,
                  .waiting = {.mem = arena_new()}};
    silt_status status = object_name_parse(str_copy(mem, location), &u->name, err);
    if (status == SILT_OK) *out = &u->base;
    else upload_close(&u->base, false);
    return status;
}
