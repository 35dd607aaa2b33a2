/* file.h: an open file, as the rest of this layer sees it. */
#pragma once

#include "parquet/buffer.h"
#include "parquet/calendar.h"
#include "parquet/format/metadata.h"
#include "parquet/reader.h"

#include <stdatomic.h>

enum { LONGEST_REQUEST = 8 << 20 }; /* beyond this, requests in parallel are faster than one */

typedef struct held_groups held_groups;

struct parquet_file {
    store *files;
    str location;
    arena *mem;
    bool is_remote;
    int64_t size, data_end; /* the footer starts at `data_end` */
    str tail;               /* the last bytes, or all of a small file */
    parquet_footer footer;
    parquet_calendar calendar;
    bool has_ids;
    size_t next_column; /* where the search for a column starts, since most are sought in order */
    atomic_int_fast64_t *bytes_read;

    /* Of a data file in an object store. */
    str identity; /* as in store_read */
    parquet_memory memory;
    parquet_buffer counted_tail;
    held_groups *held;
};

typedef struct {
    parquet_extent extent; /* within the file, and not empty */
    void *into;
} file_range;

/* Fills each range, in parallel from an object store. A file that ends early is damaged. */
MUST_CHECK silt_status file_read(const parquet_file *file, const file_range *ranges, size_t count,
                                 silt_error *err);
/* The same for small ranges, in any order: neighbours are joined. `out` is borrowed from the file
 * or lives in `mem`. */
MUST_CHECK silt_status file_fetch(const parquet_file *file, const parquet_extent *extents,
                                  size_t count, arena *mem, str *out, silt_error *err);
/* The bytes of `extent` if they came with the footer, with slack after them; otherwise absent. */
str file_at_hand(const parquet_file *file, parquet_extent extent);

/* Bytes between two ranges that cost less to read than a second request does. */
int64_t file_cheap_gap(const parquet_file *file);

/* Ranges made ready for one file_read. */
typedef struct {
    file_range *ranges;
    size_t range_count;
    size_t size;    /* of them all, end to end */
    size_t *places; /* where each extent lies in those bytes, unless it is empty or at hand */
} joined_ranges;

joined_ranges file_join(const parquet_file *file, const parquet_extent *extents, size_t count,
                        arena *mem);
/* `into` has room for `joined->size` bytes. */
MUST_CHECK silt_status file_read_joined(const parquet_file *file, const joined_ranges *joined,
                                        void *into, silt_error *err);

/* held.c */
held_groups *held_groups_new(parquet_file *file);
/* Fills the range if a held group has all of it. */
bool held_groups_fill(held_groups *held, file_range range);

static inline int64_t extent_end(parquet_extent extent) {
    return extent.offset + extent.length;
}
