/* sink.h: from a query's rows to row groups in files, in bounded memory.
 *
 * A lane that has many rows in a row for one file encodes them at once. All others are packed, and
 * wait in runs that may spill to disk: those of short batches, and those of partitioned writes.
 * Each partition has a queue, which joins runs into row groups and writes groups in order.
 *
 *   sink.c       lanes, and the query
 *   partition.c  sorting a lane's rows by partition
 *   queue.c      joining and ordering
 *   runs.c       where rows wait
 *   packed.c     the form in which they do */
#pragma once

#include "engine/write/sink/runs.h"

/* Runs `query`, which has the columns of `o`'s files, and closes the files. Unless the options
 * name the partition, the partition columns follow. */
MUST_CHECK silt_status sink_run(outputs *o, str query, silt_error *err);

/* The rest is for this folder. */

typedef struct piece piece;
typedef struct {
    file_series *files;
    size_t number;
    piece *first, *last; /* in the order of their batches */
    bool is_writing, has_written;
} queue;

struct sink {
    outputs *outputs;
    field_list columns; /* of the query */
    bool by_partition;
    atomic_size_t queued_bytes; /* of encoded groups */

    pthread_mutex_t lock; /* over the rest, and the queues */
    arena *mem;
    VEC(sink_lane *) lanes;
    VEC(queue *) queues;
    map by_values; /* see partition.c */
    uint64_t lowest_batch;
};

struct sink_lane {
    sink *sink;
    arena *mem; /* holds what follows; NULL while the lane rests */
    packed_column *columns;
    column_vector *vectors;
    parquet_encoder *encoder;
    run_maker waiting;       /* rows that are in no queue yet */
    parquet_buffer unpacked; /* runs on their way to the encoder */
    uint64_t batch;
    int64_t batch_rows, last_batch_rows;
    struct sorter *sorter;
};

/* queue.c */

/* Moves the rows into the lane's encoder. */
MUST_CHECK silt_status runs_encode(sink_lane *lane, run_list *runs, silt_error *err);

queue *queue_new(sink *s, const str_pairs *partition); /* under the sink's lock */
/* Takes over either `runs` or `group`; the other is NULL. */
void queue_push(sink *s, queue *q, uint64_t batch, run_list *runs, encoded_group *group);
/* Encodes and writes what is ready; `at_end`, all. The lane's encoder must be empty. */
MUST_CHECK silt_status queue_advance(sink_lane *lane, queue *q, bool at_end, silt_error *err);
void queue_clear(queue *q);

/* partition.c */

/* Packs the first `count` rows of the lane's vectors, and notes their partitions. */
MUST_CHECK silt_status partition_take(sink_lane *lane, size_t count, silt_error *err);
/* Moves the lane's packed rows to their queues. */
MUST_CHECK silt_status partition_flush(sink_lane *lane, silt_error *err);
