#include "engine/write/output.h"

#include "base/clock.h"
#include "base/uri.h"
#include "engine/data_file.h"
#include "engine/scan.h"
#include "parquet/write/vector_stats.h"
#include "protocol/partition.h"
#include "protocol/property.h"
#include "store/ahead.h"

#include <assert.h>

#define CHANGE_DATA_FOLDER "_change_data"
#define DEFAULT_FILE_BYTES (INT64_C(128) << 20)

enum { GUESSED_VALUE_BYTES = 16, GROUPS_IN_MEMORY = 8, FEWEST_GROUP_BYTES = 256 << 10 };

bool writer_stores(const writer *w, const schema_field *field) {
    return field_is_stored(w->target.protocol, w->target.metadata, field);
}

static data_type *without_void(arena *mem, data_type *type) {
    if (!type || !type_is_nested(type) || !type_contains(type, TYPE_VOID)) return type;
    data_type *kept = NEW(mem, data_type);
    *kept = *type;
    kept->key = without_void(mem, type->key);
    kept->element = without_void(mem, type->element);
    kept->fields = (field_list){0};
    for (size_t i = 0; i < type->fields.count; i++) {
        schema_field field = type->fields.items[i];
        field.type = without_void(mem, field.type);
        if (field.type->kind != TYPE_VOID) VEC_PUSH(mem, &kept->fields, field);
    }
    return kept;
}

static void add_extra(outputs *o, const char *name, str physical_name, type_kind kind) {
    VEC_PUSH(o->mem, &o->fields,
             (schema_field){.name = str_from(name),
                            .physical_name = physical_name,
                            .type = type_new(o->mem, kind),
                            .nullable = true});
}

static void choose_fields(outputs *o) {
    const write_target *table = &o->writer->target;
    for (size_t i = 0; i < table->schema->fields.count; i++) {
        schema_field field = table->schema->fields.items[i];
        field.type = without_void(o->mem, field.type);
        if (writer_stores(o->writer, &field)) VEC_PUSH(o->mem, &o->fields, field);
    }
    if (o->options.change_data)
        add_extra(o, CHANGE_TYPE_COLUMN, STR(CHANGE_TYPE_COLUMN), TYPE_STRING);
    str row_id = property_text(table->metadata, PROPERTY_ROW_ID_COLUMN);
    str row_version = property_text(table->metadata, PROPERTY_ROW_COMMIT_VERSION_COLUMN);
    o->options.row_tracking &= row_id.ptr && row_version.ptr;
    if (!o->options.row_tracking) return;
    add_extra(o, SCAN_ROW_ID, row_id, TYPE_LONG);
    add_extra(o, SCAN_ROW_VERSION, row_version, TYPE_LONG);
}

static void choose_sizes(outputs *o) {
    const write_target *table = &o->writer->target;
    int64_t wanted = o->options.file_bytes;
    if (!wanted) wanted = property_int(table->metadata, PROPERTY_TARGET_FILE_SIZE);
    o->file_bytes = o->options.one_file ? INT64_MAX : wanted ? wanted : DEFAULT_FILE_BYTES;
    /* A file ends only between row groups, so small files need small groups. */
    int64_t rows =
        o->file_bytes / GUESSED_VALUE_BYTES / (int64_t)(o->fields.count + !o->fields.count);
    o->group_rows = !wanted || rows > PARQUET_GROUP_ROWS ? PARQUET_GROUP_ROWS
                    : rows < VECTOR_ROWS                 ? VECTOR_ROWS
                                                         : rows;
    size_t share = o->means.memory_limit / o->means.threads / GROUPS_IN_MEMORY;
    o->group_bytes = share > PARQUET_GROUP_BYTES  ? PARQUET_GROUP_BYTES
                     : share < FEWEST_GROUP_BYTES ? FEWEST_GROUP_BYTES
                                                  : share;
}

outputs *outputs_begin(const writer *w, const put_options *options) {
    outputs *o = NEW(w->mem, outputs);
    *o = (outputs){.writer = w,
                   .options = options ? *options : (put_options){0},
                   .means = sink_means_of(w->engine),
                   .is_remote = !location_is_local(w->target.root),
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .mem = arena_child(w->mem)};
    choose_fields(o);
    choose_sizes(o);
    parquet_options format = parquet_table_options(o->mem, w->target.metadata, w->target.schema);
    o->layout = parquet_layout_new(o->mem, &o->fields, &format);
    o->codec = parquet_codec_name(format.codec);
    return o;
}

file_series *outputs_add_series(outputs *o, const str_pairs *partition) {
    pthread_mutex_lock(&o->lock);
    file_series *series = NEW(o->mem, file_series);
    series->all = o;
    if (partition) series->partition = *partition;
    VEC_PUSH(o->mem, &o->series, series);
    pthread_mutex_unlock(&o->lock);
    return series;
}

static silt_status upload_bytes(void *context, str bytes, silt_error *err) {
    return store_upload_write(context, bytes, err);
}

static silt_status open_file(file_series *series, silt_error *err) {
    outputs *o = series->all;
    const writer *w = o->writer;
    bool changes = o->options.change_data, is_partitioned = series->partition.count > 0;
    pthread_mutex_lock(&o->lock);
    series->path = str_format(
        o->mem, "%s%s%s%s.%s.parquet", changes ? CHANGE_DATA_FOLDER "/" : "",
        is_partitioned ? partition_folder(o->mem, &series->partition).ptr : "",
        is_partitioned ? "/" : "", data_file_stem(o->mem, changes ? "cdc" : "part").ptr, o->codec);
    str location = location_join(o->mem, w->target.root, series->path);
    pthread_mutex_unlock(&o->lock);
    TRY(store_upload_open(w->files, location, UPLOAD_UNIQUE, &series->upload, err));
    series->file = parquet_writer_new(o->layout, (parquet_output){upload_bytes, series->upload});
    o->open_files++;
    return SILT_OK;
}

silt_status series_append(file_series *series, const encoded_group *group, silt_error *err) {
    if (!group) return SILT_OK;
    TRY(monitor_check(series->all->writer->engine->watch, err));
    if (!series->file) TRY(open_file(series, err));
    TRY(parquet_append(series->file, group, err));
    bool is_full = parquet_writer_bytes(series->file) >= series->all->file_bytes;
    return is_full ? series_close(series, err) : SILT_OK;
}

static void note_file(file_series *series) {
    static str_pair NO_NAN_TAG = {{TAG_NO_NAN, sizeof TAG_NO_NAN - 1}, {"true", 4}};
    static const file_extras NO_NAN = {.tags = {&NO_NAN_TAG, 1, 1}};
    outputs *o = series->all;
    const column_list *columns = &o->writer->stats_columns;
    int64_t rows = parquet_writer_rows(series->file);
    add_file add = {.partition_values = series->partition,
                    .size = parquet_writer_bytes(series->file),
                    .modification_time = clock_now_ms(),
                    .data_change = true};
    arena *scratch = arena_new();
    if (!o->options.change_data) {
        column_stats *values = NEW_ARRAY(scratch, column_stats, columns->count);
        for (size_t i = 0; i < columns->count; i++)
            values[i] = parquet_writer_stats(series->file, &columns->items[i]);
        add.stats = vector_stats_json(scratch, rows, columns, values);
        if (parquet_writer_has_no_nan(series->file)) add.extras = &NO_NAN;
    }
    strbuf path = {.mem = scratch};
    uri_encode(&path, series->path, "/=");
    pthread_mutex_lock(&o->lock);
    add.path = str_copy(o->mem, strbuf_str(&path));
    add.stats = str_copy(o->mem, add.stats);
    VEC_PUSH(o->mem, &series->done, add);
    pthread_mutex_unlock(&o->lock);
    series->rows += rows;
    arena_free(scratch);
}

/* --- Closing --- */

struct closing_file {
    closing_file *next;
    arena *mem;
    store *files;
    store_upload *upload;
    ahead_room room;
    errand sending;
};

static silt_status send_closing(void *context, silt_error *err) {
    closing_file *c = context;
    silt_status status = store_upload_finish(c->upload, NULL, err);
    store_unreserve_ahead(c->files, c->room);
    return status;
}

/* Sets `*waited` unless no file is on its way. */
static silt_status await_oldest(outputs *o, bool *waited, silt_error *err) {
    pthread_mutex_lock(&o->lock);
    closing_file *oldest = o->closing;
    if (oldest) o->closing = oldest->next;
    pthread_mutex_unlock(&o->lock);
    *waited = oldest != NULL;
    if (!oldest) return SILT_OK;
    silt_status status = errand_wait(&oldest->sending, err);
    arena_free(oldest->mem);
    o->closing_count--;
    return status;
}

/* Takes over the upload, unless it gives false. */
static bool send_behind(outputs *o, store_upload *upload) {
    store *files = o->writer->files;
    ahead_room room;
    if (o->closing_count >= ERRANDS_AT_ONCE ||
        !store_reserve_ahead(files, store_upload_buffered(upload), &room))
        return false;
    arena *mem = arena_new();
    closing_file *c = NEW(mem, closing_file);
    *c = (closing_file){.mem = mem, .files = files, .upload = upload, .room = room};
    if (!errand_start(&c->sending, send_closing, c)) {
        store_unreserve_ahead(files, room);
        arena_free(mem);
        return false;
    }
    o->closing_count++;
    pthread_mutex_lock(&o->lock);
    *(o->closing ? &o->last_closing->next : &o->closing) = c;
    o->last_closing = c;
    pthread_mutex_unlock(&o->lock);
    return true;
}

/* Ends the upload, whatever it gives. */
static silt_status finish_upload(outputs *o, store_upload *upload, silt_error *err) {
    for (bool may_fit = o->is_remote; may_fit;) {
        if (send_behind(o, upload)) return SILT_OK;
        silt_status status = await_oldest(o, &may_fit, err);
        if (status == SILT_OK) continue;
        store_upload_abort(upload);
        return status;
    }
    return store_upload_finish(upload, NULL, err);
}

silt_status series_close(file_series *series, silt_error *err) {
    if (!series->file) return SILT_OK;
    TRY(parquet_writer_finish(series->file, err));
    note_file(series); /* first, since a finish that fails may have landed */
    silt_status status = finish_upload(series->all, series->upload, err);
    parquet_writer_free(series->file);
    series->upload = NULL;
    series->file = NULL;
    series->all->open_files--;
    return status;
}

/* Whatever stays is in no version, and VACUUM takes it. */
static void remove_files(outputs *o) {
    const writer *w = o->writer;
    bool interrupted = atomic_exchange(&w->engine->watch->interrupted, false);
    str_list locations = {0};
    for (size_t i = 0; i < o->series.count; i++) {
        file_series *series = o->series.items[i];
        store_upload_abort(series->upload);
        parquet_writer_free(series->file);
        for (size_t k = 0; k < series->done.count; k++)
            VEC_PUSH(o->mem, &locations,
                     location_resolve(o->mem, w->target.root, series->done.items[k].path));
    }
    silt_error failure;
    if (locations.count > 0 && store_delete(w->files, w->target.root, locations.items,
                                            locations.count, &failure) != SILT_OK)
        monitor_warn(w->engine->watch, "unused data files may be left: %s", failure.message);
    if (interrupted) atomic_store(&w->engine->watch->interrupted, true);
}

silt_status outputs_await(outputs *o, silt_status status, silt_error *err) {
    for (bool waited = true; waited;) {
        silt_status sent = await_oldest(o, &waited, status == SILT_OK ? err : NULL);
        if (status == SILT_OK) status = sent;
    }
    return status;
}

silt_status outputs_end(outputs *o, silt_status status, written_files *out) {
    assert(!o->closing);
    if (status != SILT_OK) remove_files(o);
    for (size_t i = 0; status == SILT_OK && i < o->series.count; i++) {
        const file_series *series = o->series.items[i];
        assert(!series->file);
        out->rows += series->rows;
        for (size_t k = 0; k < series->done.count; k++) {
            VEC_PUSH(o->writer->mem, &out->files, series->done.items[k]);
            out->bytes += series->done.items[k].size;
        }
    }
    return status;
}
