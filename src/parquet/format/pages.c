/* Page headers, page indexes and bloom filter headers. A case's number is the field's id in
 * parquet.thrift. */
#include "parquet/format/thrift.h"

static void read_data_header(thrift_reader *in, page_header *out) {
    for (thrift_field f = {0}; thrift_next(in, &f);) {
        switch (f.id) {
        case 1: out->value_count = thrift_i32(in, f); break;
        case 2: out->encoding = thrift_i32(in, f); break;
        case 3: out->definition_encoding = thrift_i32(in, f); break;
        case 4: out->repetition_encoding = thrift_i32(in, f); break;
        default: thrift_skip(in, f);
        }
    }
}

static void read_dictionary_header(thrift_reader *in, page_header *out) {
    for (thrift_field f = {0}; thrift_next(in, &f);) {
        if (f.id == 1) out->value_count = thrift_i32(in, f);
        else if (f.id == 2) out->encoding = thrift_i32(in, f);
        else thrift_skip(in, f);
    }
}

static void read_data_v2_header(thrift_reader *in, page_header *out) {
    for (thrift_field f = {0}; thrift_next(in, &f);) {
        switch (f.id) {
        case 1: out->value_count = thrift_i32(in, f); break;
        case 3: out->row_count = thrift_i32(in, f); break;
        case 4: out->encoding = thrift_i32(in, f); break;
        case 5: out->definition_size = thrift_i32(in, f); break;
        case 6: out->repetition_size = thrift_i32(in, f); break;
        case 7: out->is_compressed = thrift_bool(in, f); break;
        default: thrift_skip(in, f);
        }
    }
}

parse_result page_header_parse(str bytes, page_header *out) {
    thrift_reader reader = thrift_open(bytes), *in = &reader;
    int32_t type = -1;
    *out = (page_header){.uncompressed_size = -1, .compressed_size = -1, .value_count = -1};
    out->is_compressed = true;
    for (thrift_field f = {0}; thrift_next(in, &f);) {
        bool is_struct = f.type == THRIFT_STRUCT;
        if (f.id == 1) type = thrift_i32(in, f);
        else if (f.id == 2) out->uncompressed_size = thrift_i32(in, f);
        else if (f.id == 3) out->compressed_size = thrift_i32(in, f);
        else if (f.id == 4) out->crc = (uint32_t)thrift_i32(in, f), out->has_crc = true;
        else if (f.id == 5 && is_struct && type == PAGE_DATA) read_data_header(in, out);
        else if (f.id == 7 && is_struct && type == PAGE_DICTIONARY) read_dictionary_header(in, out);
        else if (f.id == 8 && is_struct && type == PAGE_DATA_V2) read_data_v2_header(in, out);
        else thrift_skip(in, f);
    }
    if (in->fault) return in->fault;
    out->type = type;
    out->header_size = bytes.len - (size_t)(in->end - in->at);
    if (type == PAGE_INDEX) out->value_count = 0;
    int32_t signs = out->uncompressed_size | out->compressed_size | out->value_count |
                    out->row_count | out->definition_size | out->repetition_size;
    return signs < 0 ? PARSED_DAMAGED : PARSED;
}

static page_location read_location(thrift_reader *in) {
    page_location page = {0};
    for (thrift_field f = {0}; thrift_next(in, &f);) {
        switch (f.id) {
        case 1: page.bytes.offset = thrift_i64(in, f); break;
        case 2: page.bytes.length = thrift_i32(in, f); break;
        case 3: page.first_row = thrift_i64(in, f); break;
        default: thrift_skip(in, f);
        }
    }
    return page;
}

bool offset_index_parse(arena *mem, str bytes, const parquet_chunk *chunk, int64_t row_count,
                        page_locations *out) {
    thrift_reader in = thrift_open(bytes);
    thrift_field f = {0}, element;
    *out = (page_locations){0};
    if (!thrift_next(&in, &f) || f.id != 1) return false;
    int64_t from = chunk->pages.offset, end = from + chunk->pages.length, last_row = -1;
    for (size_t n = thrift_list(&in, f, &element); n; n--) {
        if (element.type != THRIFT_STRUCT) return false;
        page_location page = read_location(&in);
        bool follows = out->count ? page.bytes.offset == from && page.first_row > last_row
                                  : page.bytes.offset >= from && page.first_row == 0;
        if (!follows || page.first_row >= row_count || page.bytes.length <= 0 ||
            page.bytes.length > end - page.bytes.offset)
            return false;
        from = page.bytes.offset + page.bytes.length;
        last_row = page.first_row;
        VEC_PUSH(mem, out, page);
    }
    return !in.fault && out->count;
}

bool column_index_parse(str bytes, size_t page_count, page_summary *out) {
    enum { NULL_PAGES = 1, MINS = 2, MAXES = 3, NULL_COUNTS = 5, NAN_COUNTS = 8 };
    thrift_reader reader = thrift_open(bytes), *in = &reader;
    for (size_t i = 0; i < page_count; i++)
        out[i] = (page_summary){.statistics = {.null_count = -1, .nan_count = -1}};
    for (thrift_field f = {0}, element; thrift_next(in, &f);) {
        if (f.id > MAXES && f.id != NULL_COUNTS && f.id != NAN_COUNTS) {
            thrift_skip(in, f);
            continue;
        }
        if (thrift_list(in, f, &element) != page_count) return false;
        for (page_summary *page = out; page < out + page_count; page++) {
            switch (f.id) {
            case NULL_PAGES: page->is_all_null = thrift_bool(in, element); break;
            case MINS: page->statistics.min = thrift_binary(in, element); break;
            case MAXES: page->statistics.max = thrift_binary(in, element); break;
            case NULL_COUNTS: page->statistics.null_count = thrift_i64(in, element); break;
            case NAN_COUNTS: page->statistics.nan_count = thrift_i64(in, element); break;
            default: return false;
            }
        }
    }
    return !in->fault;
}

bool bloom_header_parse(str bytes, size_t *header_size, size_t *filter_size) {
    thrift_reader in = thrift_open(bytes);
    int32_t size = 0;
    int usual_choices = 0; /* split blocks, xxHash and no compression: each its union's first */
    for (thrift_field f = {0}; thrift_next(&in, &f);) {
        if (f.id == 1) size = thrift_i32(&in, f);
        else if (f.id >= 2 && f.id <= 4) usual_choices += thrift_union(&in, f) == 1;
        else thrift_skip(&in, f);
    }
    *header_size = bytes.len - (size_t)(in.end - in.at);
    *filter_size = (size_t)size;
    return !in.fault && usual_choices == 3 && size > 0;
}
