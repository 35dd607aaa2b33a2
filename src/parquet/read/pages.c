#include "parquet/read/pages.h"

#include <zlib.h>

enum { LEAST_HEADER_BYTES = 8, LONGEST_HEADER = 64 << 20 };
/* Before 1.2.9, parquet-mr left the dictionary's header out of a chunk's size. */
enum { UNCOUNTED_BYTES = 100 };

static int64_t room_from(const page_stream *pages, int64_t offset) {
    int64_t end = extent_end(pages->chunk->pages), data_end = pages->window.file->data_end;
    str writer = pages->window.file->footer.created_by;
    bool may_be_short = str_is(writer, "parquet-mr") ||
                        str_has_prefix(writer, STR("parquet-mr version 1.0.")) ||
                        str_has_prefix(writer, STR("parquet-mr version 1.1.")) ||
                        str_has_prefix(writer, STR("parquet-mr version 1.2."));
    if (may_be_short) end = data_end - end > UNCOUNTED_BYTES ? end + UNCOUNTED_BYTES : data_end;
    return end - offset;
}

silt_status pages_next_header(page_stream *pages, silt_error *err) {
    int64_t room = room_from(pages, pages->next);
    if (room < LEAST_HEADER_BYTES) return damaged(err, "its pages end before its rows do");
    size_t most = lesser((size_t)room, LONGEST_HEADER);
    parse_result result = PARSED_TOO_SHORT;
    for (size_t seen = 0; result == PARSED_TOO_SHORT && seen < most;) {
        byte_cursor bytes;
        size_t length = lesser(2 * seen + LEAST_HEADER_BYTES, most);
        TRY(window_view(&pages->window, (parquet_extent){pages->next, (int64_t)length}, &bytes,
                        err));
        seen = lesser(cursor_left(&bytes), most);
        result = page_header_parse((str){(const char *)bytes.at, seen}, &pages->header);
    }
    if (result != PARSED || pages->header.type > PAGE_DATA_V2 ||
        (int64_t)pages->header.header_size + pages->header.compressed_size > room)
        return damaged(err, "the header of a page is damaged");
    pages->body = pages->next + (int64_t)pages->header.header_size;
    pages->next = pages->body + pages->header.compressed_size;
    return SILT_OK;
}

static unsigned level_width(int greatest) {
    return greatest ? 32 - (unsigned)__builtin_clz((unsigned)greatest) : 0;
}

/* In a page of the first version, levels come before the values and are compressed with them. */
static bool take_levels(byte_cursor *in, parquet_encoding encoding, int greatest, size_t count,
                        run_decoder *out) {
    unsigned width = level_width(greatest);
    byte_cursor levels;
    if (!width) return true;
    if (encoding == ENCODING_RLE && cursor_take_sized(in, &levels)) *out = runs_open(levels, width);
    else if (encoding == ENCODING_BIT_PACKED && cursor_take(in, (count * width + 7) / 8, &levels))
        *out = runs_open_packed(levels, width, RUN_PACKED_HIGH_BIT_FIRST);
    else return false;
    return true;
}

static bool take_v2_levels(byte_cursor *in, int32_t size, int greatest, run_decoder *out) {
    byte_cursor levels;
    if (!cursor_take(in, (size_t)size, &levels)) return false;
    *out = runs_open(levels, level_width(greatest));
    return true;
}

static silt_status expand(page_stream *pages, size_t size, bool to_keep, byte_cursor *bytes,
                          silt_error *err) {
    parquet_codec codec = pages->header.is_compressed ? pages->chunk->codec : CODEC_UNCOMPRESSED;
    if (codec == CODEC_UNCOMPRESSED) size = cursor_left(bytes);
    if (codec == CODEC_UNCOMPRESSED && !to_keep) return SILT_OK;
    TRY(codec_expand(pages->codecs, codec, *bytes, size, &pages->expanded, err));
    *bytes = cursor_over(buffer_str(&pages->expanded));
    return SILT_OK;
}

silt_status pages_open(page_stream *pages, bool to_keep, page_content *out, silt_error *err) {
    const page_header *header = &pages->header;
    const parquet_node *node = pages->node;
    byte_cursor *in = &out->values;
    TRY(window_view(&pages->window, (parquet_extent){pages->body, header->compressed_size}, in,
                    err));
    in->end = in->at + header->compressed_size;
    if (header->has_crc && crc32_z(0, in->at, cursor_left(in)) != header->crc)
        return damaged(err, "a page does not match its checksum");

    int64_t size =
        (int64_t)header->uncompressed_size - header->repetition_size - header->definition_size;
    if (header->type == PAGE_DATA_V2 &&
        (size < 0 ||
         !take_v2_levels(in, header->repetition_size, node->repetition_level, &out->repetitions) ||
         !take_v2_levels(in, header->definition_size, node->definition_level, &out->definitions)))
        return damaged(err, "the levels of a page are damaged");
    TRY(expand(pages, (size_t)size, to_keep, in, err));
    size_t count = (size_t)header->value_count;
    if (header->type == PAGE_DATA &&
        (!take_levels(in, header->repetition_encoding, node->repetition_level, count,
                      &out->repetitions) ||
         !take_levels(in, header->definition_encoding, node->definition_level, count,
                      &out->definitions)))
        return damaged(err, "the levels of a page are damaged");
    return SILT_OK;
}

size_t pages_find_row(const page_stream *pages, int64_t row) {
    size_t low = 0, high = pages->index.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (pages->index.items[middle].first_row <= row) low = middle;
        else high = middle;
    }
    return low;
}

void pages_close(page_stream *pages) {
    window_close(&pages->window);
    buffer_free(&pages->expanded);
}
