/* sink.h: a query whose rows go to C, on all of DuckDB's threads; and the memory for that work. */
#pragma once

#include "engine/adapter/host.h"
#include "parquet/memory.h"
#include "protocol/schema.h"

typedef struct sink sink;
typedef struct sink_lane sink_lane; /* one thread's part */

/* Where a lane is among the query's rows. Batches are in the rows' order, and no rows are to come
 * from those below `lowest`. Both are 0 where the order is not known. */
typedef struct {
    uint64_t batch, lowest;
} sink_place;

/* The engine provides these. A lane is the sink's to free. Chunks are flat. */
sink_lane *sink_lane_new(sink *s);
MUST_CHECK silt_status sink_take(sink_lane *lane, duckdb_data_chunk chunk, sink_place place,
                                 silt_error *err);
/* The lane has no more rows of the batch that it was in. */
MUST_CHECK silt_status sink_end_batch(sink_lane *lane, uint64_t lowest, silt_error *err);
void sink_lane_rest(sink_lane *lane); /* nor of any other */

#define SINK_MARK "_silt_sink"

typedef struct {
    engine *engine;
    sink *sink;
    const field_list *columns; /* the rows are cast to their types */
    bool needs_order;          /* even at the price of using one thread */
    bool takes_batches;        /* which keep the order on several threads */
} sink_request;

MUST_CHECK silt_status sink_install(engine *e, silt_error *err);
/* Until this is called with NULL, a query on this connection that has those columns and then one
 * named SINK_MARK gives no rows, but hands them to the sink. */
void sink_expect(duckdb_connection on, const sink_request *request);

typedef struct {
    parquet_memory memory; /* counts against memory_limit */
    size_t memory_limit, threads;
    size_t spill_bytes; /* the best size for spill_put */
} sink_means;
sink_means sink_means_of(engine *e);

/* Bytes that DuckDB moves to temp_directory when memory is short. Threads may share them. */
typedef struct spilled spilled;
MUST_CHECK silt_status spill_put(engine *e, str bytes, spilled **out, silt_error *err);
MUST_CHECK silt_status spill_read(engine *e, spilled *from, size_t offset, size_t size, void *into,
                                  silt_error *err);
void spill_free(spilled *bytes); /* accepts NULL */
