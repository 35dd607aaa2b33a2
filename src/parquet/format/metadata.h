/* metadata.h: the structures of parquet.thrift that silt uses. Enums have the format's numbers.
 *
 * Ownership: what is parsed lives in the arena given, and borrows its text from the input. */
#pragma once

#include "base/str.h"

#define PARQUET_MAGIC "PAR1"

typedef enum {
    PHYSICAL_GROUP = -1,
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTE_ARRAY,
    PHYSICAL_FIXED_BYTES
} physical_type;

typedef enum { REPETITION_REQUIRED, REPETITION_OPTIONAL, REPETITION_REPEATED } repetition_type;

typedef enum {
    ENCODING_PLAIN = 0,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE = 3,
    ENCODING_BIT_PACKED = 4,
    ENCODING_DELTA_BINARY_PACKED = 5,
    ENCODING_DELTA_LENGTH_BYTE_ARRAY = 6,
    ENCODING_DELTA_BYTE_ARRAY = 7,
    ENCODING_RLE_DICTIONARY = 8,
    ENCODING_BYTE_STREAM_SPLIT = 9
} parquet_encoding;

typedef enum {
    CODEC_UNCOMPRESSED,
    CODEC_SNAPPY,
    CODEC_GZIP,
    CODEC_LZO,
    CODEC_BROTLI,
    CODEC_LZ4, /* with Hadoop's frames or without */
    CODEC_ZSTD,
    CODEC_LZ4_RAW
} parquet_codec;

typedef enum { PAGE_DATA, PAGE_INDEX, PAGE_DICTIONARY, PAGE_DATA_V2 } page_type;

typedef enum {
    CONVERTED_NONE = -1,
    CONVERTED_UTF8,
    CONVERTED_MAP,
    CONVERTED_MAP_KEY_VALUE,
    CONVERTED_LIST,
    CONVERTED_ENUM,
    CONVERTED_DECIMAL,
    CONVERTED_DATE,
    CONVERTED_TIME_MILLIS,
    CONVERTED_TIME_MICROS,
    CONVERTED_TIMESTAMP_MILLIS,
    CONVERTED_TIMESTAMP_MICROS,
    CONVERTED_UINT_8,
    CONVERTED_UINT_16,
    CONVERTED_UINT_32,
    CONVERTED_UINT_64,
    CONVERTED_INT_8,
    CONVERTED_INT_16,
    CONVERTED_INT_32,
    CONVERTED_INT_64,
    CONVERTED_JSON,
    CONVERTED_BSON,
    CONVERTED_INTERVAL
} converted_type;

/* The members of the union LogicalType. */
typedef enum {
    LOGICAL_NONE = 0,
    LOGICAL_STRING = 1,
    LOGICAL_MAP = 2,
    LOGICAL_LIST = 3,
    LOGICAL_ENUM = 4,
    LOGICAL_DECIMAL = 5,
    LOGICAL_DATE = 6,
    LOGICAL_TIME = 7,
    LOGICAL_TIMESTAMP = 8,
    LOGICAL_INTERVAL = 9,
    LOGICAL_INTEGER = 10,
    LOGICAL_ALWAYS_NULL = 11,
    LOGICAL_JSON = 12,
    LOGICAL_BSON = 13,
    LOGICAL_UUID = 14,
    LOGICAL_FLOAT16 = 15,
    LOGICAL_VARIANT = 16,
    LOGICAL_OTHER = 17 /* this and all later ones */
} logical_kind;

typedef enum { UNIT_MILLIS = 1, UNIT_MICROS, UNIT_NANOS } time_unit;

typedef struct {
    logical_kind kind;
    int32_t precision, scale; /* DECIMAL */
    int bit_width;            /* INTEGER */
    bool is_unsigned;         /* INTEGER */
    time_unit unit;           /* TIME, TIMESTAMP */
    bool is_utc;              /* TIME, TIMESTAMP */
} logical_type;

/* A SchemaElement, in its place in the tree. */
typedef struct parquet_node parquet_node;
struct parquet_node {
    str name;
    physical_type physical;
    int32_t fixed_length; /* FIXED_BYTES */
    repetition_type repetition;
    converted_type converted;
    logical_type logical; /* made from `converted` where the file has only that */
    bool has_id;
    int32_t id;

    parquet_node *children;
    size_t child_count;
    const parquet_node *parent;
    int definition_level, repetition_level; /* of a value that is there */
    size_t first_leaf, leaf_count;          /* positions among a row group's chunks */
};

typedef struct {
    str min, max;         /* min_value and max_value; absent if the file has none */
    str old_min, old_max; /* the deprecated ones, ordered as signed values */
    int64_t null_count;   /* this and the next are -1 if unknown */
    int64_t nan_count;
    bool min_is_exact, max_is_exact; /* whether the file says so */
} parquet_statistics;

typedef struct {
    int64_t offset, length; /* the offset is 0 if there is none */
} parquet_extent;

/* A ColumnChunk with its ColumnMetaData. */
typedef struct {
    parquet_codec codec;
    uint32_t encodings; /* a bit for each */
    int64_t value_count, uncompressed_size;
    parquet_extent pages;           /* all of them; checked to lie within the file */
    int64_t data_page_offset;       /* as the file says; some writers point it at the dictionary */
    int64_t dictionary_page_offset; /* 0 if the file names none */
    parquet_statistics statistics;
    /* Checked to lie within the file too. A bloom filter's length may be 0, for unknown. */
    parquet_extent offset_index, column_index, bloom_filter;
    str encoded; /* the ColumnMetaData, as Thrift */
} parquet_chunk;

typedef struct {
    int64_t first_row, row_count;
    parquet_chunk *chunks; /* one for each leaf */
} parquet_group;

typedef enum { ORDER_UNSTATED, ORDER_OF_TYPE, ORDER_IEEE_754, ORDER_UNKNOWN } column_order;

/* A FileMetaData. */
typedef struct {
    parquet_node root;
    const parquet_node **leaves; /* root.leaf_count of them */
    column_order *orders;        /* for each leaf */
    parquet_group *groups;
    size_t group_count;
    int64_t row_count; /* of all groups; writers have got the stated total wrong */
    str_pairs key_values;
    str created_by;
} parquet_footer;

/* `data_end` is where the footer starts in its file. */
MUST_CHECK silt_status footer_parse(arena *mem, str bytes, int64_t data_end, parquet_footer *out,
                                    silt_error *err);

/* A PageHeader, with the members of whichever kind it has. No size or count is negative. */
typedef struct {
    page_type type;
    size_t header_size;
    int32_t uncompressed_size, compressed_size;
    bool has_crc;
    uint32_t crc;
    int32_t value_count;
    parquet_encoding encoding;
    parquet_encoding definition_encoding, repetition_encoding; /* DATA */
    int32_t row_count, definition_size, repetition_size;       /* DATA_V2 */
    bool is_compressed;
} page_header;

typedef enum { PARSED, PARSED_TOO_SHORT, PARSED_DAMAGED } parse_result;

/* `bytes` may go on past the header. */
parse_result page_header_parse(str bytes, page_header *out);

/* An OffsetIndex. */
typedef struct {
    parquet_extent bytes; /* with the page's header */
    int64_t first_row;    /* within the row group */
} page_location;
typedef VEC(page_location) page_locations;

/* False unless the pages follow each other within the chunk, and start at rising rows from 0. */
MUST_CHECK bool offset_index_parse(arena *mem, str bytes, const parquet_chunk *chunk,
                                   int64_t row_count, page_locations *out);

/* A ColumnIndex. */
typedef struct {
    bool is_all_null;
    parquet_statistics statistics;
} page_summary;

/* Fills `page_count` summaries. False unless the index has just so many. */
MUST_CHECK bool column_index_parse(str bytes, size_t page_count, page_summary *out);

/* A BloomFilterHeader. False unless it is of the one kind that the format defines. */
MUST_CHECK bool bloom_header_parse(str bytes, size_t *header_size, size_t *filter_size);
