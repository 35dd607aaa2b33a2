/* Opening one file of a run: its footer, its columns, and what the log adds to them. */
#include "scan/run_state.h"

#include <inttypes.h>

bool run_opens_file(const scan_run *run, size_t position) {
    return run->needs_rows || !run->scan->table.skipping ||
           scan_file_live_rows(run->scan, position) < 0;
}

const parquet_column *open_file_column(const scan_run *run, const open_file *file,
                                       const column_ref *column) {
    for (size_t i = 0; file->parquet && i < run->stored.count; i++) {
        const schema_field *field = run->stored.items[i];
        if (!str_eq(field->physical_name, column->physical_names[0])) continue;
        const parquet_column *found = file->columns[i];
        for (size_t level = 1; level < column->depth; level++) {
            const field_list *fields = &field->type->fields;
            field = fields_find(fields, column->names[level]);
            found = parquet_column_field(found, (size_t)(field - fields->items));
        }
        return found;
    }
    return NULL;
}

void open_file_count_bytes(open_file *file, scan *s) {
    int64_t bytes = parquet_bytes_read(file->parquet);
    if (bytes != file->bytes_counted)
        s->bytes_read += bytes - atomic_exchange(&file->bytes_counted, bytes);
}

static silt_status check_vector(const roaring64_bitmap_t *rows, const open_file *file, str location,
                                silt_error *err) {
    if (!rows || roaring64_bitmap_is_empty(rows)) return SILT_OK;
    uint64_t last = roaring64_bitmap_maximum(rows);
    int64_t records = parquet_row_count(file->parquet);
    if (last < (uint64_t)records) return SILT_OK;
    return error_set(err, SILT_CORRUPT, "Read an earlier version, or restore the table's files.",
                     "the deletion vector of \"%s\" deletes row %" PRIu64
                     ", but the file has %" PRId64 " rows",
                     location.ptr, last, records);
}

static column_stats group_bounds(const void *column, size_t group, const column_ref *unused,
                                 arena *scratch) {
    (void)unused;
    return parquet_group_stats(column, group, scratch);
}

static void order_groups(const scan_run *run, open_file *file) {
    file->groups = NEW_ARRAY(file->mem, size_t, file->group_count + 1);
    for (size_t i = 0; i < file->group_count; i++) file->groups[i] = i;
    if (!run->use->is_ordered || !run->scan->table.skipping) return;
    column_ref by = scan_column_ref(run->scan, run->use->order_column);
    const parquet_column *column = open_file_column(run, file, &by);
    if (column) order_by_bounds(run->use, file->groups, file->group_count, group_bounds, column);
}

static silt_status open_parquet(scan_run *run, open_file *file, bool is_ahead, silt_error *err) {
    scan *s = run->scan;
    add_file add = scan_file_get(s, file->position, file->mem);
    str location = scan_file_location(s, file->position, file->mem);
    if (!is_ahead) TRY(run->request.check_access(run->request.context, location, err));
    parquet_source source = {location, add.size, s->table.metadata->id, add.modification_time,
                             is_ahead ? &run->request.memory : NULL};
    silt_status status = parquet_open_data(s->table.files, &source, file->mem, &file->parquet, err);
    if (status == SILT_NOT_FOUND) s->missing = file->position + 1;
    TRY(status);
    file->has_no_nan = add_file_has_no_nan(&add);
    file->group_count = parquet_group_count(file->parquet);
    s->files_read++;
    s->groups_seen += (int64_t)file->group_count;
    open_file_count_bytes(file, s);
    file->columns = NEW_ARRAY(file->mem, const parquet_column *, run->stored.count + 1);
    for (size_t i = 0; i < run->stored.count; i++)
        TRY(parquet_find_column(file->parquet, run->stored.items[i], s->table.schema->mapping,
                                &file->columns[i], err));
    TRY(check_vector(file->deleted, file, location, err));
    return check_vector(file->only, file, location, err);
}

static silt_status fill(scan_run *run, open_file *file, bool is_ahead, silt_error *err) {
    file->logged = NEW_ARRAY(file->mem, scalar, run->sources.count + 1);
    for (size_t i = 0; i < run->sources.count; i++) {
        const scan_column *column = run->sources.items[i].column;
        file->logged[i] = (scalar){.is_null = true};
        if (column)
            TRY(scan_logged_value(run->scan, column, file->position, file->mem, &file->logged[i],
                                  err));
    }
    if (run_opens_file(run, file->position)) TRY(open_parquet(run, file, is_ahead, err));
    order_groups(run, file);
    return SILT_OK;
}

silt_status open_file_new(scan_run *run, size_t index, bool is_ahead, open_file **out,
                          silt_error *err) {
    arena *mem = arena_new();
    open_file *file = NEW(mem, open_file);
    *file = (open_file){.mem = mem,
                        .run = run,
                        .position = run->files.items[index],
                        .deleted = run->deleted ? run->deleted[index] : NULL,
                        .only = run->only ? run->only[index] : NULL,
                        .group_count = 1,
                        .users = 1};
    silt_status status = fill(run, file, is_ahead, err);
    if (status == SILT_OK) *out = file;
    else arena_free(mem);
    return status;
}

void open_file_release(open_file *file) {
    if (!file || --file->users > 0) return;
    if (file->claimed) run_use_ahead(file->run, file->claimed);
    arena_free(file->mem);
}
