#include "engine/write/sink/sink.h"

#include <stdlib.h>

/* An upload to an object store keeps a part in memory, so only so many files are begun early. */
enum { MEMORY_PER_OPEN_FILE = 64 << 20, MOST_OPEN_FILES = 256, UNPACK_BYTES = 256 << 10 };

struct block {
    atomic_size_t holders;
    spilled *spilled;
    parquet_buffer kept; /* in place of that, if it is too small to be worth spilling */
};

struct run {
    run *next;
    block *block;
    size_t offset, size;
};

struct piece {
    piece *next;
    uint64_t batch;
    enum { PIECE_PACKED, PIECE_BUSY, PIECE_ENCODED } state;
    run_list runs;
    encoded_group *group;
};

static void *small_new(size_t size) {
    void *memory = calloc(1, size);
    if (!memory) abort(); /* as an arena does */
    return memory;
}

/* Runs. */

silt_status block_new(const sink *s, str bytes, block **out, silt_error *err) {
    const outputs *o = s->outputs;
    block *b = small_new(sizeof *b);
    b->holders = 1;
    b->kept.memory = &o->means.memory;
    silt_status status = bytes.len < o->means.spill_bytes / 16
                             ? buffer_append(&b->kept, bytes.ptr, bytes.len, err)
                             : spill_put(o->writer->engine, bytes, &b->spilled, err);
    if (status == SILT_OK) *out = b;
    else block_release(b);
    return status;
}

void block_release(block *b) {
    if (atomic_fetch_sub(&b->holders, 1) > 1) return;
    spill_free(b->spilled);
    buffer_free(&b->kept);
    free(b);
}

static void runs_join(run_list *runs, run_list *more) {
    if (!more->first) return;
    *(runs->first ? &runs->last->next : &runs->first) = more->first;
    runs->last = more->last;
    runs->rows += more->rows;
    runs->bytes += more->bytes;
    *more = (run_list){0};
}

void runs_add(run_list *runs, block *from, size_t offset, size_t size, int64_t rows) {
    run *added = small_new(sizeof *added);
    *added = (run){.block = from, .offset = offset, .size = size};
    from->holders++;
    runs_join(runs, &(run_list){added, added, rows, size});
}

static void drop_first(run_list *runs) {
    run *first = runs->first;
    runs->first = first->next;
    block_release(first->block);
    free(first);
}

void runs_free(run_list *runs) {
    while (runs->first) drop_first(runs);
    *runs = (run_list){0};
}

static silt_status fetch_run(engine *e, const run *r, parquet_buffer *out, silt_error *err) {
    const block *b = r->block;
    if (!b->spilled) return buffer_append(out, b->kept.bytes + r->offset, r->size, err);
    TRY(buffer_reserve(out, r->size, err));
    TRY(spill_read(e, b->spilled, r->offset, r->size, buffer_end(out), err));
    out->size += r->size;
    return SILT_OK;
}

silt_status runs_encode(sink_lane *lane, run_list *runs, silt_error *err) {
    const outputs *o = lane->sink->outputs;
    while (runs->first) {
        for (lane->unpacked.size = 0; runs->first && lane->unpacked.size < UNPACK_BYTES;
             drop_first(runs))
            TRY(fetch_run(o->writer->engine, runs->first, &lane->unpacked, err));
        for (str left = buffer_str(&lane->unpacked); left.len;) {
            TRY(unpack_rows(lane->columns, o->fields.count, &left, lane->vectors, err));
            TRY(parquet_encode(lane->encoder, lane->vectors, err));
        }
    }
    runs_free(runs);
    return SILT_OK;
}

/* Queues. */

queue *queue_new(sink *s, const str_pairs *partition) {
    queue *q = NEW(s->mem, queue);
    *q = (queue){.files = outputs_add_series(s->outputs, partition), .number = s->queues.count};
    VEC_PUSH(s->mem, &s->queues, q);
    return q;
}

static bool fills_group(const sink *s, const piece *p) {
    return p->runs.rows >= s->outputs->group_rows || p->runs.bytes >= s->outputs->group_bytes;
}

void queue_push(sink *s, queue *q, uint64_t batch, run_list *runs, encoded_group *group) {
    if (!group && !(runs && runs->first)) return;
    if (group) s->queued_bytes += (size_t)encoded_group_bytes(group);
    pthread_mutex_lock(&s->lock);
    piece *last = q->last, **place = last && last->batch <= batch ? &last->next : &q->first;
    if (!group && last && last->batch == batch && last->state == PIECE_PACKED &&
        !fills_group(s, last)) {
        runs_join(&last->runs, runs);
    } else {
        while (*place && (*place)->batch <= batch) place = &(*place)->next;
        piece *p = small_new(sizeof *p);
        *p = (piece){*place, batch, group ? PIECE_ENCODED : PIECE_PACKED, .group = group};
        if (!group) runs_join(&p->runs, runs);
        *place = p;
        if (!p->next) q->last = p;
    }
    pthread_mutex_unlock(&s->lock);
}

/* The next three run under the lock. */

static bool is_ready(const sink *s, const piece *p) {
    return p && p->batch <= s->lowest_batch;
}

static piece *take_to_write(const sink *s, queue *q) {
    piece *p = q->first;
    if (q->is_writing || !is_ready(s, p) || p->state != PIECE_ENCODED) return NULL;
    q->first = p->next;
    if (!q->first) q->last = NULL;
    q->is_writing = q->has_written = true;
    return p;
}

/* Joins neighbours on the way. Packed rows wait for more unless they hold up a later group. */
static piece *take_to_encode(const sink *s, queue *q, bool at_end) {
    for (piece *p = q->first; is_ready(s, p); p = p->next) {
        if (p->state != PIECE_PACKED) continue;
        while (!fills_group(s, p) && is_ready(s, p->next) && p->next->state == PIECE_PACKED) {
            piece *next = p->next;
            runs_join(&p->runs, &next->runs);
            p->next = next->next;
            if (q->last == next) q->last = p;
            free(next);
        }
        if (!at_end && !fills_group(s, p) && !is_ready(s, p->next)) return NULL;
        p->state = PIECE_BUSY;
        return p;
    }
    return NULL;
}

static silt_status write_piece(sink *s, queue *q, piece *p, silt_error *err) {
    silt_status status = series_append(q->files, p->group, err);
    s->queued_bytes -= (size_t)encoded_group_bytes(p->group);
    encoded_group_free(p->group);
    free(p);
    return status;
}

static silt_status encode_piece(sink_lane *lane, piece *p, silt_error *err) {
    TRY(runs_encode(lane, &p->runs, err));
    TRY(parquet_encoder_finish(lane->encoder, &p->group, err));
    lane->sink->queued_bytes += (size_t)encoded_group_bytes(p->group);
    return SILT_OK;
}

/* After a failure the queue stays stuck, so that nobody else adds to a broken file. */
silt_status queue_advance(sink_lane *lane, queue *q, bool at_end, silt_error *err) {
    sink *s = lane->sink;
    size_t open_files = s->outputs->open_files;
    bool may_open = at_end || (open_files < MOST_OPEN_FILES &&
                               open_files <= s->outputs->means.memory_limit / MEMORY_PER_OPEN_FILE);
    pthread_mutex_lock(&s->lock);
    while (may_open || q->has_written) {
        piece *to_write = take_to_write(s, q);
        piece *to_encode = to_write ? NULL : take_to_encode(s, q, at_end);
        if (!to_write && !to_encode) break;
        pthread_mutex_unlock(&s->lock);
        TRY(to_write ? write_piece(s, q, to_write, err) : encode_piece(lane, to_encode, err));
        pthread_mutex_lock(&s->lock);
        if (to_write) q->is_writing = false;
        else to_encode->state = PIECE_ENCODED;
    }
    pthread_mutex_unlock(&s->lock);
    return SILT_OK;
}

void queue_clear(queue *q) {
    while (q->first) {
        piece *p = q->first;
        q->first = p->next;
        runs_free(&p->runs);
        encoded_group_free(p->group);
        free(p);
    }
    q->last = NULL;
}
