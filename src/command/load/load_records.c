/* The records of CSV and JSON files, as a query's rows. */
#include "command/load/load.h"

#include <inttypes.h>

/* Below this, a batch's rows keep their order. */
enum { PARALLEL_BYTES = 8 << 20, LONGEST_CHARACTER = 4 };

silt_status reader_open(const load *l, const load_file *file, const load_layout *layout,
                        load_reader *out, silt_error *err) {
    arena *mem = arena_new();
    *out = (load_reader){.load = l,
                         .layout = layout,
                         .mem = mem,
                         .scratch = arena_child(mem),
                         .number = -1,
                         .cells = NEW_ARRAY(mem, str, layout->width + EXTRA_CELLS)};
    out->csv = (csv_record){.mem = mem, .scratch = out->scratch};
    return text_open(mem, l->command->files, l->command->watch, &file->stored, l->encoding,
                     &out->input, err);
}

silt_status reader_next(load_reader *r, silt_error *err) {
    arena_reset(r->scratch);
    memset(r->cells, 0, (r->layout->width + EXTRA_CELLS) * sizeof *r->cells);
    r->rescued = (strbuf){.mem = r->scratch};
    r->fault = SILT_OK;
    r->number++;
    return r->load->format->next(r, err);
}

void reader_rescue(load_reader *r, str name, str json) {
    strbuf_char(&r->rescued, ',');
    json_quote(&r->rescued, name);
    strbuf_char(&r->rescued, ':');
    strbuf_add(&r->rescued, json);
}

str text_made_valid(arena *mem, str text) {
    if (str_is_utf8(text)) return text;
    strbuf out = {.mem = mem};
    while (text.len > 0) {
        size_t length = 1;
        while (length <= text.len && length <= LONGEST_CHARACTER &&
               !str_is_utf8(str_slice(text, 0, length)))
            length++;
        bool is_valid = length <= text.len && length <= LONGEST_CHARACTER;
        if (is_valid) strbuf_add(&out, str_slice(text, 0, length));
        else strbuf_format(&out, "\\x%02x", (unsigned char)text.ptr[0]);
        text = str_skip(text, is_valid ? length : 1);
    }
    return strbuf_str(&out);
}

/* A pass over a batch. */

typedef struct {
    load_batch *batch;
    size_t file;
    load_reader reader; /* closed while it has no `mem` */
    int64_t rows;
} pass;

static void close_file(void *context) {
    pass *p = context;
    arena_free(p->reader.mem);
    p->reader.mem = NULL;
}

static void rewind_pass(void *context) {
    pass *p = context;
    close_file(p);
    *p = (pass){.batch = p->batch};
}

static silt_status judge_record(pass *p, int64_t row, bool *is_wanted, silt_error *err) {
    load_reader *r = &p->reader;
    load_batch *b = p->batch;
    const load *l = b->load;
    *is_wanted = r->fault == SILT_OK || (r->fault == SILT_CONSTRAINT && l->is_permissive);
    if (*is_wanted) return SILT_OK;
    if (b->is_screening) batch_note(b, row, r->fault, &r->flaw);
    if (b->is_screening && !l->sets_aside) p->rows = b->row_limit;
    if (b->is_screening || l->sets_aside) return SILT_OK;
    *err = r->flaw;
    return error_prefix(err, r->fault, "line %" PRId64, r->line);
}

static silt_status read_row(pass *p, int64_t *row, bool *is_wanted, silt_error *err) {
    load_reader *r = &p->reader;
    const load_batch *b = p->batch;
    if (!r->mem) TRY(reader_open(b->load, &b->files.items[p->file], &b->layout, r, err));
    TRY(reader_next(r, err));
    if (!r->text.ptr) {
        close_file(p);
        p->file++;
        return SILT_OK;
    }
    p->rows++;
    *row = ((int64_t)p->file << ROW_BITS) + r->number;
    str *extra = r->cells + b->layout.width;
    if (r->rescued.len) extra[CELL_RESCUED] = strbuf_str(&r->rescued);
    if (b->load->is_permissive) extra[CELL_RECORD] = text_made_valid(r->scratch, r->text);
    if (r->fault != SILT_OK) extra[CELL_MALFORMED] = STR("");
    return judge_record(p, *row, is_wanted, err);
}

static silt_status next_row(void *context, int64_t *row, const str **cells, silt_error *err) {
    pass *p = context;
    const load_batch *b = p->batch;
    bool is_wanted = false;
    while (!is_wanted && p->file < b->files.count && p->rows < b->row_limit) {
        const load_file *file = &b->files.items[p->file];
        TRY(load_name_place(file, STR_NULL, read_row(p, row, &is_wanted, err), err));
    }
    *cells = is_wanted ? p->reader.cells : NULL;
    return SILT_OK;
}

str records_sql(load_batch *b) {
    const load *l = b->load;
    pass *p = NEW(l->mem, pass);
    p->batch = b;
    arena_defer(l->mem, close_file, p);
    int64_t bytes = 0;
    for (size_t i = 0; i < b->files.count; i++) bytes += b->files.items[i].stored.size;
    return feed_sql(l->command->engine,
                    &(feed){.width = b->layout.width + (load_salvages(l) ? EXTRA_CELLS : 0),
                            .any_order = bytes > PARALLEL_BYTES,
                            .rewind = rewind_pass,
                            .next = next_row,
                            .context = p});
}

static silt_status visit_rows(load_reader *r, const bad_row *rows, size_t count,
                              origin_visitor *visit, void *context, silt_error *err) {
    for (size_t i = 0; i < count; i++) {
        int64_t number = row_in_file(rows[i].row);
        do TRY(reader_next(r, err));
        while (r->text.ptr && r->number < number);
        if (!r->text.ptr) return engine_foreign_value(err);
        row_origin origin = {r->line, r->json.in_array, text_made_valid(r->scratch, r->text)};
        TRY(visit(context, &rows[i], &origin, err));
    }
    return SILT_OK;
}

silt_status records_trace(load_batch *b, const bad_row *rows, size_t count, origin_visitor *visit,
                          void *context, silt_error *err) {
    load_reader r;
    silt_status status =
        reader_open(b->load, &b->files.items[rows->row >> ROW_BITS], &b->layout, &r, err);
    if (status == SILT_OK) status = visit_rows(&r, rows, count, visit, context, err);
    arena_free(r.mem);
    return status;
}
