/* A lane packs rows as they come, and chains those of each partition. When it has enough, it copies
 * the chains into blocks, in the order of the queues, which is how they will be read back. */
#include "protocol/partition.h"
#include "base/clock.h"
#include "engine/write/sink/sink.h"

#include <stdlib.h>

typedef struct {
    size_t offset;
    uint32_t next; /* of the same partition; 0 at the end */
} chained_row;

typedef struct {
    str key; /* the packed partition values */
    queue *queue;
    uint32_t first, last;
    bool has_rows;
} chain;

/* Where a run will lie in the block that is being filled. */
typedef struct {
    chain *chain;
    size_t offset, size;
    int64_t rows;
} planned_run;

struct sorter {
    map chains; /* by key */
    chain *last;
    VEC(chain *) used;
    VEC(planned_run) planned;
    parquet_buffer key, rows, block;
};

static void free_sorter(void *handle) {
    struct sorter *sorter = handle;
    buffer_free(&sorter->key);
    buffer_free(&sorter->rows);
    buffer_free(&sorter->block);
}

/* Partition values. */

static scalar scalar_at(const data_type *type, const packed_column *column,
                        const column_vector *vector, size_t row) {
    if (type->kind == TYPE_VOID || !vector_is_valid(vector, row)) return scalar_null(type);
    scalar value = {.kind = type->kind, .interval = type->interval, .scale = type->scale};
    const char *bytes = (const char *)vector->values + row * column->width;
    int128 number = (bytes[column->width - 1] & 0x80) ? -1 : 0;
    memcpy(&number, bytes, column->width);
    if (column->shape == SHAPE_TEXT) value.bytes = vector_text_get((const vector_text *)bytes);
    else if (type->kind == TYPE_BOOLEAN) value.boolean = number != 0;
    else if (type->kind == TYPE_FLOAT) value.real = *(const float *)bytes;
    else if (type->kind == TYPE_DOUBLE) value.real = *(const double *)bytes;
    else if (type->kind == TYPE_DECIMAL) value.decimal = number;
    else value.integer = (int64_t)number;
    return value;
}

static silt_status logged_text(arena *mem, const scalar *value, str *out, silt_error *err) {
    TRY(partition_format(mem, value, out, err));
    if (value->is_null || value->kind < TYPE_DATE || value->kind > TYPE_TIMESTAMP_NTZ)
        return SILT_OK;
    civil_time time = value->kind == TYPE_DATE ? civil_from_days(value->integer)
                                               : civil_from_micros(value->integer);
    if (time.year >= 1) return SILT_OK; /* engines differ on how earlier ones are spelled */
    return error_set(err, SILT_CONSTRAINT, NULL, "the log cannot hold the value \"%.*s\"",
                     STR_ARG(*out));
}

/* Under the sink's lock. Values that differ can have one text, as NULL and '' do. */
static silt_status find_queue(sink_lane *lane, size_t row, arena *scratch, queue **out,
                              silt_error *err) {
    sink *s = lane->sink;
    str_pairs values = {0};
    strbuf key = {.mem = scratch};
    for (size_t i = s->outputs->fields.count; i < s->columns.count; i++) {
        const schema_field *field = &s->columns.items[i];
        scalar value = scalar_at(field->type, &lane->columns[i], &lane->vectors[i], row);
        str_pair pair = {.key = field->physical_name};
        silt_status status = logged_text(scratch, &value, &pair.value, err);
        if (status != SILT_OK)
            return error_prefix(err, status, "partition column \"%.*s\"", STR_ARG(field->name));
        VEC_PUSH(scratch, &values, pair);
        strbuf_format(&key, "%zu:", pair.value.len);
        strbuf_add(&key, pair.value);
    }
    *out = map_get(&s->by_values, strbuf_str(&key));
    if (*out) return SILT_OK;
    str_pairs kept = str_pairs_copy(s->mem, &values);
    *out = queue_new(s, &kept);
    map_put(&s->by_values, str_copy(s->mem, strbuf_str(&key)), *out);
    return SILT_OK;
}

static silt_status find_chain(sink_lane *lane, size_t row, silt_error *err) {
    sink *s = lane->sink;
    struct sorter *sorter = lane->sorter;
    size_t stored = s->outputs->fields.count;
    sorter->key.size = 0;
    TRY(pack_row(lane->columns + stored, lane->vectors + stored, s->columns.count - stored, row,
                 &sorter->key, err));
    str key = buffer_str(&sorter->key);
    if (sorter->last && str_eq(key, sorter->last->key)) return SILT_OK;
    chain *found = map_get(&sorter->chains, key);
    if (!found) {
        found = NEW(lane->mem, chain);
        found->key = str_copy(lane->mem, key);
        arena *scratch = arena_new();
        pthread_mutex_lock(&s->lock);
        silt_status status = find_queue(lane, row, scratch, &found->queue, err);
        pthread_mutex_unlock(&s->lock);
        arena_free(scratch);
        TRY(status);
        map_put(&sorter->chains, found->key, found);
    }
    sorter->last = found;
    return SILT_OK;
}

/* Rows. */

silt_status partition_take(sink_lane *lane, size_t count, silt_error *err) {
    const outputs *o = lane->sink->outputs;
    struct sorter *sorter = lane->sorter;
    if (!sorter) {
        parquet_buffer empty = {.memory = &o->means.memory};
        sorter = lane->sorter = NEW(lane->mem, struct sorter);
        *sorter = (struct sorter){{.mem = lane->mem}, .key = empty, .rows = empty, .block = empty};
        arena_defer(lane->mem, free_sorter, sorter);
    }
    TRY(buffer_reserve(&sorter->rows, (count + 1) * sizeof(chained_row), err));
    chained_row *rows = (chained_row *)sorter->rows.bytes;
    uint32_t number = (uint32_t)(sorter->rows.size / sizeof *rows);
    for (size_t row = 0; row < count; row++, number++) {
        TRY(find_chain(lane, row, err));
        chain *c = sorter->last;
        if (c->has_rows) {
            rows[c->last].next = number;
        } else {
            c->first = number;
            c->has_rows = true;
            VEC_PUSH(lane->mem, &sorter->used, c);
        }
        c->last = number;
        rows[number] = (chained_row){lane->waiting.packed.size, 0};
        TRY(pack_row(lane->columns, lane->vectors, o->fields.count, row, &lane->waiting.packed,
                     err));
    }
    rows[number].offset = lane->waiting.packed.size;
    sorter->rows.size = number * sizeof *rows;
    bool is_full = lane->waiting.packed.size + sorter->rows.size >= o->group_bytes / 2;
    return is_full ? partition_flush(lane, err) : SILT_OK;
}

static silt_status end_block(sink_lane *lane, silt_error *err) {
    struct sorter *sorter = lane->sorter;
    if (sorter->block.size == 0) return SILT_OK;
    block *b;
    TRY(block_new(lane->sink->outputs, buffer_str(&sorter->block), &b, err));
    for (size_t i = 0; i < sorter->planned.count; i++) {
        const planned_run *r = &sorter->planned.items[i];
        run_list runs = {0};
        runs_add(&runs, b, r->offset, r->size, r->rows);
        queue_push(lane->sink, r->chain->queue, 0, &runs, NULL);
    }
    block_release(b);
    sorter->planned.count = sorter->block.size = 0;
    return SILT_OK;
}

static silt_status copy_chain(sink_lane *lane, chain *c, silt_error *err) {
    const outputs *o = lane->sink->outputs;
    struct sorter *sorter = lane->sorter;
    const chained_row *rows = (const chained_row *)sorter->rows.bytes;
    planned_run *r = NULL;
    for (uint32_t at = c->first; c->has_rows; at = rows[at].next) {
        size_t size = rows[at + 1].offset - rows[at].offset;
        if (sorter->block.size + size > o->means.spill_bytes) TRY(end_block(lane, err));
        if (!r || sorter->block.size == 0 || r->rows == VECTOR_ROWS) {
            VEC_PUSH(lane->mem, &sorter->planned, (planned_run){c, sorter->block.size, 0, 0});
            r = &sorter->planned.items[sorter->planned.count - 1];
        }
        TRY(buffer_append(&sorter->block, lane->waiting.packed.bytes + rows[at].offset, size, err));
        r->size += size;
        r->rows++;
        c->has_rows = at != c->last;
    }
    return SILT_OK;
}

static int by_queue(const void *a, const void *b) {
    size_t x = (*(chain *const *)a)->queue->number, y = (*(chain *const *)b)->queue->number;
    return (x > y) - (x < y);
}

silt_status partition_flush(sink_lane *lane, silt_error *err) {
    struct sorter *sorter = lane->sorter;
    if (!sorter || sorter->used.count == 0) return SILT_OK;
    qsort(sorter->used.items, sorter->used.count, sizeof(chain *), by_queue);
    for (size_t i = 0; i < sorter->used.count; i++)
        TRY(copy_chain(lane, sorter->used.items[i], err));
    TRY(end_block(lane, err));
    for (size_t i = 0; i < sorter->used.count; i++)
        TRY(queue_advance(lane, sorter->used.items[i]->queue, false, err));
    sorter->used.count = sorter->rows.size = lane->waiting.packed.size = 0;
    return SILT_OK;
}
