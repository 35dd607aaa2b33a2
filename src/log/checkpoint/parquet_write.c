#include "log/checkpoint/parquet_write.h"

#include "base/parallel.h"
#include "log/checkpoint/action_rows.h"
#include "parquet/write/writer.h"

/* A run is what one thread encodes at a time: as a rule, one row group. */
enum { RUN_ROWS = 16 * VECTOR_ROWS, BATCH_ROWS = 512, MOST_THREADS = 16 };

typedef struct {
    size_t first, end;
    arena *mem, *scratch;
    action_rows *batch;
    parquet_encoder *encoder;
    VEC(encoded_group *) groups;
} run;

typedef struct {
    const monitor *watch;
    const checkpoint_rows *rows;
    run runs[MOST_THREADS];
    size_t run_count;
} encoding;

static silt_status end_group(run *r, silt_error *err) {
    encoded_group *group = NULL;
    TRY(parquet_encoder_finish(r->encoder, &group, err));
    VEC_PUSH(r->mem, &r->groups, group);
    return SILT_OK;
}

static silt_status encode_run(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    encoding *e = context;
    run *r = &e->runs[item];
    for (size_t at = r->first; at < r->end;) {
        TRY(monitor_check(e->watch, err));
        arena_reset(r->scratch);
        action_rows_clear(r->batch);
        for (size_t end = at + BATCH_ROWS; at < end && at < r->end; at++) {
            action entry = e->rows->row(e->rows->context, at, r->scratch);
            TRY(action_rows_add(r->batch, &entry, r->scratch, err));
        }
        TRY(parquet_encode(r->encoder, action_rows_vectors(r->batch), err));
        if (parquet_encoder_bytes(r->encoder) > PARQUET_GROUP_BYTES) TRY(end_group(r, err));
    }
    return end_group(r, err);
}

static void free_groups(run *r) {
    while (r->groups.count > 0) encoded_group_free(r->groups.items[--r->groups.count]);
}

/* In a large file the actions that are not files get a row group to themselves, so that whoever
 * wants only those, or only the files, can skip the rest. */
static size_t end_of_run(const checkpoint_rows *rows, size_t first) {
    size_t last =
        rows->count > RUN_ROWS && first < rows->other_count ? rows->other_count : rows->count;
    return last - first > RUN_ROWS ? first + RUN_ROWS : last;
}

static silt_status write_rows(encoding *e, parquet_writer *writer, silt_error *err) {
    for (size_t next = 0; next < e->rows->count;) {
        size_t count = 0;
        for (; count < e->run_count && next < e->rows->count; count++) {
            e->runs[count].first = next;
            next = e->runs[count].end = end_of_run(e->rows, next);
        }
        TRY(parallel_for(count, count, encode_run, e, err));
        for (run *r = e->runs; r < e->runs + count; r++) {
            for (size_t i = 0; i < r->groups.count; i++)
                TRY(parquet_append(writer, r->groups.items[i], err));
            free_groups(r);
        }
    }
    return parquet_writer_finish(writer, err);
}

static silt_status send_bytes(void *upload, str bytes, silt_error *err) {
    return store_upload_write(upload, bytes, err);
}

silt_status checkpoint_write_parquet(const delta_log *log, str location,
                                     const checkpoint_rows *rows, int64_t *bytes, silt_error *err) {
    store_upload *upload;
    TRY(store_upload_open(log_store(log), location, UPLOAD_NEW, &upload, err));
    arena *mem = arena_new();
    const data_type *row_type = checkpoint_row_type(mem, &rows->form);
    const parquet_layout *layout =
        parquet_layout_new(mem, &row_type->fields, &(parquet_options){0});
    encoding e = {.watch = log_monitor(log), .rows = rows};
    size_t cores = parallel_cores();
    for (;
         e.run_count < cores && e.run_count < MOST_THREADS && e.run_count * RUN_ROWS < rows->count;
         e.run_count++) {
        run *r = &e.runs[e.run_count];
        *r = (run){.mem = arena_child(mem), .scratch = arena_child(mem)};
        r->batch = action_rows_new(r->mem, row_type);
        r->encoder = parquet_encoder_new(layout, NULL);
    }
    parquet_writer *writer = parquet_writer_new(layout, (parquet_output){send_bytes, upload});

    silt_status status = write_rows(&e, writer, err);
    if (status == SILT_OK) status = store_upload_finish(upload, NULL, err);
    else store_upload_abort(upload);
    *bytes = parquet_writer_bytes(writer);

    parquet_writer_free(writer);
    for (run *r = e.runs; r < e.runs + e.run_count; r++) {
        free_groups(r);
        parquet_encoder_free(r->encoder);
    }
    arena_free(mem);
    return status;
}
