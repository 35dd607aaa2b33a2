/* The files of a scan, whether they are a snapshot's packed list or an array that was given, and
 * what the log says of each. */
#include "base/uri.h"
#include "protocol/partition.h"
#include "scan/state.h"

silt_status scan_load_files(scan *s, silt_error *err) {
    if (s->options.files || s->list || !s->table.snap) return SILT_OK;
    TRY(snapshot_files(s->table.snap, &s->list, err));
    s->file_count = file_list_count(s->list);
    return SILT_OK;
}

str scan_file_location(const scan *s, size_t file, arena *mem) {
    str logged = s->list ? file_list_path(s->list, file) : s->options.files[file].path;
    return location_resolve(mem, s->table.root, logged);
}

int64_t scan_file_size(const scan *s, size_t file) {
    return s->list ? file_list_size(s->list, file) : s->options.files[file].size;
}

int64_t scan_file_records(const scan *s, size_t file) {
    if (s->list) return file_list_records(s->list, file);
    int64_t records;
    return stats_num_records(s->options.files[file].stats, &records) ? records : -1;
}

int64_t scan_file_live_rows(const scan *s, size_t file) {
    if (s->options.rows || s->options.changes) return -1;
    const dv_descriptor *vector = scan_file_vector(s, file);
    int64_t records = scan_file_records(s, file);
    int64_t deleted = vector ? vector->cardinality : 0;
    return deleted >= 0 && records >= deleted ? records - deleted : -1;
}

const dv_descriptor *scan_file_vector(const scan *s, size_t file) {
    return s->list ? file_list_vector(s->list, file) : s->options.files[file].deletion_vector;
}

const str_pairs *scan_file_partition(const scan *s, size_t file) {
    return s->list ? file_list_partition(s->list, file) : &s->options.files[file].partition_values;
}

add_file scan_file_get(const scan *s, size_t file, arena *scratch) {
    return s->list ? file_list_get(s->list, file, scratch) : s->options.files[file];
}

static scalar integer_if(bool present, int64_t value) {
    return (scalar){TYPE_LONG, .is_null = !present, .integer = value};
}

static scalar text_value(str text) {
    return (scalar){TYPE_STRING, .is_null = !text.ptr, .bytes = text};
}

static scalar instant_value(int64_t epoch_ms) {
    scalar value = {.kind = TYPE_TIMESTAMP};
    value.is_null = __builtin_mul_overflow(epoch_ms, 1000, &value.integer);
    return value;
}

static scalar own_value(const scan *s, column_origin origin, size_t file, arena *scratch) {
    switch (origin) {
    case ORIGIN_FILE: return integer_if(true, (int64_t)file);
    case ORIGIN_PATH: return text_value(scan_file_location(s, file, scratch));
    case ORIGIN_URI:
        return text_value(location_to_uri(scratch, scan_file_location(s, file, scratch)));
    case ORIGIN_FILE_NAME: return text_value(location_name(scan_file_location(s, file, scratch)));
    case ORIGIN_FILE_SIZE: return integer_if(true, scan_file_size(s, file));
    case ORIGIN_FILE_TIME: return instant_value(scan_file_get(s, file, scratch).modification_time);
    case ORIGIN_ROW_ID:
    case ORIGIN_ROW_VERSION: {
        add_file add = scan_file_get(s, file, scratch);
        return origin == ORIGIN_ROW_ID
                   ? integer_if(add.has_base_row_id, add.base_row_id)
                   : integer_if(add.has_default_row_commit_version, add.default_row_commit_version);
    }
    case ORIGIN_CHANGE_TYPE: return text_value(str_from(s->options.changes[file].type));
    case ORIGIN_CHANGE_VERSION: return integer_if(true, s->options.changes[file].version);
    case ORIGIN_CHANGE_TIME: return instant_value(s->options.changes[file].timestamp_ms);
    default: return integer_if(true, 0); /* where the file and its rows start */
    }
}

silt_status scan_logged_value(const scan *s, const scan_column *column, size_t file, arena *scratch,
                              scalar *out, silt_error *err) {
    const schema_field *field = column->field;
    if (column->origin == ORIGIN_STORED) *out = scalar_null(field->type);
    else if (column->origin != ORIGIN_PARTITION) *out = own_value(s, column->origin, file, scratch);
    if (column->origin != ORIGIN_PARTITION) return SILT_OK;
    str text = partition_text(scan_file_partition(s, file), field->physical_name);
    silt_status status = partition_parse(field->type, text, out, err);
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, status, "partition column \"%.*s\" of file \"%s\"",
                        STR_ARG(field->name), scan_file_location(s, file, scratch).ptr);
}
