/* The query's rows are checked against the sources' lists, and wait in runs for their tasks. */
#include "engine/scan.h"
#include "engine/write/splice/job.h"
#include "engine/write/vectors.h"
#include "sql/quote.h"
#include "sql/types.h"

struct patch_input {
    duckdb_result *result;
    duckdb_data_chunk chunk;
    size_t row, row_count; /* of the chunk */
    const int64_t *files, *places;
    packed_column *columns;
    column_vector *vectors;
    run_maker maker;
    roaring64_iterator_t *wanted;
};

static void close_input(void *handle) {
    patch_input *in = handle;
    duckdb_destroy_data_chunk(&in->chunk);
    buffer_free(&in->maker.packed);
    runs_free(&in->maker.runs);
    if (in->wanted) roaring64_iterator_free(in->wanted);
}

silt_status changes_open(splice_job *job, const str_list *columns, str query, arena *mem,
                         silt_error *err) {
    const outputs *o = job->outputs;
    const writer *w = o->writer;
    field_list stored = {0};
    strbuf values = {.mem = mem}, casts = {.mem = mem}, sql = {.mem = mem};
    job->change_of = NEW_ARRAY(mem, size_t, o->fields.count);
    for (size_t i = 0; i < o->fields.count; i++) job->change_of[i] = SIZE_MAX;
    for (size_t i = 0; i < columns->count; i++) {
        const schema_field *in_file = fields_find(&o->fields, columns->items[i]);
        if (!in_file || job->change_of[in_file - o->fields.items] != SIZE_MAX) continue;
        const schema_field *field = fields_find(&w->target.schema->fields, in_file->name);
        const char *name = sql_name(mem, field->name);
        job->change_of[in_file - o->fields.items] = stored.count;
        VEC_PUSH(mem, &stored, *in_file);
        strbuf_format(&values, "%s, ", vectors_sql(mem, field));
        strbuf_format(&casts, "CAST(%s AS %s) AS %s, ", name, sql_type(mem, field->type), name);
    }
    strbuf_format(&sql,
                  "SELECT %sCAST(" SCAN_FILE " AS BIGINT), CAST(" SCAN_ROW " AS BIGINT) "
                  "FROM (SELECT %s" SCAN_FILE ", " SCAN_ROW " FROM (",
                  strbuf_str(&values).ptr, strbuf_str(&casts).ptr);
    strbuf_add(&sql, query);
    strbuf_text(&sql, ") AS _silt_rows)");
    duckdb_connection on = duck_current(w->engine);
    if (!str_is(duck_setting(mem, on, "preserve_insertion_order"), "true"))
        strbuf_text(&sql, " ORDER BY " SCAN_FILE ", " SCAN_ROW);

    job->changed = vectors_fields(mem, &stored);
    patch_input *in = job->input = NEW(mem, patch_input);
    in->columns = packed_columns_new(mem, &job->changed, &o->means.memory);
    in->vectors = vectors_new(mem, &job->changed);
    in->maker.packed.memory = &o->means.memory;
    arena_defer(mem, close_input, in);
    return duck_stream(w->engine, on, strbuf_str(&sql), mem, &in->result, err);
}

/* Afterwards there is a row unless the query has ended. */
static silt_status fetch(const splice_job *job, silt_error *err) {
    patch_input *in = job->input;
    while (in->row == in->row_count) {
        duckdb_destroy_data_chunk(&in->chunk);
        TRY(duck_fetch(job->outputs->writer->engine, in->result, &in->chunk, err));
        if (!in->chunk) break;
        size_t count = job->changed.count;
        in->row = 0;
        in->row_count = duckdb_data_chunk_get_size(in->chunk);
        in->files = duckdb_vector_get_data(duckdb_data_chunk_get_vector(in->chunk, count));
        in->places = duckdb_vector_get_data(duckdb_data_chunk_get_vector(in->chunk, count + 1));
        vectors_point_at(in->chunk, &job->changed, in->vectors);
    }
    return SILT_OK;
}

static silt_status mismatch(const splice_job *job, silt_error *err) {
    return error_set(err, SILT_ERROR, NULL,
                     "the new values for table \"%.*s\" are not for the rows that were chosen",
                     STR_ARG(job->outputs->writer->target.name));
}

silt_status changes_take(splice_job *job, const splice_source *source, parquet_rows rows,
                         run_list *out, silt_error *err) {
    patch_input *in = job->input;
    if (in->wanted) roaring64_iterator_reinit(source->rows, in->wanted);
    else in->wanted = roaring64_iterator_create(source->rows);
    for (bool more = roaring64_iterator_move_equalorlarger(in->wanted, (uint64_t)rows.first); more;
         more = roaring64_iterator_advance(in->wanted)) {
        int64_t place = (int64_t)roaring64_iterator_value(in->wanted);
        if (place >= rows.first + rows.count) break;
        TRY(fetch(job, err));
        if (!in->chunk || in->files[in->row] != source->number || in->places[in->row] != place)
            return mismatch(job, err);
        TRY(runs_pack(job->outputs, &in->maker, in->columns, in->vectors, job->changed.count,
                      in->row++, err));
    }
    TRY(runs_seal(job->outputs, &in->maker, err));
    runs_join(out, &in->maker.runs);
    return SILT_OK;
}

silt_status changes_check_end(splice_job *job, silt_error *err) {
    TRY(fetch(job, err));
    return job->input->chunk ? mismatch(job, err) : SILT_OK;
}

/* Reading them back. */

struct change_reader {
    const splice_job *job;
    packed_column *columns;
    column_vector *vectors;
    parquet_buffer fetched;
    str left;          /* of those bytes */
    size_t row, count; /* of the vectors */
    uint32_t ascending[VECTOR_ROWS];
    uint64_t validity[VECTOR_ROWS / 64];
    vector_text values[VECTOR_ROWS]; /* no primitive is wider */
};

static void close_reader(void *handle) {
    buffer_free(&((change_reader *)handle)->fetched);
}

change_reader *change_reader_new(const splice_job *job, arena *mem) {
    change_reader *r = NEW(mem, change_reader);
    r->job = job;
    r->fetched.memory = &job->outputs->means.memory;
    r->columns = packed_columns_new(mem, &job->changed, r->fetched.memory);
    r->vectors = NEW_ARRAY(mem, column_vector, job->changed.count);
    for (uint32_t i = 0; i < VECTOR_ROWS; i++) r->ascending[i] = i;
    arena_defer(mem, close_reader, r);
    return r;
}

silt_status changes_at_hand(change_reader *r, run_list *runs, size_t *count, silt_error *err) {
    if (r->job->changed.count == 0) { /* only VOID columns were set */
        *count = VECTOR_ROWS;
        return SILT_OK;
    }
    if (r->row == r->count) {
        if (r->left.len == 0) {
            TRY(runs_fetch(r->job->outputs, runs, &r->fetched, err));
            r->left = buffer_str(&r->fetched);
        }
        TRY(unpack_rows(r->columns, r->job->changed.count, &r->left, r->vectors, err));
        r->row = 0;
        r->count = r->vectors->count;
    }
    *count = r->count - r->row;
    return SILT_OK;
}

void changes_skip(change_reader *r, size_t count) {
    r->row += count;
}

static silt_status encode_in_turns(const change_reader *r, parquet_encoder *encoder,
                                   size_t position, const column_vector *old, const uint32_t *rows,
                                   size_t count, silt_error *err) {
    const column_vector *fresh = &r->vectors[r->job->change_of[position]];
    size_t done = 0;
    for (size_t from = 0, to = 0; from < count; from = to) {
        for (to++; to < count && rows[to] == rows[to - 1] + 1;) to++;
        TRY(parquet_encode_rows(encoder, position, old, r->ascending + done, rows[from] - done,
                                err));
        TRY(parquet_encode_rows(encoder, position, fresh, r->ascending + r->row + from, to - from,
                                err));
        done = rows[to - 1] + (size_t)1;
    }
    return parquet_encode_rows(encoder, position, old, r->ascending + done, old->count - done, err);
}

silt_status changes_encode(change_reader *r, parquet_encoder *encoder, size_t position,
                           const column_vector *old, const uint32_t *rows, size_t count,
                           silt_error *err) {
    const packed_column *column = &r->columns[r->job->change_of[position]];
    const column_vector *fresh = &r->vectors[r->job->change_of[position]];
    if (column->shape == SHAPE_STRUCT || column->shape == SHAPE_LIST)
        return encode_in_turns(r, encoder, position, old, rows, count, err);

    size_t width = column->width;
    char *values = (char *)r->values;
    if (old->validity)
        memcpy(r->validity, old->validity, (old->count + 63) / 64 * sizeof(uint64_t));
    else memset(r->validity, 0xFF, sizeof r->validity);
    if (!old->dictionary) memcpy(values, old->values, old->count * width);
    for (size_t row = 0; old->dictionary && row < old->count; row++)
        memcpy(values + row * width,
               (const char *)old->dictionary->values + old->indexes[row] * width, width);
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = UINT64_C(1) << rows[i] % 64;
        memcpy(values + rows[i] * width, (const char *)fresh->values + (r->row + i) * width, width);
        if (vector_is_valid(fresh, r->row + i)) r->validity[rows[i] / 64] |= bit;
        else r->validity[rows[i] / 64] &= ~bit;
    }
    column_vector merged = {.count = old->count, .validity = r->validity, .values = values};
    return parquet_encode_column(encoder, position, &merged, err);
}
