#include "engine/write/sink/runs.h"

#include "base/reserve.h"

enum { FETCH_BYTES = 256 << 10 };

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

silt_status block_new(const outputs *o, str bytes, block **out, silt_error *err) {
    block *b = sure_zeroed(sizeof *b);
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
    sure_free(b);
}

void runs_join(run_list *runs, run_list *more) {
    if (!more->first) return;
    *(runs->first ? &runs->last->next : &runs->first) = more->first;
    runs->last = more->last;
    runs->rows += more->rows;
    runs->bytes += more->bytes;
    *more = (run_list){0};
}

void runs_add(run_list *runs, block *from, size_t offset, size_t size, int64_t rows) {
    run *added = sure_zeroed(sizeof *added);
    *added = (run){.block = from, .offset = offset, .size = size};
    from->holders++;
    runs_join(runs, &(run_list){added, added, rows, size});
}

static void drop_first(run_list *runs) {
    run *first = runs->first;
    runs->first = first->next;
    block_release(first->block);
    sure_free(first);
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

silt_status runs_fetch(const outputs *o, run_list *runs, parquet_buffer *out, silt_error *err) {
    for (out->size = 0; runs->first && out->size < FETCH_BYTES; drop_first(runs))
        TRY(fetch_run(o->writer->engine, runs->first, out, err));
    if (!runs->first) *runs = (run_list){0};
    return SILT_OK;
}

static silt_status end_run(const outputs *o, run_maker *maker, size_t size, silt_error *err) {
    parquet_buffer *packed = &maker->packed;
    if (size == 0) return SILT_OK;
    block *b;
    TRY(block_new(o, (str){(const char *)packed->bytes, size}, &b, err));
    runs_add(&maker->runs, b, 0, size, maker->packed_rows);
    block_release(b);
    packed->size -= size;
    maker->packed_rows = 0;
    memmove(packed->bytes, packed->bytes + size, packed->size);
    return SILT_OK;
}

silt_status runs_pack(const outputs *o, run_maker *maker, const packed_column *columns,
                      const column_vector *vectors, size_t count, size_t row, silt_error *err) {
    size_t before = maker->packed.size;
    TRY(pack_row(columns, vectors, count, row, &maker->packed, err));
    if (maker->packed.size > o->means.spill_bytes) TRY(end_run(o, maker, before, err));
    maker->packed_rows++;
    return SILT_OK;
}

silt_status runs_seal(const outputs *o, run_maker *maker, silt_error *err) {
    return end_run(o, maker, maker->packed.size, err);
}
