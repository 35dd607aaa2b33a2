/* Writes rows with DuckDB's COPY, and turns what it reports into add actions. */
#include "base/clock.h"
#include "base/random.h"
#include "base/scratch.h"
#include "base/uri.h"
#include "engine/scan.h"
#include "engine/write/state.h"
#include "protocol/partition.h"
#include "protocol/property.h"
#include "protocol/stats.h"
#include "sql/quote.h"
#include "store/store.h"
#include "store/write_behind.h"

#include <inttypes.h>

#define CHANGE_DATA_FOLDER "_change_data"
#define DEFAULT_FILE_BYTES (INT64_C(128) << 20)
/* Splitting a partition's file costs a second write, so it must be well over the default. */
#define DEFAULT_SPLIT_BYTES (INT64_C(512) << 20)

enum { FEWEST_GROUP_ROWS = 2048, USUAL_GROUP_ROWS = 122880, GUESSED_VALUE_BYTES = 16 };

/* One COPY statement. */
typedef struct {
    writer *writer;
    arena *mem;
    const put_options *options;
    bool by_partition; /* DuckDB makes the partitions' folders */
    str folder;        /* a location */
    str staging;       /* a local folder that DuckDB writes to in its place; or absent */
    str link;          /* another name for `folder`, that DuckDB is given; or absent */
    str name_prefix;   /* of every file that it writes, and of no other */
    const char *codec;
    copy_notes notes;
} copy_job;

writer *writer_new(engine *e, store *files, const write_target *target) {
    arena *mem = engine_statement_memory(e);
    writer *w = NEW(mem, writer);
    *w = (writer){.engine = e, .files = files, .mem = mem, .target = *target};
    w->stats_columns = stats_columns(mem, target->schema, target->metadata, &target->clustering);
    return w;
}

/* The statement. */

static bool is_stored(const writer *w, const schema_field *field) {
    return field->type->kind != TYPE_VOID && (!field->is_partition || partition_columns_stored(w));
}

static void add_column(strbuf *sql, const char *value, str name) {
    strbuf_format(sql, "%s%s AS ", sql->len ? ", " : "SELECT ", value);
    sql_quote_name(sql, name);
}

static strbuf nan_guards(const writer *w) {
    strbuf guards = {.mem = w->mem};
    for (size_t i = 0; i < w->stats_columns.count; i++) {
        const column_ref *column = &w->stats_columns.items[i];
        if (column->type->kind != TYPE_FLOAT && column->type->kind != TYPE_DOUBLE) continue;
        guard_add(&guards, str_format(w->mem, "isnan(%s)", value_at(w->mem, column)).ptr,
                  str_format(w->mem, "silt_saw_nan(%zu)", i).ptr);
    }
    return guards;
}

static str select_list(const copy_job *job) {
    const writer *w = job->writer;
    const table_schema *schema = w->target.schema;
    strbuf sql = {.mem = job->mem}, guards = nan_guards(w);
    for (size_t i = 0; i < schema->fields.count; i++) {
        const schema_field *field = &schema->fields.items[i];
        if (!is_stored(w, field)) continue;
        const char *value = value_stored(job->mem, field->type, sql_name(job->mem, field->name));
        add_column(&sql, sql.len ? value : guarded(&guards, value), field->physical_name);
    }
    if (job->options->change_data) add_column(&sql, CHANGE_TYPE_COLUMN, STR(CHANGE_TYPE_COLUMN));
    str row_id = property_text(w->target.metadata, PROPERTY_ROW_ID_COLUMN);
    str row_version = property_text(w->target.metadata, PROPERTY_ROW_COMMIT_VERSION_COLUMN);
    if (job->options->row_tracking && row_id.ptr && row_version.ptr) {
        add_column(&sql, "CAST(" SCAN_ROW_ID " AS BIGINT)", row_id);
        add_column(&sql, "CAST(" SCAN_ROW_VERSION " AS BIGINT)", row_version);
    }
    for (size_t i = 0; job->by_partition && i < schema->partition_columns.count; i++)
        add_column(&sql, folder_key_sql(w, i), folder_key_name(w, i));
    return strbuf_str(&sql);
}

static void add_field_id(strbuf *sql, const schema_field *field);

/* The ids below `type`. DuckDB allows a comma after the last. */
static void add_inner_ids(strbuf *sql, const data_type *type) {
    for (size_t i = 0; i < type->fields.count; i++)
        if (type->fields.items[i].type->kind != TYPE_VOID)
            add_field_id(sql, &type->fields.items[i]);
    const data_type *parts[] = {type->key, type->element};
    const char *names[] = {"key", type->kind == TYPE_MAP ? "value" : "element"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i] || !type_contains(parts[i], TYPE_STRUCT)) continue;
        strbuf_format(sql, "'%s': {", names[i]);
        add_inner_ids(sql, parts[i]);
        strbuf_text(sql, "}, ");
    }
}

static void add_field_id(strbuf *sql, const schema_field *field) {
    sql_quote_name(sql, field->physical_name);
    strbuf_format(sql, ": {__duckdb_field_id: %" PRId32 ", ", field->id);
    add_inner_ids(sql, field->type);
    strbuf_text(sql, "}, ");
}

static void add_field_ids(strbuf *sql, const writer *w) {
    const table_schema *schema = w->target.schema;
    if (schema->mapping == MAPPING_NONE) return;
    strbuf_text(sql, ", FIELD_IDS {");
    for (size_t i = 0; i < schema->fields.count; i++)
        if (is_stored(w, &schema->fields.items[i])) add_field_id(sql, &schema->fields.items[i]);
    strbuf_char(sql, '}');
}

static int64_t wanted_bytes(const copy_job *job) {
    int64_t bytes = job->options->file_bytes;
    return bytes ? bytes : property_int(job->writer->target.metadata, PROPERTY_TARGET_FILE_SIZE);
}

/* A file ends only between row groups, so small files need small groups. */
static void add_file_size(strbuf *sql, const copy_job *job) {
    int64_t bytes = wanted_bytes(job);
    strbuf_format(sql, ", FILE_SIZE_BYTES %" PRId64, bytes ? bytes : DEFAULT_FILE_BYTES);
    if (!bytes) return;
    int64_t rows = bytes / GUESSED_VALUE_BYTES / (int64_t)job->writer->target.schema->fields.count;
    if (rows < FEWEST_GROUP_ROWS) rows = FEWEST_GROUP_ROWS;
    if (rows < USUAL_GROUP_ROWS) strbuf_format(sql, ", ROW_GROUP_SIZE %" PRId64, rows);
}

static const char *partition_keys(const copy_job *job) {
    strbuf keys = {.mem = job->mem};
    for (size_t i = 0; i < job->writer->target.schema->partition_columns.count; i++) {
        if (i) strbuf_text(&keys, ", ");
        sql_quote_name(&keys, folder_key_name(job->writer, i));
    }
    return strbuf_str(&keys).ptr;
}

static str copy_sql(const copy_job *job, str query) {
    arena *mem = job->mem;
    strbuf sql = {.mem = mem};
    strbuf_format(&sql, "COPY (%s FROM (", select_list(job).ptr);
    strbuf_add(&sql, query);
    strbuf_text(&sql, ") AS _silt_rows");
    /* DuckDB keeps few files open, so unsorted rows would give each partition many. */
    if (job->by_partition && !job->options->small)
        strbuf_format(&sql, " ORDER BY %s", partition_keys(job));

    str target = job->staging.ptr ? job->staging : job->link.ptr ? job->link : job->folder;
    str extension = str_format(mem, "%s.parquet", job->codec);
    bool one_file = !job->by_partition && (job->options->one_file || job->options->small);
    if (one_file)
        target = location_join(
            mem, target,
            str_format(mem, "%s%s.%s", job->name_prefix.ptr, uuid_new(mem).ptr, extension.ptr));
    strbuf_format(&sql, ") TO %s (FORMAT parquet, RETURN_STATS, COMPRESSION '%s'",
                  sql_text(mem, engine_file_path(job->writer->engine, mem, target, false)),
                  job->codec);
    add_field_ids(&sql, job->writer);
    if (one_file) strbuf_text(&sql, ", USE_TMP_FILE false");
    else
        strbuf_format(&sql,
                      ", OVERWRITE_OR_IGNORE, FILENAME_PATTERN '%s{uuid}', FILE_EXTENSION '%s'",
                      job->name_prefix.ptr, extension.ptr);
    if (job->by_partition) strbuf_format(&sql, ", PARTITION_BY (%s)", partition_keys(job));
    else strbuf_text(&sql, ", WRITE_EMPTY_FILE false");
    if (!job->by_partition && !one_file) add_file_size(&sql, job);
    strbuf_char(&sql, ')');
    return strbuf_str(&sql);
}

static const char *codec_of(const table_metadata *metadata) {
    static const char *const CODECS[][2] = {
        {"zstd", "zstd"},       {"gzip", "gzip"},         {"lz4", "lz4_raw"},
        {"lz4_raw", "lz4_raw"}, {"none", "uncompressed"}, {"uncompressed", "uncompressed"}};
    str wanted = property_text(metadata, PROPERTY_COMPRESSION);
    for (size_t i = 0; i < COUNT_OF(CODECS); i++)
        if (str_is_nocase(wanted, CODECS[i][0])) return CODECS[i][1];
    return "snappy";
}

/* The files. */

/* A failed COPY does not say what it wrote, so its files are found by name. This is the best that
 * can be done: whatever stays is in no version, and VACUUM takes it. */
static void remove_leftovers(const copy_job *job) {
    const writer *w = job->writer;
    bool interrupted = atomic_exchange(&w->engine->watch->interrupted, false);
    store_entries entries = {0};
    str_list leftovers = {0};
    silt_error ignored;
    store_listing how = {.recursive = job->by_partition};
    silt_status status = store_list(w->files, job->folder, &how, job->mem, &entries, &ignored);
    for (size_t i = 0; status == SILT_OK && i < entries.count; i++) {
        str location = location_join(job->mem, job->folder, entries.items[i].name);
        if (str_has_prefix(location_name(location), job->name_prefix))
            VEC_PUSH(job->mem, &leftovers, location);
    }
    if (leftovers.count > 0)
        status = store_delete(w->files, w->target.root, leftovers.items, leftovers.count, &ignored);
    if (status != SILT_OK)
        monitor_warn(w->engine->watch, "unused data files may be left: %s", ignored.message);
    if (interrupted) atomic_store(&w->engine->watch->interrupted, true);
}

/* DuckDB's spelling of the folder need not be ours, so only what follows it is taken. */
static str location_of(const copy_job *job, const copied_file *file) {
    str folder = file->path;
    size_t levels = job->by_partition ? job->writer->target.schema->partition_columns.count : 0;
    for (size_t i = 0; i <= levels; i++)
        folder = str_slice(folder, 0, (size_t)str_find_last(folder, '/'));
    return location_join(job->mem, job->folder, str_skip(file->path, folder.len + 1));
}

static silt_status add_of(const copy_job *job, const copied_file *file, add_file *out,
                          silt_error *err) {
    strbuf path = {.mem = job->mem};
    uri_encode(&path, str_skip(location_of(job, file), job->writer->target.root.len + 1), "/=");
    *out = (add_file){.path = strbuf_str(&path),
                      .size = file->bytes,
                      .modification_time = clock_now_ms(),
                      .stats = job->options->change_data ? STR_NULL : file->stats,
                      .data_change = true};
    if (job->options->partition) out->partition_values = *job->options->partition;
    if (!job->by_partition) return SILT_OK;
    return folder_key_values(job->writer, file, &job->notes, &out->partition_values, err);
}

static silt_status copy_rows(copy_job *job, str query, written_files *out, silt_error *err);

/* PARTITION_BY cannot limit a file's size, so one that came out far too large is written again. */
static bool needs_split(const copy_job *job, const copied_file *file) {
    int64_t wanted = wanted_bytes(job);
    return job->by_partition && !job->options->change_data && file->rows > FEWEST_GROUP_ROWS &&
           file->bytes / 2 > (wanted ? wanted : DEFAULT_SPLIT_BYTES / 2);
}

static silt_status split_file(const copy_job *job, const add_file *file, written_files *out,
                              silt_error *err) {
    const writer *w = job->writer;
    scan *rows = NULL;
    scan_options whole = {
        .files = file, .file_count = 1, .with_row_tracking = job->options->row_tracking};
    TRY(scan_add_files(w->engine, w->target.root, w->target.metadata, w->target.schema, &whole,
                       &rows, err));
    put_options options = *job->options;
    options.partition = &file->partition_values;
    copy_job again = *job;
    again.options = &options;
    again.by_partition = false;
    again.folder = location_parent(location_resolve(job->mem, w->target.root, file->path));
    return copy_rows(&again, str_format(job->mem, "FROM %s", scan_sql(rows)), out, err);
}

static silt_status take_file(const copy_job *job, const copied_file *file, written_files *out,
                             silt_error *err) {
    add_file add;
    TRY(add_of(job, file, &add, err));
    bool split = needs_split(job, file);
    if (split) TRY(split_file(job, &add, out, err));
    if (split || file->rows == 0) {
        str location = location_of(job, file);
        return store_delete(job->writer->files, job->writer->target.root, &location, 1, err);
    }
    if (job->staging.ptr)
        TRY(store_copy(job->writer->files, file->path, location_of(job, file), err));
    VEC_PUSH(job->mem, &out->files, add);
    out->rows += file->rows;
    out->bytes += file->bytes;
    return SILT_OK;
}

static silt_status copy_rows(copy_job *job, str query, written_files *out, silt_error *err) {
    const writer *w = job->writer;
    engine *e = w->engine;
    /* DuckDB 2.0 takes a backslash for a slash when it names files in a folder. */
    if (location_is_local(job->folder) && str_find(job->folder, STR("\\")) >= 0)
        TRY(scratch_link_new(job->mem, job->folder, &job->link, err));
    str sql = copy_sql(job, query);
    if (!job->options->binds_once && !job->options->small) TRY(scan_plan(e, sql.ptr, err));

    job->notes = (copy_notes){.saw_nan = NEW_ARRAY(job->mem, atomic_bool, w->stats_columns.count),
                              .column_count = w->stats_columns.count,
                              .aliases = {.mem = arena_child(job->mem)}};
    arena *scratch = arena_new();
    duckdb_result *result = NULL;
    copied_files files = {0};
    bool may_be_large = !job->options->small && location_is_local(job->folder);
    write_behind *syncing = may_be_large ? write_behind_start(scratch, job->name_prefix.ptr) : NULL;
    hooks_take_notes(e, &job->notes);
    silt_status status = duck_query(e, duck_current(e), sql, scratch, &result, err);
    hooks_take_notes(e, NULL);
    silt_error later;
    silt_status synced = write_behind_finish(syncing, status == SILT_OK ? err : &later);
    if (status == SILT_OK) status = synced;
    if (status == SILT_OK) status = copied_files_read(w, result, &job->notes, &files, err);
    arena_free(scratch);
    TRY(status);
    for (size_t i = 0; i < files.count; i++) TRY(take_file(job, &files.items[i], out, err));
    return SILT_OK;
}

silt_status writer_put(writer *w, str query, const put_options *options, written_files *out,
                       silt_error *err) {
    static const put_options DEFAULTS;
    if (!options) options = &DEFAULTS;
    arena *mem = w->mem;
    bool partitioned = w->target.schema->partition_columns.count > 0;
    copy_job job = {.writer = w,
                    .mem = mem,
                    .options = options,
                    .by_partition = partitioned && !options->partition,
                    .folder = w->target.root,
                    .name_prefix =
                        str_format(mem, "%s-%012" PRIx64 "-", options->change_data ? "cdc" : "part",
                                   random_u64() >> 16),
                    .codec = codec_of(w->target.metadata)};
    if (options->change_data) job.folder = location_join(mem, job.folder, STR(CHANGE_DATA_FOLDER));
    if (partitioned && options->partition)
        job.folder = location_join(mem, job.folder, partition_folder(mem, options->partition));
    if (job.folder.len > w->target.root.len) TRY(store_make_folder(w->files, job.folder, err));
    /* Our store uploads a small file in one request, where DuckDB's may take seven. */
    if (options->small && !location_is_local(job.folder))
        TRY(scratch_folder_new(mem, &job.staging, err));
    else TRY(engine_reach(w->engine, w->target.root, err));

    written_files before = *out;
    silt_status status = copy_rows(&job, query, out, err);
    if (status == SILT_OK) return SILT_OK;
    remove_leftovers(&job);
    out->files.count = before.files.count;
    out->rows = before.rows;
    out->bytes = before.bytes;
    return status;
}
