#include "log/files/file_record.h"

#include "base/platform.h"
#include "base/uri.h"
#include "protocol/stats.h"

#include <sys/mman.h>

/* After its path a record has, in this order: pointers to its vector and its extras, if any; as
 * numbers its size, its rows plus one, its time, and its row id and commit version, if any; the
 * length of its statistics, and those. A number has seven bits in each byte, the lowest first. */
enum {
    MOST_NUMBER_BYTES = 10,
    MOST_FIELD_BYTES = 2 * sizeof(void *) + 6 * (size_t)MOST_NUMBER_BYTES
};

enum { FIRST_SLAB_BYTES = 1024, HUGE_PAGE_BYTES = 2 << 20 };

static const str_pairs no_partition;

record_packer record_packer_new(shared_arena *pool, str root, size_t most_bytes) {
    arena *mem = arena_child(pool->mem);
    return (record_packer){.mem = mem,
                           .pool = pool,
                           .most_bytes = most_bytes,
                           .root = root,
                           .slab_size = FIRST_SLAB_BYTES,
                           .partitions = {.mem = mem},
                           .last_partition = &no_partition,
                           .key = {.mem = mem},
                           .stats = {.shapes = {.mem = mem}}};
}

/* Decoded, and relative if the file is inside the table. */
static str plain_path(arena *mem, str root, str path) {
    str location = location_resolve(mem, root, path), relative;
    return location_within(root, location, &relative) ? relative : location;
}

static uint32_t hash_path(str root, str path) {
    if (path.ptr[0] != '/' && path.ptr[0] != '.' && !strpbrk(path.ptr, "%:"))
        return (uint32_t)hash_str(path);
    arena *scratch = arena_new();
    uint64_t hash = hash_str(plain_path(scratch, root, path));
    arena_free(scratch);
    return (uint32_t)hash;
}

bool record_same_path(const file_record *a, const file_record *b, str root) {
    if (a->path_hash != b->path_hash) return false;
    if (str_eq(record_path(a), record_path(b))) return true;
    arena *scratch = arena_new();
    bool same = str_eq(plain_path(scratch, root, record_path(a)),
                       plain_path(scratch, root, record_path(b)));
    arena_free(scratch);
    return same;
}

static bool same_pairs(const str_pairs *a, const str_pairs *b) {
    if (a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++) {
        str_pair x = a->items[i], y = b->items[i];
        if (!str_eq(x.value, y.value) || !x.value.ptr != !y.value.ptr || !str_eq(x.key, y.key))
            return false;
    }
    return true;
}

static void add_counted(strbuf *key, str text) {
    uint32_t length = text.ptr ? (uint32_t)text.len : UINT32_MAX;
    strbuf_add(key, (str){(const char *)&length, sizeof length});
    strbuf_add(key, text);
}

static const str_pairs *share_partition(record_packer *packer, const str_pairs *values) {
    if (values->count == 0) return &no_partition;
    if (same_pairs(values, packer->last_partition)) return packer->last_partition;
    packer->key.len = 0;
    for (size_t i = 0; i < values->count; i++) {
        add_counted(&packer->key, values->items[i].key);
        add_counted(&packer->key, values->items[i].value);
    }
    str_pairs *shared = map_get(&packer->partitions, strbuf_str(&packer->key));
    if (!shared) {
        shared = NEW(packer->mem, str_pairs);
        *shared = str_pairs_copy(packer->mem, values);
        map_put(&packer->partitions, str_copy(packer->mem, strbuf_str(&packer->key)), shared);
    }
    packer->last_partition = shared;
    return shared;
}

static bool same_text(str a, str b) {
    return str_eq(a, b) && !a.ptr == !b.ptr;
}

/* A writer gives file after file the same tags. */
static const file_extras *share_extras(record_packer *packer, const file_extras *extras) {
    const file_extras *last = packer->last_extras;
    if (!last || !same_pairs(&last->tags, &extras->tags) ||
        !same_text(last->clustering_provider, extras->clustering_provider) ||
        !same_text(last->unknown, extras->unknown))
        packer->last_extras = add_file_copy(packer->mem, &(add_file){.extras = extras}).extras;
    return packer->last_extras;
}

static void unmap_slab(void *slab) {
    munmap(slab, HUGE_PAGE_BYTES);
}

/* Faulting fresh memory in, small page by small page, would take a quarter of a large load. */
static char *slab_new(arena *mem, size_t size) {
    if (size != HUGE_PAGE_BYTES) return arena_try_alloc(mem, size);
    char *mapped = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    char *slab = mapped + (size - (uintptr_t)mapped % size);
    munmap(mapped, (size_t)(slab - mapped));
    if (slab < mapped + size) munmap(slab + size, (size_t)(mapped + size - slab));
    platform_prefer_huge_pages(slab, size);
    arena_defer(mem, unmap_slab, slab);
    return slab;
}

silt_status records_check_size(str root, size_t bytes, size_t most_bytes, silt_error *err) {
    if (bytes <= most_bytes) return SILT_OK;
    return error_set(
        err, SILT_LIMIT, "Raise the limit, and OPTIMIZE the table.",
        "the list of the files of table \"%.*s\" is past delta_file_list_limit, %zu bytes",
        STR_ARG(root), most_bytes);
}

static silt_status reserve(record_packer *packer, size_t bytes, silt_error *err) {
    if (bytes <= packer->slab_left) return SILT_OK;
    size_t size = bytes > packer->slab_size ? bytes : packer->slab_size;
    size_t held = atomic_fetch_add(&packer->pool->record_bytes, size) + size;
    TRY(records_check_size(packer->root, held, packer->most_bytes, err));
    char *slab = bytes < UINT32_MAX ? slab_new(packer->mem, size) : NULL;
    if (!slab) return error_set(err, SILT_LIMIT, NULL, "out of memory for the list of files");
    packer->slab = slab;
    packer->slab_left = size;
    if (packer->slab_size < HUGE_PAGE_BYTES) packer->slab_size *= 2;
    return SILT_OK;
}

static char *put_number(char *out, int64_t number) {
    uint64_t bits = (uint64_t)number;
    for (; bits >= 0x80; bits >>= 7) *out++ = (char)(bits | 0x80);
    *out = (char)bits;
    return out + 1;
}

static int64_t take_number(const char **in) {
    uint64_t bits = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte = (uint8_t) * (*in)++;
        bits |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return (int64_t)bits;
    }
}

static char *put_pointer(char *out, const void *pointer) {
    memcpy(out, (const void *)&pointer, sizeof pointer);
    return out + sizeof pointer;
}

static const void *pointer_at(const char *in) {
    const void *pointer;
    memcpy((void *)&pointer, in, sizeof pointer);
    return pointer;
}

/* Nearly every writer puts the count first, where it can be had without a scan. */
static int64_t count_rows(str stats) {
    const str key = STR("{\"numRecords\":");
    enum { SAFE_DIGITS = 18 };
    int64_t rows = 0;
    if (stats.ptr && stats.len > key.len + SAFE_DIGITS &&
        memcmp(stats.ptr, key.ptr, key.len) == 0) {
        const char *first = stats.ptr + key.len, *at = first;
        for (; at < first + SAFE_DIGITS && *at >= '0' && *at <= '9'; at++)
            rows = rows * 10 + (*at - '0');
        if (at > first && *at == ',') return rows;
    }
    return stats.ptr && stats_num_records(stats, &rows) ? rows : -1;
}

/* The bytes to keep: `stats` itself if it does not pack. */
static str pack_stats(record_packer *packer, str stats, const stats_shape **shape) {
    if (stats.len > packer->values_capacity) {
        packer->values_capacity = 2 * stats.len;
        packer->values = arena_bytes(packer->mem, packer->values_capacity);
    }
    size_t length = 0;
    *shape = stats_pack(&packer->stats, stats, packer->values, &length);
    return *shape ? (str){packer->values, length} : stats;
}

static silt_status pack(record_packer *packer, const add_file *file, file_record **out,
                        silt_error *err) {
    const stats_shape *shape;
    str stats = pack_stats(packer, file->stats, &shape);
    TRY(reserve(packer, sizeof(file_record) + file->path.len + 1 + MOST_FIELD_BYTES + stats.len,
                err));
    file_record *record = (file_record *)packer->slab;
    *record = (file_record){.partition = share_partition(packer, &file->partition_values),
                            .shape = shape,
                            .path_length = (uint32_t)file->path.len,
                            .data_change = file->data_change,
                            .has_stats = file->stats.ptr != NULL,
                            .has_vector = file->deletion_vector != NULL,
                            .has_extras = file->extras != NULL,
                            .has_base_row_id = file->has_base_row_id,
                            .has_commit_version = file->has_default_row_commit_version};
    memcpy(record->text, file->path.ptr, file->path.len);
    record->text[file->path.len] = '\0';
    record->path_hash = hash_path(packer->root, record_path(record));

    char *at = record->text + file->path.len + 1;
    if (record->has_vector) {
        add_file vector = {.deletion_vector = file->deletion_vector};
        at = put_pointer(at, add_file_copy(packer->mem, &vector).deletion_vector);
    }
    if (file->extras) at = put_pointer(at, share_extras(packer, file->extras));
    at = put_number(at, file->size);
    at = put_number(at, (int64_t)((uint64_t)count_rows(file->stats) + 1));
    at = put_number(at, file->modification_time);
    if (record->has_base_row_id) at = put_number(at, file->base_row_id);
    if (record->has_commit_version) at = put_number(at, file->default_row_commit_version);
    at = put_number(at, (int64_t)stats.len);
    if (stats.ptr) memcpy(at, stats.ptr, stats.len);

    packer->slab_left -= (size_t)(at + stats.len - packer->slab);
    packer->slab = at + stats.len;
    *out = record;
    return SILT_OK;
}

silt_status record_pack_add(record_packer *packer, const add_file *file, const file_record **out,
                            silt_error *err) {
    file_record *record;
    TRY(pack(packer, file, &record, err));
    *out = record;
    return SILT_OK;
}

silt_status record_pack_remove(record_packer *packer, const remove_file *removal,
                               const file_record **out, silt_error *err) {
    add_file file = removal->file;
    file.extras = NULL; /* a tombstone needs neither tags nor statistics */
    file.stats = STR_NULL;
    file.modification_time = removal->deletion_timestamp;
    file_record *record;
    TRY(pack(packer, &file, &record, err));
    record->is_remove = true;
    record->extended = removal->extended_file_metadata;
    *out = record;
    return SILT_OK;
}

static const char *after_path(const file_record *record) {
    return record->text + record->path_length + 1;
}

const dv_descriptor *record_vector(const file_record *record) {
    return record->has_vector ? pointer_at(after_path(record)) : NULL;
}

const file_extras *record_extras(const file_record *record) {
    size_t skipped = record->has_vector * sizeof(void *);
    return record->has_extras ? pointer_at(after_path(record) + skipped) : NULL;
}

/* Where the number after the first `skipped` starts. */
static const char *numbers_from(const file_record *record, int skipped) {
    const char *at =
        after_path(record) + (record->has_vector + record->has_extras) * sizeof(void *);
    while (skipped > 0) skipped -= (uint8_t)*at++ < 0x80;
    return at;
}

enum { AT_SIZE, AT_ROWS, AT_TIME, AT_ROW_ID };

static int64_t number_at(const file_record *record, int position) {
    const char *at = numbers_from(record, position);
    return take_number(&at);
}

int64_t record_size(const file_record *record) {
    return number_at(record, AT_SIZE);
}

int64_t record_rows(const file_record *record) {
    return (int64_t)((uint64_t)number_at(record, AT_ROWS) - 1);
}

int64_t record_time(const file_record *record) {
    return number_at(record, AT_TIME);
}

str record_stats(const file_record *record, arena *mem) {
    if (!record->has_stats) return STR_NULL;
    const char *at =
        numbers_from(record, AT_ROW_ID + record->has_base_row_id + record->has_commit_version);
    size_t length = (size_t)take_number(&at);
    str stored = {at, length};
    return record->shape ? stats_unpack(record->shape, stored, mem) : str_copy(mem, stored);
}

static add_file unpack(const file_record *record) {
    add_file file = {.path = record_path(record),
                     .partition_values = *record->partition,
                     .size = record_size(record),
                     .deletion_vector = record_vector(record),
                     .extras = record_extras(record),
                     .has_base_row_id = record->has_base_row_id,
                     .has_default_row_commit_version = record->has_commit_version,
                     .data_change = record->data_change};
    const char *at = numbers_from(record, AT_ROW_ID);
    if (record->has_base_row_id) file.base_row_id = take_number(&at);
    if (record->has_commit_version) file.default_row_commit_version = take_number(&at);
    return file;
}

add_file record_as_add(const file_record *record, arena *mem) {
    add_file file = unpack(record);
    file.modification_time = record_time(record);
    file.stats = record_stats(record, mem);
    return file;
}

remove_file record_as_remove(const file_record *record) {
    return (remove_file){unpack(record), record_time(record), record->extended};
}
