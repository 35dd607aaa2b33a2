#include "catalog/atomic/files.h"

#include "base/json.h"
#include "base/uri.h"
#include "log/listing.h"

#include <inttypes.h>

#define HINT_FILE "_last_summary"
#define RESTORE_HINT "Restore that file from a backup."

str atomic_entry_location(const atomic_place *place, int64_t version, arena *mem) {
    return str_format(mem, "%s/%020" PRId64 ".json", place->folder.ptr, version);
}

str atomic_summary_location(const atomic_place *place, int64_t version, arena *mem) {
    return str_format(mem, "%s/%020" PRId64 ".summary.json", place->folder.ptr, version);
}

silt_status atomic_list(const atomic_place *place, int64_t first, arena *mem, atomic_listing *out,
                        silt_error *err) {
    store_entries found;
    store_listing how = {.start_after = str_format(mem, "%020" PRId64, first)};
    TRY(store_list(place->files, place->folder, &how, mem, &found, err));
    *out = (atomic_listing){0};
    for (size_t i = 0; i < found.count; i++) {
        const store_entry *it = &found.items[i];
        atomic_file file = {.modified_ms = it->modified_ms, .tag = it->tag};
        str rest;
        if (it->is_folder || !log_name_version(it->name, &file.version, &rest)) continue;
        file.location = location_join(mem, place->folder, it->name);
        if (str_is(rest, "json")) VEC_PUSH(mem, &out->entries, file);
        else if (str_is(rest, "summary.json")) VEC_PUSH(mem, &out->summaries, file);
    }
    return SILT_OK;
}

static silt_status parse_file(const atomic_file *file, str text, arena *mem, atomic_entry *out,
                              silt_error *err) {
    silt_status status = atomic_entry_parse(mem, text, out, err);
    if (status == SILT_OK && out->version != file->version)
        status = error_set(err, SILT_CORRUPT, NULL, "it holds version %" PRId64, out->version);
    if (status == SILT_OK) return SILT_OK;
    if (status == SILT_UNSUPPORTED)
        return error_prefix(err, status, "could not read \"%s\"", file->location.ptr);
    bool is_summary = str_has_suffix(file->location, STR(".summary.json"));
    return error_set(err, status,
                     is_summary ? "Restore that file from a backup or, if the log has an older "
                                  "summary or starts at version 0, delete it."
                                : RESTORE_HINT,
                     "\"%s\", in an atomic schema's log, is damaged: %s", file->location.ptr,
                     err->message);
}

silt_status atomic_read(const atomic_place *place, const atomic_file *files, size_t count,
                        arena *mem, atomic_entries *out, silt_error *err) {
    if (count == 0) return SILT_OK;
    store_read *reads = NEW_ARRAY(mem, store_read, count);
    for (size_t i = 0; i < count; i++) reads[i].location = files[i].location;
    TRY(store_get_many(place->files, reads, count, mem, err));
    for (size_t i = 0; i < count; i++) {
        atomic_entry entry;
        TRY(parse_file(&files[i], reads[i].body, mem, &entry, err));
        VEC_PUSH(mem, out, entry);
    }
    return SILT_OK;
}

silt_status atomic_read_one(const atomic_place *place, int64_t version, str location, arena *mem,
                            atomic_entry *out, silt_error *err) {
    str text;
    TRY(store_get(place->files, location, mem, &text, err));
    return parse_file(&(atomic_file){.version = version, .location = location}, text, mem, out,
                      err);
}

silt_status atomic_replay(const atomic_place *place, const atomic_entry *entries, size_t count,
                          atomic_state *state, silt_error *err) {
    for (size_t i = 0; i < count; i++) {
        bool is_next = entries[i].version == state->version + 1;
        if (!is_next || !str_eq(entries[i].previous_id, state->id))
            return error_set(err, SILT_CORRUPT, RESTORE_HINT,
                             "\"%s\", in an atomic schema's log, %s",
                             atomic_entry_location(place, state->version + 1, state->mem).ptr,
                             is_next ? "does not follow from the entry before it" : "is missing");
        atomic_state_apply(state, &entries[i]);
    }
    return SILT_OK;
}

silt_status atomic_read_hint(const atomic_place *place, arena *mem, int64_t *out, silt_error *err) {
    store_read read = {.location = location_join(mem, place->folder, STR(HINT_FILE)),
                       .optional = true};
    TRY(store_get_many(place->files, &read, 1, mem, err));
    yyjson_val *hint;
    silt_error ignored;
    bool parsed = read.body.ptr && json_parse(mem, read.body, 0, &hint, &ignored) == SILT_OK;
    *out = parsed ? json_get_int(hint, "version", -1) : -1;
    return SILT_OK;
}

silt_status atomic_write_summary(const atomic_place *place, const atomic_state *state,
                                 bool is_newest, arena *mem, silt_error *err) {
    atomic_entry summary = atomic_state_summary(state, mem);
    silt_status status =
        store_put_new(place->files, atomic_summary_location(place, state->version, mem),
                      atomic_entry_text(mem, &summary), NULL, err);
    if (status != SILT_OK && status != SILT_EXISTS)
        return status == SILT_OUTCOME_UNKNOWN ? SILT_IO : status;
    if (!is_newest) return SILT_OK;
    return store_put(place->files, location_join(mem, place->folder, STR(HINT_FILE)),
                     str_format(mem, "{\"version\":%" PRId64 "}\n", state->version), err);
}
