#include "log/files/packed_stats.h"

#include <limits.h>

/* A shape and its values are both runs of pieces, each a length byte and that many bytes. The text
 * is a piece of the shape, a value, a piece of the shape and so on, ending with the shape. */
struct stats_shape {
    str pieces;
};

enum { MOST_SHAPES = 1024, MOST_SHAPE_BYTES = 16384 };

static str take_piece(str *run) {
    size_t length = (unsigned char)run->ptr[0];
    str piece = {run->ptr + 1, length};
    *run = str_skip(*run, length + 1);
    return piece;
}

static size_t put_piece(char *out, size_t at, str piece) {
    out[at] = (char)piece.len;
    if (piece.ptr) memcpy(out + at + 1, piece.ptr, piece.len);
    return at + 1 + piece.len;
}

static size_t value_length(str text) {
    size_t at = 0;
    if (text.len > 0 && text.ptr[0] == '"') {
        for (at = 1; at < text.len && text.ptr[at] != '"'; at++)
            if (text.ptr[at] == '\\') at++;
        return at < text.len ? at + 1 : text.len;
    }
    while (at < text.len && text.ptr[at] != ',' && text.ptr[at] != '}') at++;
    return at;
}

/* Up to where the next value starts; all of `text` if none does. */
static size_t keys_length(str text) {
    for (size_t at = 2; at < text.len; at++)
        if (text.ptr[at - 2] == '"' && text.ptr[at - 1] == ':' && text.ptr[at] != '{') return at;
    return text.len;
}

/* Each value follows two bytes of keys or more, which leaves room for its length byte. */
static bool pack_as(const stats_shape *shape, str stats, char *values, size_t *length) {
    str pieces = shape->pieces;
    *length = 0;
    for (;;) {
        str keys = take_piece(&pieces);
        if (stats.len < keys.len || memcmp(stats.ptr, keys.ptr, keys.len) != 0) return false;
        stats = str_skip(stats, keys.len);
        if (pieces.len == 0) return stats.len == 0;
        size_t size = value_length(stats);
        if (size > UCHAR_MAX) return false;
        *length = put_piece(values, *length, str_slice(stats, 0, size));
        stats = str_skip(stats, size);
    }
}

static const stats_shape *shape_of(stats_packer *packer, str stats) {
    char pieces[MOST_SHAPE_BYTES];
    size_t length = 0;
    for (;;) {
        size_t size = keys_length(stats);
        if (size > UCHAR_MAX || length + size >= sizeof pieces) return NULL;
        length = put_piece(pieces, length, str_slice(stats, 0, size));
        stats = str_skip(stats, size);
        if (stats.len == 0) break;
        stats = str_skip(stats, value_length(stats));
    }
    stats_shape *shape = map_get(&packer->shapes, (str){pieces, length});
    if (shape || packer->shapes.count == MOST_SHAPES) return shape;
    shape = NEW(packer->shapes.mem, stats_shape);
    shape->pieces = str_copy(packer->shapes.mem, (str){pieces, length});
    map_put(&packer->shapes, shape->pieces, shape);
    return shape;
}

const stats_shape *stats_pack(stats_packer *packer, str stats, char *values, size_t *length) {
    if (stats.len == 0) return NULL;
    if (packer->last && pack_as(packer->last, stats, values, length)) return packer->last;
    const stats_shape *shape = shape_of(packer, stats);
    if (!shape || !pack_as(shape, stats, values, length)) return NULL;
    packer->last = shape;
    return shape;
}

str stats_unpack(const stats_shape *shape, str values, arena *mem) {
    char *text = arena_bytes(mem, shape->pieces.len + values.len);
    size_t length = 0;
    str runs[2] = {shape->pieces, values};
    for (size_t turn = 0; runs[turn].len > 0; turn ^= 1) {
        str piece = take_piece(&runs[turn]);
        memcpy(text + length, piece.ptr, piece.len);
        length += piece.len;
    }
    text[length] = '\0';
    return (str){text, length};
}
