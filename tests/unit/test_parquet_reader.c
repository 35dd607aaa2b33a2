/* What the reader asks of a store and of memory. tests/parquet has the values of others' files. */
#include "parquet/reader.h"
#include "parquet/write/writer.h"
#include "store/store.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define OK(call) assert_int_equal((call), SILT_OK)
#define LOCAL STR("/file")
#define REMOTE STR("s3://bucket/file")

enum { MEGABYTE = 1 << 20, LONG_BYTES = 400, MANY_ROWS = 45 * VECTOR_ROWS };

/* A store of one file, and a memory, that count and can be made to fail. */
typedef struct {
    store base;
    str content;
    pthread_t owner;
    atomic_int requests, in_background;
    int failing_request, takes, failing_take;
    size_t used, peak;
} world;

static silt_error err;
static arena *shared;
static field_list fields;
static str small_file, large_file;

static silt_status get(store *s, store_read *reads, size_t count, arena *mem, silt_error *error) {
    world *w = (world *)s;
    (void)mem;
    for (store_read *read = reads; read < reads + count; read++) {
        if (++w->requests == w->failing_request) return error_set(error, SILT_IO, NULL, "no reply");
        w->in_background += !pthread_equal(pthread_self(), w->owner);
        int64_t left = (int64_t)w->content.len - read->offset;
        size_t size = left < 0 ? 0 : (size_t)(left < read->length ? left : read->length);
        if (size) memcpy(read->into, w->content.ptr + read->offset, size);
        read->body = (str){read->into, size};
    }
    return SILT_OK;
}

static silt_status stat_file(store *s, str location, store_entry *out, silt_error *error) {
    (void)error;
    ((world *)s)->requests++;
    *out = (store_entry){location, .size = (int64_t)((world *)s)->content.len};
    return SILT_OK;
}

static silt_status take(void *context, size_t size, void **out, silt_error *error) {
    world *w = context;
    if (++w->takes >= w->failing_take && w->failing_take)
        return error_set(error, SILT_LIMIT, NULL, "no memory");
    w->used += size;
    if (w->used > w->peak) w->peak = w->used;
    return memory_take(NULL, size, out, error);
}

static void give_back(void *context, void *block, size_t size) {
    ((world *)context)->used -= size;
    free(block);
}

static world *world_with(str content) {
    static const store_ops ops = {.get = get, .stat = stat_file};
    world *w = NEW(shared, world);
    *w = (world){{&ops}, content, .owner = pthread_self()};
    return w;
}

static int64_t number_at(int64_t row) {
    return row * 1000003;
}

static str bytes_at(int64_t row, char room[LONG_BYTES]) {
    memset(room, (char)row, LONG_BYTES);
    memcpy(room, &row, sizeof row);
    return (str){room, LONG_BYTES - (size_t)row % 7};
}

static silt_status collect(void *context, str bytes, silt_error *error) {
    (void)error;
    strbuf_add(context, bytes);
    return SILT_OK;
}

/* One row group, with a bloom filter on its numbers. */
static str write_file(int64_t rows) {
    parquet_options options = {.codec = WRITE_UNCOMPRESSED};
    options.bloom_filters = schema_leaves(shared, &(table_schema){.fields = fields});
    options.bloom_filters.count = 1;
    const parquet_layout *layout = parquet_layout_new(shared, &fields, &options);
    parquet_encoder *encoder = parquet_encoder_new(layout, NULL);
    static char room[VECTOR_ROWS][LONG_BYTES];
    static int64_t numbers[VECTOR_ROWS];
    static vector_text texts[VECTOR_ROWS];
    for (int64_t first = 0; first < rows; first += VECTOR_ROWS) {
        for (int64_t i = 0; i < VECTOR_ROWS; i++) {
            numbers[i] = number_at(first + i);
            texts[i] = vector_text_of(bytes_at(first + i, room[i]));
        }
        column_vector both[] = {{VECTOR_ROWS, .values = numbers}, {VECTOR_ROWS, .values = texts}};
        OK(parquet_encode(encoder, both, &err));
    }
    strbuf out = {.mem = shared};
    encoded_group *group;
    parquet_writer *writer = parquet_writer_new(layout, (parquet_output){collect, &out});
    OK(parquet_encoder_finish(encoder, &group, &err));
    OK(parquet_append(writer, group, &err));
    OK(parquet_writer_finish(writer, &err));
    encoded_group_free(group);
    parquet_writer_free(writer);
    parquet_encoder_free(encoder);
    return strbuf_str(&out);
}

static int set_up(void **state) {
    (void)state;
    shared = arena_new();
    VEC_PUSH(shared, &fields,
             (schema_field){STR("n"), type_new(shared, TYPE_LONG), .physical_name = STR("n")});
    VEC_PUSH(shared, &fields,
             (schema_field){STR("b"), type_new(shared, TYPE_BINARY), .physical_name = STR("b")});
    small_file = write_file(VECTOR_ROWS);
    large_file = write_file(MANY_ROWS);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    arena_free(shared);
    return 0;
}

static silt_status check_rows(parquet_reader *reader, parquet_rows rows) {
    const column_vector *numbers, *texts;
    char room[LONG_BYTES];
    TRY(parquet_read(reader, 0, rows, &numbers, &err));
    TRY(parquet_read(reader, 1, rows, &texts, &err));
    for (int64_t i = 0; i < rows.count; i++) {
        assert_int_equal(((const int64_t *)numbers->values)[i], number_at(rows.first + i));
        str text = vector_text_get((const vector_text *)texts->values + i);
        assert_true(str_eq(text, bytes_at(rows.first + i, room)));
    }
    return SILT_OK;
}

static parquet_file *open_file(world *w, str location, const parquet_column *columns[2]) {
    parquet_file *file;
    OK(parquet_open(&w->base, location, (int64_t)w->content.len, shared, &file, &err));
    for (size_t i = 0; i < 2; i++)
        OK(parquet_find_column(file, &fields.items[i], MAPPING_NONE, &columns[i], &err));
    return file;
}

/* Checks the first `length` of every `stride` rows. Gives the bytes that were read. */
static silt_status scan(world *w, str location, int64_t stride, int64_t length, size_t *bytes) {
    const parquet_column *columns[2];
    parquet_file *file = open_file(w, location, columns);
    parquet_row_list ranges = {0};
    for (int64_t row = 0; row + length <= parquet_row_count(file); row += stride)
        VEC_PUSH(shared, &ranges, (parquet_rows){row, length});
    parquet_reader *reader = parquet_reader_new(&(parquet_memory){take, give_back, w});
    silt_status status = parquet_start_group(reader, file, 0, columns, 2, &ranges, &err);
    for (size_t i = 0; i < ranges.count && status == SILT_OK; i++)
        status = check_rows(reader, ranges.items[i]);
    parquet_reader_free(reader);
    assert_int_equal(w->used, 0);
    if (bytes) *bytes = (size_t)parquet_bytes_read(file);
    return status;
}

static void test_a_small_file_takes_one_request(void **state) {
    (void)state;
    world *w = world_with(small_file);
    OK(scan(w, REMOTE, 100, 3, NULL));
    assert_int_equal(w->requests, 1);
}

static void test_a_local_chunk_passes_through_little_memory(void **state) {
    (void)state;
    world *w = world_with(large_file);
    size_t bytes;
    OK(scan(w, LOCAL, VECTOR_ROWS, VECTOR_ROWS, &bytes));
    assert_in_range(bytes, 1, large_file.len);
    assert_in_range(w->peak, 1, large_file.len / 4);
    assert_int_equal(w->in_background, 0);
}

static void test_a_remote_chunk_is_fetched_ahead_and_once(void **state) {
    (void)state;
    world *w = world_with(large_file);
    size_t bytes;
    OK(scan(w, REMOTE, VECTOR_ROWS, VECTOR_ROWS, &bytes));
    assert_in_range(bytes, 1, large_file.len + MEGABYTE / 4);
    assert_in_range(w->requests, 1, 8);
    assert_in_range(w->in_background, 3, 5);
}

static void test_pages_without_wanted_rows_are_not_fetched(void **state) {
    (void)state;
    size_t bytes;
    OK(scan(world_with(large_file), LOCAL, MANY_ROWS / 3 + 1, 5, &bytes));
    assert_in_range(bytes, 1, large_file.len / 5);
    OK(scan(world_with(large_file), REMOTE, MANY_ROWS / 3 + 1, 5, &bytes));
    assert_in_range(bytes, 1, large_file.len / 5);
    for (int64_t stride = 1500; stride < 12000; stride += 3001)
        OK(scan(world_with(large_file), stride % 2 ? LOCAL : REMOTE, stride, 1400, NULL));
}

static void test_any_request_may_fail(void **state) {
    (void)state;
    for (int nth = 2;; nth++) {
        world *w = world_with(large_file);
        w->failing_request = nth;
        silt_status status = scan(w, REMOTE, VECTOR_ROWS, VECTOR_ROWS, NULL);
        assert_int_equal(status, w->requests < nth ? SILT_OK : SILT_IO);
        if (status == SILT_OK) break;
        assert_non_null(strstr(err.message, "s3://bucket/file"));
    }
}

static void test_memory_may_run_out_at_any_point(void **state) {
    (void)state;
    silt_status status = SILT_LIMIT;
    for (int nth = 1; status == SILT_LIMIT; nth++) {
        world *w = world_with(small_file);
        w->failing_take = nth;
        status = scan(w, LOCAL, 700, 600, NULL);
    }
    OK(status);
}

static void test_a_wrong_size_in_the_log_costs_only_requests(void **state) {
    (void)state;
    int64_t size = (int64_t)small_file.len, stated[] = {-1, 0, size - 1, size + 1, size * 1000};
    for (size_t i = 0; i < COUNT_OF(stated); i++) {
        parquet_file *file;
        OK(parquet_open(&world_with(small_file)->base, LOCAL, stated[i], shared, &file, &err));
        assert_int_equal(parquet_row_count(file), VECTOR_ROWS);
    }
}

static void test_a_bloom_filter_knows_every_value_and_few_others(void **state) {
    (void)state;
    for (int is_remote = 0; is_remote < 2; is_remote++) {
        const parquet_column *columns[2];
        open_file(world_with(large_file), is_remote ? REMOTE : LOCAL, columns);
        int false_hopes = 0;
        for (int64_t row = 0; row < MANY_ROWS; row += MANY_ROWS / 100) {
            scalar values[] = {{TYPE_LONG, .integer = number_at(row) + 1},
                               {TYPE_LONG, .integer = number_at(row)}};
            bool may_contain;
            arena *scratch = arena_new();
            OK(parquet_may_contain(columns[0], 0, values, 2, scratch, &may_contain, &err));
            assert_true(may_contain);
            OK(parquet_may_contain(columns[0], 0, values, 1, scratch, &may_contain, &err));
            false_hopes += may_contain;
            arena_free(scratch);
        }
        assert_in_range(false_hopes, 0, 15);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_small_file_takes_one_request),
        cmocka_unit_test(test_a_local_chunk_passes_through_little_memory),
        cmocka_unit_test(test_a_remote_chunk_is_fetched_ahead_and_once),
        cmocka_unit_test(test_pages_without_wanted_rows_are_not_fetched),
        cmocka_unit_test(test_any_request_may_fail),
        cmocka_unit_test(test_memory_may_run_out_at_any_point),
        cmocka_unit_test(test_a_wrong_size_in_the_log_costs_only_requests),
        cmocka_unit_test(test_a_bloom_filter_knows_every_value_and_few_others),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
