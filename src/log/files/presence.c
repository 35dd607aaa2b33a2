#include "log/files/presence.h"

#include "base/uri.h"
#include "protocol/deletion_vector.h"

silt_status presence_open(const delta_log *log, arena *mem, file_presence *out, silt_error *err) {
    *out = (file_presence){log, mem, !location_is_local(log_root(log)), {.mem = mem}};
    store_entries entries = {0};
    if (out->is_listed)
        TRY(store_list(log_store(log), log_root(log), &(store_listing){.recursive = true}, mem,
                       &entries, err));
    for (size_t i = 0; i < entries.count; i++)
        map_put(&out->listed, entries.items[i].name, &entries.items[i]);
    return SILT_OK;
}

static silt_status note_if_missing(const file_presence *presence, str location, str *missing,
                                   silt_error *err) {
    str relative;
    if (presence->is_listed && location_within(log_root(presence->log), location, &relative)) {
        if (!map_get(&presence->listed, relative)) *missing = location;
        return SILT_OK;
    }
    store_entry entry;
    silt_status status = store_stat(log_store(presence->log), location, &entry, err);
    if (status != SILT_NOT_FOUND) return status;
    *missing = location;
    return SILT_OK;
}

silt_status presence_check(const file_presence *presence, const file_record *record, arena *scratch,
                           record_files *out, silt_error *err) {
    str root = log_root(presence->log);
    *out = (record_files){.data = location_resolve(scratch, root, record_path(record))};
    TRY(monitor_check(log_monitor(presence->log), err));
    if (record_vector(record))
        TRY(dv_location(scratch, root, record_vector(record), &out->vector, err));
    if (out->vector.ptr) TRY(note_if_missing(presence, out->vector, &out->missing, err));
    return note_if_missing(presence, out->data, &out->missing, err);
}
