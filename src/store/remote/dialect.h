/* dialect.h: how one kind of object store spells requests and replies. A dialect does no I/O and
 * keeps no state; what it returns lives in the arena passed in. */
#pragma once

#include "store/remote/http.h"
#include "store/remote/object.h"

typedef enum {
    OBJECT_GET,
    OBJECT_STAT,
    OBJECT_PUT,
    OBJECT_PUT_NEW,
    OBJECT_LIST,
    OBJECT_DELETE,
    OBJECT_DELETE_MANY,
    /* An upload in parts. Azure has no step to begin or abort one. */
    OBJECT_BEGIN,
    OBJECT_PART,
    OBJECT_COMPLETE,
    OBJECT_COMPLETE_NEW,
    OBJECT_ABORT,
} object_verb;

typedef struct {
    object_verb verb;
    object_name name;
    int64_t offset, length; /* GET, as in store_read */
    str body;               /* PUT, PUT_NEW and PART */

    /* LIST. The prefix and `start_after` are whole keys. A store may also return earlier keys. */
    str prefix, start_after, page;
    bool recursive;
    size_t limit;

    const str *keys; /* DELETE_MANY */
    size_t key_count;

    /* Uploads. `mark` is random, and is kept with the object, so that it can be recognised. */
    str upload_id, mark;
    size_t part;      /* PART: its number, from 1. COMPLETE: how many there are. */
    const str *etags; /* COMPLETE: one for each part */
} object_call;

typedef struct {
    store_entries entries; /* named by their whole keys; a folder's may end in "/" */
    str next;              /* empty on the last page */
} object_page;

typedef struct {
    /* Adds the URL, the store's own headers and the signature to a request that has its method,
     * body and standard headers. crypto_load has succeeded. */
    silt_status (*address)(const object_call *call, const credential *key, arena *mem,
                           http_request *request, silt_error *err);
    /* False if the body is not a whole, valid page. */
    bool (*read_page)(str body, arena *mem, object_page *out);
    /* Whether a successful reply to DELETE_MANY says that none of its `count` keys is left. */
    bool (*deleted_all)(str body, size_t count, arena *mem);
    size_t batch_size;
} dialect;

extern const dialect s3_dialect; /* GCS's XML API too */
extern const dialect azure_dialect;

static inline const dialect *dialect_of(const object_name *name) {
    return name->cloud == CLOUD_AZURE ? &azure_dialect : &s3_dialect;
}

/* Whether the bucket goes in the path only for want of knowing better: nobody chose a style, and
 * the endpoint could have virtual hosts. */
bool s3_url_style_is_a_guess(str bucket, const credential *key);

/* What the dialects share. */

/* "http[s]://host[:port]" and the path after it, which may be empty. */
void dialect_split_endpoint(str endpoint, str *scheme, str *host, str *path);
void dialect_sort_pairs(str_pairs *pairs);
uint64_t dialect_tag(str etag);
void dialect_add_checksum(arena *mem, http_request *request); /* of its body */

const char *dialect_mark_header(cloud_kind cloud);
static inline bool dialect_is_ranged(const object_call *call) {
    return call->offset || call->length;
}
static inline bool dialect_completes(const object_call *call) {
    return call->verb == OBJECT_COMPLETE || call->verb == OBJECT_COMPLETE_NEW;
}

/* The error for a reply that is no success. Never SILT_OK. `origin` is the credentials'. */
MUST_CHECK silt_status dialect_error(const object_call *call, const http_reply *reply, str origin,
                                     arena *mem, silt_error *err);
str dialect_region(const http_reply *reply, arena *mem); /* the bucket's, if a refusal names it */
bool dialect_blames_region(const http_reply *reply, arena *mem);
bool dialect_blames_path_style(const http_reply *reply, arena *mem);
bool dialect_reached_bucket(const http_reply *reply); /* false if it may not have */
bool dialect_is_transient(const http_reply *reply);
/* S3 answers 200 before it has joined an upload's parts, and reports a failure in the body. */
bool dialect_failed_late(const http_reply *reply);
/* Whether other credentials might have been accepted. */
bool dialect_rejects_credentials(const http_reply *reply);
