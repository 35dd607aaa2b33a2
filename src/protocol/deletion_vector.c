#include "protocol/deletion_vector.h"

#include "base/bounds.h"
#include "base/random.h"
#include "base/uri.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <zlib.h>

#define PORTABLE_MAGIC UINT32_C(1681511377)
#define OLDER_MAGIC UINT32_C(1681511376)
#define DAMAGED(err, ...) error_set(err, SILT_CORRUPT, NULL, __VA_ARGS__)

enum { FILE_FORMAT_VERSION = 1, WORD_BYTES = 4, Z85_WORD_CHARS = 5, Z85_UUID_CHARS = 20 };

enum { Z85_BASE = 85 };
static const char z85_digits[Z85_BASE + 1] =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

/* Words are little-endian, as the host is, unless they pass through ntohl or htonl. */
static uint32_t load_word(const void *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static void add_word(strbuf *out, uint32_t word) {
    strbuf_add(out, (str){(const char *)&word, sizeof word});
}

/* `out` takes four bytes for every five characters. */
static bool z85_decode(str text, uint8_t *out) {
    if (text.len % Z85_WORD_CHARS != 0) return false;
    for (size_t at = 0; at < text.len; out += WORD_BYTES) {
        uint64_t value = 0;
        for (int i = 0; i < Z85_WORD_CHARS; i++) {
            const char *digit = memchr(z85_digits, text.ptr[at++], Z85_BASE);
            if (!digit) return false;
            value = value * Z85_BASE + (uint64_t)(digit - z85_digits);
        }
        if (value > UINT32_MAX) return false;
        uint32_t word = htonl((uint32_t)value);
        memcpy(out, &word, sizeof word);
    }
    return true;
}

static str z85_encode_uuid(arena *mem, const uint8_t uuid[UUID_BYTES]) {
    char text[Z85_UUID_CHARS];
    for (size_t word = 0; word < UUID_BYTES / WORD_BYTES; word++) {
        uint32_t value = ntohl(load_word(uuid + word * WORD_BYTES));
        for (size_t i = Z85_WORD_CHARS; i-- > 0; value /= Z85_BASE)
            text[word * Z85_WORD_CHARS + i] = z85_digits[value % Z85_BASE];
    }
    return str_copy(mem, (str){text, sizeof text});
}

static void free_bitmap(void *bitmap) {
    roaring64_bitmap_free(bitmap);
}

roaring64_bitmap_t *dv_new_bitmap(arena *mem) {
    roaring64_bitmap_t *bitmap = roaring64_bitmap_create();
    arena_defer(mem, free_bitmap, bitmap);
    return bitmap;
}

str dv_unique_id(arena *mem, const dv_descriptor *dv) {
    if (!dv) return STR("");
    if (!dv->has_offset)
        return str_format(mem, "%c%.*s", dv->storage_type, STR_ARG(dv->path_or_inline));
    return str_format(mem, "%c%.*s@%" PRId32, dv->storage_type, STR_ARG(dv->path_or_inline),
                      dv->offset);
}

bool dv_equal(const dv_descriptor *a, const dv_descriptor *b) {
    if (!a || !b) return a == b;
    return a->storage_type == b->storage_type && a->has_offset == b->has_offset &&
           (!a->has_offset || a->offset == b->offset) &&
           str_eq(a->path_or_inline, b->path_or_inline);
}

static str file_name(arena *mem, const uint8_t uuid[UUID_BYTES]) {
    return str_format(mem, "deletion_vector_%s.bin", uuid_format(mem, uuid).ptr);
}

silt_status dv_location(arena *mem, str root, const dv_descriptor *dv, str *out, silt_error *err) {
    str text = dv->path_or_inline;
    if (dv->storage_type != 'u') {
        *out = dv->storage_type == 'p' ? location_resolve(mem, root, text) : STR_NULL;
        return SILT_OK;
    }
    uint8_t uuid[UUID_BYTES];
    if (text.len < Z85_UUID_CHARS || !z85_decode(str_skip(text, text.len - Z85_UUID_CHARS), uuid))
        return DAMAGED(err, "\"%.*s\" is not the name of a deletion vector",
                       STR_ARG(str_clip(text, 100)));
    str prefix = str_slice(text, 0, text.len - Z85_UUID_CHARS);
    str folder = prefix.len ? location_join(mem, root, prefix) : root;
    *out = location_join(mem, folder, file_name(mem, uuid));
    return SILT_OK;
}

silt_status dv_make_absolute(arena *mem, str root, const dv_descriptor *dv,
                             const dv_descriptor **out, silt_error *err) {
    *out = dv;
    if (!dv || dv->storage_type != 'u') return SILT_OK;
    str location;
    TRY(dv_location(mem, root, dv, &location, err));
    dv_descriptor *absolute = NEW(mem, dv_descriptor);
    *absolute = *dv;
    absolute->storage_type = 'p';
    absolute->path_or_inline = location_to_uri(mem, location);
    *out = absolute;
    return SILT_OK;
}

static uint32_t checksum(str data) {
    return (uint32_t)crc32_z(0, (const Bytef *)data.ptr, data.len);
}

static silt_status bytes_inline(arena *mem, const dv_descriptor *dv, str *out, silt_error *err) {
    size_t size = dv->path_or_inline.len / Z85_WORD_CHARS * WORD_BYTES;
    char *bytes = arena_bytes(mem, size + 1);
    if (!z85_decode(dv->path_or_inline, (uint8_t *)bytes))
        return DAMAGED(err, "the inline deletion vector is not valid Z85");
    if ((size_t)dv->size_in_bytes > size)
        return DAMAGED(err, "the inline deletion vector is shorter than its stated size");
    *out = (str){bytes, (size_t)dv->size_in_bytes};
    return SILT_OK;
}

static silt_status bytes_in_file(const dv_descriptor *dv, str file, str *out, silt_error *err) {
    size_t offset = dv->has_offset ? (size_t)dv->offset : 0, size = (size_t)dv->size_in_bytes;
    if (file.len < offset + WORD_BYTES + size + WORD_BYTES)
        return DAMAGED(err, "the deletion vector runs past the end of its file");
    if (offset > 0 && file.ptr[0] != FILE_FORMAT_VERSION)
        return DAMAGED(err, "the deletion vector file has the unknown format version %d",
                       (unsigned char)file.ptr[0]);
    if (ntohl(load_word(file.ptr + offset)) != size)
        return DAMAGED(err, "the deletion vector's size is not the one in the log");
    *out = (str){file.ptr + offset + WORD_BYTES, size};
    if (ntohl(load_word(out->ptr + size)) != checksum(*out))
        return DAMAGED(err, "the deletion vector does not match its checksum");
    return SILT_OK;
}

static bool take_word(str *data, bool big_endian, uint32_t *out) {
    if (data->len < WORD_BYTES) return false;
    *out = big_endian ? ntohl(load_word(data->ptr)) : load_word(data->ptr);
    *data = str_skip(*data, WORD_BYTES);
    return true;
}

/* The older layout has a count, then each 32-bit bitmap behind its size, where the portable one has
 * its key. Spark reads it little-endian, and the protocol's own example is big-endian. Absent if it
 * is cut short. */
static str portable_from_older(arena *mem, str data, bool big_endian) {
    enum { EMPTY_BITMAP_BYTES = 8 };
    strbuf bitmaps = {.mem = mem}, out = {.mem = mem};
    uint32_t count, size, kept = 0;
    if (!take_word(&data, big_endian, &count)) return STR_NULL;
    for (uint32_t key = 0; key < count; key++, data = str_skip(data, size)) {
        if (!take_word(&data, big_endian, &size) || size > data.len) return STR_NULL;
        if (size == EMPTY_BITMAP_BYTES) continue;
        add_word(&bitmaps, key);
        strbuf_add(&bitmaps, str_slice(data, 0, size));
        kept++;
    }
    add_word(&out, kept);
    add_word(&out, 0);
    strbuf_add(&out, strbuf_str(&bitmaps));
    return strbuf_str(&out);
}

static silt_status read_bitmap(arena *mem, str data, roaring64_bitmap_t **out, silt_error *err) {
    uint32_t magic = 0;
    take_word(&data, false, &magic);
    if (magic == OLDER_MAGIC || __builtin_bswap32(magic) == OLDER_MAGIC)
        data = portable_from_older(mem, data, magic != OLDER_MAGIC);
    else if (magic != PORTABLE_MAGIC)
        return DAMAGED(err, "the deletion vector does not start with the magic number");
    roaring64_bitmap_t *bitmap = roaring64_bitmap_portable_deserialize_safe(data.ptr, data.len);
    if (bitmap) arena_defer(mem, free_bitmap, bitmap);
    const char *reason = NULL;
    if (!bitmap || !roaring64_bitmap_internal_validate(bitmap, &reason) ||
        roaring64_bitmap_maximum(bitmap) > INT64_MAX)
        return DAMAGED(err, "the deletion vector is not a valid bitmap");
    *out = bitmap;
    return SILT_OK;
}

static silt_status check_size(size_t size, silt_error *err) {
    if (size <= LIMIT_DELETION_VECTOR_BYTES) return SILT_OK;
    return error_set(err, SILT_LIMIT, NULL, "the deletion vector is larger than %zu bytes",
                     LIMIT_DELETION_VECTOR_BYTES);
}

silt_status dv_decode(arena *mem, const dv_descriptor *dv, str file, roaring64_bitmap_t **out,
                      silt_error *err) {
    if (dv->size_in_bytes < 0 || dv->offset < 0)
        return DAMAGED(err, "the deletion vector has a negative offset or size");
    TRY(check_size((size_t)dv->size_in_bytes, err));
    str data;
    if (dv->storage_type == 'i') TRY(bytes_inline(mem, dv, &data, err));
    else TRY(bytes_in_file(dv, file, &data, err));
    TRY(read_bitmap(mem, data, out, err));
    uint64_t rows = roaring64_bitmap_get_cardinality(*out);
    if (rows == (uint64_t)dv->cardinality) return SILT_OK;
    return DAMAGED(err, "the deletion vector holds %" PRIu64 " rows, but the log says %" PRId64,
                   rows, dv->cardinality);
}

dv_file dv_file_new(arena *mem) {
    uint8_t uuid[UUID_BYTES];
    uuid_generate(uuid);
    dv_file file = {file_name(mem, uuid), {.mem = mem}, z85_encode_uuid(mem, uuid)};
    strbuf_char(&file.content, FILE_FORMAT_VERSION);
    return file;
}

silt_status dv_file_add(dv_file *file, roaring64_bitmap_t *rows, const dv_descriptor **out,
                        silt_error *err) {
    strbuf *content = &file->content;
    roaring64_bitmap_run_optimize(rows);
    size_t size = WORD_BYTES + roaring64_bitmap_portable_size_in_bytes(rows);
    TRY(check_size(size, err));
    TRY(check_size(content->len, err));

    dv_descriptor *dv = NEW(content->mem, dv_descriptor);
    *dv = (dv_descriptor){.storage_type = 'u',
                          .has_offset = true,
                          .offset = (int32_t)content->len,
                          .size_in_bytes = (int32_t)size,
                          .cardinality = (int64_t)roaring64_bitmap_get_cardinality(rows),
                          .path_or_inline = file->encoded_id};
    arena *scratch = arena_new();
    char *data = arena_bytes(scratch, size);
    uint32_t magic = PORTABLE_MAGIC;
    memcpy(data, &magic, sizeof magic);
    roaring64_bitmap_portable_serialize(rows, data + WORD_BYTES);
    add_word(content, htonl((uint32_t)size));
    strbuf_add(content, (str){data, size});
    add_word(content, htonl(checksum((str){data, size})));
    arena_free(scratch);
    *out = dv;
    return SILT_OK;
}
