#include "catalog/atomic/publish.h"

#include "base/random.h"
#include "base/uri.h"
#include "log/listing.h"

#include <inttypes.h>

str atomic_staged_location(str root, str staged, arena *mem) {
    return str_format(mem, "%.*s/_delta_log/" STAGED_FOLDER "/%.*s", STR_ARG(root),
                      STR_ARG(staged));
}

static str published_location(str root, int64_t version, arena *mem) {
    return str_format(mem, "%.*s/_delta_log/%020" PRId64 ".json", STR_ARG(root), version);
}

static silt_status write_unique(store *files, str location, str body, silt_error *err) {
    store_upload *upload;
    TRY(store_upload_open(files, location, UPLOAD_UNIQUE, &upload, err));
    silt_status status = store_upload_write(upload, body, err);
    if (status == SILT_OK) return store_upload_finish(upload, NULL, err);
    store_upload_abort(upload);
    return status;
}

silt_status atomic_stage(store *files, str root, str lines, arena *mem, atomic_table *table,
                         silt_error *err) {
    table->version++;
    table->staged = str_format(mem, "%020" PRId64 ".%s.json", table->version, uuid_new(mem).ptr);
    table->size = (int64_t)lines.len;
    table->published_tag = 0;
    str location = atomic_staged_location(root, table->staged, mem);
    str top =
        table->version == 0 ? location_parent(root) : location_parent(location_parent(location));
    silt_status status = write_unique(files, location, lines, err);
    if (status == SILT_OK) status = store_sync(files, top, &location, 1, err);
    /* A staged file that no entry names is no commit, whether or not it landed. */
    bool misleads =
        status == SILT_OUTCOME_UNKNOWN || status == SILT_EXISTS || status == SILT_NOT_FOUND;
    return misleads ? SILT_IO : status;
}

silt_status atomic_find_published(store *files, str root, atomic_table *table, arena *mem,
                                  store_entry *out, silt_error *err) {
    str location = published_location(root, table->version, mem);
    silt_status status = store_stat(files, location, out, err);
    if (status != SILT_OK) return status == SILT_NOT_FOUND ? SILT_OK : status;
    if (table->staged.ptr && out->size != table->size)
        return error_set(err, SILT_CORRUPT,
                         "Move that file away: silt then publishes the ratified one in its place.",
                         "\"%s\" is not the commit that its atomic schema ratified", location.ptr);
    table->published_tag = out->tag;
    return SILT_OK;
}

silt_status atomic_publish(store *files, str root, atomic_table *table, str lines, arena *mem,
                           store_entry *out, silt_error *err) {
    str to = published_location(root, table->version, mem);
    bool sends = lines.ptr && !location_is_local(root);
    silt_status status =
        sends ? store_put_new(files, to, lines, out, err)
              : store_link(files, atomic_staged_location(root, table->staged, mem), to, err);
    if (status == SILT_OK && sends) {
        table->published_tag = out->tag;
        return SILT_OK;
    }
    if (status != SILT_OK && status != SILT_EXISTS && status != SILT_NOT_FOUND)
        return status == SILT_OUTCOME_UNKNOWN ? SILT_IO : status;
    TRY(atomic_find_published(files, root, table, mem, out, err));
    if (table->published_tag != 0) return SILT_OK;
    return error_set(err, SILT_CORRUPT, "Restore the missing commit file from a backup.",
                     "version %" PRId64 " of table \"%.*s\" is neither in its log nor staged",
                     table->version, STR_ARG(root));
}

silt_status atomic_ensure_published(store *files, str root, atomic_table *table, arena *mem,
                                    silt_error *err) {
    store_entry file;
    if (table->published_tag != 0 || !table->staged.ptr) return SILT_OK;
    TRY(atomic_find_published(files, root, table, mem, &file, err));
    if (table->published_tag != 0) return SILT_OK;
    return atomic_publish(files, root, table, STR_NULL, mem, &file, err);
}
