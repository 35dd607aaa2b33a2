#include "command/table/measure.h"

#include "base/parallel.h"
#include "base/uri.h"
#include "engine/data_file.h"
#include "parquet/reader.h"
#include "parquet/write/vector_stats.h"

typedef struct {
    parquet_reader *reader;
    arena *file_mem; /* reset for each file */
    arena *results;
} measurer;

typedef struct {
    const command *c;
    const write_target *table;
    add_file *files;
    column_list columns;
    field_list fields; /* those that hold one of the columns, or any float */
    bool has_floats;
    measurer *workers;
} measuring;

typedef struct {
    arena *mem;
    column_stats *columns;
    bool has_no_nan;
} file_facts;

static bool holds_floats(const data_type *type) {
    return type_contains(type, TYPE_FLOAT) || type_contains(type, TYPE_DOUBLE);
}

static bool is_in(const column_ref *column, const schema_field *field) {
    return str_eq(column->physical_names[0], field->physical_name);
}

/* Gives the first of the columns that belong to a later field: both are in the schema's order. */
static size_t count_in(const measuring *m, const schema_field *field, const column_vector *vector,
                       size_t next, file_facts *facts) {
    for (; next < m->columns.count && is_in(&m->columns.items[next], field); next++) {
        const column_ref *column = &m->columns.items[next];
        const column_vector *values = vector;
        const data_type *type = field->type;
        for (size_t level = 1; level < column->depth; level++) {
            const schema_field *inner = fields_find(&type->fields, column->names[level]);
            values = &values->children[inner - type->fields.items];
            type = inner->type;
        }
        vector_stats_add(facts->mem, type, values, &facts->columns[next]);
    }
    if (facts->has_no_nan && holds_floats(field->type)) {
        column_stats whole = STATS_OF_NO_ROWS;
        vector_stats_add(facts->mem, field->type, vector, &whole);
        facts->has_no_nan = whole.has_no_nan;
    }
    return next;
}

static silt_status read_group(const measuring *m, parquet_reader *reader, parquet_rows left,
                              file_facts *facts, silt_error *err) {
    while (left.count > 0) {
        parquet_rows rows = {left.first, left.count < VECTOR_ROWS ? left.count : VECTOR_ROWS};
        TRY(monitor_check(m->c->watch, err));
        for (size_t i = 0, next = 0; i < m->fields.count; i++) {
            const column_vector *vector;
            TRY(parquet_read(reader, i, rows, &vector, err));
            next = count_in(m, &m->fields.items[i], vector, next, facts);
        }
        left = (parquet_rows){left.first + rows.count, left.count - rows.count};
    }
    return SILT_OK;
}

static void tag_no_nan(arena *mem, add_file *file) {
    file_extras *extras = NEW(mem, file_extras);
    if (file->extras) *extras = *file->extras;
    extras->tags = str_pairs_copy(mem, &extras->tags);
    str_pairs_set(mem, &extras->tags, STR(TAG_NO_NAN), STR("true"));
    file->extras = extras;
}

static silt_status measure_file(const measuring *m, measurer *w, add_file *add, silt_error *err) {
    arena *mem = w->file_mem;
    parquet_file *file;
    TRY(data_file_open(m->c->engine, m->c->files, location_resolve(mem, m->table->root, add->path),
                       add->size, mem, &file, err));
    const parquet_column **stored = NEW_ARRAY(mem, const parquet_column *, m->fields.count);
    for (size_t i = 0; i < m->fields.count; i++)
        TRY(parquet_find_column(file, &m->fields.items[i], m->table->schema->mapping, &stored[i],
                                err));
    file_facts facts = {mem, NEW_ARRAY(mem, column_stats, m->columns.count), m->has_floats};
    for (size_t i = 0; i < m->columns.count; i++) facts.columns[i] = STATS_OF_NO_ROWS;
    for (size_t group = 0; m->fields.count > 0 && group < parquet_group_count(file); group++) {
        TRY(parquet_start_group(w->reader, file, group, stored, m->fields.count, NULL, err));
        TRY(read_group(m, w->reader, parquet_group_rows(file, group), &facts, err));
    }
    add->stats = str_copy(
        w->results, vector_stats_json(mem, parquet_row_count(file), &m->columns, facts.columns));
    if (facts.has_no_nan) tag_no_nan(w->results, add);
    return SILT_OK;
}

static silt_status measure_one(void *context, size_t item, size_t worker, silt_error *err) {
    const measuring *m = context;
    measurer *w = &m->workers[worker];
    silt_status status = measure_file(m, w, &m->files[item], err);
    parquet_leave_group(w->reader);
    arena_reset(w->file_mem);
    return status;
}

static void choose_fields(measuring *m, arena *mem) {
    const field_list *all = &m->table->schema->fields;
    size_t next = 0;
    for (const schema_field *field = all->items; field < all->items + all->count; field++) {
        if (field->is_partition) continue;
        size_t first = next;
        while (next < m->columns.count && is_in(&m->columns.items[next], field)) next++;
        if (holds_floats(field->type)) m->has_floats = true;
        else if (next == first) continue;
        VEC_PUSH(mem, &m->fields, *field);
    }
}

silt_status measure_files(command *c, const write_target *table, add_file *files, size_t count,
                          silt_error *err) {
    arena *mem = arena_new();
    /* An object store is waited for, whatever the cores. Each worker may hold a 32 MB window. */
    enum { REMOTE_WORKERS = 8 };
    size_t workers = parallel_cores();
    if (!location_is_local(table->root) && workers < REMOTE_WORKERS) workers = REMOTE_WORKERS;
    if (workers > count) workers = count;
    measuring m = {.c = c,
                   .table = table,
                   .files = files,
                   .columns =
                       stats_columns(mem, table->schema, table->metadata, &table->clustering),
                   .workers = NEW_ARRAY(mem, measurer, workers)};
    choose_fields(&m, mem);
    for (size_t i = 0; i < workers; i++)
        m.workers[i] = (measurer){parquet_reader_new(NULL), arena_child(mem), arena_child(c->mem)};
    silt_status status = parallel_for(count, workers, measure_one, &m, err);
    for (size_t i = 0; i < workers; i++) parquet_reader_free(m.workers[i].reader);
    arena_free(mem);
    return status;
}
