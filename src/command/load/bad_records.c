/* badRecordsPath: one file of JSON lines for each source file that has bad rows.
 *
 * It is written before the commit, so that no row is lost. Its name follows from the table and the
 * source file, so a load that is run again after a kill replaces it, and no row is there twice. */
#include "base/uri.h"
#include "command/load/load.h"

#include <inttypes.h>
#include <xxhash.h>

enum { NAME_BYTES = 100, BUFFER_BYTES = 1 << 20, START_BYTES = 32 << 10, MOST_TRIES = 5 };

typedef struct {
    const load_file *file;
    store_upload *upload;
    strbuf lines;
} record_file;

silt_status bad_records_check_path(const load *l, const session_table *table, silt_error *err) {
    str path = l->bad_records_path, root = location_real(l->mem, table->location);
    if (!path.ptr) return SILT_OK;
    if (str_eq(path, root) || location_within(root, path, NULL) ||
        str_find(path, STR("/_delta_log")) >= 0)
        return error_set(err, SILT_INVALID,
                         "Choose a folder outside it: VACUUM would delete the records.",
                         "badRecordsPath \"%.*s\" is inside a table's folder", STR_ARG(path));
    return feed_check_access(l->command->engine, path, err);
}

/* A forced load adds the good rows a second time, and so the bad ones too. */
static str record_location(const load *l, const session_table *table, const load_file *file) {
    str location = file->stored.location;
    str identity =
        str_format(l->mem, "%.*s %" PRId64 " %.*s", STR_ARG(location_real(l->mem, table->location)),
                   file->earlier_load, STR_ARG(location));
    strbuf name = {.mem = l->mem};
    str stem = str_clip(location_name(location), NAME_BYTES);
    for (size_t i = 0; i < stem.len; i++)
        strbuf_char(&name, strchr("*?[]{}\\", stem.ptr[i]) || (unsigned char)stem.ptr[i] < ' '
                               ? '_'
                               : stem.ptr[i]);
    strbuf_format(&name, "-%016" PRIx64 ".json", (uint64_t)XXH64(identity.ptr, identity.len, 0));
    return location_join(l->mem, l->bad_records_path, strbuf_str(&name));
}

static silt_status flush(record_file *f, silt_error *err) {
    TRY(store_upload_write(f->upload, strbuf_str(&f->lines), err));
    f->lines.len = 0;
    return SILT_OK;
}

static void start_record(strbuf *out, const load_file *file) {
    strbuf_text(out, "{\"path\":");
    json_quote(out, text_made_valid(out->mem, file->stored.location));
}

static silt_status add_record(void *context, const bad_row *row, const row_origin *origin,
                              silt_error *err) {
    record_file *f = context;
    strbuf *out = &f->lines;
    start_record(out, f->file);
    if (row->row < 0) strbuf_text(out, ",\"line\":null");
    else
        strbuf_format(out, ",\"line\":%" PRId64,
                      origin->line ? origin->line : row_in_file(row->row) + 1);
    strbuf_text(out, ",\"record\":");
    json_quote(out, origin->text);
    strbuf_text(out, ",\"reason\":");
    json_quote(out, text_made_valid(out->mem, row->reason));
    strbuf_text(out, "}\n");
    return out->len < BUFFER_BYTES ? SILT_OK : flush(f, err);
}

/* With no batch, the one row stands for a corrupt file. */
static silt_status try_file(const load *l, str location, const load_file *file, load_batch *b,
                            const bad_row *rows, size_t count, silt_error *err) {
    record_file f = {.file = file};
    TRY(store_upload_open(l->command->files, location, UPLOAD_REPLACE, &f.upload, err));
    f.lines.mem = arena_new();
    silt_status status = b ? l->format->trace(b, rows, count, add_record, &f, err)
                           : add_record(&f, rows, &(row_origin){0}, err);
    if (status == SILT_OK) status = flush(&f, err);
    arena_free(f.lines.mem);
    if (status == SILT_OK) return store_upload_finish(f.upload, NULL, err);
    store_upload_abort(f.upload);
    return status;
}

/* A rival load of the same file may take our draft for a dead one. */
static silt_status write_file(const load *l, str location, const load_file *file, load_batch *b,
                              const bad_row *rows, size_t count, silt_error *err) {
    for (int tries = 1;; tries++) {
        silt_status status = try_file(l, location, file, b, rows, count, err);
        if (status != SILT_NOT_FOUND || tries == MOST_TRIES) return status;
    }
}

/* On a local disk, a kill may have left a hidden draft of the records of one of these files. */
static silt_status find_drafts(const load *l, const load_files *files, str_list *out,
                               silt_error *err) {
    store_entries entries = {0};
    if (!location_is_local(l->bad_records_path)) return SILT_OK;
    TRY(store_list(l->command->files, l->bad_records_path,
                   &(store_listing){.prefix = STR(".silt-")}, l->mem, &entries, err));
    for (size_t i = 0; i < entries.count; i++) {
        store_read draft = {.location =
                                location_join(l->mem, l->bad_records_path, entries.items[i].name),
                            .length = START_BYTES,
                            .optional = true};
        TRY(store_get_many(l->command->files, &draft, 1, l->mem, err));
        strbuf start = {.mem = l->mem};
        for (size_t k = 0; k < files->count; k++) {
            start.len = 0;
            start_record(&start, &files->items[k]);
            if (str_has_prefix(draft.body, strbuf_str(&start)))
                VEC_PUSH(l->mem, out, draft.location);
        }
    }
    return SILT_OK;
}

static silt_status write_batch(load_batch *b, const session_table *table, map *written,
                               silt_error *err) {
    const bad_row *rows = b->bad_rows.items;
    for (size_t first = 0, end = 0; first < b->bad_rows.count; first = end) {
        int64_t index = rows[first].row >> ROW_BITS;
        while (end < b->bad_rows.count && rows[end].row >> ROW_BITS == index) end++;
        const load_file *file = &b->files.items[index];
        str location = record_location(b->load, table, file);
        TRY(write_file(b->load, location, file, b, rows + first, end - first, err));
        map_put(written, location, b);
    }
    return SILT_OK;
}

silt_status bad_records_write(load *l, const session_table *table, const load_files *files,
                              silt_error *err) {
    if (!l->bad_records_path.ptr) return SILT_OK;
    map written = {.mem = l->mem};
    for (size_t i = 0; i < l->batches.count; i++)
        TRY(write_batch(l->batches.items[i], table, &written, err));
    for (size_t i = 0; i < l->corrupt_files.count; i++) {
        const load_file *file = &l->corrupt_files.items[i].file;
        TRY(write_file(l, record_location(l, table, file), file, NULL,
                       &(bad_row){-1, l->corrupt_files.items[i].reason}, 1, err));
    }
    /* What an earlier attempt recorded of a file that has been mended since. */
    str_list stale = {0};
    TRY(find_drafts(l, files, &stale, err));
    for (size_t i = 0; i < files->count; i++) {
        str location = record_location(l, table, &files->items[i]);
        if (!map_get(&written, location)) VEC_PUSH(l->mem, &stale, location);
    }
    if (stale.count == 0) return SILT_OK;
    return store_delete(l->command->files, l->bad_records_path, stale.items, stale.count, err);
}
