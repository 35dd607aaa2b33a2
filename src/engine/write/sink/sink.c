#include "engine/write/sink/sink.h"

#include "base/parallel.h"
#include "engine/write/vectors.h"

/* A batch with this share of a row group is worth a group of its own. */
enum { OWN_GROUP_SHARE = 4 };

static void free_lane(void *handle) {
    sink_lane *lane = handle;
    parquet_encoder_free(lane->encoder);
    buffer_free(&lane->waiting.packed);
    buffer_free(&lane->unpacked);
    runs_free(&lane->waiting.runs);
}

sink_lane *sink_lane_new(sink *s) {
    pthread_mutex_lock(&s->lock);
    sink_lane *lane = NEW(s->mem, sink_lane);
    lane->sink = s;
    VEC_PUSH(s->mem, &s->lanes, lane);
    pthread_mutex_unlock(&s->lock);
    return lane;
}

static void wake(sink_lane *lane) {
    if (lane->mem) return;
    const sink *s = lane->sink;
    const parquet_memory *memory = &s->outputs->means.memory;
    lane->mem = arena_new();
    lane->columns = packed_columns_new(lane->mem, &s->columns, memory);
    lane->vectors = vectors_new(lane->mem, &s->columns);
    lane->encoder = parquet_encoder_new(s->outputs->layout, memory);
    lane->waiting.packed.memory = lane->unpacked.memory = memory;
    arena_defer(lane->mem, free_lane, lane);
}

void sink_lane_rest(sink_lane *lane) {
    arena_free(lane->mem);
    *lane = (sink_lane){.sink = lane->sink};
}

/* One partition. */

/* Queues what the lane holds, which is either encoded or packed. */
static silt_status end_piece(sink_lane *lane, uint64_t lowest, silt_error *err) {
    sink *s = lane->sink;
    encoded_group *group;
    TRY(runs_seal(s->outputs, &lane->waiting, err));
    TRY(parquet_encoder_finish(lane->encoder, &group, err));
    queue_push(s, s->queues.items[0], lane->batch, &lane->waiting.runs, group);
    pthread_mutex_lock(&s->lock);
    if (lowest > s->lowest_batch) s->lowest_batch = lowest;
    pthread_mutex_unlock(&s->lock);
    return queue_advance(lane, s->queues.items[0], false, err);
}

static silt_status take_in_order(sink_lane *lane, duckdb_data_chunk chunk, sink_place place,
                                 silt_error *err) {
    const sink *s = lane->sink;
    const outputs *o = s->outputs;
    size_t count = duckdb_data_chunk_get_size(chunk);
    int64_t enough = o->group_rows / OWN_GROUP_SHARE;
    lane->batch = place.batch;
    lane->batch_rows += (int64_t)count;
    /* Encoded groups cannot spill, so a lane that runs far ahead packs its rows instead. */
    bool has_room = place.batch <= place.lowest || s->queued_bytes < o->group_bytes;
    bool is_long = lane->batch_rows >= enough || lane->last_batch_rows >= enough;
    if (parquet_encoder_rows(lane->encoder) == 0 && !(has_room && is_long)) {
        for (size_t row = 0; row < count; row++)
            TRY(runs_pack(o, &lane->waiting, lane->columns, lane->vectors, o->fields.count, row,
                          err));
        bool is_full =
            lane->waiting.runs.rows >= o->group_rows || lane->waiting.runs.bytes >= o->group_bytes;
        return is_full ? end_piece(lane, place.lowest, err) : SILT_OK;
    }
    if (lane->waiting.packed.size || lane->waiting.runs.first) {
        TRY(runs_seal(s->outputs, &lane->waiting, err));
        TRY(runs_encode(lane, &lane->waiting.runs, err));
        vectors_point_at(chunk, &s->columns, lane->vectors);
    }
    TRY(parquet_encode(lane->encoder, lane->vectors, err));
    /* A batch that is a little over a group would otherwise end in a tiny one. */
    int64_t rows = parquet_encoder_rows(lane->encoder);
    int64_t most = o->group_rows + (place.batch && rows == lane->batch_rows ? enough : 0);
    bool is_full = rows >= most || parquet_encoder_bytes(lane->encoder) >= o->group_bytes;
    return is_full ? end_piece(lane, place.lowest, err) : SILT_OK;
}

silt_status sink_take(sink_lane *lane, duckdb_data_chunk chunk, sink_place place, silt_error *err) {
    wake(lane);
    vectors_point_at(chunk, &lane->sink->columns, lane->vectors);
    if (!lane->sink->by_partition) return take_in_order(lane, chunk, place, err);
    return partition_take(lane, duckdb_data_chunk_get_size(chunk), err);
}

silt_status sink_end_batch(sink_lane *lane, uint64_t lowest, silt_error *err) {
    if (!lane->mem) return SILT_OK;
    if (lane->sink->by_partition) return partition_flush(lane, err);
    if (lane->batch_rows) lane->last_batch_rows = lane->batch_rows;
    lane->batch_rows = 0;
    return end_piece(lane, lowest, err);
}

/* The whole query. */

static silt_status finish_queue(void *context, size_t item, size_t worker, silt_error *err) {
    sink *s = context;
    queue *q = s->queues.items[item];
    if (q->first) {
        wake(s->lanes.items[worker]);
        TRY(queue_advance(s->lanes.items[worker], q, true, err));
    }
    return series_close(q->files, err);
}

silt_status sink_run(outputs *o, str query, silt_error *err) {
    const writer *w = o->writer;
    const table_schema *schema = w->target.schema;
    sink s = {.outputs = o,
              .by_partition = schema->partition_columns.count > 0 && !o->options.partition,
              .lock = PTHREAD_MUTEX_INITIALIZER,
              .mem = arena_child(w->mem)};
    s.by_values.mem = s.mem;
    s.columns = vectors_fields(s.mem, &o->fields);
    for (size_t i = 0; s.by_partition && i < schema->partition_columns.count; i++)
        VEC_PUSH(s.mem, &s.columns,
                 *fields_find(&schema->fields, schema->partition_columns.items[i]));
    if (!s.by_partition) queue_new(&s, o->options.partition);

    duckdb_connection on = duck_current(w->engine);
    sink_request request = {w->engine, &s, &s.columns,
                            .needs_order = o->options.one_file || o->options.small,
                            .takes_batches = !s.by_partition};
    arena *scratch = arena_new();
    duckdb_result *result;
    sink_expect(on, &request);
    silt_status status = duck_query(w->engine, on, query, scratch, &result, err);
    sink_expect(on, NULL);
    if (status == SILT_OK && duckdb_column_count(result) != 1)
        status = error_set(err, SILT_ERROR, NULL, "DuckDB did not hand the rows to the writer");
    arena_free(scratch);

    s.lowest_batch = UINT64_MAX;
    while (s.lanes.count < o->means.threads) sink_lane_new(&s);
    if (status == SILT_OK)
        status = parallel_for(s.queues.count, o->means.threads, finish_queue, &s, err);
    for (size_t i = 0; i < s.lanes.count; i++) sink_lane_rest(s.lanes.items[i]);
    for (size_t i = 0; i < s.queues.count; i++) queue_clear(s.queues.items[i]);
    return outputs_await(o, status, err);
}
