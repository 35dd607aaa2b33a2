#include "base/reserve.h"
#include "engine/write/sink/sink.h"

/* An upload to an object store keeps a part in memory, so only so many files are begun early. */
enum { MEMORY_PER_OPEN_FILE = 64 << 20, MOST_OPEN_FILES = 256 };

struct piece {
    piece *next;
    uint64_t batch;
    enum { PIECE_PACKED, PIECE_BUSY, PIECE_ENCODED } state;
    run_list runs;
    encoded_group *group;
};

silt_status runs_encode(sink_lane *lane, run_list *runs, silt_error *err) {
    const outputs *o = lane->sink->outputs;
    while (runs->first) {
        TRY(runs_fetch(o, runs, &lane->unpacked, err));
        for (str left = buffer_str(&lane->unpacked); left.len;) {
            TRY(unpack_rows(lane->columns, o->fields.count, &left, lane->vectors, err));
            TRY(parquet_encode(lane->encoder, lane->vectors, err));
        }
    }
    return SILT_OK;
}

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
        piece *p = sure_zeroed(sizeof *p);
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
            sure_free(next);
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
    sure_free(p);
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
        sure_free(p);
    }
    q->last = NULL;
}
