#include "command/load/text_input.h"

#include "base/bounds.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

enum { FIRST_STEP = 32 << 10, LONGEST_STEP = 4 << 20, GZIP_WINDOW = 15 + 16 };

/* Bytes on their way from one stage to the next. */
typedef struct {
    char *bytes;
    size_t start, end, capacity;
    bool ended;
} queue;

typedef struct text_stages {
    arena *mem;
    const monitor *watch;
    plain_input *file;
    int64_t offset, size;
    size_t step; /* grows, so that a look at the first lines reads little */
    z_stream *gzip;
    ZSTD_DStream *zstd;
    bool in_frame; /* the compressed data must go on */
    iconv_t decoder;
    bool decodes;
    queue stored, encoded, text;
} text_stages;

static void make_room(text_stages *s, queue *q) {
    size_t held = q->end - q->start;
    if (q->start > 0) memmove(q->bytes, q->bytes + q->start, held);
    q->start = 0;
    q->end = held;
    size_t wanted = held + (held > s->step ? held : s->step);
    if (wanted <= q->capacity) return;
    q->bytes = arena_grow(s->mem, q->bytes, q->capacity, wanted);
    q->capacity = wanted;
}

/* Each stage adds something to `to`, or ends it. */

static silt_status read_stored(text_stages *s, queue *to, silt_error *err) {
    make_room(s, to);
    int64_t count = (int64_t)(to->capacity - to->end);
    if (count > s->size - s->offset) count = s->size - s->offset;
    if (count > 0) TRY(plain_input_read(s->file, s->offset, count, to->bytes + to->end, err));
    s->offset += count;
    to->end += (size_t)count;
    to->ended = s->offset == s->size;
    return SILT_OK;
}

static bool inflate_some(text_stages *s, queue *from, queue *to) {
    z_stream *z = s->gzip;
    if (!s->in_frame && inflateReset(z) != Z_OK) return false;
    z->next_in = (Bytef *)from->bytes + from->start;
    z->avail_in = (uInt)(from->end - from->start);
    z->next_out = (Bytef *)to->bytes + to->end;
    z->avail_out = (uInt)(to->capacity - to->end);
    int result = inflate(z, Z_NO_FLUSH);
    from->start = from->end - z->avail_in;
    to->end = to->capacity - z->avail_out;
    s->in_frame = result != Z_STREAM_END;
    return result == Z_OK || result == Z_STREAM_END;
}

static bool unzstd_some(text_stages *s, queue *from, queue *to) {
    ZSTD_inBuffer in = {from->bytes, from->end, from->start};
    ZSTD_outBuffer out = {to->bytes, to->capacity, to->end};
    size_t result = ZSTD_decompressStream(s->zstd, &out, &in);
    bool moved = in.pos > from->start || out.pos > to->end;
    from->start = in.pos;
    to->end = out.pos;
    s->in_frame = result != 0;
    return moved && !ZSTD_isError(result);
}

static silt_status decompress(text_stages *s, queue *to, silt_error *err) {
    if (!s->gzip && !s->zstd) return read_stored(s, to, err);
    queue *from = &s->stored;
    make_room(s, to);
    for (size_t before = to->end; to->end == before;) {
        if (from->start == from->end && !from->ended) TRY(read_stored(s, from, err));
        to->ended = from->start == from->end && !s->in_frame;
        if (to->ended) break;
        if (!(s->gzip ? inflate_some : unzstd_some)(s, from, to))
            return error_set(err, SILT_CORRUPT, NULL, "its %s data is damaged or cut short",
                             s->gzip ? "gzip" : "zstd");
    }
    return SILT_OK;
}

static silt_status decode(text_stages *s, queue *to, silt_error *err) {
    if (!s->decodes) return decompress(s, to, err);
    queue *from = &s->encoded;
    make_room(s, to);
    for (size_t before = to->end; to->end == before && !to->ended;) {
        if (!from->ended && from->end - from->start < FIRST_STEP) TRY(decompress(s, from, err));
        char *in = from->bytes + from->start, *out = to->bytes + to->end;
        size_t left = from->end - from->start, room = to->capacity - to->end;
        bool stopped = iconv(s->decoder, &in, &left, &out, &room) == (size_t)-1;
        if (stopped && errno != E2BIG && (errno != EINVAL || from->ended))
            return error_set(err, SILT_CORRUPT, NULL, "the text is not in the encoding given");
        from->start = from->end - left;
        to->end = to->capacity - room;
        to->ended = from->ended && left == 0;
    }
    return SILT_OK;
}

static void close_stages(void *handle) {
    text_stages *s = handle;
    plain_input_close(s->file);
    if (s->gzip) inflateEnd(s->gzip);
    ZSTD_freeDStream(s->zstd);
    if (s->decodes) iconv_close(s->decoder);
}

silt_status text_open(arena *mem, store *files, const monitor *watch, const plain_file *file,
                      str encoding, text_input *out, silt_error *err) {
    text_stages *s = NEW(mem, text_stages);
    *s = (text_stages){.mem = mem,
                       .watch = watch,
                       .file = plain_input_open(files, file),
                       .size = file->size,
                       .step = FIRST_STEP};
    arena_defer(mem, close_stages, s);
    *out = (text_input){.window = STR(""), .line = 1, .stages = s};
    bool is_ready = true;
    if (str_has_suffix(file->location, STR(".gz"))) {
        s->gzip = NEW(mem, z_stream);
        is_ready = inflateInit2(s->gzip, GZIP_WINDOW) == Z_OK;
    } else if (str_has_suffix(file->location, STR(".zst"))) {
        s->zstd = ZSTD_createDStream();
        is_ready = s->zstd != NULL;
    }
    if (!is_ready) return error_set(err, SILT_LIMIT, NULL, "not enough memory to decompress it");
    if (encoding.ptr) {
        s->decoder = iconv_open("UTF-8", str_cstr(mem, encoding));
        s->decodes = (intptr_t)s->decoder != -1;
        if (!s->decodes)
            return error_set(err, SILT_INVALID, "Give one such as 'utf-16' or 'windows-1252'.",
                             "the encoding \"%.*s\" is unknown", STR_ARG(encoding));
    }
    const str mark = STR("\xef\xbb\xbf");
    while (!out->ended && out->window.len < mark.len) TRY(text_extend(out, err));
    if (str_has_prefix(out->window, mark)) text_take(out, mark.len);
    return SILT_OK;
}

silt_status text_extend(text_input *in, silt_error *err) {
    text_stages *s = in->stages;
    TRY(monitor_check(s->watch, err));
    if (in->window.len >= LIMIT_RECORD_BYTES)
        return error_set(err, SILT_LIMIT, NULL,
                         "the record in line %" PRId64 " is longer than the limit of %zu MiB",
                         in->line, LIMIT_RECORD_BYTES >> 20);
    s->text.start = s->text.end - in->window.len;
    /* Whoever asks will look at the window again from its start, so it at least doubles. */
    do TRY(decode(s, &s->text, err));
    while (!s->text.ended && s->text.end - s->text.start < 2 * in->window.len);
    if (s->step < LONGEST_STEP) s->step *= 2;
    in->window = (str){s->text.bytes + s->text.start, s->text.end - s->text.start};
    in->ended = s->text.ended;
    return SILT_OK;
}

str text_take(text_input *in, size_t count) {
    str taken = {in->window.ptr, count};
    bool after_return = in->after_return;
    for (size_t i = 0; i < count; i++) {
        char c = taken.ptr[i];
        in->line += c == '\r' || (c == '\n' && !after_return);
        after_return = c == '\r';
    }
    in->after_return = after_return;
    in->window = (str){taken.ptr + count, in->window.len - count};
    return taken;
}

silt_status text_take_line(text_input *in, str *out, silt_error *err) {
    size_t length = 0;
    for (;;) {
        while (length < in->window.len && !text_ends_line(in->window.ptr[length])) length++;
        if (in->ended || length + 1 < in->window.len) break;
        TRY(text_extend(in, err));
    }
    *out = in->window.len ? text_take(in, length) : STR_NULL;
    if (str_has_prefix(in->window, STR("\r"))) text_take(in, 1);
    if (str_has_prefix(in->window, STR("\n"))) text_take(in, 1);
    return SILT_OK;
}

bool text_is_transformed(const text_input *in) {
    return in->stages->gzip || in->stages->zstd || in->stages->decodes;
}
